// Batches to and from the Arrow C data interface, as struct arrays.
#ifndef WR_ARROW_H
#define WR_ARROW_H

#include "base/error.h"
#include "data/batch.h"

struct ArrowSchema;
struct ArrowArray;

// What these two give belongs to the caller, and may outlive the engine.
WR_MUST_USE wr_status wr_arrow_export_schema(wr_schema schema, struct ArrowSchema *out,
                                             wr_error *err);

// One array of the live rows of all the batches, in order.
WR_MUST_USE wr_status wr_arrow_export(wr_schema schema, wr_batch *const *batches, size_t count,
                                      struct ArrowArray *out, wr_error *err);

// What becomes of a value that its column cannot hold.
typedef enum {
    WR_BAD_VALUES_FAIL,
    WR_BAD_VALUES_NOTED, // it is NULL, and among the faults of the batch's origin
} wr_bad_values;

// Copies `count` rows, from `first` on, into a batch with the columns of `wanted`, found by
// name. Refuses a missing column and a type of another family. Nanoseconds are cut to
// microseconds, and a timestamp with no zone is UTC.
WR_MUST_USE wr_status wr_arrow_import(const struct ArrowSchema *schema,
                                      const struct ArrowArray *array, int64_t first, uint32_t count,
                                      wr_schema wanted, wr_bad_values bad_values, wr_pool *pool,
                                      wr_batch **out, wr_error *err);

#endif
