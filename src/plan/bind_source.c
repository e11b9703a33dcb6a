// Where rows come from: declared streams and tables, quoted paths, and VALUES.
#include "connect/puller.h"
#include "plan/bind_apply.h"
#include "plan/bind_connector.h"
#include "plan/declarations.h"
#include "plan/identity.h"
#include "plan/keyed_watermark.h"
#include "plan/lookup.h"
#include "plan/memo.h"
#include "plan/promises.h"
#include "plan/trust.h"

const wr_watermark_spec wr_clock_watermark = {.max_jump = -1, .max_ahead_us = -1, .idle_us = -1};
static const wr_watermark_spec counter_watermark = {
    .slack = -1, .max_jump = -1, .max_ahead_us = -1, .idle_us = -1};

static bool set_option(wr_planner *p, wr_connect_options *options, bool writing, wr_ast_name name,
                       wr_str value, wr_str value_at) {
    wr_status status =
        options->connector
            ? wr_puller_set_option(options, name.text, value, &p->arena, p->err)
            : wr_connect_options_set(options, writing, name.text, value, &p->arena, p->err);
    const wr_str whole = {name.at.data, (size_t)(value_at.data - name.at.data) + value_at.size};
    return wr_planner_check(p, status, whole);
}

const wr_connect_options *wr_bind_options(wr_planner *p, const wr_ast_statement *statement) {
    wr_connect_options *options = WR_MAKE(p, wr_connect_options, 1);
    if (options && !wr_bind_connector(p, statement, options)) return NULL;
    for (size_t i = 0; options && i < statement->options.count; i++) {
        const wr_ast_option *option = &statement->options.items[i];
        wr_str value;
        if (p->options->stores && statement->kind != WR_AST_SINK &&
            wr_name_equal(option->name.text, WR_STR("retain")))
            continue; // the database sees to it
        if (!wr_bind_option_value(p, option, options, &value) ||
            !set_option(p, options, statement->kind == WR_AST_SINK, option->name, value,
                        option->value->at))
            return NULL;
    }
    return options;
}

// ---- Inputs

static wr_rel *open_source(wr_binder *b, wr_rel_source *source, const wr_connect_options *options,
                           wr_str at) {
    wr_planner *p = b->p;
    if (!source->label || !WR_ADD(p, &p->inputs, NULL)) return NULL;
    wr_input **input = &p->inputs.items[p->inputs.count - 1];
    *input = p->options->opened;
    wr_connect_options opening = *options;
    opening.may_be_missing =
        !source->is_table && (p->options->saved || p->options->restarts.holds_at_end);
    wr_status status =
        *input ? WR_OK
               : wr_input_open(p->options->connect, &opening, source->stream, input, p->err);
    if (!wr_planner_check(p, status, at)) return NULL;
    source->spec.input = *input;
    source->options = options;
    wr_rel *node = wr_rel_create_source(p, source);
    return node && wr_claim_pipe(b, node, at) ? node : NULL;
}

// A header alone makes every column TEXT, which says nothing of the rows that are to come.
static bool saw_only_header(const wr_memo *memo) {
    bool is_so = !memo->saved->counts.rows_in && !memo->saved->ended;
    for (uint32_t i = 0; i < memo->inferred.count; i++)
        is_so &= memo->inferred.fields[i].type.kind == WR_TEXT;
    return is_so;
}

// Keeps the columns that the source has if its input tells none.
static bool infer_again(wr_planner *p, wr_rel_source *source, wr_str at) {
    wr_schema columns;
    const wr_status status = wr_input_infer(source->spec.input, &p->arena, &columns, p->err);
    if (status == WR_BAD_ROW || status == WR_BAD_SCRIPT) {
        *p->err = (wr_error){0};
        return true;
    }
    source->inferred = columns;
    p->has_inferred_again = true;
    return wr_planner_check(p, status, at);
}

// A job goes on with the columns that its first run inferred, whatever the input now suggests.
static bool infer_columns(wr_binder *b, wr_rel_source *source, wr_str at) {
    wr_planner *p = b->p;
    wr_source_spec *spec = &source->spec;
    b->gave_up = b->only_checking && (wr_input_kind_of(spec->input) == WR_INPUT_PIPE ||
                                      wr_input_is_endless(spec->input));
    if (b->gave_up) return false;
    const wr_memo *memo = wr_memo_of_source(p, source->origin, source->label);
    if (p->options->opened) {
        source->inferred = p->options->opened_columns;
    } else if (memo && memo->inferred.count) {
        source->inferred = memo->inferred;
        if (saw_only_header(memo) && !wr_input_is_endless(spec->input) &&
            !infer_again(p, source, at))
            return false;
    } else if (!wr_planner_check(
                   p, wr_input_infer(spec->input, &p->arena, &source->inferred, p->err), at)) {
        return false;
    }
    spec->inferred = true;
    spec->stored = source->inferred;
    return true;
}

static bool make_stored_columns(wr_planner *p, wr_rel *node, wr_relation *out) {
    const wr_schema stored = node->source->spec.stored;
    *out = (wr_relation){.node = node};
    for (uint32_t i = 0; i < stored.count; i++) {
        const wr_field *field = &stored.fields[i];
        wr_column *column = wr_column_create(p, field->name, field->type);
        if (!column || !wr_rel_make(p, node, column) ||
            !wr_relation_add(p, out, field->name, column))
            return false;
        column->source = (wr_source_column){.kind = WR_COLUMN_STORED, .field = i};
    }
    return true;
}

bool wr_bind_path(wr_binder *b, wr_str path, const wr_ast_expr *written, wr_str at,
                  wr_relation *out) {
    wr_planner *p = b->p;
    wr_connect_options *options = WR_MAKE(p, wr_connect_options, 1);
    if (!options || !set_option(p, options, false, (wr_ast_name){WR_STR("path"), at}, path, at))
        return false;
    options->within = wr_confining_folder(p, written);
    wr_rel_source source = {.label = wr_str_equal(path, WR_STR("-"))
                                         ? "stdin"
                                         : wr_planner_text(p, "%s", wr_quote(path).text)};
    wr_rel *node = open_source(b, &source, options, at);
    if (node) wr_identify_origin(node->source, NULL, written);
    return node && infer_columns(b, node->source, at) && make_stored_columns(p, node, out);
}

bool wr_bind_earlier_inputs(wr_binder *b) {
    wr_planner *p = b->p;
    wr_connect_context *look = wr_planner_copy(p, p->options->connect, sizeof *look);
    if (!look) return false;
    look->only_files = true;
    for (const wr_definition *at = p->options->catalog.newest; at; at = at->before.newest) {
        const wr_ast_statement *statement = at->statement;
        if (statement->kind != WR_AST_STREAM && statement->kind != WR_AST_TABLE) continue;
        const wr_connect_options *options = wr_bind_options(p, statement);
        if (!options || !WR_ADD(p, &p->inputs, NULL)) return false;
        wr_error err;
        wr_input **input = &p->inputs.items[p->inputs.count - 1];
        if (options->path && wr_input_open(look, options, (wr_str){0}, input, &err) == WR_NO_MEMORY)
            return wr_planner_check(p, wr_error_no_memory(p->err), p->at);
    }
    return true;
}

// ---- Declarations

static bool declare_fields(wr_planner *p, const wr_ast_statement *statement, wr_schema *stored) {
    const uint32_t limit = p->options->limits.max_columns;
    if (statement->columns.count > limit)
        return WR_REFUSE(p, statement->columns.items[limit].name.at,
                         "Declare only those that are used, or raise the setting max_columns.",
                         "a %s can have at most %" PRIu32 " columns",
                         wr_catalog_kind_name(statement->kind), limit);
    wr_field *fields = WR_MAKE(p, wr_field, statement->columns.count);
    *stored = (wr_schema){fields, 0};
    for (size_t i = 0; fields && i < statement->columns.count; i++) {
        const wr_ast_column *column = &statement->columns.items[i];
        if (!column->computed)
            fields[stored->count++] = (wr_field){column->name.text, column->type};
    }
    return fields;
}

static wr_named_column *find_column(const wr_relation *rows, wr_str name) {
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (wr_name_equal(rows->columns.items[i].name, name)) return &rows->columns.items[i];
    }
    return NULL;
}

static bool is_bare_call(const wr_ast_expr *ast, wr_str name) {
    return ast->kind == WR_AST_CALL && !ast->args.count && !ast->star && !ast->filter &&
           wr_name_equal(ast->name.text, name);
}

static wr_column *bind_computed(const wr_scope *scope, const wr_ast_column *ast) {
    wr_planner *p = scope->binder->p;
    const bool counts = is_bare_call(ast->computed, WR_STR("row_seq"));
    if (counts || is_bare_call(ast->computed, WR_STR("arrival_time"))) {
        wr_column *column =
            wr_column_create(p, ast->name.text, WR_TYPE(counts ? WR_BIGINT : WR_TIMESTAMP));
        if (!column) return NULL;
        column->source.kind = counts ? WR_COLUMN_ROW_SEQ : WR_COLUMN_ARRIVAL_TIME;
        column->never_null = true;
        return column;
    }
    const wr_expr *value = wr_bind_expr(scope, ast->computed);
    if (value && value->type.kind == WR_NULL) value = wr_planner_null(p, WR_TYPE(WR_TEXT));
    wr_column *column = value ? wr_column_create(p, ast->name.text, value->type) : NULL;
    if (!column) return NULL;
    column->source.kind = WR_COLUMN_COMPUTED;
    column->definition = value;
    return column;
}

// Each can read the stored columns, and the computed ones before it.
static bool add_computed_columns(wr_binder *b, const wr_definition *definition, wr_relation *rows) {
    wr_planner *p = b->p;
    const wr_ast_statement *statement = definition->statement;
    for (size_t i = 0; i < statement->columns.count; i++) {
        const wr_ast_column *ast = &statement->columns.items[i];
        if (!ast->computed) continue;
        if (!wr_planner_spend(p, rows->columns.count)) return false;
        if (find_column(rows, ast->name.text))
            return WR_REFUSE(p, ast->name.at, "Give the computed column another name.",
                             "the input already has a column %s", wr_quote(ast->name.text).text);
        const wr_from from = {.rows = *rows};
        const wr_scope scope = wr_scope_of(b, definition->before, "a computed column", &from);
        wr_column *column = bind_computed(&scope, ast);
        if (!wr_rel_make(p, rows->node, column) ||
            !wr_relation_add(p, rows, ast->name.text, column))
            return false;
    }
    return true;
}

// Columns that the records have besides those declared stay in front.
static bool put_in_declared_order(wr_planner *p, const wr_ast_statement *statement,
                                  wr_relation *rows) {
    const wr_source_spec *spec = &rows->node->source->spec;
    if (spec->inferred) return true;
    const wr_relation made = *rows;
    if (!wr_relation_copy(p, &made, rows)) return false;
    const size_t first = made.columns.count - statement->columns.count;
    size_t stored = first, computed = spec->stored.count;
    for (size_t i = 0; i < statement->columns.count; i++)
        rows->columns.items[first + i] =
            made.columns.items[statement->columns.items[i].computed ? computed++ : stored++];
    return true;
}

static void set_watermark(wr_relation *rows, wr_column *column, const wr_watermark_spec *spec) {
    column->source.watermark = spec;
    column->timing = WR_STAMPED;
    if (!rows->time) rows->time = column;
}

static bool declare_watermark(wr_binder *b, wr_catalog catalog, const wr_ast_watermark *ast,
                              wr_relation *rows) {
    wr_planner *p = b->p;
    if (rows->node->source->is_table)
        return WR_REFUSE(p, ast->at, "Remove it, or declare the input with CREATE STREAM.",
                         "a table has no watermark");
    const wr_named_column *named = find_column(rows, ast->column.text);
    if (!named) {
        wr_refuse_column(p, rows, NULL, ast->column);
        return false;
    }
    wr_column *column = named->column;
    if (column->source.watermark || column->source.keyed_watermark)
        return WR_REFUSE(p, ast->at, "Remove one. A bracket can give one use another SLACK.",
                         "%s already has a watermark", wr_quote(named->name).text);
    if (!wr_check_time_type(p, named->name, column->type, ast->column.at)) return false;
    if (!rows->node->source->time) rows->node->source->time = column;
    const wr_watermark_spec *spec = wr_bind_watermark(b, catalog, ast, column);
    if (ast->per.count) {
        column->source.keyed_watermark = spec;
        if (!rows->time) rows->time = column;
    } else if (spec) {
        set_watermark(rows, column, spec);
    }
    return spec;
}

static bool add_watermarks(wr_binder *b, const wr_definition *definition, wr_relation *rows) {
    const wr_ast_statement *statement = definition->statement;
    for (size_t i = 0; i < statement->watermarks.count; i++) {
        if (!declare_watermark(b, definition->before, &statement->watermarks.items[i], rows))
            return false;
    }
    for (size_t i = 0; statement->kind == WR_AST_STREAM && i < rows->columns.count; i++) {
        wr_column *column = rows->columns.items[i].column;
        if (column->source.watermark || column->source.keyed_watermark) continue;
        if (column->source.kind == WR_COLUMN_ROW_SEQ)
            set_watermark(rows, column, &counter_watermark);
        if (column->source.kind == WR_COLUMN_ARRIVAL_TIME)
            set_watermark(rows, column, &wr_clock_watermark);
    }
    return true;
}

static bool add_keyed_watermarks(wr_binder *b, const wr_definition *definition,
                                 const wr_relation *rows) {
    const wr_ast_statement *statement = definition->statement;
    for (size_t i = 0; i < statement->watermarks.count; i++) {
        const wr_ast_watermark *ast = &statement->watermarks.items[i];
        if (ast->per.count &&
            !wr_declare_keyed_watermark(b, definition, ast, rows,
                                        find_column(rows, ast->column.text)->column))
            return false;
    }
    return true;
}

static bool can_set_pace(const wr_column *column) {
    return (column->type.kind == WR_TIMESTAMP || column->type.kind == WR_DATE) &&
           column->source.kind != WR_COLUMN_ARRIVAL_TIME;
}

// A replay goes by the stream's time or, failing that, by its only column of times.
static bool choose_pace(wr_planner *p, const wr_ast_statement *statement, const wr_relation *rows) {
    if (rows->node->source->options->replay == 0) return true;
    if (rows->time && can_set_pace(rows->time)) return (rows->time->source.sets_pace = true);
    wr_column *time = NULL;
    size_t count = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (!can_set_pace(rows->columns.items[i].column)) continue;
        time = rows->columns.items[i].column;
        count++;
    }
    if (count == 1) return (time->source.sets_pace = true);
    return WR_REFUSE(p, statement->name.at,
                     count ? "Declare a WATERMARK FOR the one that it should go by."
                           : "Declare or compute one, or set rate instead.",
                     "replay needs a time to go by, and %s has %s TIMESTAMP or DATE column",
                     rows->node->source->label, count ? "more than one" : "no");
}

static const wr_expr *read_projected(wr_planner *p, const wr_expr *part, const void *rows) {
    if (part->kind != WR_EXPR_COLUMN) return part;
    return find_column(rows, wr_column_name(p, wr_column_read_by(p, part)))->column->ref;
}

// Only a projection passes a watermark or a range through a function, so a computed column that is
// such a function of a time is computed by one.
static bool project_functions_of_time(wr_planner *p, wr_relation *rows) {
    wr_rel *source = rows->node;
    for (size_t i = 0; i < source->made.count; i++) {
        wr_column *column = source->made.items[i];
        if (!column->definition || column->timing) continue;
        const wr_column *behind = wr_column_behind(p, column->definition);
        if (!behind || !wr_planner_spend(p, rows->columns.count)) continue;
        const wr_column *time = find_column(rows, wr_column_name(p, behind))->column;
        if (!time->timing && !wr_source_promises_ranges(p, source, time)) continue;
        const wr_str name = wr_column_name(p, column);
        const wr_expr *value = wr_planner_rewrite(p, column->definition, read_projected, rows);
        wr_column *projected = wr_rel_compute(p, &rows->node, value, name);
        if (!(find_column(rows, name)->column = wr_source_stand_in(p, source, column, projected)))
            return false;
    }
    return true;
}

static bool check_pushed(wr_binder *b, const wr_ast_statement *statement, wr_schema stored) {
    const char *kind = wr_catalog_kind_name(statement->kind);
    const wr_quoted name = wr_quote(statement->name.text);
    if (!b->p->options->allow_pushed && !b->only_checking)
        return WR_REFUSE(b->p, statement->name.at,
                         "Add WITH (path = 'file.csv'), or WITH (path = '-') for standard input.",
                         "the %s %s has no path to read", kind, name.text);
    if (stored.count) return true;
    return WR_REFUSE(b->p, statement->name.at,
                     "Declare its columns and their types, or add WITH (path = 'file.csv').",
                     "the %s %s has no path, so its columns cannot be inferred", kind, name.text);
}

static const wr_connect_options *with_supply(wr_planner *p, const wr_connect_options *options,
                                             const wr_stored *stored) {
    if (!options || !stored->supply) return options;
    wr_connect_options *supplied = wr_planner_copy(p, options, sizeof *options);
    if (!supplied) return NULL;
    supplied->supply = stored->supply;
    if (supplied->mode == WR_MODE_NONE) supplied->mode = stored->mode;
    return supplied;
}

bool wr_bind_stream(wr_binder *b, const wr_definition *definition, const wr_stored *stored,
                    wr_relation *out) {
    wr_planner *p = b->p;
    const wr_ast_statement *statement = definition->statement;
    const wr_ast_name name = statement->name;
    wr_rel_source source = {.stream = name.text, .is_table = statement->kind == WR_AST_TABLE};
    const wr_connect_options *options = wr_bind_punctuated_options(
        p, statement, with_supply(p, wr_bind_options(p, statement), stored));
    if (!options || !declare_fields(p, statement, &source.spec.stored) ||
        (options->connector ? !wr_check_pulled(p, statement, options, source.spec.stored)
                            : !options->path && !check_pushed(b, statement, source.spec.stored)))
        return false;

    if (source.is_table && (options->follow || options->rate > 0 || options->replay > 0))
        return WR_REFUSE(p, name.at, "Declare it with CREATE STREAM.",
                         "a table is read whole and at once, so it cannot be followed or paced");
    source.label = wr_planner_text(
        p, "%s %s", stored->supply ? stored->kind : wr_catalog_kind_name(statement->kind),
        wr_quote(name.text).text);
    wr_rel *node = open_source(b, &source, options, name.at);
    if (node) wr_identify_origin(node->source, statement, NULL);
    return node && wr_check_reload(p, node->source, name.at) &&
           (source.spec.stored.count || infer_columns(b, node->source, name.at)) &&
           wr_bind_record_fields(p, statement, node->source) && make_stored_columns(p, node, out) &&
           add_computed_columns(b, definition, out) && put_in_declared_order(p, statement, out) &&
           add_watermarks(b, definition, out) && wr_bind_declarations(b, definition, out) &&
           add_keyed_watermarks(b, definition, out) && choose_pace(p, statement, out) &&
           project_functions_of_time(p, out) && wr_bind_apply(p, statement, node, out);
}

// ---- VALUES

bool wr_bind_constant_rows(wr_planner *p, wr_source_spec spec, wr_relation *out) {
    wr_rel *node = wr_rel_create_source(p, &(wr_rel_source){.label = "VALUES", .spec = spec});
    return node && make_stored_columns(p, node, out);
}

bool wr_bind_one_row(wr_planner *p, wr_relation *out) {
    const wr_expr **no_values = WR_MAKE(p, const wr_expr *, 1);
    return no_values &&
           wr_bind_constant_rows(p, (wr_source_spec){.values = no_values, .value_rows = 1}, out);
}

// Binds one column of every row, into every `width`-th of `values`.
static bool bind_values_column(const wr_scope *scope, const wr_ast_query *query, size_t at,
                               const wr_expr **values, wr_field *field) {
    wr_planner *p = scope->binder->p;
    const size_t height = query->rows.count, width = query->rows.items[0].count;
    const wr_expr **column = WR_MAKE(p, const wr_expr *, height);
    const char *name = wr_planner_text(p, "column%zu", at + 1);
    if (!column || !name) return false;
    for (size_t row = 0; row < height; row++) {
        if (!(column[row] = wr_bind_expr(scope, query->rows.items[row].items[at]))) return false;
    }
    field->name = wr_str_of(name);
    wr_status status = wr_expr_common_type(&p->builder, column, (uint32_t)height, &field->type);
    if (!wr_planner_check(p, status, query->rows.items[0].items[at]->at)) return false;
    if (field->type.kind == WR_NULL) field->type = WR_TYPE(WR_TEXT);
    for (size_t row = 0; row < height; row++) {
        const wr_expr *value = wr_expr_coerce(&p->builder, column[row], field->type);
        values[row * width + at] =
            wr_planner_placed(p, value, query->rows.items[row].items[at]->at);
        if (!value) return false;
    }
    return true;
}

bool wr_bind_values(wr_binder *b, wr_catalog catalog, const wr_ast_query *query, wr_relation *out) {
    wr_planner *p = b->p;
    const size_t height = query->rows.count, width = query->rows.items[0].count;
    const uint32_t limit = p->options->limits.max_columns;
    if (width > limit)
        return WR_REFUSE(p, query->at, "List fewer, or raise the setting max_columns.",
                         "a row of VALUES can have at most %" PRIu32 " columns", limit);
    const wr_expr **values = WR_MAKE(p, const wr_expr *, width *height);
    wr_field *fields = WR_MAKE(p, wr_field, width);
    if (!values || !fields) return false;
    const wr_scope scope = wr_scope_of(b, catalog, "VALUES", NULL);
    for (size_t at = 0; at < width; at++) {
        if (!bind_values_column(&scope, query, at, values, &fields[at])) return false;
    }
    const wr_source_spec spec = {
        .stored = {fields, (uint32_t)width}, .values = values, .value_rows = (uint32_t)height};
    return wr_bind_constant_rows(p, spec, out);
}
