// How a query reads one object: the records of its log, after a snapshot if it has contents.
#ifndef WR_LOG_SUPPLY_H
#define WR_LOG_SUPPLY_H

#include "connect/supply.h"
#include "hub/contents.h"
#include "hub/query.h"

typedef struct wr_log_supply {
    wr_supply supply; // first, so that one is the other
    wr_hub_query *owner;
    wr_object *object;
    bool gives_changes; // of contents, with `_op` first; else just their snapshot
    uint64_t start;     // of a job that has saved no place

    wr_looked_up_table lookup; // if the supply has a watch

    wr_supply_request request;
    wr_snapshot *snapshot;     // until it has been read
    wr_journal_reader *reader; // this and the last change under the owner's lock
    wr_journal_record record;  // that has been read, and not yet given
    bool has_record;
    wr_buffer gathered;

    bool is_open;
    bool is_unrepeatable; // a snapshot cannot be had again, so no checkpoint may fall within one
    bool is_waiting;      // when it last read, it had given all up to `reached`
    uint64_t reached;
    uint64_t saved_place;
} wr_log_supply;

extern const wr_supply_class wr_log_supply_class;

// For wr_journal_reader_open(), with a wr_hub_query.
void wr_wake_hub_query(void *query);

// In bytes, over all its logs. The caller holds the query's lock.
uint64_t wr_hub_query_lag(const wr_hub_query *query);

// On any thread: a subscriber that is too far behind lets go of its logs, and will fail.
void wr_subscriber_mind_lag(wr_hub_query *query);
WR_MUST_USE wr_status wr_subscriber_check_lag(wr_hub_query *query, wr_error *err);

// ---- stored.c

// The method of a wr_hub_query's `stores`.
WR_MUST_USE wr_status wr_find_stored(wr_stores *stores, const wr_definition *definition,
                                     wr_stored *out, wr_error *err);

// What stands for a view, or an input that retains, whose log has `object->columns`. `watermarked`
// has a flag for each, or is NULL. In the arena of its script; or NULL.
const wr_ast_statement *wr_declare_results(wr_object *object, const bool *watermarked,
                                           uint32_t time);

#endif
