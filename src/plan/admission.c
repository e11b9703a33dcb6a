#include "plan/admission.h"

#include "format/time_spelling.h"
#include "plan/binder.h"

struct wr_assigner {
    wr_plan_options options;
    wr_planner planner;
    wr_binder binder;
};

wr_assigner *wr_assigner_create(const wr_plan_options *options, const wr_ast_script *script) {
    wr_pool *pool = options->connect->pool;
    wr_assigner *made = wr_alloc(pool->budget, sizeof *made);
    if (!made) return NULL;
    *made = (wr_assigner){.options = *options,
                          .planner = {.options = &made->options,
                                      .arena = {.pool = pool},
                                      .builder = {.arena = &made->planner.arena,
                                                  .limits = options->limits,
                                                  .extensions = options->extensions},
                                      .work_max = wr_planner_allowance(&options->limits, script)},
                          .binder = {.p = &made->planner}};
    return made;
}

void wr_assigner_destroy(wr_assigner *assigner) {
    if (!assigner) return;
    wr_planner *p = &assigner->planner;
    wr_expr_builder_release(&p->builder);
    wr_arena_clear(&p->arena);
    wr_free(p->arena.pool->budget, assigner, sizeof *assigner);
}

// ---- Values

static bool is_number(wr_kind kind) {
    return kind == WR_BIGINT || kind == WR_DECIMAL || kind == WR_DOUBLE;
}

// As in PostgreSQL, fewer casts are made unasked than CAST can make.
static bool is_assignable(const wr_expr *value, wr_kind to) {
    const wr_kind from = value->type.kind;
    return value->flexible || from == WR_NULL || from == to || to == WR_TEXT ||
           (from == WR_TEXT && to == WR_JSON) || (is_number(from) && is_number(to)) ||
           (wr_kind_is_time(from) && wr_kind_is_time(to));
}

static const wr_expr *assign(const wr_scope *scope, const wr_ast_expr *ast, wr_field column) {
    wr_planner *p = scope->binder->p;
    p->at = ast->at;
    const wr_expr *value = wr_bind_expr(scope, ast);
    if (!value) return NULL;
    // Drivers declare a parameter as text whenever the program gives them a string.
    if (is_assignable(value, column.type.kind) ||
        (ast->kind == WR_AST_PARAMETER && value->type.kind == WR_TEXT))
        return wr_planner_placed(p, wr_expr_cast(&p->builder, value, column.type, false), ast->at);
    wr_planner_refuse(p, ast->at, "Give a value of that type, or convert it with CAST.",
                      "the column %s is %s, but its value is %s", wr_quote(column.name).text,
                      wr_type_name(column.type).text, wr_type_name(value->type).text);
    p->err->code = "42804";
    return NULL;
}

const wr_expr *wr_assigner_bind(wr_assigner *assigner, const wr_ast_expr *value, wr_field column,
                                wr_error *err) {
    wr_planner_report_to(&assigner->planner, err);
    const wr_scope scope =
        wr_scope_of(&assigner->binder, assigner->options.catalog, "VALUES", NULL);
    return assign(&scope, value, column);
}

// ---- Declarations

static uint32_t find_column(wr_schema schema, wr_str name) {
    for (uint32_t i = 0; i < schema.count; i++) {
        if (wr_name_equal(schema.fields[i].name, name)) return i;
    }
    return WR_NONE;
}

// The source's columns were the planner's first, so their ids are their positions.
static wr_admitted_column *list_columns(wr_admission *admission, const wr_rel *source) {
    wr_planner *p = &admission->memory->planner;
    wr_field *fields = WR_MAKE(p, wr_field, source->made.count);
    wr_admitted_column *columns = WR_MAKE(p, wr_admitted_column, source->made.count);
    if (!fields || !columns) return NULL;
    uint32_t count = 0;
    for (; count < source->made.count; count++) {
        const wr_column *column = source->made.items[count];
        if (column->source.kind == WR_COLUMN_WEIGHT || column->source.kind == WR_COLUMN_BREAKS)
            break;
        assert(column->id == count);
        fields[count] = (wr_field){wr_column_name(p, column), column->type};
        columns[count].source = column->source;
        columns[count].source.expr = column->definition;
    }
    admission->all = (wr_schema){fields, count};
    admission->stored = source->source->spec.stored;
    admission->options = source->source->options;
    admission->columns = columns;
    return columns;
}

static bool bind_constraints(const wr_admission *admission, const wr_scope *scope,
                             const wr_ast_statement *statement, wr_admitted_column *columns) {
    for (size_t i = 0; i < statement->columns.count; i++) {
        const wr_ast_column *ast = &statement->columns.items[i];
        if (!ast->not_null && !ast->default_value) continue;
        const uint32_t at = find_column(admission->all, ast->name.text);
        if (at == WR_NONE) continue;
        columns[at].not_null = ast->not_null;
        if (!ast->default_value) continue;
        columns[at].fallback = assign(scope, ast->default_value, admission->all.fields[at]);
        if (!columns[at].fallback) return false;
        if (columns[at].fallback->is_deferred)
            return WR_REFUSE(scope->binder->p, ast->default_value->at,
                             "Give the value in each INSERT.", "a DEFAULT cannot hold a query");
    }
    return true;
}

// The database has seen to `retain`, which is no option of an input.
static const wr_ast_statement *without_retain(wr_planner *p, const wr_ast_statement *statement) {
    wr_ast_statement *copy = wr_planner_copy(p, statement, sizeof *statement);
    if (copy) memset(&copy->options, 0, sizeof copy->options);
    for (size_t i = 0; copy && i < statement->options.count; i++) {
        const wr_ast_option option = statement->options.items[i];
        if (!wr_name_equal(option.name.text, WR_STR("retain")) &&
            !WR_ADD(p, &copy->options, option))
            return NULL;
    }
    return copy;
}

static bool bind_admission(wr_admission *admission, const wr_definition *definition) {
    wr_planner *p = &admission->memory->planner;
    wr_binder *binder = &admission->memory->binder;
    const wr_definition own = {without_retain(p, definition->statement), definition->before};
    wr_relation rows;
    if (!own.statement || !wr_bind_stream(binder, &own, &(wr_stored){0}, &rows)) return false;
    wr_admitted_column *columns = list_columns(admission, p->columns.items[0]->home);
    const wr_scope scope = wr_scope_of(binder, own.before, "a DEFAULT", NULL);
    if (!columns || !bind_constraints(admission, &scope, own.statement, columns)) return false;

    admission->op = admission->time = WR_NONE;
    if (admission->options->mode == WR_MODE_DELTA)
        admission->op = find_column(admission->stored, WR_STR("_op"));
    if (own.statement->watermarks.count) {
        const uint32_t time =
            find_column(admission->all, own.statement->watermarks.items[0].column.text);
        const wr_column_kind kind = columns[time].source.kind;
        if (kind == WR_COLUMN_STORED || kind == WR_COLUMN_COMPUTED) admission->time = time;
    }
    const wr_format_options *format = &admission->options->format;
    return !format->has_punctuations ||
           wr_punctuation_parser_create(admission->all, format, p->options->limits, &p->arena,
                                        &admission->parser, p->err) == WR_OK;
}

wr_status wr_admission_open(wr_admission *admission, const wr_definition *definition,
                            const wr_plan_options *options, wr_error *err) {
    static const wr_ast_script no_script;
    *admission = (wr_admission){.memory = wr_assigner_create(options, &no_script)};
    if (!admission->memory) return wr_error_no_memory(err);
    admission->memory->options.allow_pushed = true;
    wr_planner *p = &admission->memory->planner;
    wr_planner_report_to(p, err);
    p->at = definition->statement->name.at;
    const bool is_bound = bind_admission(admission, definition);
    while (p->inputs.count) wr_input_close(p->inputs.items[--p->inputs.count]);
    p->err = p->builder.err = NULL;
    return is_bound ? WR_OK : err->status;
}

void wr_admission_close(wr_admission *admission) {
    wr_assigner_destroy(admission->memory);
}
