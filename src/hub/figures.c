#include "hub/figures.h"

#include "hub/contents.h"
#include "hub/intake.h"

const char *wr_job_state_name(wr_job_state state) {
    static const char *const names[] = {[WR_JOB_STARTING] = "starting",
                                        [WR_JOB_RUNNING] = "running",
                                        [WR_JOB_FINISHED] = "finished",
                                        [WR_JOB_FAILED] = "failed"};
    return names[state];
}

// ---- The server

static const wr_figure of_server[] = {
    {"weir_sessions", "Sessions that are open.", false},
    {"weir_commits_total", "Commits to the journal, in all runs.", false},
    {"weir_memory_bytes", "Memory that counts toward the limit.", false},
    {"weir_memory_limit_bytes", "The memory limit.", false},
};

static bool measure_server(wr_hub *hub, const wr_object *object, int64_t *values) {
    (void)object;
    int64_t sessions = 0;
    pthread_mutex_lock(&hub->lock);
    for (const weir_session *session = hub->sessions; session; session = session->next) sessions++;
    pthread_mutex_unlock(&hub->lock);
    *values++ = sessions;
    *values++ = (int64_t)wr_journal_last_commit(hub->journal);
    *values++ = (int64_t)hub->engine->budget.used;
    *values = (int64_t)wr_budget_limit(&hub->engine->budget);
    return true;
}

const wr_figure_set wr_server_figures = {NULL, of_server, WR_COUNT(of_server), measure_server};

// ---- What stores rows

static const wr_figure of_storage[] = {
    {"weir_storage_rows_written_total", "Rows that clients have written since the server started.",
     false},
    {"weir_storage_writes_refused_total", "Writes that have failed since the server started.",
     false},
    {"weir_storage_disk_bytes", "The size of its log.", false},
    {"weir_storage_rows", "Rows that a table or a materialized view holds.", false},
    {"weir_storage_memory_bytes", "The memory of those rows.", false},
};

static bool measure_storage(wr_hub *hub, const wr_object *object, int64_t *values) {
    (void)hub;
    if (!object->log) return false;
    const wr_intake *intake = object->intake;
    const wr_contents_figures contents =
        object->contents ? wr_contents_figures_of(object->contents) : (wr_contents_figures){0};
    *values++ = intake ? (int64_t)intake->rows_committed : WR_NO_FIGURE;
    *values++ = intake ? (int64_t)intake->requests_refused : WR_NO_FIGURE;
    *values++ = (int64_t)wr_journal_extent_of(object->log).bytes;
    *values++ = object->contents ? (int64_t)contents.rows : WR_NO_FIGURE;
    *values = object->contents ? (int64_t)contents.bytes : WR_NO_FIGURE;
    return true;
}

const wr_figure_set wr_storage_figures = {"name", of_storage, WR_COUNT(of_storage),
                                          measure_storage};

// ---- Standing queries

static const wr_figure of_query[] = {
    {"weir_query_failed", "1 if the query has stopped with an error.", false},
    {"weir_query_rows_in_total", "Rows that it has read.", false},
    {"weir_query_rows_out_total", "Rows that it has given.", false},
    {"weir_query_rejected_total{reason=\"late\"", "Rows that it has refused.", false},
    {"weir_query_rejected_total{reason=\"no_time\"", NULL, false},
    {"weir_query_rejected_total{reason=\"future\"", NULL, false},
    {"weir_query_rejected_total{reason=\"malformed\"", NULL, false},
    {"weir_query_rejected_total{reason=\"error\"", NULL, false},
    {"weir_query_lag_bytes", "What it has yet to read of its inputs' logs.", false},
    {"weir_query_watermark_lag_seconds", "How far its inputs' least watermark is behind the clock.",
     true},
    {"weir_query_state_bytes", "The state of its operators.", false},
    {"weir_query_memory_bytes", "All the memory that it holds.", false},
    {"weir_query_latency_seconds_total",
     "Time from a commit until it was processed, summed over the samples.", true},
    {"weir_query_latency_samples_total", "Commits whose latency was measured.", false},
    {"weir_query_latency_max_seconds", "The longest such time since the query started.", true},
};

wr_job_figures wr_standing_figures(const wr_object *object) {
    wr_job_figures job = {.state = WR_JOB_FAILED, .watermark_us = INT64_MIN};
    if (object->job) wr_job_figures_of(object, &job);
    if (object->fault) job.failure = *object->fault;
    return job;
}

static bool measure_query(wr_hub *hub, const wr_object *object, int64_t *values) {
    if (!object->job && !object->fault) return false;
    wr_system *system = &hub->engine->system;
    const wr_job_figures job = wr_standing_figures(object);
    *values++ = job.state == WR_JOB_FAILED;
    *values++ = (int64_t)job.counts.rows_in;
    *values++ = (int64_t)job.counts.rows_out;
    for (wr_reason reason = 0; reason < WR_REASON_COUNT; reason++)
        *values++ = (int64_t)job.counts.rejected[reason];
    *values++ = (int64_t)job.lag_bytes;
    *values++ = job.watermark_us == INT64_MIN
                    ? WR_NO_FIGURE
                    : wr_subtract_clamped(system->wall_clock_us(system), job.watermark_us);
    *values++ = (int64_t)job.state_bytes;
    *values++ = (int64_t)job.memory_bytes;
    *values++ = (int64_t)job.latency_sum_us;
    *values++ = (int64_t)job.latency_count;
    *values = (int64_t)job.latency_max_us;
    return true;
}

const wr_figure_set wr_query_figures = {"query", of_query, WR_COUNT(of_query), measure_query};

static_assert(WR_COUNT(of_query) <= WR_FIGURES_MAX, "room for the longest set");
