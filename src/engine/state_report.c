// Verifies a state folder, and says what it holds.
#include "base/calendar.h"
#include "data/print.h"
#include "engine/engine.h"
#include "format/display.h"
#include "runtime/output_record.h"
#include "runtime/source_state.h"
#include "state/keys.h"
#include "json/json.h"

#include <errno.h>

static const char *const role_names[] = {[WR_SAVED_SOURCE] = "source",
                                         [WR_SAVED_STATELESS] = "stateless",
                                         [WR_SAVED_STATEFUL] = "stateful",
                                         [WR_SAVED_SINK] = "sink",
                                         [WR_SAVED_REJECTS] = "rejects"};

typedef struct {
    const char *name, *sentence;
} run_outcome;

static run_outcome outcome_of(const wr_manifest *manifest) {
    if (!manifest->is_last) return (run_outcome){"unfinished", "is still going, or broke off"};
    for (uint32_t i = 0; i < manifest->node_count; i++) {
        const wr_saved_node *node = &manifest->nodes[i];
        if (node->role != WR_SAVED_REJECTS && !node->ended)
            return (run_outcome){"stopped", "stopped there, and can be resumed"};
    }
    return (run_outcome){"finished", "finished"};
}

static uint64_t bytes_of(const wr_saved_node *node) {
    uint64_t bytes = node->entry_bytes;
    for (uint32_t i = 0; i < node->summary_count; i++) bytes += node->summaries[i].size;
    return bytes;
}

static uint64_t state_bytes_of(const wr_manifest *manifest) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < manifest->node_count; i++) bytes += bytes_of(&manifest->nodes[i]);
    return bytes;
}

static void add_time(wr_buffer *out, int64_t time_us) {
    char text[WR_PRINT_MAX];
    const char *end = wr_print_timestamp(text, time_us - time_us % WR_US_PER_SECOND);
    wr_buffer_add(out, (wr_str){text, (size_t)(end - text)});
}

// Where a source or an output stood, or nothing. The caller frees it.
static wr_buffer position_of(const wr_saved_node *node, wr_buffer *out) {
    wr_buffer position = {0};
    const wr_str summary = node->summary_count ? node->summaries[0] : (wr_str){0};
    if (node->role == WR_SAVED_SOURCE) wr_source_describe_saved(summary, &position);
    if (node->role == WR_SAVED_SINK || node->role == WR_SAVED_REJECTS)
        wr_output_describe_saved(summary, &position);
    out->failed |= position.failed;
    return position;
}

// ---- Text

static void add_counts_as_text(wr_buffer *out, const wr_saved_counts *counts) {
    wr_buffer_printf(out, "  rows   %" PRIu64 " in, %" PRIu64 " out", counts->rows_in,
                     counts->rows_out);
    for (wr_reason reason = 0; reason < WR_REASON_COUNT; reason++) {
        if (counts->rejected[reason])
            wr_buffer_printf(out, ", %" PRIu64 " %s", counts->rejected[reason],
                             wr_reason_name(reason));
    }
    if (counts->evicted) wr_buffer_printf(out, ", %" PRIu64 " evicted", counts->evicted);
    wr_buffer_add_char(out, '\n');
}

static void add_node_as_text(wr_buffer *out, const wr_saved_node *node) {
    if (node->role == WR_SAVED_REJECTS) {
        wr_buffer_add_text(out, "the whole job, and its rejects\n");
    } else {
        wr_display_escape(out, wr_str_of(node->name));
        wr_buffer_printf(out, " (%s%s, id %016" PRIx64 ")\n", role_names[node->role],
                         node->ended ? ", ended" : "", node->id);
    }
    add_counts_as_text(out, &node->counts);
    if (node->entry_count || (node->role == WR_SAVED_STATEFUL && !node->ended)) {
        wr_buffer_printf(out, "  holds  %" PRIu64 " %s, %s\n", node->entry_count,
                         node->entry_count == 1 ? "entry" : "entries",
                         wr_size_name(bytes_of(node)).text);
    }
    wr_buffer position = position_of(node, out);
    if (position.size) {
        wr_buffer_add_text(out, node->role == WR_SAVED_SOURCE ? "  input  " : "  output ");
        wr_buffer_add(out, wr_buffer_str(&position));
        wr_buffer_add_char(out, '\n');
    }
    wr_buffer_free(&position);
}

static void add_text(wr_buffer *out, const wr_manifest *manifest, wr_folder_facts facts) {
    wr_buffer_printf(out, "Checkpoint %" PRIu64 " was taken at ", manifest->number);
    add_time(out, manifest->taken_at_us);
    wr_buffer_printf(out, ". Its run %s.\nFormat version %" PRIu64 ", written by Weir ",
                     outcome_of(manifest).sentence, facts.format);
    wr_display_escape(out, wr_str_of(facts.written_by));
    wr_buffer_printf(out, ". %s of state in %s of files. Every checksum matches.\n\n",
                     wr_size_name(state_bytes_of(manifest)).text,
                     wr_size_name(facts.file_bytes).text);
    for (uint32_t i = 0; i < manifest->node_count; i++) add_node_as_text(out, &manifest->nodes[i]);
}

// ---- JSON

static void add_node_as_json(wr_buffer *out, const wr_saved_node *node) {
    const wr_saved_counts *counts = &node->counts;
    wr_buffer_printf(out, "{\"role\": \"%s\", \"id\": \"%016" PRIx64 "\", \"name\": ",
                     role_names[node->role], node->id);
    wr_json_quote(out, wr_str_of(node->name));
    wr_buffer_printf(out,
                     ", \"ended\": %s, \"rows_in\": %" PRIu64 ", \"rows_out\": %" PRIu64
                     ", \"rejected\": {",
                     node->ended ? "true" : "false", counts->rows_in, counts->rows_out);
    for (wr_reason reason = 0; reason < WR_REASON_COUNT; reason++) {
        wr_buffer_printf(out, "%s\"%s\": %" PRIu64, reason ? ", " : "", wr_reason_name(reason),
                         counts->rejected[reason]);
    }
    wr_buffer_printf(out,
                     "}, \"evicted\": %" PRIu64 ", \"entries\": %" PRIu64 ", \"bytes\": %" PRIu64
                     ", \"position\": ",
                     counts->evicted, node->entry_count, bytes_of(node));
    wr_buffer position = position_of(node, out);
    if (position.size) {
        wr_json_quote(out, wr_buffer_str(&position));
    } else {
        wr_buffer_add_text(out, "null");
    }
    wr_buffer_free(&position);
    wr_buffer_add_char(out, '}');
}

static void add_json(wr_buffer *out, const wr_manifest *manifest, wr_folder_facts facts) {
    wr_buffer_printf(out,
                     "{\n  \"format_version\": %" PRIu64 ",\n  \"written_by\": ", facts.format);
    wr_json_quote(out, wr_str_of(facts.written_by));
    wr_buffer_printf(out, ",\n  \"checkpoint\": %" PRIu64 ",\n  \"taken_at\": \"",
                     manifest->number);
    add_time(out, manifest->taken_at_us);
    wr_buffer_printf(out,
                     "\",\n  \"run\": \"%s\",\n  \"state_bytes\": %" PRIu64
                     ",\n  \"file_bytes\": %" PRIu64 ",\n  \"operators\": [",
                     outcome_of(manifest).name, state_bytes_of(manifest), facts.file_bytes);
    for (uint32_t i = 0; i < manifest->node_count; i++) {
        wr_buffer_add_text(out, i ? ",\n    " : "\n    ");
        add_node_as_json(out, &manifest->nodes[i]);
    }
    wr_buffer_add_text(out, "\n  ]\n}\n");
}

// ---- Verifying

// What an entry means can be told only with the script, by a run.
static wr_status skip_entries(void *context, const wr_entries *entries, wr_error *err) {
    (void)context, (void)err;
    for (uint32_t i = 0; i < entries->count; i++) entries->cursors[i].at = entries->cursors[i].end;
    return WR_OK;
}

static wr_status verify(wr_folder *folder, const char *path, wr_pool *pool, wr_error *err) {
    const wr_manifest *manifest = wr_folder_manifest(folder);
    if (!manifest) {
        wr_error_set(err, WR_BAD_SCRIPT, "there is no checkpoint in %s",
                     wr_quote(wr_str_of(path)).text);
        wr_error_hint(err, "A run writes them to the folder that --state names.");
        return WR_BAD_SCRIPT;
    }
    WR_TRY(wr_folder_scan(folder, err));
    for (uint32_t i = 0; i < manifest->node_count; i++) {
        WR_TRY(wr_folder_read(folder, &manifest->nodes[i], 0, WR_KEY_GROUPS, pool, skip_entries,
                              NULL, err));
    }
    return wr_folder_verify(folder, err);
}

static wr_status describe(weir_engine *engine, const char *path, const char *format, wr_buffer *out,
                          wr_error *err) {
    const bool is_json = format && strcmp(format, "json") == 0;
    if (format && !is_json && strcmp(format, "text") != 0) {
        return WR_FAIL(err, WR_BAD_SCRIPT, "a state folder is shown as text or json, not as %s",
                       wr_quote(wr_str_of(format)).text);
    }
    wr_file_info info;
    int code = engine->system.describe(&engine->system, path, -1, &info);
    if (!code && !info.directory) code = ENOTDIR;
    if (code) {
        wr_error_system(err, WR_BAD_SCRIPT, code, "open the state folder", path);
        return WR_BAD_SCRIPT;
    }
    wr_folder *folder;
    WR_TRY(wr_folder_open(&engine->system, &engine->pool, path, WR_FOLDER_INSPECT, &folder, err));
    const wr_status status = verify(folder, path, &engine->pool, err);
    if (status == WR_OK)
        (is_json ? add_json : add_text)(out, wr_folder_manifest(folder),
                                        wr_folder_facts_of(folder));
    wr_folder_close(folder);
    return status;
}

weir_status weir_describe_state(weir_engine *engine, const char *path, const char *format,
                                char **text, weir_error **error) {
    *text = NULL;
    wr_buffer out = {0};
    wr_error err;
    const wr_status status = describe(engine, path, format, &out, &err);
    return status == WR_OK ? wr_report_text(&out, text, error)
                           : wr_report(NULL, NULL, status, &err, error);
}
