// What a stream or a table that takes writes asks of a row. A source would find the same faults,
// but too late to refuse the request that brought them.
#ifndef WR_ADMISSION_H
#define WR_ADMISSION_H

#include "format/punctuation_text.h"
#include "plan/plan.h"

typedef struct {
    wr_source_column source; // its `expr` reads the columns before it, by position
    const wr_expr *fallback; // DEFAULT, or NULL
    bool not_null;
} wr_admitted_column;

// It never changes, so all threads share it.
typedef struct {
    const wr_connect_options *options;
    wr_schema all;    // the stored columns, and then the computed ones
    wr_schema stored; // with those that only records have, such as _op
    const wr_admitted_column *columns;
    uint32_t time, op;                   // among them; or WR_NONE
    const wr_punctuation_parser *parser; // NULL unless it takes punctuations

    struct wr_assigner *memory; // holds all the above
} wr_admission;

// Borrows the statement and what the options point to, but not the catalog. Close it in any case.
WR_MUST_USE wr_status wr_admission_open(wr_admission *admission, const wr_definition *definition,
                                        const wr_plan_options *options, wr_error *err);
void wr_admission_close(wr_admission *admission);

// Binds values of the script that need no plan.
typedef struct wr_assigner wr_assigner;

WR_MUST_USE wr_assigner *wr_assigner_create(const wr_plan_options *options,
                                            const wr_ast_script *script);
void wr_assigner_destroy(wr_assigner *assigner); // accepts NULL

// The value as that column takes it, which lasts as long as the assigner; or NULL with an error. If
// it `is_deferred`, it holds a subquery, and only a plan can compute it.
const wr_expr *wr_assigner_bind(wr_assigner *assigner, const wr_ast_expr *value, wr_field column,
                                wr_error *err);

#endif
