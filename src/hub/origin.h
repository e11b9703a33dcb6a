// Where a job began in the logs of rows that it reads. It is saved with the definition, so the job
// starts there even if it crashed before its first checkpoint. docs/state-format/jobs.md has the
// bytes.
#ifndef WR_ORIGIN_OF_JOB_H
#define WR_ORIGIN_OF_JOB_H

#include "connect/supply.h"
#include "hub/hub.h"

typedef struct {
    uint64_t log, place;
    wr_missed missed;
} wr_starting_point;

// What comes before the starting points: the last commit, and what wr_job_check() found.
void wr_origin_put_head(wr_buffer *out, const wr_object *object, uint64_t commit);
void wr_origin_put(wr_buffer *out, const wr_starting_point *point);

// At a restart, which plans nothing: gives the object back what wr_job_check() found.
WR_MUST_USE wr_status wr_origin_restore(wr_object *object, wr_error *err);

uint64_t wr_origin_commit(wr_str origin);

// False if it has none for that log, or is damaged.
bool wr_origin_find(wr_str origin, uint64_t log, wr_starting_point *out);

#endif
