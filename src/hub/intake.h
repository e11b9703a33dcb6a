// Writes to a stream or a table that has no path: the statements, and what they share.
#ifndef WR_HUB_INTAKE_H
#define WR_HUB_INTAKE_H

#include "hub/session.h"
#include "plan/admission.h"

typedef struct wr_intake {
    wr_pool pool;
    wr_arena arena;
    wr_connect_context connect;
    wr_admission rules;
    struct wr_idempotency *keys; // of a stream

    atomic_uint_fast64_t rows_committed, requests_refused; // since the database was attached
} wr_intake;

extern const wr_statement_class wr_insert_class, wr_copy_from_class, wr_punctuate_class,
    wr_append_class;

// For a new statement of the last class, as weir_session_append() says. Copies its arguments.
WR_MUST_USE wr_status wr_append_prepare(weir_statement *statement, const char *stream,
                                        const char *format, const char *key, wr_error *err);

#endif
