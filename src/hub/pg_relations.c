// The tables of pg_catalog that describe relations. They have the columns that clients read, and a
// few of Weir's own, from which functions such as pg_get_indexdef() answer.
#include "hub/relations.h"

static wr_buffer new_text(const wr_system_rows *rows) {
    return (wr_buffer){.budget = &rows->session->budget};
}

static void fill_class(wr_system_rows *rows) {
    for (const wr_listed_relation *relation = wr_list_relations(rows); relation->kind; relation++) {
        wr_system_bigint(rows, relation->oid);
        wr_system_str(rows, relation->name);
        wr_system_bigint(rows, relation->schema_oid);
        wr_system_str(rows, (wr_str){&relation->kind, 1});
        wr_system_bigint(rows, (int64_t)relation->columns.count);
        wr_system_boolean(rows, relation->key_count && relation->kind != 'i');
        wr_system_bigint(rows, relation->kind == 'i' ? WR_OID_BTREE : 0);
    }
}

static int64_t modifier_of(wr_type type) {
    return type.kind == WR_DECIMAL ? ((int64_t)type.precision << 16 | type.scale) + 4 : -1;
}

static void fill_attribute(wr_system_rows *rows) {
    for (const wr_listed_relation *relation = wr_list_relations(rows); relation->kind; relation++) {
        for (size_t i = 0; i < relation->columns.count; i++) {
            const wr_listed_column *column = &relation->columns.items[i];
            const wr_listed_type *type = wr_listed_type_of(column->type.kind);
            wr_system_bigint(rows, relation->oid);
            wr_system_str(rows, column->name);
            wr_system_bigint(rows, type->oid);
            wr_system_bigint(rows, type->size);
            wr_system_bigint(rows, (int64_t)i + 1);
            wr_system_bigint(rows, modifier_of(column->type));
            wr_system_boolean(rows, column->not_null);
            wr_system_boolean(rows, column->default_value.size || column->computed.size);
            wr_system_text(rows, column->computed.size ? "s" : "");
            wr_system_bigint_if(rows, column->key_position, column->key_position);
        }
    }
}

static void fill_attrdef(wr_system_rows *rows) {
    for (const wr_listed_relation *relation = wr_list_relations(rows); relation->kind; relation++) {
        for (size_t i = 0; i < relation->columns.count; i++) {
            const wr_listed_column *column = &relation->columns.items[i];
            const wr_str text = column->computed.size ? column->computed : column->default_value;
            if (!text.size) continue;
            wr_system_bigint(rows, relation->oid);
            wr_system_bigint(rows, (int64_t)i + 1);
            wr_system_str(rows, text);
        }
    }
}

static void add_key_names(wr_buffer *out, const wr_listed_relation *index, const char *between) {
    for (size_t i = 0; i < index->columns.count; i++) {
        if (i) wr_buffer_add_text(out, between);
        wr_add_sql_name(out, index->columns.items[i].name);
    }
}

static void add_key_numbers(wr_buffer *out, const wr_listed_relation *table, const char *between) {
    for (uint32_t position = 1; position <= table->key_count; position++) {
        for (size_t i = 0; i < table->columns.count; i++) {
            if (table->columns.items[i].key_position == position)
                wr_buffer_printf(out, "%s%zu", position > 1 ? between : "", i + 1);
        }
    }
}

static void give_index_definition(wr_system_rows *rows, const wr_listed_relation *index) {
    wr_buffer text = new_text(rows);
    wr_buffer_add_text(&text, "CREATE UNIQUE INDEX ");
    wr_add_sql_name(&text, index->name);
    wr_buffer_add_text(&text, " ON ");
    wr_add_sql_name(&text, index[-1].name);
    wr_buffer_add_text(&text, " USING btree (");
    add_key_names(&text, index, ", ");
    wr_buffer_add_char(&text, ')');
    wr_system_buffer(rows, &text);
}

static void fill_index(wr_system_rows *rows) {
    for (const wr_listed_relation *index = wr_list_relations(rows); index->kind; index++) {
        if (index->kind != 'i') continue;
        wr_system_bigint(rows, index->oid);
        wr_system_bigint(rows, index[-1].oid);
        wr_system_bigint(rows, index->key_count);
        wr_system_bigint(rows, index->key_count);
        wr_buffer text = new_text(rows);
        add_key_numbers(&text, &index[-1], " ");
        wr_system_buffer(rows, &text);
        give_index_definition(rows, index);
        add_key_names(&text, index, "\n");
        wr_system_buffer(rows, &text);
    }
}

static void fill_indexes(wr_system_rows *rows) {
    for (const wr_listed_relation *index = wr_list_relations(rows); index->kind; index++) {
        if (index->kind != 'i') continue;
        wr_system_text(rows, index->schema);
        wr_system_str(rows, index[-1].name);
        wr_system_str(rows, index->name);
        give_index_definition(rows, index);
    }
}

static void fill_constraint(wr_system_rows *rows) {
    for (const wr_listed_relation *index = wr_list_relations(rows); index->kind; index++) {
        if (index->kind != 'i') continue;
        wr_system_bigint(rows, index->oid);
        wr_system_str(rows, index->name);
        wr_system_bigint(rows, index[-1].oid);
        wr_system_bigint(rows, index->oid);
        wr_buffer text = new_text(rows);
        wr_buffer_add_char(&text, '{');
        add_key_numbers(&text, &index[-1], ",");
        wr_buffer_add_char(&text, '}');
        wr_system_buffer(rows, &text);
        wr_buffer_add_text(&text, "PRIMARY KEY (");
        add_key_names(&text, index, ", ");
        wr_buffer_add_char(&text, ')');
        wr_system_buffer(rows, &text);
    }
}

// It is how tools can tell a stream from a table.
static void fill_description(wr_system_rows *rows) {
    for (size_t i = 0; i < rows->edition->object_count; i++) {
        const wr_object *object = rows->edition->objects[i];
        if (object->statement->kind == WR_AST_STREAM) wr_system_bigint(rows, wr_oid_of(object));
    }
}

static void fill_rewrite(wr_system_rows *rows) {
    for (size_t i = 0; i < rows->edition->object_count; i++) {
        const wr_object *object = rows->edition->objects[i];
        if (object->statement->kind != WR_AST_VIEW) continue;
        wr_system_bigint(rows, wr_oid_of(object));
        wr_system_bigint(rows, wr_oid_of(object));
        wr_system_str(rows, wr_view_text(object));
    }
}

static void fill_kind(wr_system_rows *rows, char kind) {
    for (const wr_listed_relation *relation = wr_list_relations(rows); relation->kind; relation++) {
        if (relation->kind != kind) continue;
        wr_system_text(rows, relation->schema);
        wr_system_str(rows, relation->name);
        if (kind == 'r') {
            wr_system_boolean(rows, relation->key_count);
        } else {
            wr_system_str_or_null(rows,
                                  relation->object ? wr_view_text(relation->object) : (wr_str){0});
        }
    }
}

static void fill_tables(wr_system_rows *rows) {
    fill_kind(rows, 'r');
}

static void fill_views(wr_system_rows *rows) {
    fill_kind(rows, 'v');
}

static void fill_matviews(wr_system_rows *rows) {
    fill_kind(rows, 'm');
}

const wr_system_table wr_pg_relation_tables[] = {
    {"pg_class",
     "oid BIGINT, relname TEXT, relnamespace BIGINT, relkind TEXT, relnatts BIGINT, "
     "relhasindex BOOL, relam BIGINT, relowner AS 10, reltype AS 0, reloftype AS 0, "
     "reltablespace AS 0, relpages AS 0, reltuples AS -1, reltoastrelid AS 0, "
     "relisshared AS false, relpersistence AS 'p', relchecks AS 0, relhasrules AS false, "
     "relhastriggers AS false, relhassubclass AS false, relrowsecurity AS false, "
     "relforcerowsecurity AS false, relispopulated AS true, relreplident AS 'd', "
     "relispartition AS false, relacl AS NULL::TEXT, reloptions AS NULL::TEXT, "
     "relpartbound AS NULL::TEXT",
     fill_class},
    {"pg_attribute",
     "attrelid BIGINT, attname TEXT, atttypid BIGINT, attlen BIGINT, attnum BIGINT, "
     "atttypmod BIGINT, attnotnull BOOL, atthasdef BOOL, attgenerated TEXT, attkeyposition BIGINT, "
     "attidentity AS '', attisdropped AS false, attislocal AS true, attndims AS 0, "
     "attcollation AS 0, attstorage AS 'p', attcompression AS '', attstattarget AS -1, "
     "attacl AS NULL::TEXT",
     fill_attribute},
    {"pg_attrdef", "adrelid BIGINT, adnum BIGINT, adbin TEXT", fill_attrdef},
    {"pg_index",
     "indexrelid BIGINT, indrelid BIGINT, indnatts BIGINT, indnkeyatts BIGINT, indkey TEXT, "
     "inddefinition TEXT, indcolumns TEXT, indisunique AS true, indisprimary AS true, "
     "indnullsnotdistinct AS false, indisexclusion AS false, indimmediate AS true, "
     "indisclustered AS false, indisvalid AS true, indisready AS true, indisreplident AS false, "
     "indoption AS NULL::TEXT, indexprs AS NULL::TEXT, indpred AS NULL::TEXT",
     fill_index},
    {"pg_indexes", "schemaname TEXT, tablename TEXT, indexname TEXT, indexdef TEXT", fill_indexes},
    {"pg_constraint",
     "oid BIGINT, conname TEXT, conrelid BIGINT, conindid BIGINT, conkey TEXT, condefinition TEXT, "
     "connamespace AS 2200, contype AS 'p', condeferrable AS false, condeferred AS false, "
     "convalidated AS true, contypid AS 0, conparentid AS 0, confrelid AS 0, confupdtype AS ' ', "
     "confdeltype AS ' ', confkey AS NULL::TEXT",
     fill_constraint},
    {"pg_description", "objoid BIGINT, classoid AS 1259, objsubid AS 0, description AS 'stream'",
     fill_description},
    {"pg_rewrite", "oid BIGINT, ev_class BIGINT, ev_action TEXT, rulename AS '_RETURN'",
     fill_rewrite},
    {"pg_tables",
     "schemaname TEXT, tablename TEXT, hasindexes BOOL, tableowner AS 'weir', "
     "tablespace AS NULL::TEXT, hasrules AS false, hastriggers AS false, rowsecurity AS false",
     fill_tables},
    {"pg_views", "schemaname TEXT, viewname TEXT, definition TEXT, viewowner AS 'weir'",
     fill_views},
    {"pg_matviews",
     "schemaname TEXT, matviewname TEXT, definition TEXT, matviewowner AS 'weir', "
     "hasindexes AS false, ispopulated AS true",
     fill_matviews},
    {0},
};
