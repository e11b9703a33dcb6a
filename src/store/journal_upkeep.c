// Removing a log's files.
#include "store/journal_parts.h"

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
