// \d. The library gives its catalog and a query's columns as JSON, which SQL then turns into rows
// in the shell's own format.
#include "cli/commands.h"
#include "cli/screen.h"
#include "cli/shell.h"
#include "cli/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EACH_ITEM " FROM UNNEST(${items}::JSON) AS list(item)"

static void prepare(const wr_shell *shell, const char *sql, wr_job *job) {
    if (job->status != WEIR_OK) return;
    job->status = weir_prepare(shell->engine, sql, strlen(sql), &job->query, &job->error);
    wr_signals_cancel(job->query);
    // The file of --rejects is for the user's own queries.
    if (job->status == WEIR_OK)
        job->status = weir_query_set(job->query, "rejects", "", &job->error);
}

static void bind_text(wr_job *job, const char *name, const char *value) {
    if (job->status == WEIR_OK) job->status = weir_query_bind(job->query, name, value, &job->error);
}

static void prepare_on_catalog(const wr_shell *shell, const char *sql, wr_job *job) {
    char *json;
    job->status = weir_catalog(shell->engine, &json, &job->error);
    prepare(shell, sql, job);
    bind_text(job, "items", json);
    weir_text_free(json);
}

int wr_shell_list_definitions(wr_shell *shell) {
    wr_job job = {.quiet = true};
    prepare_on_catalog(shell, "SELECT item.name, item.kind" EACH_ITEM, &job);
    wr_job_run(&job, shell->format);
    return wr_job_finish(&job, 0);
}

static int show_columns(const wr_shell *shell, const char *name) {
    // Every quote is doubled.
    char *sql = malloc(sizeof "SELECT * FROM \"\"" + 2 * strlen(name)), *json = NULL;
    wr_job relation = {.status = sql ? WEIR_OK : WEIR_NO_MEMORY, .in_shell = true};
    if (sql) {
        char *end = stpcpy(sql, "SELECT * FROM \"");
        for (; *name; name++) end = stpcpy(end, *name == '"' ? "\"\"" : (char[]){*name, '\0'});
        stpcpy(end, "\"");
        prepare(shell, sql, &relation);
        free(sql);
    }
    if (relation.status == WEIR_OK)
        relation.status = weir_query_columns(relation.query, &json, &relation.error);
    int exit_status = wr_job_finish(&relation, 0);
    if (!exit_status) {
        wr_job listing = {.quiet = true};
        prepare(shell, "SELECT item.name AS \"column\", item.type" EACH_ITEM, &listing);
        bind_text(&listing, "items", json);
        wr_job_run(&listing, shell->format);
        exit_status = wr_job_finish(&listing, 0);
    }
    weir_text_free(json);
    return exit_status;
}

typedef struct {
    bool function, relation; // each may have the name. An extension counts as a function
} found;

static int print_statements(void *context, struct ArrowArray *rows) {
    found *kinds = context;
    const int32_t *offsets = rows->children[0]->buffers[1];
    const char *text = rows->children[0]->buffers[2];
    const uint8_t *is_function = rows->children[1]->buffers[1];
    for (int64_t row = 0; row < rows->length; row++) {
        printf("%.*s\n", offsets[row + 1] - offsets[row], text + offsets[row]);
        *(is_function[row / 8] >> row % 8 & 1 ? &kinds->function : &kinds->relation) = true;
    }
    return 0;
}

int wr_shell_show_definition(wr_shell *shell, const char *name) {
    wr_job job = {.quiet = true};
    found kinds = {0};
    prepare_on_catalog(shell,
                       "SELECT coalesce(item.sql || ';', item.signature),"
                       " item.kind NOT IN ('stream', 'table', 'view')" EACH_ITEM
                       " WHERE lower(item.name) = lower(${name})",
                       &job);
    bind_text(&job, "name", name);
    if (job.status == WEIR_OK)
        job.status = weir_query_run(job.query, print_statements, &kinds, &job.error);
    int exit_status = wr_job_finish(&job, wr_cli_print(kinds.relation ? "\n" : ""));
    if (exit_status) return exit_status;
    if (kinds.relation) return show_columns(shell, name);
    if (kinds.function) return 0;
    if (access(name, F_OK) == 0) return wr_shell_describe_file(shell, name);
    wr_screen_error("nothing is named '%s'\n  \\d lists the names. A glob goes in single quotes.",
                    name);
    return WR_EXIT_USAGE;
}

int wr_shell_describe_file(wr_shell *shell, const char *path) {
    struct stat info;
    if (strcmp(path, "-") == 0 ||
        (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))) {
        wr_screen_error("'%s' is not a file, so a look at it would use up its rows\n"
                        "  Use 'weir describe' if they can be spared.",
                        path);
        return WR_EXIT_USAGE;
    }
    return wr_cli_describe(shell->engine, &(wr_cli_arguments){.operand = path});
}
