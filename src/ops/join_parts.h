// The inside of the join operator, shared by its files. A pushed batch goes through the phases in
// order; progress, punctuation and eviction go straight to the last.
//
// Invariants:
//   J1. A pair is found once, by whichever of its rows comes second.
//   J2. A live row is in one of its key's sequences, and a key with no live row is not kept.
//   J3. A record goes once it is neither live, nor awaiting a timer, nor waiting to be written.
//   J4. Between batches, a live row of a preserved side is `matched` if and only if it has a match.
#ifndef WR_JOIN_PARTS_H
#define WR_JOIN_PARTS_H

#include "ops/join.h"
#include "ops/meet.h"
#include "state/reach.h"
#include "state/row_store.h"
#include "state/table.h"
#include "state/wheel.h"

// The header of a stored row. A side that has no use for the last fields leaves them out.
typedef struct {
    wr_sequence_node node; // its owner is the key's entry
    bool live, has_timer, set_aside, matched;

    uint32_t first_slot; // in a bag: 1 + the first slot at which the pushed batch has this row
    union {
        int64_t weight;    // in a bag
        wr_handle failure; // otherwise: the message of a pair that failed, or 0
    };
    int64_t matches; // the weight of its matches
} wr_join_row;

// A key's rows: of each side, and then, only if the join `sets_aside`, those that it has.
typedef struct {
    wr_sequence sides[3];
} wr_join_key;

enum { WR_JOIN_ASIDE = 2 };

// A stored row's field, less a column of the probing row, must be within least and most.
typedef struct {
    uint32_t field, column;
    wr_i128 least, most;
} wr_join_gap;

typedef struct {
    const wr_join_input *spec;
    wr_row_store rows;
    bool preserved; // its rows come out by themselves, too
    bool by_time;   // a key's rows are in order of time

    // If those have a `latest` that does not follow from their time: where its wr_reach is. Or 0.
    uint32_t reach_offset;

    // Equal rows are stored once, with a weight, and a key's rows are in order of their hashes.
    bool is_bag;
    bool counts_once; // in a bag: further copies of a row are no news to the other side

    wr_join_gap gaps[4]; // the limits that the order of its rows does not see to
    uint32_t gap_count;

    // The other input's watermark, which is INT64_MAX only once that has ended. It frees the rows
    // whose `latest` is below it.
    int64_t horizon;
    bool expires;
    wr_wheel timers;
    size_t expired; // of the timers that have fired

    // A punctuation may free a row ahead of its timer, which then names a record that is gone. So
    // a timer's payload has the low half of its row's arrival, above the id.
    bool has_stale_timers;

    // For those and for checkpoints, rows are numbered as they come: where that is, or else 0.
    uint32_t arrival_offset;
    int64_t arrivals;
    int64_t restored_weight;
} wr_join_side;

// The batch that is being joined. Arrays are by slot.
typedef struct {
    wr_batch *batch; // NULL while rows expire
    uint32_t input;
    wr_arena arena;
    uint32_t keys[WR_BATCH_ROWS_MAX]; // the entry, or WR_NONE if there is nothing to match
    bool stays[WR_BATCH_ROWS_MAX];    // rows still to come from the other input could match it
    uint32_t staying_count;
    bool has_spent, spent[WR_BATCH_ROWS_MAX]; // the other input has promised it no further match
    uint32_t stored[WR_BATCH_ROWS_MAX];       // the row's id in a bag, or 0
    int64_t weights[WR_BATCH_ROWS_MAX];       // of a bag's rows: what each adds, all told
    int64_t matches[WR_BATCH_ROWS_MAX];       // so far
    const char **failures;                    // NULL until a pair fails and its row is to blame
    uint32_t cursors[WR_BATCH_ROWS_MAX];      // the next row to try; WR_NONE before the first

    // The slots that have more to try. In each pass, one gets at most `quota` candidates.
    uint32_t pending[WR_BATCH_ROWS_MAX];
    uint32_t pending_count, taken, put_back, quota;

    uint32_t concluded; // of the batch's rows: those whose own output has been queued
} wr_join_probe;

typedef struct {
    uint32_t slots[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    uint32_t count;
} wr_join_pairs;

// A step queues at most two rows for each pair, and one for each row of the batch.
enum { WR_JOIN_QUEUE_ROWS = 3 * WR_BATCH_ROWS_MAX };

// Rows to be written: a slot of the batch or WR_NONE, beside a row of the other side or 0.
typedef struct {
    uint32_t slots[WR_JOIN_QUEUE_ROWS], ids[WR_JOIN_QUEUE_ROWS];
    int64_t weights[WR_JOIN_QUEUE_ROWS]; // if the output changes
    uint8_t marks[WR_JOIN_QUEUE_ROWS];   // of a mark join
    uint32_t count, written;
} wr_join_queue;

// The watermark of an input's column that is passed on.
typedef struct {
    uint32_t input, column, output;
    int64_t reached;

    // Unless it is the column of `latest`: stored rows' values, each with the row's `latest`.
    wr_timers held;
    wr_timer recent[16]; // a cache of those, since the rows of a window repeat them
} wr_join_watermark;

// How fast an input has come. It decides only which is read next.
typedef struct {
    uint64_t rows;
    int64_t reached, stride; // the watermark of its `time`, and how far that last moved
} wr_join_pace;

typedef enum {
    WR_JOIN_IDLE,
    WR_JOIN_PROBING,    // the other side's rows
    WR_JOIN_UNMATCHING, // those whose last match was taken back
    WR_JOIN_STORING,
    WR_JOIN_EXPIRING, // the rows whose timers have fired; their side stands as the probed one
} wr_join_phase;

// A join's meets are those of each side's times, numbered as the inputs are, and then this one.
enum { WR_JOIN_MEET_OF_KEYS = 2, WR_JOIN_MEETS };

typedef struct {
    wr_op op;
    const wr_join_spec *spec;
    bool pairs_up;    // it yields pairs, and not just left rows
    bool eager;       // so its output changes
    bool first_match; // settles a left row for good
    bool sets_aside;  // such a row, where no probe meets it, as it may yet be taken back
    bool blames_left; // for a pair whose condition fails

    wr_heap *heap;
    wr_key_layout layout;
    wr_table keys;
    wr_join_side sides[2];
    WR_ARRAY(wr_join_watermark) watermarks; // in order of output column
    WR_ARRAY(uint32_t) condition_reads;     // its columns
    wr_meet meets[WR_JOIN_MEETS];

    wr_join_pace paces[2];
    uint32_t last_pushed; // input
    uint32_t ended;       // inputs
    bool stopped;         // by a refusal: what came before it is finished, and nothing more
    wr_join_phase phase;
    wr_join_probe probe;
    wr_join_queue queue;
    WR_ARRAY(uint32_t) unmatched; // rows of the probed side whose last match the batch took back
    uint32_t retired[WR_BATCH_ROWS_MAX], retired_count; // of that side too; the queue may name them
} wr_joiner;

static inline wr_join_side *wr_join_probing(wr_joiner *self) {
    return &self->sides[self->probe.input];
}

static inline wr_join_side *wr_join_probed(wr_joiner *self) {
    return &self->sides[!self->probe.input];
}

static inline const wr_join_row *wr_join_row_of(const wr_join_side *side, uint32_t id) {
    return wr_store_read(&side->rows.records, id);
}

// To change it, so it will be saved again.
static inline wr_join_row *wr_join_row_at(wr_join_side *side, uint32_t id) {
    return wr_row_store_header(&side->rows, id);
}

static inline int64_t *wr_join_arrival(wr_join_side *side, uint32_t id) {
    return (int64_t *)((char *)wr_store_relink(&side->rows.records, id) + side->arrival_offset);
}

static inline wr_timer wr_join_timer(wr_join_side *side, int64_t time, uint32_t id) {
    const uint64_t arrival = side->has_stale_timers ? (uint64_t)*wr_join_arrival(side, id) : 0;
    return (wr_timer){time, arrival << 32 | id};
}

static inline wr_join_key *wr_join_key_at(wr_joiner *self, uint32_t key) {
    return wr_table_value(&self->keys, key);
}

// One limit, for each row of a batch.
typedef struct {
    const int64_t *values; // NULL if there is no such limit
    int64_t offset;        // or else, what stands for it
} wr_join_limits;

static inline wr_join_limits wr_join_limits_of(wr_join_limit limit, const wr_batch *batch,
                                               int64_t absent) {
    if (limit.column == WR_NONE) return (wr_join_limits){NULL, absent};
    return (wr_join_limits){batch->columns[limit.column].i64, limit.offset};
}

static inline int64_t wr_join_limit_at(wr_join_limits limits, uint32_t slot) {
    return limits.values ? wr_add_clamped(limits.values[slot], limits.offset) : limits.offset;
}

static inline wr_join_limits wr_join_latest(wr_joiner *self) {
    return wr_join_limits_of(wr_join_probing(self)->spec->latest, self->probe.batch, INT64_MAX);
}

// ---- join_setup.c

WR_MUST_USE bool wr_join_open(wr_joiner *self);
void wr_join_close(wr_joiner *self);

// ---- join_store.c

// Both find the keys of the probe's rows. The second also adds a bag's rows to it.
WR_MUST_USE bool wr_join_find_keys(wr_joiner *self);
WR_MUST_USE bool wr_join_admit(wr_joiner *self, wr_worker *worker);

// A new record first gets its key and its order from a row of the batch, and then its place in a
// sequence and its timer.
wr_join_row *wr_join_label(wr_joiner *self, uint32_t slot, uint32_t id);
WR_MUST_USE bool wr_join_link(wr_joiner *self, uint32_t input, uint32_t id, int64_t latest);

// Once the rows have probed: stores those that something may yet match.
WR_MUST_USE bool wr_join_store(wr_joiner *self);

// Whether a row of the batch that has probed is among those. One that is to blame for a failure
// is refused as it expires, even if that is at once.
static inline bool wr_join_stays(const wr_joiner *self, uint32_t slot) {
    const wr_join_probe *probe = &self->probe;
    if (!self->first_match || probe->input == 1) return probe->stays[slot];
    return !probe->matches[slot] &&
           (probe->stays[slot] || (probe->failures && probe->failures[slot]));
}

WR_MUST_USE bool wr_join_note_failure(wr_joiner *self, wr_join_row *row, wr_str message);

// Starts to load the rows that these timers name, and their keys.
void wr_join_prefetch_expiring(wr_joiner *self, const wr_timer *timers, uint32_t count);

// Takes a row of the probed side out of its key. It can be read until the next release.
void wr_join_retire(wr_joiner *self, uint32_t id);
void wr_join_release_retired(wr_joiner *self);

// Keeps a left row that has had its first match from further probes.
void wr_join_settle(wr_joiner *self, uint32_t id);

// ---- join_probe.c

void wr_join_start_probing(wr_joiner *self);

// Lists the next candidates: pairs with equal keys, within the limits.
void wr_join_find_pairs(wr_joiner *self, wr_join_pairs *pairs);

static inline bool wr_join_has_pairs(const wr_join_probe *probe) {
    return probe->taken < probe->pending_count || probe->put_back;
}

// Keeps the pairs that meet the condition.
WR_MUST_USE bool wr_join_test_pairs(wr_joiner *self, wr_worker *worker, wr_join_pairs *pairs);

// ---- join_output.c

// A batch of the queue's next rows, or NULL.
WR_MUST_USE wr_batch *wr_join_write(wr_joiner *self, wr_worker *worker);

// Refuses a pair, or with a slot of WR_NONE a stored row.
WR_MUST_USE bool wr_join_refuse(wr_joiner *self, wr_worker *worker, uint32_t slot, uint32_t id,
                                const char *message);

// ---- join_progress.c

// Has these rows of the batch, which are being stored, hold back the watermarks of the output.
WR_MUST_USE bool wr_join_hold(wr_joiner *self, const uint32_t *slots, uint32_t count);

uint32_t wr_join_lagging_input(const wr_op *op);

// Whether its rows stay even when the other input can bring them no further match.
bool wr_join_outlasts(const wr_joiner *self, uint32_t input);

// These have rows expire at once: one that is live, and all that a key has of one input.
WR_MUST_USE bool wr_join_fire_row(wr_join_side *side, uint32_t id);
WR_MUST_USE bool wr_join_fire_key(wr_joiner *self, uint32_t input, uint32_t key);

// Fires timers for the rows of these keys that no watermark would free.
WR_MUST_USE bool wr_join_evict(wr_joiner *self, wr_worker *worker, const wr_batch *keys,
                               uint32_t *evicted);

// Fires the timers of the other side's rows that the progress frees, and makes the promises.
WR_MUST_USE bool wr_join_advance(wr_joiner *self, uint32_t input, const wr_progress *progress);

// ---- join_punctuation.c

// Both fire the timers of the rows that are freed, and make the promises.
WR_MUST_USE bool wr_join_take_patterns(wr_joiner *self, wr_worker *worker, uint32_t input,
                                       wr_batch *patterns);
WR_MUST_USE bool wr_join_meet_progress(wr_joiner *self, wr_worker *worker, uint32_t input,
                                       const wr_progress *progress);

// Sets the probe's `spent`.
WR_MUST_USE bool wr_join_find_spent(wr_joiner *self);

// The input whose punctuations are behind, or WR_NONE unless it goes by those of both.
uint32_t wr_join_less_promising_input(const wr_joiner *self);

// ---- join_state.c

wr_status wr_join_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_join_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_join_restored(wr_op *op, wr_worker *worker);

#endif
