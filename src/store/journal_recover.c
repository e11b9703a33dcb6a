// Opening a journal. It reads the head of every segment, and all of each log's last. Nothing is
// changed until everything has been found sound.
#include "store/journal_parts.h"

#include "base/glob.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint64_t log, place;
} segment_name;

// A point between frames.
typedef struct {
    uint64_t offset;
    wr_log_totals totals;
    uint64_t commit; // the last before it
    int64_t committed_at_us;
} boundary;

// What is in a log's last segment.
typedef struct {
    wr_journal_log *log;
    boundary end;           // of its sound frames
    uint64_t last_group;    // its offset
    boundary doubt;         // before the last group's first frame that awaits the marker
    uint64_t awaiting;      // that frame's commit, or 0
    bool has_debris;        // something other than zeros follows `end`
    uint64_t debris_commit; // the least that the debris names, or UINT64_MAX
} ending;

typedef struct {
    wr_journal *journal;
    wr_arena arena;
    WR_ARRAY(segment_name) names;
    WR_ARRAY(ending) endings;
    wr_journal_marker marker; // raised by what the segments tell

    // The file that is being read, and a stretch of it.
    wr_journal_path path;
    int file;
    uint64_t size, buffer_offset;
    wr_buffer buffer;
} survey;

static wr_status open_file(survey *self, wr_error *err) {
    wr_system *system = self->journal->system;
    if (self->file >= 0) (void)system->close(system, self->file);
    self->buffer.size = self->buffer_offset = 0;
    int code = system->open(system, self->path.text, WR_OPEN_READ, &self->file);
    if (code) self->file = -1;
    wr_file_info info = {0};
    if (!code) code = system->describe(system, NULL, self->file, &info);
    self->size = info.size;
    return wr_journal_check(code, "open", self->path.text, err);
}

static wr_status read_exactly(survey *self, uint64_t offset, void *into, size_t size,
                              wr_error *err) {
    return wr_journal_read_at(self->journal->system, self->file, self->path.text, offset, into,
                              size, err);
}

// The bytes are within the file.
static wr_status view(survey *self, uint64_t offset, size_t size, const char **bytes,
                      wr_error *err) {
    if (offset < self->buffer_offset || offset + size > self->buffer_offset + self->buffer.size) {
        const size_t wanted = WR_MAX(size, WR_MIN(self->size - offset, WR_TAIL_BYTES));
        self->buffer.size = 0;
        if (!wr_buffer_reserve(&self->buffer, wanted)) return wr_error_no_memory(err);
        WR_TRY(read_exactly(self, offset, self->buffer.data, wanted, err));
        self->buffer_offset = offset;
        self->buffer.size = wanted;
    }
    *bytes = self->buffer.data + (offset - self->buffer_offset);
    return WR_OK;
}

static void learn(survey *self, uint64_t settled, int64_t at_us) {
    self->marker.settled = WR_MAX(self->marker.settled, settled);
    self->marker.settled_at_us = WR_MAX(self->marker.settled_at_us, at_us);
}

// ---- The folder and the marker

static wr_status list_files(survey *self, const char *names, wr_paths *paths, wr_error *err) {
    wr_journal *journal = self->journal;
    const char *pattern = wr_glob_after(journal->path, "/", names, &self->arena);
    const int code =
        pattern ? journal->system->glob(journal->system, pattern, &self->arena, paths) : ENOMEM;
    if (code == ENOMEM) return wr_error_no_memory(err);
    return wr_journal_check(code, "list", journal->path, err);
}

static int compare_names(const void *a, const void *b) {
    const segment_name *left = a, *right = b;
    if (left->log != right->log) return left->log < right->log ? -1 : 1;
    return (left->place > right->place) - (left->place < right->place);
}

static wr_status list_segments(survey *self, wr_error *err) {
    wr_paths paths = {0};
    WR_TRY(list_files(self, "*-*.log", &paths, err));
    for (size_t i = 0; i < paths.count; i++) {
        const char *text = paths.items[i] + wr_folder_size(paths.items[i], strlen(paths.items[i]));
        char *rest, spelled[WR_JOURNAL_NAME_BYTES_MAX];
        segment_name name = {.log = strtoull(text, &rest, 10)};
        if (*rest == '-') name.place = strtoull(rest + 1, NULL, 10);
        (void)snprintf(spelled, sizeof spelled, WR_SEGMENT_NAME, name.log, name.place);
        if (strcmp(spelled, text) != 0) continue;
        if (!WR_ARENA_PUSH(&self->arena, &self->names, name)) return wr_error_no_memory(err);
    }
    if (self->names.count)
        qsort(self->names.items, self->names.count, sizeof *self->names.items, compare_names);
    return WR_OK;
}

static wr_status read_marker(survey *self, wr_error *err) {
    wr_journal *journal = self->journal;
    self->path = wr_journal_path_in(journal->path, WR_MARKER_NAME);
    wr_file_info info;
    if (journal->system->describe(journal->system, self->path.text, -1, &info) == ENOENT) {
        if (self->names.count) return WR_JOURNAL_DAMAGED(self->path.text, err, "is missing");
        WR_TRY(wr_journal_make_marker(journal->system, journal->path,
                                      wr_journal_marker_now(journal), err));
    }
    WR_TRY(open_file(self, err));
    if (!self->size)
        return WR_JOURNAL_DAMAGED(self->path.text, err, "is empty, as in an unfinished backup");
    bool is_found = false;
    for (uint64_t turn = 0; turn < 2; turn++) {
        wr_journal_marker slot;
        WR_TRY(read_exactly(self, turn * WR_MARKER_SPACING, &slot, sizeof slot, err));
        if (memcmp(slot.magic, WR_MARKER_MAGIC, sizeof slot.magic) != 0) continue;
        WR_TRY(wr_journal_check_version(slot.version, self->path.text, err));
        if (slot.checksum != wr_journal_checksum(&slot, sizeof slot) || slot.turn % 2 != turn ||
            slot.settled > INT64_MAX || (is_found && slot.turn < self->marker.turn))
            continue;
        self->marker = slot;
        is_found = true;
    }
    return is_found ? WR_OK : WR_JOURNAL_DAMAGED(self->path.text, err, "fails its checksum");
}

// ---- Segments

// Passes the frame at `at` if it is whole, and otherwise sets its count to 0.
static wr_status pass_frame(survey *self, boundary *at, wr_frame_head *frame, wr_error *err) {
    const char *bytes;
    wr_frame_head head;
    frame->count = 0;
    if (self->size - at->offset < sizeof head) return WR_OK;
    WR_TRY(view(self, at->offset, sizeof head, &bytes, err));
    memcpy(&head, bytes, sizeof head);
    boundary after = {at->offset + sizeof head, at->totals, head.commit, head.committed_at_us};
    if (!wr_frame_is_sound(&head, at->offset) || head.size > self->size - after.offset)
        return WR_OK;
    const uint64_t end = after.offset + head.size;
    uint64_t chain = 0;
    while (end - after.offset >= sizeof(wr_record_head)) {
        wr_record_head record;
        WR_TRY(view(self, after.offset, sizeof record, &bytes, err));
        memcpy(&record, bytes, sizeof record);
        const size_t span = wr_record_span(record.size);
        if (span > end - after.offset) return WR_OK;
        WR_TRY(view(self, after.offset, span, &bytes, err));
        if (wr_journal_checksum(bytes, span) != record.checksum) return WR_OK;
        chain = wr_journal_chain(chain, record.checksum);
        after.offset += span;
        after.totals.place++;
        after.totals.rows += record.rows;
        after.totals.largest_time = WR_MAX(after.totals.largest_time, record.time);
    }
    if (after.offset != end || chain != head.chain ||
        after.totals.place - at->totals.place != head.count)
        return WR_OK;
    *at = after;
    *frame = head;
    return WR_OK;
}

static wr_status refuse_frame(const char *path, const ending *found, wr_error *err) {
    return WR_JOURNAL_DAMAGED(path, err, "has a bad commit at byte %" PRIu64, found->end.offset);
}

// A crash may spare any part of the last group, but no group can follow one that is torn (P1).
static wr_status sift_debris(survey *self, ending *found, wr_error *err) {
    for (uint64_t at = found->end.offset; at < self->size; at += WR_JOURNAL_ALIGNMENT) {
        const char *bytes;
        wr_frame_head frame = {0};
        const size_t size = WR_MIN(self->size - at, sizeof frame);
        WR_TRY(view(self, at, size, &bytes, err));
        memcpy(&frame, bytes, size);
        found->has_debris |= frame.checksum != 0;
        if (!wr_frame_is_sound(&frame, at)) continue;
        if (at > found->end.offset && frame.flags & WR_FRAME_STARTS_GROUP)
            return refuse_frame(self->path.text, found, err);
        found->debris_commit = WR_MIN(found->debris_commit, frame.commit);
    }
    return WR_OK;
}

static wr_status survey_last_segment(survey *self, wr_journal_log *log, wr_error *err) {
    ending found = {.log = log,
                    .end = {sizeof(wr_segment_head), wr_last_segment(log)->before, 0, INT64_MIN},
                    .debris_commit = UINT64_MAX};
    for (;;) {
        const boundary before = found.end;
        wr_frame_head frame;
        WR_TRY(pass_frame(self, &found.end, &frame, err));
        if (!frame.count) break;
        learn(self, frame.settled, INT64_MIN);
        if (frame.flags & WR_FRAME_STARTS_GROUP) {
            found.awaiting = 0;
            found.last_group = before.offset;
        }
        if (frame.flags & WR_FRAME_AWAITS_MARKER && !found.awaiting) {
            found.awaiting = frame.commit;
            found.doubt = before;
        }
    }
    WR_TRY(sift_debris(self, &found, err));
    return WR_ARENA_PUSH(&self->arena, &self->endings, found) ? WR_OK : wr_error_no_memory(err);
}

// The log's last segment so far has the size of its file, until the next tells what counts.
static wr_status follow_on(wr_journal_log *log, const wr_segment_head *head, wr_error *err) {
    wr_segment_file *previous = wr_last_segment(log);
    if (head->previous_place != previous->before.place || head->previous_size < sizeof *head)
        return WR_JOURNAL_DAMAGED(wr_segment_path(log, head->previous_place).text, err,
                                  "is missing");
    if (head->previous_size > previous->size)
        return WR_JOURNAL_DAMAGED(wr_segment_path(log, head->previous_place).text, err,
                                  "is cut short");
    previous->size = head->previous_size;
    return WR_OK;
}

static wr_status survey_segment(survey *self, segment_name name, bool is_last, wr_error *err) {
    wr_journal_log *log = wr_journal_log_for(self->journal, name.log);
    if (!log) return wr_error_no_memory(err);
    self->path = wr_segment_path(log, name.place);
    WR_TRY(open_file(self, err));
    wr_segment_head head;
    WR_TRY(read_exactly(self, 0, &head, sizeof head, err));
    const bool is_ours = memcmp(head.magic, WR_SEGMENT_MAGIC, sizeof head.magic) == 0;
    if (is_ours) WR_TRY(wr_journal_check_version(head.version, self->path.text, err));
    if (!is_ours || head.checksum != wr_journal_checksum(&head, sizeof head) ||
        head.log != name.log || head.before.place != name.place || name.place > INT64_MAX ||
        head.settled > INT64_MAX)
        return WR_JOURNAL_DAMAGED(self->path.text, err, "has a bad head");
    learn(self, head.settled, head.settled_at_us);
    if (log->segments.count) WR_TRY(follow_on(log, &head, err));
    const wr_segment_file segment = {head.before, self->size, wr_log_bytes_ever(log)};
    if (!WR_ARRAY_PUSH(self->journal->budget, &log->segments, segment))
        return wr_error_no_memory(err);
    return is_last ? survey_last_segment(self, log, err) : WR_OK;
}

// ---- Settling

static wr_journal_path path_of(const ending *found) {
    return wr_segment_path(found->log, wr_last_segment(found->log)->before.place);
}

static wr_status judge_ending(const survey *self, ending *found, wr_error *err) {
    if (found->debris_commit <= self->marker.settled ||
        (found->has_debris && self->marker.is_closed))
        return refuse_frame(path_of(found).text, found, err);
    if (found->awaiting > self->marker.settled) found->end = found->doubt;
    return WR_OK;
}

// The last process may have died before it synced these bytes, or after a sync of them had failed.
// The system then shows them, but may never save them.
static wr_status rewrite_last_group(survey *self, const ending *found, int file, wr_error *err) {
    if (self->marker.is_closed || !found->last_group) return WR_OK;
    WR_TRY(open_file(self, err));
    for (uint64_t at = found->last_group; at < found->end.offset; at += WR_TAIL_BYTES) {
        wr_str bytes = {.size = WR_MIN(found->end.offset - at, WR_TAIL_BYTES)};
        WR_TRY(view(self, at, bytes.size, &bytes.data, err));
        WR_TRY(wr_journal_check(wr_write_at(self->journal->system, file, at, bytes), "write",
                                self->path.text, err));
    }
    return WR_OK;
}

static wr_status cut_back(survey *self, const ending *found, wr_error *err) {
    wr_system *system = self->journal->system;
    wr_journal_log *log = found->log;
    self->path = path_of(found);
    int file;
    int code = system->open(system, self->path.text, WR_OPEN_WRITE, &file);
    WR_TRY(wr_journal_check(code, "open", self->path.text, err));
    const wr_status status = rewrite_last_group(self, found, file, err);
    if (status == WR_OK) code = system->truncate(system, file, found->end.offset);
    if (status == WR_OK && !code) code = system->sync(system, file);
    (void)system->close(system, file);
    WR_TRY(status);
    log->totals = found->end.totals;
    wr_last_segment(log)->size = log->size = log->written = log->filled = found->end.offset;
    learn(self, found->end.commit, found->end.committed_at_us);
    return wr_journal_check(code, "cut back", self->path.text, err);
}

static wr_status open_marker(survey *self, wr_error *err) {
    wr_journal *journal = self->journal;
    wr_system *system = journal->system;
    const wr_journal_path path = wr_journal_path_in(journal->path, WR_MARKER_NAME);
    int code = system->open(system, path.text, WR_OPEN_WRITE, &journal->marker_file);
    if (code) journal->marker_file = -1;
    if (!code) code = system->sync(system, journal->marker_file);
    if (!code) code = system->sync(system, journal->folder);
    journal->marker_turn = self->marker.turn;
    return wr_journal_check(code, "write", path.text, err);
}

static wr_status recover(survey *self, wr_error *err) {
    wr_journal *journal = self->journal;
    WR_TRY(list_segments(self, err));
    WR_TRY(read_marker(self, err));
    for (size_t i = 0; i < self->names.count; i++) {
        const segment_name *name = &self->names.items[i];
        WR_TRY(survey_segment(self, *name, i + 1 == self->names.count || name[1].log != name->log,
                              err));
    }
    for (size_t i = 0; i < self->endings.count; i++)
        WR_TRY(judge_ending(self, &self->endings.items[i], err));

    wr_paths drafts = {0};
    WR_TRY(list_files(self, "*.draft", &drafts, err));
    for (size_t i = 0; i < drafts.count; i++)
        WR_TRY(wr_journal_check(journal->system->remove(journal->system, drafts.items[i]), "remove",
                                drafts.items[i], err));
    WR_TRY(open_marker(self, err));
    for (size_t i = 0; i < self->endings.count; i++)
        WR_TRY(cut_back(self, &self->endings.items[i], err));
    journal->last_commit = self->marker.settled;
    journal->last_commit_at_us = journal->clock_us = self->marker.settled_at_us;
    return wr_journal_mark(journal, wr_journal_marker_now(journal), err);
}

wr_status wr_journal_recover(wr_journal *journal, wr_error *err) {
    wr_pool pool;
    wr_pool_init(&pool, journal->budget);
    survey self = {
        .journal = journal, .arena.pool = &pool, .file = -1, .buffer.budget = journal->budget};
    const wr_status status = recover(&self, err);
    if (self.file >= 0) (void)journal->system->close(journal->system, self.file);
    wr_buffer_free(&self.buffer);
    wr_arena_clear(&self.arena);
    wr_pool_destroy(&pool);
    return status;
}
