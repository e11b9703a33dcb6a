// The CREATE STREAM statement for an input: its inferred columns, how it is read, and what to do
// next. Text from the input or the caller is either quoted or escaped inside a comment.
#include "data/parse.h"
#include "engine/engine.h"
#include "engine/quoting.h"
#include "format/display.h"
#include "format/punctuation_survey.h"
#include "sql/parser.h"

typedef struct {
    wr_str name, value;
} option;

typedef struct {
    wr_arena *arena;
    wr_str stream, path;
    WR_ARRAY(option) options; // the path first
    wr_connect_options connect;
    wr_schema columns;
    const wr_punctuation_survey *punctuations; // or NULL
    wr_buffer scratch, out;
} description;

// ---- What the caller asked for

static wr_status add_option(description *d, option added, wr_error *err) {
    for (size_t i = 0; i < d->options.count; i++) {
        if (wr_name_equal(d->options.items[i].name, added.name))
            return WR_FAIL(err, WR_BAD_SCRIPT, "the option %s is given twice",
                           wr_quote(added.name).text);
    }
    if (wr_utf8_valid_prefix(added.value) < added.value.size)
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s is not UTF-8 text, so SQL cannot hold it",
                       wr_quote(added.value).text);
    WR_TRY(wr_connect_options_set(&d->connect, false, added.name, added.value, d->arena, err));
    return WR_ARENA_PUSH(d->arena, &d->options, added) ? WR_OK : wr_error_no_memory(err);
}

static wr_status add_options(description *d, const char *const *options, wr_error *err) {
    WR_TRY(add_option(d, (option){WR_STR("path"), d->path}, err));
    for (; options && *options; options++) {
        const char *equals = strchr(*options, '=');
        if (!equals)
            return WR_FAIL(err, WR_BAD_SCRIPT, "an option is written NAME=VALUE, not %s",
                           wr_quote(wr_str_of(*options)).text);
        const wr_str name = wr_str_trim((wr_str){*options, (size_t)(equals - *options)});
        WR_TRY(add_option(d, (option){name, wr_str_of(equals + 1)}, err));
    }
    return WR_OK;
}

static bool is_ascii_alphanumeric(char c) {
    return wr_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

// Appends the words of a file's name, up to its extension or a glob's first wildcard.
static void add_stem(wr_buffer *out, wr_str file) {
    file.size = wr_display_safe_prefix(file);
    bool apart = false;
    for (size_t at = 0; at < file.size && !strchr("*?[{", file.data[at]); at++) {
        const char c = file.data[at];
        if (c == '.' && out->size) break;
        const bool kept = is_ascii_alphanumeric(c) || (uint8_t)c >= 0x80;
        if (kept && apart && out->size) wr_buffer_add_char(out, '_');
        if (kept) wr_buffer_add_char(out, c);
        apart = !kept;
    }
}

// trades for days/trades-*.csv.gz, logs for logs/*.jsonl, and data_2024 for 2024.csv.
static wr_status name_after_path(description *d, wr_error *err) {
    wr_buffer *stem = &d->scratch;
    stem->size = 0;
    for (size_t end = d->path.size; end && !stem->size;) {
        const char *slash = memrchr(d->path.data, '/', end);
        const size_t start = slash ? (size_t)(slash - d->path.data) + 1 : 0;
        add_stem(stem, (wr_str){d->path.data + start, end - start});
        end = start ? start - 1 : 0;
    }
    if (!stem->size) wr_buffer_add_text(stem, "data");
    if (!wr_buffer_text(stem)) return wr_error_no_memory(err);
    const char *prefix = wr_name_needs_quotes(wr_buffer_str(stem)) ? "data_" : "";
    const char *name = wr_arena_printf(d->arena, "%s%s", prefix, stem->data);
    if (!name) return wr_error_no_memory(err);
    d->stream = wr_str_of(name);
    return WR_OK;
}

static wr_status name_stream(description *d, const char *name, wr_error *err) {
    if (!name) return name_after_path(d, err);
    d->stream = wr_str_of(name);
    if (wr_sql_can_name(d->stream)) return WR_OK;
    return WR_FAIL(err, WR_BAD_SCRIPT, "%s cannot be a stream's name", wr_quote(d->stream).text);
}

// ---- Comments. Each is composed in the scratch buffer.

static void add_comment(description *d, const char *indent, wr_str text) {
    wr_buffer_printf(&d->out, "%s-- ", indent);
    wr_display_escape(&d->out, text);
    wr_buffer_add_char(&d->out, '\n');
}

static void end_comment(description *d, const char *indent) {
    add_comment(d, indent, wr_buffer_str(&d->scratch));
    d->scratch.size = 0;
}

static wr_status add_findings(description *d, wr_input *input, wr_error *err) {
    d->scratch.size = 0;
    wr_layout *layout;
    WR_TRY(wr_input_describe(input, d->columns, d->arena, &layout, &d->scratch, err));
    if (layout) d->punctuations = wr_layout_survey(layout);
    for (wr_str rest = wr_buffer_str(&d->scratch); rest.size;) {
        const char *end = memchr(rest.data, '\n', rest.size);
        const size_t size = end ? (size_t)(end - rest.data) : rest.size;
        add_comment(d, "", (wr_str){rest.data, size});
        rest = end ? (wr_str){end + 1, rest.size - size - 1} : (wr_str){0};
    }
    d->scratch.size = 0;
    return WR_OK;
}

// Appends text as a POSIX shell would read it back.
static void add_for_shell(wr_buffer *out, wr_str text) {
    bool plain = true;
    for (size_t at = 0; at < text.size; at++)
        plain &= is_ascii_alphanumeric(text.data[at]) || strchr("_-./", text.data[at]);
    if (!plain) wr_buffer_add_char(out, '\'');
    for (size_t at = 0; at < text.size; at++) {
        wr_buffer_add(out, text.data[at] == '\'' ? WR_STR("'\\''") : (wr_str){text.data + at, 1});
    }
    if (!plain) wr_buffer_add_char(out, '\'');
}

static void add_profile_command(description *d, wr_str time) {
    wr_buffer *line = &d->scratch;
    const bool looks_like_option = d->path.size > 1 && d->path.data[0] == '-';
    wr_buffer_printf(line, "  weir profile %s", looks_like_option ? "./" : "");
    add_for_shell(line, d->path);
    wr_buffer_add_text(line, " --time ");
    add_for_shell(line, time);
    for (size_t i = 1; i < d->options.count; i++) {
        wr_buffer_add_text(line, " --with ");
        add_for_shell(line, d->options.items[i].name);
        wr_buffer_add_char(line, '=');
        add_for_shell(line, d->options.items[i].value);
    }
    end_comment(d, "  ");
}

// Higher for a column that is likelier to say when its row happened; 0 if it cannot.
static int time_rank(const wr_field *field) {
    const wr_kind kind = field->type.kind;
    const bool named = wr_is_word(field->name, "ts") || wr_is_word(field->name, "time") ||
                       wr_is_word(field->name, "timestamp");
    if (!wr_sql_can_name(field->name)) return 0;
    if (kind == WR_TIMESTAMP) return 3 + named;
    if (kind == WR_DATE) return 2;
    return named && (kind == WR_BIGINT || kind == WR_DOUBLE);
}

static void add_watermark_hint(description *d) {
    const wr_field *time = &d->columns.fields[0];
    for (uint32_t at = 1; at < d->columns.count; at++) {
        if (time_rank(&d->columns.fields[at]) > time_rank(time)) time = &d->columns.fields[at];
    }
    if (!time_rank(time)) return;
    if (time->type.kind != WR_TIMESTAMP && time->type.kind != WR_DATE) {
        wr_buffer_add_text(&d->scratch, "If ");
        wr_sql_add_name(&d->scratch, time->name);
        wr_buffer_add_text(&d->scratch, " holds epoch times, change its type to TIMESTAMP.");
        end_comment(d, "  ");
    }
    add_comment(d, "  ", WR_STR("For windows, add a watermark. To see what slack it needs, run:"));
    add_profile_command(d, time->name);
    wr_buffer_add_text(&d->scratch, ", WATERMARK FOR ");
    wr_sql_add_name(&d->scratch, time->name);
    wr_buffer_printf(&d->scratch, " SLACK %s", time->type.kind == WR_DATE ? "1 DAY" : "5 SECONDS");
    end_comment(d, "  ");
}

// ---- The statement

static bool can_declare(wr_schema columns) {
    for (uint32_t at = 0; at < columns.count; at++) {
        if (!wr_sql_can_name(columns.fields[at].name)) return false;
    }
    return true;
}

static void add_columns_as_comments(description *d) {
    add_comment(d, "", WR_STR("A column's name cannot be written here, so all are inferred:"));
    for (uint32_t at = 0; at < d->columns.count; at++) {
        const wr_field *field = &d->columns.fields[at];
        wr_buffer_add_text(&d->scratch, "  ");
        wr_sql_add_name(&d->scratch, field->name);
        wr_buffer_printf(&d->scratch, " %s", wr_type_name(field->type).text);
        end_comment(d, "");
    }
}

// The first with that name, or with any if it is NULL, that a promise can be about.
static const wr_field *find_promisable(const description *d, const wr_str *name) {
    for (const wr_field *field = d->columns.fields; field < d->columns.fields + d->columns.count;
         field++) {
        if ((!name || wr_name_equal(field->name, *name)) && field->type.kind != WR_JSON &&
            wr_sql_can_name(field->name))
            return field;
    }
    return NULL;
}

static bool add_punctuated_on(description *d, const wr_name_set *set, const char *before) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < WR_MAX(set->count, 1); i++) {
        const wr_field *field = find_promisable(d, set->count ? &set->names[i] : NULL);
        if (!field) continue;
        wr_buffer_printf(&d->out, "%s%s", count ? "" : before, count ? ", " : "PUNCTUATED ON (");
        wr_sql_add_name(&d->out, field->name);
        count++;
    }
    if (count) wr_buffer_add_char(&d->out, ')');
    return count;
}

// Without some such clause, the punctuations would be read as rows.
static bool add_punctuations(description *d, const char *before) {
    bool any = false;
    for (uint32_t i = 0; d->punctuations && i < d->punctuations->count; i++)
        any |= add_punctuated_on(d, &d->punctuations->sets[i], any ? ",\n  " : before);
    return any || (d->punctuations && add_punctuated_on(d, &(wr_name_set){0}, before));
}

static void add_columns(description *d) {
    wr_buffer_add_text(&d->out, " (\n");
    for (uint32_t at = 0; at < d->columns.count; at++) {
        const wr_field *field = &d->columns.fields[at];
        wr_buffer_add_text(&d->out, "  ");
        wr_sql_add_name(&d->out, field->name);
        wr_buffer_printf(&d->out, " %s%s", wr_type_name(field->type).text,
                         at + 1 < d->columns.count ? ",\n" : "");
    }
    (void)add_punctuations(d, ",\n  ");
    wr_buffer_add_char(&d->out, '\n');
    if (d->connect.mode != WR_MODE_DELTA && !d->connect.format.is_debezium) add_watermark_hint(d);
    wr_buffer_add_char(&d->out, ')');
}

static bool has_column(const description *d, const char *name) {
    for (uint32_t at = 0; at < d->columns.count; at++) {
        if (wr_is_word(d->columns.fields[at].name, name)) return true;
    }
    return false;
}

static void add_changes_hint(description *d) {
    if (d->connect.mode || d->connect.format.is_debezium) return;
    if (has_column(d, "_op"))
        add_comment(d, "", WR_STR("If these are changes to a table, add: --with mode=delta"));
    if ((has_column(d, "op") && has_column(d, "after")) ||
        (has_column(d, "schema") && has_column(d, "payload")))
        add_comment(d, "", WR_STR("If these are change events, add: --with format=debezium"));
}

static void add_statement(description *d) {
    add_changes_hint(d);
    const bool declared = can_declare(d->columns);
    if (!declared) add_columns_as_comments(d);
    wr_buffer_add_text(&d->out, "CREATE STREAM ");
    wr_sql_add_name(&d->out, d->stream);
    if (declared) add_columns(d);
    if (!declared && add_punctuations(d, " (")) wr_buffer_add_char(&d->out, ')');
    for (size_t i = 0; i < d->options.count; i++) {
        const option *own = &d->options.items[i];
        wr_buffer_printf(&d->out, "%s%.*s = ", i ? ", " : " WITH (", (int)own->name.size,
                         own->name.data);
        wr_sql_add_string(&d->out, own->value);
    }
    wr_buffer_add_text(&d->out, ");\n");
}

static wr_status describe(description *d, weir_query *query, const char *const *options,
                          const char *stream, wr_error *err) {
    WR_TRY(add_options(d, options, err));
    WR_TRY(name_stream(d, stream, err));
    WR_TRY(wr_query_sample(query, &d->connect, &d->columns, err));
    WR_TRY(add_findings(d, query->sampled, err));
    add_statement(d);
    return d->scratch.failed ? wr_error_no_memory(err) : WR_OK;
}

weir_status weir_describe_input(weir_engine *engine, const char *path, const char *const *options,
                                const char *stream, char **sql, weir_error **error) {
    *sql = NULL;
    weir_query *query; // an empty one, for its settings and its memory
    weir_status result = weir_prepare(engine, "", 0, &query, error);
    if (result != WEIR_OK) return result;

    description d = {
        .arena = &query->arena, .path = wr_str_of(path), .scratch.budget = &query->budget};
    query->failure.status = describe(&d, query, options, stream, &query->failure);
    if (query->failure.status == WR_OK) {
        result = wr_report_text(&d.out, sql, error);
    } else {
        result = wr_report_query(query, error);
        wr_buffer_free(&d.out);
    }
    wr_buffer_free(&d.scratch);
    weir_query_close(query);
    return result;
}
