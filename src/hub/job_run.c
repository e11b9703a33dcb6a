// A job's thread.
#include "hub/definitions.h"
#include "hub/job_parts.h"
#include "hub/log_supply.h"
#include "hub/outbox.h"
#include "hub/view.h"

static wr_network *network_of(const wr_job *job) {
    return job->query->query->network;
}

static const wr_log_supply *supply_of(const wr_job *job, const wr_hold *hold) {
    for (size_t i = 0; i < job->query->supplies.count; i++) {
        const wr_log_supply *supply = job->query->supplies.items[i];
        if (supply->object->id == hold->object->id && supply->is_open && supply->reader)
            return supply;
    }
    return NULL;
}

// ---- Checkpoints

static bool is_settled(const wr_job *job) {
    return wr_hub_query_is_at_horizon(job->query) &&
           (job->has_settled || wr_network_is_drained(network_of(job)));
}

static bool allows(wr_keeper *keeper) {
    const wr_job *job = (wr_job *)keeper;
    for (size_t i = 0; i < job->query->supplies.count; i++) {
        if (job->query->supplies.items[i]->is_unrepeatable) return false;
    }
    return !job->is_dropped && (!job->view || is_settled(job));
}

static void note_places(wr_job *job) {
    for (size_t i = 0; i < job->holds.count; i++) {
        wr_hold *hold = &job->holds.items[i];
        const wr_log_supply *supply = supply_of(job, hold);
        hold->next_place = supply ? supply->saved_place : UINT64_MAX;
    }
}

static void move_holds(wr_job *job) {
    for (size_t i = 0; i < job->holds.count; i++) {
        wr_hold *hold = &job->holds.items[i];
        if (hold->next_place == UINT64_MAX) wr_job_let_go(job, hold);
        if (hold->reader) wr_journal_reader_hold(hold->reader, hold->next_place);
    }
}

static wr_status prepare(wr_keeper *keeper, wr_str *note, wr_error *err) {
    wr_job *job = (wr_job *)keeper;
    note_places(job);
    job->checkpoint++;
    if (job->view) return wr_view_writer_mark(job->view, job->checkpoint, err);
    return job->outbox ? wr_outbox_prepare(job->outbox, note, err) : WR_OK;
}

static wr_status confirm(wr_keeper *keeper, wr_error *err) {
    wr_job *job = (wr_job *)keeper;
    move_holds(job);
    job->pause_us = 0;
    job->has_newer_stats = true;
    pthread_mutex_lock(&job->lock);
    job->figures.checkpoint_at_us = job->system.wall_clock_us(&job->system);
    pthread_mutex_unlock(&job->lock);
    if (job->view) return wr_view_writer_compact(job->view, err);
    return job->outbox ? wr_outbox_confirm(job->outbox, err) : WR_OK;
}

// ---- Starting

static wr_status create_query(wr_job *job, wr_error *err) {
    wr_hub_query *query;
    WR_TRY(wr_job_create_query((wr_query_spec){.edition = job->edition, .object = job->object},
                               &query, err));
    job->keeper = (wr_keeper){allows, prepare, confirm};
    query->fence = &job->fence;
    query->query->keeper = &job->keeper;
    query->query->system = &job->system;

    pthread_mutex_lock(&job->lock);
    job->query = query;
    if (job->is_stopping) weir_query_cancel(query->query);
    pthread_mutex_unlock(&job->lock);
    return WR_OK;
}

// Blocked in a write to a pipe, it would keep the engine's threads from all other queries.
static wr_status look_at_output(wr_job *job, wr_error *err) {
    wr_object *sink = job->object;
    weir_query *query = job->query->query;
    const char *path = ((const wr_sink_spec *)wr_sink_of_plan(query->plan)->spec)->options->path;
    if (!atomic_load(&sink->output_path)) {
        const char *copy = wr_arena_text(&sink->script->arena, wr_str_of(path));
        if (!copy) return wr_error_no_memory(err);
        atomic_store(&sink->output_path, copy);
    }
    wr_file_info info;
    if (job->system.describe(&job->system, path, -1, &info) || !info.pipe) return WR_OK;
    query->settings.threads = 1;
    query->stopper = &job->stopper;
    pthread_mutex_lock(&job->lock);
    job->writes_pipe = true;
    wr_job_wake_waiters(job);
    pthread_mutex_unlock(&job->lock);
    return WR_OK;
}

static wr_status open_results(wr_job *job, wr_error *err) {
    weir_query *query = job->query->query;
    const wr_manifest *saved = wr_folder_manifest(query->inspected);
    if (job->object->log &&
        !wr_columns_are_same(wr_job_columns(job->object, query->plan), job->object->columns))
        return WR_FAIL(err, WR_BAD_SCRIPT, "its columns are no longer those that it stored");
    job->checkpoint = saved ? saved->number : 0;
    switch (wr_job_kind_of(job->object)) {
    case WR_FILLS_CONTENTS:
        return wr_view_writer_open(job->object, job->checkpoint, &job->view, err);
    case WR_FILLS_LOG:
        return wr_outbox_open(job->object, query, wr_keeper_note_in(saved), &job->outbox, err);
    default: return look_at_output(job, err);
    }
}

static wr_status start(wr_job *job, wr_error *err) {
    WR_TRY(wr_make_room_for_folders(job->object->hub, err));
    WR_TRY(create_query(job, err));
    WR_TRY(wr_hub_query_plan(job->query, err));
    wr_edition_release(job->edition);
    job->edition = NULL;
    wr_buffer plan = {.budget = job->plan.budget};
    wr_plan_explain(job->query->query->plan, WR_EXPLAIN_JSON, &plan);
    pthread_mutex_lock(&job->lock);
    job->plan = plan;
    pthread_mutex_unlock(&job->lock);

    WR_TRY(open_results(job, err));
    WR_TRY(wr_hub_query_start(job->query, err));
    note_places(job);
    for (size_t i = 0; i < job->holds.count; i++) {
        wr_hold *hold = &job->holds.items[i];
        if (hold->reader && hold->next_place != UINT64_MAX)
            wr_journal_reader_hold(hold->reader, hold->next_place);
    }
    job->has_newer_stats = true;
    return WR_OK;
}

// ---- Steps

static wr_status deliver(wr_job *job, wr_error *err) {
    const uint32_t width = job->object->columns.count + 1;
    for (size_t i = 0; i < job->query->batches.count; i++) {
        const wr_batch *rows = job->query->batches.items[i];
        if (job->outbox) WR_TRY(wr_outbox_add(job->outbox, rows, err));
        if (!job->view) continue;
        const wr_batch changes = {.size = rows->size,
                                  .count = rows->count,
                                  .rows = rows->rows,
                                  .column_count = width,
                                  .columns = rows->columns +
                                             (job->query->query->plan->select.count - width)};
        WR_TRY(wr_view_writer_add(job->view, &changes, err));
    }
    return job->outbox ? wr_outbox_add_watermarks(job->outbox, err) : WR_OK;
}

static int64_t patience_us(const wr_job *job) {
    return job->view     ? wr_view_writer_patience_us(job->view)
           : job->outbox ? wr_outbox_patience_us(job->outbox)
                         : INT64_MAX;
}

static wr_status publish(wr_job *job, wr_error *err) {
    if (job->view) return wr_view_writer_publish(job->view, err);
    if (patience_us(job) != INT64_MAX) wr_network_keep(network_of(job), true);
    return WR_OK;
}

// Under the lock. History from before the job started was not kept waiting by it.
static void note_latency(wr_job *job) {
    wr_job_figures *figures = &job->figures;
    const int64_t committed_us = job->query->oldest_read_us;
    job->query->oldest_read_us = 0;
    if (committed_us < figures->started_at_us) return;
    const uint64_t latency_us =
        (uint64_t)WR_MAX(job->system.wall_clock_us(&job->system) - committed_us, 0);
    figures->latency_count++;
    figures->latency_sum_us += latency_us;
    figures->latency_max_us = WR_MAX(figures->latency_max_us, latency_us);
}

// At the horizon: does what is due or asked for, and tells those who wait.
static wr_status serve(wr_job *job, wr_error *err) {
    const uint64_t horizon = job->query->horizon;
    pthread_mutex_lock(&job->lock);
    const bool is_awaited =
        job->wanted_commit > job->figures.commit && job->wanted_commit <= horizon;
    const uint64_t asked = job->checkpoints_asked;
    const bool owes_checkpoint = asked > job->checkpoints_served && allows(&job->keeper);
    pthread_mutex_unlock(&job->lock);

    if (is_awaited || patience_us(job) == 0) WR_TRY(publish(job, err));
    if (owes_checkpoint) wr_network_keep(network_of(job), true);
    if (!wr_network_is_quiet(network_of(job))) return WR_OK; // it has failed

    pthread_mutex_lock(&job->lock);
    if (patience_us(job) == INT64_MAX) job->figures.commit = horizon;
    if (owes_checkpoint) job->checkpoints_served = asked;
    note_latency(job);
    wr_job_wake_waiters(job);
    pthread_mutex_unlock(&job->lock);
    wr_network_keep(network_of(job), false);
    return WR_OK;
}

// Returns how long until the statistics should be taken again.
static int64_t note_figures(wr_job *job, bool is_last) {
    const int64_t now_us = job->system.steady_clock_us(&job->system);
    const wr_counts counts = wr_network_counts(network_of(job));
    char *stats = NULL;
    if (is_last || (job->has_newer_stats && now_us >= job->stats_due_us)) {
        (void)weir_query_stats(job->query->query, &stats, NULL);
        job->stats_due_us = now_us + WR_US_PER_SECOND / 4;
        job->has_newer_stats = false;
    }
    pthread_mutex_lock(&job->lock);
    job->figures.state = WR_JOB_RUNNING;
    job->figures.counts = counts;
    job->figures.state_bytes = wr_network_state_bytes(network_of(job));
    job->figures.watermark_us = wr_network_watermark_us(network_of(job));
    if (stats) {
        wr_buffer_free(&job->stats);
        wr_buffer_add_text(&job->stats, stats);
    }
    pthread_mutex_unlock(&job->lock);
    weir_text_free(stats);
    return job->has_newer_stats ? job->stats_due_us - now_us : INT64_MAX;
}

// Sets how long the next step may wait. One that could reach the horizon must not wait there.
static wr_status between_steps(wr_job *job, wr_network_state state, int64_t *timeout_us,
                               wr_error *err) {
    wr_hub_query *query = job->query;
    job->has_newer_stats |= state == WR_NETWORK_BUSY;
    *timeout_us = note_figures(job, false);
    if (is_settled(job)) {
        job->has_settled = true;
        WR_TRY(serve(job, err));
        const int64_t patience = patience_us(job);
        *timeout_us = WR_MIN(*timeout_us, patience);
    } else if (job->outbox && patience_us(job) == 0 && wr_network_is_quiet(network_of(job))) {
        WR_TRY(publish(job, err));
    }
    const uint64_t last = wr_hub_query_last_commit(query);
    const bool moves_on = last > query->horizon && wr_hub_query_is_at_horizon(query);
    if (moves_on) query->horizon = last;
    if (moves_on || state == WR_NETWORK_BUSY) *timeout_us = 0;
    return WR_OK;
}

static wr_status run(wr_job *job, wr_error *err) {
    weir_query *query = job->query->query;
    wr_governor *governor = &query->engine->governor;
    wr_network_state state = WR_NETWORK_BUSY;
    wr_status status = WR_OK;
    for (int64_t timeout_us = 0; status == WR_OK && state != WR_NETWORK_DONE;) {
        status =
            wr_hub_query_step(job->query, timeout_us == INT64_MAX ? -1 : timeout_us, &state, err);
        wr_tenant_enter(governor, &query->tenant);
        if (status == WR_OK && state != WR_NETWORK_DONE) {
            status = deliver(job, err);
            if (status == WR_OK) status = between_steps(job, state, &timeout_us, err);
        }
        if (status != WR_OK || state == WR_NETWORK_DONE) note_figures(job, true);
        wr_tenant_leave(governor, &query->tenant);
    }
    WR_TRY(status);
    if (!wr_network_has_lost_reader(network_of(job)))
        return job->view ? wr_view_writer_publish(job->view, err) : WR_OK;
    wr_error_set(err, WR_FAILED, "the reader of its pipe has left");
    wr_error_hint(err, "Run its CREATE OR REPLACE again, and it goes on from its last checkpoint.");
    return WR_FAILED;
}

static wr_status attempt(wr_job *job, wr_error *err) {
    wr_status status = start(job, err);
    if (status == WR_OK) status = run(job, err);
    if (status == WR_FAILED && job->query && !wr_tenant_stays(&job->query->query->tenant)) {
        status = WR_FAIL(err, WR_NO_MEMORY,
                         "the memory limit was reached while it held most, and waited to write");
        wr_error_hint(err, "Read its pipe, or raise --memory-limit.");
    }

    wr_view_writer_close(job->view);
    wr_outbox_close(job->outbox);
    job->view = NULL;
    job->outbox = NULL;
    pthread_mutex_lock(&job->lock);
    wr_hub_query *query = job->query;
    job->query = NULL;
    pthread_mutex_unlock(&job->lock);
    wr_hub_query_close(query);
    wr_edition_release(job->edition);
    job->edition = NULL;
    return status;
}

void *wr_job_work(void *context) {
    wr_job *job = context;
    for (;;) {
        wr_error err;
        const bool has_failed = attempt(job, &err) != WR_OK;
        const bool retries = has_failed && wr_job_may_retry(&err);
        if (retries) wr_error_hint(&err, "Make room on the disk, and it will go on by itself.");
        wr_job_end(job, has_failed ? &err : NULL);
        if (!retries || !wr_job_await_retry(job)) return NULL;
    }
}
