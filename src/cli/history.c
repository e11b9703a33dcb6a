#include "cli/history.h"

#include "cli/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ENTRIES_KEPT = 1000 };

static char *choose_path(void) {
    const char *chosen = getenv("WEIR_HISTORY"), *home = getenv("HOME");
    if (chosen) return *chosen ? strdup(chosen) : NULL;
    char *path;
    return home && *home && asprintf(&path, "%s/.weir_history", home) >= 0 ? path : NULL;
}

static History *create_list(void) {
    History *list = history_init();
    if (list) history(list, &(HistEvent){0}, H_SETSIZE, ENTRIES_KEPT);
    if (list) history(list, &(HistEvent){0}, H_SETUNIQUE, 1);
    return list;
}

bool wr_cli_history_open(wr_history *typed) {
    *typed = (wr_history){create_list(), choose_path()};
    HistEvent event;
    // The file is cut back only now and then, as another shell may be adding to it.
    if (typed->entries && typed->path &&
        history(typed->entries, &event, H_LOAD, typed->path) > 2 * ENTRIES_KEPT)
        history(typed->entries, &event, H_SAVE, typed->path);
    return typed->entries != NULL;
}

void wr_cli_history_close(wr_history *typed) {
    if (typed->entries) history_end(typed->entries);
    free(typed->path);
}

static FILE *open_private(const char *path) {
    const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) return NULL;
    struct stat info;
    const bool is_private =
        fstat(file, &info) == 0 &&
        (!S_ISREG(info.st_mode) || !(info.st_mode & 077) || fchmod(file, 0600) == 0);
    FILE *stream = is_private ? fdopen(file, "a") : NULL;
    if (!stream) close(file);
    return stream;
}

// libedit writes whole lists, and its file's first line only if it finds itself at the start.
static bool append(const char *path, const char *text) {
    FILE *stream = open_private(path);
    if (!stream) return false;
    fseek(stream, 0, SEEK_END);
    History *one = create_list();
    HistEvent event;
    const bool saved = one && history(one, &event, H_ENTER, text) >= 0 &&
                       history(one, &event, H_SAVE_FP, stream) >= 0;
    if (one) history_end(one);
    return fclose(stream) == 0 && saved;
}

void wr_cli_history_add(wr_history *typed, const char *text) {
    const bool is_new = history(typed->entries, &(HistEvent){0}, H_ENTER, text) > 0;
    if (!is_new || !typed->path || append(typed->path, text)) return;
    char message[1024];
    snprintf(
        message, sizeof message,
        "cannot keep the history in '%s': %s\n  Set WEIR_HISTORY to another file, or to nothing.",
        typed->path, strerror(errno));
    wr_screen_message("warning", message);
    free(typed->path);
    typed->path = NULL;
}
