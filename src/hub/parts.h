// The life of an object's parts: its intake, its contents and its job. The definitions call these,
// one thread at a time but for `close`, and only for an object that has such a part.
//
//   1. wr_job_check(), for every object. Then it is given its id, `stored` and `log`. At a restart
//      it has those and its columns already, and is not checked.
//   2. Each `open`: intake, contents, job. The definition may yet be abandoned, so this changes
//      nothing that others can see; but later statements of the request may write to the object.
//   3. wr_job_start(), once the definition is on disk, and oldest object first.
//   4. wr_job_stop(), of one that has started, newest first, and before its successor starts.
//   5. Each `close`, in reverse, on any thread, when nobody has the object any more; also after an
//      `open` that failed, if that left the part there.
//
// Whatever depends on a replaced object is replaced too, by a new object with the same SQL.
#ifndef WR_PARTS_H
#define WR_PARTS_H

#include "hub/session.h"

typedef struct {
    wr_object *object;
    wr_edition *edition;       // ends with the object. A part that keeps it lets go when it stops
    weir_statement *statement; // that defines it, for notes and cancelling; NULL at a restart

    // Its predecessor, which still runs, or NULL. In `open` it is NULL unless the two have one id,
    // and so one log, one state folder and the same `stored`.
    wr_object *replaced;

    bool starts_over; // set by wr_job_check() if what the predecessor stored would be wrong now
} wr_opening;

typedef enum { WR_STOP_CLOSING, WR_STOP_REPLACED, WR_STOP_DROPPED } wr_stop_reason;

// Plans the definition as far as its kind allows, and sets object->columns, in the arena of its
// script. Of a stream or table, `stored` is already set.
WR_MUST_USE wr_status wr_job_check(wr_opening *opening, wr_error *err);

// ---- Of a stream or table with no path or connector

WR_MUST_USE wr_status wr_intake_open(const wr_opening *opening, wr_error *err);
void wr_intake_close(wr_object *object);

// ---- Of such a table, or a materialized view

WR_MUST_USE wr_status wr_contents_open(const wr_opening *opening, wr_error *err);
void wr_contents_close(wr_object *object);

// ---- Of a sink, a materialized view, or a view or input that retains

// Holds its place in each log that it reads. Unless this is a restart, which has loaded it, sets
// object->origin, in the arena of its script.
WR_MUST_USE wr_status wr_job_open(const wr_opening *opening, wr_error *err);

// One that cannot start shows as failed.
void wr_job_start(wr_object *object);

// Before a commit that would replace or drop it: keeps it from reading that commit and later ones.
// If the commit fails, the fence is taken down again.
void wr_job_fence(wr_object *object, bool is_up);

// Waits for its thread. If it is dropped, removes its state folder; otherwise checkpoints.
void wr_job_stop(wr_object *object, wr_stop_reason reason);
void wr_job_close(wr_object *object);

#endif
