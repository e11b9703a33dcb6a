// Starting a query, and stepping its network on the caller's thread.
#include "data/arrow.h"
#include "engine/engine.h"
#include "runtime/memory.h"

static wr_status check_not_cancelled(weir_query *query, wr_error *err) {
    if (!atomic_load(&query->waker.cancelled)) return WR_OK;
    return WR_FAIL(err, WR_CANCELLED, "the query was cancelled");
}

static weir_query *query_of(wr_tenant *tenant) {
    return (weir_query *)((char *)tenant - offsetof(weir_query, tenant));
}

static void evict(wr_tenant *tenant) {
    weir_query *query = query_of(tenant);
    if (!query->budget.refused_at) query->budget.refused_at = query->engine->budget.limit;
    if (query->network) wr_network_evict(query->network);
}

static void wake(wr_tenant *tenant) {
    weir_query *query = query_of(tenant);
    wr_waker_wake(&query->waker);
    if (query->stopper) wr_waker_cancel(query->stopper);
}

// It is a tenant from here on, since resuming may take much memory.
static wr_status build_network(weir_query *query, const wr_network_config *config, wr_error *err) {
    wr_governor *governor = &query->engine->governor;
    query->tenant = (wr_tenant){.budget = &query->budget, .evict = evict, .wake = wake};
    wr_tenant_add(governor, &query->tenant);
    wr_status status = wr_network_create(config, &query->network, err);
    if (status == WR_OK) status = wr_network_extend(query->network, &query->plan->network, err);
    wr_tenant_leave(governor, &query->tenant);
    return status;
}

static wr_status open_network(weir_query *query, wr_error *err) {
    // Another query may have taken a name since this one was planned. Find out before any sink
    // is opened.
    wr_catalog trial = wr_engine_catalog(query->engine);
    if (!query->stores) WR_TRY(wr_catalog_commit(&trial, &query->script->tree, &query->arena, err));
    WR_TRY(check_not_cancelled(query, err));
    WR_TRY(wr_query_lock_state(query, err));
    WR_TRY(wr_plan_check_edits(query->plan, err));

    query->feeds = WR_NEW(&query->arena, wr_feed, query->plan->pushed_count);
    if (!query->feeds) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < query->plan->pushed_count; i++) {
        const wr_node_plan *source = wr_query_pushed_source(query, i);
        query->feeds[i] = wr_feed_of(query->plan->pushed[i].input, &query->budget);
        query->feeds[i].ended_earlier = source && source->saved && source->saved->ended;
    }

    const wr_settings *settings = &query->settings;
    wr_network_config config = {.connect = &query->connect,
                                .workers = query->engine->workers,
                                .budget = &query->budget,
                                .threads = wr_threads_within(&query->budget, settings->threads),
                                .batch_rows = settings->batch_rows,
                                .skip_errors = settings->skip_errors,
                                .rejects_path = settings->rejects_path,
                                .folder = query->folder,
                                .restarts = settings->restarts,
                                .keeper = query->keeper,
                                .script_path = query->script->path,
                                .stats_path = settings->stats_path,
                                .output_file = query->output_file,
                                .output_format = query->output_format,
                                .screen = &query->screen,
                                .table_style = settings->table_style};
    WR_TRY(build_network(query, &config, err));
    return query->stores ? WR_OK : wr_engine_admit(query->engine, query, err);
}

static void warn_of_excessive_limit(weir_query *query) {
    const size_t limit = wr_budget_limit(&query->budget), there = query->settings.machine_memory;
    if (limit <= there) return;
    wr_notify(&query->connect, WR_WARNING,
              "The memory limit of %s is more than the %s that the machine or its cgroup allows, "
              "so the kernel may kill the process first.",
              wr_size_name(limit).text, wr_size_name(there).text);
}

wr_status wr_query_start(weir_query *query) {
    if (query->network || query->failure.status != WR_OK) return query->failure.status;
    WR_TRY(wr_query_plan(query));
    query->failure.status = open_network(query, &query->failure);
    if (query->failure.status != WR_OK) {
        wr_engine_dismiss(query->engine, query);
        wr_network_destroy(query->network);
        query->network = NULL;
        wr_folder_close(query->folder);
        query->folder = NULL;
        return query->failure.status;
    }
    const wr_plan *plan = query->plan;
    if (plan->network.node_count) warn_of_excessive_limit(query);
    for (uint32_t i = 0; i < plan->message_count; i++)
        wr_notify(&query->connect, plan->messages[i].severity, "%s", plan->messages[i].text);
    if (plan->network.node_count == 0 && !query->script->is_part)
        wr_notify(&query->connect, WR_NOTE,
                  "The script has no SELECT and no sink, so it reads nothing.");
    return WR_OK;
}

weir_status weir_query_start(weir_query *query, weir_error **error) {
    return wr_query_start(query) == WR_OK ? WEIR_OK : wr_report_query(query, error);
}

static void export_rows(weir_query *query, wr_batch *const *batches, size_t count,
                        struct ArrowArray *rows) {
    wr_error err;
    if (wr_arrow_export(query->plan->select, batches, count, rows, &err) == WR_OK) return;
    if (err.status == WR_NO_MEMORY) wr_network_explain_memory(query->network, &err);
    query->failure = err;
    *rows = (struct ArrowArray){0};
}

// One step of the network, which waits for input until the deadline (INT64_MAX: for ever). Returns
// whether time is left. It may give rows and fail too: they were final before the failure.
static bool step(weir_query *query, int64_t deadline_us, struct ArrowArray *rows) {
    wr_system *system = &query->engine->system;
    const bool timed = deadline_us != INT64_MAX;
    const int64_t timeout_us =
        timed ? WR_MAX(deadline_us - system->steady_clock_us(system), 0) : -1;
    wr_network_state state = WR_NETWORK_BUSY;
    wr_tenant_enter(&query->engine->governor, &query->tenant);
    query->failure.status = wr_network_step(query->network, timeout_us, &state, &query->failure);
    query->done = state == WR_NETWORK_DONE;

    wr_batch *const *batches;
    size_t count = wr_network_take(query->network, &batches);
    const bool in_time = !timed || system->steady_clock_us(system) < deadline_us;
    // With work left over, even an empty batch tells the caller to ask again.
    const bool cut_short = !in_time && state == WR_NETWORK_BUSY;
    wr_network_take_punctuations(query->network, &query->punctuations);
    if (count || cut_short) export_rows(query, batches, count, rows);
    wr_tenant_leave(&query->engine->governor, &query->tenant);
    if (query->done || query->failure.status != WR_OK) wr_engine_dismiss(query->engine, query);
    return in_time;
}

// A promise that there was no memory to keep is only left unsaid.
static void tell_punctuations(weir_query *query) {
    wr_buffer *lines = &query->punctuations;
    for (size_t at = 0; query->on_punctuation && at < lines->size;) {
        char *line = lines->data + at, *end = memchr(line, '\n', lines->size - at);
        *end = '\0';
        at += (size_t)(end - line) + 1;
        query->on_punctuation(query->punctuation_context, line);
    }
    lines->size = 0;
    if (lines->failed) wr_buffer_free(lines);
}

weir_status weir_query_next(weir_query *query, int64_t timeout_ms, struct ArrowArray *rows,
                            weir_error **error) {
    *rows = (struct ArrowArray){0};
    wr_system *system = &query->engine->system;
    const int64_t deadline_us = timeout_ms < 0 || timeout_ms > INT64_MAX / 2000
                                    ? INT64_MAX
                                    : system->steady_clock_us(system) + timeout_ms * 1000;
    for (bool in_time = true; wr_query_start(query) == WR_OK;) {
        tell_punctuations(query);
        if (query->done) return WEIR_DONE;
        if (!in_time) return WEIR_WAITING;
        in_time = step(query, deadline_us, rows);
        if (rows->release) return WEIR_OK;
    }
    return wr_report_query(query, error);
}

static wr_status check_no_batches(const weir_query *query, wr_error *err) {
    if (query->output_file >= 0) return WR_OK;
    const wr_ast_script *tree = &query->script->tree;
    for (size_t i = 0; i < tree->statements.count; i++) {
        if (tree->statements.items[i]->kind != WR_AST_QUERY) continue;
        wr_error_set(err, WR_BAD_SCRIPT, "nothing would receive the rows of this SELECT");
        wr_error_hint(err,
                      "Take them with weir_query_next(), or give weir_query_run() a callback.");
        err->at = tree->statements.items[i]->at;
        return WR_BAD_SCRIPT;
    }
    return WR_OK;
}

weir_status weir_query_run(weir_query *query, weir_rows_callback *callback, void *context,
                           weir_error **error) {
    wr_error err;
    if (!callback && check_no_batches(query, &err) != WR_OK)
        return wr_report(NULL, query->script, err.status, &err, error);

    // Once the callback has had enough, the query still steps until its sinks are flushed.
    bool wanted = callback != NULL;
    struct ArrowArray rows;
    weir_status status;
    while ((status = weir_query_next(query, -1, &rows, error)) == WEIR_OK) {
        if (callback && !wanted && rows.length) wr_network_forgo_checkpoints(query->network);
        if (wanted && callback(context, &rows) != 0) {
            wanted = false;
            weir_query_cancel(query);
        }
        if (rows.release) rows.release(&rows);
    }
    if (status != WEIR_DONE) return status;
    if (callback && !wanted) query->failure.status = check_not_cancelled(query, &query->failure);
    return wr_report_query(query, error);
}

void weir_query_set_screen(weir_query *query, uint16_t columns, uint16_t lines) {
    query->screen = wr_screen_after(query->screen, columns ? columns : 80, lines ? lines : 24);
    wr_waker_wake(&query->waker);
}

void weir_query_cancel(weir_query *query) {
    wr_waker_cancel(&query->waker);
}

weir_status weir_execute(weir_engine *engine, const char *sql, weir_error **error) {
    weir_query *query;
    weir_status status = weir_prepare(engine, sql, strlen(sql), &query, error);
    if (status == WEIR_OK) status = weir_query_run(query, NULL, NULL, error);
    weir_query_close(query);
    return status;
}
