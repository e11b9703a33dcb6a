#include "hub/interrupt.h"

#include <signal.h>
#include <time.h>

// Under the hub's lock.
struct wr_alarm {
    wr_hub *hub;
    pthread_t thread;
    pthread_cond_t changed;
    int64_t due_us;
    bool stops;
};

// Returns the next deadline.
static int64_t interrupt_overdue(wr_hub *hub, int64_t now_us) {
    int64_t due_us = INT64_MAX;
    for (weir_session *session = hub->sessions; session; session = session->next) {
        pthread_mutex_lock(&session->lock);
        const int64_t deadline_us = session->running ? session->running->deadline_us : 0;
        if (deadline_us > now_us) {
            due_us = WR_MIN(due_us, deadline_us);
        } else if (session->running && deadline_us) {
            wr_statement_interrupt(session->running, WR_BY_TIMEOUT);
        }
        pthread_mutex_unlock(&session->lock);
    }
    return due_us;
}

static void sleep_for(wr_alarm *alarm, int64_t length_us) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    const int64_t us = until.tv_nsec / 1000 + length_us;
    until = (struct timespec){until.tv_sec + us / WR_US_PER_SECOND, us % WR_US_PER_SECOND * 1000};
    pthread_cond_timedwait(&alarm->changed, &alarm->hub->lock, &until);
}

static void *keep_watch(void *context) {
    wr_alarm *alarm = context;
    wr_hub *hub = alarm->hub;
    wr_system *system = &hub->engine->system;
    pthread_mutex_lock(&hub->lock);
    while (!alarm->stops) {
        const int64_t now_us = system->steady_clock_us(system);
        alarm->due_us = interrupt_overdue(hub, now_us);
        if (alarm->due_us == INT64_MAX) {
            pthread_cond_wait(&alarm->changed, &hub->lock);
        } else {
            sleep_for(alarm, alarm->due_us - now_us);
        }
    }
    pthread_mutex_unlock(&hub->lock);
    return NULL;
}

static void destroy(wr_alarm *alarm) {
    pthread_cond_destroy(&alarm->changed);
    wr_free(&alarm->hub->engine->budget, alarm, sizeof *alarm);
}

wr_status wr_alarm_start(wr_hub *hub, wr_error *err) {
    wr_alarm *alarm = wr_alloc(&hub->engine->budget, sizeof *alarm);
    if (!alarm) return wr_error_no_memory(err);
    *alarm = (wr_alarm){.hub = hub, .due_us = INT64_MAX};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&alarm->changed, &steady);
    pthread_condattr_destroy(&steady);

    sigset_t all, before; // signals are for the program's own threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(&alarm->thread, NULL, keep_watch, alarm);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code) {
        destroy(alarm);
        return WR_FAIL_AS(err, WR_FAILED, "53000", "cannot start a thread");
    }
    hub->alarm = alarm;
    return WR_OK;
}

void wr_alarm_stop(wr_hub *hub) {
    wr_alarm *alarm = hub->alarm;
    if (!alarm) return;
    pthread_mutex_lock(&hub->lock);
    alarm->stops = true;
    pthread_cond_signal(&alarm->changed);
    pthread_mutex_unlock(&hub->lock);
    pthread_join(alarm->thread, NULL);
    destroy(alarm);
}

void wr_alarm_expect(wr_alarm *alarm, int64_t deadline_us) {
    pthread_mutex_lock(&alarm->hub->lock);
    if (deadline_us < alarm->due_us) pthread_cond_signal(&alarm->changed);
    pthread_mutex_unlock(&alarm->hub->lock);
}
