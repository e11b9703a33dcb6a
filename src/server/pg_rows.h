// Rows between Arrow and the protocol: as DataRow messages, and in the binary format of COPY.
#ifndef WR_PG_ROWS_H
#define WR_PG_ROWS_H

#include "data/print_postgres.h"
#include "server/pg_types.h"
#include "weir.h"

typedef struct {
    wr_type type;
    bool is_binary;
} wr_pg_column;

// A count of values and then each after its length, which is the body of a DataRow and also a row
// of a binary COPY. The batch is one of Weir's own, with these columns.
void wr_pg_put_row(wr_buffer *out, const wr_pg_column *columns, size_t count,
                   const struct ArrowArray *batch, int64_t row, const wr_postgres_style *style);

// The signature, no flags and no extension.
#define WR_PG_COPY_HEADER WR_STR("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0")
#define WR_PG_COPY_TRAILER WR_STR("\377\377")

// Turns the bytes of a binary COPY, cut anywhere, into batches.
typedef struct wr_pg_copy_reader wr_pg_copy_reader;

// What it is given lasts for the call.
typedef wr_status wr_pg_batch_taker(void *context, const struct ArrowSchema *schema,
                                    const struct ArrowArray *rows, wr_error *err);

// Copies the columns. No row may be longer than `row_bytes_max`. NULL if memory runs out.
wr_pg_copy_reader *wr_pg_copy_reader_create(wr_budget *budget, const weir_column *columns,
                                            size_t count, size_t row_bytes_max,
                                            wr_pg_batch_taker *take, void *context);

WR_MUST_USE wr_status wr_pg_copy_reader_add(wr_pg_copy_reader *reader, wr_str bytes, wr_error *err);
WR_MUST_USE wr_status wr_pg_copy_reader_finish(wr_pg_copy_reader *reader, wr_error *err);
void wr_pg_copy_reader_destroy(wr_pg_copy_reader *reader); // accepts NULL

#endif
