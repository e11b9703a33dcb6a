// An extension that uses what the example does not, and that misbehaves when it is asked to.
// $PROBE_VERSION is its version, and $PROBE_FAILS names a callback that is to fail.
#include "weir.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))

static atomic_long live; // states and readers

static bool fails(const char *callback) {
    const char *wanted = getenv("PROBE_FAILS");
    return wanted && strcmp(wanted, callback) == 0;
}

static weir_status outcome(weir_call *call, const char *callback) {
    return fails(callback) ? weir_call_fail(call, "as asked") : WEIR_OK;
}

static const int64_t *integers(const struct ArrowArray *arguments) {
    return arguments->children[0]->buffers[1];
}

static bool is_null(const struct ArrowArray *arguments, int64_t row) {
    const uint8_t *valid = arguments->children[0]->buffers[0];
    return valid && !(valid[row / 8] >> row % 8 & 1);
}

static weir_status return_as(weir_call *call, const char *format, const void *values,
                             int64_t count) {
    const void *buffers[] = {NULL, values};
    return weir_call_return(
        call, &(struct ArrowSchema){.format = format},
        &(struct ArrowArray){.length = count, .n_buffers = 2, .buffers = buffers});
}

// ---- Functions

static weir_status echo(weir_call *call, struct ArrowArray *arguments) {
    return weir_call_return(call, NULL, arguments->children[0]);
}

static weir_status echo_last(weir_call *call, struct ArrowArray *arguments) {
    struct ArrowSchema schema;
    if (weir_call_schema(call, &schema) < 0) return WEIR_NO_MEMORY;
    const int64_t last = arguments->n_children - 1;
    const weir_status status =
        weir_call_return(call, schema.children[last], arguments->children[last]);
    schema.release(&schema);
    return status;
}

static weir_status or_seven(weir_call *call, struct ArrowArray *arguments) {
    int64_t results[2048];
    for (int64_t row = 0; row < arguments->length; row++)
        results[row] = is_null(arguments, row) ? 7 : integers(arguments)[row];
    return return_as(call, "l", results, arguments->length);
}

static weir_status ticket(weir_call *call, struct ArrowArray *arguments) {
    static int64_t next; // it is serial
    int64_t results[2048];
    for (int64_t row = 0; row < arguments->length; row++) results[row] = next++;
    return return_as(call, "l", results, arguments->length);
}

static weir_status misbehave(weir_call *call, struct ArrowArray *arguments) {
    const int64_t *values = integers(arguments), count = arguments->length;
    switch (values[0]) {
    case 0: return weir_call_fail(call, "the disk is on fire");
    case 1: return WEIR_FAILED;
    case 2: return WEIR_OK;
    case 3: return return_as(call, "l", values, count - 1);
    case 4: return return_as(call, "b", values, count);
    case 5: weir_call_fail_row(call, 5000, "far"); return WEIR_OK;
    case 6: return echo(call, arguments) < 0 ? WEIR_FAILED : echo(call, arguments);
    case 7: return WEIR_DONE;
    case 8: return weir_call_write(call, "x", 1);
    case 9: return weir_call_charge(call, NULL, 1);
    default: return weir_call_scratch(call, SIZE_MAX) ? WEIR_OK : WEIR_NO_MEMORY;
    }
}

// ---- A sum in memory of its own, which fails a row of 13 and claims a KiB for each row

typedef struct {
    int64_t total, rows;
} tally;

static tally *tally_of(const void *state) {
    return *(tally *const *)state;
}

static weir_status tally_init(weir_call *call, void *state) {
    if (outcome(call, "init") < 0) return WEIR_FAILED;
    if (!(*(tally **)state = calloc(1, sizeof(tally)))) return WEIR_NO_MEMORY;
    live++;
    return WEIR_OK;
}

static void tally_destroy(UNUSED void *context, void *state) {
    free(tally_of(state));
    live--;
}

static weir_status add(weir_call *call, void *state, int64_t total, int64_t rows) {
    tally_of(state)->total += total;
    tally_of(state)->rows += rows;
    return weir_call_charge(call, state, (size_t)tally_of(state)->rows * 1024);
}

static weir_status change(weir_call *call, void *const *states, struct ArrowArray *arguments,
                          int64_t sign) {
    for (int64_t row = 0; row < arguments->length; row++) {
        const int64_t value = is_null(arguments, row) ? 7 : integers(arguments)[row];
        if (value == 13) weir_call_fail_row(call, (size_t)row, "unlucky");
        if (add(call, states[row], sign * value, sign) < 0) return WEIR_NO_MEMORY;
    }
    return outcome(call, sign > 0 ? "update" : "retract");
}

static weir_status tally_update(weir_call *call, void *const *states,
                                struct ArrowArray *arguments) {
    return change(call, states, arguments, 1);
}

static weir_status tally_retract(weir_call *call, void *const *states,
                                 struct ArrowArray *arguments) {
    return change(call, states, arguments, -1);
}

static weir_status tally_merge(weir_call *call, void *const *into, const void *const *from,
                               size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (add(call, into[i], tally_of(from[i])->total, tally_of(from[i])->rows) < 0)
            return WEIR_NO_MEMORY;
    }
    return outcome(call, "merge");
}

static weir_status tally_finish(weir_call *call, const void *const *states, size_t count) {
    int64_t results[2048];
    for (size_t i = 0; i < count; i++) results[i] = tally_of(states[i])->total;
    return fails("finish") ? outcome(call, "finish")
                           : return_as(call, "l", results, (int64_t)count);
}

static weir_status tally_save(weir_call *call, const void *state) {
    return fails("save") ? outcome(call, "save")
                         : weir_call_write(call, tally_of(state), sizeof(tally));
}

static weir_status tally_restore(weir_call *call, void *state, const void *bytes, size_t size) {
    tally saved;
    if (size != sizeof saved || fails("restore")) return weir_call_fail(call, "as asked");
    memcpy(&saved, bytes, size);
    return add(call, state, saved.total, saved.rows);
}

// Its results are text that is too long to be held in a vector.
static weir_status tally_step(weir_call *call, void *const *states, struct ArrowArray *arguments) {
    int32_t offsets[2048 + 1] = {0};
    char *text = weir_call_scratch(call, (size_t)arguments->length * 48);
    if (!text) return WEIR_NO_MEMORY;
    for (int64_t row = 0; row < arguments->length; row++) {
        if (integers(arguments)[row] == 13) weir_call_fail_row(call, (size_t)row, "unlucky");
        if (add(call, states[row], integers(arguments)[row], 0) < 0) return WEIR_NO_MEMORY;
        offsets[row + 1] = offsets[row] + snprintf(text + offsets[row], 48, "the total is %lld",
                                                   (long long)tally_of(states[row])->total);
    }
    const void *buffers[] = {NULL, offsets, text};
    const struct ArrowArray results = {
        .length = arguments->length, .n_buffers = 3, .buffers = buffers};
    return fails("step") ? outcome(call, "step") : weir_call_return(call, NULL, &results);
}

// ---- A source of the integers on the whole lines of a file, three at a time

static weir_status lines_open(weir_call *call, const void *position, size_t size, void **reader) {
    long offset = 0;
    if (position && size == sizeof offset) memcpy(&offset, position, size);
    const char *path = weir_call_option(call, "path");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file) return weir_call_fail(call, "there is no such file");
    *reader = file;
    live++;
    return fseek(file, offset, SEEK_SET) == 0 ? WEIR_OK : WEIR_FAILED;
}

static weir_status lines_read(weir_call *call, void *reader) {
    int64_t values[3], count = 0;
    char line[32];
    clearerr(reader);
    while (count < 3 && fgets(line, sizeof line, reader)) values[count++] = strtoll(line, NULL, 10);
    const void *buffers[] = {NULL, values};
    struct ArrowArray column = {.length = count, .n_buffers = 2, .buffers = buffers};
    const struct ArrowArray rows = {.length = count,
                                    .n_buffers = 1,
                                    .buffers = buffers,
                                    .n_children = 1,
                                    .children = (struct ArrowArray *[]){&column}};
    if (outcome(call, "read") < 0 || weir_call_return(call, NULL, &rows) < 0) return WEIR_FAILED;
    return count == 3 ? WEIR_OK : weir_call_context(call) ? WEIR_WAITING : WEIR_DONE;
}

static weir_status lines_save(weir_call *call, void *reader) {
    const long offset = ftell(reader);
    return weir_call_write(call, &offset, sizeof offset);
}

static void lines_close(UNUSED void *context, void *reader) {
    (void)fclose(reader);
    live--;
}

// ---- Adding them

static void check_for_leaks(UNUSED void *context) {
    if (live) abort();
}

static bool add_functions(weir_engine *engine, const char *version, weir_error **error) {
    static const struct {
        const char *name, *arguments, *result;
        weir_status (*apply)(weir_call *call, struct ArrowArray *arguments);
        uint64_t flags;
    } functions[] = {{"echo", "BOOLEAN", "BOOLEAN", echo, WEIR_TAKES_NULLS},
                     {"echo", "BIGINT", "BIGINT", echo, 0},
                     {"echo", "DOUBLE", "DOUBLE", echo, 0},
                     {"echo", "DECIMAL(10,2)", "DECIMAL(10,2)", echo, 0},
                     {"echo", "TEXT", "TEXT", echo, WEIR_TAKES_NULLS},
                     {"echo", "TIMESTAMP", "TIMESTAMP", echo, 0},
                     {"echo", "DATE", "DATE", echo, 0},
                     {"echo", "INTERVAL", "INTERVAL", echo, 0},
                     {"Echo", "JSON", "JSON", echo, 0},
                     {"whole", "TEXT, DOUBLE", "BIGINT", echo_last, 0},
                     {"or_seven", "BIGINT", "BIGINT", or_seven, WEIR_TAKES_NULLS},
                     {"ticket", NULL, "BIGINT", ticket, WEIR_VOLATILE | WEIR_SERIAL},
                     {"ticket", "BIGINT", "BIGINT", ticket, WEIR_VOLATILE | WEIR_SERIAL},
                     {"misbehave", "BIGINT", "BIGINT", misbehave, 0}};
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++) {
        const weir_function function = {.size = sizeof function,
                                        .name = functions[i].name,
                                        .version = version,
                                        .flags = functions[i].flags,
                                        .free_context = check_for_leaks,
                                        .argument_types = functions[i].arguments,
                                        .result_type = functions[i].result,
                                        .apply = functions[i].apply};
        if (weir_add_function(engine, &function, error) < 0) return false;
    }
    return true;
}

static bool add_tallies(weir_engine *engine, const char *version, weir_error **error) {
    const weir_aggregate plain = {.size = sizeof plain,
                                  .name = "tally",
                                  .version = version,
                                  .argument_types = "BIGINT",
                                  .result_type = "BIGINT",
                                  .state_size = sizeof(tally *),
                                  .init = tally_init,
                                  .destroy = tally_destroy,
                                  .save = tally_save,
                                  .restore = tally_restore,
                                  .update = tally_update,
                                  .merge = tally_merge,
                                  .finish = tally_finish,
                                  .retract = tally_retract};
    weir_aggregate all[] = {plain, plain, plain, plain, plain, plain};
    all[1].name = "bounded_tally", all[1].flags = WEIR_BOUNDED;
    all[2].name = "forward_tally", all[2].retract = NULL;
    all[3].name = "unsaved_tally", all[3].save = NULL, all[3].restore = NULL;
    all[4].name = "null_tally", all[4].flags = WEIR_TAKES_NULLS;
    all[5].argument_types = "BIGINT, TEXT, TEXT, DOUBLE, DOUBLE, BOOLEAN";
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) {
        if (weir_add_aggregate(engine, &all[i], error) < 0) return false;
    }
    weir_stateful_function so_far = {.size = sizeof so_far,
                                     .name = "unsaved_so_far",
                                     .version = version,
                                     .flags = WEIR_BOUNDED,
                                     .argument_types = "BIGINT",
                                     .result_type = "TEXT",
                                     .state_size = sizeof(tally *),
                                     .init = tally_init,
                                     .destroy = tally_destroy,
                                     .step = tally_step};
    if (weir_add_stateful_function(engine, &so_far, error) < 0) return false;
    so_far.name = "so_far", so_far.save = tally_save, so_far.restore = tally_restore;
    return weir_add_stateful_function(engine, &so_far, error) == WEIR_OK;
}

static bool add_sources(weir_engine *engine, const char *version, weir_error **error) {
    const weir_source plain = {.size = sizeof plain,
                               .name = "integers",
                               .version = version,
                               .option_names = "path, label",
                               .open = lines_open,
                               .read = lines_read,
                               .save = lines_save,
                               .close = lines_close};
    weir_source all[] = {plain, plain, plain};
    all[1].name = "endless_integers", all[1].flags = WEIR_ENDLESS, all[1].context = &live;
    all[2].name = "unsaved_integers", all[2].save = NULL;
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) {
        if (weir_add_source(engine, &all[i], error) < 0) return false;
    }
    return true;
}

weir_status weir_extension_init(weir_engine *engine, weir_error **error) {
    if (fails("start")) {
        *error = weir_error_create("as asked");
        return WEIR_FAILED;
    }
    const char *version = getenv("PROBE_VERSION");
    const bool ok = add_functions(engine, version, error) && add_tallies(engine, version, error) &&
                    add_sources(engine, version, error);
    return ok ? WEIR_OK : WEIR_BAD_SCRIPT;
}
