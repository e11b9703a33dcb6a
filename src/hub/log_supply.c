#include "hub/log_supply.h"

#include "base/codec.h"
#include "connect/puller.h"
#include "hub/records.h"
#include "hub/table.h"

// Smaller records are gathered, so that a batch is full even if each commit had one row.
enum { LARGE_RECORD_ROWS = 512, GATHERED_BYTES_MAX = 256 * 1024 };

static wr_log_supply *log_supply_of(wr_supply *supply) {
    return (wr_log_supply *)supply;
}

static wr_pool *pool_of(const wr_log_supply *self) {
    return &self->owner->query->pool;
}

void wr_wake_hub_query(void *query) {
    const wr_hub_query *self = query;
    wr_waker_wake(&self->query->waker);
    const weir_session *session = self->spec.statement ? self->spec.statement->session : NULL;
    if (session && session->on_ready) session->on_ready(session->ready_context);
}

// ---- Opening and closing

static wr_status open_at(wr_log_supply *self, uint64_t place, wr_error *err) {
    const wr_journal_extent extent = wr_journal_extent_of(self->object->log);
    if (place >= extent.first && place <= extent.end)
        return wr_journal_reader_open(self->object->log, place, wr_wake_hub_query, self->owner,
                                      &self->reader, err);
    (void)WR_FAIL_AS(err, WR_FAILED, "XX001",
                     "the rows of %s that it has yet to read are not stored",
                     wr_quote(self->object->statement->name.text).text);
    wr_error_hint(err, "Drop it and create it again, or start from a backup.");
    return WR_FAILED;
}

static wr_status take_snapshot(wr_log_supply *self, wr_error *err) {
    const wr_query_spec *spec = &self->owner->spec;
    self->is_unrepeatable = true;
    if (spec->sees_pending)
        return wr_table_snapshot(spec->statement->session, self->object, &self->snapshot, err);
    if (self->supply.watch) return wr_lookups_snapshot(&self->lookup, &self->snapshot, err);
    wr_contents *contents = self->object->contents;
    if (!self->gives_changes) // so that all tables are as one commit left them
        return wr_snapshot_take_as_of(contents, self->owner->horizon, &self->snapshot, err);
    return wr_snapshot_take(contents, wr_wake_hub_query, self->owner, &self->reader,
                            &self->snapshot, err);
}

static wr_status find_place(wr_log_supply *self, const wr_str *position, wr_error *err) {
    if (!position && self->object->contents) return take_snapshot(self, err);
    if (!position) return self->reader ? WR_OK : open_at(self, self->start, err);
    wr_cursor in = wr_cursor_of(*position);
    const uint64_t place = wr_get_uint(&in);
    if (wr_cursor_is_done(&in)) return open_at(self, place, err);
    return wr_folder_damaged(self->owner->query->folder, "a place in a log", err);
}

static wr_status open_supply(wr_supply *supply, const wr_supply_request *request, wr_error *err) {
    wr_log_supply *self = log_supply_of(supply);
    self->request = *request;
    self->gathered.budget = pool_of(self)->budget;
    pthread_mutex_lock(&self->owner->lock);
    const wr_status status = find_place(self, request->position, err);
    if (self->reader) self->saved_place = wr_journal_reader_place(self->reader);
    pthread_mutex_unlock(&self->owner->lock);
    self->is_open = status == WR_OK;
    return status;
}

static void let_go(wr_log_supply *self) {
    wr_journal_reader_close(self->reader);
    wr_snapshot_close(self->snapshot);
    self->reader = NULL;
    self->snapshot = NULL;
    self->has_record = false;
}

static void close_supply(wr_supply *supply) {
    wr_log_supply *self = log_supply_of(supply);
    pthread_mutex_lock(&self->owner->lock);
    let_go(self);
    pthread_mutex_unlock(&self->owner->lock);
    wr_buffer_free(&self->gathered);
    self->is_open = self->is_unrepeatable = self->is_waiting = false;
}

static uint64_t next_place(const wr_log_supply *self) {
    return self->has_record ? self->record.place : wr_journal_reader_place(self->reader);
}

static void save(wr_supply *supply, wr_buffer *out) {
    wr_log_supply *self = log_supply_of(supply);
    pthread_mutex_lock(&self->owner->lock);
    if (self->reader && !self->snapshot) {
        self->saved_place = next_place(self);
        self->is_unrepeatable = false;
        wr_journal_reader_hold(self->reader, self->saved_place);
    }
    pthread_mutex_unlock(&self->owner->lock);
    wr_put_uint(out, self->saved_place);
}

// ---- Lag

uint64_t wr_hub_query_lag(const wr_hub_query *query) {
    uint64_t lag = 0;
    for (size_t i = 0; i < query->supplies.count; i++) {
        const wr_journal_reader *reader = query->supplies.items[i]->reader;
        lag += reader ? wr_journal_reader_lag(reader) : 0;
    }
    return lag;
}

// History that it has yet to read does not count against it.
static bool cut_off_if_behind(wr_hub_query *query) {
    if (query->spec.reading != WR_READ_ON || query->is_cut_off) return query->is_cut_off;
    const uint64_t lag = wr_hub_query_lag(query);
    query->least_lag = WR_MIN(query->least_lag, lag);
    query->is_cut_off = lag - query->least_lag > query->query->settings.max_subscriber_lag;
    for (size_t i = 0; query->is_cut_off && i < query->supplies.count; i++)
        let_go(query->supplies.items[i]);
    return query->is_cut_off;
}

static wr_status refuse_lag(const wr_hub_query *query, wr_error *err) {
    (void)WR_FAIL_AS(err, WR_FAILED, "54000",
                     "the subscriber fell more than %s behind, and its buffer overflowed",
                     wr_size_name(query->query->settings.max_subscriber_lag).text);
    wr_error_hint(err,
                  "Read faster, subscribe to fewer rows, or raise the setting max_subscriber_lag.");
    return WR_FAILED;
}

void wr_subscriber_mind_lag(wr_hub_query *query) {
    pthread_mutex_lock(&query->lock);
    const bool is_news = !query->is_cut_off && cut_off_if_behind(query);
    pthread_mutex_unlock(&query->lock);
    if (is_news) wr_wake_hub_query(query);
}

wr_status wr_subscriber_check_lag(wr_hub_query *query, wr_error *err) {
    pthread_mutex_lock(&query->lock);
    const bool is_cut_off = cut_off_if_behind(query);
    pthread_mutex_unlock(&query->lock);
    return is_cut_off ? refuse_lag(query, err) : WR_OK;
}

// ---- Contents

// Moves the spare column to the front, and spells the weights in it.
static bool add_signs(wr_batch *rows) {
    wr_vector signs;
    if (!wr_vector_init(&signs, WR_TYPE(WR_TEXT), rows->size, &rows->arena)) return false;
    const wr_text plus = wr_text_of(WR_STR("+")), minus = wr_text_of(WR_STR("-"));
    for (uint32_t slot = 0; slot < rows->size; slot++)
        signs.texts[slot] = rows->weights && rows->weights[slot] < 0 ? minus : plus;
    memmove(rows->columns + 1, rows->columns, (rows->column_count - 1) * sizeof signs);
    rows->columns[0] = signs;
    rows->weights = NULL;
    return true;
}

static wr_status give_contents(const wr_log_supply *self, wr_batch *rows, wr_error *err) {
    if (!self->gives_changes || add_signs(rows))
        return wr_puller_take(self->request.puller, rows, err);
    wr_batch_release(rows);
    return wr_error_no_memory(err);
}

static wr_status read_snapshot(wr_log_supply *self, wr_supply_state *state, wr_error *err) {
    wr_batch *rows;
    WR_TRY(wr_snapshot_next(self->snapshot, pool_of(self), WR_BATCH_ROWS_MAX, self->gives_changes,
                            &rows, err));
    if (rows) return give_contents(self, rows, err);
    wr_snapshot_close(self->snapshot);
    self->snapshot = NULL;
    if (!self->gives_changes) *state = WR_SUPPLY_HAS_ENDED;
    return WR_OK;
}

// ---- Records

static bool is_within_horizon(const wr_log_supply *self) {
    return self->has_record && self->record.commit <= self->owner->horizon;
}

// Sets *is_due if `record` is then one that may be given.
static wr_status peek(wr_log_supply *self, bool *is_due, wr_error *err) {
    *is_due = false;
    if (!self->has_record)
        WR_TRY(wr_journal_read(self->reader, &self->record, &self->has_record, err));
    *is_due =
        is_within_horizon(self) && wr_lookups_admit(&self->owner->lookups, self->record.commit);
    int64_t *oldest_us = &self->owner->oldest_read_us;
    if (*is_due && (!*oldest_us || self->record.committed_at_us < *oldest_us))
        *oldest_us = self->record.committed_at_us;
    return WR_OK;
}

// Rows of records in succession.
typedef struct {
    wr_str records[WR_BATCH_ROWS_MAX];
    int64_t arrivals[WR_BATCH_ROWS_MAX];
    uint32_t record_count, row_count;
    uint64_t first_seq;
} run;

static void add_to_run(wr_log_supply *self, run *rows, uint32_t count) {
    if (!rows->record_count) rows->first_seq = self->record.rows_before;
    rows->records[rows->record_count++] = self->record.bytes;
    for (uint32_t i = 0; i < count; i++)
        rows->arrivals[rows->row_count++] = self->record.committed_at_us;
    self->has_record = false;
}

static bool is_small(const wr_journal_record *record, uint32_t count) {
    return count && count < LARGE_RECORD_ROWS && record->bytes.size < GATHERED_BYTES_MAX;
}

static wr_status gather(wr_log_supply *self, run *rows, wr_error *err) {
    wr_buffer *bytes = &self->gathered;
    bytes->size = 0;
    for (bool is_due = true; is_due && bytes->size < GATHERED_BYTES_MAX;) {
        const wr_journal_record *record = &self->record;
        if (record->kind == WR_RECORD_PUNCTUATION) break;
        if (record->kind == WR_RECORD_ROWS) {
            const uint32_t count = wr_rows_record_count(record->bytes);
            if (!is_small(record, count) || rows->row_count + count > WR_BATCH_ROWS_MAX) break;
            wr_buffer_add(bytes, record->bytes);
            add_to_run(self, rows, count);
        }
        self->has_record = false;
        WR_TRY(peek(self, &is_due, err));
    }
    if (!wr_buffer_reserve(bytes, WR_PADDING) || bytes->failed) return wr_error_no_memory(err);
    const char *at = bytes->data;
    for (uint32_t i = 0; i < rows->record_count; at += rows->records[i++].size)
        rows->records[i].data = at;
    return WR_OK;
}

static wr_status give_rows(wr_log_supply *self, wr_error *err) {
    run rows;
    rows.record_count = rows.row_count = 0;
    rows.first_seq = 0;
    const uint32_t count = wr_rows_record_count(self->record.bytes);
    if (is_small(&self->record, count)) {
        WR_TRY(gather(self, &rows, err));
    } else {
        add_to_run(self, &rows, WR_MIN(count, WR_BATCH_ROWS_MAX));
    }
    wr_batch *batch;
    WR_TRY(wr_rows_records_get(rows.records, rows.record_count, self->request.columns,
                               self->request.is_wanted, pool_of(self), &batch, err));
    batch->origin = WR_NEW(&batch->arena, wr_origin, 1);
    const int64_t *arrivals =
        wr_arena_copy(&batch->arena, rows.arrivals, rows.row_count * sizeof(int64_t));
    if (!batch->origin || !arrivals) {
        wr_batch_release(batch);
        return wr_error_no_memory(err);
    }
    *batch->origin = (wr_origin){.arrivals = arrivals, .first_seq = rows.first_seq};
    return wr_puller_take(self->request.puller, batch, err);
}

static wr_status give_record(wr_log_supply *self, wr_error *err) {
    const wr_journal_record *record = &self->record;
    const wr_contents *contents = self->object->contents;
    if (!contents && record->kind == WR_RECORD_ROWS) return give_rows(self, err);
    self->has_record = false;
    wr_batch *batch = NULL;
    if (contents) {
        WR_TRY(wr_contents_read_changes(contents, record, pool_of(self), 1, &batch, err));
        return batch ? give_contents(self, batch, err) : WR_OK;
    }
    if (record->kind == WR_RECORD_PUNCTUATION && self->request.named.count)
        WR_TRY(wr_punctuation_record_get(record->bytes, self->request.named, pool_of(self), &batch,
                                         err));
    return batch ? wr_puller_take(self->request.puller, batch, err) : WR_OK;
}

static wr_status read_log(wr_log_supply *self, wr_supply_state *state, wr_error *err) {
    const int64_t clock_us = wr_journal_clock_us(self->owner->hub->journal);
    bool is_due;
    WR_TRY(peek(self, &is_due, err));
    self->supply.clock_us = self->has_record ? self->record.committed_at_us : clock_us;
    if (is_due) return give_record(self, err);
    if (is_within_horizon(self)) return WR_OK; // once a table has been reloaded
    *state = self->supply.is_endless ? WR_SUPPLY_WAITS : WR_SUPPLY_HAS_ENDED;
    return WR_OK;
}

static wr_status read_supply(wr_supply *supply, wr_supply_state *state, wr_error *err) {
    wr_log_supply *self = log_supply_of(supply);
    wr_hub_query *owner = self->owner;
    *state = WR_SUPPLY_HAS_MORE;
    pthread_mutex_lock(&owner->lock);
    const wr_status status = cut_off_if_behind(owner) ? refuse_lag(owner, err)
                             : self->snapshot         ? read_snapshot(self, state, err)
                                                      : read_log(self, state, err);
    pthread_mutex_unlock(&owner->lock);
    self->is_waiting = *state == WR_SUPPLY_WAITS;
    self->reached = owner->horizon;
    return status;
}

const wr_supply_class wr_log_supply_class = {open_supply, read_supply, save, close_supply};
