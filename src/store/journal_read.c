// Readers. Each copies a stretch of a segment into a buffer of its own: from the log's tail if it
// is recent, and otherwise from the file, which it keeps open no longer than that takes.
#include "store/journal_parts.h"

enum { READ_AHEAD_BYTES = 128 << 10, IDLE_BUFFER_BYTES_MAX = 16 << 10 };

struct wr_journal_reader {
    wr_journal_log *log;
    wr_journal_reader *next;
    void (*wake)(void *context);
    void *context;
    atomic_uint_fast64_t held;
    atomic_uint_fast64_t bytes_passed; // in the log, counted as in `bytes_before`

    wr_log_totals passed;    // its `largest_time` is not kept up
    wr_segment_file segment; // as last seen
    uint64_t offset;         // in it
    wr_frame_head frame;     // its `count` and `size` are what is left

    wr_buffer buffer;
    uint64_t buffer_offset;
};

// ---- The log's side

void wr_log_add_to_tail(wr_journal_log *log, uint64_t offset, wr_str bytes) {
    const size_t at = offset % WR_TAIL_BYTES, first = WR_MIN(bytes.size, WR_TAIL_BYTES - at);
    memcpy(log->tail + at, bytes.data, first);
    memcpy(log->tail, bytes.data + first, bytes.size - first);
    log->tail_size = WR_MIN(log->tail_size + bytes.size, WR_TAIL_BYTES);
}

static bool copy_from_tail(const wr_journal_reader *reader, char *into, size_t size) {
    const wr_journal_log *log = reader->log;
    const wr_segment_file *last = wr_last_segment(log);
    if (last->before.place != reader->segment.before.place ||
        last->size - reader->offset > log->tail_size)
        return false;
    const size_t at = reader->offset % WR_TAIL_BYTES, first = WR_MIN(size, WR_TAIL_BYTES - at);
    memcpy(into, log->tail + at, first);
    memcpy(into + first, log->tail, size - first);
    return true;
}

uint64_t wr_log_least_held(const wr_journal_log *log) {
    uint64_t least = UINT64_MAX;
    for (wr_journal_reader *reader = log->readers; reader; reader = reader->next) {
        const uint64_t held = reader->held;
        least = WR_MIN(least, held);
    }
    return least;
}

void wr_log_wake_readers(wr_journal_log *log) {
    pthread_mutex_lock(&log->wake_lock);
    for (const wr_journal_reader *reader = log->readers; reader; reader = reader->next) {
        if (reader->wake) reader->wake(reader->context);
    }
    pthread_mutex_unlock(&log->wake_lock);
}

// The last segment that starts at or before the place, which has not been trimmed.
static wr_segment_file segment_with(const wr_journal_log *log, uint64_t place) {
    if (!log->segments.count) return (wr_segment_file){log->totals, sizeof(wr_segment_head), 0};
    const wr_segment_file *at = &log->segments.items[log->trimmed];
    for (size_t count = log->segments.count - log->trimmed; count > 1; count -= count / 2)
        at += at[count / 2].before.place <= place ? count / 2 : 0;
    return *at;
}

// ---- Moving on

static wr_status refuse_damage(const wr_journal_reader *reader, wr_error *err) {
    return WR_JOURNAL_DAMAGED(wr_segment_path(reader->log, reader->segment.before.place).text, err,
                              "has a bad record at byte %" PRIu64, reader->offset);
}

static void advance(wr_journal_reader *reader, uint64_t size) {
    reader->offset += size;
    atomic_store_explicit(&reader->bytes_passed, reader->segment.bytes_before + reader->offset,
                          memory_order_relaxed);
}

static void enter_segment(wr_journal_reader *reader, wr_segment_file segment) {
    reader->segment = segment;
    reader->passed = segment.before;
    reader->offset = reader->buffer_offset = reader->buffer.size = 0;
    advance(reader, sizeof(wr_segment_head));
}

static wr_status refill(wr_journal_reader *reader, size_t least, wr_error *err) {
    wr_journal *journal = reader->log->journal;
    const size_t size =
        WR_MAX(least, WR_MIN(reader->segment.size - reader->offset, READ_AHEAD_BYTES));
    reader->buffer.size = 0;
    reader->buffer_offset = reader->offset;
    char *into = wr_buffer_reserve(&reader->buffer, size + WR_PADDING);
    if (!into) {
        wr_buffer_free(&reader->buffer);
        return wr_error_no_memory(err);
    }
    memset(into + size, 0, WR_PADDING);
    pthread_mutex_lock(&journal->lock);
    const bool is_recent = copy_from_tail(reader, into, size);
    pthread_mutex_unlock(&journal->lock);
    if (!is_recent) {
        wr_system *system = journal->system;
        const wr_journal_path path = wr_segment_path(reader->log, reader->segment.before.place);
        int file;
        WR_TRY(wr_journal_check(system->open(system, path.text, WR_OPEN_READ, &file), "open",
                                path.text, err));
        const wr_status status =
            wr_journal_read_at(system, file, path.text, reader->offset, into, size, err);
        (void)system->close(system, file);
        WR_TRY(status);
    }
    reader->buffer.size = size;
    return WR_OK;
}

// The next `size` bytes, without passing them.
static wr_status peek(wr_journal_reader *reader, size_t size, const char **bytes, wr_error *err) {
    if (size > reader->segment.size - reader->offset) return refuse_damage(reader, err);
    if (reader->offset + size > reader->buffer_offset + reader->buffer.size)
        WR_TRY(refill(reader, size, err));
    *bytes = reader->buffer.data + (reader->offset - reader->buffer_offset);
    return WR_OK;
}

// At the end of what it knows of its segment, looks for more.
static wr_status look_ahead(wr_journal_reader *reader, bool *found, wr_error *err) {
    wr_journal_log *log = reader->log;
    pthread_mutex_lock(&log->journal->lock);
    *found = reader->passed.place < log->totals.place;
    const wr_segment_file segment = segment_with(log, reader->passed.place);
    pthread_mutex_unlock(&log->journal->lock);
    if (segment.before.place == reader->segment.before.place) {
        reader->segment = segment;
    } else if (segment.before.place == reader->passed.place) {
        enter_segment(reader, segment);
    } else {
        return refuse_damage(reader, err);
    }
    if (!*found && reader->buffer.capacity > IDLE_BUFFER_BYTES_MAX) wr_buffer_free(&reader->buffer);
    return WR_OK;
}

static wr_status enter_frame(wr_journal_reader *reader, wr_error *err) {
    const char *bytes = "";
    wr_frame_head frame;
    WR_TRY(peek(reader, sizeof frame, &bytes, err));
    memcpy(&frame, bytes, sizeof frame);
    if (!wr_frame_is_sound(&frame, reader->offset) ||
        frame.size > reader->segment.size - reader->offset - sizeof frame)
        return refuse_damage(reader, err);
    reader->frame = frame;
    advance(reader, sizeof frame);
    return WR_OK;
}

wr_status wr_journal_read(wr_journal_reader *reader, wr_journal_record *out, bool *found,
                          wr_error *err) {
    *found = true;
    if (!reader->frame.count) {
        if (reader->offset == reader->segment.size) WR_TRY(look_ahead(reader, found, err));
        if (!*found) return WR_OK;
        WR_TRY(enter_frame(reader, err));
    }
    const char *bytes = "";
    wr_record_head head;
    WR_TRY(peek(reader, sizeof head, &bytes, err));
    memcpy(&head, bytes, sizeof head);
    const size_t span = wr_record_span(head.size);
    const bool is_last = reader->frame.count == 1;
    if (is_last ? span != reader->frame.size : span >= reader->frame.size)
        return refuse_damage(reader, err);
    WR_TRY(peek(reader, span, &bytes, err));
    if (wr_journal_checksum(bytes, span) != head.checksum) return refuse_damage(reader, err);

    *out = (wr_journal_record){.kind = (uint8_t)head.kind,
                               .bytes = {bytes + sizeof head, head.size},
                               .time = head.time,
                               .rows = head.rows,
                               .place = reader->passed.place++,
                               .commit = reader->frame.commit,
                               .rows_before = reader->passed.rows,
                               .committed_at_us = reader->frame.committed_at_us,
                               .ends_commit = is_last};
    reader->passed.rows += head.rows;
    reader->frame.count--;
    reader->frame.size -= span;
    advance(reader, span);
    return WR_OK;
}

// From the start of the segment that has the place.
static wr_status skip_to(wr_journal_reader *reader, uint64_t place, wr_error *err) {
    while (reader->passed.place < place) {
        WR_TRY(enter_frame(reader, err));
        if (reader->frame.count > place - reader->passed.place) break;
        reader->passed.place += reader->frame.count;
        reader->passed.rows += reader->frame.rows;
        reader->frame.count = 0;
        advance(reader, reader->frame.size);
    }
    wr_journal_record record;
    for (bool found; reader->passed.place < place;)
        WR_TRY(wr_journal_read(reader, &record, &found, err));
    return WR_OK;
}

// ---- Opening and closing

// Says where a reader starts, under `lock`.
typedef uint64_t choose_place(const wr_journal_log *log, const void *wanted);

static wr_status join_log(wr_journal_reader *reader, uint64_t place, wr_error *err) {
    wr_journal_log *log = reader->log;
    if (place < wr_log_first_place(log) || place > log->totals.place) {
        return WR_FAIL(
            err, WR_FAILED, "the journal's log %" PRIu64 " does not have record %" PRIu64 ": %s",
            log->id, place, place > log->totals.place ? "it ends sooner" : "it has been trimmed");
    }
    if (!log->tail && reader->wake) {
        log->tail = wr_alloc(log->journal->budget, WR_TAIL_BYTES);
        if (!log->tail) return wr_error_no_memory(err);
    }
    enter_segment(reader, segment_with(log, place));
    if (place == log->totals.place) {
        reader->passed = log->totals;
        advance(reader, reader->segment.size - reader->offset);
    }
    reader->held = place;
    reader->next = log->readers;
    log->readers = reader;
    log->takers++;
    return WR_OK;
}

static wr_status open_reader(const wr_journal_reader *model, choose_place *choose,
                             const void *wanted, wr_journal_reader **out, wr_error *err) {
    wr_journal_log *log = model->log;
    wr_journal *journal = log->journal;
    *out = NULL;
    wr_journal_reader *reader = wr_alloc(journal->budget, sizeof *reader);
    if (!reader) return wr_error_no_memory(err);
    *reader = *model;
    reader->buffer.budget = journal->budget;

    pthread_mutex_lock(&log->wake_lock);
    pthread_mutex_lock(&journal->lock);
    wr_status status = join_log(reader, choose(log, wanted), err);
    pthread_mutex_unlock(&journal->lock);
    pthread_mutex_unlock(&log->wake_lock);
    if (status != WR_OK) {
        wr_free(journal->budget, reader, sizeof *reader);
        return status;
    }
    status = skip_to(reader, reader->held, err);
    if (status == WR_OK) {
        *out = reader;
    } else {
        wr_journal_reader_close(reader);
    }
    return status;
}

static uint64_t choose_given_place(const wr_journal_log *log, const void *wanted) {
    const uint64_t place = *(const uint64_t *)wanted;
    return place == UINT64_MAX ? log->totals.place : place;
}

wr_status wr_journal_reader_open(wr_journal_log *log, uint64_t place, void (*wake)(void *context),
                                 void *context, wr_journal_reader **out, wr_error *err) {
    const wr_journal_reader model = {.log = log, .wake = wake, .context = context};
    return open_reader(&model, choose_given_place, &place, out, err);
}

void wr_journal_reader_close(wr_journal_reader *reader) {
    if (!reader) return;
    wr_journal_log *log = reader->log;
    wr_journal *journal = log->journal;
    pthread_mutex_lock(&log->wake_lock);
    pthread_mutex_lock(&journal->lock);
    wr_journal_reader **link = &log->readers;
    while (*link != reader) link = &(*link)->next;
    *link = reader->next;
    if (!log->readers) {
        wr_free(journal->budget, log->tail, WR_TAIL_BYTES);
        log->tail = NULL;
        log->tail_size = 0;
    }
    pthread_mutex_unlock(&journal->lock);
    pthread_mutex_unlock(&log->wake_lock);
    wr_buffer_free(&reader->buffer);
    wr_free(journal->budget, reader, sizeof *reader);
    wr_journal_release_log(log);
}

uint64_t wr_journal_reader_place(const wr_journal_reader *reader) {
    return reader->passed.place;
}

uint64_t wr_journal_reader_rows(const wr_journal_reader *reader) {
    return reader->passed.rows;
}

bool wr_journal_has_readers(wr_journal_log *log) {
    pthread_mutex_lock(&log->journal->lock);
    const bool has = log->readers != NULL;
    pthread_mutex_unlock(&log->journal->lock);
    return has;
}

// The head of an empty segment is no lag.
uint64_t wr_journal_reader_lag(const wr_journal_reader *reader) {
    const wr_journal_log *log = reader->log;
    pthread_mutex_lock(&log->journal->lock);
    const uint64_t passed = reader->bytes_passed, ever = wr_log_bytes_ever(log);
    pthread_mutex_unlock(&log->journal->lock);
    return ever > passed + sizeof(wr_segment_head) ? ever - passed : 0;
}

void wr_journal_reader_hold(wr_journal_reader *reader, uint64_t place) {
    if (place > reader->held) reader->held = place;
}

// ---- Seeking

// The end, or the start of the segment that has the answer.
static uint64_t choose_place_before(const wr_journal_log *log, const void *wanted) {
    const int64_t time = *(const int64_t *)wanted;
    if (!log->segments.count || log->totals.largest_time < time) return log->totals.place;
    const wr_segment_file *at = &log->segments.items[log->trimmed];
    for (size_t count = log->segments.count - log->trimmed; count > 1; count -= count / 2)
        at += at[count / 2].before.largest_time < time ? count / 2 : 0;
    return at->before.place;
}

wr_status wr_journal_seek(wr_journal_log *log, int64_t time, uint64_t *place,
                          int64_t *largest_before, wr_error *err) {
    wr_journal_reader *reader;
    WR_TRY(open_reader(&(wr_journal_reader){.log = log}, choose_place_before, &time, &reader, err));
    wr_log_totals before = reader->passed;
    wr_status status = WR_OK;
    while (before.largest_time < time) {
        wr_journal_record record;
        bool found;
        status = wr_journal_read(reader, &record, &found, err);
        if (status != WR_OK || !found || record.time >= time) break;
        before.place++;
        before.largest_time = WR_MAX(before.largest_time, record.time);
    }
    wr_journal_reader_close(reader);
    *place = before.place;
    if (largest_before) *largest_before = before.largest_time;
    return status;
}
