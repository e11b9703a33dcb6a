#include "cli/job.h"

#include "cli/commands.h"
#include "cli/screen.h"
#include "cli/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_INTERVAL_MS = 100 };

static weir_status bind_value(wr_job *job, const char *binding) {
    size_t size = strcspn(binding, "=");
    char *name = strndup(binding, size);
    weir_status status =
        name ? weir_query_bind(job->query, name, binding + size + 1, &job->error) : WEIR_NO_MEMORY;
    free(name);
    return status;
}

void wr_job_bind(wr_job *job, const wr_cli_list *bindings) {
    wr_signals_cancel(job->query);
    for (size_t i = 0; i < bindings->count && job->status == WEIR_OK; i++)
        job->status = bind_value(job, bindings->items[i]);
}

void wr_job_show_message(void *context, weir_severity severity, const char *message) {
    const wr_job *job = context;
    if (severity == WEIR_NOTE && job->quiet) return;
    wr_screen_message(severity == WEIR_NOTE ? "note" : "warning", message);
}

// The library cannot ask the terminal, since results may reach it through a pipe.
static weir_status style_tables(wr_job *job) {
    const unsigned cells = wr_screen_width(STDOUT_FILENO);
    char width[16];
    snprintf(width, sizeof width, "%u", cells);
    if (cells && weir_query_set(job->query, "table_width", width, &job->error) != WEIR_OK)
        return WEIR_BAD_SCRIPT;
    if (wr_screen_is_capable(STDOUT_FILENO)) wr_signals_follow_screen();
    const char *color = wr_screen_has_color(STDOUT_FILENO) ? "true" : "false";
    return weir_query_set(job->query, "table_color", color, &job->error);
}

// Wakes to draw the bar only while files are being read, so a quiet pipe costs nothing.
static void run_to_end(wr_job *job) {
    while (wr_screen_allows_bar()) {
        uint64_t done, total;
        weir_query_progress(job->query, &done, &total);
        wr_screen_progress(done, total);
        if (done >= total) break;
        struct ArrowArray none;
        job->status = weir_query_next(job->query, BAR_INTERVAL_MS, &none, &job->error);
        if (none.release) none.release(&none);
        if (job->status != WEIR_OK && job->status != WEIR_WAITING) break;
    }
    if (job->status >= 0) job->status = weir_query_run(job->query, NULL, NULL, &job->error);
}

void wr_job_run(wr_job *job, const char *format) {
    if (job->status == WEIR_OK) job->status = style_tables(job);
    if (job->status != WEIR_OK) return;
    if (!format) format = wr_screen_default_format();
    int output = job->quiet ? STDOUT_FILENO : wr_screen_open();
    weir_query_on_message(job->query, wr_job_show_message, job);
    job->status = weir_query_write_to(job->query, output, format, &job->error);
    if (job->status == WEIR_OK) job->status = weir_query_start(job->query, &job->error);
    job->started = job->status == WEIR_OK;
    if (job->started) run_to_end(job);
    wr_screen_close();
}

int wr_job_explain(wr_job *job, const char *format) {
    if (job->status != WEIR_OK) return 0;
    char *text;
    job->status = weir_query_explain(job->query, format ? format : "text", &text, &job->error);
    int exit_status = text ? wr_cli_print(text) : 0;
    weir_text_free(text);
    return exit_status;
}

// The library's advice is about settings and scripts.
static void translate_advice(const wr_job *job, const char *message) {
    static const struct {
        const char *sign, *advice;
    } for_shell[] = {
        {"already exists", "\\drop NAME forgets a definition"},
        {"DROP is not", "\\drop NAME forgets a definition"},
        {"OR REPLACE is not", "\\drop NAME forgets a definition"},
        {"DESCRIBE is not", "use \\d NAME or \\d 'FILE'"},
        {"SHOW is not", "\\d lists the definitions"},
        {"with --set ", "use \\set NAME VALUE"},
        {"--on-error skip", "that is \\config on_error skip"},
    };
    for (size_t i = 0; job->in_shell && i < sizeof for_shell / sizeof for_shell[0]; i++) {
        if (!strstr(message, for_shell[i].sign)) continue;
        fprintf(stderr, "  In the shell, %s.\n", for_shell[i].advice);
        return;
    }
    const char *option = wr_cli_option_in(message);
    if (option) fprintf(stderr, "  On the command line, that is %s.\n", option);
}

int wr_job_finish(wr_job *job, int otherwise) {
    int exit_status = otherwise;
    if (job->status < 0 && job->status != WEIR_CANCELLED) {
        const char *message = job->error ? weir_error_message(job->error) : "out of memory";
        wr_screen_message("error", message);
        translate_advice(job, message);
        exit_status = job->status == WEIR_BAD_SCRIPT ? WR_EXIT_USAGE : WR_EXIT_FAILED;
    }
    if (wr_signals_caught()) exit_status = WR_EXIT_SIGNAL + wr_signals_caught();
    wr_signals_cancel(NULL);
    weir_query_close(job->query);
    weir_error_free(job->error);
    return exit_status;
}
