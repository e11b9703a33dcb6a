// Putting a group of commits on disk, or taking it back.
#include "store/journal_parts.h"

enum { PAGE_BYTES = 4096, FILL_BYTES_MAX = 256 << 10, SMALL_GROUP_BYTES = 16 << 10 };

static wr_journal_path draft_path(const wr_journal *journal, uint64_t draft) {
    return wr_journal_path_in(journal->path, WR_DRAFT_NAME, draft);
}

static wr_status check_last_segment(wr_journal_log *log, int code, const char *action,
                                    wr_error *err) {
    if (!code) return WR_OK;
    pthread_mutex_lock(&log->journal->lock);
    const uint64_t place = wr_last_segment(log)->before.place;
    pthread_mutex_unlock(&log->journal->lock);
    return wr_journal_check(code, action, wr_segment_path(log, place).text, err);
}

// ---- Drafts and new segments

wr_status wr_journal_write_draft(wr_pending_records *part, wr_error *err) {
    wr_journal *journal = part->log->journal;
    wr_system *system = journal->system;
    const uint64_t draft = ++journal->drafts;
    const wr_journal_path path = draft_path(journal, draft);
    int code = system->open(system, path.text, WR_OPEN_WRITE, &part->draft_file);
    WR_TRY(wr_journal_check(code, "create", path.text, err));
    part->draft = draft;
    code = system->seek(system, part->draft_file, sizeof(wr_segment_head) + sizeof(wr_frame_head));
    size_t unsynced = 0;
    for (const wr_record_chunk *chunk = part->first; chunk && !code; chunk = chunk->next) {
        code = system->write(system, part->draft_file, (wr_str){chunk->bytes, chunk->size});
        unsynced += chunk->size;
        if (code || (unsynced < WR_SYNC_STRIDE_BYTES && chunk->next)) continue;
        code = system->sync(system, part->draft_file);
        unsynced = 0;
    }
    return wr_journal_check(code, "write", path.text, err);
}

void wr_journal_discard_draft(wr_pending_records *part) {
    if (!part->draft) return;
    wr_journal *journal = part->log->journal;
    (void)journal->system->close(journal->system, part->draft_file);
    (void)journal->system->remove(journal->system, draft_path(journal, part->draft).text);
    part->draft = 0;
}

static wr_status sync_names(wr_journal *journal, wr_error *err) {
    const int code = journal->system->sync(journal->system, journal->folder);
    journal->names_are_in_doubt = code != 0;
    return wr_journal_check(code, "sync", journal->path, err);
}

// A last segment that is empty has the name that the new one needs, and gives way to it.
static wr_status plan_segment(wr_journal_log *log, wr_segment_head *head, wr_error *err) {
    wr_journal *journal = log->journal;
    *head = (wr_segment_head){.version = WR_JOURNAL_VERSION,
                              .log = log->id,
                              .before = log->totals,
                              .settled = journal->last_commit,
                              .settled_at_us = journal->last_commit_at_us};
    memcpy(head->magic, WR_SEGMENT_MAGIC, sizeof head->magic);
    pthread_mutex_lock(&journal->lock);
    const size_t kept = log->segments.count - (log->size == sizeof *head);
    if (kept) {
        head->previous_place = log->segments.items[kept - 1].before.place;
        head->previous_size = log->segments.items[kept - 1].size;
    }
    const bool has_room = WR_ARRAY_RESERVE(journal->budget, &log->segments, 1);
    pthread_mutex_unlock(&journal->lock);
    head->checksum = wr_journal_checksum(head, sizeof *head);
    return has_room ? WR_OK : wr_error_no_memory(err);
}

static void adopt_segment(wr_journal_log *log, int file) {
    wr_journal *journal = log->journal;
    wr_system *system = journal->system;
    if (log->file >= 0) {
        if (log->filled > log->size) (void)system->truncate(system, log->file, log->size);
        (void)system->close(system, log->file);
    }
    pthread_mutex_lock(&journal->lock);
    if (log->size != sizeof(wr_segment_head)) {
        const wr_segment_file segment = {log->totals, sizeof(wr_segment_head),
                                         wr_log_bytes_ever(log)};
        log->segments.items[log->segments.count++] = segment;
    }
    log->tail_size = 0;
    pthread_mutex_unlock(&journal->lock);
    log->file = file;
    log->size = log->written = log->filled = sizeof(wr_segment_head);
}

static void seal_frame(wr_frame_head *frame, uint64_t offset) {
    frame->tag = WR_FRAME_TAG;
    frame->checksum = wr_frame_checksum(frame, offset);
}

// Makes a draft the last segment. Its frame, if it has one, is then written but not committed.
static wr_status promote_draft(wr_pending_records *part, wr_error *err) {
    wr_journal_log *log = part->log;
    wr_system *system = log->journal->system;
    struct {
        wr_segment_head segment;
        wr_frame_head frame;
    } heads;
    WR_TRY(plan_segment(log, &heads.segment, err));
    seal_frame(&part->frame, sizeof heads.segment);
    heads.frame = part->frame;
    const size_t size = part->frame.count ? sizeof heads : sizeof heads.segment;

    const wr_journal_path path = wr_segment_path(log, log->totals.place);
    int code = wr_write_at(system, part->draft_file, 0, (wr_str){(const char *)&heads, size});
    if (!code) code = system->sync(system, part->draft_file);
    if (!code) code = system->rename(system, draft_path(log->journal, part->draft).text, path.text);
    WR_TRY(wr_journal_check(code, "write", path.text, err));
    part->draft = 0;
    adopt_segment(log, part->draft_file);
    log->written = size + part->frame.size;
    return sync_names(log->journal, err);
}

wr_status wr_journal_roll(wr_journal_log *log, wr_error *err) {
    wr_pending_records empty = {.log = log};
    wr_status status = wr_journal_write_draft(&empty, err);
    if (status == WR_OK) status = promote_draft(&empty, err);
    wr_journal_discard_draft(&empty);
    return status;
}

// ---- Appending

// Gathers small pieces into one write.
typedef struct {
    wr_journal_log *log;
    size_t gathered;
    int code;
} appender;

static void write_now(appender *out, wr_str bytes) {
    wr_system *system = out->log->journal->system;
    if (!out->code && bytes.size) out->code = system->write(system, out->log->file, bytes);
}

static void flush(appender *out) {
    write_now(out, (wr_str){out->log->journal->scratch, out->gathered});
    out->gathered = 0;
}

static void append(appender *out, wr_str bytes) {
    if (bytes.size > WR_TAIL_BYTES - out->gathered) flush(out);
    out->log->written += bytes.size;
    if (bytes.size > WR_TAIL_BYTES) {
        write_now(out, bytes);
    } else {
        memcpy(out->log->journal->scratch + out->gathered, bytes.data, bytes.size);
        out->gathered += bytes.size;
    }
}

// A sync is much quicker if the file has not grown, so small groups are written over zeros. It does
// not matter if there is no room for them.
static void fill_ahead(wr_journal_log *log) {
    if (log->written <= log->filled || log->written - log->size > SMALL_GROUP_BYTES) return;
    wr_journal *journal = log->journal;
    const uint64_t end =
        wr_round_up(log->written + WR_MIN(log->written, FILL_BYTES_MAX), PAGE_BYTES);
    memset(journal->scratch, 0, PAGE_BYTES);
    // A page at a time, or the system may cache them as one, and write it all at each sync.
    for (uint64_t at = log->written; at < end;) {
        const wr_str zeros = {journal->scratch, PAGE_BYTES - at % PAGE_BYTES};
        if (journal->system->write(journal->system, log->file, zeros)) break;
        at += zeros.size;
    }
    log->filled = end;
}

static wr_status open_last_segment(wr_journal_log *log, wr_error *err) {
    wr_journal *journal = log->journal;
    if (!log->size || log->size >= WR_SEGMENT_BYTES) return wr_journal_roll(log, err);
    if (log->file >= 0) return WR_OK;
    pthread_mutex_lock(&journal->lock);
    const wr_journal_path path = wr_segment_path(log, wr_last_segment(log)->before.place);
    pthread_mutex_unlock(&journal->lock);
    const int code = journal->system->open(journal->system, path.text, WR_OPEN_WRITE, &log->file);
    if (code) log->file = -1;
    return wr_journal_check(code, "open", path.text, err);
}

static wr_status write_parts(wr_journal_log *log, wr_error *err) {
    wr_system *system = log->journal->system;
    if (log->first_part->draft) return promote_draft(log->first_part, err);
    WR_TRY(open_last_segment(log, err));
    appender out = {.log = log, .code = system->seek(system, log->file, log->size)};
    for (wr_pending_records *part = log->first_part; part; part = part->next_in_log) {
        seal_frame(&part->frame, log->written);
        append(&out, (wr_str){(const char *)&part->frame, sizeof part->frame});
        for (const wr_record_chunk *chunk = part->first; chunk; chunk = chunk->next)
            append(&out, (wr_str){chunk->bytes, chunk->size});
    }
    flush(&out);
    WR_TRY(check_last_segment(log, out.code, "write", err));
    fill_ahead(log);
    return WR_OK;
}

// ---- Groups

void wr_journal_add_to_group(wr_pending_records *part) {
    wr_journal_log *log = part->log;
    part->next_in_log = NULL;
    if (log->first_part) {
        log->last_part->next_in_log = part;
    } else {
        part->frame.flags |= WR_FRAME_STARTS_GROUP;
        log->first_part = part;
        log->next_touched = log->journal->touched;
        log->journal->touched = log;
    }
    log->last_part = part;
}

static wr_status save_group(wr_journal *journal, wr_journal_marker after, wr_error *err) {
    bool needs_marker = false;
    for (wr_journal_log *log = journal->touched; log; log = log->next_touched) {
        WR_TRY(write_parts(log, err));
        for (const wr_pending_records *part = log->first_part; part; part = part->next_in_log)
            needs_marker |= (part->frame.flags & WR_FRAME_AWAITS_MARKER) != 0;
    }
    for (wr_journal_log *log = journal->touched; log; log = log->next_touched)
        WR_TRY(check_last_segment(log, journal->system->sync(journal->system, log->file), "sync",
                                  err));
    return needs_marker ? wr_journal_mark(journal, after, err) : WR_OK;
}

static void publish_part(wr_journal_log *log, const wr_pending_records *part) {
    log->totals.place += part->frame.count;
    log->totals.rows += part->frame.rows;
    log->totals.largest_time = WR_MAX(log->totals.largest_time, part->largest_time);
    if (!log->tail || part->frame.size > WR_TAIL_BYTES / 2) {
        log->tail_size = 0;
        log->size += sizeof part->frame + part->frame.size;
        return;
    }
    wr_log_add_to_tail(log, log->size, (wr_str){(const char *)&part->frame, sizeof part->frame});
    log->size += sizeof part->frame;
    for (const wr_record_chunk *chunk = part->first; chunk; chunk = chunk->next) {
        wr_log_add_to_tail(log, log->size, (wr_str){chunk->bytes, chunk->size});
        log->size += chunk->size;
    }
}

static void publish_group(wr_journal *journal, wr_journal_marker after) {
    pthread_mutex_lock(&journal->lock);
    for (wr_journal_log *log = journal->touched; log; log = log->next_touched) {
        for (const wr_pending_records *part = log->first_part; part; part = part->next_in_log)
            publish_part(log, part);
        wr_last_segment(log)->size = log->size;
        log->first_part = NULL;
    }
    journal->touched = NULL;
    journal->last_commit = after.settled;
    journal->last_commit_at_us = after.settled_at_us;
    pthread_mutex_unlock(&journal->lock);
}

// Leaves listed only the logs that have something to cut off.
static void abandon_group(wr_journal *journal) {
    for (wr_journal_log **link = &journal->touched; *link;) {
        wr_journal_log *log = *link;
        log->first_part = NULL;
        if (log->written == log->size) {
            *link = log->next_touched;
        } else {
            link = &log->next_touched;
        }
    }
}

// A sync that has failed is never tried again for the same bytes, since the system may have
// forgotten them: they are cut off. The marker goes back first, or a crash could leave it vouching
// for half a commit.
wr_status wr_journal_repair(wr_journal *journal, wr_error *err) {
    wr_system *system = journal->system;
    if (journal->marker_is_in_doubt)
        WR_TRY(wr_journal_mark(journal, wr_journal_marker_now(journal), err));
    for (wr_journal_log *log; (log = journal->touched); journal->touched = log->next_touched) {
        int code = system->truncate(system, log->file, log->size);
        if (!code) code = system->sync(system, log->file);
        WR_TRY(check_last_segment(log, code, "cut back", err));
        log->written = log->filled = log->size;
    }
    return journal->names_are_in_doubt ? sync_names(journal, err) : WR_OK;
}

wr_status wr_journal_write_group(wr_journal *journal, wr_journal_marker after, wr_error *err) {
    const wr_status status = save_group(journal, after, err);
    if (status == WR_OK) {
        publish_group(journal, after);
        return WR_OK;
    }
    abandon_group(journal);
    wr_error second;
    if (wr_journal_repair(journal, &second) != WR_OK) {
        err->code = "40003";
        wr_error_hint(err, "The write could not be taken back either, so it may yet appear, whole, "
                           "if the server stops before the disk works again.");
    }
    return status;
}
