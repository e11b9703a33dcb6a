#include "plan/declarations.h"
#include "plan/promises.h"

// The first clause that has the stream read punctuations, or none.
static wr_str find_punctuated(const wr_ast_statement *statement) {
    for (size_t i = 0; i < statement->promises.count; i++) {
        if (statement->promises.items[i].kind == WR_AST_PUNCTUATED)
            return statement->promises.items[i].at;
    }
    for (size_t i = 0; i < statement->watermarks.count; i++) {
        if (statement->watermarks.items[i].is_punctuated) return statement->watermarks.items[i].at;
    }
    return (wr_str){0};
}

const wr_connect_options *wr_bind_punctuated_options(wr_planner *p,
                                                     const wr_ast_statement *statement,
                                                     const wr_connect_options *options) {
    if (options && statement->kind == WR_AST_TABLE && statement->promises.count) {
        const wr_ast_promise *first = statement->promises.items;
        return WR_REFUSE(p, first->at,
                         first->kind == WR_AST_UNIQUE
                             ? "Remove it. To keep one row for each key, write PRIMARY KEY."
                             : "Remove it, or declare the input with CREATE STREAM.",
                         "a table is read whole, so only a stream can promise that no more rows "
                         "of a key will come");
    }
    const wr_str at = find_punctuated(statement);
    if (!options || !at.data) return options;
    wr_connect_options *told = wr_planner_copy(p, options, sizeof *options);
    if (!told) return NULL;
    told->format.has_punctuations = true;
    return wr_planner_check(p, wr_format_options_check_punctuations(&told->format, p->err), at)
               ? told
               : NULL;
}

// ---- Declarations

static uint32_t find_field(wr_schema named, wr_str name) {
    for (uint32_t i = 0; i < named.count; i++) {
        if (wr_name_equal(named.fields[i].name, name)) return i;
    }
    return WR_NONE;
}

static bool bind_fields(wr_planner *p, const wr_ast_promise *ast, const wr_relation *rows,
                        wr_declaration *out) {
    const wr_schema named = rows->node->source->spec.named;
    if (ast->columns.count > WR_TERMS_MAX)
        return WR_REFUSE(p, ast->columns.items[WR_TERMS_MAX].at,
                         "Name fewer, or join some in a computed column.",
                         "a promise can be about at most %d columns", WR_TERMS_MAX);
    if (!wr_planner_spend(p, ast->columns.count * named.count)) return false;
    for (size_t i = 0; i < ast->columns.count; i++) {
        const wr_ast_name name = ast->columns.items[i];
        const uint32_t field = out->fields[out->column_count++] = find_field(named, name.text);
        if (field == WR_NONE) {
            wr_refuse_column(p, rows, NULL, name);
            return false;
        }
        if (named.fields[field].type.kind == WR_JSON)
            return WR_REFUSE(
                p, name.at, "Compute a column from it, as in id AS doc.id::BIGINT, and name that.",
                "a promise cannot be about %s, which is JSON", wr_quote(name.text).text);
    }
    return true;
}

static const char *name_declaration(wr_planner *p, wr_schema named,
                                    const wr_declaration *declaration) {
    static const char *const words[] = {[WR_PUNCTUATED_ON] = "PUNCTUATED ON",
                                        [WR_CLUSTERED_ON] = "CLUSTERED ON",
                                        [WR_UNIQUE] = "UNIQUE"};
    wr_buffer text = wr_planner_buffer(p);
    wr_buffer_add_text(&text, words[declaration->kind]);
    for (uint32_t i = 0; i < declaration->column_count; i++) {
        wr_buffer_add_text(&text, i ? ", " : " (");
        wr_buffer_add(&text, named.fields[declaration->fields[i]].name);
    }
    wr_buffer_add_char(&text, ')');
    if (declaration->kind == WR_CLUSTERED_ON)
        wr_buffer_printf(&text, " SLACK %" PRId64 " ROW%s", declaration->slack,
                         declaration->slack == 1 ? "" : "S");
    return wr_planner_keep(p, &text);
}

static bool add_promise(wr_planner *p, wr_rel *source, uint32_t index) {
    const wr_declaration *declaration = &source->source->spec.declarations[index];
    const char *hidden = wr_planner_text(p, "$breaks %s", declaration->name);
    wr_promise promise = {.name = declaration->name,
                          .all = (1U << declaration->column_count) - 1,
                          .names_all = declaration->kind != WR_PUNCTUATED_ON,
                          .is_unique = declaration->kind == WR_UNIQUE};
    if (declaration->kind == WR_PUNCTUATED_ON) promise.ranged = promise.all;
    if (hidden) promise.broken = wr_column_create(p, wr_str_of(hidden), WR_TYPE(WR_BOOLEAN));
    if (!promise.broken || !wr_rel_make(p, source, promise.broken)) return false;
    promise.broken->source = (wr_source_column){.kind = WR_COLUMN_BREAKS, .field = index};
    promise.broken->never_null = true;
    for (uint32_t i = 0; i < declaration->column_count; i++) {
        const wr_promised_column part = {source->made.items[declaration->fields[i]], 1U << i};
        if (!WR_ADD(p, &promise.columns, part)) return false;
    }
    source->is_punctuated = true;
    return WR_ADD(p, &source->promises, promise);
}

static bool bind_declaration(wr_binder *b, wr_catalog catalog, const wr_ast_promise *ast,
                             const wr_relation *rows, wr_declaration *out) {
    const wr_scope scope = wr_scope_of(b, catalog, "SLACK", NULL);
    out->kind = ast->kind == WR_AST_PUNCTUATED  ? WR_PUNCTUATED_ON
                : ast->kind == WR_AST_CLUSTERED ? WR_CLUSTERED_ON
                                                : WR_UNIQUE;
    return bind_fields(b->p, ast, rows, out) &&
           (!ast->slack || wr_bind_row_count(&scope, ast->slack, 0, &out->slack)) &&
           (out->name = name_declaration(b->p, rows->node->source->spec.named, out));
}

static bool is_punctuated_on(const wr_source_spec *spec, uint32_t field) {
    for (uint32_t i = 0; i < spec->declaration_count; i++) {
        if (spec->declarations[i].kind == WR_PUNCTUATED_ON &&
            wr_declaration_part(&spec->declarations[i], field) != WR_NONE)
            return true;
    }
    return false;
}

static bool tell_watermarks(wr_planner *p, const wr_rel *source) {
    wr_source_spec *spec = &source->source->spec;
    bool *moves = WR_MAKE(p, bool, spec->named.count);
    if (!(spec->moves_watermark = moves)) return false;
    for (uint32_t field = 0; field < spec->named.count; field++) {
        const wr_watermark_spec **watermark = &source->made.items[field]->source.watermark;
        if (!*watermark || !((*watermark)->ignores_rows || is_punctuated_on(spec, field))) continue;
        wr_watermark_spec *told = wr_planner_copy(p, *watermark, sizeof *told);
        if (!told) return false;
        told->takes_punctuations = moves[field] = true;
        told->field = field;
        *watermark = told;
    }
    return true;
}

bool wr_bind_declarations(wr_binder *b, const wr_definition *definition, const wr_relation *rows) {
    wr_planner *p = b->p;
    const wr_ast_statement *statement = definition->statement;
    wr_rel *source = rows->node;
    wr_source_spec *spec = &source->source->spec;
    if (!statement->promises.count && !source->source->options->format.has_punctuations)
        return true;
    wr_field *fields = WR_MAKE(p, wr_field, source->made.count);
    wr_declaration *declarations = WR_MAKE(p, wr_declaration, statement->promises.count);
    if (!fields || !declarations) return false;
    for (size_t i = 0; i < source->made.count; i++) {
        const wr_column *column = source->made.items[i];
        fields[i] = (wr_field){wr_column_name(p, column), column->type};
    }
    spec->named = (wr_schema){fields, (uint32_t)source->made.count};
    spec->declarations = declarations;
    for (uint32_t i = 0; i < statement->promises.count; i++) {
        if (!bind_declaration(b, definition->before, &statement->promises.items[i], rows,
                              &declarations[i]) ||
            !add_promise(p, source, spec->declaration_count++))
            return false;
    }
    return tell_watermarks(p, source);
}
