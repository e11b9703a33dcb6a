// What a query may ask of the database session that runs it. The answers are taken while it is
// planned, so they are constants of the plan.
#ifndef WR_PLAN_SESSION_H
#define WR_PLAN_SESSION_H

#include "base/error.h"
#include "data/type.h"

// The one database, which also owns everything in it.
#define WR_DATABASE_NAME "weir"

typedef struct {
    wr_schema columns;
    WR_ARRAY(wr_value) values; // row after row; each is NULL or has its column's kind
} wr_plan_table;

typedef struct wr_plan_session {
    // Leaves *out without columns if there is no such table, and offers `near` those that there
    // are.
    wr_status (*read_table)(const struct wr_plan_session *self, wr_str schema, wr_str name,
                            wr_arena *arena, wr_plan_table *out, wr_suggestion *near,
                            wr_error *err);

    // As SHOW gives it, or NULL.
    const char *(*setting)(const struct wr_plan_session *self, wr_str name);

    const char *user;
    int64_t process_id;
} wr_plan_session;

#endif
