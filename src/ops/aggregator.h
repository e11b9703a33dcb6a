// All the calls of a grouping as one: their states lie side by side, and these functions take
// arrays of pointers to such runs. It also builds the rows that every aggregating operator emits.
#ifndef WR_AGGREGATOR_H
#define WR_AGGREGATOR_H

#include "ops/grouping.h"
#include "ops/op.h"
#include "state/table.h"

typedef struct {
    const wr_grouping *grouping;
    wr_key_layout keys;
    wr_heap *heap;
    uint32_t state_size;
    bool uses_heap, grows;              // any of the calls
    struct wr_instalments *instalments; // or NULL
} wr_aggregator;

WR_MUST_USE bool wr_aggregator_open(wr_aggregator *aggregator, const wr_op *op,
                                    const wr_grouping *grouping);

// Frees what every state holds. Tables that use its heap go first.
void wr_aggregator_close(wr_aggregator *aggregator);

// Adds the i-th live row, or the partial state that it carries, to states[i].
WR_MUST_USE bool wr_aggregator_update(wr_aggregator *aggregator, char *const *states,
                                      const wr_batch *in, wr_arena *scratch);

// Adds `count` live rows from the `first` on by their weights, the i-th of them to states[i]. The
// calls are reversible. *applied counts the rows before one that is not there to be taken back.
WR_MUST_USE bool wr_aggregator_change(wr_aggregator *aggregator, char *const *states,
                                      const wr_batch *in, uint32_t first, uint32_t count,
                                      wr_arena *scratch, uint32_t *applied);

// Makes a vector of results for each call.
WR_MUST_USE bool wr_aggregator_finish(wr_aggregator *aggregator, char *const *states,
                                      uint32_t count, wr_arena *arena, wr_vector *results,
                                      wr_failures *failures);

WR_MUST_USE bool wr_aggregator_merge(wr_aggregator *aggregator, char *const *into,
                                     char *const *from, uint32_t count);
void wr_aggregator_release(wr_aggregator *aggregator, char *const *states, uint32_t count);

void wr_aggregator_put(const wr_aggregator *aggregator, const char *state, wr_buffer *out);

// Fills the empty states[i] from cursors[i].
WR_MUST_USE bool wr_aggregator_get(wr_aggregator *aggregator, char *const *states,
                                   wr_cursor *cursors, uint32_t count, wr_arena *scratch);

// A batch of results while it is being put together: keys first, then the aggregates.
typedef struct {
    const wr_op *op;
    wr_worker *worker;
    wr_aggregator *aggregator;
    wr_batch *batch; // made with the first row
    int64_t *instants;
} wr_results;

static inline uint32_t wr_results_count(const wr_results *results) {
    return results->batch ? results->batch->count : 0;
}

static inline uint32_t wr_results_room(const wr_results *results) {
    return results->worker->batch_rows - wr_results_count(results);
}

// Adds a row for each of these entries, with its key.
WR_MUST_USE bool wr_results_add(wr_results *results, const wr_table *table, const uint32_t *ids,
                                uint32_t count);

// Likewise, as the first rows, if the keys have one more column: a BIGINT, which goes to ends[i].
WR_MUST_USE bool wr_results_add_ended(wr_results *results, const wr_table *table,
                                      const uint32_t *ids, uint32_t count, int64_t *ends);

// Sets the instant of `count` rows from `first` on, and their window columns if there are any.
// A start of INT64_MIN is NULL.
WR_MUST_USE bool wr_results_set_window(wr_results *results, uint32_t first, uint32_t count,
                                       int64_t instant, wr_bounds bounds);

// Fills in the aggregates from a state for each row, and refuses the rows in which one fails.
WR_MUST_USE bool wr_results_finish(wr_results *results, char *const *states);

#endif
