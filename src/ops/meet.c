#include "ops/meet.h"

void wr_meet_init(wr_meet *meet, const wr_op *op, wr_schema schema) {
    *meet = (wr_meet){0};
    for (int side = 0; side < 2; side++)
        wr_patterns_init(&meet->sets[side], schema, op->budget, op->ledger);
}

void wr_meet_destroy(wr_meet *meet) {
    for (int side = 0; side < 2; side++) wr_patterns_destroy(&meet->sets[side]);
}

bool wr_meet_take(wr_meet *meet, uint32_t side, wr_batch *patterns, wr_pool *pool,
                  wr_batches *common) {
    wr_patterns *own = &meet->sets[side];
    if (meet->ended[!side]) {
        if (!WR_ARRAY_RESERVE(own->budget, common, 1)) return false;
        common->items[common->count++] = wr_batch_retain(patterns);
        return true;
    }
    bool covered[WR_BATCH_ROWS_MAX];
    memset(covered, 0, patterns->size);
    if (!wr_patterns_meet(&meet->sets[!side], patterns, pool, common, covered)) return false;
    uint32_t waiting[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < patterns->count; i++) {
        waiting[count] = patterns->rows[i];
        count += !covered[patterns->rows[i]];
    }
    return wr_patterns_add(own, patterns, waiting, count, own->latest_age + 1,
                           &(wr_arena){.pool = pool}, NULL);
}

bool wr_meet_end(wr_meet *meet, uint32_t side, wr_pool *pool, wr_batches *common) {
    wr_punctuation *wildcard;
    wr_batch *everything = wr_punctuation_create(pool, 1, meet->sets[0].schema.count, &wildcard);
    const bool ok = everything &&
                    wr_patterns_meet(&meet->sets[!side], everything, pool, common, &(bool){false});
    wr_batch_release(everything);
    wr_meet_destroy(meet);
    meet->ended[side] = true;
    return ok;
}

void wr_batches_free(wr_batches *batches, wr_budget *budget) {
    for (size_t i = 0; i < batches->count; i++) wr_batch_release(batches->items[i]);
    WR_ARRAY_FREE(budget, batches);
}

// ---- Checkpoints

void wr_meets_save(wr_meet *meets, uint32_t count, wr_saver *saver, uint8_t kind) {
    for (uint32_t set = 0; set < 2 * count; set++) {
        char prefix[WR_UINT_BYTES_MAX];
        wr_patterns_save(&meets[set / 2].sets[set % 2], saver, kind,
                         (wr_str){prefix, wr_encode_uint(prefix, set)});
    }
}

bool wr_meets_restore(wr_meet *meets, uint32_t count, const wr_entries *entries, wr_pool *pool) {
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        const uint64_t set = wr_get_at_most(in, 2 * (uint64_t)count - 1);
        if (!wr_patterns_restore(&meets[set / 2].sets[set % 2], in, entries->receipts[i], pool))
            return false;
    }
    return true;
}

bool wr_meets_restored(wr_meet *meets, uint32_t count) {
    for (uint32_t set = 0; set < 2 * count; set++) {
        if (!wr_patterns_restored(&meets[set / 2].sets[set % 2])) return false;
    }
    return true;
}

// ---- Patterns in and out

wr_batch *wr_punctuation_of_watermark(wr_pool *pool, uint32_t column_count,
                                      const wr_progress *watermark) {
    wr_punctuation *shape;
    wr_batch *patterns = wr_punctuation_create(pool, 1, column_count, &shape);
    wr_range *range = patterns ? WR_NEW_RAW(&patterns->arena, wr_range, 1) : NULL;
    if (!range) {
        wr_batch_release(patterns);
        return NULL;
    }
    *range = wr_range_below(watermark->watermark);
    shape->terms[shape->term_count++] = (wr_term){watermark->column, range};
    return patterns;
}

static bool has_null(const wr_batch *patterns, uint32_t slot) {
    const wr_punctuation *shape = patterns->punctuation;
    for (const wr_term *term = shape->terms; term < shape->terms + shape->term_count; term++) {
        if (!term->ranges && !wr_vector_has(&patterns->columns[term->column], slot)) return true;
    }
    return false;
}

bool wr_op_punctuate_padded(wr_op *op, wr_worker *worker, wr_batch *patterns,
                            const wr_alias *aliases, uint32_t unpadded, uint32_t count) {
    if (unpadded == count) return wr_op_punctuate_as(op, worker, patterns, aliases, count);
    uint32_t slots[2][WR_BATCH_ROWS_MAX], counts[2] = {0};
    for (uint32_t i = 0; i < patterns->count; i++) {
        const bool is_null = has_null(patterns, patterns->rows[i]);
        slots[is_null][counts[is_null]++] = patterns->rows[i];
    }
    bool ok = true;
    for (int is_null = 0; ok && is_null < 2; is_null++) {
        if (!counts[is_null]) continue;
        wr_batch *some = wr_batch_select(worker->pool, patterns, slots[is_null], counts[is_null]);
        ok = some && wr_op_punctuate_as(op, worker, some, aliases, is_null ? unpadded : count);
        wr_batch_release(some);
    }
    return ok;
}
