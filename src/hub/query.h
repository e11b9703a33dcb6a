// An ordinary query, made from a statement that has been parsed and planned against one edition.
// Its sources read what the database stores.
#ifndef WR_HUB_QUERY_H
#define WR_HUB_QUERY_H

#include "hub/lookups.h"
#include "hub/session.h"

typedef enum {
    WR_READ_ONCE, // up to the last commit, and then it ends
    WR_READ_ON,   // for a subscriber: until it is cancelled, or falls too far behind
    WR_READ_KEPT, // for a job, whose checkpoints hold its places
} wr_read_mode;

typedef struct {
    wr_edition *edition;
    wr_read_mode reading;

    // A SELECT, a sink, or a definition that is only to be checked. It outlasts the query, and its
    // parameters have their values.
    const wr_ast_statement *ast;

    weir_statement *statement; // that it serves, for settings, notes and cancelling; or NULL
    wr_object *object;         // that it is the job of, or checks; or NULL

    bool sees_pending; // tables are read with the session's own changes
    bool skips_stored; // a subscriber wants only what comes from now on
    bool only_plans;   // so it may name what it could not read
} wr_query_spec;

typedef struct wr_hub_query {
    wr_stores stores; // first, so that one is the other
    wr_query_spec spec;
    wr_hub *hub;
    weir_query *query;
    const _Atomic uint64_t *fence; // of its job, or NULL
    wr_ast_statement ast;          // the spec's, which planning may give EMIT CHANGES

    WR_ARRAY(struct wr_log_supply *) supplies; // in the query's arena
    WR_ARRAY(wr_object *) objects;             // that the plan borrows from; it keeps no edition
    uint64_t horizon;                          // the last commit that it may read for now
    int64_t oldest_read_us; // when the oldest record that it has read was committed; a job resets
                            // it to 0

    wr_lookups lookups;
    bool follows_tables; // as changing inputs, since looking them up would not do

    WR_ARRAY(wr_batch *) batches; // of the last step
    size_t batches_given;
    bool drops_results; // those that come of the snapshots
    bool has_ended;

    pthread_mutex_t lock; // guards what follows, and the supplies' readers and snapshots
    uint64_t least_lag;   // that a subscriber has had
    bool is_cut_off;
    struct wr_hub_query *next_subscriber; // the upkeep's
} wr_hub_query;

// The first only makes it, so that its settings can be changed, and its planning cancelled. The
// second leaves its columns in query->plan->select. The third does both.
WR_MUST_USE wr_status wr_hub_query_create(const wr_query_spec *spec, wr_hub_query **out,
                                          wr_error *err);
WR_MUST_USE wr_status wr_hub_query_plan(wr_hub_query *self, wr_error *err);
WR_MUST_USE wr_status wr_hub_query_open(const wr_query_spec *spec, wr_hub_query **out,
                                        wr_error *err);
void wr_hub_query_close(wr_hub_query *self); // accepts NULL

// Takes its places, and opens its sink. Does nothing the second time.
WR_MUST_USE wr_status wr_hub_query_start(wr_hub_query *self, wr_error *err);

// One step of its network, which replaces `batches`. There may be some even if it fails.
WR_MUST_USE wr_status wr_hub_query_step(wr_hub_query *self, int64_t timeout_us,
                                        wr_network_state *state, wr_error *err);

// The last commit, or the last before its fence.
uint64_t wr_hub_query_last_commit(const wr_hub_query *self);

// Whether it has worked through every commit up to its horizon, and no part of a later one.
bool wr_hub_query_is_at_horizon(const wr_hub_query *self);

// As a statement's `next`. Starts it if need be. The batch's first columns are the plan's, and it
// is released before the query is closed.
WR_MUST_USE wr_status wr_hub_query_next(wr_hub_query *self, int64_t timeout_us, wr_batch **rows,
                                        bool *is_done, wr_error *err);

// Copies the names too.
WR_MUST_USE wr_status wr_copy_columns(wr_schema columns, wr_arena *arena, wr_schema *out,
                                      wr_error *err);

// ---- For a statement that has a SELECT in it. Neither commits, and both see what is pending.

// Keeps nothing of the batch, nor of the columns.
typedef wr_status wr_take_rows(void *context, wr_schema columns, wr_batch *rows, wr_error *err);

WR_MUST_USE wr_status wr_statement_run_select(weir_statement *statement,
                                              const wr_ast_statement *select, wr_take_rows *take,
                                              void *context, wr_error *err);

// Only plans it, which also finds the types of its parameters.
WR_MUST_USE wr_status wr_statement_plan_select(weir_statement *statement,
                                               const wr_ast_statement *select, wr_arena *arena,
                                               wr_schema *columns, wr_error *err);

#endif
