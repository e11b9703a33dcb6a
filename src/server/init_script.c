// --init. In a database that is empty, the whole script runs, as one request. In any other, only
// its CREATE statements do, and those whose names exist are passed over. So a restart repeats no
// INSERT, and nothing needs to record that the script has run, not even in a backup.
#include "base/buffer.h"
#include "server/script.h"
#include "server/startup.h"

#include <errno.h>
#include <stdio.h>

typedef struct {
    weir_engine *engine;
    const wr_server_options *options;
    weir_session *session;
    wr_budget budget;
    wr_buffer text;
    size_t existing_count, skipped_count;
} init_script;

static weir_status read_file(init_script *init, weir_error **error) {
    FILE *file = fopen(init->options->init, "rbe");
    char block[8192];
    while (file && !feof(file) && !ferror(file) && !init->text.failed)
        wr_buffer_add(&init->text, (wr_str){block, fread(block, 1, sizeof block, file)});
    const int reason = init->text.failed ? EFBIG : errno;
    const bool is_read = file && !ferror(file) && !init->text.failed;
    if (file) fclose(file);
    if (is_read) return WEIR_OK;
    return wr_startup_fail(error, WEIR_BAD_SCRIPT, "cannot read %s: %s",
                           wr_quote(wr_str_of(init->options->init)).text, strerror(reason));
}

static weir_status find_whether_empty(init_script *init, bool *is_empty, weir_error **error) {
    const wr_str sql = WR_STR("SHOW STREAMS; SHOW TABLES; SHOW VIEWS; SHOW MATERIALIZED VIEWS; "
                              "SHOW SINKS; SHOW FUNCTIONS; SHOW USERS");
    wr_server_script lists = {.budget = &init->budget};
    weir_status status = wr_server_script_prepare(&lists, init->engine, init->session, sql, error);
    *is_empty = true;
    for (size_t i = 0; i < lists.steps.count && status >= 0; i++) {
        do {
            const char *rows;
            size_t size = 0;
            status = weir_statement_next_text(lists.steps.items[i].statement, -1, "jsonl", &rows,
                                              &size, error);
            if (status == WEIR_OK && size) *is_empty = false;
        } while (status == WEIR_OK || status == WEIR_WAITING);
    }
    wr_server_script_close(&lists);
    return status < 0 ? status : WEIR_OK;
}

// Rows, such as that of CREATE TOKEN, become notes.
static weir_status run(init_script *init, weir_statement *statement, weir_error **error) {
    if (weir_statement_kind_of(statement) == WEIR_SUBSCRIBES)
        return wr_startup_fail(error, WEIR_BAD_SCRIPT, "SUBSCRIBE never ends\n  Create a sink.");
    for (;;) {
        const char *rows;
        size_t size = 0;
        const weir_status status =
            weir_statement_next_text(statement, -1, "jsonl", &rows, &size, error);
        if (status < 0 || status == WEIR_DONE) return status < 0 ? status : WEIR_OK;
        if (status != WEIR_OK || !size) continue;
        wr_buffer note = {.budget = &init->budget};
        wr_buffer_add(&note, wr_str_trim((wr_str){rows, size}));
        const char *text = wr_buffer_text(&note);
        if (text) init->options->on_message(init->options->context, WEIR_NOTE, text);
        wr_buffer_free(&note);
        if (!text) return WEIR_NO_MEMORY;
    }
}

static bool is_about_a_taken_name(const weir_error *error) {
    const char *code = error ? weir_error_code(error) : "";
    return !strcmp(code, "42P07") || !strcmp(code, "42710") || !strcmp(code, "42723");
}

// Each is committed alone, since one that fails abandons what is pending.
static weir_status run_again(init_script *init, const wr_script_step *step, weir_error **error) {
    if (weir_statement_kind_of(step->statement) != WEIR_CONTROLS &&
        !wr_sql_starts_with(step->text, "CREATE")) {
        init->skipped_count++;
        return WEIR_OK;
    }
    const weir_status status = run(init, step->statement, error);
    if (status == WEIR_OK) return weir_session_commit(init->session, error);
    if (!is_about_a_taken_name(*error)) return status;
    init->existing_count++;
    weir_error_free(*error);
    *error = NULL;
    return WEIR_OK;
}

static void name_the_file(const init_script *init, const char *at, weir_error **error) {
    weir_error *cause = *error;
    if (!cause) return;
    size_t line = 1;
    for (const char *c = init->text.data; at && c < at; c++) line += *c == '\n';
    char place[48] = "";
    if (at) snprintf(place, sizeof place, ", in the statement at line %zu", line);
    wr_startup_fail(error, WEIR_BAD_SCRIPT, "%s%s: %s", init->options->init, place,
                    weir_error_message(cause));
    weir_error_free(cause);
}

static void tell_of_skipped(const init_script *init) {
    if (!init->existing_count && !init->skipped_count) return;
    char note[640];
    snprintf(
        note, sizeof note,
        "the database is not new, so %s only adds what is missing (names that exist: %zu; "
        "statements other than CREATE, not run: %zu)\n  CREATE OR REPLACE changes a definition.",
        wr_quote(wr_str_of(init->options->init)).text, init->existing_count, init->skipped_count);
    init->options->on_message(init->options->context, WEIR_NOTE, note);
}

static weir_status run_all(init_script *init, weir_error **error) {
    bool is_empty;
    weir_status status = find_whether_empty(init, &is_empty, error);
    if (status != WEIR_OK) return status;
    wr_server_script script = {.budget = &init->budget};
    status = wr_server_script_prepare(&script, init->engine, init->session,
                                      wr_buffer_str(&init->text), error);
    const char *at = NULL;
    for (size_t i = 0; i < script.steps.count && status == WEIR_OK; i++) {
        const wr_script_step *step = &script.steps.items[i];
        status = is_empty ? run(init, step->statement, error) : run_again(init, step, error);
        if (status != WEIR_OK) at = step->text.data;
    }
    if (status == WEIR_OK) status = weir_session_commit(init->session, error);
    wr_server_script_close(&script);
    if (status == WEIR_OK) tell_of_skipped(init);
    name_the_file(init, at, error);
    return status;
}

weir_status wr_init_script_run(weir_engine *engine, const wr_server_options *options,
                               weir_error **error) {
    init_script init = {.engine = engine, .options = options, .budget.limit = (size_t)1 << 30};
    init.text.budget = &init.budget;
    weir_status status = read_file(&init, error);
    if (status == WEIR_OK) status = weir_session_open(engine, NULL, &init.session, error);
    if (status == WEIR_OK) {
        weir_session_on_message(init.session, options->on_message, options->context);
        status = run_all(&init, error);
    }
    weir_session_close(init.session);
    wr_buffer_free(&init.text);
    return status;
}
