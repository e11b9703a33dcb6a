// The standing query of an object, on a thread of its own. parts.h has its life.
#ifndef WR_JOB_H
#define WR_JOB_H

#include "hub/session.h"

typedef enum { WR_JOB_STARTING, WR_JOB_RUNNING, WR_JOB_FINISHED, WR_JOB_FAILED } wr_job_state;

// ---- For any thread, of an object that has a job

typedef struct {
    wr_job_state state;
    wr_error failure; // if it has failed
    wr_counts counts;
    uint64_t commit;          // the last that it has caught up with
    uint64_t lag_bytes;       // in the logs that it reads
    uint64_t memory_bytes;    // that it holds now
    int64_t started_at_us;    // on the wall clock, as is the next
    int64_t checkpoint_at_us; // or 0
    uint64_t state_bytes;
    int64_t watermark_us; // the least of its inputs' times, or WR_NO_WATERMARK

    // From a commit until the job has worked through it. Of commits that it takes together, the
    // oldest is the sample.
    uint64_t latency_count, latency_sum_us, latency_max_us;
} wr_job_figures;

void wr_job_figures_of(const wr_object *object, wr_job_figures *out);

// Each appends JSON, as weir_query_stats() and weir_query_explain() give it, or null. The
// statistics are a second old at most, unless the job is stuck.
void wr_job_write_stats(const wr_object *object, wr_buffer *out);
void wr_job_write_plan(const wr_object *object, wr_buffer *out);

// Waits until its results, and first those of the jobs that it reads, show all that has been
// committed. Fails if one has failed. The statement can be cancelled meanwhile.
WR_MUST_USE wr_status wr_job_catch_up(wr_object *object, weir_statement *statement, wr_error *err);

// Likewise, and then until a checkpoint covers them. One that has failed is passed over.
WR_MUST_USE wr_status wr_job_checkpoint(wr_object *object, weir_statement *statement,
                                        wr_error *err);

#endif
