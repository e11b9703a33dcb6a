// The tables of the schema weir, which show what a database is doing.
#include "data/parse.h"
#include "hub/figures.h"
#include "hub/system_table.h"
#include "json/json.h"

static void add_figures(wr_system_rows *rows, const wr_figure_set *set, const int64_t *values) {
    for (size_t i = 0; i < set->count; i++) {
        if (values[i] == WR_NO_FIGURE) {
            wr_system_null(rows);
        } else if (set->figures[i].is_seconds) {
            wr_system_double(rows, (double)values[i] / WR_US_PER_SECOND);
        } else {
            wr_system_bigint(rows, values[i]);
        }
    }
}

static void add_name(wr_system_rows *rows, const wr_object *object) {
    wr_system_str(rows, object->statement->name.text);
    wr_system_text(rows, wr_object_kind_name(wr_object_kind_of(object)));
}

static void fill_server(wr_system_rows *rows) {
    int64_t values[WR_FIGURES_MAX];
    wr_system_text(rows, WEIR_VERSION);
    if (wr_server_figures.measure(rows->session->hub, NULL, values))
        add_figures(rows, &wr_server_figures, values);
}

static void fill_storage(wr_system_rows *rows) {
    for (size_t i = 0; i < rows->edition->object_count; i++) {
        const wr_object *object = rows->edition->objects[i];
        int64_t values[WR_FIGURES_MAX];
        if (!wr_storage_figures.measure(object->hub, object, values)) continue;
        add_name(rows, object);
        add_figures(rows, &wr_storage_figures, values);
    }
}

static void add_moment(wr_system_rows *rows, int64_t micros) {
    if (micros) {
        wr_system_timestamp(rows, micros);
    } else {
        wr_system_null(rows);
    }
}

static void fill_queries(wr_system_rows *rows) {
    for (size_t i = 0; i < rows->edition->object_count; i++) {
        const wr_object *object = rows->edition->objects[i];
        int64_t values[WR_FIGURES_MAX];
        if (!wr_query_figures.measure(object->hub, object, values)) continue;
        const wr_job_figures job = wr_standing_figures(object);
        add_name(rows, object);
        wr_system_text(rows, wr_job_state_name(job.state));
        wr_system_text(rows, job.state == WR_JOB_FAILED ? job.failure.message : NULL);
        add_moment(rows, job.started_at_us);
        add_moment(rows, job.checkpoint_at_us);
        add_figures(rows, &wr_query_figures, values);
    }
}

// ---- Operators, from each query's statistics

static wr_str member(wr_str json, const char *name) {
    wr_str value;
    return wr_json_member(json, wr_str_of(name), false, &value) ? value : WR_STR("null");
}

static int64_t count_of(wr_str json) {
    int64_t count = 0;
    return wr_parse_bigint(json, &count) ? count : 0;
}

static void add_string(wr_system_rows *rows, wr_str json) {
    char *text = wr_arena_alloc(rows->arena, json.size);
    rows->failed |= !text;
    wr_system_str(rows, text ? (wr_str){text, wr_json_unquote(json, text)} : WR_STR(""));
}

static void add_operator(wr_system_rows *rows, const wr_object *object, int64_t number,
                         wr_str json) {
    int64_t rejected = 0;
    wr_json_cursor reasons = wr_json_open(member(json, "rejected"));
    for (wr_str reason, count; wr_json_next(&reasons, &reason, &count);)
        rejected += count_of(count);
    add_name(rows, object);
    wr_system_bigint(rows, number);
    add_string(rows, member(json, "name"));
    wr_system_bigint(rows, count_of(member(json, "rows_in")));
    wr_system_bigint(rows, count_of(member(json, "rows_out")));
    wr_system_bigint(rows, rejected);
    wr_system_bigint(rows, count_of(member(json, "peak_state_bytes")));
}

static void fill_operators(wr_system_rows *rows) {
    wr_buffer stats = {.budget = &rows->session->budget};
    for (size_t i = 0; i < rows->edition->object_count; i++) {
        const wr_object *object = rows->edition->objects[i];
        if (!object->job) continue;
        stats.size = 0;
        wr_job_write_stats(object, &stats);
        wr_str list;
        if (stats.failed ||
            !wr_json_member(wr_str_trim(wr_buffer_str(&stats)), WR_STR("operators"), false, &list))
            continue;
        wr_json_cursor operators = wr_json_open(list);
        int64_t number = 0;
        for (wr_str key, json; wr_json_next(&operators, &key, &json);)
            add_operator(rows, object, ++number, json);
    }
    rows->failed |= stats.failed;
    wr_buffer_free(&stats);
}

const wr_system_table wr_weir_tables[] = {
    {"server",
     "version TEXT, sessions BIGINT, commits BIGINT, memory_bytes BIGINT, memory_limit_bytes "
     "BIGINT",
     fill_server},
    {"storage",
     "name TEXT, kind TEXT, rows_written BIGINT, writes_refused BIGINT, disk_bytes BIGINT, rows "
     "BIGINT, memory_bytes BIGINT",
     fill_storage},
    {"queries",
     "name TEXT, kind TEXT, state TEXT, error TEXT, started_at TIMESTAMP, checkpoint_at TIMESTAMP, "
     "failed BIGINT, rows_in BIGINT, rows_out BIGINT, rejected_late BIGINT, rejected_no_time "
     "BIGINT, rejected_future BIGINT, rejected_malformed BIGINT, rejected_error BIGINT, lag_bytes "
     "BIGINT, watermark_lag_seconds DOUBLE, state_bytes BIGINT, memory_bytes BIGINT, "
     "latency_seconds DOUBLE, latency_samples BIGINT, latency_max_seconds DOUBLE",
     fill_queries},
    {"operators",
     "query TEXT, kind TEXT, number BIGINT, name TEXT, rows_in BIGINT, rows_out BIGINT, rejected "
     "BIGINT, peak_state_bytes BIGINT",
     fill_operators},
    {0},
};
