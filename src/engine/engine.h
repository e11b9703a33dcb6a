// What stands behind include/weir.h.
//
// Invariants:
//   E1. The engine's lock guards its settings, arena, catalog, registry, scripts and readers. It
//       is never held while waiting for input or during a callback.
//   E2. A script whose definitions are in the catalog lives as long as the engine, so the catalog
//       may borrow its tree, and an error may point into its text.
//   E3. A query is among the readers from its start until it ends, so no pushed row waits for a
//       query that will never take it.
//   E4. It is a tenant of the governor for that time too, so another query's thread may evict it.
//       Its network is stepped, or changed, only while the tenant is entered.
#ifndef WR_ENGINE_H
#define WR_ENGINE_H

#include "base/governor.h"
#include "engine/feed.h"
#include "engine/registry.h"
#include "engine/script.h"
#include "engine/settings.h"
#include "plan/plan.h"
#include "weir.h"

struct weir_engine {
    wr_budget budget;
    wr_governor governor;
    wr_pool pool;
    wr_system system;
    wr_workers *workers;

    pthread_mutex_t lock;
    wr_arena arena;
    wr_settings settings;
    wr_catalog catalog;
    wr_registry registry;
    wr_script *scripts;
    weir_query *readers;

    // Once it has attached a folder. Closing the engine calls the second.
    struct wr_hub *hub;
    void (*detach)(struct wr_hub *hub);
};

struct weir_query {
    weir_engine *engine;
    wr_settings settings;
    wr_budget budget;
    wr_tenant tenant;
    wr_pool pool;
    wr_arena arena;
    wr_waker waker;
    wr_connect_context connect;
    bool only_files; // set before it is planned; see wr_connect_context

    // For one of a database, which has its own names, and is not among the readers.
    wr_stores *stores; // or NULL
    wr_catalog catalog;
    const struct wr_plan_session *session; // while it is planned; or NULL
    wr_keeper *keeper;                     // or NULL
    wr_system *system;
    wr_waker *stopper; // that ends a write which is stuck, if it must be evicted; or NULL

    wr_script *script;
    WR_ARRAY(wr_ast_parameter) bindings;
    int output_file; // -1: the SELECT comes out as batches
    wr_format_options output_format;
    _Atomic uint64_t screen;
    weir_message_callback *on_message;
    void *message_context;
    weir_punctuation_callback *on_punctuation;
    void *punctuation_context;
    wr_buffer punctuations; // lines that wait until the caller has had the rows before them

    struct wr_extensions *extensions; // as they were when it was planned; or NULL

    wr_input *sampled; // NULL but after wr_query_sample()
    wr_schema sampled_columns;

    wr_folder *inspected; // its state folder, as the plan saw it; or NULL
    wr_folder *folder;    // the same, locked once it has started
    wr_plan *plan;        // NULL until it is planned
    wr_network *network;  // NULL until it has started
    wr_feed *feeds;       // one for each of the plan's pushed inputs; under the engine's lock
    weir_query *next_reader;
    bool done;
    wr_error failure; // once its status is not WR_OK, the answer to every call that would work
};

// Adds the query's definitions to the catalog, and the query to the readers; or does neither.
WR_MUST_USE wr_status wr_engine_admit(weir_engine *engine, weir_query *query, wr_error *err);

// The query gets no more pushed rows, and is no longer a tenant. It need not have been either.
void wr_engine_dismiss(weir_engine *engine, weir_query *query);

wr_catalog wr_engine_catalog(weir_engine *engine);

// One with an empty script. The caller closes *out, even after a failure.
WR_MUST_USE wr_status wr_query_create(weir_engine *engine, weir_query **out, wr_error *err);

// Each does nothing the second time. A failure is in query->failure.
WR_MUST_USE wr_status wr_query_plan(weir_query *query);
WR_MUST_USE wr_status wr_query_start(weir_query *query);

// Puts the query's settings into its budget and into `connect`.
void wr_query_apply_settings(weir_query *query);

// ---- restart.c, which does nothing for a query with no state folder

WR_MUST_USE wr_status wr_query_inspect_state(weir_query *query, wr_error *err);
WR_MUST_USE wr_status wr_query_lock_state(weir_query *query, wr_error *err);

// The node that reads the plan's nth pushed input, or NULL.
const wr_node_plan *wr_query_pushed_source(const weir_query *query, uint32_t nth);

// ---- sample.c, for a caller that must see an input's columns before it can write its script

// Opens an input for a query that is not yet planned, and infers its columns. Borrows the options.
WR_MUST_USE wr_status wr_query_sample(weir_query *query, const wr_connect_options *options,
                                      wr_schema *columns, wr_error *err);

// Replaces the script. Its one source reads the sampled input, whatever path it names. Borrows
// the columns, which are those inferred, perhaps with other types.
WR_MUST_USE wr_status wr_query_rewrite(weir_query *query, wr_str sql, wr_schema columns,
                                       wr_error *err);

// ---- report.c

// Turns a status into the public one, and a failure into the caller's error. `script` is the one
// in hand; it and the engine may be NULL.
weir_status wr_report(weir_engine *engine, const wr_script *script, wr_status status,
                      const wr_error *err, weir_error **error);

// The same for query->failure.
weir_status wr_report_query(weir_query *query, weir_error **error);

// Hands over a buffer that has no budget, since the caller may keep it after the engine closes.
weir_status wr_report_text(wr_buffer *buffer, char **text, weir_error **error);

#endif
