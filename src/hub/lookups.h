// Keeps the tables that a standing query looks up in step with its streams. Before a stream gives
// the rows of a commit, each table must be as that commit left it; the stream waits while the
// network reloads any that is not.
#ifndef WR_HUB_LOOKUPS_H
#define WR_HUB_LOOKUPS_H

#include "connect/supply.h"
#include "hub/contents.h"
#include "runtime/network_plan.h"

typedef struct wr_looked_up_table {
    wr_table_watch watch; // first, so that one is the other
    struct wr_lookups *all;
    struct wr_looked_up_table *next;
    wr_contents *contents;
    bool is_loaded;
    uint64_t loaded; // the commit of the version in use
} wr_looked_up_table;

// For the thread that steps the query. Start with zeros.
typedef struct wr_lookups {
    wr_looked_up_table *tables;
    uint64_t commit; // never goes back, so start it at the last one before the query was created
    bool is_checked; // for that commit
} wr_lookups;

// Borrows the contents. *table does not move afterwards.
void wr_lookups_add(wr_lookups *lookups, wr_looked_up_table *table, wr_contents *contents);

// For each reading of the table.
WR_MUST_USE wr_status wr_lookups_snapshot(wr_looked_up_table *table, wr_snapshot **out,
                                          wr_error *err);

// Whether rows of that commit may be given now. If not, ask again in the next round.
bool wr_lookups_admit(wr_lookups *lookups, uint64_t commit);

// Whether reloading keeps the query up to date: no join has refused that, and the tables' rows go
// nowhere but into indexes that streams probe. `plan` is NULL if planning failed.
WR_MUST_USE wr_status wr_lookups_suffice(const wr_lookups *lookups, const wr_network_plan *plan,
                                         wr_arena *arena, bool *suffice, wr_error *err);

#endif
