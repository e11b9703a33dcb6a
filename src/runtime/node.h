// The inside of a network, shared by the files of this folder.
//
// Nodes are numbered so that each comes after its inputs. A source or a stateful operator heads
// a stage, which takes in the stateless operators below it, down to the next such operators and
// sinks. One stage runs at a time, as parallel tasks: a source's chunks, or an operator's lanes.
#ifndef WR_NODE_H
#define WR_NODE_H

#include "connect/output.h"
#include "format/reader.h"
#include "runtime/gate.h"
#include "runtime/network.h"
#include "state/table_search.h"

typedef struct wr_node wr_node;
typedef struct wr_task wr_task;

// What an edge does with rows. It always carries progress. The last two are for tables that are
// read again: see reread.h.
typedef enum { WR_PASS_ROWS, WR_PASS_AGAIN, WR_PASS_NO_ROWS } wr_passage;

typedef struct {
    wr_node *node;
    uint32_t input;
    wr_passage passage;
} wr_edge;

typedef struct {
    uint32_t input;
    wr_batch *batch; // NULL for progress
    wr_progress progress;
} wr_message;

// The keys that a punctuation has matched, until they have all been evicted.
typedef struct {
    wr_batch *patterns; // NULL if there is none
    wr_ids ids;
    size_t done;
} wr_purge;

// One instance of a stateful operator, with what waits for it.
typedef struct {
    wr_op *op;
    WR_ARRAY(wr_message) inbox;
    size_t taken;                 // of the inbox
    size_t rows_waiting;          // in the rest of it
    wr_batch *pushed;             // until its output has been drained
    struct wr_eviction *eviction; // or NULL
    wr_purge purge;
    bool draining, resting;
    bool awaits_tick; // after its inbox
    bool ended;
    int64_t *watermarks; // promised so far, by column, and last of its instants

    // The instant up to which the lane has emitted, after its last step and the one before.
    int64_t frontier, earlier_frontier;

    wr_ledger ledger;
    wr_error bad_row; // that has halted it, at its frontier
} wr_lane;

// The order in which sources are read, of those whose rows meet.
typedef enum { WR_READ_FOR_INDEX, WR_READ_AS_TABLE, WR_READ_AS_STREAM } wr_precedence;

// Of the watermarks of several sources.
typedef struct {
    int64_t least, greatest;
} wr_time_span;

struct wr_node {
    wr_node_plan plan;
    uint32_t index;
    WR_ARRAY(wr_edge) consumers;
    bool live;          // a sink below it still wants rows
    bool ended;         // it has promised the end, or is a sink that takes no more
    bool is_endless;    // so is one of its sources
    bool reads_rejects; // so what it refuses must not join them
    wr_node *meeting;   // leads to the node that stands for all those connected with this one
    uint64_t copies;    // the most rows that the rest of its stage makes of one of its own
    uint8_t feeds;      // scratch for abreast.c
    wr_budget budget;

    wr_precedence precedence;
    wr_precedence leading_precedence; // of a meeting: the first among its live sources

    // Of a join to a table, once its index is complete.
    bool is_shared;   // its instances take the first input, and its lane only that input's end
    uint64_t fan_out; // how many rows it makes of one

    struct wr_source *source;
    struct wr_sink *sink;
    wr_op **instances; // of a stateless operator: for each worker, and last for progress
    wr_lane *lanes;    // of a stateful one
    uint32_t lane_count;
    wr_schema keys;
    int64_t *watermarks; // of a stage's head: passed on so far, like a lane's

    uint64_t owner;   // of its entries in the state folder, or 0
    wr_ledger ledger; // of a source

    // Of a node that runs again, as its table is read again; else NULL.
    const wr_saved_counts *first_counts;
    bool repeats_refusals; // which have been counted and written already

    wr_time_span stream_times[2]; // by wr_ttl.is_duration

    atomic_uint_fast64_t rows_in, rows_out, evicted;
    uint64_t rejected[WR_REASON_COUNT];
};

static inline wr_node *wr_node_meeting(wr_node *node) {
    while (node->meeting) node = node->meeting;
    return node;
}

// What belongs to one of the threads that may run a network's tasks.
typedef struct {
    wr_pool pool;
    wr_evaluator *evaluator;
    wr_reader *reader;
} wr_seat;

typedef struct {
    uint64_t counts[WR_REASON_COUNT];
    wr_output file;
    struct wr_kept_file *kept; // if checkpoints hold its length
    uint64_t refused_in_run;
    struct wr_source *stream; // weir.rejects, or NULL
    wr_buffer unread;         // its latest lines, with a state folder
    uint64_t rows_before_unread;
    bool warned;
    int64_t warned_at_us;
    bool has_example;
    wr_reason example_reason;
    wr_error example; // the first since the last warning
} wr_rejects;

struct wr_network {
    wr_network_config config;
    wr_system *system;
    wr_arena arena;
    wr_budget state; // above every stateful operator's
    WR_ARRAY(wr_node *) nodes;
    wr_seat *seats;
    wr_pool spare_blocks; // that the seats share

    // The step that is running.
    wr_task *tasks;
    uint32_t task_capacity, task_count;
    void (*run_task)(wr_task *task);
    wr_node *head;
    atomic_uint next_task;
    pthread_mutex_t commit_lock;
    pthread_cond_t commits_paused;
    uint32_t committed;
    bool committing;
    atomic_size_t text_waiting; // in tasks, for sinks
    uint64_t bytes_delivered;
    int64_t now_us;

    // A bad row lets what came before it finish. It then ends the run, unless nothing wants
    // the rows of `failed` any more.
    wr_node *failed;
    bool failed_twice;
    wr_error failure;

    wr_rejects rejects;
    wr_network *owner; // if it reloads a table: the network that takes the rejects instead
    WR_ARRAY(wr_batch *) results;
    bool results_taken;
    wr_buffer punctuations; // of those results and of earlier ones, a pattern on each line
    int64_t flushed_at_us;
    uint64_t rounds;
    uint64_t steps;                     // rounds, and steps of stages
    uint64_t rows_before;               // that earlier runs read
    uint64_t row_allowance;             // the most rows that the next round may take; at least 1
    struct wr_checkpoints *checkpoints; // or NULL
    struct wr_kept_files *kept_files;   // likewise
    struct wr_reread *rereads;          // likewise: for each of the nodes that it resumed with
    uint32_t reread_count;
    bool evicts;     // some operator has a time to live
    bool is_evicted; // at the memory limit, which `failure` has been made to say
    bool finished;
};

static inline wr_budget *wr_network_budget(const wr_network *network) {
    return network->config.budget;
}

static inline int64_t wr_network_clock_us(const wr_network *network) {
    return network->system->steady_clock_us(network->system);
}

// An array of WR_NO_WATERMARK that lasts as long as the network, or NULL.
WR_MUST_USE int64_t *wr_network_no_watermarks(wr_network *network, size_t count);

#define WR_NETWORK_WARN(network, ...) wr_notify((network)->config.connect, WR_WARNING, __VA_ARGS__)

// Closes the nodes that have ended, and those that no sink needs any more; or all of them.
void wr_network_retire(wr_network *network);
void wr_network_close_all(wr_network *network);

// Sets each node's `copies`.
void wr_network_count_copies(wr_network *network);

void wr_network_release_results(wr_network *network);

// The first failure stands, but a cancellation hides none. Any but a bad row ends the run at once.
void wr_network_fail(wr_network *network, wr_node *head, const wr_error *err);

static inline bool wr_network_has_failed(const wr_network *network) {
    return network->failure.status != WR_OK;
}

#endif
