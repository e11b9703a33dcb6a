// A sink whose changes go to a terminal, as a table that is redrawn a few times a second.
#ifndef WR_SINK_LIVE_H
#define WR_SINK_LIVE_H

#include "format/live_table.h"
#include "runtime/node.h"

typedef struct {
    wr_live_table *table; // NULL if the sink is of another kind
    const wr_live_layout *layout;
    int64_t watermark;
    int64_t drawn_at_us;
    uint64_t drawn_for; // the screen as it was then
    bool is_stale;
    bool is_partial; // earlier runs have shown rows that it lacks
} wr_live_sink;

// Whether this sink, whose format is a table, is one.
bool wr_live_sink_applies(const wr_network *network, const wr_node *node);

WR_MUST_USE wr_status wr_live_sink_create(wr_network *network, wr_node *node, wr_error *err);
void wr_live_sink_begin(wr_network *network, const wr_live_sink *live);
WR_MUST_USE wr_status wr_live_sink_add(struct wr_sink *sink, const wr_batch *changes,
                                       wr_error *err);
void wr_live_sink_progress(wr_live_sink *live, const wr_progress *progress);

// How long until a frame is due, or INT64_MAX.
int64_t wr_live_sink_patience_us(const wr_network *network, const wr_live_sink *live);

WR_MUST_USE wr_status wr_live_sink_refresh(wr_network *network, struct wr_sink *sink,
                                           wr_error *err);

// A finished result is written whole. One that is cut short stays as a last frame.
WR_MUST_USE wr_status wr_live_sink_end(wr_network *network, struct wr_sink *sink, bool cut_short,
                                       wr_error *err);

#endif
