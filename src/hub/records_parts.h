// What the files of records.h share.
#ifndef WR_RECORDS_PARTS_H
#define WR_RECORDS_PARTS_H

#include "data/value_codec.h"
#include "hub/records.h"

// ---- records.c

void wr_record_put_field(wr_buffer *out, const wr_field *field);
wr_field wr_record_get_field(wr_cursor *in);

// Where `schema` has a column of that name, or WR_NONE. It looks at `likely` first. Fails if the
// types differ.
WR_MUST_USE wr_status wr_record_find_field(wr_schema schema, wr_field field, uint32_t likely,
                                           uint32_t *column, wr_error *err);

static inline wr_status wr_record_refuse(wr_error *err) {
    return WR_FAIL_AS(err, WR_FAILED, "XX001", "a stored record is damaged");
}

// ---- records_columns.c

// The values in those slots. Of NULLs alone, it writes nothing.
void wr_column_put(wr_buffer *out, const wr_vector *column, const uint32_t *rows, uint32_t count);

// Fills `count` slots from `first` on, of a vector of the batch. False only if memory ran out.
WR_MUST_USE bool wr_column_get(wr_cursor *in, wr_batch *batch, wr_vector *column, uint32_t first,
                               uint32_t count);

WR_MUST_USE bool wr_column_set_nulls(wr_batch *batch, wr_vector *column, uint32_t first,
                                     uint32_t count);

#endif
