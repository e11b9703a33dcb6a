// Removing a log's files, and copying a journal.
#include "store/journal_parts.h"

enum { COPY_BYTES = 1 << 20 };

// ---- Trimming

// The folder is synced before each goes, so no crash leaves a gap (P3), or leaves a log without the
// segment that is to be its last.
static wr_status remove_segment(wr_journal_log *log, uint64_t place, wr_error *err) {
    wr_journal *journal = log->journal;
    wr_system *system = journal->system;
    WR_TRY(wr_journal_check(system->sync(system, journal->folder), "sync", journal->path, err));
    const wr_journal_path path = wr_segment_path(log, place);
    const int code = system->remove(system, path.text);
    return wr_journal_check(code == ENOENT ? 0 : code, "remove", path.text, err);
}

static wr_status remove_trimmed(wr_journal_log *log, wr_error *err) {
    wr_journal *journal = log->journal;
    wr_status status = WR_OK;
    pthread_mutex_lock(&journal->trim_lock);
    pthread_mutex_lock(&journal->lock);
    while (log->trimmed && status == WR_OK) {
        const uint64_t place = log->segments.items[0].before.place;
        pthread_mutex_unlock(&journal->lock);
        status = remove_segment(log, place, err);
        pthread_mutex_lock(&journal->lock);
        if (status != WR_OK) break;
        log->trimmed--;
        memmove(log->segments.items, log->segments.items + 1,
                --log->segments.count * sizeof *log->segments.items);
    }
    pthread_mutex_unlock(&journal->lock);
    pthread_mutex_unlock(&journal->trim_lock);
    return status;
}

// Sets *is_stuck if it is only the end of the last segment that keeps the rest of it.
static wr_status trim_segments(wr_journal_log *log, uint64_t place, bool *is_stuck, wr_error *err) {
    wr_journal *journal = log->journal;
    pthread_mutex_lock(&journal->lock);
    const uint64_t held = journal->trimming_pauses ? 0 : wr_log_least_held(log);
    place = WR_MIN(WR_MIN(place, held), log->totals.place);
    while (log->trimmed + 1 < log->segments.count &&
           log->segments.items[log->trimmed + 1].before.place <= place)
        log->trimmed++;
    *is_stuck = log->segments.count && wr_last_segment(log)->before.place < place;
    pthread_mutex_unlock(&journal->lock);
    return remove_trimmed(log, err);
}

static wr_status end_segment(wr_journal *journal, void *log, wr_error *err) {
    WR_TRY(wr_journal_repair(journal, err));
    return wr_journal_roll(log, err);
}

// A segment ends once trimming has reached it, so however slow a stream is, its files hold about
// twice what is wanted at most. Others go first, since they may make room for that.
wr_status wr_journal_trim(wr_journal_log *log, uint64_t place, wr_error *err) {
    bool is_stuck;
    WR_TRY(trim_segments(log, place, &is_stuck, err));
    if (!is_stuck) return WR_OK;
    WR_TRY(wr_journal_lead(log->journal, end_segment, log, err));
    return trim_segments(log, place, &is_stuck, err);
}

void wr_journal_pause_trimming(wr_journal *journal) {
    pthread_mutex_lock(&journal->lock);
    journal->trimming_pauses++;
    pthread_mutex_unlock(&journal->lock);
}

void wr_journal_resume_trimming(wr_journal *journal) {
    pthread_mutex_lock(&journal->lock);
    journal->trimming_pauses--;
    pthread_mutex_unlock(&journal->lock);
}

// ---- Dropping

static wr_status mark_last_commit(wr_journal *journal, void *context, wr_error *err) {
    (void)context;
    WR_TRY(wr_journal_repair(journal, err));
    return wr_journal_mark(journal, wr_journal_marker_now(journal), err);
}

wr_status wr_log_remove_files(wr_journal_log *log, wr_error *err) {
    wr_journal *journal = log->journal;
    // This log may be all that tells the last commit's number.
    WR_TRY(wr_journal_lead(journal, mark_last_commit, NULL, err));
    for (size_t i = 0; i < log->segments.count; i++)
        WR_TRY(remove_segment(log, log->segments.items[i].before.place, err));
    return wr_journal_check(journal->system->sync(journal->system, journal->folder), "sync",
                            journal->path, err);
}

// ---- Copying

typedef struct {
    wr_journal_log *log; // taken
    uint64_t place, size;
} copied_segment;

typedef struct {
    WR_ARRAY(copied_segment) segments;
    wr_journal_marker marker;
} snapshot;

// A dropped log is left out: the commit that dropped it is in.
static wr_status take_snapshot(wr_journal *journal, void *context, wr_error *err) {
    snapshot *taken = context;
    bool has_room = true;
    taken->marker = wr_journal_marker_now(journal);
    taken->marker.is_closed = true;
    pthread_mutex_lock(&journal->lock);
    for (size_t i = 0; i < journal->logs.count && has_room; i++) {
        wr_journal_log *log = journal->logs.items[i];
        if (log->is_dropped) continue;
        for (size_t at = log->trimmed; at < log->segments.count && has_room; at++) {
            const wr_segment_file *segment = &log->segments.items[at];
            has_room = WR_ARRAY_PUSH(journal->budget, &taken->segments,
                                     (copied_segment){log, segment->before.place, segment->size});
            log->takers += has_room;
        }
    }
    pthread_mutex_unlock(&journal->lock);
    return has_room ? WR_OK : wr_error_no_memory(err);
}

static wr_status copy_bytes(wr_system *system, int from, const char *from_path, int to,
                            const char *to_path, uint64_t size, char *buffer, wr_error *err) {
    for (uint64_t at = 0; at < size;) {
        const wr_str piece = {buffer, WR_MIN(size - at, COPY_BYTES)};
        WR_TRY(wr_journal_read_at(system, from, from_path, at, buffer, piece.size, err));
        int code = system->write(system, to, piece);
        at += piece.size;
        if (!code && (at == size || at % WR_SYNC_STRIDE_BYTES == 0))
            code = system->sync(system, to);
        WR_TRY(wr_journal_check(code, "write", to_path, err));
    }
    return WR_OK;
}

wr_status wr_copy_to_new_file(wr_system *system, wr_budget *budget, int from, const char *from_path,
                              uint64_t size, const char *to_path, wr_error *err) {
    char *buffer = wr_alloc(budget, COPY_BYTES);
    if (!buffer) return wr_error_no_memory(err);
    int to;
    wr_status status =
        wr_journal_check(system->open(system, to_path, WR_OPEN_WRITE, &to), "create", to_path, err);
    if (status == WR_OK) {
        status = copy_bytes(system, from, from_path, to, to_path, size, buffer, err);
        (void)system->close(system, to);
    }
    wr_free(budget, buffer, COPY_BYTES);
    return status;
}

static wr_status copy_segment(const copied_segment *segment, const char *folder, wr_error *err) {
    wr_journal *journal = segment->log->journal;
    wr_system *system = journal->system;
    const wr_journal_path from = wr_segment_path(segment->log, segment->place);
    const wr_journal_path to =
        wr_journal_path_in(folder, WR_SEGMENT_NAME, segment->log->id, segment->place);
    int file;
    const int code = system->open(system, from.text, WR_OPEN_READ, &file);
    WR_TRY(wr_journal_check(code, "open", from.text, err));
    const wr_status status =
        wr_copy_to_new_file(system, journal->budget, file, from.text, segment->size, to.text, err);
    (void)system->close(system, file);
    return status;
}

// The marker comes last, so a copy that was not finished is refused.
static wr_status write_copy(wr_journal *journal, const snapshot *taken, const char *path,
                            wr_error *err) {
    wr_system *system = journal->system;
    int code =
        strlen(path) < sizeof journal->path ? system->make_folder(system, path) : ENAMETOOLONG;
    if (!code) code = wr_sync_parent(system, path);
    WR_TRY(wr_journal_check(code, "make the folder", path, err));
    for (size_t i = 0; i < taken->segments.count; i++)
        WR_TRY(copy_segment(&taken->segments.items[i], path, err));
    const wr_journal_path marker = wr_journal_path_in(path, WR_MARKER_NAME);
    WR_TRY(wr_journal_check(wr_sync_parent(system, marker.text), "sync", path, err));
    WR_TRY(wr_journal_make_marker(system, path, taken->marker, err));
    return wr_journal_check(wr_sync_parent(system, marker.text), "sync", path, err);
}

wr_status wr_journal_copy(wr_journal *journal, const char *path, wr_error *err) {
    snapshot taken = {0};
    wr_journal_pause_trimming(journal);
    wr_status status = wr_journal_lead(journal, take_snapshot, &taken, err);
    if (status == WR_OK) status = write_copy(journal, &taken, path, err);
    wr_journal_resume_trimming(journal);
    for (size_t i = 0; i < taken.segments.count; i++)
        wr_journal_release_log(taken.segments.items[i].log);
    WR_ARRAY_FREE(journal->budget, &taken.segments);
    return status;
}
