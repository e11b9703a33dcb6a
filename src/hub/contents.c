#include "hub/contents_draft.h"

#include "base/codec.h"
#include "data/row_codec.h"

#include <math.h>

enum { WASTE_BYTES_MIN = 256 * 1024, DRAFT_KEPT_MAX = 4096, BUFFER_KEPT_MAX = 256 * 1024 };

enum { VERSIONS_MIN = 2, VERSIONS_MAX = 1024, REMEMBERED_ROWS = 2 * 1000 * 1000 };

static bool copy_columns(wr_contents *contents, wr_schema columns, const uint32_t *key,
                         uint32_t key_count) {
    wr_field *fields = WR_NEW(&contents->arena, wr_field, columns.count);
    if (!fields) return false;
    for (uint32_t i = 0; i < columns.count; i++) {
        const wr_field *field = &columns.fields[i];
        const char *name = wr_arena_text(&contents->arena, field->name);
        if (!name) return false;
        fields[i] = (wr_field){{name, field->name.size}, field->type};
    }
    contents->columns = (wr_schema){fields, columns.count};
    if (key_count == 0) return true;
    if (!(contents->is_key = WR_NEW(&contents->arena, bool, columns.count))) return false;
    for (uint32_t i = 0; i < key_count; i++) contents->is_key[key[i]] = true;
    return true;
}

wr_status wr_contents_load(wr_journal *journal, wr_journal_log *log, wr_schema columns,
                           const uint32_t *key, uint32_t key_count, bool remembers,
                           wr_budget *budget, wr_contents **out, wr_error *err) {
    *out = NULL;
    wr_contents *contents = wr_alloc(budget, sizeof *contents);
    if (!contents) return wr_error_no_memory(err);
    *contents = (wr_contents){.references = 1,
                              .budget.parent = budget,
                              .arena.pool = &contents->pool,
                              .journal = journal,
                              .log = log,
                              .remembers = remembers,
                              .draft_version = 1,
                              .row.budget = &contents->budget,
                              .key.budget = &contents->budget,
                              .record.budget = &contents->budget};
    pthread_mutex_init(&contents->lock, NULL);
    pthread_cond_init(&contents->settled, NULL);
    wr_pool_init(&contents->pool, &contents->budget);
    contents->rows = wr_generation_create(&contents->budget);
    const wr_status status = contents->rows && copy_columns(contents, columns, key, key_count)
                                 ? wr_contents_replay(contents, err)
                                 : wr_error_no_memory(err);
    if (status == WR_OK) {
        *out = contents;
    } else {
        wr_contents_release(contents);
    }
    return status;
}

wr_contents *wr_contents_retain(wr_contents *contents) {
    atomic_fetch_add(&contents->references, 1);
    return contents;
}

void wr_contents_release(wr_contents *contents) {
    if (!contents || atomic_fetch_sub(&contents->references, 1) > 1) return;
    wr_generation_release(contents->rows);
    WR_ARRAY_FREE(&contents->budget, &contents->draft);
    wr_buffer_free(&contents->row);
    wr_buffer_free(&contents->key);
    wr_buffer_free(&contents->record);
    wr_arena_clear(&contents->arena);
    wr_pool_destroy(&contents->pool);
    WR_ARRAY_FREE(&contents->budget, &contents->earlier);
    pthread_cond_destroy(&contents->settled);
    pthread_mutex_destroy(&contents->lock);
    wr_free(contents->budget.parent, contents, sizeof *contents);
}

wr_contents_figures wr_contents_figures_of(wr_contents *contents) {
    pthread_mutex_lock(&contents->lock);
    const wr_contents_figures figures = {contents->live_count, atomic_load(&contents->budget.used),
                                         contents->now.commit};
    pthread_mutex_unlock(&contents->lock);
    return figures;
}

// ---- Rows and keys

bool wr_contents_encode(wr_contents *contents, const wr_vector *columns, uint32_t slot,
                        wr_str *row) {
    const size_t size = wr_row_size(columns, contents->columns.count, slot);
    char *bytes = wr_buffer_reserve(&contents->row, size + WR_PADDING);
    if (bytes) wr_row_encode(columns, contents->columns.count, slot, bytes);
    *row = (wr_str){bytes, size};
    return bytes != NULL;
}

wr_batch *wr_contents_decode(const wr_contents *contents, const char *const *rows, uint32_t count,
                             uint32_t spare, wr_pool *pool) {
    const wr_schema columns = contents->columns;
    wr_batch *batch = wr_batch_create(pool, count, columns.count + spare);
    bool ok = batch != NULL;
    for (uint32_t i = 0; ok && i < columns.count; i++)
        ok = wr_vector_init(&batch->columns[i], columns.fields[i].type, count, &batch->arena);
    if (ok && wr_rows_decode(rows, count, batch->columns, columns.count, &batch->arena))
        return batch;
    wr_batch_release(batch);
    return NULL;
}

// Values that SQL finds equal give the same bytes.
static void put_key_value(wr_buffer *out, const wr_value *value) {
    const wr_kind kind = value->type.kind;
    if (wr_kind_is_text(kind)) {
        wr_put_bytes(out, wr_text_str(&value->as.text));
    } else if (kind == WR_DOUBLE) {
        wr_put_double(out, isnan(value->as.f64) ? (double)NAN : value->as.f64 + 0.0);
    } else if (kind == WR_INTERVAL) {
        wr_put_i128(out, wr_interval_span(value->as.interval));
    } else {
        wr_buffer_add(out, (wr_str){(const char *)&value->as, wr_kind_width(kind)});
    }
}

// Empty with no primary key.
static bool key_of(wr_contents *contents, wr_str row, wr_str *key) {
    contents->key.size = 0;
    wr_row_cursor cursor = wr_row_open(row.data, contents->columns.count);
    for (uint32_t i = 0; contents->is_key && i < contents->columns.count; i++) {
        const wr_value value = wr_row_next(&cursor, contents->columns.fields[i].type);
        if (contents->is_key[i]) put_key_value(&contents->key, &value);
    }
    *key = wr_buffer_str(&contents->key);
    return !contents->key.failed;
}

// ---- The draft

bool wr_contents_find(wr_contents *contents, wr_str row, wr_stored_row **out) {
    wr_str key;
    return key_of(contents, row, &key) &&
           wr_generation_find(contents->rows, key.size ? key : row, out);
}

bool wr_contents_add(wr_contents *contents, wr_str row) {
    wr_str key;
    if (!key_of(contents, row, &key) || !WR_ARRAY_RESERVE(&contents->budget, &contents->draft, 1))
        return false;
    wr_stored_row *added = wr_generation_add(contents->rows, row, key);
    if (added) contents->draft.items[contents->draft.count++] = (wr_row_change){added, 1};
    return added != NULL;
}

bool wr_contents_remove(wr_contents *contents, wr_stored_row *row) {
    if (!WR_ARRAY_PUSH(&contents->budget, &contents->draft, (wr_row_change){row, -1})) return false;
    wr_generation_remove(contents->rows, row, contents->draft_version);
    return true;
}

bool wr_contents_remove_all(wr_contents *contents) {
    wr_generation_drop_index(contents->rows);
    wr_row_walk walk = wr_generation_walk_live(contents->rows);
    for (wr_stored_row *row; (row = wr_row_walk_next(&walk));) {
        if (!wr_contents_remove(contents, row)) return false;
    }
    return true;
}

// If there is no memory for that, the waste stays until the next time.
static void shed_waste(wr_contents *contents) {
    wr_generation *old = contents->rows;
    const uint64_t waste = old->bytes - old->live_bytes;
    if (waste < WASTE_BYTES_MIN || waste < old->live_bytes) return;
    wr_generation_drop_index(old);
    wr_generation *sifted = wr_generation_sift(old);
    if (!sifted) return;
    pthread_mutex_lock(&contents->lock);
    contents->rows = sifted;
    contents->now.count = sifted->count;
    contents->readable = 0;
    pthread_mutex_unlock(&contents->lock);
    wr_generation_release(old);
}

static void tidy(wr_buffer *buffer) {
    if (buffer->failed || buffer->capacity > BUFFER_KEPT_MAX) wr_buffer_free(buffer);
}

static void end_draft(wr_contents *contents) {
    contents->draft_version++;
    contents->draft.count = contents->staged = 0;
    if (contents->draft.capacity > DRAFT_KEPT_MAX)
        WR_ARRAY_FREE(&contents->budget, &contents->draft);
    tidy(&contents->row);
    tidy(&contents->key);
    tidy(&contents->record);
    shed_waste(contents);
}

// Each version that a query goes through costs it a reading of the whole table, so a large table
// keeps few, and a query that lags skips the rest.
static void remember_version(wr_contents *contents) {
    const uint64_t affordable = REMEMBERED_ROWS / (contents->live_count + 1);
    const size_t most = WR_MAX(WR_MIN(affordable, (uint64_t)VERSIONS_MAX), (uint64_t)VERSIONS_MIN);
    if (contents->earlier.count == 2 * (size_t)VERSIONS_MAX) {
        memcpy(contents->earlier.items, contents->earlier.items + VERSIONS_MAX,
               VERSIONS_MAX * sizeof contents->now);
        contents->earlier.count = VERSIONS_MAX;
    }
    contents->readable = WR_MIN(contents->readable + 1, most);
    if (!WR_ARRAY_PUSH(&contents->budget, &contents->earlier, contents->now))
        contents->readable = contents->earlier.count = 0;
}

static void settle(wr_contents *contents) {
    contents->is_staged = false;
    pthread_cond_broadcast(&contents->settled);
}

void wr_contents_accept(wr_contents *contents, uint64_t commit) {
    const uint64_t place = wr_journal_extent_of(contents->log).end;
    contents->logged += contents->draft.count + 1; // so that commits of no rows count too
    pthread_mutex_lock(&contents->lock);
    if (contents->draft.count) {
        if (contents->remembers && commit != contents->now.commit) remember_version(contents);
        contents->now =
            (wr_contents_version){commit, contents->draft_version, contents->rows->count};
    }
    contents->live_count = contents->rows->live_count;
    contents->place = place;
    settle(contents);
    pthread_mutex_unlock(&contents->lock);
    end_draft(contents);
}

void wr_contents_revert(wr_contents *contents) {
    pthread_mutex_lock(&contents->lock);
    settle(contents);
    pthread_mutex_unlock(&contents->lock);
    for (size_t i = contents->draft.count; i--;) {
        const wr_row_change change = contents->draft.items[i];
        if (change.weight > 0) {
            wr_generation_remove(contents->rows, change.row, 0);
        } else {
            wr_generation_put_back(contents->rows, change.row);
        }
    }

    end_draft(contents);
}
