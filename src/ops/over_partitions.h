// The partitions of OVER. Each takes its rows in order, knows which of them are final, and finds
// their frames.
//
// Invariants:
//   P1. A partition's rows become final, and are answered, in the order of their numbers.
//   P2. A partition is removed only while no row is ready, so `ready` never names a stale one.
#ifndef WR_OVER_PARTITIONS_H
#define WR_OVER_PARTITIONS_H

#include "ops/over_axis.h"
#include "ops/over_call.h"
#include "state/cell.h"
#include "state/ring.h"
#include "state/table.h"
#include "state/timers.h"

// A row in its partition. It has a place only if the spec has a `value`.
typedef struct {
    uint32_t id;    // its owner's
    uint32_t group; // of its peers, counted modulo 2^32
    wr_i128 place;
} wr_over_entry;

static inline size_t wr_over_entry_size(bool has_place) {
    return has_place ? sizeof(wr_over_entry) : offsetof(wr_over_entry, place);
}

// The calls' states follow it, and then its last row's peer key, if the spec has one.
typedef struct {
    wr_ring entries; // those that are unanswered or that an edge has yet to pass, and the last
    int64_t final, answered; // how many of its rows
    uint32_t expected;       // for state_ttl: its rows in the reorder buffer
    uint32_t evicted : 1;    // and it goes once they have come
    uint32_t ending : 31;    // tells its timer from those of others that had its id; 0 for none
    wr_row_span frames[];    // of the last row that was answered
} wr_over_partition;

// The next rows of a partition, which are final.
typedef struct {
    uint32_t partition, count;
    int64_t instant;
} wr_over_run;

// A row that may become final when the watermark passes its frames.
typedef struct {
    uint32_t partition;
    int64_t number, time;
} wr_over_watch;

// What must have been admitted after a row for it to be final.
typedef struct {
    bool all;
    int64_t rows;
    int64_t groups; // -1 for not even its peers
    bool ranges;    // whatever the RANGE frames hold
    bool values;    // that lead is to find
} wr_over_lookahead;

typedef struct {
    const wr_over_spec *spec;
    wr_heap *heap;
    wr_over_caller *const *callers;
    wr_axis axis;
    size_t entry_size;
    uint32_t peer_key_offset;
    wr_over_lookahead lookahead;
    int64_t lifetime; // how long after its last time a partition matters, or -1 for ever

    wr_key_layout keys;
    wr_table table;
    wr_timers endings; // for each partition: its closing value, or else when it may expire
    uint32_t last_ending;
    wr_ring watches;
    wr_key_timers alarms;        // in place of those two, if each key has its own watermark
    WR_ARRAY(wr_over_run) ready; // empty, or it has runs from `next_ready` on
    size_t next_ready;
    WR_ARRAY(uint32_t) closed;
    uint32_t next_to_end; // at the end of input
    int64_t instant;      // of the last run
    size_t waiting;       // rows that are not final

    // If they are checkpointed, a partition ends with a handle for over_pages.c.
    wr_ledger *ledger;
    uint32_t pages_offset;
} wr_over_partitions;

static inline wr_over_entry *wr_over_entry_at(const wr_over_partitions *set,
                                              const wr_over_partition *partition, int64_t number) {
    return wr_ring_at(set->heap, &partition->entries, set->entry_size, number);
}

static inline wr_cell *wr_over_peer_key(const wr_over_partitions *set,
                                        wr_over_partition *partition) {
    assert(set->spec->peer_key != WR_NONE);
    return (wr_cell *)((char *)partition + set->peer_key_offset);
}

// For what a checkpoint does not show. Taking a ready row notes a change to its partition.
static inline wr_over_partition *wr_over_peek(wr_over_partitions *set, uint32_t id) {
    uint64_t *key = wr_store_relink(&set->table.entries, id);
    return (wr_over_partition *)(key + set->keys.width);
}

static inline bool wr_over_make_ready(wr_over_partitions *set, uint32_t id,
                                      wr_over_partition *partition, int64_t end, int64_t instant) {
    if (end <= partition->final) return true;
    set->instant = WR_MAX(set->instant, instant);
    const wr_over_run run = {id, (uint32_t)(end - partition->final), set->instant};
    set->waiting -= run.count;
    partition->final = end;
    return WR_ARRAY_PUSH(set->heap->budget, &set->ready, run);
}

// Those that can fail return false if memory ran out.

// Borrows the callers, which are open, and sets where their states lie.
WR_MUST_USE bool wr_over_partitions_open(wr_over_partitions *set, const wr_op *op, wr_heap *heap,
                                         wr_over_caller *const *callers);
void wr_over_partitions_close(wr_over_partitions *set); // also takes one that is all zeros

// Rows in order. Row i is slot i of the columns, which are the input's.
typedef struct {
    uint32_t count;
    const uint32_t *ids;
    const int64_t *instants;
    const wr_vector *columns;
    int64_t horizon; // if rows are ordered by time, none that is still to come is earlier
    bool are_last;   // their partitions are about to be completed
} wr_over_arrivals;

WR_MUST_USE bool wr_over_admit(wr_over_partitions *set, const wr_over_arrivals *arrivals,
                               wr_arena *scratch);

// ---- over_final.c

wr_over_lookahead wr_over_lookahead_of(const wr_over_spec *spec);

// How far behind the watermark a row can be while a RANGE frame keeps it from being final.
int64_t wr_over_delay(const wr_over_partitions *set);

// Make final rows ready: the watched ones, and those as far as the rows that were just admitted to
// the partitions `ids`. Of those, the rest are watched.
WR_MUST_USE bool wr_over_fire_watches(wr_over_partitions *set, int64_t horizon);
WR_MUST_USE bool wr_over_collect(wr_over_partitions *set, const wr_over_arrivals *arrivals,
                                 const uint32_t *ids, const wr_over_rows *rows);

// Whether the passing of time can make a row final.
bool wr_over_waits_for_time(const wr_over_partitions *set);

// Makes a partition's final rows ready. *next is the time that the watermark must then pass for
// another to be, or INT64_MAX.
WR_MUST_USE bool wr_over_catch_up(wr_over_partitions *set, uint32_t id, int64_t watermark,
                                  int64_t *next);

// The time of the first watch, or INT64_MAX.
int64_t wr_over_watched_from(const wr_over_partitions *set);

// Once all are restored: watches again the rows from that time on that are not final.
WR_MUST_USE bool wr_over_watch_again(wr_over_partitions *set, int64_t from);

// ---- over_ending.c

int64_t wr_over_lifetime_of(const wr_over_spec *spec, wr_kind kind);

// Sets the endings of the partitions that these rows are the first of.
WR_MUST_USE bool wr_over_time_partitions(wr_over_partitions *set, const wr_over_arrivals *arrivals,
                                         const uint32_t *ids, const int64_t *numbers,
                                         wr_pool *pool);

WR_MUST_USE bool wr_over_set_ending(wr_over_partitions *set, uint32_t id, int64_t time);

// Likewise for one that has rows and a lifetime, and has just been restored.
WR_MUST_USE bool wr_over_time_expiry(wr_over_partitions *set, uint32_t id);

typedef struct {
    int64_t horizon;
    int64_t closing; // the watermark on the closing column
    bool ended;
} wr_over_progress;

// Once no row is ready: removes the partitions that are done with, and makes more rows ready if
// the progress allows.
WR_MUST_USE bool wr_over_advance(wr_over_partitions *set, wr_over_progress progress);

// These also need no row to be ready. The first ends partitions that will have no more rows, and
// the second brings those of some keys up to their watermarks.
WR_MUST_USE bool wr_over_complete(wr_over_partitions *set, const uint32_t *ids, size_t count);
WR_MUST_USE bool wr_over_ring_alarms(wr_over_partitions *set, const wr_batch *watermarks,
                                     wr_pool *pool);

// Once all are restored.
WR_MUST_USE bool wr_over_set_all_alarms(wr_over_partitions *set, wr_pool *pool);

// A partition that is evicted while it has rows in the reorder buffer must wait for them, or they
// would start one that nothing evicts. So they are counted in, and counted out as they are
// admitted.
static inline bool wr_over_expects_rows(const wr_over_spec *spec) {
    return spec->may_evict && spec->release == WR_OVER_BY_TIME && !wr_over_is_punctuated(spec);
}

// Rows that are new, and not restored, call off their partitions' eviction.
WR_MUST_USE bool wr_over_expect(wr_over_partitions *set, const wr_batch *in, bool are_new,
                                wr_arena *scratch);
WR_MUST_USE bool wr_over_meet_expected(wr_over_partitions *set, const uint32_t *ids,
                                       uint32_t count);
WR_MUST_USE bool wr_over_evict(wr_over_partitions *set, const uint32_t *ids, uint32_t count);

// ---- over_frames.c

// Final rows, in the order in which they come out.
typedef struct {
    uint32_t count;
    char *partitions[WR_BATCH_ROWS_MAX];
    int64_t numbers[WR_BATCH_ROWS_MAX], totals[WR_BATCH_ROWS_MAX], instants[WR_BATCH_ROWS_MAX];
    uint32_t ids[WR_BATCH_ROWS_MAX], groups[WR_BATCH_ROWS_MAX];
    uint32_t lasts[WR_BATCH_ROWS_MAX], last_count; // the last of them in each partition
} wr_over_finals;

// Takes up to `most` of the ready rows.
void wr_over_take_ready(wr_over_partitions *set, uint32_t most, wr_over_finals *out);

// Puts each call's results for them in a vector of `results`.
WR_MUST_USE bool wr_over_answer(wr_over_partitions *set, const wr_over_finals *finals,
                                wr_over_request request, wr_vector *results);

// The first of a partition's entries that is still needed.
int64_t wr_over_first_needed(const wr_over_spec *spec, const wr_over_partition *partition);

// Whether that frame of the last answered row can be so, as far as the next rows rely on it.
bool wr_over_frame_is_sound(const wr_over_spec *spec, const wr_over_partition *partition,
                            int64_t rows, uint32_t which);

// ---- over_pages.c

void wr_over_drop_pages(wr_over_partitions *set, char *partition);

#endif
