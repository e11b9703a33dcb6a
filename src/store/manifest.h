// What one checkpoint says, besides its entries: the nodes of a network, and where each stood.
#ifndef WR_MANIFEST_H
#define WR_MANIFEST_H

#include "base/error.h"
#include "data/batch.h"

// These numbers are stored.
typedef enum {
    WR_SAVED_SOURCE = 0,
    WR_SAVED_STATELESS = 1,
    WR_SAVED_STATEFUL = 2,
    WR_SAVED_SINK = 3,
    WR_SAVED_REJECTS = 4, // there is always one, with the whole network's counts
} wr_saved_role;

typedef struct {
    uint64_t rows_in, rows_out, evicted;
    uint64_t rejected[WR_REASON_COUNT];
} wr_saved_counts;

typedef struct {
    wr_saved_role role;
    uint64_t id;
    const char *name;
    wr_str definition; // what the planner needs to know it again
    bool ended;        // it has given all that it ever will
    wr_saved_counts counts;

    const wr_str *summaries; // an operator has one for each lane that it had
    uint32_t summary_count;

    uint64_t owner;                    // names its entries, or is 0
    uint64_t entry_count, entry_bytes; // set by the folder; the second may be an estimate
} wr_saved_node;

typedef struct {
    uint64_t number;     // from 1; set by the folder
    int64_t taken_at_us; // on the wall clock
    bool is_last;        // of its run, so nothing was read or written after it
    const wr_saved_node *nodes;
    uint32_t node_count;
} wr_manifest;

#endif
