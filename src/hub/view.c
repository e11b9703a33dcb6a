#include "hub/view.h"

#include "data/row_codec.h"
#include "hub/contents_draft.h"
#include "state/bag.h"

enum { PUBLISH_EVERY_US = 20 * 1000, WAITING_ROWS_MAX = 64 * 1024 };

struct wr_view_writer {
    wr_object *view;
    wr_contents *contents;
    wr_bag waiting;
    bool must_trim; // though no change waits, since `retain` may have been shortened
    int64_t due_us;
    uint64_t marked;

    // If it retains: the largest time of its rows, and of those that are not far past the clock.
    int64_t largest_time, largest_credible;
};

static int64_t clock_us(const wr_view_writer *writer) {
    wr_system *system = &writer->view->hub->engine->system;
    return system->steady_clock_us(system);
}

static wr_status gather(wr_view_writer *writer, const wr_vector *columns, const wr_batch *rows,
                        const int64_t *weights, wr_error *err) {
    wr_arena scratch = {.pool = &writer->contents->pool};
    const bool ok = wr_bag_add(&writer->waiting, columns, writer->contents->columns.count,
                               rows->rows, rows->count, weights, &scratch);
    wr_arena_clear(&scratch);
    return ok ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_view_writer_add(wr_view_writer *writer, const wr_batch *changes, wr_error *err) {
    if (changes->punctuation || changes->count == 0) return WR_OK;
    int64_t weights[WR_BATCH_ROWS_MAX];
    const wr_text *signs = changes->columns[0].texts;
    for (uint32_t i = 0; i < changes->count; i++)
        weights[changes->rows[i]] = signs[changes->rows[i]].bytes[0] == '-' ? -1 : 1;
    const uint32_t before = wr_bag_count(&writer->waiting);
    WR_TRY(gather(writer, changes->columns + 1, changes, weights, err));
    const bool swells = wr_bag_count(&writer->waiting) > WR_MAX(before, (uint32_t)WAITING_ROWS_MAX);
    return swells ? wr_contents_check_room(writer->view, err) : WR_OK;
}

// ---- Going back to a checkpoint

// Releases the batch, which may be NULL.
static wr_status gather_negated(wr_view_writer *writer, wr_batch *rows, wr_error *err) {
    if (!rows) return WR_OK;
    int64_t weights[WR_BATCH_ROWS_MAX];
    for (uint32_t slot = 0; slot < rows->size; slot++)
        weights[slot] = rows->weights ? -rows->weights[slot] : -1;
    const wr_status status = gather(writer, rows->columns, rows, weights, err);
    wr_batch_release(rows);
    return status;
}

static wr_status take_back_all(wr_view_writer *writer, wr_error *err) {
    wr_snapshot *snapshot;
    WR_TRY(wr_snapshot_take(writer->contents, NULL, NULL, NULL, &snapshot, err));
    wr_status status = WR_OK;
    for (bool has_more = true; status == WR_OK && has_more;) {
        wr_batch *rows;
        status =
            wr_snapshot_next(snapshot, &writer->contents->pool, WR_BATCH_ROWS_MAX, 0, &rows, err);
        has_more = rows != NULL;
        if (status == WR_OK) status = gather_negated(writer, rows, err);
    }
    wr_snapshot_close(snapshot);
    return status;
}

static bool is_mark_of(const wr_journal_record *record, uint64_t checkpoint) {
    wr_cursor in = wr_cursor_of(record->bytes);
    return record->kind == WR_RECORD_MARK && wr_get_uint(&in) == checkpoint &&
           wr_cursor_is_done(&in);
}

// A crash between a mark and its checkpoint leaves two of one number, and the later counts.
static wr_status take_back_since(wr_view_writer *writer, uint64_t checkpoint, uint64_t place,
                                 wr_error *err) {
    wr_contents *contents = writer->contents;
    wr_journal_reader *reader;
    WR_TRY(wr_journal_reader_open(contents->log, place, NULL, NULL, &reader, err));
    wr_status status;
    wr_journal_record record;
    bool found;
    while ((status = wr_journal_read(reader, &record, &found, err)) == WR_OK && found) {
        if (is_mark_of(&record, checkpoint)) {
            writer->marked = checkpoint;
            wr_bag_clear(&writer->waiting);
        } else if (writer->marked) {
            wr_batch *rows;
            status = wr_contents_read_changes(contents, &record, &contents->pool, 0, &rows, err);
            if (status != WR_OK || (status = gather_negated(writer, rows, err)) != WR_OK) break;
        }
    }
    wr_journal_reader_close(reader);
    return status;
}

static wr_status go_back(wr_view_writer *writer, uint64_t checkpoint, wr_error *err) {
    if (checkpoint == 0) return take_back_all(writer, err);
    WR_TRY(take_back_since(writer, checkpoint, writer->contents->copy_place, err));
    // In a backup, the checkpoint may be older than the latest copy.
    const uint64_t first = wr_journal_extent_of(writer->contents->log).first;
    if (!writer->marked) WR_TRY(take_back_since(writer, checkpoint, first, err));
    if (writer->marked) return WR_OK;
    wr_error_set(err, WR_FAILED, "the rows of %s do not go with its checkpoint",
                 wr_quote(writer->view->statement->name.text).text);
    wr_error_hint(err, "Drop it and create it again, or start from a backup.");
    return WR_FAILED;
}

wr_status wr_view_writer_open(wr_object *view, uint64_t checkpoint, wr_view_writer **out,
                              wr_error *err) {
    wr_contents *contents = view->contents;
    wr_view_writer *writer = *out = wr_alloc(&contents->budget, sizeof *writer);
    if (!writer) return wr_error_no_memory(err);
    *writer = (wr_view_writer){.view = view,
                               .contents = contents,
                               .must_trim = view->retain_us && contents->live_count,
                               .largest_time = INT64_MIN,
                               .largest_credible = INT64_MIN};
    wr_generation_forget_times(contents->rows);
    const wr_status status = wr_bag_open(&writer->waiting, 0, NULL, &contents->budget)
                                 ? go_back(writer, checkpoint, err)
                                 : wr_error_no_memory(err);
    if (status == WR_OK) return WR_OK;
    wr_view_writer_close(writer);
    *out = NULL;
    return status;
}

void wr_view_writer_close(wr_view_writer *writer) {
    if (!writer) return;
    wr_bag_close(&writer->waiting);
    wr_free(&writer->contents->budget, writer, sizeof *writer);
}

// ---- Retention

// In microseconds. A row with no time is never too old.
static bool time_of(const wr_object *view, const char *row, int64_t *time) {
    const wr_contents *contents = view->contents;
    wr_row_cursor cursor = wr_row_open(row, contents->columns.count);
    wr_value value = wr_row_next(&cursor, contents->columns.fields[0].type);
    for (uint32_t i = 1; i <= view->time_column; i++)
        value = wr_row_next(&cursor, contents->columns.fields[i].type);
    *time = value.type.kind == WR_DATE ? value.as.i64 * WR_US_PER_DAY : value.as.i64;
    return !value.null;
}

static void see_time(wr_view_writer *writer, int64_t time, int64_t credible_until) {
    writer->largest_time = WR_MAX(writer->largest_time, time);
    if (time <= credible_until) writer->largest_credible = WR_MAX(writer->largest_credible, time);
}

static void date_page(wr_view_writer *writer, wr_row_page *page, int64_t credible_until) {
    if (page->dated == 0) page->least_time = INT64_MAX;
    while (page->dated < page->used) {
        const wr_stored_row *row = wr_row_page_step(page, &page->dated);
        int64_t time;
        if (!wr_stored_row_is_live(row) || !time_of(writer->view, row->bytes, &time)) continue;
        page->least_time = WR_MIN(page->least_time, time);
        see_time(writer, time, credible_until);
    }
}

// The least time that stays, once the waiting rows have been added. Counting rows could not tell a
// wild time, since one row may open many windows.
static int64_t find_horizon(wr_view_writer *writer) {
    const wr_object *view = writer->view;
    if (!view->retain_us) return INT64_MIN;
    wr_system *system = &view->hub->engine->system;
    const int64_t credible_until =
        view->retains_ticks ? INT64_MAX
                            : wr_add_clamped(system->wall_clock_us(system), view->retain_us);
    for (wr_row_page *page = writer->contents->rows->first; page; page = page->next)
        date_page(writer, page, credible_until);
    const wr_bag *bag = &writer->waiting;
    for (uint32_t id = wr_bag_next(bag, 0); id != WR_NONE; id = wr_bag_next(bag, id + 1)) {
        int64_t time;
        if (wr_bag_read_weight(bag, id) > 0 &&
            time_of(writer->view, wr_bag_row(bag, id).data, &time))
            see_time(writer, time, credible_until);
    }
    const int64_t latest =
        writer->largest_credible > INT64_MIN ? writer->largest_credible : writer->largest_time;
    return wr_subtract_clamped(latest, view->retain_us);
}

static bool is_before(const wr_object *view, const char *row, int64_t horizon) {
    int64_t time;
    return horizon > INT64_MIN && time_of(view, row, &time) && time < horizon;
}

static bool trim_before(const wr_object *view, int64_t horizon) {
    wr_contents *contents = view->contents;
    if (horizon == INT64_MIN) return true;
    for (wr_row_page *page = contents->rows->first; page; page = page->next) {
        if (page->least_time >= horizon) continue;
        for (size_t offset = 0; offset < page->used;) {
            wr_stored_row *row = wr_row_page_step(page, &offset);
            if (wr_stored_row_is_live(row) && is_before(view, row->bytes, horizon) &&
                !wr_contents_remove(contents, row))
                return false;
        }
        page->dated = 0;
    }
    return true;
}

// ---- Publishing

// A row that is not there has been trimmed already.
static bool draft_losses(wr_contents *contents, const wr_bag *bag) {
    for (uint32_t id = wr_bag_next(bag, 0); id != WR_NONE; id = wr_bag_next(bag, id + 1)) {
        for (int64_t weight = wr_bag_read_weight(bag, id); weight < 0; weight++) {
            wr_stored_row *row;
            if (!wr_contents_find(contents, wr_bag_row(bag, id), &row)) return false;
            if (row && !wr_contents_remove(contents, row)) return false;
        }
    }
    return true;
}

static bool draft_gains(const wr_object *view, const wr_bag *bag, int64_t horizon) {
    for (uint32_t id = wr_bag_next(bag, 0); id != WR_NONE; id = wr_bag_next(bag, id + 1)) {
        const wr_str row = wr_bag_row(bag, id);
        if (is_before(view, row.data, horizon)) continue;
        for (int64_t weight = wr_bag_read_weight(bag, id); weight > 0; weight--) {
            if (!wr_contents_add(view->contents, row)) return false;
        }
    }
    return true;
}

static wr_status commit_draft(wr_view_writer *writer, uint64_t checkpoint, wr_commit *commit,
                              uint64_t *number, wr_error *err) {
    wr_contents *contents = writer->contents;
    const int64_t horizon = find_horizon(writer);
    if (!draft_losses(contents, &writer->waiting) || !trim_before(writer->view, horizon) ||
        !draft_gains(writer->view, &writer->waiting, horizon))
        return wr_error_no_memory(err);
    if (contents->rows->live_count > contents->live_count)
        WR_TRY(wr_contents_check_room(writer->view, err));
    WR_TRY(wr_contents_stage(contents, commit, err));
    if (checkpoint && !wr_contents_stage_mark(contents, checkpoint, commit))
        return wr_error_no_memory(err);
    if (!checkpoint && contents->draft.count == 0) return WR_OK;
    return wr_journal_commit(contents->journal, commit, number, err);
}

static wr_status publish(wr_view_writer *writer, uint64_t checkpoint, wr_error *err) {
    wr_contents *contents = writer->contents;
    wr_commit commit = {.budget = &contents->budget};
    uint64_t number = 0;
    const wr_status status = commit_draft(writer, checkpoint, &commit, &number, err);
    if (status != WR_OK) {
        wr_commit_clear(&commit);
        wr_contents_revert(contents);
        wr_generation_forget_times(contents->rows);
        return status;
    }
    wr_contents_accept(contents, number);
    writer->must_trim = false;
    writer->due_us = clock_us(writer) + PUBLISH_EVERY_US;
    if (wr_bag_count(&writer->waiting) <= WAITING_ROWS_MAX / 16) {
        wr_bag_clear(&writer->waiting);
        return WR_OK;
    }
    // Clearing would keep all its memory, and cost as much each time.
    wr_bag_close(&writer->waiting);
    return wr_bag_open(&writer->waiting, 0, NULL, &contents->budget) ? WR_OK
                                                                     : wr_error_no_memory(err);
}

static bool has_work(const wr_view_writer *writer) {
    return writer->must_trim || wr_bag_count(&writer->waiting);
}

int64_t wr_view_writer_patience_us(const wr_view_writer *writer) {
    if (!has_work(writer)) return INT64_MAX;
    if (wr_bag_count(&writer->waiting) >= WAITING_ROWS_MAX) return 0;
    const int64_t left_us = writer->due_us - clock_us(writer);
    return WR_MAX(left_us, 0);
}

wr_status wr_view_writer_publish(wr_view_writer *writer, wr_error *err) {
    return has_work(writer) ? publish(writer, 0, err) : WR_OK;
}

wr_status wr_view_writer_mark(wr_view_writer *writer, uint64_t checkpoint, wr_error *err) {
    WR_TRY(publish(writer, checkpoint, err));
    writer->marked = checkpoint;
    return WR_OK;
}

wr_status wr_view_writer_compact(wr_view_writer *writer, wr_error *err) {
    return wr_contents_compact(writer->contents, writer->marked, err);
}
