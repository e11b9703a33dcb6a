#include "hub/relations.h"

#include "sql/lexer.h"

const wr_listed_type wr_listed_types[] = {
    {16, 1000, 1, "bool", "boolean", "B"},
    {19, 1003, 64, "name", "name", "S"},
    {20, 1016, 8, "int8", "bigint", "N"},
    {21, 1005, 2, "int2", "smallint", "N"},
    {23, 1007, 4, "int4", "integer", "N"},
    {25, 1009, -1, "text", "text", "S"},
    {26, 1028, 4, "oid", "oid", "N"},
    {114, 199, -1, "json", "json", "U"},
    {700, 1021, 4, "float4", "real", "N"},
    {701, 1022, 8, "float8", "double precision", "N"},
    {705, 0, -2, "unknown", "unknown", "X"},
    {1042, 1014, -1, "bpchar", "character", "S"},
    {1043, 1015, -1, "varchar", "character varying", "S"},
    {1082, 1182, 4, "date", "date", "D"},
    {1114, 1115, 8, "timestamp", "timestamp without time zone", "D"},
    {1184, 1185, 8, "timestamptz", "timestamp with time zone", "D"},
    {1186, 1187, 16, "interval", "interval", "T"},
    {1700, 1231, -1, "numeric", "numeric", "N"},
    {3802, 3807, -1, "jsonb", "jsonb", "U"},
    {0},
};

const wr_listed_type *wr_listed_type_of(wr_kind kind) {
    static const int64_t oids[WR_BYTES + 1] = {
        [WR_NULL] = 705,      [WR_BOOLEAN] = 16, [WR_BIGINT] = 20,      [WR_DOUBLE] = 701,
        [WR_DECIMAL] = 1700,  [WR_TEXT] = 25,    [WR_TIMESTAMP] = 1184, [WR_DATE] = 1082,
        [WR_INTERVAL] = 1186, [WR_JSON] = 114,   [WR_BYTES] = 705};
    const wr_listed_type *type = wr_listed_types;
    while (type->oid != oids[kind]) type++;
    return type;
}

void wr_system_str_or_null(wr_system_rows *rows, wr_str text) {
    wr_system_value(rows, (wr_value){WR_TYPE(WR_TEXT), !text.size, .as.text = wr_text_of(text)});
}

void wr_system_bigint_if(wr_system_rows *rows, bool is_known, int64_t value) {
    wr_system_value(rows, (wr_value){WR_TYPE(WR_BIGINT), !is_known, .as.i64 = value});
}

void wr_system_buffer(wr_system_rows *rows, wr_buffer *text) {
    rows->failed |= text->failed;
    wr_system_str(rows, wr_buffer_str(text));
    wr_buffer_free(text);
}

void wr_add_sql_name(wr_buffer *out, wr_str name) {
    const char *quote = wr_name_needs_quotes(name) ? "\"" : "";
    wr_buffer_add_text(out, quote);
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '"') wr_buffer_add_char(out, '"');
        wr_buffer_add_char(out, name.data[i]);
    }
    wr_buffer_add_text(out, quote);
}

int64_t wr_oid_of(const wr_object *object) {
    return WR_OID_OBJECTS + 2 * (int64_t)object->id;
}

wr_str wr_listed_name(wr_system_rows *rows, wr_ast_name name) {
    if (name.at.data[name.at.size - 1] == '"') return name.text;
    char *lower = wr_arena_text(rows->arena, name.text);
    rows->failed |= !lower;
    if (!lower) return name.text;
    for (char *c = lower; *c; c++) {
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    }
    return (wr_str){lower, name.text.size};
}

wr_str wr_view_text(const wr_object *view) {
    wr_str rest = view->statement->at;
    const char *end = rest.data + rest.size;
    for (wr_token token = wr_lex(rest); !view->statement->route && token.kind != WR_TOKEN_END;
         token = wr_lex(rest)) {
        rest.data = token.text.data + token.text.size;
        rest.size = (size_t)(end - rest.data);
        if (wr_spells(token.text, "AS")) break;
    }
    return wr_str_trim(rest);
}

// Declared columns keep their order, so each is found where the last was.
static void declare(wr_listed_column *column, const wr_ast_statement *statement, size_t at) {
    if (at < statement->columns.count &&
        wr_name_equal(statement->columns.items[at].name.text, column->name)) {
        const wr_ast_column *declared = &statement->columns.items[at];
        column->not_null = declared->not_null;
        if (declared->default_value) column->default_value = declared->default_value->at;
        if (declared->computed) column->computed = declared->computed->at;
    }
    for (uint32_t i = 0; i < statement->primary_key.count; i++) {
        if (!wr_name_equal(statement->primary_key.items[i].text, column->name)) continue;
        column->key_position = i + 1;
        column->not_null = true;
    }
}

static void add_columns(wr_system_rows *rows, wr_listed_relation *relation, wr_schema columns) {
    for (uint32_t i = 0; i < columns.count; i++) {
        wr_listed_column column = {.name = columns.fields[i].name, .type = columns.fields[i].type};
        if (relation->object) declare(&column, relation->object->statement, i);
        relation->key_count += column.key_position > 0;
        rows->failed |= !WR_ARENA_PUSH(rows->arena, &relation->columns, column);
    }
}

typedef WR_ARRAY(wr_listed_relation) relation_list;

static void add_index(wr_system_rows *rows, wr_listed_relation table, relation_list *out) {
    const char *name =
        wr_arena_printf(rows->arena, "%.*s_pkey", (int)table.name.size, table.name.data);
    wr_listed_relation index = table;
    index.oid++;
    index.kind = 'i';
    index.name = wr_str_of(name ? name : "");
    memset(&index.columns, 0, sizeof index.columns);
    for (uint32_t position = 1; position <= table.key_count; position++) {
        for (size_t i = 0; i < table.columns.count; i++) {
            const wr_listed_column *column = &table.columns.items[i];
            if (column->key_position != position) continue;
            const wr_listed_column key = {.name = column->name, .type = column->type};
            rows->failed |= !WR_ARENA_PUSH(rows->arena, &index.columns, key);
        }
    }
    rows->failed |= !name || !WR_ARENA_PUSH(rows->arena, out, index);
}

static void add_object(wr_system_rows *rows, const wr_object *object, relation_list *out) {
    const wr_ast_statement *statement = object->statement;
    const bool is_view = statement->kind == WR_AST_VIEW;
    if (!is_view && statement->kind != WR_AST_STREAM && statement->kind != WR_AST_TABLE) return;
    wr_listed_relation relation = {.oid = wr_oid_of(object),
                                   .schema_oid = WR_OID_PUBLIC,
                                   .schema = "public",
                                   .name = wr_listed_name(rows, statement->name),
                                   .kind = 'r',
                                   .object = object};
    if (is_view) relation.kind = statement->is_materialized ? 'm' : 'v';
    add_columns(rows, &relation, object->columns);
    rows->failed |= !WR_ARENA_PUSH(rows->arena, out, relation);
    if (relation.key_count) add_index(rows, relation, out);
}

const wr_listed_relation *wr_list_relations(wr_system_rows *rows) {
    static const wr_listed_relation end = {0};
    relation_list list = {0};
    for (size_t i = 0; i < rows->edition->object_count; i++)
        add_object(rows, rows->edition->objects[i], &list);

    int64_t oid = WR_OID_SYSTEM_TABLES;
    for (const wr_system_schema *schema = wr_system_schemas; schema->name; schema++) {
        for (const wr_system_table *table = schema->tables; table->name; table++) {
            wr_listed_relation relation = {
                .oid = strcmp(table->name, "pg_class") == 0 ? WR_OID_PG_CLASS : oid++,
                .schema_oid = schema->oid,
                .schema = schema->name,
                .name = wr_str_of(table->name),
                .kind = 'v'};
            wr_plan_table shape = {0};
            wr_system_rows shaping = {.arena = rows->arena, .table = &shape};
            rows->failed |= !wr_system_columns(table, &shaping);
            add_columns(rows, &relation, shape.columns);
            rows->failed |= !WR_ARENA_PUSH(rows->arena, &list, relation);
        }
    }
    rows->failed |= !WR_ARENA_PUSH(rows->arena, &list, end);
    return rows->failed ? &end : list.items;
}
