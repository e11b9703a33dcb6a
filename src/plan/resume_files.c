// The output files that an edit rules out, as they would get other columns or another format.
#include "format/writer.h"
#include "plan/resume.h"
#include "runtime/output_record.h"

// The sink that wrote to the path, or NULL.
static const wr_saved_node *find_writer(const wr_manifest *manifest, const char *path,
                                        wr_output_record *record) {
    for (uint32_t i = 0; i < manifest->node_count; i++) {
        const wr_saved_node *saved = &manifest->nodes[i];
        if (saved->role != WR_SAVED_SINK || saved->summary_count != 1) continue;
        wr_cursor in = wr_cursor_of(saved->summaries[0]);
        *record = wr_get_output_record(&in);
        if (!in.is_bad && wr_str_equal(record->path, wr_str_of(path))) return saved;
    }
    return NULL;
}

static bool holds_bytes(wr_system *system, const char *path) {
    wr_file_info info;
    return system->describe(system, path, -1, &info) == 0 && info.size > 0;
}

static bool judge_file(wr_planner *p, const wr_node_plan *sink, wr_edits *edits) {
    const wr_connect_options *options = ((const wr_sink_spec *)sink->spec)->options;
    if (!options || !options->path || sink->starts_over) return true;
    wr_output_record record;
    const wr_saved_node *saved = find_writer(p->options->saved, options->path, &record);
    wr_format_options format = options->format;
    wr_error left_to_the_run;
    if (!saved || !record.has_rows ||
        wr_format_options_from_path(&format, options->path, &left_to_the_run) != WR_OK)
        return true;

    wr_buffer text = wr_planner_buffer(p);
    wr_writer_describe(&format, sink->schema, &text);
    const char *layout = wr_planner_keep(p, &text);
    if (!layout) return false;
    if (wr_str_equal(record.layout, wr_str_of(layout)) ||
        !holds_bytes(p->options->connect->system, options->path))
        return true;
    const wr_loss loss = {
        saved, record.length, wr_planner_text(p, "the rows in %s", wr_quote(record.path).text),
        .reason = wr_planner_text(p, "the file holds %s, and would now get %s",
                                  wr_quote(record.layout).text, wr_quote(wr_str_of(layout)).text)};
    return loss.holds && loss.reason && WR_ADD(p, &edits->files, loss);
}

bool wr_list_lost_files(wr_planner *p, const wr_lowered *network, wr_edits *edits) {
    for (size_t at = 0; at < network->nodes.count; at++) {
        const wr_node_plan *node = &network->nodes.items[at];
        if (node->kind == WR_NODE_SINK && !judge_file(p, node, edits)) return false;
    }
    return true;
}
