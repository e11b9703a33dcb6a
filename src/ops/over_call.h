// What each kind of function with OVER does. A call has some state in every partition. It is shown
// the partition's rows in order, and later asked for their results in order. Both happen a batch at
// a time, with the rows of many partitions mixed.
#ifndef WR_OVER_CALL_H
#define WR_OVER_CALL_H

#include "ops/over.h"
#include "state/heap.h"

// Rows of a partition by their numbers, from `start` up to but not including `end`. From one row to
// the next, neither edge of a frame moves back.
typedef struct {
    int64_t start, end;
} wr_row_span;

static inline bool wr_row_span_is(wr_row_span span, int64_t start, int64_t end) {
    return span.start == start && span.end == end;
}

// Row i is slot i of the columns, which are the input's.
typedef struct {
    uint32_t count;
    char *const *partitions;
    const int64_t *numbers; // in its partition, from 0
    const wr_vector *columns;
    wr_arena *scratch;
} wr_over_rows;

// Rows whose results are wanted. Of their columns, only the defaults of lag and lead are at hand.
typedef struct {
    wr_over_rows rows;
    const wr_row_span *frames;
    const uint32_t *groups; // equal for peers, and not for the next rows
    const int64_t *totals;  // the rows that their partitions have so far
    const uint32_t *lasts;  // the last of the rows in each of those partitions
    uint32_t last_count;
    wr_arena *arena; // of the results
    wr_failures *failures;
} wr_over_request;

// More than a partition can have had, with room to add any frame's offset.
#define WR_OVER_ROWS_MAX (INT64_C(1) << 60)

// Where a partition stands at a checkpoint, when all its final rows have been answered.
typedef struct {
    int64_t rows, answered;
    uint32_t group;    // of the first row that is unanswered, or else of the last
    wr_row_span frame; // the call's, for the last row that was answered
    wr_row_span queue; // the numbers of the call's items
} wr_over_standing;

// Every instance starts with this, and is otherwise zero when open() gets it.
typedef struct {
    const struct wr_over_call_class *class;
    const wr_over_call_spec *spec;
    const wr_frame *frame; // or NULL
    wr_type result;
    wr_heap *heap;

    // Its state in a partition starts as zeros. open() sets the size, a multiple of 8.
    uint32_t state_offset, state_size;
} wr_over_caller;

// False means that memory ran out. A function that a kind has no use for is NULL.
typedef struct wr_over_call_class {
    size_t size;
    bool (*open)(wr_over_caller *caller, wr_schema input);
    void (*close)(wr_over_caller *caller); // also after a failed open(); the heap goes next

    bool (*admit)(wr_over_caller *caller, const wr_over_rows *rows);
    bool (*answer)(wr_over_caller *caller, const wr_over_request *request, wr_vector *out);

    // Frees what a partition's state holds.
    void (*forget)(wr_over_caller *caller, char *partition);

    // For checkpoints. What grows with the frame is a queue: a wr_ring at the start of the state,
    // whose items are each saved once or a few times. The rest is saved whenever the partition has
    // changed, and is restored first. Damage makes a cursor bad.
    void (*put_rest)(const wr_over_caller *caller, char *partition,
                     const wr_over_standing *standing, wr_buffer *out);
    bool (*get_rest)(wr_over_caller *caller, char *partition, const wr_over_standing *standing,
                     wr_cursor *in, wr_arena *scratch);
    size_t (*item_size)(const wr_over_caller *caller); // NULL if it has no queue
    void (*put_item)(const wr_over_caller *caller, char *partition, int64_t number, wr_buffer *out);

    // For a kind whose rest, if its frame starts with the partition, is the total of the rows
    // before its queue, and needs no standing to be put. That has just been saved or restored, and
    // stays true while the queue drops nothing; which it does not until it has this many spent
    // items.
    void (*keep_items)(wr_over_caller *caller, char *partition, uint32_t count);

    // Adds to the end of the queue.
    bool (*get_items)(wr_over_caller *caller, char *partition, wr_cursor *items, uint32_t count,
                      wr_arena *scratch);
} wr_over_call_class;

static inline void *wr_over_state(const wr_over_caller *caller, char *partition) {
    return partition + caller->state_offset;
}

// As many as an extension's aggregate can take, which is more than any other has.
enum { WR_OVER_INPUTS_MAX = 32 };

static inline void wr_over_inputs(const wr_over_caller *caller, const wr_over_rows *rows,
                                  wr_vector inputs[WR_OVER_INPUTS_MAX]) {
    assert(caller->spec->input_count <= WR_OVER_INPUTS_MAX);
    for (uint32_t i = 0; i < caller->spec->input_count; i++)
        inputs[i] = rows->columns[caller->spec->call.inputs[i]];
}

// An aggregate's FILTER, or NULL.
static inline const wr_vector *wr_over_filter(const wr_over_caller *caller,
                                              const wr_over_rows *rows) {
    const uint32_t column = caller->spec->call.filter;
    return column == WR_NONE ? NULL : &rows->columns[column];
}

static inline bool wr_over_passes(const wr_vector *filter, uint32_t row) {
    return !filter || (wr_vector_has(filter, row) && filter->booleans[row]);
}

// Whether its result may be as long as its frame: string_agg and array_agg.
static inline bool wr_over_lists_rows(const wr_over_caller *caller) {
    const wr_aggregate *aggregate = caller->spec->call.aggregate;
    return aggregate && aggregate->grows && wr_kind_is_text(caller->result.kind);
}

extern const wr_over_call_class wr_over_rank_class;  // those that go by the row's place
extern const wr_over_call_class wr_over_value_class; // lag, lead, first_value and their kin
extern const wr_over_call_class wr_over_slide_class; // aggregates whose state has a fixed size
extern const wr_over_call_class wr_over_grow_class;  // the other aggregates
extern const wr_over_call_class wr_over_step_class;  // extensions' stateful functions

// For lead with IGNORE NULLS: whether the value that a row wants has been admitted.
bool wr_over_lead_has_come(wr_over_caller *caller, char *partition, int64_t number);

#endif
