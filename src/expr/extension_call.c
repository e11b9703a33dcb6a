// One call of an extension's callback: its arguments, and what it may do with its weir_call.
#include "data/arrow.h"
#include "data/row_codec.h"
#include "expr/extension_parts.h"

#include <stdarg.h>
#include <stdio.h>

// ---- Failures

static weir_status run_out_of_memory(weir_call *call) {
    if (call->status == WR_OK) call->status = WR_NO_MEMORY;
    return WEIR_NO_MEMORY;
}

// The first failure stands, so that a callback's own message does not hide the cause.
static weir_status end_run(weir_call *call, const wr_error *err) {
    if (call->status != WR_OK) return WEIR_FAILED;
    wr_extensions *set = call->extension->set;
    call->status = err->status;
    pthread_mutex_lock(&set->lock);
    if (set->failure.status == WR_OK) set->failure = *err;
    pthread_mutex_unlock(&set->lock);
    return WEIR_FAILED;
}

static void describe_failure(const weir_call *call, wr_str message, wr_error *err) {
    wr_error_set(err, WR_FAILED, "the %s '%s' failed in %s: %.*s",
                 wr_extension_kind_name(call->extension->kind), call->extension->function.names,
                 call->callback, (int)message.size, message.data);
}

static wr_str tidy(const char *message) {
    if (!message || !*message) return WR_STR("it gave no reason");
    const wr_str text = {message, strnlen(message, WR_EXTENSION_MESSAGE_MAX)};
    return (wr_str){message, wr_utf8_valid_prefix(text)};
}

weir_status weir_call_fail(weir_call *call, const char *message) {
    wr_error err;
    describe_failure(call, tidy(message), &err);
    return end_run(call, &err);
}

weir_status wr_extension_blame(weir_call *call, const char *format, ...) {
    char message[WR_EXTENSION_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    wr_error err;
    describe_failure(call, tidy(message), &err);
    wr_error_hint(&err, "The fault is in the extension, not in the script.");
    return end_run(call, &err);
}

static weir_status pass_on(weir_call *call, wr_status status, const wr_error *cause) {
    if (status == WR_OK) return WEIR_OK;
    if (status == WR_NO_MEMORY) return run_out_of_memory(call);
    wr_error err;
    describe_failure(call, wr_str_of(cause->message), &err);
    if (cause->where[0]) wr_error_where(&err, "%s", cause->where);
    wr_error_hint(&err, "%s", cause->hint);
    return end_run(call, &err);
}

void weir_call_fail_row(weir_call *call, size_t row, const char *message) {
    if (call->rows == 0) {
        weir_call_fail(call, message);
    } else if (row >= call->rows) {
        wr_extension_blame(call, "it failed row %zu, but has only %" PRIu32, row, call->rows);
    } else {
        const wr_str text = tidy(message);
        const char *copy = wr_arena_printf(
            &call->scratch, "%s: %.*s", call->extension->function.names, (int)text.size, text.data);
        if (!copy ||
            !wr_failures_add(&call->failures, (uint32_t)row, copy, call->rows, &call->scratch))
            run_out_of_memory(call);
    }
}

bool wr_extension_returned(weir_call *call, weir_status status) {
    wr_extension_leave(call->extension);
    if (status == WEIR_NO_MEMORY) {
        run_out_of_memory(call);
    } else if (status < 0) {
        weir_call_fail(call, NULL);
    } else if (status != WEIR_OK && !(call->take_rows && status <= WEIR_DONE)) {
        wr_extension_blame(call, "it cannot return the status %d", status);
    } else if (call->wants_results && !call->results && call->failures.count < call->rows) {
        wr_extension_blame(call, "it did not call weir_call_return()");
    }
    return call->status == WR_OK;
}

// ---- What a callback is given

void *weir_call_context(weir_call *call) {
    return call->extension->context;
}

weir_status weir_call_schema(weir_call *call, struct ArrowSchema *schema) {
    wr_error err;
    return pass_on(call, wr_arrow_export_schema(call->schema, schema, &err), &err);
}

const char *weir_call_option(weir_call *call, const char *name) {
    const wr_schema options = call->extension->arguments;
    for (uint32_t i = 0; call->option_values && name && i < options.count; i++) {
        if (wr_name_equal(options.fields[i].name, wr_str_of(name))) return call->option_values[i];
    }
    return NULL;
}

void *weir_call_scratch(weir_call *call, size_t size) {
    char *memory = size < SIZE_MAX / 4 ? wr_arena_zeroed(&call->scratch, size + 8) : NULL;
    if (memory) return memory + (uintptr_t)memory % 16;
    run_out_of_memory(call);
    return NULL;
}

bool wr_extension_export(weir_call *call, const wr_vector *columns, const uint32_t *rows,
                         uint32_t count, struct ArrowArray *out) {
    wr_batch batch = {.count = count,
                      .rows = rows,
                      .columns = (wr_vector *)columns,
                      .arena = {.pool = call->scratch.pool}};
    wr_error err;
    call->rows = count;
    return pass_on(call, wr_arrow_export(call->schema, &(wr_batch *){&batch}, 1, out, &err),
                   &err) == WEIR_OK;
}

// ---- What it gives

weir_status weir_call_write(weir_call *call, const void *bytes, size_t size) {
    if (!call->saved) return wr_extension_blame(call, "only save can call weir_call_write()");
    wr_buffer_add(call->saved, (wr_str){bytes, size});
    return call->saved->failed ? run_out_of_memory(call) : WEIR_OK;
}

// Importing refuses a struct that has no `release`, and never calls it.
static void keep_schema(struct ArrowSchema *schema) {
    (void)schema;
}

static void keep_array(struct ArrowArray *array) {
    (void)array;
}

static bool copy_slot(const wr_vector *from, uint32_t row, wr_vector *to, uint32_t slot,
                      uint32_t size, wr_arena *arena) {
    const size_t width = wr_kind_width(to->type.kind);
    if (!from || !wr_vector_has(from, row)) {
        wr_slot_copy((char *)to->values + slot * width, &(wr_scalar){.i128 = 0}, width);
        return wr_vector_set_null(to, slot, size, arena);
    }
    if (wr_kind_is_text(to->type.kind))
        return wr_text_copy(arena, wr_text_str(&from->texts[row]), &to->texts[slot]);
    wr_slot_copy((char *)to->values + slot * width, (const char *)from->values + row * width,
                 width);
    return true;
}

static wr_status import_results(weir_call *call, struct ArrowSchema column,
                                struct ArrowArray values, wr_schema wanted, wr_error *err) {
    column.name = "result";
    const struct ArrowSchema schema = {.format = "+s",
                                       .n_children = 1,
                                       .children = (struct ArrowSchema *[]){&column},
                                       .release = keep_schema};
    const struct ArrowArray array = {.length = call->rows,
                                     .n_buffers = 1,
                                     .buffers = (const void *[]){NULL},
                                     .n_children = 1,
                                     .children = (struct ArrowArray *[]){&values},
                                     .release = keep_array};
    WR_TRY(wr_arrow_import(&schema, &array, 0, call->rows, wanted, WR_BAD_VALUES_NOTED,
                           call->scratch.pool, &call->results, err));
    const wr_origin *origin = call->results->origin;
    for (size_t i = 0; i < origin->faults.count; i++)
        weir_call_fail_row(call, origin->faults.items[i].row, origin->faults.items[i].message);
    return WR_OK;
}

static wr_status take(weir_call *call, const struct ArrowSchema *given, struct ArrowArray array,
                      wr_error *err) {
    const wr_field result = {WR_STR("result"), call->extension->result};
    const wr_schema wanted = call->take_rows ? call->schema : (wr_schema){&result, 1};
    struct ArrowSchema declared = {0};
    if (!given) {
        WR_TRY(wr_arrow_export_schema(wanted, &declared, err));
        given = call->take_rows ? &declared : declared.children[0];
    }
    struct ArrowSchema schema = *given;
    schema.release = keep_schema;
    array.release = keep_array;
    const wr_status status = call->take_rows ? call->take_rows(call, &schema, &array, err)
                                             : import_results(call, schema, array, wanted, err);
    if (declared.release) declared.release(&declared);
    return status;
}

weir_status weir_call_return(weir_call *call, const struct ArrowSchema *schema,
                             const struct ArrowArray *array) {
    if (!call->wants_results && !call->take_rows)
        return wr_extension_blame(call, "it has nothing to return");
    if (!array || array->length < 0) return wr_extension_blame(call, "it returned no array");
    if (call->results) return wr_extension_blame(call, "it returned its results twice");
    if (call->wants_results && array->length != call->rows)
        return wr_extension_blame(call, "it returned %" PRId64 " results instead of %" PRIu32,
                                  array->length, call->rows);
    wr_error err;
    return pass_on(call, take(call, schema, *array, &err), &err);
}

weir_status weir_call_punctuate(weir_call *call, const char *pattern) {
    if (!call->take_punctuation)
        return wr_extension_blame(call, "only read can call weir_call_punctuate()");
    wr_error err;
    return pass_on(call, call->take_punctuation(call, wr_str_of(pattern ? pattern : ""), &err),
                   &err);
}

bool wr_extension_deliver(weir_call *call, const uint32_t *slots, uint32_t size, wr_arena *arena,
                          wr_vector *out, wr_failures *failures) {
    const wr_vector *results = call->results ? call->results->columns : NULL;
    if (results && !results->valid && !call->failures.count && wr_kind_width(out->type.kind) == 8) {
        for (uint32_t row = 0; row < call->rows; row++)
            memcpy(&out->i64[slots[row]], &results->i64[row], sizeof(int64_t));
        return true;
    }
    for (uint32_t row = 0; row < call->rows; row++) {
        const bool has_failed = wr_failures_has(&call->failures, row);
        if (!copy_slot(has_failed ? NULL : results, row, out, slots[row], size, arena))
            return false;
        if (!has_failed) continue;
        const char *message = wr_arena_text(arena, wr_str_of(call->failures.messages[row]));
        if (!message || !wr_failures_add(failures, slots[row], message, size, arena)) return false;
    }
    return true;
}

void wr_extension_end(weir_call *call, struct ArrowArray *arguments) {
    if (arguments && arguments->release) arguments->release(arguments);
    wr_batch_release(call->results);
    wr_arena_clear(&call->scratch);
}
