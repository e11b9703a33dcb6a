// What the operators of top-N share: the partitions, the progress that closes them, and the
// watermarks that pass. Each operator's instance starts with this.
#ifndef WR_TOP_PARTITIONS_H
#define WR_TOP_PARTITIONS_H

#include "ops/outbox.h"
#include "ops/top.h"
#include "state/table.h"
#include "state/wheel.h"

// The value of a partition's entry.
typedef struct {
    wr_handle rows;
    uint32_t mark; // the operator's, within one batch; else 0
    bool is_open;  // it has a timer that will close it
    bool is_final; // a watermark has passed its first row
    bool is_stale; // it is to be evicted once that is so
    int64_t time;  // of its first row; there is room for this only if the spec has a `time`
} wr_top_partition;

// Timers, of which `taken` of those that have fired have been dealt with.
typedef struct {
    wr_wheel wheel;
    size_t taken;
} wr_top_timers;

typedef struct {
    uint32_t column;
    int64_t watermark; // as it came
    wr_timers values;  // its value in rows that may change, each with the time when it cannot
    wr_timer latest;   // that was added
} wr_top_held_time;

typedef struct {
    wr_op op;
    wr_outbox out;
    wr_key_layout layout;
    wr_table partitions;
    wr_top_timers closing; // a partition's id, by its `closer`
    wr_top_timers firsts;  // a partition's id, by the `time` of a row that has been its first
    wr_key_timers alarms;  // where those wait instead, if each key has its own watermark
    WR_ARRAY(wr_top_held_time) held;
    int64_t final_before; // the watermark on `time`, or else on `closer`
    bool ended;
    uint32_t next_at_end; // the partition to give next, if none has a closer

    // Of the batch being pushed.
    WR_ARRAY(wr_vector) carried;
    wr_buffer bytes;
} wr_top;

// These are functions of the operators' classes.
uint32_t wr_top_key_count(const void *spec);
wr_status wr_top_open(wr_op *op, wr_worker *worker);
void wr_top_close(wr_op *op);
wr_status wr_top_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p);
wr_status wr_top_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted);
wr_status wr_top_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns);
wr_table *wr_top_key_table(wr_op *op);
bool wr_top_is_waiting(const wr_op *op);

// Starts on a batch: ids[i] is the partition of its row i.
WR_MUST_USE bool wr_top_find_partitions(wr_top *top, wr_worker *worker, const wr_batch *in,
                                        uint32_t *ids);

// Most rows change nothing, so whoever changes what a checkpoint shows of it says so.
static inline wr_top_partition *wr_top_partition_of(wr_top *top, uint32_t id) {
    uint64_t *key = wr_store_relink(&top->partitions.entries, id);
    return (wr_top_partition *)(key + top->layout.width);
}

static inline void wr_top_note_change(wr_top *top, uint32_t id) {
    wr_store_edit(&top->partitions.entries, id);
}

static inline wr_str wr_top_order_key(const wr_batch *in, uint32_t row) {
    return wr_text_str(&in->columns[in->column_count - 2].texts[row]);
}

static inline wr_str wr_top_tie_key(const wr_batch *in, uint32_t row) {
    return wr_text_str(&in->columns[in->column_count - 1].texts[row]);
}

// Starts to load the long text of a row that may be kept, which has left the cache since it was
// read.
enum { WR_TOP_ROWS_AHEAD = 8 };
static inline void wr_top_prefetch_row(const wr_top *top, uint32_t row) {
    const wr_top_spec *spec = top->op.spec;
    for (uint32_t i = 0; i < spec->carried_count; i++) {
        const wr_vector *column = &top->carried.items[i];
        if (!wr_kind_is_text(column->type.kind) || column->texts[row].size <= WR_TEXT_INLINE ||
            !wr_vector_has(column, row))
            continue;
        wr_prefetch(column->texts[row].pointer);
        wr_prefetch(column->texts[row].pointer + column->texts[row].size - 1);
    }
}

// For each row that is kept: holds back the watermarks that it is behind until it is final.
WR_MUST_USE bool wr_top_hold_watermarks(wr_top *top, const wr_batch *in, uint32_t row);

// Takes the next of the timers that have fired, earliest first.
bool wr_top_take_timer(wr_top_timers *timers, wr_timer *out);

// Likewise for the partitions that are complete or evicted. The caller frees their rows, and then
// calls wr_top_forget().
bool wr_top_take_closed(wr_top *top, wr_timer *out);
void wr_top_forget(wr_top *top, uint32_t id);

// ---- top_entries.c: an entry starts with its partition's key and the carried columns of a row.

enum { WR_TOP_ROW_ENTRY, WR_TOP_FINAL_ENTRY };

// `values` is NULL for a WR_TOP_FINAL_ENTRY, which has no row.
wr_buffer *wr_top_begin_entry(const wr_top *top, wr_saver *saver, uint32_t id, const char *values);

// Reads those starts as the columns of a batch of input, and starts on that as
// wr_top_find_partitions() does. The two sort keys have room, and are yet to be set. NULL if memory
// ran out; else the caller releases it.
WR_MUST_USE wr_batch *wr_top_read_entries(wr_top *top, wr_worker *worker, const wr_entries *entries,
                                          uint32_t *ids);

static inline void wr_top_set_keys(wr_batch *in, uint32_t row, wr_str order, wr_str ties) {
    in->columns[in->column_count - 2].texts[row] = wr_text_of(order);
    in->columns[in->column_count - 1].texts[row] = wr_text_of(ties);
}

#endif
