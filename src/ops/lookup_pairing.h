// Pairs the rows of a batch with the stored rows that were found for them, and makes the output of
// the join's form. Rows keep their order and their side columns.
#ifndef WR_LOOKUP_PAIRING_H
#define WR_LOOKUP_PAIRING_H

#include "ops/lookup_spec.h"
#include "state/row_store.h"

// Stored rows. A single one is `first` itself; more are a stretch of a list that starts there.
typedef struct {
    uint32_t first, count;
} wr_candidates;

typedef struct {
    // The caller sets these, and then calls wr_pairing_start().
    const wr_row_store *rows;
    const uint32_t *list;
    atomic_bool *matched;                        // if not NULL, set for each row that matches
    wr_candidates candidates[WR_BATCH_ROWS_MAX]; // for each live row

    wr_batch *in;                                // NULL once all its output is made
    uint32_t at;                                 // among its live rows
    uint32_t tried;                              // of that row's candidates
    bool has_matched;                            // that row, so far
    char failure[sizeof((wr_error){0}).message]; // its first, or empty
} wr_pairing;

// Borrows the batch until wr_pairing_next() has yielded nothing.
void wr_pairing_start(wr_pairing *pairing, wr_batch *in);

// The operator's spec is a wr_lookup_spec.
WR_MUST_USE wr_status wr_pairing_next(wr_pairing *pairing, const wr_op *op, wr_worker *worker,
                                      wr_batch **out);

// The output for stored rows that nothing matched, or NULL.
WR_MUST_USE wr_batch *wr_lookup_unmatched(const wr_op *op, wr_worker *worker,
                                          const wr_row_store *rows, const uint32_t *ids,
                                          uint32_t count);

// Whether a row has no NULL in a key column where that rules out a match.
static inline bool wr_lookup_key_can_match(const wr_lookup_spec *spec, const wr_batch *in,
                                           uint32_t row) {
    bool can = true;
    for (uint32_t key = 0; key < spec->key_count; key++)
        can &= wr_vector_has(&in->columns[key], row) || spec->null_safe[key];
    return can;
}

// The output columns that come from the inputs.
static inline uint32_t wr_lookup_column_count(const wr_op *op) {
    return op->output.count - (((const wr_lookup_spec *)op->spec)->form == WR_JOIN_MARK);
}

#endif
