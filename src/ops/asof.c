#include "ops/asof.h"

#include "ops/lookup_pairing.h"
#include "state/table.h"
#include "state/timeline.h"
#include "state/wheel.h"

// A version's timer has its key's entry in the upper half of the payload, and its row below.
static uint64_t version_payload(uint32_t entry, uint32_t id) {
    return (uint64_t)entry << 32 | id;
}

typedef struct {
    wr_timeline versions; // that have settled; each payload is a row
    uint32_t overdue;     // rows that wait for its next version, linked through their headers
} key_state;

typedef struct {
    wr_op op;
    wr_heap *heap;
    wr_key_layout layout;
    wr_table keys;
    wr_row_store rows[2];
    wr_wheel waiting[2];
    wr_timeline expiries; // when the watermark of input 0 frees the first version of each entry
    int64_t watermarks[2];
    bool ended[2];

    size_t answered; // of the rows that have fired
    size_t overdue_count;
    wr_batch *searching; // the pairing's batch
    wr_pairing pairing;
} asof_op;

static uint32_t asof_key_count(const void *spec) {
    return ((const wr_lookup_spec *)spec)->key_count;
}

static wr_status asof_open(wr_op *op, wr_worker *worker) {
    asof_op *self = (asof_op *)op;
    const wr_lookup_spec *spec = op->spec;
    self->waiting[0].budget = self->waiting[1].budget = op->budget;
    self->watermarks[0] = self->watermarks[1] = WR_NO_WATERMARK;
    self->pairing.rows = &self->rows[1];
    self->layout = wr_key_layout_of((wr_schema){op->input.fields, spec->key_count});
    if (!(self->heap = wr_heap_create(op->budget))) return wr_error_no_memory(worker->err);
    wr_table_init(&self->keys, &self->layout, sizeof(key_state), self->heap, op->budget);
    return wr_op_status(
        worker, wr_row_store_init(&self->rows[0], op->input, NULL, sizeof(uint32_t), self->heap) &&
                    wr_row_store_init(&self->rows[1], spec->other, spec->kept, 0, self->heap));
}

static void asof_close(wr_op *op) {
    asof_op *self = (asof_op *)op;
    wr_batch_release(self->searching);
    for (int input = 0; input < 2; input++) {
        wr_wheel_destroy(&self->waiting[input]);
        wr_row_store_destroy(&self->rows[input]);
    }
    wr_table_destroy(&self->keys);
    wr_heap_destroy(self->heap);
}

// Sets entries[i] for row rows[i]: WR_NONE if its key is missing, and is not to be added.
static bool find_keys(asof_op *self, wr_worker *worker, const wr_batch *in, const uint32_t *rows,
                      uint32_t count, bool adds, uint32_t *entries) {
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    bool ok = wr_keys_build(&self->layout, in->columns, rows, count, &scratch, &keys);
    if (ok && adds) ok = wr_table_find_or_add(&self->keys, keys, wr_all_rows, count, entries);
    if (ok && !adds) wr_table_find(&self->keys, keys, wr_all_rows, count, entries);
    wr_arena_clear(&scratch);
    return ok;
}

// ---- Versions

static bool add_versions(asof_op *self, wr_worker *worker, const wr_batch *in) {
    const wr_lookup_spec *spec = self->op.spec;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0, entries[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < in->count; i++) {
        rows[count] = in->rows[i];
        count += wr_lookup_key_can_match(spec, in, in->rows[i]);
    }
    bool ok = find_keys(self, worker, in, rows, count, true, entries) &&
              wr_row_store_add(&self->rows[1], in->columns, rows, count, ids);
    const int64_t *times = in->columns[spec->times[1]].i64;
    for (uint32_t i = 0; ok && i < count; i++) {
        ok = wr_wheel_add(&self->waiting[1],
                          (wr_timer){times[rows[i]], version_payload(entries[i], ids[i])});
    }
    return ok;
}

static bool outranks(const asof_op *self, uint32_t id, uint32_t other) {
    const uint32_t rank = ((const wr_lookup_spec *)self->op.spec)->rank;
    if (rank == WR_NONE) return false;
    const wr_row_store *rows = &self->rows[1];
    const uint32_t field = wr_row_store_field(rows, rank);
    const wr_value ours = wr_row_store_value(rows, field, id);
    const wr_value theirs = wr_row_store_value(rows, field, other);
    if (ours.type.kind == WR_BIGINT) return ours.as.i64 > theirs.as.i64;
    return wr_str_compare(wr_text_str(&ours.as.text), wr_text_str(&theirs.as.text)) > 0;
}

static uint32_t *link_of(asof_op *self, uint32_t id) {
    return wr_row_store_header(&self->rows[0], id);
}

static bool wake_overdue(asof_op *self, key_state *key) {
    const uint32_t time = ((const wr_lookup_spec *)self->op.spec)->times[0];
    for (; key->overdue; key->overdue = *link_of(self, key->overdue), self->overdue_count--) {
        const wr_timer due = {wr_row_store_i64(&self->rows[0], time, key->overdue), key->overdue};
        if (!WR_ARRAY_PUSH(self->op.budget, &self->waiting[0].fired, due)) return false;
    }
    return true;
}

static bool settle_version(asof_op *self, wr_timer version) {
    const wr_lookup_spec *spec = self->op.spec;
    const uint32_t entry = (uint32_t)(version.payload >> 32), id = (uint32_t)version.payload;
    key_state *key = wr_table_value(&self->keys, entry);
    wr_timer *last = key->versions.count ? wr_timeline_edit_last(self->heap, &key->versions) : NULL;
    if (last && last->time == version.time) {
        const bool wins = outranks(self, id, (uint32_t)last->payload);
        wr_row_store_remove(&self->rows[1], wins ? (uint32_t)last->payload : id);
        if (wins) last->payload = id;
        return true;
    }
    // Once no row can come before it, it frees the version before it; or, looking ahead, itself.
    const bool frees = last || !wr_asof_looks_back(spec->asof);
    return wr_timeline_append(self->heap, &key->versions, (wr_timer){version.time, id}) &&
           (!frees ||
            wr_timeline_append(self->heap, &self->expiries, (wr_timer){version.time, entry})) &&
           wake_overdue(self, key);
}

static bool settle_versions(asof_op *self, int64_t latest) {
    wr_wheel *wheel = &self->waiting[1];
    bool ok = wr_wheel_advance(wheel, latest) && wr_wheel_sort_fired(wheel);
    for (size_t i = 0; ok && i < wheel->fired.count; i++)
        ok = settle_version(self, wheel->fired.items[i]);
    wheel->fired.count = 0;
    return ok;
}

// The rows that still wait are after every version that has settled.
static void free_versions(asof_op *self) {
    const wr_asof asof = ((const wr_lookup_spec *)self->op.spec)->asof;
    for (uint32_t count = wr_timeline_count_before(self->heap, &self->expiries, self->watermarks[0],
                                                   wr_asof_cuts_after_ties(asof));
         count > 0; count--) {
        const wr_timer expiry = wr_timeline_take_first(self->heap, &self->expiries);
        key_state *key = wr_table_value(&self->keys, (uint32_t)expiry.payload);
        const wr_timer version = wr_timeline_take_first(self->heap, &key->versions);
        wr_row_store_remove(&self->rows[1], (uint32_t)version.payload);
    }
}

// The stored row that a row at this time finds among the settled versions of its key, or 0.
static uint32_t find_version(const asof_op *self, uint32_t entry, int64_t time) {
    if (entry == WR_NONE) return 0;
    const wr_asof asof = ((const wr_lookup_spec *)self->op.spec)->asof;
    const wr_timeline *versions = &((const key_state *)wr_table_read(&self->keys, entry))->versions;
    const uint32_t at =
        wr_timeline_count_before(self->heap, versions, time, wr_asof_cuts_after_ties(asof)) -
        wr_asof_looks_back(asof);
    return at < versions->count ? (uint32_t)wr_timeline_items(self->heap, versions)[at].payload : 0;
}

// ---- Rows

// The latest time of a row that need not wait for the watermark. False if there is none yet.
static bool find_due_time(const asof_op *self, int64_t *latest) {
    const bool is_strict = ((const wr_lookup_spec *)self->op.spec)->asof == WR_ASOF_BEFORE;
    if (self->watermarks[1] == WR_NO_WATERMARK) return false;
    *latest = self->watermarks[1] - !(is_strict || self->ended[1]);
    return true;
}

// Keeps rows that look ahead until their keys have another version.
static bool keep_overdue(asof_op *self, wr_worker *worker, const wr_batch *in, const uint32_t *rows,
                         uint32_t count) {
    uint32_t entries[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    if (!find_keys(self, worker, in, rows, count, true, entries) ||
        !wr_row_store_add(&self->rows[0], in->columns, rows, count, ids))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        key_state *key = wr_table_value(&self->keys, entries[i]);
        *link_of(self, ids[i]) = key->overdue;
        key->overdue = ids[i];
    }
    self->overdue_count += count;
    return true;
}

static bool is_deletion(const asof_op *self, uint32_t id) {
    const uint32_t weight = ((const wr_lookup_spec *)self->op.spec)->weight;
    const wr_row_store *rows = &self->rows[1];
    return weight != WR_NONE && wr_row_store_i64(rows, wr_row_store_field(rows, weight), id) < 0;
}

// Starts the pairing on rows that are due, in a batch that has nothing but their values.
static bool search(asof_op *self, wr_worker *worker, wr_batch *in, const uint32_t *rows,
                   uint32_t count) {
    const wr_lookup_spec *spec = self->op.spec;
    uint32_t entries[WR_BATCH_ROWS_MAX], overdue[WR_BATCH_ROWS_MAX], overdue_count = 0;
    wr_batch *due = self->searching = wr_batch_derive(worker->pool, in, in->column_count);
    uint32_t *answered = due ? WR_NEW_RAW(&due->arena, uint32_t, count) : NULL;
    if (!answered || !find_keys(self, worker, in, rows, count, false, entries)) return false;
    for (uint32_t column = 0; column < due->column_count; column++)
        due->columns[column].stamps = NULL;
    due->origin = NULL;
    due->instants = NULL;
    due->rows = answered;
    due->count = 0;

    const bool may_come = !wr_asof_looks_back(spec->asof) && !self->ended[1];
    const int64_t *times = in->columns[spec->times[0]].i64;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t id = find_version(self, entries[i], times[rows[i]]);
        if (!id && may_come && wr_lookup_key_can_match(spec, in, rows[i])) {
            overdue[overdue_count++] = rows[i];
            continue;
        }
        self->pairing.candidates[due->count] = (wr_candidates){id, id && !is_deletion(self, id)};
        answered[due->count++] = rows[i];
    }
    wr_pairing_start(&self->pairing, due);
    return overdue_count == 0 || keep_overdue(self, worker, in, overdue, overdue_count);
}

static bool add_rows(asof_op *self, wr_worker *worker, wr_batch *in) {
    const int64_t *times = in->columns[((const wr_lookup_spec *)self->op.spec)->times[0]].i64;
    uint32_t due[WR_BATCH_ROWS_MAX], due_count = 0, early[WR_BATCH_ROWS_MAX], early_count = 0;
    int64_t latest = 0;
    const bool any_is_due = find_due_time(self, &latest);
    for (uint32_t i = 0; i < in->count; i++) {
        const bool is_due = any_is_due && times[in->rows[i]] <= latest;
        due[due_count] = early[early_count] = in->rows[i];
        due_count += is_due;
        early_count += !is_due;
    }
    uint32_t ids[WR_BATCH_ROWS_MAX];
    bool ok =
        early_count == 0 || wr_row_store_add(&self->rows[0], in->columns, early, early_count, ids);
    for (uint32_t i = 0; ok && i < early_count; i++)
        ok = wr_wheel_add(&self->waiting[0], (wr_timer){times[early[i]], ids[i]});
    return ok && (due_count == 0 || search(self, worker, in, due, due_count));
}

// Takes the next rows that have fired out of the store.
static bool search_for_fired(asof_op *self, wr_worker *worker) {
    const wr_timer_list *fired = &self->waiting[0].fired;
    const uint32_t count = (uint32_t)WR_MIN(fired->count - self->answered, worker->batch_rows);
    uint32_t ids[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++) ids[i] = (uint32_t)fired->items[self->answered++].payload;
    wr_batch *in = wr_batch_create(worker->pool, count, self->op.input.count);
    bool ok = in != NULL;
    for (uint32_t at = 0; ok && at < in->column_count; at++)
        ok = wr_row_store_gather(&self->rows[0], at, ids, count, false, &in->arena,
                                 &in->columns[at]);
    for (uint32_t i = 0; i < count; i++) wr_row_store_remove(&self->rows[0], ids[i]);
    ok = ok && search(self, worker, in, wr_all_rows, count);
    wr_batch_release(in);
    return ok;
}

// ---- The operator

static wr_status asof_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    asof_op *self = (asof_op *)op;
    return wr_op_status(worker,
                        input == 0 ? add_rows(self, worker, in) : add_versions(self, worker, in));
}

static bool advance_versions(asof_op *self) {
    int64_t latest;
    if (!find_due_time(self, &latest)) return true;
    bool ok = settle_versions(self, self->watermarks[1] - !self->ended[1]);
    for (uint32_t entry = 0;
         ok && self->ended[1] && self->overdue_count && entry < self->keys.entries.end; entry++)
        ok = wake_overdue(self, wr_table_value(&self->keys, entry));
    return ok && wr_wheel_advance(&self->waiting[0], latest) &&
           wr_wheel_sort_fired(&self->waiting[0]);
}

static wr_status asof_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    asof_op *self = (asof_op *)op;
    const wr_lookup_spec *spec = op->spec;
    const bool is_end = p->kind == WR_PROGRESS_END;
    if (!is_end && (p->kind != WR_PROGRESS_WATERMARK || p->column != spec->times[input]))
        return WR_OK;
    self->ended[input] = is_end;
    self->watermarks[input] = is_end ? INT64_MAX : WR_MAX(self->watermarks[input], p->watermark);
    if (input == 1 && !advance_versions(self)) return wr_error_no_memory(worker->err);
    if (self->ended[0] && self->ended[1]) return wr_op_status(worker, wr_op_promise(op, *p));
    const int64_t least = WR_MIN(self->watermarks[0], self->watermarks[1]);
    return wr_op_status(worker, wr_lookup_promise(op, spec->times[0], least));
}

static wr_status asof_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    asof_op *self = (asof_op *)op;
    wr_timer_list *fired = &self->waiting[0].fired;
    for (;;) {
        WR_TRY(wr_pairing_next(&self->pairing, op, worker, out));
        if (*out) return WR_OK;
        wr_batch_release(self->searching);
        self->searching = NULL;
        // The least time of all fires as it is added, though no watermark has passed it.
        if (self->watermarks[1] == WR_NO_WATERMARK) return WR_OK;
        if (self->answered == fired->count) break;
        if (!search_for_fired(self, worker)) return wr_error_no_memory(worker->err);
    }
    self->answered = fired->count = 0;
    free_versions(self);
    return WR_OK;
}

static bool asof_is_waiting(const wr_op *op) {
    const asof_op *self = (const asof_op *)op;
    return self->waiting[0].count > 0 || self->overdue_count > 0;
}

const wr_op_class wr_asof_op = {.size = sizeof(asof_op),
                                .key_count = asof_key_count,
                                .open = asof_open,
                                .close = asof_close,
                                .push = asof_push,
                                .progress = asof_progress,
                                .next = asof_next,
                                .is_waiting = asof_is_waiting};
