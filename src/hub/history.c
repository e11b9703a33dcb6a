#include "hub/history.h"

#include "hub/idempotency.h"
#include "hub/intake.h"
#include "hub/records.h"

// So many of the last records tell what time the log has reached.
enum { RECORDS_HEARD = 8 };

// More records in succession that are far ahead are no mistake, whatever follows them.
enum { WILD_RUN_MAX = 4 };

// Trimming starts a new file, whose first syncs are slow. So a log that is being written is left
// alone until it is this large.
enum { BUSY_BYTES_MIN = 8 << 20 };

// With no `retain` to judge by, one time that is this far past all others is taken to be a mistake.
#define WILD_LEAP_US (366 * WR_US_PER_DAY)

static int64_t now_us(const wr_object *object) {
    wr_system *system = &object->hub->engine->system;
    return system->wall_clock_us(system);
}

static int64_t in_ticks(const wr_object *object, int64_t length) {
    return object->history.time_kind == WR_DATE ? (length - 1) / WR_US_PER_DAY + 1 : length;
}

wr_status wr_history_open(wr_object *object, wr_kind time_kind, wr_error *err) {
    object->history.time_kind = time_kind;
    object->history.reached = object->history.last = INT64_MIN;
    if (!object->retain_us || object->retains_ticks == (time_kind == WR_BIGINT)) return WR_OK;
    const wr_quoted name = wr_quote(object->statement->name.text);
    if (object->retains_ticks) {
        wr_error_set(err, WR_BAD_SCRIPT, "retain needs a unit, since %s has no BIGINT time",
                     name.text);
        wr_error_hint(err, "Give a length of time, as in retain = '1 hour'.");
    } else {
        wr_error_set(err, WR_BAD_SCRIPT,
                     "retain can have no unit, since the time of %s is a BIGINT", name.text);
        wr_error_hint(err, "Give a plain number in the column's own unit, as in retain = 3600.");
    }
    err->at = object->statement->name.at;
    return WR_BAD_SCRIPT;
}

// ---- Writing

int64_t wr_history_time_of(const wr_object *object, const wr_batch *rows, const wr_vector *times,
                           wr_latest_times *seen) {
    if (!times) return now_us(object);
    int64_t latest = INT64_MIN;
    wr_latest_times top = *seen;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (!wr_vector_has(times, rows->rows[i])) continue;
        const int64_t time = times->i64[rows->rows[i]];
        latest = WR_MAX(latest, time);
        top.second = WR_MAX(top.second, WR_MIN(top.latest, time));
        top.latest = WR_MAX(top.latest, time);
    }
    *seen = top;
    return latest;
}

void wr_history_divide(const wr_object *object, const wr_batch *rows, const wr_vector *times,
                       wr_history_parts *out) {
    out->count = 0;
    wr_latest_times top = WR_NO_TIMES;
    if (times && object->retain_us) (void)wr_history_time_of(object, rows, times, &top);
    if (top.second != INT64_MIN) {
        const int64_t length = in_ticks(object, object->retain_us);
        const int64_t slice = (length - 1) / WR_HISTORY_SLICES + 1;
        int64_t next = wr_add_clamped(top.second, -length); // all before it are old already
        for (uint32_t i = 0; i < rows->count && out->count + 1 < WR_COUNT(out->ends); i++) {
            if (!wr_vector_has(times, rows->rows[i]) || times->i64[rows->rows[i]] < next) continue;
            if (i) out->ends[out->count++] = i;
            next = wr_add_clamped(times->i64[rows->rows[i]], slice);
        }
    }
    out->ends[out->count++] = rows->count;
}

bool wr_history_vouch(const wr_object *object, wr_latest_times seen, wr_commit *commit) {
    return seen.second == INT64_MIN ||
           wr_commit_add(commit, object->log,
                         (wr_journal_record){.kind = WR_RECORD_TIME, .time = seen.second});
}

wr_status wr_history_start_late(wr_object *object, int64_t missed, wr_budget *budget,
                                wr_error *err) {
    if (missed == INT64_MIN || wr_journal_extent_of(object->log).end) return WR_OK;
    wr_commit commit = {.budget = budget};
    if (!wr_commit_add(&commit, object->log,
                       (wr_journal_record){.kind = WR_RECORD_MISSED, .time = missed}))
        return wr_error_no_memory(err);
    return wr_journal_commit(object->hub->journal, &commit, NULL, err);
}

// ---- Where history starts

// At `place`, or at the first record that is left if that has been trimmed, even meanwhile.
static wr_status open_from(wr_object *object, uint64_t place, void (*wake)(void *), void *context,
                           wr_journal_reader **out, wr_error *err) {
    for (;;) {
        place = WR_MAX(place, wr_journal_extent_of(object->log).first);
        const wr_status status =
            wr_journal_reader_open(object->log, place, wake, context, out, err);
        if (status == WR_OK || wr_journal_extent_of(object->log).first <= place) return status;
    }
}

// What the last records before a place say.
typedef struct {
    int64_t reached; // by two in succession
    int64_t last;    // the time of the last that has one
    int64_t arrival_us;
} recent_times;

static wr_status read_recent(wr_object *object, uint64_t end, recent_times *out, wr_error *err) {
    *out = (recent_times){INT64_MIN, INT64_MIN, now_us(object)};
    wr_journal_reader *reader;
    WR_TRY(open_from(object, end - WR_MIN(end, RECORDS_HEARD), NULL, NULL, &reader, err));
    wr_status status = WR_OK;
    wr_journal_record record;
    bool found;
    int64_t claimed = INT64_MIN;
    while ((status = wr_journal_read(reader, &record, &found, err)) == WR_OK && found) {
        if (record.place >= end) {
            // None of those before it is left to ask.
            out->arrival_us = WR_MIN(out->arrival_us, record.committed_at_us);
            break;
        }
        out->arrival_us = record.committed_at_us;
        if (record.kind == WR_RECORD_TIME) {
            claimed = INT64_MIN; // each of the records before it may owe its time to one row
            out->reached = WR_MAX(out->reached, record.time);
        }
        claimed = WR_MAX(claimed, WR_MIN(out->last, record.time));
        if (record.ends_commit) out->reached = WR_MAX(out->reached, claimed);
        if (record.time != INT64_MIN) out->last = record.time;
    }
    wr_journal_reader_close(reader);
    return status;
}

// Brings the object's `reached` and `last` up to date.
static wr_status hear(wr_object *object, wr_error *err) {
    wr_history *history = &object->history;
    const uint64_t end = wr_journal_extent_of(object->log).end;
    if (history->heard == end) return WR_OK;
    recent_times recent;
    WR_TRY(read_recent(object, end, &recent, err));
    int64_t known = history->reached;
    while (known < recent.reached &&
           !atomic_compare_exchange_weak(&history->reached, &known, recent.reached)) {
    }
    if (recent.last != INT64_MIN) history->last = recent.last;
    history->heard = end;
    return WR_OK;
}

// The times that history holds.
typedef struct {
    int64_t from;
    int64_t wild; // past this
} span;

static wr_status find_span(wr_object *object, span *out, wr_error *err) {
    const bool has_time = object->history.time_kind != WR_NULL;
    if (has_time) WR_TRY(hear(object, err));
    const int64_t reached = has_time ? object->history.reached : now_us(object);
    const int64_t length = in_ticks(object, object->retain_us);
    *out = reached == INT64_MIN
               ? (span){INT64_MIN, INT64_MAX}
               : (span){wr_add_clamped(reached, -length), wr_add_clamped(reached, length)};
    return WR_OK;
}

// Moves *start past the records that are old. One with a wild time goes with the next.
static wr_status pass_old(wr_object *object, span kept, uint64_t *start, wr_error *err) {
    uint64_t known = object->history.start;
    *start = WR_MAX(*start, known);
    if (kept.from == INT64_MIN) return WR_OK;
    wr_journal_reader *reader;
    WR_TRY(open_from(object, *start, NULL, NULL, &reader, err));
    wr_status status;
    wr_journal_record record;
    bool found;
    size_t wild_run = 0;
    while ((status = wr_journal_read(reader, &record, &found, err)) == WR_OK && found) {
        if (record.time == INT64_MIN) continue;
        if (record.time >= kept.from && (record.time <= kept.wild || ++wild_run > WILD_RUN_MAX))
            break;
        if (record.time >= kept.from) continue;
        *start = record.place + 1;
        wild_run = 0;
    }
    wr_journal_reader_close(reader);
    while (known < *start &&
           !atomic_compare_exchange_weak(&object->history.start, &known, *start)) {
    }
    return status;
}

// ---- Where a query starts, and what it misses

// A search of the log stops at the first wild time, which would rule out every window up to it.
static wr_status open_history(wr_object *object, void (*wake)(void *), void *context,
                              wr_journal_reader **out, int64_t *missed, wr_error *err) {
    span kept;
    uint64_t sought;
    WR_TRY(find_span(object, &kept, err));
    WR_TRY(wr_journal_seek(object->log, kept.from, &sought, missed, err));
    uint64_t start = sought;
    if (wr_journal_extent_of(object->log).largest_time > kept.wild)
        WR_TRY(pass_old(object, kept, &start, err));
    WR_TRY(open_from(object, start, wake, context, out, err));
    if (wr_journal_reader_place(*out) == sought && *missed <= kept.wild) return WR_OK;
    WR_TRY(find_span(object, &kept, err)); // by which the log may just have been trimmed
    *missed = *missed <= kept.wild ? WR_MAX(*missed, kept.from) : kept.from;
    return WR_OK;
}

static bool is_far_past(const wr_object *object, int64_t time, int64_t usual) {
    return time > wr_add_clamped(usual, in_ticks(object, WILD_LEAP_US));
}

static bool may_have_wild_time(const wr_object *object) {
    const wr_kind kind = object->history.time_kind;
    return (kind == WR_TIMESTAMP || kind == WR_DATE) &&
           is_far_past(object, wr_journal_extent_of(object->log).largest_time,
                       in_ticks(object, now_us(object)));
}

static wr_status open_end(wr_object *object, void (*wake)(void *), void *context,
                          wr_journal_reader **out, int64_t *missed, wr_error *err) {
    WR_TRY(wr_journal_reader_open(object->log, UINT64_MAX, wake, context, out, err));
    *missed = wr_journal_extent_of(object->log).largest_time;
    if (!may_have_wild_time(object)) return WR_OK;
    WR_TRY(hear(object, err));
    const int64_t reached = object->history.reached, last = object->history.last;
    if (reached != INT64_MIN && is_far_past(object, *missed, WR_MAX(reached, last)))
        *missed = WR_MAX(reached, last);
    return WR_OK;
}

static bool has_arrival_time(const wr_object *object) {
    const wr_admission *rules = object->intake ? &object->intake->rules : NULL;
    for (uint32_t i = 0; rules && i < rules->all.count; i++) {
        if (rules->columns[i].source.kind == WR_COLUMN_ARRIVAL_TIME) return true;
    }
    return false;
}

static wr_status read_late_start(wr_object *object, int64_t *missed, wr_error *err) {
    wr_journal_reader *reader;
    WR_TRY(wr_journal_reader_open(object->log, 0, NULL, NULL, &reader, err));
    wr_journal_record first;
    bool found;
    const wr_status status = wr_journal_read(reader, &first, &found, err);
    if (status == WR_OK && found && first.kind == WR_RECORD_MISSED) *missed = first.time;
    wr_journal_reader_close(reader);
    return status;
}

static wr_status open_for_query(wr_object *object, bool reads_history, void (*wake)(void *),
                                void *context, wr_journal_reader **out, wr_missed *missed,
                                wr_error *err) {
    int64_t time;
    WR_TRY((reads_history ? open_history : open_end)(object, wake, context, out, &time, err));
    const bool may_start_late = object->job && object->history.time_kind != WR_NULL;
    if (may_start_late && !wr_journal_reader_place(*out))
        WR_TRY(read_late_start(object, &time, err));
    uint64_t rows = wr_journal_reader_rows(*out);
    if (!rows && may_start_late && time != INT64_MIN) rows = 1; // at least, that it never had
    if (!rows) return WR_OK;
    recent_times recent = {.arrival_us = now_us(object)};
    if (has_arrival_time(object))
        WR_TRY(read_recent(object, wr_journal_reader_place(*out), &recent, err));
    *missed = (wr_missed){rows, recent.arrival_us,
                          object->history.time_kind == WR_NULL ? INT64_MIN : time};
    return WR_OK;
}

static wr_status read_from(wr_object *object, bool reads_history, void (*wake)(void *context),
                           void *context, wr_journal_reader **out, wr_missed *missed,
                           wr_error *err) {
    *out = NULL;
    *missed = (wr_missed){0};
    const wr_status status = open_for_query(object, reads_history, wake, context, out, missed, err);
    if (status == WR_OK) return WR_OK;
    wr_journal_reader_close(*out);
    *out = NULL;
    return status;
}

wr_status wr_history_read(wr_object *object, void (*wake)(void *context), void *context,
                          wr_journal_reader **out, wr_missed *missed, wr_error *err) {
    return read_from(object, object->retain_us != 0, wake, context, out, missed, err);
}

wr_status wr_history_read_from_now(wr_object *object, void (*wake)(void *context), void *context,
                                   wr_journal_reader **out, wr_missed *missed, wr_error *err) {
    return read_from(object, false, wake, context, out, missed, err);
}

wr_status wr_history_trim(wr_object *object, wr_error *err) {
    if (object->intake && object->intake->keys)
        WR_TRY(wr_idempotency_trim(object->intake->keys, err));
    const wr_journal_extent extent = wr_journal_extent_of(object->log);
    uint64_t start = extent.end;
    if (atomic_exchange(&object->history.end_at_trim, extent.end) != extent.end &&
        extent.bytes < BUSY_BYTES_MIN)
        return WR_OK;
    if (!object->retain_us) {
        if (may_have_wild_time(object)) WR_TRY(hear(object, err));
        return wr_journal_trim(object->log, start, err);
    }
    span kept;
    WR_TRY(find_span(object, &kept, err));
    start = 0;
    WR_TRY(pass_old(object, kept, &start, err));
    return wr_journal_trim(object->log, start, err);
}
