#include "store/log.h"

// Records are merged until they have this much. Any more would mix the key groups of many lanes,
// each of which would then have to read them all.
enum { MERGED_BYTES = 8 * 1024 };

typedef struct {
    wr_log_window from;
    wr_log *to;
    wr_log_record merged;
    wr_buffer body;
} copier;

static wr_status finish_record(copier *c, wr_error *err) {
    if (c->body.failed) return wr_error_no_memory(err);
    const wr_str body = wr_buffer_str(&c->body);
    c->body.size = 0;
    return body.size ? wr_log_add_entries(c->to, c->merged, body, err) : WR_OK;
}

// Says whether the strip's bytes were well formed.
static bool copy_strip(copier *c, wr_strip strip, wr_str bytes) {
    const uint64_t live = wr_directory_live_members(&c->from.log->directory, strip.first);
    const size_t start = c->body.size;
    if (live == strip.members) {
        wr_buffer_add(&c->body, bytes);
    } else if (live) {
        wr_cursor in = wr_cursor_of(bytes);
        for (uint64_t left = strip.members; left; left &= left - 1) {
            const char *entry = in.at;
            uint8_t group;
            (void)wr_get_entry(&in, &group);
            if (left & -left & live)
                wr_buffer_add(&c->body, (wr_str){entry, (size_t)(in.at - entry)});
        }
        if (!wr_cursor_is_done(&in)) return false;
    }
    wr_strip_list_add(&c->to->strips, (wr_strip){strip.first, live, c->body.size - start});
    return true;
}

static wr_status copy_record(copier *c, wr_listed_record *listed, wr_error *err) {
    wr_log_record record;
    wr_str bytes;
    WR_TRY(wr_log_load(&c->from, listed, &record, &bytes, err));
    if (!c->body.size) c->merged = record;
    c->merged.least_group = WR_MIN(c->merged.least_group, record.least_group);
    c->merged.greatest_group = WR_MAX(c->merged.greatest_group, record.greatest_group);
    wr_cursor strips = wr_cursor_of(record.strips), body = wr_cursor_of(bytes);
    for (wr_strip strip = {0}; wr_strip_next(&strips, &strip);) {
        if (!copy_strip(c, strip, wr_get_span(&body, strip.size)))
            return wr_log_bad_record(c->from.log, listed->offset, err);
    }
    return c->body.size >= MERGED_BYTES || c->body.failed ? finish_record(c, err) : WR_OK;
}

static wr_status copy_series(copier *c, const wr_series *series, wr_error *err) {
    wr_listed_record *records = c->from.log->directory.records.items;
    for (uint32_t i = series->first_record; i != WR_NONE; i = records[i].next) {
        if (records[i].live_entries) WR_TRY(copy_record(c, &records[i], err));
    }
    return finish_record(c, err);
}

wr_status wr_log_copy_live(wr_log *from, wr_log *to, wr_error *err) {
    wr_pool *pool = from->place->pool;
    copier c = {.from = {.log = from, .pool = pool}, .to = to, .body = {.budget = pool->budget}};
    wr_status status = WR_OK;
    for (size_t i = 0; i < from->directory.series.count && status == WR_OK; i++) {
        const wr_series *series = &from->directory.series.items[i];
        if (!series->is_gone) status = copy_series(&c, series, err);
    }
    wr_buffer_free(&c.body);
    wr_block_release(c.from.block);
    return status;
}
