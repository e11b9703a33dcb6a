// The punctuations and watermarks that a sink writes, so that its reader keeps the progress. They
// wait for as long as the sink holds rows back to merge lanes, since they may cover those.
#ifndef WR_SINK_PUNCTUATION_H
#define WR_SINK_PUNCTUATION_H

#include "runtime/node.h"

// All zeros in a sink that writes none.
typedef struct {
    const bool *watermarked; // by column
    int64_t *due, *written;  // likewise: watermarks
    bool has_watermarks, any_due;
    wr_buffer lines;  // of the patterns that wait
    uint64_t *recent; // hashes of patterns that are no news; NULL unless patterns can come
} wr_sink_punctuation;

WR_MUST_USE bool wr_sink_punctuation_open(wr_network *network, wr_node *node);

// Each of these writes what it can at once.
WR_MUST_USE wr_status wr_sink_take_patterns(wr_network *network, wr_node *node,
                                            const wr_batch *patterns, wr_error *err);
WR_MUST_USE wr_status wr_sink_take_progress(wr_network *network, wr_node *node,
                                            const wr_progress *progress, wr_error *err);
WR_MUST_USE wr_status wr_sink_put_punctuations(wr_network *network, wr_node *node, wr_error *err);

#endif
