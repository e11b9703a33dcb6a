// An ASOF join's entries. Its rows all come back as waiting and its versions as pending, in the
// order in which they came. Once it has been told the watermarks again, each is where it was.
#include "data/value_codec.h"
#include "ops/asof_parts.h"
#include "state/input_rows.h"

// These numbers are stored. The first two are those of the inputs.
enum { ROW, VERSION, KEY };

// ---- Saving

static bool save_rows(wr_asof_joiner *self, const uint32_t *ids, uint32_t count, wr_arena *scratch,
                      wr_saver *saver) {
    const wr_key_layout *layout = &self->versions.layout;
    const wr_input_rows from = {self->op.input, &self->rows, &self->versions.keys};
    const wr_vector *columns = wr_input_rows_gather(from, ids, NULL, count, scratch);
    wr_keys keys;
    if (!columns || !wr_keys_build(layout, columns, wr_all_rows, count, scratch, &keys))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const wr_asof_row *row = wr_store_read(&self->rows.records, ids[i]);
        wr_buffer *out =
            wr_entry_begin(saver, ROW, wr_key_group(keys.words[(size_t)i * layout->width]));
        wr_put_row(out, columns, from.schema.count, i);
        wr_put_uint(out, (uint64_t)row->arrival);
        wr_store_saved(&self->rows.records, ids[i], wr_entry_end(saver));
    }
    return true;
}

static bool save_versions(wr_versions *versions, const uint32_t *ids, uint32_t count,
                          wr_arena *scratch, wr_saver *saver) {
    uint32_t keys[WR_BATCH_ROWS_MAX];
    int64_t times[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = wr_version_at(versions, ids[i])->key;
        times[i] = wr_version_at(versions, ids[i])->time;
    }
    wr_table_prefetch_entries(&versions->keys, keys, count);
    const wr_input_rows from = {versions->spec->other, &versions->rows, &versions->keys};
    wr_vector *columns = wr_input_rows_gather(from, ids, keys, count, scratch);
    if (!columns) return false;
    wr_vector *time = &columns[versions->spec->times[1]];
    *time = (wr_vector){time->type, .i64 = times};
    for (uint32_t i = 0; i < count; i++) {
        wr_buffer *out =
            wr_entry_begin(saver, VERSION, wr_table_key_group(&versions->keys, keys[i]));
        wr_put_row(out, columns, from.schema.count, i);
        wr_put_uint(out, (uint64_t)wr_version_at(versions, ids[i])->arrival);
        wr_store_saved(&versions->rows.records, ids[i], wr_entry_end(saver));
    }
    return true;
}

// If rows look back, a key always has a version, so that it is there needs no saying.
static void save_keys(wr_versions *versions, wr_saver *saver) {
    wr_table *keys = &versions->keys;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(&keys->entries, id)) != WR_NONE;) {
        const bool is_evicted = wr_versions_is_evicted(versions, id);
        if (!is_evicted && wr_asof_looks_back(versions->spec->asof)) continue;
        wr_buffer *out = wr_entry_begin(saver, KEY, wr_table_key_group(keys, id));
        wr_table_put_key(keys, id, out);
        wr_put_bool(out, is_evicted);
        wr_store_saved(&keys->entries, id, wr_entry_end(saver));
    }
}

static wr_row_store *store_of(wr_asof_joiner *self, uint32_t kind) {
    return kind == ROW ? &self->rows : &self->versions.rows;
}

wr_status wr_asof_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    wr_arena scratch = {.pool = worker->pool};
    bool ok = true;
    for (uint32_t kind = ROW; kind <= VERSION; kind++) {
        wr_store *records = &store_of(self, kind)->records;
        uint32_t ids[WR_BATCH_ROWS_MAX], from = 0, count;
        while (ok && (count = wr_store_take_unsaved(records, &from, WR_COUNT(ids), ids))) {
            ok = kind == ROW ? save_rows(self, ids, count, &scratch, saver)
                             : save_versions(&self->versions, ids, count, &scratch, saver);
            wr_arena_clear(&scratch);
        }
    }
    save_keys(&self->versions, saver);
    return wr_op_status(worker, ok);
}

// ---- Restoring

static bool restore_rows(wr_asof_joiner *self, const wr_batch *in, const wr_entries *entries,
                         wr_pool *pool) {
    const uint32_t kind = entries->kind, count = entries->count;
    wr_versions *versions = &self->versions;
    wr_row_store *rows = store_of(self, kind);
    uint32_t keys[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    if ((kind == VERSION &&
         !wr_versions_find_keys(versions, in, wr_all_rows, count, true, pool, keys)) ||
        !wr_store_reserve(&rows->records, entries->expected + 1) ||
        !wr_row_store_add(rows, in->columns, wr_all_rows, count, ids))
        return false;
    const wr_vector *times = &in->columns[versions->spec->times[kind]];
    for (uint32_t i = 0; i < count; i++) {
        wr_cursor *cursor = &entries->cursors[i];
        const int64_t arrival = (int64_t)wr_get_at_most(cursor, WR_SAVED_NUMBER_MAX);
        wr_cursor_check(cursor, wr_vector_has(times, i));
        if (kind == VERSION) {
            *wr_version_at(versions, ids[i]) = (wr_version){arrival, times->i64[i], keys[i]};
            versions->arrivals = WR_MAX(versions->arrivals, arrival + 1);
        } else {
            ((wr_asof_row *)wr_row_store_header(rows, ids[i]))->arrival = arrival;
            self->arrivals = WR_MAX(self->arrivals, arrival + 1);
        }
        wr_store_saved(&rows->records, ids[i], entries->receipts[i]);
    }
    return true;
}

static bool restore_keys(wr_versions *versions, const wr_batch *in, const wr_entries *entries,
                         wr_pool *pool) {
    wr_store *records = &versions->keys.entries;
    uint32_t keys[WR_BATCH_ROWS_MAX];
    if (!wr_versions_find_keys(versions, in, wr_all_rows, in->count, true, pool, keys))
        return false;
    for (uint32_t i = 0; i < in->count; i++) {
        wr_cursor_check(&entries->cursors[i], !records->receipts[keys[i]]);
        wr_versions_set_evicted(versions, keys[i], wr_get_bool(&entries->cursors[i]));
        wr_store_saved(records, keys[i], entries->receipts[i]);
    }
    return true;
}

wr_status wr_asof_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    wr_versions *versions = &self->versions;
    if (!wr_cursor_check(entries->cursors, entries->kind <= KEY)) return WR_OK;
    const wr_schema schemas[] = {
        [ROW] = op->input, [VERSION] = versions->spec->other, [KEY] = versions->layout.columns};
    wr_batch *in = wr_input_rows_get(entries, schemas[entries->kind], worker->pool);
    const bool ok = in && (entries->kind == KEY ? restore_keys(versions, in, entries, worker->pool)
                                                : restore_rows(self, in, entries, worker->pool));
    wr_batch_release(in);
    return wr_op_status(worker, ok);
}

static bool make_waiting(void *joiner, uint32_t id) {
    wr_asof_joiner *self = joiner;
    const int64_t time = wr_row_store_i64(&self->rows, self->versions.spec->times[0], id);
    return wr_wheel_add(&self->waiting, (wr_timer){time, id});
}

static bool make_pending(void *versions, uint32_t id) {
    const wr_version *version = wr_version_at(versions, id);
    return wr_versions_make_pending(versions, id, version->key, version->time);
}

wr_status wr_asof_restored(wr_op *op, wr_worker *worker) {
    wr_asof_joiner *self = (wr_asof_joiner *)op;
    wr_versions *versions = &self->versions;
    const bool ok =
        wr_visit_by_arrival(&self->rows, offsetof(wr_asof_row, arrival), make_waiting, self) &&
        wr_visit_by_arrival(&versions->rows, offsetof(wr_version, arrival), make_pending, versions);
    return wr_op_status(worker, ok);
}
