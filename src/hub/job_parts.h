// What the files of a job share.
//
// A job reads its logs up to a horizon, which is a commit, and moves that on when it has got there.
// So it often stands between two commits in all of them at once, which is when a view is published.
#ifndef WR_JOB_PARTS_H
#define WR_JOB_PARTS_H

#include "hub/job.h"
#include "hub/parts.h"
#include "hub/query.h"

// Keeps a log from where the checkpoint on disk has got to, even once the job has failed.
typedef struct {
    wr_object *object;
    wr_journal_reader *reader; // NULL once nothing more will be read
    uint64_t next_place;       // in the checkpoint that is being written; UINT64_MAX for none
} wr_hold;

typedef struct wr_job_waiter {
    struct wr_job_waiter *next;
    wr_waker *waker;
} wr_job_waiter;

typedef struct wr_job {
    wr_keeper keeper; // first, so that one is the other
    wr_object *object;
    wr_edition *edition; // until it is planned
    WR_ARRAY(wr_hold) holds;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_dropped;
    _Atomic uint64_t
        fence; // the last commit that it may read; UINT64_MAX until it is to be stopped

    // Of a sink, whose writes to a pipe end when it is stopped.
    wr_system system;
    wr_waker stopper;

    // The thread's own.
    struct wr_view_writer *view;
    struct wr_outbox *outbox;
    uint64_t checkpoint; // the number of the last
    bool has_settled;    // since it started, it has once had nothing left to read
    int64_t pause_us;    // before its last retry; 0 once a checkpoint has succeeded
    int64_t stats_due_us;
    bool has_newer_stats;

    pthread_mutex_t lock; // guards the rest; the thread reads `query` without it
    wr_hub_query *query;
    wr_job_figures figures;
    wr_buffer stats, plan;
    bool has_started, is_stopping, writes_pipe;
    uint64_t wanted_commit;
    uint64_t checkpoints_asked, checkpoints_served;
    wr_job_waiter *waiters;
    wr_waker *pause; // while it waits to retry
} wr_job;

// ---- job.c

bool wr_job_holds(const wr_object *object, uint64_t log);
void wr_job_let_go(wr_job *job, wr_hold *hold);

// ---- job_check.c

typedef enum { WR_FILLS_FILE, WR_FILLS_CONTENTS, WR_FILLS_LOG } wr_job_kind;

static inline wr_job_kind wr_job_kind_of(const wr_object *object) {
    return object->statement->kind == WR_AST_SINK ? WR_FILLS_FILE
           : object->statement->is_materialized   ? WR_FILLS_CONTENTS
                                                  : WR_FILLS_LOG;
}

// Makes the object's standing query, which is yet to be planned. The spec has no `ast`.
WR_MUST_USE wr_status wr_job_create_query(wr_query_spec spec, wr_hub_query **out, wr_error *err);

const wr_node_plan *wr_sink_of_plan(const wr_plan *plan);
wr_schema wr_job_columns(const wr_object *object, const wr_plan *plan);

// ---- job_run.c

void *wr_job_work(void *context);

// ---- job_retry.c

bool wr_job_may_retry(const wr_error *failure);

// On its thread, once it has failed. Makes it ready to start again, unless it is being stopped.
bool wr_job_await_retry(wr_job *job);

// ---- job_watch.c

// Under the job's lock, when what they wait for may have changed.
void wr_job_wake_waiters(wr_job *job);

// Gives a job that is fenced a moment to work through the commits before that.
void wr_job_drain(wr_job *job);

void wr_job_end(wr_job *job, const wr_error *failure); // which may be NULL

// ---- job_folder.c

// It takes no signals, and has room for the deepest SQL.
WR_MUST_USE wr_status wr_start_thread(pthread_t *thread, void *(*run)(void *), void *context,
                                      wr_error *err);

// Or NULL for want of memory.
const char *wr_job_folder(const wr_object *object, wr_arena *arena);

// Makes the folder that holds them all.
WR_MUST_USE wr_status wr_make_room_for_folders(wr_hub *hub, wr_error *err);

// What cannot be removed is left for the next start.
void wr_remove_job_folder(const wr_object *object);
void wr_remove_stray_folders(wr_hub *hub);

#endif
