// What is handed to the caller to keep: errors and text.
#include "engine/engine.h"
#include "engine/sqlstate.h"

#include <stdlib.h>

struct weir_error {
    const char *message;
    const char *summary, *place, *hint; // in the same block as the message; or NULL
    char code[6];
    size_t position;
};

// For when not even the error can be allocated.
static const weir_error no_memory = {.message = "out of memory", .code = "53200"};

const char *weir_error_message(const weir_error *error) {
    return error ? error->message : "";
}

const char *weir_error_code(const weir_error *error) {
    return error ? error->code : "00000";
}

const char *weir_error_summary(const weir_error *error) {
    return error && error->summary ? error->summary : weir_error_message(error);
}

const char *weir_error_place(const weir_error *error) {
    return error ? error->place : NULL;
}

const char *weir_error_hint(const weir_error *error) {
    return error ? error->hint : NULL;
}

size_t weir_error_position(const weir_error *error) {
    return error ? error->position : 0;
}

weir_error *weir_error_create(const char *message) {
    char *copy = strdup(message ? message : "");
    weir_error *error = copy ? wr_alloc(NULL, sizeof *error) : NULL;
    if (error) *error = (weir_error){.message = copy, .code = "38000"};
    if (!error) free(copy);
    return error ? error : (weir_error *)&no_memory;
}

void weir_error_free(weir_error *error) {
    if (!error || error == &no_memory) return;
    free((void *)error->message);
    free(error);
}

void weir_text_free(char *text) {
    free(text);
}

static void show_place(weir_engine *engine, const wr_script *script, wr_str at, wr_buffer *out) {
    if (engine && !(script && wr_script_holds(script, at))) {
        pthread_mutex_lock(&engine->lock);
        script = engine->scripts;
        while (script && !wr_script_holds(script, at)) script = script->next;
        pthread_mutex_unlock(&engine->lock);
        if (script) wr_buffer_add_text(out, "\n  in a definition from an earlier script,");
    }
    if (script && wr_script_holds(script, at)) wr_script_show(script, at, out);
}

// Returns where it starts.
static size_t add_part(wr_buffer *text, const char *part) {
    wr_buffer_add_char(text, '\0');
    const size_t start = text->size;
    wr_buffer_add_text(text, part);
    return start;
}

static weir_error *render(weir_engine *engine, const wr_script *script, const wr_error *err) {
    wr_buffer text = {0};
    wr_buffer_add_text(&text, err->message);
    if (err->at.data) show_place(engine, script, err->at, &text);
    if (err->where[0]) wr_buffer_printf(&text, "\n  at %s", err->where);
    for (const char *line = err->hint; *line;) {
        size_t size = strcspn(line, "\n");
        wr_buffer_printf(&text, "\n  %.*s", (int)size, line);
        line += size + (line[size] != '\0');
    }

    const size_t summary = add_part(&text, err->message), place = add_part(&text, err->where),
                 hint = add_part(&text, err->hint);
    const char *message = wr_buffer_text(&text);
    weir_error *error = message ? wr_alloc(NULL, sizeof *error) : NULL;
    if (!error) {
        wr_buffer_free(&text);
        return (weir_error *)&no_memory;
    }
    *error = (weir_error){.message = message,
                          .summary = message + summary,
                          .place = err->where[0] ? message + place : NULL,
                          .hint = err->hint[0] ? message + hint : NULL};
    memcpy(error->code, wr_sqlstate(err), sizeof error->code - 1);
    if (script && wr_script_holds(script, err->at))
        error->position = script->bytes_before + (size_t)(err->at.data - script->text.data) + 1;
    return error;
}

static void explain_limit(const wr_budget *budget, wr_error *err) {
    const size_t limit = budget->refused_at;
    if (err->status != WR_NO_MEMORY || err->hint[0] || !limit || limit == WR_SYSTEM_LIMIT) return;
    wr_error_hint(err, "The limit is %s. Raise it with the setting memory_limit.",
                  wr_size_name(limit).text);
}

weir_status wr_report(weir_engine *engine, const wr_script *script, wr_status status,
                      const wr_error *err, weir_error **error) {
    static const weir_status statuses[] = {
        [WR_OK] = WEIR_OK,
        [WR_BAD_SCRIPT] = WEIR_BAD_SCRIPT,
        [WR_BAD_ROW] = WEIR_BAD_DATA,
        [WR_FAILED] = WEIR_FAILED,
        [WR_NO_MEMORY] = WEIR_NO_MEMORY,
        [WR_CANCELLED] = WEIR_CANCELLED,
    };
    if (status != WR_OK && error) {
        wr_error explained = *err;
        explained.status = status;
        if (script || engine) explain_limit(script ? &script->budget : &engine->budget, &explained);
        *error = render(engine, script, &explained);
    }
    return statuses[status];
}

weir_status wr_report_query(weir_query *query, weir_error **error) {
    const wr_error *cause = wr_extensions_failure(query->extensions);
    if (cause && query->failure.status == WR_NO_MEMORY) query->failure = *cause;
    explain_limit(&query->budget, &query->failure);
    return wr_report(query->engine, query->script, query->failure.status, &query->failure, error);
}

weir_status wr_report_text(wr_buffer *buffer, char **text, weir_error **error) {
    assert(!buffer->budget);
    *text = wr_buffer_text(buffer) ? buffer->data : NULL;
    if (*text) return WEIR_OK;
    wr_buffer_free(buffer);
    if (error) *error = (weir_error *)&no_memory;
    return WEIR_NO_MEMORY;
}
