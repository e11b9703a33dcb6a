// A floor is kept as its distance below INT64_MAX, so that a new one, of zeros, holds nothing.
#include "ops/floors.h"

static uint32_t size_of_times(const wr_aggregate_spec *spec) {
    return spec->other_time_count * (uint32_t)sizeof(int64_t);
}

bool wr_floors_open(wr_floors *floors, const wr_aggregate_spec *spec, wr_budget *budget) {
    if (!spec->other_time_count) return true;
    floors->spec = spec;
    floors->no_keys = wr_key_layout_of((wr_schema){0});
    floors->closed = WR_NO_WATERMARK;
    wr_slices_init(&floors->slices, &floors->no_keys, size_of_times(spec), NULL, budget);
    floors->watermarks = wr_alloc(budget, size_of_times(spec));
    for (uint32_t i = 0; floors->watermarks && i < spec->other_time_count; i++)
        floors->watermarks[i] = WR_NO_WATERMARK;
    return floors->watermarks != NULL;
}

void wr_floors_close(wr_floors *floors) {
    if (!floors->spec) return;
    wr_free(floors->slices.budget, floors->watermarks, size_of_times(floors->spec));
    wr_slices_destroy(&floors->slices);
}

bool wr_floors_lower(wr_floors *floors, const wr_batch *in, wr_arena *scratch) {
    const wr_aggregate_spec *spec = floors->spec;
    if (!spec) return true;
    int64_t starts[WR_BATCH_ROWS_MAX];
    char *depths[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    wr_aggregate_slice_starts(spec, in, starts);
    if (!wr_keys_build(&floors->no_keys, NULL, in->rows, in->count, scratch, &keys) ||
        !wr_slices_find_or_add(&floors->slices, starts, keys, in->count, scratch, depths))
        return false;
    for (uint32_t other = 0; other < spec->other_time_count; other++) {
        const wr_vector *time = &in->columns[spec->other_times[other]];
        for (uint32_t i = 0; i < in->count; i++) {
            uint64_t *depth = (uint64_t *)depths[i] + other;
            if (wr_vector_has(time, in->rows[i]))
                *depth = WR_MAX(*depth, INT64_MAX - (uint64_t)time->i64[in->rows[i]]);
        }
    }
    return true;
}

bool wr_floors_promise(wr_floors *floors, wr_op *op, const wr_progress *p) {
    const wr_aggregate_spec *spec = floors->spec;
    if (!spec) return true;
    if (p->column == spec->time) floors->closed = p->watermark;
    for (int64_t start; wr_slices_first_start(&floors->slices, &start) && start < floors->closed;) {
        wr_slice closed = wr_slices_take_first(&floors->slices);
        wr_slices_discard(&floors->slices, &closed);
    }
    for (uint32_t other = 0; other < spec->other_time_count; other++) {
        if (spec->other_times[other] == p->column) floors->watermarks[other] = p->watermark;
        int64_t least = floors->watermarks[other];
        for (size_t i = 0; i < wr_slices_count(&floors->slices); i++) {
            const uint64_t *depths = wr_table_value(&wr_slices_at(&floors->slices, i)->table, 0);
            least = WR_MIN(least, (int64_t)(INT64_MAX - depths[other]));
        }
        if (!wr_op_promise_watermark(op, spec->other_times[other], least)) return false;
    }
    return true;
}
