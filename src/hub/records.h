// What the log of a stream, a table or a view holds. docs/state-format/records.md gives the bytes,
// which can never change. Columns are known by name, so a record outlives a change of definition.
// Reading trusts nothing.
#ifndef WR_RECORDS_H
#define WR_RECORDS_H

#include "format/punctuation_text.h"
#include "store/journal.h"

// A reader passes over the kinds that it has no use for.
typedef enum {
    WR_RECORD_ROWS = 1,
    WR_RECORD_PUNCTUATION = 2,
    WR_RECORD_MISSED = 3,  // has no bytes: see history.h
    WR_RECORD_KEY = 4,     // of an append that may be retried
    WR_RECORD_TIME = 5,    // has no bytes: see history.h
    WR_RECORD_OWNERS = 16, // from here on, they are for the log's owner to define
} wr_record_kind;

// Each of these appends the bytes of one record. The caller checks out->failed.

// The live rows, with their weights if they have any. `schema` names the batch's first columns.
void wr_rows_record_put(wr_buffer *out, wr_schema schema, const wr_batch *rows);

void wr_punctuation_record_put(wr_buffer *out, wr_schema schema, const wr_parsed_term *terms,
                               uint32_t term_count, uint32_t pattern_count);

// The pattern in one slot of a batch of them.
void wr_pattern_record_put(wr_buffer *out, wr_schema schema, const wr_batch *patterns,
                           uint32_t slot);

// In these, bytes that make no sense are WR_FAILED. A batch borrows nothing from the bytes.

// A batch with the columns of `schema`, all rows live, and no origin. A column that the record
// lacks is NULL. If `is_wanted` is not NULL, it has a flag for each column, and the others are NULL
// too, at no cost.
WR_MUST_USE wr_status wr_rows_record_get(wr_str bytes, wr_schema schema, const bool *is_wanted,
                                         wr_pool *pool, wr_batch **out, wr_error *err);

// The same for many small records at once, which have up to WR_BATCH_ROWS_MAX rows in all.
WR_MUST_USE wr_status wr_rows_records_get(const wr_str *records, size_t count, wr_schema schema,
                                          const bool *is_wanted, wr_pool *pool, wr_batch **out,
                                          wr_error *err);

// Without decoding them: 0 if it is damaged, or has none.
uint32_t wr_rows_record_count(wr_str bytes);

// A batch of size 0 whose origin lists the punctuation, as a pushed input takes it. *out is NULL if
// it names a column that `schema` lacks, and so promises nothing.
WR_MUST_USE wr_status wr_punctuation_record_get(wr_str bytes, wr_schema schema, wr_pool *pool,
                                                wr_batch **out, wr_error *err);

#endif
