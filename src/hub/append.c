// weir_session_append(). With a key, its records are held back until the whole body shows whether
// it is a retry, so a client that stalls keeps no other waiting.
#include "hub/idempotency.h"
#include "hub/write.h"

#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    weir_statement base;
    wr_ast_name stream; // in its script, which is otherwise empty
    wr_format format;
    char key[WR_KEY_BYTES_MAX + 1]; // empty for none

    wr_write write;
    wr_text_write text;
    XXH64_state_t digest; // of the body
    bool is_retry;        // so its body is only digested
    wr_key_use first_use;
    wr_idempotency *awaited; // under the session's lock
} append;

static wr_status start(append *self, wr_error *err) {
    wr_write *write = &self->write;
    if (write->statement) return WR_OK;
    const wr_ast_name name = self->stream;
    WR_TRY(wr_write_open(write, &self->base, name, NULL, false, err));
    if (self->format == WR_FORMAT_CSV) WR_TRY(wr_write_check_takes_rows(write, err));
    wr_idempotency *keys = write->object->intake->keys;
    if (self->key[0] && !keys) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s is a table, and only a stream takes idempotency keys",
                     wr_quote(name.text).text);
        wr_error_hint(err, "Give it a PRIMARY KEY, and use INSERT ... ON CONFLICT.");
        err->code = "42809";
        return WR_BAD_SCRIPT;
    }
    write->holds_back = self->key[0];
    self->is_retry =
        self->key[0] && wr_idempotency_recall(keys, wr_str_of(self->key), &self->first_use);
    XXH64_reset(&self->digest, 0);
    return wr_text_write_open(&self->text, write, self->format, err);
}

static void end_run(weir_statement *statement) {
    append *self = (append *)statement;
    wr_text_write_close(&self->text);
    wr_write_close(&self->write);
}

wr_status wr_append_prepare(weir_statement *statement, const char *stream, const char *format,
                            const char *key, wr_error *err) {
    append *self = (append *)statement;
    const wr_str format_name = wr_str_of(format ? format : "");
    if (!wr_name_equal(format_name, WR_STR("csv")) && !wr_name_equal(format_name, WR_STR("jsonl")))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "22023", "rows are appended as csv or jsonl, not %s",
                          wr_quote(format_name).text);
    if (key && (!key[0] || strlen(key) > WR_KEY_BYTES_MAX))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "22023", "an idempotency key has 1 to %d bytes",
                          WR_KEY_BYTES_MAX);
    self->format = format_name.size == 3 ? WR_FORMAT_CSV : WR_FORMAT_JSONL;
    if (key) memcpy(self->key, key, strlen(key));
    if (!statement->script) statement->script = wr_script_create(&statement->session->budget);
    const char *name =
        statement->script ? wr_arena_text(&statement->script->arena, wr_str_of(stream)) : NULL;
    if (!name) return wr_error_no_memory(err);
    self->stream.text = wr_str_of(name);
    return WR_OK;
}

static wr_status describe(weir_statement *statement, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err) {
    const append *self = (append *)statement;
    out->copy_format = self->format == WR_FORMAT_CSV ? "csv" : "jsonl";
    return wr_write_describe(statement, self->stream, NULL, arena, out, err);
}

static wr_status write_text(weir_statement *statement, wr_str text, wr_error *err) {
    append *self = (append *)statement;
    WR_TRY(start(self, err));
    if (self->key[0] && text.size) XXH64_update(&self->digest, text.data, text.size);
    return self->is_retry ? WR_OK : wr_text_write_add(&self->text, text, err);
}

static void set_awaited(append *self, wr_idempotency *keys) {
    pthread_mutex_lock(&self->base.session->lock);
    self->awaited = keys;
    pthread_mutex_unlock(&self->base.session->lock);
}

static void wake(weir_statement *statement) {
    if (((append *)statement)->awaited) wr_idempotency_wake(((append *)statement)->awaited);
}

static wr_status claim_key(append *self, wr_error *err) {
    wr_idempotency *keys = self->write.object->intake->keys;
    bool is_new;
    self->first_use = (wr_key_use){XXH64_digest(&self->digest), self->write.count};
    set_awaited(self, keys);
    const wr_status status = wr_idempotency_claim(keys, &self->base, wr_str_of(self->key),
                                                  &self->first_use, &is_new, err);
    set_awaited(self, NULL);
    self->is_retry = !is_new;
    return status;
}

static wr_status answer_retry(append *self, wr_error *err) {
    if (self->first_use.digest != XXH64_digest(&self->digest)) {
        wr_error_set(err, WR_BAD_ROW, "the idempotency key %s was used with another body",
                     wr_quote(wr_str_of(self->key)).text);
        wr_error_hint(err, "Send a retry byte for byte as it was, and give new rows a new key.");
        err->code = "23505";
        return WR_BAD_ROW;
    }
    self->write.is_refused = false;
    self->base.count = self->first_use.rows;
    (void)snprintf(self->base.tag, sizeof self->base.tag, "COPY %" PRIu64, self->base.count);
    return WR_OK;
}

static wr_status next(weir_statement *statement, int64_t timeout_us, wr_batch **rows,
                      wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    append *self = (append *)statement;
    WR_TRY(start(self, err));
    WR_TRY(wr_text_write_end(&self->text, err));
    if (self->key[0] && !self->is_retry) WR_TRY(claim_key(self, err));
    WR_TRY(self->is_retry ? answer_retry(self, err) : wr_write_finish(&self->write, "COPY", err));
    end_run(statement);
    *is_done = true;
    return WR_OK;
}

const wr_statement_class wr_append_class = {.size = sizeof(append),
                                            .kind = WEIR_APPENDS,
                                            .needs = WR_MAY_WRITE,
                                            .describe = describe,
                                            .write = write_text,
                                            .next = next,
                                            .wake = wake,
                                            .reset = end_run};
