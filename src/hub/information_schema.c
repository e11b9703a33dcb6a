// The tables of information_schema. Unlike PostgreSQL's, they list materialized views too: those
// are what dashboards read.
#include "hub/relations.h"

static void give_name(wr_system_rows *rows, const wr_listed_relation *relation) {
    wr_system_text(rows, WR_DATABASE_NAME);
    wr_system_text(rows, relation->schema);
    wr_system_str(rows, relation->name);
}

static void fill_schemata(wr_system_rows *rows) {
    wr_system_text(rows, WR_DATABASE_NAME);
    wr_system_text(rows, "public");
    for (const wr_system_schema *schema = wr_system_schemas; schema->name; schema++) {
        if (schema->oid == schema[1].oid) continue;
        wr_system_text(rows, WR_DATABASE_NAME);
        wr_system_text(rows, schema->name);
    }
}

static void fill_tables(wr_system_rows *rows) {
    for (const wr_listed_relation *relation = wr_list_relations(rows); relation->kind; relation++) {
        if (relation->kind == 'i') continue;
        give_name(rows, relation);
        wr_system_text(rows, relation->kind == 'r' ? "BASE TABLE" : "VIEW");
        wr_system_text(rows, relation->object && relation->object->intake ? "YES" : "NO");
    }
}

static void fill_views(wr_system_rows *rows) {
    for (const wr_listed_relation *relation = wr_list_relations(rows); relation->kind; relation++) {
        if (relation->kind != 'v' && relation->kind != 'm') continue;
        give_name(rows, relation);
        wr_system_str_or_null(rows,
                              relation->object ? wr_view_text(relation->object) : (wr_str){0});
    }
}

static void give_digits(wr_system_rows *rows, wr_type type) {
    const bool is_exact = type.kind == WR_DECIMAL || type.kind == WR_BIGINT;
    const bool is_number = is_exact || type.kind == WR_DOUBLE;
    const int64_t bits = type.kind == WR_BIGINT ? 64 : 53;
    wr_system_bigint_if(rows, is_number, type.kind == WR_DECIMAL ? type.precision : bits);
    wr_system_bigint_if(rows, is_number, type.kind == WR_DECIMAL ? 10 : 2);
    wr_system_bigint_if(rows, is_exact, type.scale);
    wr_system_bigint_if(
        rows, type.kind == WR_TIMESTAMP || type.kind == WR_INTERVAL || type.kind == WR_DATE,
        type.kind == WR_DATE ? 0 : 6);
}

static void fill_columns(wr_system_rows *rows) {
    for (const wr_listed_relation *relation = wr_list_relations(rows); relation->kind; relation++) {
        for (size_t i = 0; relation->kind != 'i' && i < relation->columns.count; i++) {
            const wr_listed_column *column = &relation->columns.items[i];
            const wr_listed_type *type = wr_listed_type_of(column->type.kind);
            give_name(rows, relation);
            wr_system_str(rows, column->name);
            wr_system_bigint(rows, (int64_t)i + 1);
            wr_system_str_or_null(rows, column->default_value);
            wr_system_text(rows, column->not_null ? "NO" : "YES");
            wr_system_text(rows, type->spelling);
            give_digits(rows, column->type);
            wr_system_text(rows, type->name);
            wr_system_text(rows, column->computed.size ? "ALWAYS" : "NEVER");
            wr_system_str_or_null(rows, column->computed);
        }
    }
}

static void fill_constraints(wr_system_rows *rows) {
    for (const wr_listed_relation *index = wr_list_relations(rows); index->kind; index++) {
        if (index->kind != 'i') continue;
        give_name(rows, index);
        give_name(rows, &index[-1]);
    }
}

static void fill_key_columns(wr_system_rows *rows) {
    for (const wr_listed_relation *index = wr_list_relations(rows); index->kind; index++) {
        for (size_t i = 0; index->kind == 'i' && i < index->columns.count; i++) {
            give_name(rows, index);
            give_name(rows, &index[-1]);
            wr_system_str(rows, index->columns.items[i].name);
            wr_system_bigint(rows, (int64_t)i + 1);
        }
    }
}

static void fill_routines(wr_system_rows *rows) {
    for (size_t i = 0; i < rows->edition->object_count; i++) {
        const wr_ast_statement *function = rows->edition->objects[i]->statement;
        if (function->kind != WR_AST_FUNCTION) continue;
        give_name(rows, &(wr_listed_relation){.schema = "public",
                                              .name = wr_listed_name(rows, function->name)});
        wr_system_str(rows, function->body->at);
    }
}

#define TABLE_NAME "table_catalog TEXT, table_schema TEXT, table_name TEXT, "
#define CONSTRAINT_NAME "constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, "

const wr_system_table wr_information_schema_tables[] = {
    {"schemata", "catalog_name TEXT, schema_name TEXT, schema_owner AS 'weir'", fill_schemata},
    {"tables", TABLE_NAME "table_type TEXT, is_insertable_into TEXT, is_typed AS 'NO'",
     fill_tables},
    {"views", TABLE_NAME "view_definition TEXT, is_updatable AS 'NO'", fill_views},
    {"columns",
     TABLE_NAME "column_name TEXT, ordinal_position BIGINT, column_default TEXT, is_nullable TEXT, "
                "data_type TEXT, numeric_precision BIGINT, numeric_precision_radix BIGINT, "
                "numeric_scale BIGINT, datetime_precision BIGINT, udt_name TEXT, "
                "is_generated TEXT, generation_expression TEXT, udt_schema AS 'pg_catalog', "
                "character_maximum_length AS NULL::BIGINT, character_octet_length AS NULL::BIGINT, "
                "collation_name AS NULL::TEXT, domain_name AS NULL::TEXT, is_identity AS 'NO'",
     fill_columns},
    {"table_constraints",
     CONSTRAINT_NAME TABLE_NAME "constraint_type AS 'PRIMARY KEY', is_deferrable AS 'NO', "
                                "initially_deferred AS 'NO'",
     fill_constraints},
    {"key_column_usage", CONSTRAINT_NAME TABLE_NAME "column_name TEXT, ordinal_position BIGINT",
     fill_key_columns},
    {"routines",
     "routine_catalog TEXT, routine_schema TEXT, routine_name TEXT, routine_definition TEXT, "
     "routine_type AS 'FUNCTION'",
     fill_routines},
    {0},
};
