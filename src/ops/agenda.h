// Where the changes of CQL relations wait until every input has passed their instant.
//
// They leave by instant, and an instant's changes are net: no row is both gained and lost. Its
// losses come before its gains, so the rows at hand are always among those of the instant before
// or of this one.
#ifndef WR_AGENDA_H
#define WR_AGENDA_H

#include "data/row_codec.h"
#include "ops/op.h"
#include "state/heap.h"
#include "state/wheel.h"

typedef struct {
    int64_t weight;
    uint32_t input, size;
    char row[]; // encoded
} wr_agenda_item;

typedef struct {
    // Changes are packed into chunks as they come, and a chunk goes with its last one. Gains and
    // losses are kept apart, since a window's losses wait far longer.
    wr_heap *heap;
    struct {
        wr_handle chunk;
        uint32_t used;
    } filling[2];

    wr_wheel waiting;
    size_t due, taken; // of the wheel's fired timers, which have the changes as payloads

    int64_t *reached; // by each input
    uint32_t input_count, ended;
    int64_t passed; // by all of them: no change will come before it

    bool awaits_clock;
    int64_t start; // of time: earlier changes count as this instant's

    WR_ARRAY(uint32_t) slots; // scratch, for finding equal rows
    wr_timer_list later;      // scratch, for putting them in turns

    wr_ledger *ledger;     // or NULL
    wr_timer_list unsaved; // in the order of coming; a payload is 0 once its change has gone
    size_t unsaved_gone;
} wr_agenda;

WR_MUST_USE bool wr_agenda_open(wr_agenda *agenda, const wr_op *op);
void wr_agenda_close(wr_agenda *agenda); // also takes one that is all zeros

// `input` is 0 or 1. `instants` is by slot; with NULL, all are at dawn. Only while no change is
// due.
WR_MUST_USE bool wr_agenda_add(wr_agenda *agenda, uint32_t input, const wr_batch *changes,
                               const int64_t *instants);

// Notes an input's progress, and says whether that has completed further instants.
bool wr_agenda_advance(wr_agenda *agenda, uint32_t input, const wr_progress *p);

static inline bool wr_agenda_has_ended(const wr_agenda *agenda) {
    return agenda->ended == agenda->input_count;
}

// The latest instant that is complete, once wr_agenda_advance() has said that one is.
static inline int64_t wr_agenda_complete(const wr_agenda *agenda) {
    return wr_agenda_has_ended(agenda) ? INT64_MAX : agenda->passed - 1;
}

// Makes the changes up to an instant due.
WR_MUST_USE bool wr_agenda_release(wr_agenda *agenda, int64_t last);

// Makes all that is complete due, and has the operator promise as much: as a watermark on the
// column, or with WR_NONE, of its instants.
WR_MUST_USE bool wr_agenda_pass(wr_agenda *agenda, wr_op *op, uint32_t column);

// ---- The changes that are due. `ahead` counts from the first.

static inline size_t wr_agenda_due(const wr_agenda *agenda) {
    return agenda->due - agenda->taken;
}

static inline int64_t wr_agenda_instant(const wr_agenda *agenda, size_t ahead) {
    return agenda->waiting.fired.items[agenda->taken + ahead].time;
}

static inline const wr_agenda_item *wr_agenda_change(const wr_agenda *agenda, size_t ahead) {
    return wr_heap_read(agenda->heap, agenda->waiting.fired.items[agenda->taken + ahead].payload);
}

void wr_agenda_drop_first(wr_agenda *agenda);

// Moves the first `count`, which are of one input, to a new batch with their weights and instants.
WR_MUST_USE wr_batch *wr_agenda_take(wr_agenda *agenda, wr_pool *pool, wr_schema schema,
                                     uint32_t count);

// ---- Checkpoints

// The changes of an input are entries of this kind plus its number. Lower kinds are left to the
// operator, or to the one that it wraps.
enum { WR_AGENDA_KIND = WR_OP_KINDS - 2 };

typedef struct {
    const wr_schema *inputs; // those whose changes it holds
    uint32_t input_count, key_count;
} wr_agenda_shape;

WR_MUST_USE bool wr_agenda_save(wr_agenda *agenda, const wr_agenda_shape *shape, wr_pool *pool,
                                wr_saver *saver);
WR_MUST_USE bool wr_agenda_restore(wr_agenda *agenda, const wr_agenda_shape *shape,
                                   const wr_entries *entries, wr_pool *pool);

// For those two: copies a change into a chunk, or returns 0.
WR_MUST_USE wr_handle wr_agenda_pack(wr_agenda *agenda, uint32_t input, const wr_vector *columns,
                                     uint32_t column_count, uint32_t row, int64_t weight);

// With a ledger, a word lies before each change: its place among the unsaved, and then its receipt.
static inline uint64_t *wr_agenda_note_of(wr_agenda *agenda, wr_handle change) {
    return wr_heap_edit(agenda->heap, change - sizeof(uint64_t));
}

// ---- For an operator whose struct starts with this

typedef struct {
    wr_op op;
    wr_agenda agenda;
} wr_agenda_op;

// Any inputs after the first are clocks: time starts at their first instant, and what is there at
// dawn is moved to it. If they have none, no change is ever due. With `has_begun`, time started
// before the operator did.
wr_status wr_agenda_op_open(wr_op *op, wr_worker *worker, bool has_begun);
wr_status wr_agenda_op_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in);

void wr_agenda_op_close(wr_op *op);
bool wr_agenda_op_is_waiting(const wr_op *op);

wr_status wr_agenda_op_save(wr_op *op, wr_worker *worker, uint32_t key_count, wr_saver *saver);
wr_status wr_agenda_op_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary);
wr_status wr_agenda_op_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);

#endif
