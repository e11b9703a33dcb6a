// What is handed to the caller to keep: errors and text.
#include "engine/engine.h"

#include <stdlib.h>

struct weir_error {
    const char *message;
};

// For when not even the error can be allocated.
static const weir_error no_memory = {"out of memory"};

const char *weir_error_message(const weir_error *error) {
    return error ? error->message : "";
}

weir_error *weir_error_create(const char *message) {
    char *copy = strdup(message ? message : "");
    weir_error *error = copy ? wr_alloc(NULL, sizeof *error) : NULL;
    if (error) error->message = copy;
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

    const char *message = wr_buffer_text(&text);
    weir_error *error = message ? wr_alloc(NULL, sizeof *error) : NULL;
    if (!error) {
        wr_buffer_free(&text);
        return (weir_error *)&no_memory;
    }
    error->message = message;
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
