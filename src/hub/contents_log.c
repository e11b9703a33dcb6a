// Contents in their log, as docs/state-format/contents.md describes them.
#include "hub/contents_draft.h"

#include "base/codec.h"

enum { RECORD_BYTES_MAX = 1024 * 1024, LOGGED_ROWS_MIN = 4096 };

wr_status wr_contents_damaged(wr_error *err) {
    wr_error_set(err, WR_FAILED, "the stored rows of a table or view are damaged");
    wr_error_hint(err, "Start from a backup.");
    err->code = "XX001";
    return WR_FAILED;
}

// ---- Reading

wr_status wr_contents_read_changes(const wr_contents *contents, const wr_journal_record *record,
                                   wr_pool *pool, uint32_t spare, wr_batch **out, wr_error *err) {
    *out = NULL;
    if (record->kind != WR_RECORD_ROWS) return WR_OK;
    wr_batch *rows;
    WR_TRY(wr_rows_record_get(record->bytes, contents->columns, NULL, pool, &rows, err));
    bool is_sound = rows->weights != NULL;
    for (uint32_t i = 0; is_sound && i < rows->size; i++)
        is_sound = rows->weights[i] == 1 || rows->weights[i] == -1;
    if (is_sound) *out = wr_batch_derive(pool, rows, rows->column_count + spare);
    wr_batch_release(rows);
    if (!is_sound) return wr_contents_damaged(err);
    return *out ? WR_OK : wr_error_no_memory(err);
}

static wr_status replay_row(wr_contents *contents, const wr_batch *rows, uint32_t slot,
                            wr_error *err) {
    const bool adds = !rows->weights || rows->weights[slot] > 0;
    wr_str row;
    wr_stored_row *there = NULL;
    if (!wr_contents_encode(contents, rows->columns, slot, &row) ||
        ((!adds || contents->is_key) && !wr_contents_find(contents, row, &there)))
        return wr_error_no_memory(err);
    if (adds == (there != NULL)) return wr_contents_damaged(err);
    const bool ok = adds ? wr_contents_add(contents, row) : wr_contents_remove(contents, there);
    return ok ? WR_OK : wr_error_no_memory(err);
}

static wr_status replay_record(wr_contents *contents, const wr_journal_record *record,
                               wr_error *err) {
    wr_batch *rows = NULL;
    wr_pool *pool = &contents->pool;
    WR_TRY(record->kind == WR_RECORD_COPY_ROWS
               ? wr_rows_record_get(record->bytes, contents->columns, NULL, pool, &rows, err)
               : wr_contents_read_changes(contents, record, pool, 0, &rows, err));
    wr_status status = WR_OK;
    for (uint32_t slot = 0; rows && status == WR_OK && slot < rows->size; slot++)
        status = replay_row(contents, rows, slot, err);
    wr_batch_release(rows);
    if (status == WR_OK) wr_contents_accept(contents, record->commit);
    if (record->kind == WR_RECORD_COPY_ROWS)
        contents->readable = contents->earlier.count = 0; // it was not empty before
    return status;
}

wr_status wr_contents_replay(wr_contents *contents, wr_error *err) {
    const wr_journal_extent extent = wr_journal_extent_of(contents->log);
    contents->place = extent.end;
    if (extent.largest_time > 0) {
        int64_t before;
        contents->copies = (uint64_t)extent.largest_time;
        WR_TRY(wr_journal_seek(contents->log, extent.largest_time, &contents->copy_place, &before,
                               err));
    }
    wr_journal_reader *reader;
    WR_TRY(wr_journal_reader_open(contents->log, contents->copy_place, NULL, NULL, &reader, err));
    wr_status status;
    bool must_start_copy = contents->copies > 0;
    for (;; must_start_copy = false) {
        wr_journal_record record;
        bool found;
        if ((status = wr_journal_read(reader, &record, &found, err)) != WR_OK) break;
        if (must_start_copy != (found && record.kind == WR_RECORD_COPY_START))
            status = wr_contents_damaged(err);
        if (status != WR_OK || !found || (status = replay_record(contents, &record, err)) != WR_OK)
            break;
    }
    wr_journal_reader_close(reader);
    wr_pool_give_back(&contents->pool);
    return status;
}

// ---- Writing

// Rows on their way into one record.
typedef struct {
    wr_contents *contents;
    wr_commit *commit;
    uint8_t kind;
    uint32_t count;
    size_t bytes;
    const char *rows[WR_BATCH_ROWS_MAX];
    int64_t weights[WR_BATCH_ROWS_MAX];
} packer;

static void start_packing(packer *pack, wr_contents *contents, wr_commit *commit, uint8_t kind) {
    pack->contents = contents;
    pack->commit = commit;
    pack->kind = kind;
    pack->count = 0;
    pack->bytes = 0;
}

static bool add_record(wr_contents *contents, wr_commit *commit, wr_journal_record record) {
    record.bytes = wr_buffer_str(&contents->record);
    const bool ok = !contents->record.failed && wr_commit_add(commit, contents->log, record);
    contents->record.size = 0;
    if (!ok) wr_buffer_free(&contents->record);
    return ok;
}

static bool flush(packer *pack) {
    if (pack->count == 0) return true;
    wr_contents *contents = pack->contents;
    wr_batch *batch = wr_contents_decode(contents, pack->rows, pack->count, 0, &contents->pool);
    if (!batch) return false;
    if (pack->kind == WR_RECORD_ROWS) batch->weights = pack->weights;
    wr_rows_record_put(&contents->record, contents->columns, batch);
    wr_batch_release(batch);
    pack->count = 0;
    pack->bytes = 0;
    return add_record(contents, pack->commit,
                      (wr_journal_record){.kind = pack->kind, .time = INT64_MIN});
}

static bool pack_row(packer *pack, const wr_stored_row *row, int64_t weight) {
    pack->rows[pack->count] = row->bytes;
    pack->weights[pack->count++] = weight;
    pack->bytes += row->size;
    return (pack->count < WR_BATCH_ROWS_MAX && pack->bytes < RECORD_BYTES_MAX) || flush(pack);
}

wr_status wr_contents_stage(wr_contents *contents, wr_commit *commit, wr_error *err) {
    pthread_mutex_lock(&contents->lock);
    contents->is_staged = true;
    pthread_mutex_unlock(&contents->lock);
    packer pack;
    start_packing(&pack, contents, commit, WR_RECORD_ROWS);
    for (; contents->staged < contents->draft.count; contents->staged++) {
        const wr_row_change change = contents->draft.items[contents->staged];
        if (!pack_row(&pack, change.row, change.weight)) return wr_error_no_memory(err);
    }
    return flush(&pack) ? WR_OK : wr_error_no_memory(err);
}

bool wr_contents_stage_mark(wr_contents *contents, uint64_t checkpoint, wr_commit *commit) {
    wr_put_uint(&contents->record, checkpoint);
    return add_record(contents, commit,
                      (wr_journal_record){.kind = WR_RECORD_MARK, .time = INT64_MIN});
}

static bool stage_copy(wr_contents *contents, wr_commit *commit) {
    // Its number serves as its time, so that seeking finds the latest.
    const wr_journal_record start = {.kind = WR_RECORD_COPY_START,
                                     .time = (int64_t)contents->copies + 1};
    wr_put_uint(&contents->record, contents->rows->live_count);
    if (!add_record(contents, commit, start)) return false;
    packer pack;
    start_packing(&pack, contents, commit, WR_RECORD_COPY_ROWS);
    wr_row_walk walk = wr_generation_walk_live(contents->rows);
    for (const wr_stored_row *row; (row = wr_row_walk_next(&walk));) {
        if (!pack_row(&pack, row, 1)) return false;
    }
    return flush(&pack);
}

wr_status wr_contents_compact(wr_contents *contents, uint64_t checkpoint, wr_error *err) {
    if (contents->logged < LOGGED_ROWS_MIN || contents->logged / 2 < contents->live_count)
        return WR_OK;
    wr_commit commit = {.budget = &contents->budget};
    if (!stage_copy(contents, &commit) ||
        (checkpoint && !wr_contents_stage_mark(contents, checkpoint, &commit))) {
        wr_commit_clear(&commit);
        return wr_error_no_memory(err);
    }
    const uint64_t start = wr_journal_extent_of(contents->log).end;
    uint64_t number;
    WR_TRY(wr_journal_commit(contents->journal, &commit, &number, err));
    contents->copies++;
    contents->logged = contents->live_count;
    const uint64_t end = wr_journal_extent_of(contents->log).end;
    pthread_mutex_lock(&contents->lock);
    contents->copy_place = start;
    contents->place = end;
    pthread_mutex_unlock(&contents->lock);
    return wr_contents_trim(contents, err);
}

wr_status wr_contents_trim(wr_contents *contents, wr_error *err) {
    pthread_mutex_lock(&contents->lock);
    const uint64_t place = contents->copy_place;
    pthread_mutex_unlock(&contents->lock);
    return wr_journal_trim(contents->log, place, err);
}
