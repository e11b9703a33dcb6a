// The read-only tables of the schemas weir, pg_catalog and information_schema. Each is filled anew
// for every query that names it, on the session's thread, while that is planned.
#ifndef WR_SYSTEM_TABLE_H
#define WR_SYSTEM_TABLE_H

#include "hub/session.h"
#include "plan/session.h"

typedef struct {
    weir_session *session;
    const wr_edition *edition;
    wr_arena *arena; // of the plan
    wr_plan_table *table;
    bool failed; // for want of memory; `fill` may set it too

    const wr_value *constants; // that end each row
    size_t constant_count;
} wr_system_rows;

// Each adds the next value of the row, and the last column's ends it. Text is copied.
void wr_system_value(wr_system_rows *rows, wr_value value);
void wr_system_null(wr_system_rows *rows);
void wr_system_boolean(wr_system_rows *rows, bool value);
void wr_system_bigint(wr_system_rows *rows, int64_t value);
void wr_system_double(wr_system_rows *rows, double value);
void wr_system_timestamp(wr_system_rows *rows, int64_t micros);
void wr_system_interval(wr_system_rows *rows, int64_t micros);
void wr_system_str(wr_system_rows *rows, wr_str text);
void wr_system_text(wr_system_rows *rows, const char *text); // NULL is NULL

typedef struct {
    const char *name;

    // As in CREATE TABLE: "name TEXT, rows BIGINT". A last run of columns may be "kind AS 'r'",
    // with a literal that is the same in every row, and `fill` gives them no values.
    const char *columns;
    void (*fill)(wr_system_rows *rows); // NULL if it is always empty
} wr_system_table;

// Each ends with an entry that has no name. A schema's list is registered in system_table.c.
extern const wr_system_table wr_weir_tables[], wr_pg_catalog_tables[],
    wr_information_schema_tables[];

// For wr_plan_options.session, which is `&view.plan`. It borrows both, while planning.
typedef struct {
    wr_plan_session plan;
    weir_session *session;
    const wr_edition *edition;
} wr_session_view;

wr_session_view wr_session_view_of(weir_session *session, const wr_edition *edition);

#endif
