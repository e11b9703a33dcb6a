#include "hub/write.h"

#include "base/codec.h"
#include "base/hash.h"
#include "format/punctuation_lines.h"
#include "hub/records.h"
#include "hub/table.h"

#include <stdio.h>

// ---- Opening

static wr_status refuse_target(const wr_edition *edition, const wr_object *object, wr_ast_name name,
                               wr_error *err) {
    const wr_quoted quoted = wr_quote(name.text);
    if (!object) {
        wr_suggestion suggestion = {.wanted = name.text};
        wr_catalog_suggest(edition->catalog, WR_CATALOG_RELATIONS, &suggestion);
        wr_error_set(err, WR_BAD_SCRIPT, "there is no stream or table %s", quoted.text);
        if (!wr_error_suggest(err, &suggestion))
            wr_error_hint(err, "SHOW STREAMS and SHOW TABLES list those that there are.");
    } else if (object->fault) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s could not be restored: %s", quoted.text,
                     object->fault->message);
        wr_error_hint(err, "Replace it, or drop it.");
    } else if (object->statement->kind == WR_AST_VIEW) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s is a view, which takes no writes", quoted.text);
        wr_error_hint(err, "Write to the stream or table that it reads.");
    } else {
        wr_error_set(err, WR_BAD_SCRIPT, "the %s %s reads its own input, and takes no writes",
                     wr_catalog_kind_name(object->statement->kind), quoted.text);
        wr_error_hint(err, "Only one with no path and no connector does.");
    }
    err->code = !object ? "42P01" : object->fault ? "55000" : "42809";
    err->at = name.at;
    return WR_BAD_SCRIPT;
}

static wr_status find_target(wr_write *write, wr_ast_name name, wr_error *err) {
    wr_edition_release(write->edition);
    write->edition = wr_session_edition(write->statement->session);
    write->object = wr_edition_find(write->edition, WR_CATALOG_RELATIONS, name.text);
    if (write->object && write->object->intake && !write->object->fault) return WR_OK;
    return refuse_target(write->edition, write->object, name, err);
}

static wr_status find_column(const wr_write *write, wr_ast_name name, uint32_t *out,
                             wr_error *err) {
    const wr_schema all = write->rules->all;
    for (*out = 0; *out < all.count && !wr_name_equal(all.fields[*out].name, name.text);) ++*out;
    if (*out < write->rules->stored.count) return WR_OK;
    if (*out < all.count) {
        wr_error_set(err, WR_BAD_SCRIPT, "the column %s is computed, and takes no value",
                     wr_quote(name.text).text);
        wr_error_hint(err, "Leave it out.");
    } else {
        wr_error_set(err, WR_BAD_SCRIPT, "%s has no column %s",
                     wr_quote(write->object->statement->name.text).text, wr_quote(name.text).text);
        wr_suggestion suggestion = {.wanted = name.text};
        for (uint32_t i = 0; i < all.count; i++)
            wr_suggestion_offer(&suggestion, all.fields[i].name);
        (void)wr_error_suggest(err, &suggestion);
    }
    err->code = *out < all.count ? "428C9" : "42703";
    err->at = name.at;
    return WR_BAD_SCRIPT;
}

static wr_status list_targets(wr_write *write, const wr_ast_names *names, wr_error *err) {
    const wr_schema stored = write->rules->stored;
    const bool is_listed = names && names->count;
    const size_t count = is_listed ? names->count : stored.count;
    wr_field *fields = WR_NEW_RAW(&write->arena, wr_field, count);
    bool *is_given = WR_NEW(&write->arena, bool, stored.count);
    write->targets = WR_NEW_RAW(&write->arena, uint32_t, count);
    if (!fields || !is_given || !write->targets) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t target = i;
        if (is_listed) WR_TRY(find_column(write, names->items[i], &target, err));
        if (is_given[target])
            return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42701", "the column %s is listed twice",
                              wr_quote(stored.fields[target].name).text);
        is_given[target] = true;
        write->targets[i] = target;
        fields[i] = stored.fields[target];
    }
    write->given = (wr_schema){fields, (uint32_t)count};
    return WR_OK;
}

wr_status wr_write_open(wr_write *write, weir_statement *statement, wr_ast_name name,
                        const wr_ast_names *columns, bool only_looks, wr_error *err) {
    weir_session *session = statement->session;
    weir_engine *engine = session->hub->engine;
    *write = (wr_write){.statement = statement,
                        .arena = {.pool = &session->pool},
                        .now_us = engine->system.wall_clock_us(&engine->system),
                        .times = WR_NO_TIMES,
                        .record = {.budget = &session->budget},
                        .held = {.budget = &session->budget}};
    pthread_mutex_lock(&engine->lock);
    write->limits = engine->settings.limits;
    write->simd = engine->settings.simd;
    write->max_write_size = engine->settings.max_write_size;
    pthread_mutex_unlock(&engine->lock);

    WR_TRY(find_target(write, name, err));
    if (!only_looks && write->object->contents && !session->is_changing) {
        WR_TRY(wr_session_start_changing(statement, err));
        WR_TRY(find_target(write, name, err));
    }
    write->rules = &write->object->intake->rules;
    write->is_refused = !only_looks;
    static _Atomic uint64_t opened; // so that no two writes draw the same random()
    write->evaluator =
        wr_evaluator_create(&session->budget, wr_hash_word((uint64_t)write->now_us, ++opened));
    return write->evaluator ? list_targets(write, columns, err) : wr_error_no_memory(err);
}

void wr_write_close(wr_write *write) {
    if (!write->statement) return;
    if (write->is_unfinished) weir_session_abandon(write->statement->session);
    if (write->is_refused) write->object->intake->requests_refused++;
    wr_evaluator_destroy(write->evaluator);
    wr_buffer_free(&write->record);
    wr_buffer_free(&write->held);
    wr_arena_clear(&write->arena);
    wr_edition_release(write->edition);
    *write = (wr_write){0};
}

wr_status wr_write_describe(weir_statement *statement, wr_ast_name name,
                            const wr_ast_names *columns, wr_arena *arena, wr_statement_shape *out,
                            wr_error *err) {
    wr_write look;
    wr_status status = wr_write_open(&look, statement, name, columns, true, err);
    wr_field *fields = WR_NEW(arena, wr_field, look.given.count);
    bool ok = fields != NULL;
    for (uint32_t i = 0; ok && i < look.given.count; i++) {
        fields[i] = look.given.fields[i];
        fields[i].name.data = wr_arena_text(arena, fields[i].name);
        ok = fields[i].name.data != NULL;
    }
    if (status == WR_OK && !ok) status = wr_error_no_memory(err);
    out->columns = (wr_schema){fields, look.given.count};
    out->copies_in = true;
    out->changes_table = status == WR_OK && look.object->contents;
    wr_write_close(&look);
    return status;
}

wr_status wr_write_check_takes_rows(const wr_write *write, wr_error *err) {
    if (!write->rules->options->format.is_debezium) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "the stream %s takes only Debezium's events",
                 wr_quote(write->object->statement->name.text).text);
    wr_error_hint(err, "Send them as JSON Lines, or declare mode = 'delta' and give a column _op.");
    err->code = "42809";
    return WR_BAD_SCRIPT;
}

// ---- Records

static wr_status check_size(const wr_write *write, wr_error *err) {
    if (write->statement->session->pending.size + write->held.size <= write->max_write_size)
        return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "the request writes more than the limit of %s",
                 wr_size_name(write->max_write_size).text);
    wr_error_hint(err, "It is held in memory until it is committed. Send the rows in several "
                       "requests, or raise the setting max_write_size.");
    err->code = "54000";
    return WR_BAD_ROW;
}

static bool make_pending(wr_write *write, wr_journal_record record) {
    write->is_unfinished = true;
    if (record.kind == WR_RECORD_ROWS) record.rows = wr_rows_record_count(record.bytes);
    return wr_commit_add(&write->statement->session->pending, write->object->log, record);
}

// Takes the bytes of write->record.
static wr_status add_record(wr_write *write, wr_record_kind kind, int64_t time, wr_error *err) {
    const wr_journal_record record = {
        .kind = (uint8_t)kind, .bytes = wr_buffer_str(&write->record), .time = time};
    write->record.size = 0;
    if (write->record.failed) return wr_error_no_memory(err);
    if (write->holds_back) {
        wr_put_uint(&write->held, kind);
        wr_put_int(&write->held, time);
        wr_put_bytes(&write->held, record.bytes);
    }
    if (write->holds_back ? write->held.failed : !make_pending(write, record))
        return wr_error_no_memory(err);
    return check_size(write, err);
}

static bool release_held(wr_write *write) {
    for (wr_cursor in = wr_cursor_of(wr_buffer_str(&write->held)); wr_cursor_left(&in);) {
        wr_journal_record record = {.kind = (uint8_t)wr_get_uint(&in)};
        record.time = wr_get_int(&in);
        record.bytes = wr_get_bytes(&in);
        if (!make_pending(write, record)) return false;
    }
    wr_buffer_free(&write->held);
    return true;
}

wr_status wr_write_punctuation(wr_write *write, const wr_parsed_term *terms, uint32_t term_count,
                               uint32_t pattern_count, wr_error *err) {
    if (!pattern_count) return WR_OK;
    wr_punctuation_record_put(&write->record, write->rules->all, terms, term_count, pattern_count);
    return add_record(write, WR_RECORD_PUNCTUATION, INT64_MIN, err);
}

// The live rows from the `from`th up to the `to`th.
static wr_status append_rows(wr_write *write, const wr_batch *all, uint32_t from, uint32_t to,
                             wr_error *err) {
    if (from >= to) return WR_OK;
    wr_batch part = {
        .size = all->size, .count = to - from, .rows = all->rows + from, .columns = all->columns};
    const uint32_t time = write->rules->time;
    const wr_vector *times = time == WR_NONE ? NULL : &all->columns[time];
    wr_history_parts parts;
    wr_history_divide(write->object, &part, times, &parts);
    for (uint32_t i = 0, done = 0; i < parts.count; done = parts.ends[i++]) {
        part.rows = all->rows + from + done;
        part.count = parts.ends[i] - done;
        wr_rows_record_put(&write->record, write->rules->stored, &part);
        write->count += part.count;
        WR_TRY(add_record(write, WR_RECORD_ROWS,
                          wr_history_time_of(write->object, &part, times, &write->times), err));
    }
    return WR_OK;
}

static wr_status append(wr_write *write, const wr_batch *rows, const wr_origin *origin,
                        wr_error *err) {
    uint32_t done = 0;
    for (size_t i = 0; origin && i < origin->punctuations.count; i++) {
        const wr_punctuation_line *line = &origin->punctuations.items[i];
        WR_TRY(append_rows(write, rows, done, line->rows_before, err));
        WR_TRY(
            wr_write_punctuation(write, line->terms, line->term_count, line->pattern_count, err));
        done = line->rows_before;
    }
    return append_rows(write, rows, done, rows->count, err);
}

static wr_status insert(wr_write *write, wr_batch *rows, wr_error *err) {
    rows->column_count = write->rules->stored.count;
    write->is_unfinished = true;
    WR_TRY(wr_table_insert(write->statement, write->object, rows, &write->count, err));
    return check_size(write, err);
}

wr_status wr_write_rows(wr_write *write, wr_batch *rows, wr_error *err) {
    WR_TRY(wr_statement_check_cancelled(write->statement, err));
    if (!rows->count) return append(write, rows, rows->origin, err);
    wr_batch *whole;
    wr_status status = wr_write_complete(write, rows, &whole, err);
    if (status == WR_OK)
        status = write->object->contents ? insert(write, whole, err)
                                         : append(write, whole, rows->origin, err);
    wr_batch_release(whole);
    write->rows_seen += rows->count;
    return status;
}

// Once is enough for a session that goes on writing to one stream.
static void note_if_unread(const wr_write *write) {
    weir_session *session = write->statement->session;
    const wr_object *object = write->object;
    if (!write->count || object->contents || object->retain_us ||
        session->told_unread == object->id || wr_journal_has_readers(object->log))
        return;
    session->told_unread = object->id;
    wr_session_notify(session, WR_NOTE,
                      "Nothing reads the stream %s and it retains nothing, so its rows go nowhere. "
                      "Create a materialized view or a sink first, or declare it WITH (retain = "
                      "'1 hour').",
                      wr_quote(object->statement->name.text).text);
}

// Rows that count once they are committed.
typedef struct {
    wr_effect effect; // first, so that one is the other
    wr_budget *budget;
    wr_object *object;
    uint64_t rows;
} tally;

static void free_tally(wr_effect *effect) {
    tally *self = (tally *)effect;
    wr_object_release(self->object);
    wr_free(self->budget, self, sizeof *self);
}

static void count_tally(wr_effect *effect, uint64_t commit) {
    (void)commit;
    ((tally *)effect)->object->intake->rows_committed += ((tally *)effect)->rows;
    free_tally(effect);
}

static bool add_tally(const wr_write *write) {
    weir_session *session = write->statement->session;
    tally *added = wr_alloc(&session->budget, sizeof *added);
    if (!added) return false;
    *added = (tally){{.apply = count_tally, .discard = free_tally},
                     &session->budget,
                     wr_object_retain(write->object),
                     write->count};
    wr_session_add_effect(session, &added->effect);
    return true;
}

wr_status wr_write_finish(wr_write *write, const char *verb, wr_error *err) {
    weir_statement *statement = write->statement;
    if (!release_held(write) || (write->count && !add_tally(write)) ||
        !wr_history_vouch(write->object, write->times, &statement->session->pending))
        return wr_error_no_memory(err);
    write->is_unfinished = write->is_refused = false;
    note_if_unread(write);
    statement->count = write->count;
    (void)snprintf(statement->tag, sizeof statement->tag, "%s %" PRIu64, verb, write->count);
    return WR_OK;
}
