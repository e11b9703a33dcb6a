// Row windows with a TIMEOUT. Each open window has a deadline, and a key's are chained in order.
// When one passes, the window is emitted as it stands. If it was the key's only open window, the
// rest of its places stay empty, so that the next row starts a new one and no row is left out.
#include "ops/row_windows_parts.h"

static wr_row_clock *clock_of(wr_row_windows *self, uint32_t key) {
    return (wr_row_clock *)((wr_row_partition *)wr_table_read(&self->partitions, key) + 1);
}

static const wr_row_windows_spec *spec_of(const wr_row_windows *self) {
    return self->op.spec;
}

bool wr_row_windows_set_deadline(wr_row_windows *self, uint32_t key, int64_t due_us) {
    const uint32_t id = wr_deadlines_add(&self->deadlines, due_us, key);
    if (!id) return false;
    wr_row_clock *clock = clock_of(self, key);
    *(clock->first ? &wr_deadline_at(&self->deadlines, clock->last)->next_of_owner
                   : &clock->first) = id;
    clock->last = id;
    return true;
}

bool wr_row_windows_take_deadline(wr_row_windows *self, uint32_t key, int64_t start) {
    wr_row_clock *clock = clock_of(self, key);
    if (start < clock->open_from) return false;
    const uint32_t id = clock->first;
    clock->first = wr_deadline_at(&self->deadlines, id)->next_of_owner;
    clock->open_from += spec_of(self)->slide;
    wr_deadlines_remove(&self->deadlines, id);
    return true;
}

int64_t wr_row_windows_due_us(const wr_op *op) {
    return wr_deadlines_due_us(&((const wr_row_windows *)op)->deadlines);
}

wr_status wr_row_windows_tick(wr_op *op, wr_worker *worker, int64_t now_us) {
    (void)worker;
    ((wr_row_windows *)op)->expired_us = now_us;
    return WR_OK;
}

// ---- Emitting

// A key whose earliest open window is to be emitted, or WR_NONE.
static uint32_t next_due_key(wr_row_windows *self) {
    for (; self->leaving_done < self->leaving.count; self->leaving_done++) {
        const uint32_t key = self->leaving.items[self->leaving_done];
        if (clock_of(self, key)->first) return key;
    }
    const uint32_t id = wr_deadlines_first(&self->deadlines, self->expired_us);
    return id ? wr_deadline_at(&self->deadlines, id)->owner : WR_NONE;
}

// Returns a pane with all that the window holds, or 0 if memory ran out.
static uint32_t cut_short(wr_row_windows *self, uint32_t key, int64_t start) {
    wr_row_partition *of_key = wr_table_value(&self->partitions, key);
    const int64_t next_start = start + spec_of(self)->slide;
    const uint32_t total = wr_panes_total_with(&self->panes, &of_key->queue, of_key->open_pane);
    if (!total) return 0;
    (void)wr_row_windows_take_deadline(self, key, start);
    if (of_key->rows < next_start) {
        if (of_key->open_pane &&
            !wr_panes_push(&self->panes, &of_key->queue, key, of_key->open_pane))
            return 0;
        of_key->rows = next_start;
        of_key->phase = of_key->open_pane = 0;
    }
    return wr_panes_evict_before(&self->panes, &of_key->queue, next_start) ? total : 0;
}

bool wr_row_windows_emit_short(wr_row_windows *self, wr_results *results) {
    const int64_t size = spec_of(self)->size;
    const uint32_t most = wr_row_windows_room(self, results);
    uint32_t keys[WR_BATCH_ROWS_MAX], totals[WR_BATCH_ROWS_MAX], count = 0;
    int64_t starts[WR_BATCH_ROWS_MAX];
    for (uint32_t key; count < most && (key = next_due_key(self)) != WR_NONE; count++) {
        keys[count] = key;
        starts[count] = clock_of(self, key)->open_from;
        totals[count] = cut_short(self, key, starts[count]);
        if (!totals[count]) return false;
    }
    if (count == 0) {
        self->expired_us = INT64_MIN;
        return true;
    }
    bool ok = wr_results_add(results, &self->partitions, keys, count);
    for (uint32_t i = 0; ok && i < count; i++) {
        const wr_bounds bounds = {starts[i], starts[i] + size, starts[i] + size - 1};
        ok = wr_results_set_window(results, i, 1, self->latest_instant, bounds);
    }
    return ok && wr_panes_settle(&self->panes, results, totals);
}

// ---- Saving

void wr_row_windows_put_deadlines(wr_row_windows *self, uint32_t key, wr_buffer *out) {
    const uint32_t first = clock_of(self, key)->first;
    uint64_t count = 0;
    for (uint32_t id = first; id; id = wr_deadline_at(&self->deadlines, id)->next_of_owner) count++;
    wr_put_uint(out, count);
    for (uint32_t id = first; id; id = wr_deadline_at(&self->deadlines, id)->next_of_owner)
        wr_put_int(out, wr_deadline_at(&self->deadlines, id)->due_us);
}

// The open windows are the last that have started, and none of them is full.
bool wr_row_windows_get_deadlines(wr_row_windows *self, uint32_t key, wr_cursor *in) {
    const wr_row_windows_spec *spec = spec_of(self);
    const int64_t rows = ((const wr_row_partition *)wr_table_read(&self->partitions, key))->rows;
    const int64_t started = (rows + spec->slide - 1) / spec->slide;
    const int64_t count = (int64_t)wr_get_at_most(in, (uint64_t)started);
    const int64_t open_from = (started - count) * spec->slide;
    clock_of(self, key)->open_from = open_from;
    wr_cursor_check(in, open_from + spec->size > rows);
    for (int64_t i = 0; i < count && wr_cursor_check(in, wr_cursor_left(in) > 0); i++) {
        if (!wr_row_windows_set_deadline(self, key, wr_get_deadline(in, self->new_due_us)))
            return false;
    }
    return true;
}
