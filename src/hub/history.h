// What `retain` keeps of a log of rows, and so where a new query starts.
//
// A record's `time` is the largest of its rows, INT64_MIN if none has one, or the clock's if the
// object has no time. History is measured back from the time that two records in succession have
// reached, so that one wild timestamp erases nothing.
#ifndef WR_HISTORY_H
#define WR_HISTORY_H

#include "connect/supply.h"
#include "hub/hub.h"

// When the object is opened. `time_kind` is that of its time column; WR_NULL if it has none, or if
// that is arrival_time(). Refuses a `retain` that does not go with it.
WR_MUST_USE wr_status wr_history_open(wr_object *object, wr_kind time_kind, wr_error *err);

// The two latest times among the rows of one commit. Start with WR_NO_TIMES.
typedef struct {
    int64_t latest, second;
} wr_latest_times;

#define WR_NO_TIMES ((wr_latest_times){INT64_MIN, INT64_MIN})

// Takes in the live rows, and returns the `time` of their record. `times` is NULL if the object
// goes by the clock.
int64_t wr_history_time_of(const wr_object *object, const wr_batch *rows, const wr_vector *times,
                           wr_latest_times *seen);

// History is cut only between records, so a record's rows span at most one such slice of `retain`.
enum { WR_HISTORY_SLICES = 64 };

// Where each record ends, among the live rows of a batch.
typedef struct {
    uint32_t count;
    uint32_t ends[WR_HISTORY_SLICES + 3]; // besides, the old rows, the edge and the latest time
} wr_history_parts;

// `times` is as above.
void wr_history_divide(const wr_object *object, const wr_batch *rows, const wr_vector *times,
                       wr_history_parts *out);

// After a commit's last rows: adds a record that vouches for their time, if that is of use.
WR_MUST_USE bool wr_history_vouch(const wr_object *object, wr_latest_times seen, wr_commit *commit);

// Before a view's first rows: commits a record of the latest time that it could have given, had it
// not missed some of its input. Does nothing with INT64_MIN, or if the log has begun.
WR_MUST_USE wr_status wr_history_start_late(wr_object *object, int64_t missed, wr_budget *budget,
                                            wr_error *err);

// Opens a reader where a new query starts, which is the end if the object retains nothing. See
// wr_journal_reader_open() for `wake`.
WR_MUST_USE wr_status wr_history_read(wr_object *object, void (*wake)(void *context), void *context,
                                      wr_journal_reader **out, wr_missed *missed, wr_error *err);

// The same, at the end whatever it retains.
WR_MUST_USE wr_status wr_history_read_from_now(wr_object *object, void (*wake)(void *context),
                                               void *context, wr_journal_reader **out,
                                               wr_missed *missed, wr_error *err);

// Frees the records that neither `retain` nor a reader needs, and idempotency keys that are old.
WR_MUST_USE wr_status wr_history_trim(wr_object *object, wr_error *err);

#endif
