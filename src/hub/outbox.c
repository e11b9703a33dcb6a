// docs/state-format/jobs.md has the bytes of the note.
#include "hub/outbox.h"

#include "base/codec.h"
#include "data/punctuation.h"
#include "hub/history.h"
#include "hub/records.h"

enum { ROWS_WAIT_US = 20 * 1000, WATERMARKS_WAIT_US = 250 * 1000, WAITING_BYTES_MAX = 4 << 20 };

struct wr_outbox {
    wr_object *object;
    weir_query *query;
    wr_buffer waiting, note, scratch;
    wr_latest_times seen;
    bool has_rows;
    int64_t *watermarks; // for each column, as far as `waiting`; NULL if it passes on none
    int64_t committed_at_us;
    uint64_t rows_to_pass; // that a backup's log has, and its checkpoint has yet to give
};

static int64_t clock_us(const wr_outbox *outbox) {
    return outbox->query->system->steady_clock_us(outbox->query->system);
}

// Unless the log has them. Sets *rows to how many it has with them.
static wr_status commit_note(wr_outbox *outbox, wr_str note, uint64_t *rows, wr_error *err) {
    wr_object *object = outbox->object;
    wr_cursor in = wr_cursor_of(note);
    const bool is_lacking = wr_get_uint(&in) == wr_journal_extent_of(object->log).end;
    *rows = wr_get_at_most(&in, INT64_MAX);
    wr_latest_times seen;
    seen.latest = wr_get_int(&in);
    seen.second = wr_get_int(&in);
    wr_commit commit = {.budget = &outbox->query->budget};
    bool ok = true;
    while (ok && wr_cursor_left(&in)) {
        wr_journal_record record = {.kind = (uint8_t)wr_get_at_most(&in, WR_RECORD_PUNCTUATION)};
        record.time = wr_get_int(&in);
        record.rows = (uint32_t)wr_get_at_most(&in, WR_BATCH_ROWS_MAX);
        record.bytes = wr_get_bytes(&in);
        *rows += record.rows;
        ok = !is_lacking || in.is_bad || wr_commit_add(&commit, object->log, record);
    }
    wr_status status = in.is_bad ? wr_folder_damaged(outbox->query->inspected, "the results", err)
                       : ok && (!commit.records || wr_history_vouch(object, seen, &commit))
                           ? WR_OK
                           : wr_error_no_memory(err);
    uint64_t number;
    if (status == WR_OK && commit.records)
        status = wr_journal_commit(object->hub->journal, &commit, &number, err);
    wr_commit_clear(&commit);
    return status;
}

wr_status wr_outbox_open(wr_object *object, weir_query *query, wr_str note, wr_outbox **out,
                         wr_error *err) {
    wr_outbox *outbox = *out = WR_NEW(&query->arena, wr_outbox, 1);
    if (!outbox) return wr_error_no_memory(err);
    const wr_buffer empty = {.budget = &query->budget};
    *outbox = (wr_outbox){.object = object,
                          .query = query,
                          .waiting = empty,
                          .note = empty,
                          .scratch = empty,
                          .seen = WR_NO_TIMES};
    if (query->settings.punctuate) {
        if (!(outbox->watermarks = WR_NEW(&query->arena, int64_t, object->columns.count)))
            return wr_error_no_memory(err);
        for (uint32_t i = 0; i < object->columns.count; i++)
            outbox->watermarks[i] = WR_NO_WATERMARK;
    }
    if (!note.size && object->history.time_kind != WR_NULL)
        return wr_history_start_late(object, wr_plan_missed(query->plan, object->time_column),
                                     &query->budget, err);
    if (!note.size) return WR_OK;
    uint64_t rows;
    WR_TRY(commit_note(outbox, note, &rows, err));
    const uint64_t stored = wr_journal_extent_of(object->log).rows;
    outbox->rows_to_pass = stored > rows ? stored - rows : 0;
    return WR_OK;
}

void wr_outbox_close(wr_outbox *outbox) {
    if (!outbox) return;
    wr_buffer_free(&outbox->waiting);
    wr_buffer_free(&outbox->note);
    wr_buffer_free(&outbox->scratch);
}

// The record's bytes are in `scratch`.
static wr_status add_record(wr_outbox *outbox, wr_record_kind kind, int64_t time, uint32_t rows,
                            wr_error *err) {
    wr_put_uint(&outbox->waiting, kind);
    wr_put_int(&outbox->waiting, time);
    wr_put_uint(&outbox->waiting, rows);
    wr_put_bytes(&outbox->waiting, wr_buffer_str(&outbox->scratch));
    outbox->scratch.size = 0;
    return outbox->waiting.failed || outbox->scratch.failed ? wr_error_no_memory(err) : WR_OK;
}

wr_status wr_outbox_add(wr_outbox *outbox, const wr_batch *rows, wr_error *err) {
    const wr_object *object = outbox->object;
    const uint32_t passed = (uint32_t)WR_MIN(outbox->rows_to_pass, rows->count);
    outbox->rows_to_pass -= passed;
    wr_batch rest = {.size = rows->size,
                     .count = rows->count - passed,
                     .rows = rows->rows + passed,
                     .column_count = rows->column_count,
                     .columns = rows->columns};
    if (!rest.count) return WR_OK;
    const wr_vector *times =
        object->history.time_kind == WR_NULL ? NULL : &rest.columns[object->time_column];
    outbox->has_rows = true;
    wr_history_parts parts;
    wr_history_divide(object, &rest, times, &parts);
    for (uint32_t i = 0, done = 0; i < parts.count; done = parts.ends[i++]) {
        rest.rows = rows->rows + passed + done;
        rest.count = parts.ends[i] - done;
        wr_rows_record_put(&outbox->scratch, object->columns, &rest);
        WR_TRY(add_record(outbox, WR_RECORD_ROWS,
                          wr_history_time_of(object, &rest, times, &outbox->seen), rest.count,
                          err));
    }
    return WR_OK;
}

wr_status wr_outbox_add_watermarks(wr_outbox *outbox, wr_error *err) {
    const wr_schema columns = outbox->object->columns;
    if (!outbox->watermarks) return WR_OK;
    wr_network *network = outbox->query->network;
    wr_network_take_punctuations(network, &outbox->scratch); // those about keys are not kept
    outbox->scratch.size = 0;
    for (uint32_t column = 0; column < columns.count; column++) {
        const int64_t watermark = wr_network_select_watermark(network, column);
        if (watermark <= outbox->watermarks[column]) continue;
        outbox->watermarks[column] = watermark;
        const wr_range range = wr_range_below(watermark);
        const wr_punctuation shape = {.term_count = 1, .terms = {{column, &range}}};
        wr_pattern_record_put(&outbox->scratch, columns, &(wr_batch){.punctuation = &shape}, 0);
        WR_TRY(add_record(outbox, WR_RECORD_PUNCTUATION, INT64_MIN, 0, err));
    }
    return WR_OK;
}

int64_t wr_outbox_patience_us(const wr_outbox *outbox) {
    if (!outbox->waiting.size && !outbox->note.size) return INT64_MAX;
    if (outbox->waiting.size >= WAITING_BYTES_MAX) return 0;
    const int64_t due_us =
        outbox->committed_at_us + (outbox->has_rows ? ROWS_WAIT_US : WATERMARKS_WAIT_US);
    const int64_t left_us = due_us - clock_us(outbox);
    return WR_MAX(left_us, 0);
}

wr_status wr_outbox_prepare(wr_outbox *outbox, wr_str *note, wr_error *err) {
    const wr_journal_extent extent = wr_journal_extent_of(outbox->object->log);
    wr_put_uint(&outbox->note, extent.end);
    wr_put_uint(&outbox->note, extent.rows - outbox->rows_to_pass);
    wr_put_int(&outbox->note, outbox->seen.latest);
    wr_put_int(&outbox->note, outbox->seen.second);
    wr_buffer_add(&outbox->note, wr_buffer_str(&outbox->waiting));
    wr_buffer_free(&outbox->waiting);
    outbox->seen = WR_NO_TIMES;
    outbox->has_rows = false;
    *note = wr_buffer_str(&outbox->note);
    return outbox->note.failed ? wr_error_no_memory(err) : WR_OK;
}

wr_status wr_outbox_confirm(wr_outbox *outbox, wr_error *err) {
    uint64_t rows;
    WR_TRY(commit_note(outbox, wr_buffer_str(&outbox->note), &rows, err));
    wr_buffer_free(&outbox->note);
    outbox->committed_at_us = clock_us(outbox);
    return WR_OK;
}
