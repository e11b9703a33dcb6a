// A job's life: the places that it holds, and its thread.
#include "hub/history.h"
#include "hub/job_parts.h"
#include "hub/origin.h"
#include "hub/table.h"

typedef WR_ARRAY(const wr_object *) object_list;

static wr_budget *budget_of(const wr_object *object) {
    return &object->hub->engine->budget;
}

// Lists the logs that it may read, through the views that are expanded.
static bool list_holds(wr_job *job, const wr_object *user, object_list *seen) {
    wr_budget *budget = budget_of(user);
    for (size_t i = 0; i < user->uses.count; i++) {
        const wr_object_name *name = &user->uses.items[i];
        wr_object *used = wr_edition_find(job->edition, name->space, name->name);
        for (size_t j = 0; j < seen->count; j++) {
            if (seen->items[j] == used) used = NULL;
        }
        if (!used || used == job->object) continue;
        if (!WR_ARRAY_PUSH(budget, seen, used) ||
            !(used->log ? WR_ARRAY_PUSH(budget, &job->holds, (wr_hold){.object = used})
                        : list_holds(job, used, seen)))
            return false;
        if (used->log) wr_object_retain(used);
    }
    return true;
}

// A successor keeps the place of its predecessor, which may not have taken a checkpoint.
static wr_status add_starting_point(const wr_opening *opening, wr_object *input, wr_buffer *origin,
                                    wr_error *err) {
    wr_starting_point point;
    if (!opening->replaced || !wr_origin_find(opening->replaced->origin, input->id, &point) ||
        !wr_job_holds(opening->replaced, input->id)) {
        wr_journal_reader *reader;
        WR_TRY(wr_history_read(input, NULL, NULL, &reader, &point.missed, err));
        point.log = input->id;
        point.place = wr_journal_reader_place(reader);
        wr_journal_reader_close(reader);
    }
    wr_origin_put(origin, &point);
    return WR_OK;
}

static wr_status set_origin(const wr_opening *opening, const wr_job *job, wr_error *err) {
    wr_object *object = opening->object;
    wr_buffer origin = {.budget = budget_of(object)};
    wr_origin_put_head(&origin, object, wr_journal_last_commit(object->hub->journal));
    wr_status status = WR_OK;
    for (size_t i = 0; status == WR_OK && i < job->holds.count; i++) {
        wr_object *input = job->holds.items[i].object;
        if (!input->contents) status = add_starting_point(opening, input, &origin, err);
        if (input->contents && wr_table_has_pending(input))
            wr_origin_put(&origin, &(wr_starting_point){.log = input->id});
    }
    object->origin =
        (wr_str){wr_arena_text(&object->script->arena, wr_buffer_str(&origin)), origin.size};
    if (status == WR_OK && (origin.failed || !object->origin.data))
        status = wr_error_no_memory(err);
    wr_buffer_free(&origin);
    return status;
}

// It holds all that there is, until its thread has found out how much it needs.
static wr_status hold_from_first(wr_hold *hold, wr_error *err) {
    wr_journal_log *log = hold->object->log;
    for (;;) {
        const uint64_t first = wr_journal_extent_of(log).first;
        const wr_status status = wr_journal_reader_open(log, first, NULL, NULL, &hold->reader, err);
        if (status == WR_OK || wr_journal_extent_of(log).first == first) return status;
    }
}

// Read back, an input's arrival_time() is that of the commit.
static wr_kind time_kind_of(const wr_object *object) {
    if (object->time_column == WR_NONE) return WR_NULL;
    const wr_ast_expr *computed = object->declaration->columns.items[object->time_column].computed;
    const bool is_clock = computed && computed->kind == WR_AST_CALL &&
                          wr_name_equal(computed->name.text, WR_STR("arrival_time"));
    return is_clock ? WR_NULL : object->columns.fields[object->time_column].type.kind;
}

wr_status wr_job_open(const wr_opening *opening, wr_error *err) {
    wr_object *object = opening->object;
    wr_budget *budget = budget_of(object);
    wr_job *job = object->job = wr_alloc(budget, sizeof *job);
    if (!job) return wr_error_no_memory(err);
    *job = (wr_job){.object = object,
                    .edition = opening->edition,
                    .system = object->hub->engine->system,
                    .stopper.file = -1,
                    .fence = UINT64_MAX,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .stats.budget = budget,
                    .plan.budget = budget};
    object_list seen = {0};
    const bool is_listed = list_holds(job, object, &seen);
    WR_ARRAY_FREE(budget, &seen);
    job->edition = NULL;
    if (!is_listed) return wr_error_no_memory(err);
    for (size_t i = 0; i < job->holds.count; i++)
        WR_TRY(hold_from_first(&job->holds.items[i], err));
    if (!opening->statement) WR_TRY(wr_origin_restore(object, err));
    if (wr_job_kind_of(object) == WR_FILLS_LOG)
        WR_TRY(wr_history_open(object, time_kind_of(object), err));
    return opening->statement ? set_origin(opening, job, err) : WR_OK;
}

bool wr_job_holds(const wr_object *object, uint64_t log) {
    wr_job *job = object->job;
    if (!job) return false;
    bool holds = false;
    pthread_mutex_lock(&job->lock);
    for (size_t i = 0; i < job->holds.count; i++)
        holds |= job->holds.items[i].object->id == log && job->holds.items[i].reader;
    pthread_mutex_unlock(&job->lock);
    return holds;
}

void wr_job_start(wr_object *object) {
    wr_job *job = object->job;
    wr_system *system = &job->system;
    pthread_mutex_lock(&job->lock);
    job->has_started = true;
    job->figures.watermark_us = WR_NO_WATERMARK;
    job->figures.started_at_us = system->wall_clock_us(system);
    pthread_mutex_unlock(&job->lock);
    wr_error err;
    wr_status status = WR_OK;
    if (wr_job_kind_of(object) == WR_FILLS_FILE) status = wr_waker_open(&job->stopper, &err);
    system->give_up = &job->stopper.file;
    job->edition = wr_hub_edition(object->hub);
    if (status == WR_OK) status = wr_start_thread(&job->thread, wr_job_work, job, &err);
    job->has_thread = status == WR_OK;
    if (!job->has_thread) wr_job_end(job, &err);
}

// A materialized view's successor gives the same rows, or starts over.
void wr_job_fence(wr_object *object, bool is_up) {
    wr_job *job = object->job;
    if (wr_job_kind_of(object) == WR_FILLS_CONTENTS) return;
    atomic_store(&job->fence, is_up ? wr_journal_last_commit(object->hub->journal) : UINT64_MAX);
    pthread_mutex_lock(&job->lock);
    if (job->query) wr_waker_wake(&job->query->query->waker);
    pthread_mutex_unlock(&job->lock);
}

// A job ends its round first, for a last checkpoint; but a round of a large join may take hours.
static void await_thread(wr_job *job) {
    enum { STOP_GRACE_S = 2 };
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec +=
        job->is_dropped && wr_job_kind_of(job->object) != WR_FILLS_FILE ? 0 : STOP_GRACE_S;
    if (pthread_timedjoin_np(job->thread, NULL, &deadline) == 0) return;
    pthread_mutex_lock(&job->lock);
    if (job->query) wr_waker_abandon(&job->query->query->waker);
    pthread_mutex_unlock(&job->lock);
    pthread_join(job->thread, NULL);
}

void wr_job_stop(wr_object *object, wr_stop_reason reason) {
    wr_job *job = object->job;
    if (reason == WR_STOP_REPLACED || wr_job_kind_of(object) == WR_FILLS_FILE) wr_job_drain(job);
    job->is_dropped = reason == WR_STOP_DROPPED;
    pthread_mutex_lock(&job->lock);
    job->is_stopping = true;
    if (job->pause) wr_waker_wake(job->pause);
    if (job->query) weir_query_cancel(job->query->query);
    wr_job_wake_waiters(job);
    pthread_mutex_unlock(&job->lock);
    if (job->stopper.file >= 0) wr_waker_cancel(&job->stopper);
    if (job->has_thread) await_thread(job);
    job->has_thread = false;
    wr_edition_release(job->edition);
    job->edition = NULL;
    wr_waker_close(&job->stopper);
    for (size_t i = 0; i < job->holds.count; i++) wr_job_let_go(job, &job->holds.items[i]);
    if (reason == WR_STOP_DROPPED) wr_remove_job_folder(object);
}

void wr_job_let_go(wr_job *job, wr_hold *hold) {
    pthread_mutex_lock(&job->lock);
    wr_journal_reader *reader = hold->reader;
    hold->reader = NULL;
    pthread_mutex_unlock(&job->lock);
    wr_journal_reader_close(reader);
}

void wr_job_close(wr_object *object) {
    wr_job *job = object->job;
    if (!job) return;
    for (size_t i = 0; i < job->holds.count; i++) {
        wr_journal_reader_close(job->holds.items[i].reader);
        wr_object_release(job->holds.items[i].object);
    }
    WR_ARRAY_FREE(budget_of(object), &job->holds);
    wr_buffer_free(&job->stats);
    wr_buffer_free(&job->plan);
    pthread_mutex_destroy(&job->lock);
    wr_free(budget_of(object), job, sizeof *job);
    object->job = NULL;
}
