#include "runtime/sink.h"

enum { FRAME_INTERVAL_US = 100 * 1000 };

static uint64_t screen_of(const wr_network *network) {
    return network->config.screen ? atomic_load(network->config.screen) : 0;
}

static const wr_live_layout *layout_of(const wr_node *node) {
    return ((const wr_sink_spec *)node->plan.spec)->changes;
}

bool wr_live_sink_applies(const wr_network *network, const wr_node *node) {
    return layout_of(node) && screen_of(network);
}

wr_status wr_live_sink_create(wr_network *network, wr_node *node, wr_error *err) {
    wr_table_style style = network->config.table_style;
    style.width = wr_screen_columns(screen_of(network));
    wr_live_sink *live = &node->sink->live;
    *live = (wr_live_sink){
        .table = wr_live_table_create(node->plan.schema, layout_of(node), style, &node->budget),
        .layout = layout_of(node),
        .watermark = WR_NO_WATERMARK,
        .drawn_at_us = wr_network_clock_us(network),
        .is_stale = true};
    live->is_partial = network->config.folder && wr_folder_manifest(network->config.folder);
    return live->table ? WR_OK : wr_error_no_memory(err);
}

void wr_live_sink_begin(wr_network *network, const wr_live_sink *live) {
    if (!live->is_partial) return;
    WR_NETWORK_WARN(network,
                    "The table is not the whole result: it has only the rows that change "
                    "in this run. To keep every change, write them to a file with CREATE SINK.");
}

wr_status wr_live_sink_add(wr_sink *sink, const wr_batch *changes, wr_error *err) {
    const bool ok = wr_live_table_add(sink->live.table, changes);
    sink->live.is_stale = true;
    sink->rows = wr_live_table_counts(sink->live.table).rows;
    return ok ? WR_OK : wr_error_no_memory(err);
}

void wr_live_sink_progress(wr_live_sink *live, const wr_progress *progress) {
    if (!live->table || !live->layout->starts_with_time ||
        progress->kind != WR_PROGRESS_WATERMARK ||
        progress->column != live->layout->order[0].column + 1)
        return;
    live->watermark = progress->watermark;
    live->is_stale = true;
}

int64_t wr_live_sink_patience_us(const wr_network *network, const wr_live_sink *live) {
    if (!live->table || (!live->is_stale && live->drawn_for == screen_of(network)))
        return INT64_MAX;
    return WR_MAX(live->drawn_at_us + FRAME_INTERVAL_US - wr_network_clock_us(network), 0);
}

static wr_status write_final(wr_sink *sink, uint64_t screen, bool last, wr_error *err) {
    while (wr_live_table_write_final(sink->live.table, sink->live.watermark, last,
                                     wr_screen_columns(screen), &sink->text))
        WR_TRY(wr_sink_put_own_text(sink, err));
    return WR_OK;
}

static wr_status draw(wr_network *network, wr_sink *sink, bool stays, wr_error *err) {
    wr_live_sink *live = &sink->live;
    const uint64_t screen = live->drawn_for = screen_of(network);
    WR_TRY(write_final(sink, screen, false, err));
    wr_live_table_draw(live->table, wr_screen_columns(screen), wr_screen_lines(screen), stays,
                       &sink->text);
    live->drawn_at_us = wr_network_clock_us(network);
    live->is_stale = false;
    return wr_sink_put_own_text(sink, err);
}

wr_status wr_live_sink_refresh(wr_network *network, wr_sink *sink, wr_error *err) {
    if (wr_live_sink_patience_us(network, &sink->live) > 0) return WR_OK;
    WR_TRY(draw(network, sink, false, err));
    return wr_output_flush(&sink->output, err);
}

wr_status wr_live_sink_end(wr_network *network, wr_sink *sink, bool cut_short, wr_error *err) {
    const wr_live_counts counts = wr_live_table_counts(sink->live.table);
    if (counts.absent && !sink->live.is_partial)
        wr_notify(network->config.connect, WR_WARNING,
                  "The table leaves out %" PRIu64 " deletion%s of a row that was not there.",
                  counts.absent, counts.absent == 1 ? "" : "s");
    if (cut_short && counts.rows) return draw(network, sink, true, err);
    wr_live_table_erase(sink->live.table, &sink->text);
    if (!cut_short) WR_TRY(write_final(sink, screen_of(network), true, err));
    return wr_sink_put_own_text(sink, err);
}

// A terminal that cannot be written to says so again when the sink closes.
void wr_network_clear_screen(wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_sink *sink = network->nodes.items[i]->sink;
        if (!sink || !sink->live.table || !sink->output.begun) continue;
        wr_error ignored;
        wr_live_table_erase(sink->live.table, &sink->text);
        sink->live.is_stale = wr_sink_put_own_text(sink, &ignored) == WR_OK &&
                              wr_output_flush(&sink->output, &ignored) == WR_OK;
    }
}
