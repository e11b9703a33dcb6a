#include "cli/profile_input.h"

#include "cli/profile_clusters.h"
#include "cli/profile_meter.h"
#include "cli/profile_times.h"
#include "cli/screen.h"
#include "connect/intake.h"
#include "engine/engine.h"
#include "runtime/source.h"

// So many bad values before the first good one show that the wrong column was named.
enum { BAD_ROWS_TO_GIVE_UP = 10000, STEP_US = 100 * 1000 };

typedef struct {
    weir_query *query;
    const char *path;
    wr_connect_options options;
    wr_profile_columns columns;
    wr_time_reader times;
    wr_meter *meter;            // NULL without --time
    wr_cluster_meter *clusters; // NULL without --key
    wr_timed_rows rows;
    uint64_t measured;
    uint32_t last_file;
} reading;

static wr_status set_options(reading *r, const wr_cli_list *given, wr_error *err) {
    wr_arena *arena = &r->query->arena;
    WR_TRY(
        wr_connect_options_set(&r->options, false, WR_STR("path"), wr_str_of(r->path), arena, err));
    for (size_t i = 0; i < given->count; i++) {
        const char *equals = strchr(given->items[i], '=');
        const wr_str name =
            wr_str_trim((wr_str){given->items[i], (size_t)(equals - given->items[i])});
        if (wr_name_equal(name, WR_STR("path")))
            return WR_FAIL(err, WR_BAD_SCRIPT, "the option 'path' is given twice");
        WR_TRY(wr_connect_options_set(&r->options, false, name, wr_str_of(equals + 1), arena, err));
    }
    if (!r->options.follow) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "profile cannot follow a file");
    wr_error_hint(err, "Use 'tail -F -n +1 FILE | weir profile - ...', and end it with Ctrl-C.");
    return WR_BAD_SCRIPT;
}

static wr_status parse_slacks(const wr_cli_list *given, wr_arena *arena, wr_meter_options *out,
                              wr_error *err) {
    WR_ARRAY(wr_typed_slack) slacks = {0};
    for (size_t i = 0; i < given->count; i++) {
        char *rest = wr_arena_text(arena, wr_str_of(given->items[i]));
        if (!rest) return wr_error_no_memory(err);
        while (rest) {
            wr_typed_slack slack;
            WR_TRY(wr_typed_slack_parse(strsep(&rest, ","), &slack, err));
            if (!WR_ARENA_PUSH(arena, &slacks, slack)) return wr_error_no_memory(err);
        }
    }
    *out = (wr_meter_options){.slacks = slacks.items, .slack_count = slacks.count};
    return WR_OK;
}

static wr_status start_clusters(reading *r, wr_meter_options measures, wr_error *err) {
    wr_arena *arena = &r->query->arena;
    wr_slacks asked = {0};
    for (const wr_typed_slack *slack = measures.slacks;
         slack && slack < measures.slacks + measures.slack_count; slack++) {
        if (slack->unit == WR_SLACK_ROWS) {
            if (!WR_ARENA_PUSH(arena, &asked, slack->amount)) return wr_error_no_memory(err);
        } else if (r->columns.time.field == WR_NONE) {
            wr_error_set(err, WR_BAD_SCRIPT, "--slack %s needs --time",
                         wr_quote(wr_str_of(slack->text)).text);
            wr_error_hint(err, "Keys alone take a count, such as '100 rows'.");
            return WR_BAD_SCRIPT;
        }
    }
    r->clusters = wr_cluster_meter_create(r->columns.keys, asked, arena);
    return r->clusters ? WR_OK : wr_error_no_memory(err);
}

static wr_status start(reading *r, const wr_cli_arguments *arguments, wr_error *err) {
    weir_query *query = r->query;
    wr_meter_options measures;
    wr_schema inferred;
    WR_TRY(parse_slacks(&arguments->slacks, &query->arena, &measures, err));
    WR_TRY(set_options(r, &arguments->source_options, err));
    WR_TRY(wr_query_sample(query, &r->options, &inferred, err));

    const wr_format_options *format = &r->options.format;
    const wr_column_request request = {arguments->time, arguments->keys.items,
                                       arguments->keys.count,
                                       format->epoch_unit_ns || format->time_pattern.size};
    WR_TRY(wr_profile_columns_find(inferred, request, &query->arena, &r->columns, err));
    if (r->columns.keys.count) WR_TRY(start_clusters(r, measures, err));
    WR_TRY(wr_query_rewrite(query, r->columns.query, r->columns.read_as, err));
    query->settings.skip_errors = true;
    if (weir_query_start(query, NULL) != WEIR_OK) return query->failure.status;
    if (!request.time) return WR_OK;
    r->times = (wr_time_reader){.columns = &r->columns, .has_time_format = request.has_time_format};
    measures.keys = r->columns.keys;
    r->meter = wr_meter_create(measures, &query->arena);
    return r->meter ? WR_OK : wr_error_no_memory(err);
}

static wr_status measure(reading *r, const wr_batch *batch, wr_error *err) {
    if (batch->count == 0) return WR_OK;
    const uint32_t file = batch->origin->partition->index;
    if (file < r->last_file) {
        wr_error_set(err, WR_FAILED, "%s had more rows after the next input was begun",
                     wr_quote(wr_str_of(batch->origin->segment->part->name)).text);
        wr_error_hint(err, "Profile one pipe at a time.");
        return WR_FAILED;
    }
    r->last_file = file;
    if (r->clusters &&
        !wr_cluster_meter_add(r->clusters, file, batch->columns + 1, batch->rows, batch->count))
        return wr_error_no_memory(err);
    if (!r->meter) {
        r->measured += batch->count;
        return WR_OK;
    }
    WR_TRY(wr_time_reader_take(&r->times, batch, &r->rows, err));
    r->measured += r->rows.count;
    return r->rows.count ? wr_meter_add(r->meter, &r->rows, err) : WR_OK;
}

static uint64_t malformed_rows(const reading *r) {
    const wr_counts counts = wr_network_counts(r->query->network);
    return counts.rejected[WR_REASON_MALFORMED] + counts.rejected[WR_REASON_ERROR] +
           r->times.unreadable;
}

// Takes the network's own batches, since only they say which file and line a row is from.
static wr_status read_all(reading *r, wr_error *err) {
    wr_network *network = r->query->network;
    wr_status status = WR_OK;
    for (wr_network_state state = WR_NETWORK_BUSY; status == WR_OK && state != WR_NETWORK_DONE;) {
        status = wr_network_step(network, wr_screen_allows_bar() ? STEP_US : -1, &state, err);
        wr_batch *const *batches;
        const size_t count = wr_network_take(network, &batches);
        for (size_t i = 0; i < count; i++) WR_TRY(measure(r, batches[i], err));
        if (!r->measured && malformed_rows(r) >= BAD_ROWS_TO_GIVE_UP) break;
        uint64_t done, total;
        wr_network_progress(network, &done, &total);
        wr_screen_progress(done, total);
    }
    return status == WR_CANCELLED && r->measured ? WR_OK : status;
}

// The engine warns of the rows that it refuses itself.
static void warn_of_unreadable(const reading *r) {
    const wr_time_reader *times = &r->times;
    if (!times->unreadable) return;
    const char *message = wr_arena_printf(
        &r->query->arena,
        "Refused a row (malformed): %s, line %" PRIu64 ": %s is unlike the other times.",
        wr_quote(wr_str_of(times->unreadable_file)).text, times->unreadable_line,
        wr_quote(r->columns.time.name).text);
    if (message) wr_screen_message("warning", message);
}

static wr_status finish(reading *r, wr_profile *out, wr_error *err) {
    const uint64_t malformed = malformed_rows(r);
    if (r->meter && !r->measured && (malformed || r->times.no_time))
        return wr_time_reader_refuse(&r->times, err);
    const wr_input *input = r->query->sampled;
    if (!r->measured) {
        return WR_FAIL(err, WR_BAD_ROW, "%s has no rows to profile",
                       wr_quote(wr_str_of(input->parts.items[0]->name)).text);
    }
    warn_of_unreadable(r);
    *out = (wr_profile){.keys.columns = r->columns.keys};
    if (r->meter) WR_TRY(wr_meter_finish(r->meter, out, err));
    out->files = (uint32_t)input->parts.count;
    out->no_time = r->times.no_time;
    out->malformed = malformed;
    out->subject.path = wr_str_of(strcmp(r->path, "-") == 0 ? "stdin" : r->path);
    out->subject.key_list = r->columns.key_list;
    out->subject.key_declarations = r->columns.key_declarations;
    out->subject.time_is_key = r->columns.time_is_key;
    const bool ok =
        (!r->meter || wr_time_reader_subject(&r->times, &r->query->arena, &out->subject)) &&
        (!r->clusters || wr_cluster_meter_finish(r->clusters, &out->clusters));
    return ok ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_profile_input(weir_query *query, const wr_cli_arguments *arguments, wr_profile *out) {
    wr_error *err = &query->failure;
    reading *r = WR_NEW(&query->arena, reading, 1); // the query's input borrows its options
    if (!r) return wr_error_no_memory(err);
    r->query = query;
    r->path = arguments->operand;
    wr_status status = start(r, arguments, err);
    if (status == WR_OK) status = read_all(r, err);
    if (status == WR_OK) status = finish(r, out, err);
    wr_meter_destroy(r->meter);
    wr_cluster_meter_destroy(r->clusters);
    return status;
}
