// An object, from its SQL to its parts.
#include "data/parse.h"
#include "hub/definitions.h"
#include "sql/lexer.h"

static const wr_ast_option *find_option(const wr_ast_statement *ast, const char *name) {
    for (size_t i = 0; i < ast->options.count; i++) {
        if (wr_is_word(ast->options.items[i].name.text, name)) return &ast->options.items[i];
    }
    return NULL;
}

static bool is_input(const wr_ast_statement *ast) {
    return ast->kind == WR_AST_STREAM || ast->kind == WR_AST_TABLE;
}

bool wr_object_takes_writes(const wr_object *object) {
    const wr_ast_statement *ast = object->statement;
    return is_input(ast) && !find_option(ast, "path") && !find_option(ast, "connector");
}

bool wr_object_has_job(const wr_object *object) {
    return object->statement->kind == WR_AST_SINK || object->statement->is_materialized ||
           (object->retain_us && !wr_object_takes_writes(object));
}

bool wr_object_has_log(const wr_object *object) {
    return wr_object_takes_writes(object) ||
           (wr_object_has_job(object) && object->statement->kind != WR_AST_SINK);
}

// ---- Parsing

static wr_status refuse(wr_str at, const char *code, const char *message, const char *hint,
                        wr_error *err) {
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, code, "%s", message);
    wr_error_hint(err, "%s", hint);
    err->at = at;
    return WR_BAD_SCRIPT;
}

static wr_status read_retain(wr_object *object, wr_error *err) {
    const wr_ast_statement *ast = object->statement;
    for (size_t i = 0; ast->kind == WR_AST_VIEW && i < ast->options.count; i++) {
        if (!wr_is_word(ast->options.items[i].name.text, "retain"))
            return refuse(ast->options.items[i].name.at, "22023", "a view has no such option",
                          "Its only option is retain.", err);
    }
    const wr_ast_option *option = find_option(ast, "retain");
    if (!option) return WR_OK;
    if (ast->kind == WR_AST_TABLE || ast->kind == WR_AST_SINK)
        return refuse(option->name.at, "22023", "only a stream or a view can retain history",
                      "Leave retain out: a table and a sink keep all their rows.", err);
    const wr_ast_expr *value = option->value;
    const wr_str text =
        wr_str_trim(value->kind == WR_AST_PARAMETER ? value->parameter->value : value->text);
    double bare;
    wr_interval length;
    object->retains_ticks = wr_parse_bigint(text, &object->retain_us);
    if (!object->retains_ticks) {
        const bool is_length =
            !wr_parse_double(text, &bare) && wr_parse_interval(text, &length) && !length.months;
        const wr_i128 span = is_length ? wr_interval_span(length) : -1;
        object->retain_us = span < 0 ? -1 : (int64_t)WR_MIN(span, INT64_MAX);
    }
    if (object->retain_us >= 0) return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "22023", "retain cannot be %s", wr_quote(text).text);
    wr_error_hint(err, "Give a duration of weeks or less, such as '1 hour'; or a whole number, for "
                       "a stream whose time is a BIGINT.");
    err->at = value->at;
    return WR_BAD_SCRIPT;
}

static wr_status read_columns(wr_object *object, wr_error *err) {
    const wr_ast_statement *ast = object->statement;
    const bool takes_writes = wr_object_takes_writes(object);
    wr_field *fields = WR_NEW(&object->script->arena, wr_field, ast->columns.count);
    if (!fields) return wr_error_no_memory(err);
    object->stored.fields = fields;
    for (size_t i = 0; i < ast->columns.count; i++) {
        const wr_ast_column *column = &ast->columns.items[i];
        if (!takes_writes && (column->not_null || column->default_value))
            return refuse(column->name.at, "0A000",
                          "NOT NULL and DEFAULT are only for a stream or table that takes writes",
                          "Filter with IS NOT NULL, or use coalesce() in a computed column.", err);
        if (!column->computed)
            fields[object->stored.count++] = (wr_field){column->name.text, column->type};
    }
    if (!takes_writes || object->stored.count) return WR_OK;
    return refuse(ast->name.at, "42P16", "a stream or table with no path must declare its columns",
                  "List their names and types in parentheses, or add WITH (path = '...').", err);
}

static wr_status copy_values(wr_object *object, const wr_object_text *text, wr_error *err) {
    wr_arena *arena = &object->script->arena;
    for (size_t i = 0; i < text->parameter_count; i++) {
        wr_ast_parameter *parameter = object->script->tree.parameters.items[i];
        const wr_str value = text->parameters[i]->value;
        parameter->value = (wr_str){wr_arena_text(arena, value), value.size};
        if (!parameter->value.data) return wr_error_no_memory(err);
    }
    if (!text->state_ttl.size) return WR_OK;
    const wr_ast_expr ttl = {.kind = WR_AST_STRING,
                             .text = {wr_arena_text(arena, text->state_ttl), text->state_ttl.size}};
    object->state_ttl = wr_arena_copy(arena, &ttl, sizeof ttl);
    return ttl.text.data && object->state_ttl ? WR_OK : wr_error_no_memory(err);
}

static wr_status parse(wr_object *object, const wr_object_text *text, wr_error *err) {
    wr_script *script = object->script;
    wr_ast_script *tree = &script->tree;
    wr_limits limits = wr_hub_limits(object->hub); // which may be lower than when it was accepted
    limits.max_columns = WR_MAX(limits.max_columns, WR_DEFAULT_LIMITS.max_columns);
    limits.max_nesting = WR_MAX(limits.max_nesting, WR_DEFAULT_LIMITS.max_nesting);
    script->is_part = true;
    wr_buffer_add(&script->text, text->sql);
    if (script->text.failed) return wr_error_no_memory(err);
    size_t offset = 0;
    WR_TRY(wr_parse_statement(wr_buffer_str(&script->text), &offset, &limits, &script->arena, tree,
                              err));
    const wr_ast_statement *ast =
        text->branch < tree->statements.count ? tree->statements.items[text->branch] : NULL;
    if (!ast || ast->kind == WR_AST_QUERY || ast->kind >= WR_AST_SET ||
        tree->parameters.count != text->parameter_count)
        return WR_FAIL(err, WR_BAD_SCRIPT, "it is not a definition");
    tree->statements.items[0] = object->statement = ast;
    tree->statements.count = 1;
    if (object->is_trusted) wr_script_trust(script);
    WR_TRY(copy_values(object, text, err));
    WR_TRY(read_retain(object, err));
    return is_input(ast) ? read_columns(object, err) : WR_OK;
}

wr_status wr_object_parse(wr_hub *hub, const wr_object_text *text, wr_object **out, wr_error *err) {
    *out = NULL;
    wr_object *object = wr_alloc_zeroed(&hub->engine->budget, sizeof *object);
    if (!object) return wr_error_no_memory(err);
    object->references = 1;
    object->hub = hub;
    object->is_trusted = text->is_trusted;
    object->script = wr_script_create(&hub->engine->budget);
    const wr_status status = object->script ? parse(object, text, err) : wr_error_no_memory(err);
    if (status == WR_OK) {
        *out = object;
        return WR_OK;
    }
    if (object->script && wr_script_holds(object->script, err->at))
        err->at.data = text->sql.data + (err->at.data - object->script->text.data);
    wr_object_release(object);
    return status;
}

wr_object_text wr_object_text_of(const wr_object *object) {
    return (wr_object_text){.sql = wr_buffer_str(&object->script->text),
                            .branch = object->statement->branch,
                            .parameters = object->script->tree.parameters.items,
                            .parameter_count = object->script->tree.parameters.count,
                            .state_ttl = object->state_ttl ? object->state_ttl->text : WR_STR(""),
                            .is_trusted = object->is_trusted};
}

static wr_str after(wr_str text, wr_str part) {
    const char *end = part.data + part.size;
    return (wr_str){end, (size_t)(text.data + text.size - end)};
}

bool wr_object_is_same(const wr_object *a, const wr_object *b) {
    const wr_object_text left = wr_object_text_of(a), right = wr_object_text_of(b);
    bool is_same = wr_object_kind_of(a) == wr_object_kind_of(b) && !a->statement->route &&
                   left.is_trusted == right.is_trusted &&
                   wr_str_equal(left.state_ttl, right.state_ttl) &&
                   left.parameter_count == right.parameter_count;
    for (size_t i = 0; is_same && i < left.parameter_count; i++)
        is_same = wr_str_equal(left.parameters[i]->value, right.parameters[i]->value);
    wr_token of_a = {WR_TOKEN_WORD, .text = a->statement->name.at};
    wr_token of_b = {WR_TOKEN_WORD, .text = b->statement->name.at};
    while (is_same && of_a.kind != WR_TOKEN_END) {
        of_a = wr_lex(after(left.sql, of_a.text));
        of_b = wr_lex(after(right.sql, of_b.text));
        is_same = wr_str_equal(of_a.text, of_b.text);
    }
    return is_same;
}

bool wr_columns_are_same(wr_schema a, wr_schema b) {
    bool are_same = a.count == b.count;
    for (uint32_t i = 0; are_same && i < a.count; i++)
        are_same = wr_name_equal(a.fields[i].name, b.fields[i].name) &&
                   wr_type_equal(a.fields[i].type, b.fields[i].type);
    return are_same;
}

// ---- Parts

static void close_parts(wr_object *object) {
    if (object->job) wr_job_close(object);
    if (object->contents) wr_contents_close(object);
    if (object->intake) wr_intake_close(object);
    object->job = NULL;
}

static wr_status open_parts(const wr_opening *opening, wr_error *err) {
    const wr_object *object = opening->object;
    const wr_ast_statement *ast = object->statement;
    const bool takes_writes = wr_object_takes_writes(object);
    if (takes_writes) WR_TRY(wr_intake_open(opening, err));
    if (ast->is_materialized || (takes_writes && ast->kind == WR_AST_TABLE))
        WR_TRY(wr_contents_open(opening, err));
    return wr_object_has_job(object) ? wr_job_open(opening, err) : WR_OK;
}

wr_status wr_object_open(const wr_objects *objects, weir_statement *statement, wr_object *replaced,
                         wr_error *err) {
    wr_object *object = objects->items[objects->count - 1];
    const bool has_job = wr_object_has_job(object);
    if (wr_object_has_log(object)) {
        if (has_job) object->stored = object->columns;
        WR_TRY(wr_journal_take_log(object->hub->journal, object->id, &object->log, err));
    } else if (!has_job) {
        return WR_OK;
    }
    object->close_parts = close_parts;
    const wr_opening opening = {.object = object,
                                .edition = wr_edition_of_last(object->hub, objects),
                                .statement = statement,
                                .replaced = replaced};
    if (!opening.edition) return wr_error_no_memory(err);
    const wr_status status = open_parts(&opening, err);
    if (status != WR_OK) close_parts(object);
    wr_edition_release(opening.edition);
    return status;
}

static void close_reader(void *reader) {
    wr_journal_reader_close(reader);
}

static wr_status hold_log(wr_object *holder, wr_journal_log *log, wr_error *err) {
    wr_journal_reader *reader;
    WR_TRY(wr_journal_reader_open(log, wr_journal_extent_of(log).first, NULL, NULL, &reader, err));
    return wr_arena_own(&holder->script->arena, reader, close_reader) ? WR_OK
                                                                      : wr_error_no_memory(err);
}

wr_status wr_object_set_aside(const wr_objects *objects, const wr_error *fault, wr_error *err) {
    wr_object *object = objects->items[objects->count - 1];
    wr_error *kept = wr_arena_copy(&object->script->arena, fault, sizeof *fault);
    wr_edition *needed = kept ? wr_edition_of_last(object->hub, objects) : NULL;
    if (!needed) return wr_error_no_memory(err);
    kept->at = (wr_str){0};
    object->fault = kept;
    wr_status status = WR_OK;
    for (size_t i = 0; status == WR_OK && i + 1 < needed->object_count; i++) {
        if (needed->objects[i]->log) status = hold_log(object, needed->objects[i]->log, err);
    }
    wr_edition_release(needed);
    return status;
}

void wr_object_discard(wr_object *object) {
    atomic_store(&object->is_dropped, true);
    if (object->log) wr_journal_drop_log(object->log);
}
