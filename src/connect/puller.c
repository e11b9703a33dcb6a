#include "connect/puller.h"

#include "connect/intake.h"
#include "data/arrow.h"
#include "expr/extension_parts.h"

enum {
    // One pull gives all the threads work, but neither holds much nor takes long.
    PULL_ROWS = 32 * 1024,
    PULL_BYTES = 2 << 20,
    PULL_READS = 256,

    PAUSE_MIN_US = 1000,
    PAUSE_MAX_US = 16000,
};

struct wr_puller {
    wr_input *input;
    const wr_extension *extension; // or else:
    wr_supply *supply;
    wr_schema columns;
    uint32_t batch_rows;

    void *reader;
    bool is_open, has_ended;
    int64_t pause_us;

    wr_buffer position;
    bool has_position;
    uint64_t rows_read;    // since `position`
    uint64_t rows_to_pass; // that an earlier run took, and that are yet to be read again
    bool has_moved;        // since it was saved
    wr_receipt receipt;
};

// ---- Options

bool wr_connector_is_built_in(wr_str name) {
    static const char *const names[] = {"file",   "tcp",      "kafka",   "mqtt",
                                        "sqlite", "postgres", "webhook", "blackhole"};
    for (size_t i = 0; i < WR_COUNT(names); i++) {
        if (wr_name_equal(name, wr_str_of(names[i]))) return true;
    }
    return false;
}

wr_status wr_puller_set_option(wr_connect_options *options, wr_str name, wr_str value,
                               wr_arena *arena, wr_error *err) {
    if (wr_name_equal(name, WR_STR("connector"))) return WR_OK;
    if (wr_name_equal(name, WR_STR("mode")))
        return wr_connect_options_set(options, false, name, value, arena, err);
    const wr_schema known = options->connector->arguments;
    if (!options->connector_values &&
        !(options->connector_values = WR_NEW(arena, const char *, known.count)))
        return wr_error_no_memory(err);
    wr_suggestion suggestion = {.wanted = name};
    for (uint32_t i = 0; i < known.count; i++) {
        wr_suggestion_offer(&suggestion, known.fields[i].name);
        if (!wr_name_equal(name, known.fields[i].name)) continue;
        const char *copy = ((const char **)options->connector_values)[i] =
            wr_arena_text(arena, value);
        return copy ? WR_OK : wr_error_no_memory(err);
    }
    wr_error_set(err, WR_BAD_SCRIPT, "the connector '%s' has no option %s",
                 wr_connector_name(options), wr_quote(name).text);
    if (!wr_error_suggest(err, &suggestion))
        wr_error_hint(err, "It takes %s.",
                      known.count ? options->connector->source.option_names : "none");
    return WR_BAD_SCRIPT;
}

const char *wr_connector_name(const wr_connect_options *options) {
    return options->connector->function.names;
}

bool wr_connector_is_endless(const wr_connect_options *options) {
    if (options->supply) return options->supply->is_endless;
    return options->connector && options->connector->flags & WEIR_ENDLESS;
}

// ---- Calls

static weir_call begin_call(wr_puller *puller, const char *callback) {
    weir_call call = wr_extension_call(puller->extension, callback);
    call.schema = puller->columns;
    call.option_values = puller->input->options.connector_values;
    call.taker = puller;
    return call;
}

static wr_status end_call(weir_call *call, bool ok, wr_error *err) {
    wr_extension_end(call, NULL);
    if (ok) return WR_OK;
    if (call->status == WR_NO_MEMORY) return wr_error_no_memory(err);
    *err = *wr_extensions_failure(call->extension->set);
    return err->status;
}

wr_status wr_puller_create(wr_input *input, wr_schema columns, uint32_t batch_rows, wr_error *err) {
    wr_puller_destroy(input->puller);
    input->puller = wr_alloc(wr_input_budget(input), sizeof(wr_puller));
    if (!input->puller) return wr_error_no_memory(err);
    *input->puller = (wr_puller){.input = input,
                                 .extension = input->options.connector,
                                 .supply = input->options.supply,
                                 .columns = columns,
                                 .batch_rows = batch_rows,
                                 .position.budget = wr_input_budget(input)};
    return WR_OK;
}

static wr_status open_supply(wr_puller *puller, wr_schema named, const bool *is_wanted,
                             wr_error *err) {
    const wr_str position = wr_buffer_str(&puller->position);
    const wr_supply_request request = {puller->input,   puller,
                                       puller->columns, named,
                                       is_wanted,       puller->has_position ? &position : NULL};
    WR_TRY(puller->supply->methods->open(puller->supply, &request, err));
    puller->is_open = true;
    return WR_OK;
}

wr_status wr_puller_open(wr_puller *puller, wr_schema named, const bool *is_wanted, wr_error *err) {
    if (puller->supply) return open_supply(puller, named, is_wanted, err);
    const char *position = !puller->has_position   ? NULL
                           : puller->position.size ? puller->position.data
                                                   : "";
    weir_call call = begin_call(puller, "open");
    wr_extension_enter(puller->extension);
    const weir_status status =
        puller->extension->source.open(&call, position, puller->position.size, &puller->reader);
    puller->is_open = status == WEIR_OK;
    return end_call(&call, wr_extension_returned(&call, status), err);
}

void wr_puller_retire(wr_puller *puller) {
    if (puller->supply) puller->supply->methods->close(puller->supply);
}

void wr_puller_destroy(wr_puller *puller) {
    if (!puller) return;
    const wr_extension *extension = puller->extension;
    if (puller->is_open && extension && extension->source.close) {
        wr_extension_enter(extension);
        extension->source.close(extension->context, puller->reader);
        wr_extension_leave(extension);
    }
    wr_buffer_free(&puller->position);
    wr_free(wr_input_budget(puller->input), puller, sizeof *puller);
}

// For when the input is empty.
static wr_status note_position(wr_puller *puller, wr_error *err) {
    if (puller->rows_to_pass || (!puller->supply && !puller->extension->set->keeps_state))
        return WR_OK;
    puller->position.size = 0;
    puller->has_position = true;
    puller->rows_read = 0;
    if (puller->supply) {
        puller->supply->methods->save(puller->supply, &puller->position);
        return puller->position.failed ? wr_error_no_memory(err) : WR_OK;
    }
    weir_call call = begin_call(puller, "save");
    call.saved = &puller->position;
    return end_call(
        &call, WR_CALL_BACK(&call, puller->extension->source.save(&call, puller->reader)), err);
}

// ---- Reading

// An empty array is still imported once, so that its columns are checked.
static wr_status take_rows(weir_call *call, const struct ArrowSchema *schema,
                           const struct ArrowArray *rows, wr_error *err) {
    wr_puller *puller = call->taker;
    int64_t first = (int64_t)WR_MIN(puller->rows_to_pass, (uint64_t)rows->length);
    puller->rows_to_pass -= (uint64_t)first;
    puller->rows_read += (uint64_t)rows->length;
    do {
        const uint32_t count = (uint32_t)WR_MIN(rows->length - first, puller->batch_rows);
        wr_batch *batch;
        WR_TRY(wr_arrow_import(schema, rows, first, count, puller->columns, WR_BAD_VALUES_NOTED,
                               puller->input->context->pool, &batch, err));
        const wr_status status = wr_input_push_batch(puller->input, batch, err);
        wr_batch_release(batch);
        WR_TRY(status);
        first += count;
    } while (first < rows->length);
    return WR_OK;
}

// One that came before a row that an earlier run took is in the checkpoint already.
static wr_status take_punctuation(weir_call *call, wr_str pattern, wr_error *err) {
    const wr_puller *puller = call->taker;
    if (puller->rows_to_pass) return WR_OK;
    wr_batch *batch;
    WR_TRY(wr_input_read_punctuation(puller->input, pattern, &batch, err));
    const wr_status status = wr_input_push_batch(puller->input, batch, err);
    wr_batch_release(batch);
    return status;
}

wr_status wr_puller_take(wr_puller *puller, wr_batch *batch, wr_error *err) {
    const uint32_t passed = (uint32_t)WR_MIN(puller->rows_to_pass, batch->count);
    const bool is_passed = puller->rows_to_pass && passed == batch->count;
    puller->rows_to_pass -= passed;
    puller->rows_read += batch->count;
    batch->rows += passed;
    batch->count -= passed;
    const wr_status status = is_passed ? WR_OK : wr_input_push_batch(puller->input, batch, err);
    wr_batch_release(batch);
    return status;
}

static wr_status read_supply(wr_puller *puller, weir_status *status, wr_error *err) {
    wr_supply_state state;
    WR_TRY(puller->supply->methods->read(puller->supply, &state, err));
    *status = state == WR_SUPPLY_HAS_MORE ? WEIR_OK
              : state == WR_SUPPLY_WAITS  ? WEIR_WAITING
                                          : WEIR_DONE;
    return WR_OK;
}

static wr_status read_once(wr_puller *puller, weir_status *status, wr_error *err) {
    if (puller->supply) return read_supply(puller, status, err);
    weir_call call = begin_call(puller, "read");
    call.take_rows = take_rows;
    call.take_punctuation = take_punctuation;
    bool ok = WR_CALL_BACK(&call, *status = puller->extension->source.read(&call, puller->reader));
    if (ok && *status == WEIR_DONE && puller->rows_to_pass) {
        weir_call_fail(&call, "it ended before the place that the checkpoint had reached");
        ok = false;
    }
    return end_call(&call, ok, err);
}

wr_status wr_puller_pull(wr_puller *puller, wr_error *err) {
    if (!puller->is_open || puller->has_ended || wr_input_has_batch(puller->input)) return WR_OK;
    WR_TRY(note_position(puller, err));
    puller->has_moved = true;
    const uint64_t before = puller->rows_read;
    weir_status status = WEIR_OK;
    for (uint32_t reads = 0;
         status == WEIR_OK && reads < PULL_READS && puller->rows_read - before < PULL_ROWS &&
         wr_input_pushed_bytes(puller->input) < PULL_BYTES;
         reads++)
        WR_TRY(read_once(puller, &status, err));
    if (puller->supply) {
        puller->pause_us = status == WEIR_OK ? 0 : INT64_MAX;
    } else if (puller->rows_read > before) {
        puller->pause_us = status == WEIR_OK ? 0 : PAUSE_MIN_US;
    } else {
        puller->pause_us = WR_MIN(WR_MAX(2 * puller->pause_us, PAUSE_MIN_US), PAUSE_MAX_US);
    }
    puller->has_ended = status == WEIR_DONE;
    if (puller->has_ended) wr_input_push_end(puller->input);
    return WR_OK;
}

int64_t wr_puller_pause_us(const wr_puller *puller) {
    return puller->has_ended ? INT64_MAX : puller->pause_us;
}

// ---- Checkpoints: see docs/state-format/extensions.md

wr_status wr_puller_save(wr_puller *puller, wr_saver *saver, uint8_t kind, wr_ledger *ledger,
                         wr_error *err) {
    if (!puller->is_open || (puller->receipt && !puller->has_moved)) return WR_OK;
    const uint64_t waiting = wr_input_pushed_rows(puller->input);
    const bool is_empty = !wr_input_has_batch(puller->input); // even of punctuations
    if (is_empty) WR_TRY(note_position(puller, err));
    wr_ledger_drop(ledger, puller->receipt);
    wr_buffer *out = wr_entry_begin(saver, kind, 0);
    wr_put_bytes(out, wr_buffer_str(&puller->position));
    wr_put_uint(out, puller->rows_read - waiting + puller->rows_to_pass);
    puller->receipt = wr_entry_end(saver);
    puller->has_moved = !is_empty;
    return WR_OK;
}

bool wr_puller_restore(wr_puller *puller, wr_cursor *in, wr_receipt receipt) {
    if (!wr_cursor_check(in, !puller->has_position)) return true;
    wr_buffer_add(&puller->position, wr_get_bytes(in));
    puller->has_position = true;
    puller->rows_to_pass = wr_get_at_most(in, INT64_MAX);
    puller->receipt = receipt;
    return !puller->position.failed;
}

bool wr_puller_has_position(const wr_puller *puller) {
    return puller->has_position;
}
