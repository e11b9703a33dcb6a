// SQL and its parameters, from a URL or from JSON.
#include "server/http_exchange.h"
#include "json/json.h"

enum { JSON_NESTING_MAX = 256 };

wr_str wr_http_text_of(const wr_http_arguments *arguments, wr_http_value value) {
    return value.size ? (wr_str){arguments->text.data + value.start, value.size} : WR_STR("");
}

// The value is what has been added to the text since `start`.
static bool keep(wr_exchange *x, wr_http_arguments *arguments, bool is_sql, size_t start,
                 bool is_null) {
    const wr_http_value value = {start, arguments->text.size - start, is_null};
    if (arguments->text.failed ||
        (!is_sql && !WR_ARRAY_PUSH(arguments->text.budget, &arguments->parameters, value)))
        return wr_http_refuse_memory(x);
    if (!is_sql) return true;
    if (arguments->has_sql) return wr_http_refuse(x, 400, "08P01", NULL, "sql is given twice");
    arguments->has_sql = true;
    arguments->sql = value;
    return true;
}

// Other names are ignored, since clients add them to get past caches.
bool wr_http_read_query(wr_exchange *x, wr_http_arguments *arguments) {
    for (wr_str query = x->head.query; query.size;) {
        wr_str value = wr_http_cut(&query, '&');
        const wr_str name = wr_http_cut(&value, '=');
        const bool is_sql = wr_http_is(name, "sql");
        if (!is_sql && !wr_http_is(name, "parameter")) continue;
        const size_t start = arguments->text.size;
        if (!wr_http_unescape(value, true, &arguments->text)) {
            return wr_http_refuse(x, 400, "08P01",
                                  "Write % as %25, or use curl -G --data-urlencode.",
                                  "the URL has a bad escape in %s", wr_quote(value).text);
        }
        if (!keep(x, arguments, is_sql, start, false)) return false;
    }
    return true;
}

static bool keep_json(wr_exchange *x, wr_http_arguments *arguments, bool is_sql, wr_str json) {
    wr_buffer *text = &arguments->text;
    const size_t start = text->size;
    if (wr_json_kind_of(json) == WR_JSON_STRING) {
        char *room = wr_buffer_reserve(text, json.size);
        if (room) text->size += wr_json_unquote(json, room);
    } else {
        wr_buffer_add(text, json);
    }
    return keep(x, arguments, is_sql, start, wr_json_kind_of(json) == WR_JSON_NULL);
}

bool wr_http_read_json(wr_exchange *x, wr_str json, wr_http_arguments *arguments) {
    static const char hint[] =
        "Send {\"sql\": \"SELECT $1\", \"parameters\": [1]}, or just the SQL.";
    const char *problem = wr_json_problem(json, JSON_NESTING_MAX);
    if (problem) return wr_http_refuse(x, 400, "22P02", hint, "the body is not JSON: %s", problem);
    wr_json_cursor members = wr_json_open(json);
    for (wr_str key, value; wr_json_next(&members, &key, &value);) {
        const wr_json_kind kind = wr_json_kind_of(value);
        if (wr_http_is(key, "\"sql\"") && kind == WR_JSON_STRING) {
            if (!keep_json(x, arguments, true, value)) return false;
        } else if (wr_http_is(key, "\"parameters\"") && kind == WR_JSON_ARRAY) {
            wr_json_cursor elements = wr_json_open(value);
            for (wr_str none, element; wr_json_next(&elements, &none, &element);) {
                if (!keep_json(x, arguments, false, element)) return false;
            }
        } else {
            return wr_http_refuse(x, 400, "08P01", hint,
                                  "the member %s is unknown, or of the wrong type",
                                  wr_quote((wr_str){key.data + 1, key.size - 2}).text);
        }
    }
    return arguments->has_sql || wr_http_refuse(x, 400, "08P01", hint, "the body has no sql");
}

bool wr_http_bind(wr_exchange *x, wr_http_arguments *arguments, weir_statement *statement) {
    if (!arguments->parameters.count) return true;
    weir_error *error = NULL;
    const weir_description *description;
    weir_status status = weir_statement_describe(statement, &description, &error);
    const size_t count =
        status < 0 ? 0 : WR_MIN(description->parameter_count, arguments->parameters.count);
    arguments->used_count = WR_MAX(arguments->used_count, count);
    for (size_t i = 0; i < count && status == WEIR_OK; i++) {
        const wr_http_value value = arguments->parameters.items[i];
        const wr_str text = value.is_null ? (wr_str){0} : wr_http_text_of(arguments, value);
        status = weir_statement_bind(statement, i, text.data, text.size, &error);
    }
    return wr_http_check(x, status, &error);
}

bool wr_http_check_all_used(wr_exchange *x, const wr_http_arguments *arguments) {
    return arguments->used_count == arguments->parameters.count ||
           wr_http_refuse(x, 400, "08P01", NULL, "there is a value for $%zu, which the SQL lacks",
                          arguments->parameters.count);
}

void wr_http_arguments_free(wr_http_arguments *arguments) {
    WR_ARRAY_FREE(arguments->text.budget, &arguments->parameters);
    wr_buffer_free(&arguments->text);
}
