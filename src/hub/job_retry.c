// A job that has found the disk full waits, and then starts again from its checkpoint, as it would
// at a restart. Other failures would only happen again.
#include "base/calendar.h"
#include "engine/sqlstate.h"
#include "hub/job_parts.h"

enum { PAUSE_US_MIN = WR_US_PER_SECOND / 2, PAUSE_US_MAX = 16 * WR_US_PER_SECOND };

bool wr_job_may_retry(const wr_error *failure) {
    return strcmp(wr_sqlstate(failure), "53100") == 0;
}

// Says whether it passed without the job being stopped.
static bool pause_for(wr_job *job, int64_t pause_us) {
    wr_system *system = &job->system;
    wr_waker waker;
    wr_error ignored;
    if (wr_waker_open(&waker, &ignored) != WR_OK) return false;
    const int64_t end_us = system->steady_clock_us(system) + pause_us;
    pthread_mutex_lock(&job->lock);
    job->pause = &waker;
    while (!job->is_stopping && pause_us > 0) {
        pthread_mutex_unlock(&job->lock);
        bool is_woken;
        system->wait(system, &waker.file, &is_woken, 1, pause_us);
        pause_us = end_us - system->steady_clock_us(system);
        pthread_mutex_lock(&job->lock);
    }
    job->pause = NULL;
    const bool has_passed = !job->is_stopping;
    pthread_mutex_unlock(&job->lock);
    wr_waker_close(&waker);
    return has_passed;
}

static bool has_object(const wr_edition *edition, const wr_object *object) {
    for (size_t i = 0; i < edition->object_count; i++) {
        if (edition->objects[i] == object) return true;
    }
    return false;
}

bool wr_job_await_retry(wr_job *job) {
    job->pause_us = WR_MIN(WR_MAX(2 * job->pause_us, PAUSE_US_MIN), PAUSE_US_MAX);
    if (!pause_for(job, job->pause_us)) return false;
    job->edition = wr_hub_edition(job->object->hub);
    if (!has_object(job->edition, job->object)) return false; // it is about to be stopped
    job->has_settled = false;
    pthread_mutex_lock(&job->lock);
    job->figures.state = WR_JOB_STARTING;
    job->figures.commit = 0;
    job->figures.started_at_us = job->system.wall_clock_us(&job->system);
    wr_buffer_free(&job->plan);
    pthread_mutex_unlock(&job->lock);
    return true;
}
