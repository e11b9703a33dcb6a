// A source is known by where its rows come from and how they are read: not by its name, its pace,
// or which of its columns are declared.
#include "base/hash.h"
#include "connect/supply.h"
#include "expr/extension.h"
#include "plan/identity.h"

static bool is_one_of(wr_str name, const char *const *names) {
    while (*names && !wr_name_equal(name, wr_str_of(*names))) names++;
    return *names;
}

static bool is_extension(const char *path, wr_str format) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && wr_name_equal(wr_str_of(dot + 1), format);
}

static wr_str value_of(const wr_ast_option *option) {
    const wr_ast_expr *ast = option->value;
    assert(ast);
    return ast->kind == WR_AST_PARAMETER ? ast->parameter->value : ast->text;
}

// Any option that is not listed counts, so that a new one is safe.
static uint64_t identify_option(const wr_ast_option *option, const char *written_path) {
    static const char *const harmless[] = {"path",   "connector", "follow", "rate",
                                           "replay", "reload",    NULL};
    static const char *const caseless[] = {"format", "header",    "mode", "encoding",
                                           "tidy",   "time_zone", NULL};
    const wr_str name = option->name.text;
    const wr_str value = value_of(option);
    if (is_one_of(name, harmless) ||
        (wr_name_equal(name, WR_STR("format")) && is_extension(written_path, value)))
        return 0;
    return WR_DIGEST("option", wr_name_hash(0, name),
                     is_one_of(name, caseless) ? wr_name_hash(0, value) : wr_hash_bytes(value));
}

// What an extension's options mean is its own affair, so they all count.
static uint64_t identify_pulled(const wr_rel_source *source, const wr_ast_statement *statement) {
    uint64_t options = 0;
    for (size_t i = 0; i < statement->options.count; i++) {
        const wr_ast_option *option = &statement->options.items[i];
        const wr_str value = value_of(option);
        if (!wr_name_equal(option->name.text, WR_STR("connector")))
            options +=
                WR_DIGEST("option", wr_name_hash(0, option->name.text), wr_hash_bytes(value));
    }
    return WR_DIGEST(source->is_table ? "pulled table" : "pulled",
                     wr_extension_digest(source->options->connector),
                     wr_name_hash(0, source->stream), options);
}

void wr_identify_origin(wr_rel_source *source, const wr_ast_statement *statement,
                        const wr_ast_expr *path) {
    if (source->options->supply) {
        source->origin = WR_DIGEST("stored", source->options->supply->identity, source->is_table);
        return;
    }
    if (statement && source->options->connector) {
        source->origin = identify_pulled(source, statement);
        return;
    }
    const size_t option_count = statement ? statement->options.count : 0;
    for (size_t i = 0; i < option_count; i++) {
        const wr_ast_option *option = &statement->options.items[i];
        if (wr_name_equal(option->name.text, WR_STR("path"))) path = option->value;
    }
    const bool is_parameter = path && path->kind == WR_AST_PARAMETER;
    const char *written = is_parameter ? NULL : source->options->path;
    const uint64_t place = is_parameter
                               ? WR_DIGEST("parameter", wr_name_hash(0, path->parameter->name.text))
                           : written ? WR_DIGEST("path", wr_digest_text(written))
                                     : WR_DIGEST("pushed", wr_name_hash(0, source->stream));
    uint64_t options = 0;
    for (size_t i = 0; i < option_count; i++)
        options += identify_option(&statement->options.items[i], written);
    source->origin = WR_DIGEST("source", place, options, source->is_table);
}

uint64_t wr_identify_source(const wr_planner *p, const wr_rel_source *source) {
    if (source->options) return source->origin;
    const wr_source_spec *spec = &source->spec;
    uint64_t values = 0;
    for (size_t i = 0; i < (size_t)spec->value_rows * spec->stored.count; i++)
        values = wr_hash_word(values, wr_identify_expr(p, spec->values[i]));
    return WR_DIGEST("values", spec->value_rows, values);
}

uint64_t wr_identify_source_column(const wr_rel_source *source, const wr_column *column) {
    static const char *const tags[] = {[WR_COLUMN_ROW_SEQ] = "row_seq",
                                       [WR_COLUMN_RANK] = "rank",
                                       [WR_COLUMN_ARRIVAL_TIME] = "arrival_time",
                                       [WR_COLUMN_WEIGHT] = "weight"};
    if (column->source.kind != WR_COLUMN_STORED) return wr_digest_text(tags[column->source.kind]);
    const uint32_t field = column->source.field;
    if (source->options && source->options->format.header == WR_NO)
        return WR_DIGEST("position", field);
    return WR_DIGEST("field", wr_name_hash(0, source->spec.stored.fields[field].name));
}
