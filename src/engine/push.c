// Feeding a stream from the program. Each query that reads it has an input of its own, and the
// engine's lock is held throughout, so all of them get the same rows in the same order.
#include "connect/intake.h"
#include "data/arrow.h"
#include "engine/engine.h"

typedef struct {
    weir_query *query;
    const wr_pushed_input *pushed;
    wr_feed *feed;
} reader;

typedef WR_ARRAY(reader) readers;

// What the caller pushes: rows, or else text or a punctuation, or else the end.
typedef struct {
    const struct ArrowSchema *schema;
    const struct ArrowArray *rows;
    const wr_str *text, *pattern;
} delivery;

static wr_status refuse_stream(const weir_engine *engine, wr_str stream, wr_error *err) {
    if (wr_catalog_find(engine->catalog, WR_CATALOG_RELATIONS, stream)) {
        wr_error_set(err, WR_BAD_SCRIPT, "no running query takes rows pushed into %s",
                     wr_quote(stream).text);
        wr_error_hint(err, "The stream must have no path, and a query that reads it must have "
                           "started since it was last ended, and not have stopped or failed.");
    } else {
        wr_suggestion suggestion = {.wanted = stream};
        wr_catalog_suggest(engine->catalog, WR_CATALOG_RELATIONS, &suggestion);
        wr_error_set(err, WR_BAD_SCRIPT, "there is no stream %s", wr_quote(stream).text);
        if (!wr_error_suggest(err, &suggestion))
            wr_error_hint(err, "A script's definitions reach the engine when its query starts.");
    }
    return WR_BAD_SCRIPT;
}

static bool is_staying(const reader *candidate) {
    return wr_tenant_stays(&candidate->query->tenant);
}

// A program that resumes need not know that it had got as far as the end, so only rows are refused.
static wr_status pass_over(const reader *ended, const delivery *given, wr_error *err) {
    if (given->rows ? given->rows->length == 0
                    : !given->text || !wr_feed_pass_over(ended->feed, *given->text))
        return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT,
                 "the stream %s ended in an earlier run, and takes no more rows",
                 wr_quote(ended->pushed->stream).text);
    wr_error_hint(err, "To start afresh, use another state folder. With at_end set to hold, a "
                       "later run can go on after weir_push_end().");
    return WR_BAD_SCRIPT;
}

static wr_status refuse_evicted(wr_str stream, wr_error *err) {
    wr_error_set(err, WR_NO_MEMORY, "the query that read %s has failed at the memory limit",
                 wr_quote(stream).text);
    wr_error_hint(err, "weir_query_next() gives its error, which says what it held.");
    return WR_NO_MEMORY;
}

// It may find none, if the delivery brings nothing that would be lost.
static wr_status find_readers(weir_engine *engine, wr_str stream, const delivery *given,
                              readers *found, wr_error *err) {
    bool is_known = false;
    wr_status if_none = WR_OK;
    for (weir_query *query = engine->readers; query; query = query->next_reader) {
        for (uint32_t i = 0; i < query->plan->pushed_count; i++) {
            const wr_pushed_input *pushed = &query->plan->pushed[i];
            reader candidate = {query, pushed, &query->feeds[i]};
            if (!wr_name_equal(pushed->stream, stream) || candidate.feed->ended) continue;
            is_known = true;
            if (!is_staying(&candidate)) {
                if_none = refuse_evicted(stream, err);
            } else if (candidate.feed->ended_earlier) {
                if (pass_over(&candidate, given, err) != WR_OK) if_none = err->status;
            } else if (!WR_ARRAY_PUSH(&engine->budget, found, candidate)) {
                return wr_error_no_memory(err);
            }
        }
    }
    if (!is_known) return refuse_stream(engine, stream, err);
    return found->count ? WR_OK : if_none;
}

// A reader that holds much and has no room for more fails, and the push goes on if it has others.
// If it holds little, the push was too large, and only that fails.
static wr_status excuse(const readers *all, const reader *failed, wr_status status) {
    if (status != WR_NO_MEMORY) return status;
    weir_query *query = failed->query;
    const size_t limit = query->budget.refused_at;
    if (limit && query->budget.used >= limit / 8)
        wr_tenant_sentence(&query->engine->governor, &query->tenant);
    for (size_t i = 0; !is_staying(failed) && i < all->count; i++) {
        if (is_staying(&all->items[i])) return WR_OK;
    }
    return status;
}

typedef struct {
    const reader *to;
    wr_batch *batch;
} parcel;

typedef WR_ARRAY(parcel) parcels;

// An empty array is still imported once, so that its columns are checked.
static wr_status import(const reader *to, const delivery *given, parcels *out, wr_error *err) {
    weir_query *query = to->query;
    int64_t first = 0, length = given->rows->length;
    if (length < 0) return WR_FAIL(err, WR_BAD_ROW, "the array's length is negative");
    if (to->pushed->takes_only_text) {
        wr_error_set(err, WR_BAD_SCRIPT, "the stream %s takes Debezium's events, which are text",
                     wr_quote(to->pushed->stream).text);
        wr_error_hint(err,
                      "Use weir_push_text(), or declare mode = 'delta' and push a column _op.");
        return WR_BAD_SCRIPT;
    }
    do {
        uint32_t count = (uint32_t)WR_MIN(length - first, query->settings.batch_rows);
        if (!WR_ARRAY_RESERVE(&query->engine->budget, out, 1)) return wr_error_no_memory(err);
        wr_batch *batch;
        WR_TRY(wr_arrow_import(given->schema, given->rows, first, count, to->pushed->stored,
                               WR_BAD_VALUES_FAIL, &query->pool, &batch, err));
        out->items[out->count++] = (parcel){to, batch};
        first += count;
    } while (first < length);
    return WR_OK;
}

static wr_status import_punctuation(const reader *to, wr_str pattern, parcels *out, wr_error *err) {
    if (!WR_ARRAY_RESERVE(&to->query->engine->budget, out, 1)) return wr_error_no_memory(err);
    wr_batch *batch;
    WR_TRY(wr_input_read_punctuation(to->feed->input, pattern, &batch, err));
    out->items[out->count++] = (parcel){to, batch};
    return WR_OK;
}

// All is imported before any is pushed, so that a bad value pushes nothing.
static wr_status push_batches(weir_engine *engine, const readers *to, const delivery *given,
                              wr_error *err) {
    parcels imported = {0};
    wr_status status = WR_OK;
    for (size_t i = 0; i < to->count && status == WR_OK; i++) {
        const size_t before = imported.count;
        status = given->rows ? import(&to->items[i], given, &imported, err)
                             : import_punctuation(&to->items[i], *given->pattern, &imported, err);
        while (status != WR_OK && imported.count > before)
            wr_batch_release(imported.items[--imported.count].batch);
        status = excuse(to, &to->items[i], status);
    }
    for (size_t i = 0; i < imported.count; i++) {
        parcel next = imported.items[i];
        if (status == WR_OK && is_staying(next.to))
            status =
                excuse(to, next.to, wr_input_push_batch(next.to->feed->input, next.batch, err));
        wr_batch_release(next.batch);
    }
    WR_ARRAY_FREE(&engine->budget, &imported);
    return status;
}

// A query that has started since the last text first gets the header and the unfinished record.
static wr_status push_text(const readers *to, wr_str text, wr_error *err) {
    const wr_feed *earlier = NULL;
    for (size_t i = 0; i < to->count; i++) {
        if (to->items[i].feed->has_text) earlier = to->items[i].feed;
    }
    for (size_t i = 0; earlier && i < to->count; i++) {
        if (to->items[i].feed->has_text) continue;
        if (earlier->kept.failed) return wr_error_no_memory(err);
        WR_TRY(wr_feed_push(to->items[i].feed, wr_buffer_str(&earlier->kept), err));
    }
    for (size_t i = 0; i < to->count; i++) {
        const reader *next = &to->items[i];
        if (is_staying(next)) WR_TRY(excuse(to, next, wr_feed_push(next->feed, text, err)));
    }
    return WR_OK;
}

static wr_status deliver(weir_engine *engine, const readers *to, const delivery *given,
                         wr_error *err) {
    if (given->rows || given->pattern) return push_batches(engine, to, given, err);
    WR_TRY(push_text(to, given->text ? *given->text : (wr_str){0}, err));
    for (size_t i = 0; !given->text && i < to->count; i++) {
        to->items[i].feed->ended = true;
        wr_input_push_end(to->items[i].feed->input);
    }
    return WR_OK;
}

static weir_status push(weir_engine *engine, const char *stream, delivery given,
                        weir_error **error) {
    wr_error err;
    readers to = {0};
    pthread_mutex_lock(&engine->lock);
    wr_status status = find_readers(engine, wr_str_of(stream), &given, &to, &err);
    if (status == WR_OK) status = deliver(engine, &to, &given, &err);
    pthread_mutex_unlock(&engine->lock);
    WR_ARRAY_FREE(&engine->budget, &to);
    return wr_report(NULL, NULL, status, &err, error);
}

weir_status weir_push(weir_engine *engine, const char *stream, const struct ArrowSchema *schema,
                      const struct ArrowArray *rows, weir_error **error) {
    if (schema && schema->release && rows && rows->release)
        return push(engine, stream, (delivery){.schema = schema, .rows = rows}, error);
    wr_error err;
    wr_error_set(&err, WR_BAD_SCRIPT, "the schema or the array is missing, or has been released");
    return wr_report(NULL, NULL, err.status, &err, error);
}

weir_status weir_push_text(weir_engine *engine, const char *stream, const char *text, size_t size,
                           weir_error **error) {
    return push(engine, stream, (delivery){.text = &(wr_str){text, size}}, error);
}

weir_status weir_push_punctuation(weir_engine *engine, const char *stream, const char *pattern,
                                  weir_error **error) {
    const wr_str text = wr_str_of(pattern ? pattern : "");
    return push(engine, stream, (delivery){.pattern = &text}, error);
}

weir_status weir_push_end(weir_engine *engine, const char *stream, weir_error **error) {
    return push(engine, stream, (delivery){0}, error);
}
