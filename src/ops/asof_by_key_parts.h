// The inside of the ASOF operator that goes by punctuations, shared by its files.
//
// Each key has its own progress, so each has its waiting rows and its versions in order of time.
// Whatever may concern a key touches it. Then its rows that are due are answered, and after that it
// is tidied: it frees the versions that no row can find, and sets its alarms.
#ifndef WR_ASOF_BY_KEY_PARTS_H
#define WR_ASOF_BY_KEY_PARTS_H

#include "ops/lookup_pairing.h"
#include "state/patterns.h"

// What has two of something has one for each input.
typedef struct {
    wr_sequence stored[2]; // input 1 has at most one row for each time
    uint32_t clocks[2];    // its entries in those tables
    bool is_done[2];       // no more rows will come
    bool is_known, is_touched, is_evicted;
} wr_asof_key;

typedef struct {
    wr_row_store rows; // a header is a wr_sequence_node, whose owner is a key
    int64_t watermark; // the stream's
    bool ended;
    wr_key_timers alarms; // for each key: the time that this input's watermark must pass
    wr_table clocks;      // with PER: the watermark of each key of `alarms`

    // Only if punctuations can complete keys.
    wr_patterns done;
    wr_key_timers open; // the keys that none has, so that no search meets the others again
} wr_asof_input;

typedef struct {
    wr_op op;
    wr_heap *heap;
    wr_key_layout layout;
    wr_table keys;
    wr_asof_input inputs[2];
    size_t lingering; // keys that are done in input 0

    // Within one call and the next() that follow it.
    wr_ids touched, hopeless; // keys; and rows of input 0 that can match nothing
    size_t answered;          // of those keys
    wr_ids found;             // scratch
    wr_batch *to_pass;        // borrowed: patterns of input 0 that hold unless a key lingers

    wr_pairing pairing;
    wr_batch *searching; // the pairing's batch
} wr_keyed_asof;

static inline const wr_lookup_spec *wr_keyed_asof_spec(const wr_keyed_asof *self) {
    return self->op.spec;
}

static inline wr_asof_key *wr_asof_key_at(wr_keyed_asof *self, uint32_t key) {
    return wr_table_value(&self->keys, key);
}

// Those that can fail return false if memory ran out.

// Adds the keys that are missing, which wr_asof_meet_keys() must then be shown.
WR_MUST_USE bool wr_asof_add_keys(wr_keyed_asof *self, wr_timed_rows rows, wr_pool *pool,
                                  uint32_t *keys);

// Puts a stored row with its key. Of two versions at one time it frees one, and says so.
bool wr_asof_file_row(wr_keyed_asof *self, uint32_t input, uint32_t id, uint32_t key, int64_t time);

// ---- asof_by_key_progress.c

// Finds out how far the inputs have come for those of the keys that are new.
WR_MUST_USE bool wr_asof_meet_keys(wr_keyed_asof *self, wr_timed_rows rows, const uint32_t *keys,
                                   wr_pool *pool);
WR_MUST_USE bool wr_asof_touch(wr_keyed_asof *self, uint32_t key);

// Sets ids[i] to the entry in `clocks` for the i-th row, which it adds if need be.
WR_MUST_USE bool wr_asof_find_clocks(wr_asof_input *input, wr_timed_rows rows, wr_pool *pool,
                                     uint32_t *ids);

// An entry of zeros has no watermark yet.
static inline int64_t wr_asof_read_clock(const wr_asof_input *input, uint32_t id) {
    return *(const int64_t *)wr_table_read(&input->clocks, id) ^ WR_NO_WATERMARK;
}

static inline void wr_asof_set_clock(wr_asof_input *input, uint32_t id, int64_t watermark) {
    *(int64_t *)wr_table_value(&input->clocks, id) = watermark ^ WR_NO_WATERMARK;
}

// Promises that these keys, which are about to go, are done.
WR_MUST_USE bool wr_asof_promise_keys(wr_keyed_asof *self, wr_worker *worker, const uint32_t *keys,
                                      uint32_t count);

wr_status wr_keyed_asof_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p);
wr_status wr_keyed_asof_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns);
wr_status wr_keyed_asof_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                              uint32_t *evicted);

// ---- asof_by_key_state.c

wr_status wr_keyed_asof_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_keyed_asof_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_keyed_asof_restored(wr_op *op, wr_worker *worker);

#endif
