// Snapshots. A log's files are only added to, so a list of their sizes is all that one needs.
#include "store/journal_parts.h"

typedef struct {
    wr_journal_log *log; // taken
    uint64_t place, size;
} listed_segment;

struct wr_journal_snapshot {
    wr_journal *journal;
    WR_ARRAY(listed_segment) segments;
    wr_journal_marker marker;
};

// A dropped log is left out: the commit that dropped it is in.
static wr_status list_segments(wr_journal *journal, void *context, wr_error *err) {
    wr_journal_snapshot *snapshot = context;
    bool has_room = true;
    snapshot->marker = wr_journal_marker_now(journal);
    snapshot->marker.is_closed = true;
    pthread_mutex_lock(&journal->lock);
    for (size_t i = 0; i < journal->logs.count && has_room; i++) {
        wr_journal_log *log = journal->logs.items[i];
        if (log->is_dropped) continue;
        for (size_t at = log->trimmed; at < log->segments.count && has_room; at++) {
            const wr_segment_file *segment = &log->segments.items[at];
            has_room = WR_ARRAY_PUSH(journal->budget, &snapshot->segments,
                                     (listed_segment){log, segment->before.place, segment->size});
            log->takers += has_room;
        }
    }
    pthread_mutex_unlock(&journal->lock);
    return has_room ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_journal_snapshot_take(wr_journal *journal, wr_journal_snapshot **out, wr_error *err) {
    *out = wr_alloc(journal->budget, sizeof **out);
    if (!*out) return wr_error_no_memory(err);
    **out = (wr_journal_snapshot){.journal = journal};
    wr_journal_pause_trimming(journal);
    const wr_status status = wr_journal_lead(journal, list_segments, *out, err);
    if (status != WR_OK) {
        wr_journal_snapshot_free(*out);
        *out = NULL;
    }
    return status;
}

void wr_journal_snapshot_free(wr_journal_snapshot *snapshot) {
    if (!snapshot) return;
    wr_journal *journal = snapshot->journal;
    wr_journal_resume_trimming(journal);
    for (size_t i = 0; i < snapshot->segments.count; i++)
        wr_journal_release_log(snapshot->segments.items[i].log);
    WR_ARRAY_FREE(journal->budget, &snapshot->segments);
    wr_free(journal->budget, snapshot, sizeof *snapshot);
}

wr_status wr_journal_start_copy(const wr_copier *copier, const char *path, wr_error *err) {
    const wr_journal_path marker = wr_journal_path_in(path, WR_MARKER_NAME);
    WR_TRY(wr_copy_bytes(copier, WR_STR(""), marker.text, err));
    return wr_copier_sync_names(copier, marker.text, err);
}

static wr_status copy_segment(const listed_segment *segment, const wr_copier *copier,
                              const char *folder, wr_error *err) {
    wr_system *system = copier->system;
    const wr_journal_path from = wr_segment_path(segment->log, segment->place);
    const wr_journal_path to =
        wr_journal_path_in(folder, WR_SEGMENT_NAME, segment->log->id, segment->place);
    int file;
    const int code = system->open(system, from.text, WR_OPEN_READ, &file);
    WR_TRY(wr_journal_check(code, "open", from.text, err));
    const wr_status status = wr_copy_file(copier, file, from.text, segment->size, to.text, err);
    (void)system->close(system, file);
    return status;
}

wr_status wr_journal_finish_copy(const wr_journal_snapshot *snapshot, const wr_copier *copier,
                                 const char *path, wr_error *err) {
    for (size_t i = 0; i < snapshot->segments.count; i++)
        WR_TRY(copy_segment(&snapshot->segments.items[i], copier, path, err));
    const wr_journal_path marker = wr_journal_path_in(path, WR_MARKER_NAME);
    WR_TRY(wr_copier_sync_names(copier, marker.text, err));
    WR_TRY(wr_journal_make_marker(copier->system, path, snapshot->marker, err));
    return wr_copier_sync_names(copier, marker.text, err);
}
