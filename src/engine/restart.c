// A query's state folder. Planning only looks at it, so that a script which is refused, or merely
// explained, neither makes it nor locks it.
#include "engine/engine.h"

wr_status wr_query_inspect_state(weir_query *query, wr_error *err) {
    const char *path = query->settings.state_path;
    if (!path || query->inspected) return WR_OK;
    return wr_folder_open(&query->engine->system, &query->pool, path, WR_FOLDER_INSPECT,
                          &query->inspected, err);
}

static uint64_t checkpoint_number(const wr_folder *folder) {
    const wr_manifest *manifest = wr_folder_manifest(folder);
    return manifest ? manifest->number : 0;
}

wr_status wr_query_lock_state(weir_query *query, wr_error *err) {
    const char *path = query->settings.state_path;
    if (!path || query->plan->network.node_count == 0) return WR_OK;
    wr_folder_keep_only_manifest(query->inspected);
    WR_TRY(wr_folder_open(&query->engine->system, &query->pool, path, WR_FOLDER_RUN, &query->folder,
                          err));
    if (checkpoint_number(query->folder) == checkpoint_number(query->inspected)) return WR_OK;
    wr_error_set(err, WR_FAILED, "another run used the state folder %s while this one was planned",
                 wr_quote(wr_str_of(path)).text);
    wr_error_hint(err, "Start this one again.");
    return WR_FAILED;
}

weir_status weir_query_checkpoint(weir_query *query, weir_error **error) {
    const weir_status started = weir_query_start(query, error);
    if (started != WEIR_OK) return started;
    if (!query->folder) {
        wr_error err;
        wr_error_set(&err, WR_BAD_SCRIPT, "the query has no state folder");
        wr_error_hint(&err, "Name one in the setting state, before the query is planned.");
        return wr_report(NULL, NULL, err.status, &err, error);
    }
    bool is_taken = false;
    wr_tenant_enter(&query->engine->governor, &query->tenant);
    query->failure.status = wr_network_checkpoint(query->network, &is_taken, &query->failure);
    wr_tenant_leave(&query->engine->governor, &query->tenant);
    if (wr_network_is_finished(query->network)) wr_engine_dismiss(query->engine, query);
    if (query->failure.status == WR_OK) return is_taken ? WEIR_OK : WEIR_WAITING;
    return wr_report_query(query, error);
}

const wr_node_plan *wr_query_pushed_source(const weir_query *query, uint32_t nth) {
    const wr_plan *plan = query->plan;
    for (uint32_t at = 0; at < plan->network.node_count; at++) {
        const wr_node_plan *node = &plan->network.nodes[at];
        if (node->kind == WR_NODE_SOURCE &&
            ((const wr_source_spec *)node->spec)->input == plan->pushed[nth].input)
            return node;
    }
    return NULL;
}

static wr_status find_position(const weir_query *query, wr_str stream, uint64_t *rows,
                               wr_error *err) {
    const wr_plan *plan = query->plan;
    for (uint32_t i = 0; i < plan->pushed_count; i++) {
        const wr_node_plan *source = wr_query_pushed_source(query, i);
        if (!source || !wr_name_equal(plan->pushed[i].stream, stream)) continue;
        const uint32_t at = (uint32_t)(source - plan->network.nodes);
        *rows = wr_network_node_counts(query->network, at).rows_in;
        return WR_OK;
    }
    return WR_FAIL(err, WR_BAD_SCRIPT, "the query reads no pushed stream %s",
                   wr_quote(stream).text);
}

weir_status weir_query_position(weir_query *query, const char *stream, uint64_t *rows,
                                weir_error **error) {
    *rows = 0;
    const weir_status started = weir_query_start(query, error);
    if (started != WEIR_OK) return started;
    wr_error err;
    return wr_report(NULL, NULL, find_position(query, wr_str_of(stream), rows, &err), &err, error);
}
