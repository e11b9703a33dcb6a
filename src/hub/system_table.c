#include "hub/system_table.h"

#include "hub/relations.h"
#include "hub/session_settings.h"
#include "sql/command.h"

const wr_system_schema wr_system_schemas[] = {
    {"pg_catalog", WR_OID_PG_CATALOG, wr_pg_catalog_tables},
    {"pg_catalog", WR_OID_PG_CATALOG, wr_pg_relation_tables},
    {"information_schema", WR_OID_INFORMATION_SCHEMA, wr_information_schema_tables},
    {"weir", WR_OID_WEIR, wr_weir_tables},
    {0},
};

static void push(wr_system_rows *rows, wr_value value) {
    if (!rows->failed) rows->failed = !WR_ARENA_PUSH(rows->arena, &rows->table->values, value);
}

void wr_system_value(wr_system_rows *rows, wr_value value) {
    if (rows->failed) return;
    const wr_schema columns = rows->table->columns;
    const size_t at = rows->table->values.count % columns.count;
    assert(value.null || value.type.kind == columns.fields[at].type.kind);
    value.type = columns.fields[at].type;
    if (!value.null && wr_kind_is_text(value.type.kind)) {
        const wr_text borrowed = value.as.text;
        rows->failed = !wr_text_copy(rows->arena, wr_text_str(&borrowed), &value.as.text);
    }
    push(rows, value);
    if (at + 1 + rows->constant_count != columns.count) return;
    for (size_t i = 0; i < rows->constant_count; i++) push(rows, rows->constants[i]);
}

void wr_system_null(wr_system_rows *rows) {
    wr_system_value(rows, (wr_value){.null = true});
}

void wr_system_boolean(wr_system_rows *rows, bool value) {
    wr_system_value(rows, (wr_value){WR_TYPE(WR_BOOLEAN), .as.boolean = value});
}

void wr_system_bigint(wr_system_rows *rows, int64_t value) {
    wr_system_value(rows, (wr_value){WR_TYPE(WR_BIGINT), .as.i64 = value});
}

void wr_system_double(wr_system_rows *rows, double value) {
    wr_system_value(rows, (wr_value){WR_TYPE(WR_DOUBLE), .as.f64 = value});
}

void wr_system_timestamp(wr_system_rows *rows, int64_t micros) {
    wr_system_value(rows, (wr_value){WR_TYPE(WR_TIMESTAMP), .as.i64 = micros});
}

void wr_system_interval(wr_system_rows *rows, int64_t micros) {
    wr_system_value(rows, (wr_value){WR_TYPE(WR_INTERVAL), .as.interval = {.micros = micros}});
}

void wr_system_str(wr_system_rows *rows, wr_str text) {
    text.size = wr_utf8_valid_prefix(text);
    wr_system_value(rows, (wr_value){WR_TYPE(WR_TEXT), .as.text = wr_text_of(text)});
}

void wr_system_text(wr_system_rows *rows, const char *text) {
    if (text) {
        wr_system_str(rows, wr_str_of(text));
    } else {
        wr_system_null(rows);
    }
}

// A whole number, a string or a truth value; or NULL::type.
static wr_value constant_of(const wr_ast_expr *literal) {
    wr_value value = {.type = WR_TYPE(WR_BIGINT)};
    switch (literal->kind) {
    case WR_AST_CAST: return (wr_value){literal->type, .null = true};
    case WR_AST_BOOLEAN: return (wr_value){WR_TYPE(WR_BOOLEAN), .as.boolean = literal->truth};
    case WR_AST_STRING: return (wr_value){WR_TYPE(WR_TEXT), .as.text = wr_text_of(literal->text)};
    case WR_AST_CALL: value.as.i64 = -constant_of(literal->args.items[0]).as.i64; break;
    default:
        for (size_t i = 0; i < literal->text.size; i++)
            value.as.i64 = value.as.i64 * 10 + (literal->text.data[i] - '0');
    }
    return value;
}

bool wr_system_columns(const wr_system_table *table, wr_system_rows *rows) {
    const char *text = wr_arena_printf(rows->arena, "CREATE TABLE t (%s)", table->columns);
    wr_ast_script script;
    wr_error err;
    size_t offset = 0;
    if (!text || wr_parse_statement(wr_str_of(text), &offset, &WR_DEFAULT_LIMITS, rows->arena,
                                    &script, &err) != WR_OK) {
        assert(!text || err.status == WR_NO_MEMORY);
        return false;
    }
    const wr_ast_statement *definition = script.statements.items[0];
    const size_t count = definition->columns.count;
    wr_field *fields = WR_NEW(rows->arena, wr_field, count);
    wr_value *constants = WR_NEW(rows->arena, wr_value, count);
    if (!fields || !constants) return false;
    for (size_t i = 0; i < count; i++) {
        const wr_ast_column *column = &definition->columns.items[i];
        fields[i] = (wr_field){column->name.text, column->type};
        if (!column->computed) continue;
        constants[rows->constant_count] = constant_of(column->computed);
        fields[i].type = constants[rows->constant_count++].type;
    }
    rows->constants = constants;
    rows->table->columns = (wr_schema){fields, (uint32_t)count};
    return true;
}

static const wr_system_table *find_table(wr_str schema, wr_str name, wr_suggestion *near) {
    for (const wr_system_schema *part = wr_system_schemas; part->name; part++) {
        if (!wr_name_equal(schema, wr_str_of(part->name))) continue;
        for (const wr_system_table *table = part->tables; table->name; table++) {
            if (wr_name_equal(name, wr_str_of(table->name))) return table;
            wr_suggestion_offer(near, wr_str_of(table->name));
        }
    }
    return NULL;
}

static wr_status read_table(const wr_plan_session *self, wr_str schema, wr_str name,
                            wr_arena *arena, wr_plan_table *out, wr_suggestion *near,
                            wr_error *err) {
    const wr_session_view *view = (const wr_session_view *)self;
    const wr_system_table *table = find_table(schema, name, near);
    if (!table) return WR_OK;
    wr_system_rows rows = {
        .session = view->session, .edition = view->edition, .arena = arena, .table = out};
    if (!wr_system_columns(table, &rows)) return wr_error_no_memory(err);
    if (table->fill) table->fill(&rows);
    if (rows.failed) return wr_error_no_memory(err);
    assert(out->columns.count && out->values.count % out->columns.count == 0);
    return WR_OK;
}

static const char *read_setting(const wr_plan_session *self, wr_str name) {
    uint32_t setting;
    wr_error err;
    if (wr_setting_find(name, &setting, &err) != WR_OK) return NULL;
    return wr_setting_value(((const wr_session_view *)self)->session, setting);
}

wr_session_view wr_session_view_of(weir_session *session, const wr_edition *edition) {
    const wr_plan_session plan = {.read_table = read_table,
                                  .setting = read_setting,
                                  .user = session->user ? session->user : WR_DATABASE_NAME,
                                  .process_id = (int64_t)session->id};
    return (wr_session_view){plan, session, edition};
}
