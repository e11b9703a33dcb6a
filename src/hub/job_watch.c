// What other threads ask of a job.
#include "hub/job_parts.h"
#include "hub/log_supply.h"

enum { DRAIN_US = 2 * 1000 * 1000 };

void wr_job_wake_waiters(wr_job *job) {
    for (wr_job_waiter *waiter = job->waiters; waiter; waiter = waiter->next)
        wr_waker_wake(waiter->waker);
}

void wr_job_end(wr_job *job, const wr_error *failure) {
    pthread_mutex_lock(&job->lock);
    const bool is_news = !job->is_stopping;
    if (is_news) job->figures.state = failure ? WR_JOB_FAILED : WR_JOB_FINISHED;
    if (is_news && failure) job->figures.failure = *failure;
    job->figures.failure.at = (wr_str){0};
    wr_job_wake_waiters(job);
    pthread_mutex_unlock(&job->lock);
    if (is_news && failure)
        wr_hub_notify(job->object->hub, WR_WARNING, "%s has failed: %s.%s%s",
                      wr_quote(job->object->statement->name.text).text, failure->message,
                      *failure->hint ? " " : "", failure->hint);
}

// ---- Figures

void wr_job_figures_of(const wr_object *object, wr_job_figures *out) {
    wr_job *job = object->job;
    pthread_mutex_lock(&job->lock);
    *out = job->figures;
    if (job->query) {
        pthread_mutex_lock(&job->query->lock);
        out->lag_bytes = wr_hub_query_lag(job->query);
        pthread_mutex_unlock(&job->query->lock);
        out->memory_bytes = job->query->query->budget.used;
    }
    for (size_t i = 0; (!job->query || out->state == WR_JOB_STARTING) && i < job->holds.count;
         i++) {
        const wr_hold *hold = &job->holds.items[i];
        if (hold->reader) out->lag_bytes += wr_journal_extent_of(hold->object->log).bytes;
    }
    pthread_mutex_unlock(&job->lock);
}

static void write_json(wr_job *job, const wr_buffer *json, wr_buffer *out) {
    pthread_mutex_lock(&job->lock);
    wr_buffer_add(out,
                  json->size && !json->failed ? wr_str_trim(wr_buffer_str(json)) : WR_STR("null"));
    pthread_mutex_unlock(&job->lock);
}

void wr_job_write_stats(const wr_object *object, wr_buffer *out) {
    write_json(object->job, &object->job->stats, out);
}

void wr_job_write_plan(const wr_object *object, wr_buffer *out) {
    write_json(object->job, &object->job->plan, out);
}

// ---- Waiting

typedef struct {
    weir_statement *statement; // whose query's waker it waits on
    uint64_t commit, checkpoint;
    bool is_lenient;
} request;

static wr_status refuse(const wr_job *job, wr_error *err) {
    const wr_quoted name = wr_quote(job->object->statement->name.text);
    if (!job->has_started) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "55000",
                         "%s has no rows until its definition has been committed", name.text);
        wr_error_hint(err, "Put COMMIT before this statement.");
    } else if (job->is_stopping) {
        (void)WR_FAIL_AS(err, WR_FAILED, "40001", "%s was replaced or dropped meanwhile",
                         name.text);
        wr_error_hint(err, "Try again.");
    } else {
        (void)WR_FAIL_AS(err, WR_FAILED, "55000", "%s has failed, and is out of date: %.500s",
                         name.text, job->figures.failure.message);
        wr_error_hint(err, "%s",
                      wr_job_may_retry(&job->figures.failure)
                          ? job->figures.failure.hint
                          : "Replace it or drop it. It is also tried again at a restart.");
    }
    return err->status;
}

// Under the lock, as are the next three.
static bool is_met(const wr_job *job, const request *asked) {
    return (job->figures.state == WR_JOB_RUNNING && job->figures.commit >= asked->commit &&
            job->checkpoints_served >= asked->checkpoint) ||
           job->figures.state == WR_JOB_FINISHED || job->writes_pipe;
}

// One that the session has only just defined cannot start until that commits.
static bool is_hopeless(const wr_job *job, const request *asked) {
    return job->is_stopping || job->figures.state == WR_JOB_FAILED ||
           (!job->has_started && asked->statement->session->draft);
}

static void start_waiting(wr_job *job, wr_job_waiter *waiter, const request *asked) {
    waiter->next = job->waiters;
    job->waiters = waiter;
    job->wanted_commit = WR_MAX(job->wanted_commit, asked->commit);
    if (job->query && !is_met(job, asked)) wr_waker_wake(&job->query->query->waker);
}

static void stop_waiting(wr_job *job, const wr_job_waiter *waiter) {
    wr_job_waiter **link = &job->waiters;
    while (*link != waiter) link = &(*link)->next;
    *link = waiter->next;
}

static wr_status await(wr_job *job, const request *asked, wr_error *err) {
    wr_system *system = &job->object->hub->engine->system;
    wr_job_waiter waiter = {.waker = &asked->statement->query->waker};
    wr_status status = WR_OK;
    pthread_mutex_lock(&job->lock);
    start_waiting(job, &waiter, asked);
    while (status == WR_OK && !is_met(job, asked)) {
        if (is_hopeless(job, asked)) {
            if (!asked->is_lenient) status = refuse(job, err);
            break;
        }
        pthread_mutex_unlock(&job->lock);
        bool is_woken;
        status = wr_statement_check_cancelled(asked->statement, err);
        if (status == WR_OK) system->wait(system, &waiter.waker->file, &is_woken, 1, -1);
        wr_waker_clear(waiter.waker);
        pthread_mutex_lock(&job->lock);
    }
    stop_waiting(job, &waiter);
    pthread_mutex_unlock(&job->lock);
    return status;
}

// One that is far behind, or stuck, must not hold up the statement that stops it.
void wr_job_drain(wr_job *job) {
    wr_system *system = &job->object->hub->engine->system;
    const request asked = {.commit = atomic_load(&job->fence)};
    const int64_t end_us = system->steady_clock_us(system) + DRAIN_US;
    wr_waker waker;
    wr_error ignored;
    if (asked.commit == UINT64_MAX || wr_waker_open(&waker, &ignored) != WR_OK) return;
    wr_job_waiter waiter = {.waker = &waker};
    pthread_mutex_lock(&job->lock);
    start_waiting(job, &waiter, &asked);
    for (int64_t left_us = DRAIN_US;
         left_us > 0 && !is_met(job, &asked) && job->figures.state != WR_JOB_FAILED;
         left_us = end_us - system->steady_clock_us(system)) {
        pthread_mutex_unlock(&job->lock);
        bool is_woken;
        system->wait(system, &waker.file, &is_woken, 1, left_us);
        wr_waker_clear(&waker);
        pthread_mutex_lock(&job->lock);
    }
    stop_waiting(job, &waiter);
    pthread_mutex_unlock(&job->lock);
    wr_waker_close(&waker);
}

// What the jobs above it publish is a later commit.
static wr_status catch_up(wr_job *job, request *asked, wr_error *err) {
    for (size_t i = 0; i < job->holds.count; i++) {
        wr_job *above = job->holds.items[i].object->job;
        if (above) WR_TRY(catch_up(above, asked, err));
    }
    asked->commit = wr_journal_last_commit(job->object->hub->journal);
    return await(job, asked, err);
}

wr_status wr_job_catch_up(wr_object *object, weir_statement *statement, wr_error *err) {
    return catch_up(object->job, &(request){.statement = statement}, err);
}

wr_status wr_job_checkpoint(wr_object *object, weir_statement *statement, wr_error *err) {
    wr_job *job = object->job;
    request asked = {.statement = statement, .is_lenient = true};
    weir_query *waiting = NULL;
    wr_status status = wr_query_create(object->hub->engine, &waiting, err);
    if (status == WR_OK) {
        wr_statement_set_query(statement, waiting);
        status = catch_up(job, &asked, err);
        pthread_mutex_lock(&job->lock);
        asked.checkpoint = ++job->checkpoints_asked;
        pthread_mutex_unlock(&job->lock);
        if (status == WR_OK) status = await(job, &asked, err);
        wr_statement_set_query(statement, NULL);
    }
    weir_query_close(waiting);
    return status;
}
