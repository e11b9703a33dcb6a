// Cuts text into statements and commands, and runs them in turn.
#include "cli/screen.h"
#include "cli/shell.h"
#include "cli/signals.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The part of a script that has come and has not been run.
typedef struct {
    const char *text;
    size_t size;
    bool is_all;      // no more will come
    const char *path; // or NULL
    uint64_t line;
} pending;

typedef struct {
    enum { BLANK, STATEMENT, COMMAND } kind;
    size_t start, end; // comments come before `start`
    bool ended;        // by its semicolon or its line break
} entry;

static bool starts_with_word(const char *text, size_t size, const char *word) {
    const size_t length = strlen(word);
    return size >= length && strncasecmp(text, word, length) == 0 &&
           (size == length || isspace((uint8_t)text[length]) || text[length] == ';');
}

// No statement starts in any of these ways. The dot is sqlite3's.
static bool is_command(const char *text, size_t size) {
    return text[0] == '\\' || text[0] == '.' || starts_with_word(text, size, "quit") ||
           starts_with_word(text, size, "exit") || starts_with_word(text, size, "help");
}

// Fails for an entry that is too long to wait for.
static weir_status find_entry(const wr_shell *shell, const char *text, size_t size, entry *out,
                              weir_error **error) {
    *out = (entry){.kind = STATEMENT};
    weir_status status =
        weir_find_statement(shell->engine, text, size, &out->start, &out->end, error);
    out->ended = status == WEIR_OK;
    if (out->start == size) {
        out->kind = BLANK;
    } else if (is_command(text + out->start, size - out->start)) {
        const char *line_end = memchr(text + out->start, '\n', size - out->start);
        *out = (entry){COMMAND, out->start, line_end ? (size_t)(line_end - text) : size, line_end};
    }
    return status;
}

bool wr_shell_is_finished(const wr_shell *shell, const char *text) {
    for (entry next;; text += next.end) {
        if (find_entry(shell, text, strlen(text), &next, NULL) < 0) return true;
        if (!next.ended) return next.kind != STATEMENT;
    }
}

static void count_rows(weir_query *query) {
    struct ArrowSchema columns;
    if (weir_query_describe(query, &columns, NULL) != WEIR_OK) return;
    const bool selects = columns.n_children > 0;
    columns.release(&columns);
    uint64_t rows_in, rows_out;
    weir_query_counts(query, &rows_in, &rows_out);
    if (selects || rows_in || rows_out)
        fprintf(stderr, "(%" PRIu64 " row%s%s)\n", rows_out, rows_out == 1 ? "" : "s",
                selects ? "" : " written");
}

static int run_statement(wr_shell *shell, const pending *from, entry statement) {
    const double started_s = wr_screen_clock_s();
    const bool explains =
        starts_with_word(from->text + statement.start, statement.end - statement.start, "EXPLAIN");
    char *sql = malloc(statement.end);
    wr_job job = {.status = WEIR_NO_MEMORY, .quiet = shell->quiet, .in_shell = true};
    if (sql) {
        memcpy(sql, from->text, statement.end);
        // Spaces keep the columns of an error right.
        if (explains) memset(sql + statement.start, ' ', strlen("EXPLAIN"));
        job.status = weir_prepare_part(shell->engine, sql, statement.end, from->path, from->line,
                                       &job.query, &job.error);
        free(sql);
    }
    wr_job_bind(&job, &shell->bindings);
    if (explains) return wr_job_finish(&job, wr_job_explain(&job, NULL));

    wr_job_run(&job, shell->format);
    if (job.status == WEIR_OK && shell->interactive && !shell->quiet) count_rows(job.query);
    if (job.status == WEIR_OK && shell->timing)
        fprintf(stderr, "Time: %.3f s\n", wr_screen_clock_s() - started_s);
    return wr_job_finish(&job, 0);
}

static int run_command(wr_shell *shell, const pending *from, entry command) {
    char *line = strndup(from->text + command.start, command.end - command.start);
    int exit_status = line ? wr_shell_run_command(shell, line)
                           : wr_job_finish(&(wr_job){.status = WEIR_NO_MEMORY}, 0);
    free(line);
    return exit_status;
}

static void pass(pending *from, size_t size) {
    for (size_t at = 0; at < size; at++) from->line += from->text[at] == '\n';
    from->text += size;
    from->size -= size;
}

// Runs the entries that are whole.
static int run_pending(wr_shell *shell, pending *from) {
    int exit_status = 0;
    while (!exit_status && !shell->leaving && from->size) {
        if (wr_signals_caught()) return WR_EXIT_SIGNAL + wr_signals_caught();
        entry next;
        wr_job search = {0};
        search.status = find_entry(shell, from->text, from->size, &next, &search.error);
        if (search.status < 0) return wr_job_finish(&search, 0);
        if (!next.ended && !from->is_all) break;
        if (next.kind == STATEMENT) exit_status = run_statement(shell, from, next);
        if (next.kind == COMMAND) exit_status = run_command(shell, from, next);
        pass(from, next.end);
    }
    return exit_status;
}

int wr_shell_run_text(wr_shell *shell, const char *text) {
    return run_pending(shell, &(pending){text, strlen(text), .is_all = true, .line = 1});
}

// Takes what has arrived, after waiting for some of it. Gives -1 with errno set on failure.
static ssize_t read_some(int file, char *into, size_t size) {
    for (;;) {
        const ssize_t got = read(file, into, size);
        if (got >= 0 || errno != EAGAIN) return got;
        if (poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, -1) < 0) return -1;
    }
}

int wr_shell_run_file(wr_shell *shell, int file, const char *path) {
    enum { LEAST_READ = 64 * 1024 };
    pending from = {.path = path, .line = 1};
    char *buffer = NULL;
    int exit_status = 0;
    while (!exit_status && !shell->leaving && !from.is_all) {
        // Each read is followed by a search from the statement's start, so reads grow with it.
        const size_t room = LEAST_READ + from.size;
        if (from.size) memmove(buffer, from.text, from.size);
        char *grown = realloc(buffer, from.size + room);
        if (grown) from.text = buffer = grown;
        const ssize_t got = grown ? read_some(file, buffer + from.size, room) : -1;
        if (got >= 0) {
            from.size += (size_t)got;
            from.is_all = got == 0;
            exit_status = run_pending(shell, &from);
        } else if (wr_signals_caught()) {
            exit_status = WR_EXIT_SIGNAL + wr_signals_caught();
        } else {
            wr_screen_error("cannot read the script '%s': %s", path ? path : "stdin",
                            strerror(errno));
            exit_status = WR_EXIT_USAGE;
        }
    }
    free(buffer);
    return exit_status;
}
