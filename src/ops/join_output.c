// Turns a join's queued rows into batches, and those that it refuses into rows to show.
#include "data/row_codec.h"
#include "ops/join_parts.h"

// The queue's share of one batch.
typedef struct {
    const uint32_t *slots, *ids;
    uint32_t count;
    bool all_have_slots;
} queued_rows;

static const uint32_t no_rows[WR_BATCH_ROWS_MAX];

static bool gather_stored(const wr_join_side *side, uint32_t column, const uint32_t *ids,
                          uint32_t count, wr_batch *out, wr_vector *to) {
    const uint32_t field = wr_row_store_field(&side->rows, column);
    return wr_row_store_gather(&side->rows, field, ids, count, false, &out->arena, to);
}

// Writes the batch's values over those of the stored rows, or with `gaps_only` where there is none.
static bool overlay(wr_vector from, queued_rows rows, bool gaps_only, wr_arena *arena,
                    wr_vector *to) {
    const size_t width = wr_kind_width(from.type.kind);
    if (!to->valid && !wr_vector_own_valid(to, rows.count, arena)) return false;
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint32_t slot = rows.slots[i];
        if (slot == WR_NONE || (gaps_only && rows.ids[i])) continue;
        wr_slot_copy((char *)to->values + i * width, (const char *)from.values + slot * width,
                     width);
        (wr_vector_has(&from, slot) ? wr_bit_set : wr_bit_clear)(to->valid, i);
    }
    return true;
}

static bool write_column(wr_joiner *self, const uint32_t from[2], queued_rows rows, wr_batch *out,
                         wr_vector *to) {
    const wr_join_probe *probe = &self->probe;
    const uint32_t pushed = from[probe->input], stored = from[!probe->input];
    const bool reads_batch = probe->batch && pushed != WR_NONE;
    wr_vector values = reads_batch ? probe->batch->columns[pushed] : (wr_vector){0};
    values.stamps = NULL; // a joined row is never late
    if (reads_batch && !out->parent && wr_kind_is_text(values.type.kind))
        out->parent = wr_batch_retain(probe->batch);
    if (reads_batch && stored == WR_NONE && rows.all_have_slots)
        return wr_vector_gather(&values, rows.slots, rows.count, &out->arena, to);
    const bool ok =
        stored == WR_NONE
            ? gather_stored(wr_join_probing(self), pushed, no_rows, rows.count, out, to)
            : gather_stored(wr_join_probed(self), stored, rows.ids, rows.count, out, to);
    return ok && (!reads_batch ||
                  overlay(values, rows, stored != WR_NONE && probe->input == 1, &out->arena, to));
}

static bool write_rows(wr_joiner *self, uint32_t first, wr_batch *out) {
    const wr_join_queue *queue = &self->queue;
    queued_rows rows = {queue->slots + first, queue->ids + first, out->count, true};
    for (uint32_t i = 0; i < rows.count; i++) rows.all_have_slots &= rows.slots[i] != WR_NONE;
    uint32_t column_count = out->column_count;
    if (self->spec->form == WR_JOIN_MARK) {
        wr_vector *mark = &out->columns[--column_count];
        *mark = (wr_vector){.type = WR_TYPE(WR_BOOLEAN),
                            .values = wr_arena_copy(&out->arena, queue->marks + first, rows.count)};
        if (!mark->values) return false;
    }
    for (uint32_t i = 0; i < column_count; i++) {
        if (!write_column(self, self->spec->columns[i].from, rows, out, &out->columns[i]))
            return false;
    }
    if (!self->eager) return true;
    out->weights = wr_arena_copy(&out->arena, queue->weights + first, rows.count * sizeof(int64_t));
    return out->weights != NULL;
}

wr_batch *wr_join_write(wr_joiner *self, wr_worker *worker) {
    wr_join_queue *queue = &self->queue;
    const uint32_t first = queue->written, count = WR_MIN(queue->count - first, worker->batch_rows);
    queue->written += count;
    if (queue->written == queue->count) queue->written = queue->count = 0;
    wr_batch *out = wr_batch_create(worker->pool, count, self->op.output.count);
    if (out && write_rows(self, first, out)) return out;
    wr_batch_release(out);
    return NULL;
}

// It shows the columns that are stored, which are the same whichever row came first.
bool wr_join_refuse(wr_joiner *self, wr_worker *worker, uint32_t slot, uint32_t id,
                    const char *message) {
    const size_t most = self->sides[0].rows.fields.count + self->sides[1].rows.fields.count;
    wr_batch *row = wr_batch_create(worker->pool, 1, (uint32_t)most);
    wr_field *fields = row ? WR_NEW(&row->arena, wr_field, most) : NULL;
    bool ok = fields != NULL;
    uint32_t count = 0;
    for (uint32_t input = 0; input < 2; input++) {
        const wr_join_side *side = &self->sides[input];
        const bool is_pushed = input == self->probe.input;
        if (is_pushed && slot == WR_NONE) continue;
        for (size_t i = 0; ok && i < side->rows.fields.count; i++, count++) {
            const uint32_t column = side->rows.fields.items[i].column;
            fields[count] = side->spec->schema.fields[column];
            ok = is_pushed ? wr_vector_gather(&self->probe.batch->columns[column], &slot, 1,
                                              &row->arena, &row->columns[count])
                           : gather_stored(side, column, &id, 1, row, &row->columns[count]);
        }
    }
    if (ok) {
        row->column_count = count;
        const wr_refusal refusal = {WR_REASON_ERROR, row, 0, {fields, count}, message, WR_NONE};
        self->stopped = self->stopped || !worker->refuse(worker, &refusal);
    }
    wr_batch_release(row);
    return ok;
}
