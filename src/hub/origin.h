// Where a job began in the logs of rows that it reads. It is saved with the definition, so the job
// starts there even if it crashed before its first checkpoint. docs/state-format/jobs.md has the
// bytes.
#ifndef WR_ORIGIN_OF_JOB_H
#define WR_ORIGIN_OF_JOB_H

#include "connect/supply.h"

typedef struct {
    uint64_t log, place;
    wr_missed missed;
} wr_starting_point;

// The first comes first: the last commit when the job was created.
void wr_origin_put_commit(wr_buffer *out, uint64_t commit);
void wr_origin_put(wr_buffer *out, const wr_starting_point *point);

uint64_t wr_origin_commit(wr_str origin);

// False if it has none for that log, or is damaged.
bool wr_origin_find(wr_str origin, uint64_t log, wr_starting_point *out);

#endif
