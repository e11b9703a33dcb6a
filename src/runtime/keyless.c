#include "runtime/keyless.h"

static void note_reads(const wr_expr *expr, bool *is_read) {
    if (expr->kind == WR_EXPR_COLUMN) is_read[expr->column] = true;
    for (uint32_t i = 0; i < expr->arg_count; i++) note_reads(expr->args[i], is_read);
}

const bool *wr_source_columns_behind(const wr_source *source, const uint32_t *columns,
                                     uint32_t count) {
    const uint32_t width = source->node->plan.schema.count;
    bool *is_read = WR_NEW(&source->network->arena, bool, width);
    if (!is_read) return NULL;
    for (uint32_t i = 0; i < count; i++) is_read[columns[i]] = true;
    for (uint32_t column = width; column--;) {
        const wr_expr *expr = source->spec->columns[column].expr;
        if (is_read[column] && expr) note_reads(expr, is_read);
    }
    return is_read;
}

void wr_find_keyless_rows(const wr_batch *batch, const bool *is_read, uint64_t *keyless) {
    for (size_t i = 0; i < batch->origin->faults.count; i++) {
        const wr_fault *fault = &batch->origin->faults.items[i];
        if (fault->column != WR_NONE && is_read[fault->column]) wr_bit_set(keyless, fault->row);
    }
}
