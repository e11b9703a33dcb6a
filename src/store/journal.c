// Opening and closing a journal, and the lives of its logs.
#include "store/journal_parts.h"

// A process that has been killed keeps its lock until it has quite gone.
enum { LOCK_TRIES = 40, LOCK_PAUSE_US = 25000 };

static void free_log(wr_journal_log *log) {
    wr_journal *journal = log->journal;
    if (log->file >= 0) (void)journal->system->close(journal->system, log->file);
    WR_ARRAY_FREE(journal->budget, &log->segments);
    pthread_mutex_destroy(&log->wake_lock);
    wr_free(journal->budget, log, sizeof *log);
}

static void free_journal(wr_journal *journal) {
    wr_system *system = journal->system;
    for (size_t i = 0; i < journal->logs.count; i++) free_log(journal->logs.items[i]);
    WR_ARRAY_FREE(journal->budget, &journal->logs);
    if (journal->marker_file >= 0) (void)system->close(system, journal->marker_file);
    if (journal->folder >= 0) (void)system->close(system, journal->folder);
    pthread_mutex_destroy(&journal->lock);
    pthread_mutex_destroy(&journal->trim_lock);
    pthread_mutex_destroy(&journal->queue_lock);
    wr_free(journal->budget, journal->scratch, WR_TAIL_BYTES);
    wr_free(journal->budget, journal, sizeof *journal);
}

static wr_status lock_folder(wr_journal *journal, wr_error *err) {
    wr_system *system = journal->system;
    const char *path = journal->path;
    int code = wr_make_folders(system, path);
    if (!code) code = wr_sync_parent(system, path); // whoever made it may have died first
    WR_TRY(wr_journal_check(code, "make the folder", path, err));
    int folder;
    code = system->open(system, path, WR_OPEN_FOLDER, &folder);
    WR_TRY(wr_journal_check(code, "open the folder", path, err));
    journal->folder = folder;
    for (int tries = 1; (code = system->lock(system, folder)) == EAGAIN && tries < LOCK_TRIES;
         tries++)
        system->wait(system, NULL, NULL, 0, LOCK_PAUSE_US);
    if (code != EAGAIN) return wr_journal_check(code, "lock", path, err);
    wr_error_set(err, WR_FAILED, "the journal '%s' is locked: another server is using it", path);
    wr_error_hint(err, "Stop that server, or give this one a state folder of its own.");
    return WR_FAILED;
}

wr_status wr_journal_open(wr_system *system, const char *path, wr_budget *budget, wr_journal **out,
                          wr_error *err) {
    *out = NULL;
    wr_journal *journal;
    if (strlen(path) >= sizeof journal->path)
        return wr_journal_check(ENAMETOOLONG, "open the folder", path, err);
    journal = wr_alloc(budget, sizeof *journal);
    if (!journal) return wr_error_no_memory(err);
    *journal = (wr_journal){.system = system,
                            .budget = budget,
                            .folder = -1,
                            .marker_file = -1,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .trim_lock = PTHREAD_MUTEX_INITIALIZER,
                            .queue_lock = PTHREAD_MUTEX_INITIALIZER,
                            .last_commit_at_us = INT64_MIN,
                            .scratch = wr_alloc(budget, WR_TAIL_BYTES)};
    memcpy(journal->path, path, strlen(path) + 1);
    wr_status status = journal->scratch ? lock_folder(journal, err) : wr_error_no_memory(err);
    if (status == WR_OK) status = wr_journal_recover(journal, err);
    if (status == WR_OK) {
        *out = journal;
    } else {
        free_journal(journal);
    }
    return status;
}

// If the marker cannot be written, the next opening is as after a crash.
void wr_journal_close(wr_journal *journal) {
    if (!journal) return;
    wr_error ignored;
    if (wr_journal_repair(journal, &ignored) == WR_OK) {
        wr_journal_marker marker = wr_journal_marker_now(journal);
        marker.is_closed = true;
        const wr_status status = wr_journal_mark(journal, marker, &ignored);
        (void)status;
    }
    free_journal(journal);
}

uint64_t wr_journal_last_commit(wr_journal *journal) {
    return journal->last_commit;
}

// The logs are in order of id. Gives the first that is not below this one.
static size_t position_of(const wr_journal *journal, uint64_t id) {
    size_t low = 0;
    for (size_t high = journal->logs.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (journal->logs.items[middle]->id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

wr_journal_log *wr_journal_log_for(wr_journal *journal, uint64_t id) {
    const size_t at = position_of(journal, id);
    if (at < journal->logs.count && journal->logs.items[at]->id == id)
        return journal->logs.items[at];
    if (!WR_ARRAY_RESERVE(journal->budget, &journal->logs, 1)) return NULL;
    wr_journal_log *log = wr_alloc(journal->budget, sizeof *log);
    if (!log) return NULL;
    *log = (wr_journal_log){.journal = journal,
                            .id = id,
                            .totals.largest_time = INT64_MIN,
                            .wake_lock = PTHREAD_MUTEX_INITIALIZER,
                            .file = -1};
    for (size_t i = journal->logs.count++; i > at; i--)
        journal->logs.items[i] = journal->logs.items[i - 1];
    return journal->logs.items[at] = log;
}

static void forget_log(wr_journal_log *log) {
    wr_journal *journal = log->journal;
    const size_t at = position_of(journal, log->id);
    journal->logs.count--;
    for (size_t i = at; i < journal->logs.count; i++)
        journal->logs.items[i] = journal->logs.items[i + 1];
}

wr_status wr_journal_take_log(wr_journal *journal, uint64_t id, wr_journal_log **out,
                              wr_error *err) {
    pthread_mutex_lock(&journal->lock);
    wr_journal_log *log = wr_journal_log_for(journal, id);
    const bool is_going = log && log->is_dropped && !log->takers;
    *out = is_going ? NULL : log;
    if (*out) log->takers++;
    pthread_mutex_unlock(&journal->lock);
    if (is_going) return WR_FAIL_AS(err, WR_FAILED, "42P01", "the relation has been dropped");
    return log ? WR_OK : wr_error_no_memory(err);
}

void wr_journal_keep_log(wr_journal_log *log) {
    pthread_mutex_lock(&log->journal->lock);
    log->takers++;
    pthread_mutex_unlock(&log->journal->lock);
}

void wr_journal_release_log(wr_journal_log *log) {
    if (!log) return;
    wr_journal *journal = log->journal;
    pthread_mutex_lock(&journal->lock);
    bool is_over = !--log->takers && (log->is_dropped || !log->segments.count);
    if (is_over && log->segments.count) {
        pthread_mutex_unlock(&journal->lock);
        wr_error ignored;
        is_over = wr_log_remove_files(log, &ignored) == WR_OK;
        pthread_mutex_lock(&journal->lock);
    }
    if (is_over) forget_log(log);
    pthread_mutex_unlock(&journal->lock);
    if (is_over) free_log(log);
}

void wr_journal_drop_log(wr_journal_log *log) {
    pthread_mutex_lock(&log->journal->lock);
    log->is_dropped = true;
    pthread_mutex_unlock(&log->journal->lock);
}

static wr_journal_log *take_stray(wr_journal *journal) {
    wr_journal_log *stray = NULL;
    pthread_mutex_lock(&journal->lock);
    for (size_t i = 0; i < journal->logs.count && !stray; i++) {
        wr_journal_log *log = journal->logs.items[i];
        if (log->takers || log->is_dropped) continue;
        log->takers = 1;
        log->is_dropped = true;
        stray = log;
    }
    pthread_mutex_unlock(&journal->lock);
    return stray;
}

void wr_journal_drop_strays(wr_journal *journal) {
    for (wr_journal_log *stray; (stray = take_stray(journal));) wr_journal_release_log(stray);
}

wr_journal_extent wr_journal_extent_of(wr_journal_log *log) {
    pthread_mutex_lock(&log->journal->lock);
    wr_journal_extent extent = {.first = wr_log_first_place(log),
                                .end = log->totals.place,
                                .rows = log->totals.rows,
                                .largest_time = log->totals.largest_time};
    if (log->segments.count)
        extent.bytes = wr_log_bytes_ever(log) - log->segments.items[log->trimmed].bytes_before;
    pthread_mutex_unlock(&log->journal->lock);
    return extent;
}
