// An extension with one of each kind: a function, an aggregate, a stateful function and a source.
//
//   cc -shared -fPIC -I include examples/extension.c -o extension.so -lm
//   weir run --load extension.so -c "
//       CREATE STREAM s (n BIGINT) WITH (connector = 'counter', rows = 5);
//       SELECT n, fahrenheit(n), ewma(n, 0.5) FROM s"
#include "weir.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double *doubles(const struct ArrowArray *arguments, int at) {
    return arguments->children[at]->buffers[1];
}

// Values of 8 bytes, none of them NULL.
static weir_status return_values(weir_call *call, const void *values, int64_t count) {
    const void *buffers[] = {NULL, values};
    const struct ArrowArray array = {.length = count, .n_buffers = 2, .buffers = buffers};
    return weir_call_return(call, NULL, &array);
}

static weir_status copy_saved(weir_call *call, void *to, size_t wanted, const void *bytes,
                              size_t size) {
    if (size != wanted) return weir_call_fail(call, "what was saved has the wrong size");
    memcpy(to, bytes, size);
    return WEIR_OK;
}

// ---- fahrenheit(celsius)

static weir_status fahrenheit(weir_call *call, struct ArrowArray *arguments) {
    const double *celsius = doubles(arguments, 0);
    const size_t count = (size_t)arguments->length;
    double *results = weir_call_scratch(call, count * sizeof *results);
    if (!results) return WEIR_NO_MEMORY;
    for (size_t row = 0; row < count; row++) {
        if (celsius[row] < -273.15) weir_call_fail_row(call, row, "that is below absolute zero");
        results[row] = celsius[row] * 1.8 + 32;
    }
    return return_values(call, results, arguments->length);
}

// ---- rms(x): the root of the mean square

typedef struct {
    double total;
    int64_t count;
} squares;

static weir_status add_squares(void *const *states, const struct ArrowArray *arguments, int sign) {
    const double *x = doubles(arguments, 0);
    for (int64_t row = 0; row < arguments->length; row++) {
        squares *state = states[row];
        state->total += sign * x[row] * x[row];
        state->count += sign;
    }
    return WEIR_OK;
}

static weir_status rms_update(weir_call *call, void *const *states, struct ArrowArray *arguments) {
    (void)call;
    return add_squares(states, arguments, 1);
}

static weir_status rms_retract(weir_call *call, void *const *states, struct ArrowArray *arguments) {
    (void)call;
    return add_squares(states, arguments, -1);
}

static weir_status rms_merge(weir_call *call, void *const *into, const void *const *from,
                             size_t count) {
    (void)call;
    for (size_t i = 0; i < count; i++) {
        squares *state = into[i];
        const squares *other = from[i];
        state->total += other->total;
        state->count += other->count;
    }
    return WEIR_OK;
}

static weir_status rms_finish(weir_call *call, const void *const *states, size_t count) {
    double *results = weir_call_scratch(call, count * sizeof *results);
    if (!results) return WEIR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const squares *state = states[i];
        results[i] = sqrt(fmax(state->total, 0) / (double)state->count);
    }
    return return_values(call, results, (int64_t)count);
}

static weir_status rms_save(weir_call *call, const void *state) {
    return weir_call_write(call, state, sizeof(squares));
}

static weir_status rms_restore(weir_call *call, void *state, const void *bytes, size_t size) {
    return copy_saved(call, state, sizeof(squares), bytes, size);
}

// ---- ewma(x, weight): a moving average, in which the newest row has that weight

typedef struct {
    double value;
    int64_t rows;
} average;

static weir_status ewma_step(weir_call *call, void *const *states, struct ArrowArray *arguments) {
    const double *x = doubles(arguments, 0), *weight = doubles(arguments, 1);
    const size_t count = (size_t)arguments->length;
    double *results = weir_call_scratch(call, count * sizeof *results);
    if (!results) return WEIR_NO_MEMORY;
    for (size_t row = 0; row < count; row++) {
        average *state = states[row];
        if (!(weight[row] >= 0 && weight[row] <= 1)) {
            weir_call_fail_row(call, row, "the weight must be from 0 to 1");
            continue;
        }
        state->value += (state->rows++ ? weight[row] : 1) * (x[row] - state->value);
        results[row] = state->value;
    }
    return return_values(call, results, arguments->length);
}

static weir_status ewma_save(weir_call *call, const void *state) {
    return weir_call_write(call, state, sizeof(average));
}

static weir_status ewma_restore(weir_call *call, void *state, const void *bytes, size_t size) {
    return copy_saved(call, state, sizeof(average), bytes, size);
}

// ---- connector = 'counter': a column n that counts from 0, for as many rows as `rows` says

typedef struct {
    int64_t next, end;
} counter;

static weir_status counter_open(weir_call *call, const void *position, size_t size, void **reader) {
    const char *rows = weir_call_option(call, "rows");
    char *rest = NULL;
    counter start = {.end = rows ? strtoll(rows, &rest, 10) : -1};
    if (!rows || rest == rows || *rest || start.end < 0)
        return weir_call_fail(call, "it needs a number of rows, such as rows = 100");
    if (position && copy_saved(call, &start.next, sizeof start.next, position, size) < 0)
        return WEIR_FAILED;
    if (start.next < 0 || start.next > start.end)
        return weir_call_fail(call, "the saved position is out of range");
    if (!(*reader = malloc(sizeof start))) return WEIR_NO_MEMORY;
    *(counter *)*reader = start;
    return WEIR_OK;
}

static weir_status counter_read(weir_call *call, void *reader) {
    enum { ROWS = 2048 };
    counter *self = reader;
    int64_t values[ROWS], count = 0;
    while (count < ROWS && self->next < self->end) values[count++] = self->next++;

    struct ArrowSchema field = {.format = "l", .name = "n"}, *fields[] = {&field};
    const struct ArrowSchema schema = {.format = "+s", .n_children = 1, .children = fields};
    const void *buffers[] = {NULL, values};
    struct ArrowArray column = {.length = count, .n_buffers = 2, .buffers = buffers};
    struct ArrowArray *columns[] = {&column};
    const struct ArrowArray rows = {
        .length = count, .n_buffers = 1, .buffers = buffers, .n_children = 1, .children = columns};
    const weir_status status = weir_call_return(call, &schema, &rows);
    return status == WEIR_OK && self->next == self->end ? WEIR_DONE : status;
}

static weir_status counter_save(weir_call *call, void *reader) {
    return weir_call_write(call, &((counter *)reader)->next, sizeof(int64_t));
}

static void counter_close(void *context, void *reader) {
    (void)context;
    free(reader);
}

// ---- The entry point

weir_status weir_extension_init(weir_engine *engine, weir_error **error) {
    const weir_function function = {.size = sizeof function,
                                    .name = "fahrenheit",
                                    .argument_types = "DOUBLE",
                                    .result_type = "DOUBLE",
                                    .apply = fahrenheit};
    const weir_aggregate aggregate = {.size = sizeof aggregate,
                                      .name = "rms",
                                      .version = "1",
                                      .argument_types = "DOUBLE",
                                      .result_type = "DOUBLE",
                                      .state_size = sizeof(squares),
                                      .save = rms_save,
                                      .restore = rms_restore,
                                      .update = rms_update,
                                      .merge = rms_merge,
                                      .finish = rms_finish,
                                      .retract = rms_retract};
    const weir_stateful_function stateful = {.size = sizeof stateful,
                                             .name = "ewma",
                                             .version = "1",
                                             .argument_types = "DOUBLE, DOUBLE",
                                             .result_type = "DOUBLE",
                                             .state_size = sizeof(average),
                                             .save = ewma_save,
                                             .restore = ewma_restore,
                                             .step = ewma_step};
    const weir_source source = {.size = sizeof source,
                                .name = "counter",
                                .version = "1",
                                .option_names = "rows",
                                .open = counter_open,
                                .read = counter_read,
                                .save = counter_save,
                                .close = counter_close};
    weir_status status = weir_add_function(engine, &function, error);
    if (status == WEIR_OK) status = weir_add_aggregate(engine, &aggregate, error);
    if (status == WEIR_OK) status = weir_add_stateful_function(engine, &stateful, error);
    if (status == WEIR_OK) status = weir_add_source(engine, &source, error);
    return status;
}
