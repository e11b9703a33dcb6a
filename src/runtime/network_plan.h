// A network as the planner hands it over: read-only nodes, each after its inputs.
#ifndef WR_NETWORK_PLAN_H
#define WR_NETWORK_PLAN_H

#include "connect/input.h"
#include "data/declaration.h"
#include "format/live_table.h"
#include "ops/op.h"
#include "store/manifest.h"

typedef struct {
    bool by_rows;         // SLACK n ROWS
    int64_t slack;        // in ticks or rows; -1 for a counter, which never repeats a value
    int64_t max_jump;     // in ticks; -1 for none
    int64_t max_ahead_us; // -1 for none; only on a TIMESTAMP or a DATE
    int64_t idle_us;      // -1 for none
    double percentile;    // of SLACK ADAPTIVE, whose `slack` is 0; else 0

    bool ignores_rows;       // it is PUNCTUATED, and its `slack` is 0
    bool takes_punctuations; // those that name only ...
    uint32_t field;          // ... this one of the source's `named`

    // Of one PER key, if a query uses it: those columns.
    const uint32_t *keys;
    uint32_t key_count;
} wr_watermark_spec;

typedef enum {
    WR_COLUMN_STORED,
    WR_COLUMN_COMPUTED,
    WR_COLUMN_ROW_SEQ,      // BIGINT: the position in the partition
    WR_COLUMN_RANK,         // BIGINT: the partition, then the position
    WR_COLUMN_ARRIVAL_TIME, // TIMESTAMP; a watermark on it follows the clock
    WR_COLUMN_WEIGHT,       // BIGINT: 1 or -1, as `expr` is + or -; else the record is malformed
    WR_COLUMN_BREAKS,       // BOOLEAN: whether the row breaks the declaration numbered `field`
} wr_column_kind;

typedef struct {
    wr_column_kind kind;
    uint32_t field;      // stored: its place in the spec's `stored`
    const wr_expr *expr; // computed: from the columns before it
    bool quiet;          // computed: a failure is a NULL, and no fault

    bool sets_pace;  // a replay goes by it
    bool tells_time; // state_ttl does
    bool is_key;     // a NULL is a fault

    // A column has at most one. For a second, add a computed column that repeats it.
    const wr_watermark_spec *watermark;
    const wr_watermark_spec *keyed_watermark; // instead: one PER key

    // With a watermark: names the two in checkpoints. Columns that share it are alike in both.
    uint64_t fingerprint;

    // Unless it is NULL, gets the first time that the watermark sees, before that row goes on.
    int64_t *first_time;
} wr_source_column;

// -1 for none.
static inline int64_t wr_column_max_ahead_us(const wr_source_column *column) {
    const wr_watermark_spec *spec = column->watermark ? column->watermark : column->keyed_watermark;
    return spec ? spec->max_ahead_us : -1;
}

typedef struct {
    // Either an input, which the plan owns, with all the columns that it stores ...
    wr_input *input;
    wr_schema stored;
    bool inferred;

    // ... or VALUES: for each row, an expression without columns for each of `stored`.
    const wr_expr *const *values;
    uint32_t value_rows;

    // One for each output column: only those that are needed, the stored ones first. The first
    // with a watermark decides which partition is furthest behind.
    const wr_source_column *columns;

    // If it makes promises: all its columns, stored or computed, whether or not they are needed.
    wr_schema named;
    const bool *moves_watermark; // for each: a punctuation that names it alone may
    const wr_declaration *declarations;
    uint32_t declaration_count;

    // Rows with bad values go on, because a guard stands before every consumer.
    bool guarded;

    bool is_table; // or VALUES: it is read to its end before the streams that it meets
} wr_source_spec;

typedef struct {
    const wr_connect_options *options; // NULL for the script's SELECT
    const wr_live_layout *changes;     // if it gets EMIT CHANGES of a result that does change

    // NULL unless it writes punctuations; then, for each column, whether its watermark is one.
    const bool *watermarked;
} wr_sink_spec;

// How long, in stream time, state outlives the last row of its key.
typedef struct {
    int64_t ticks;    // 0 for ever
    bool is_duration; // in microseconds, by a TIMESTAMP or a DATE; else by a BIGINT
} wr_ttl;

typedef enum { WR_NODE_SOURCE, WR_NODE_OP, WR_NODE_SINK } wr_node_kind;

typedef struct {
    wr_node_kind kind;
    const char *name; // for statistics and messages: "window aggregate by symbol"
    uint64_t id;      // a hash of its normalised definition and its inputs' ids
    wr_schema schema; // of its output; a sink's is that of its input, with the names it writes
    const uint32_t *inputs;
    uint32_t input_count;
    const wr_op_class *op;
    const void *spec;        // wr_source_spec, the operator's own, or wr_sink_spec
    const char *would_bound; // if its state can grow: a sentence that says what would bound it
    wr_ttl ttl;
    uint32_t ttl_key_count;  // of its first input columns
    const uint32_t *repeats; // see wr_op
    bool uses_punctuation;   // of a stateful operator or a sink

    wr_str definition;          // kept in checkpoints, for the planner of a later run
    const wr_saved_node *saved; // what it resumes from, or NULL
    bool starts_over; // a new sink that will get its whole answer, so that its file is begun anew
} wr_node_plan;

typedef struct {
    const wr_node_plan *nodes;
    uint32_t node_count;

    // All that the script names, whether or not a node reads them. No output may overwrite one.
    wr_input *const *inputs;
    size_t input_count;
} wr_network_plan;

#endif
