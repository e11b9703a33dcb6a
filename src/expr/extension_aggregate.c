// The kernels of extensions' aggregates and stateful functions. A state is started by its first
// row. A row that `update` fails stays in it as a failure, which its result then is.
#include "expr/aggregate_reversible.h"
#include "expr/extension_parts.h"

static wr_state_head *head_of(const wr_aggregate *aggregate, const void *state) {
    return (wr_state_head *)((char *)state +
                             (aggregate->is_reversible ? sizeof(wr_row_counts) : 0));
}

static uint32_t needed_count(const wr_aggregate *aggregate) {
    return aggregate->extension->flags & WEIR_TAKES_NULLS ? 0 : aggregate->input_count;
}

// Rows on their way to one callback.
typedef struct {
    const wr_aggregate *aggregate;
    wr_heap *heap;
    const wr_vector *inputs;
    uint32_t count;
    uint32_t rows[WR_BATCH_ROWS_MAX];
    void *states[WR_BATCH_ROWS_MAX];
    wr_state_head *heads[WR_BATCH_ROWS_MAX];
} feed;

static void open_feed(feed *f, const wr_aggregate *aggregate, wr_heap *heap,
                      const wr_vector *inputs) {
    f->aggregate = aggregate;
    f->heap = heap;
    f->inputs = inputs;
    f->count = 0;
}

static inline bool add_row(feed *f, void *state, uint32_t row) {
    const wr_extension *extension = f->aggregate->extension;
    wr_state_head *head = f->heads[f->count] = head_of(f->aggregate, state);
    f->rows[f->count] = row;
    f->states[f->count] = head->is_started && !extension->state.destroy
                              ? head + 1
                              : wr_extension_start(extension, f->heap, head);
    return f->states[f->count++];
}

static bool add_rows(feed *f, wr_states states, const uint32_t *rows, uint32_t count) {
    const uint32_t needed = needed_count(f->aggregate);
    for (uint32_t at = 0; at < count; at++) {
        bool has_values = true;
        for (uint32_t i = 0; i < needed; i++) has_values &= wr_vector_has(&f->inputs[i], rows[at]);
        if (has_values && !add_row(f, wr_state_at(states, at), rows[at])) return false;
    }
    return true;
}

// The least message is kept, so that it does not depend on the order of the rows.
static void add_failure(wr_state_head *head, const char *message) {
    if (!head->failure || strcmp(message, head->failure) < 0) head->failure = message;
}

static void note_failures(const feed *f, const wr_failures *failures, bool retracts) {
    for (uint32_t at = 0; at < f->count; at++) {
        wr_state_head *head = f->heads[at];
        const char *message = failures->messages[at];
        if (!message) continue;
        if (retracts) {
            head->failed_rows -= head->failed_rows > 0;
            if (!head->failed_rows) head->failure = NULL;
            continue;
        }
        if (!head->failure || strcmp(message, head->failure) < 0)
            head->failure =
                wr_extensions_keep_message(f->aggregate->extension->set, wr_str_of(message));
        head->failed_rows += head->failed_rows < (f->aggregate->is_reversible ? UINT32_MAX : 1);
    }
}

static bool flush(feed *f, bool retracts) {
    if (f->count == 0) return true;
    const wr_extension *extension = f->aggregate->extension;
    const weir_aggregate *own = &extension->aggregate;
    weir_call call = wr_extension_call(extension, retracts ? "retract" : "update");
    struct ArrowArray arguments = {0};
    const bool ok =
        wr_extension_export(&call, f->inputs, f->rows, f->count, &arguments) &&
        WR_CALL_BACK(&call, (retracts ? own->retract : own->update)(&call, f->states, &arguments));
    if (call.failures.count) note_failures(f, &call.failures, retracts);
    wr_extension_end(&call, &arguments);
    // Starting afresh leaves no trace of the rows that have gone, such as a rounding error.
    for (uint32_t at = 0; retracts && at < f->count; at++) {
        if (((const wr_row_counts *)f->heads[at] - 1)->taken == 0)
            wr_extension_stop(extension, f->heap, f->heads[at]);
    }
    f->count = 0;
    return ok;
}

static bool update(const wr_updating *call) {
    feed f;
    open_feed(&f, call->aggregate, call->heap, call->inputs);
    return add_rows(&f, call->states, call->rows, call->count) && flush(&f, false);
}

// Each run of rows that come, or that go, is one call.
static bool change(const wr_changing *call) {
    const wr_changes *changes = call->changes;
    feed f;
    open_feed(&f, call->aggregate, call->heap, changes->inputs);
    bool retracts = false;
    uint32_t at = 0;
    for (; at < changes->count; at++) {
        const uint32_t row = changes->rows[at];
        const int64_t weight = changes->weights ? changes->weights[row] : 1;
        wr_row_counts *counts = wr_state_at(call->states, at);
        const bool takes = wr_change_takes(call, needed_count(call->aggregate), row);
        if ((takes ? counts->taken : counts->skipped) + weight < 0) break;
        if (!takes) counts->skipped += weight;
        for (int64_t left = takes ? weight : 0; left; left += retracts ? 1 : -1) {
            if ((retracts != (left < 0) || f.count == WR_BATCH_ROWS_MAX) && !flush(&f, retracts))
                return false;
            retracts = left < 0;
            if (!add_row(&f, counts, row)) return false;
            counts->taken += retracts ? -1 : 1;
        }
    }
    *call->applied = at;
    return flush(&f, retracts);
}

static bool merge_pairs(const wr_extension *extension, void *const *into, const void *const *from,
                        size_t count) {
    weir_call call = wr_extension_call(extension, "merge");
    const bool ok =
        !count || WR_CALL_BACK(&call, extension->aggregate.merge(&call, into, from, count));
    wr_extension_end(&call, NULL);
    return ok;
}

static bool merge(const wr_merging *call) {
    const wr_extension *extension = call->aggregate->extension;
    void *into[WR_BATCH_ROWS_MAX];
    const void *from[WR_BATCH_ROWS_MAX];
    size_t count = 0;
    for (uint32_t at = 0; at < call->count; at++) {
        wr_state_head *head = wr_state_at(call->into, at);
        const wr_state_head *other = wr_state_at(call->from, at);
        if (!other->is_started) continue;
        if (other->failure) add_failure(head, other->failure);
        head->failed_rows |= other->failed_rows;
        if (!(into[count] = wr_extension_start(extension, call->heap, head))) return false;
        from[count++] = wr_extension_state(extension, call->heap, other);
        if (count < WR_BATCH_ROWS_MAX) continue;
        if (!merge_pairs(extension, into, from, count)) return false;
        count = 0;
    }
    return merge_pairs(extension, into, from, count);
}

static bool finish(const wr_finishing *call) {
    const wr_extension *extension = call->aggregate->extension;
    const void *states[WR_BATCH_ROWS_MAX];
    uint32_t slots[WR_BATCH_ROWS_MAX], count = 0;
    assert(call->count <= WR_BATCH_ROWS_MAX);
    for (uint32_t row = 0; row < call->count; row++) {
        const wr_state_head *head = head_of(call->aggregate, wr_state_at(call->states, row));
        if (head->is_started && !head->failure) {
            slots[count] = row;
            states[count++] = wr_extension_state(extension, call->heap, head);
        } else if (!wr_finish_null(call, row) ||
                   (head->failure && !wr_failures_add(call->failures, row, head->failure,
                                                      call->count, call->arena))) {
            return false;
        }
    }
    if (count == 0) return true;
    weir_call user = wr_extension_call(extension, "finish");
    user.rows = count;
    user.wants_results = true;
    const bool ok =
        WR_CALL_BACK(&user, extension->aggregate.finish(&user, states, count)) &&
        wr_extension_deliver(&user, slots, call->count, call->arena, call->out, call->failures);
    wr_extension_end(&user, NULL);
    return ok;
}

bool wr_aggregate_step(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                       const wr_vector *inputs, uint32_t count, wr_arena *arena, wr_vector *out,
                       wr_failures *failures) {
    const wr_extension *extension = aggregate->extension;
    feed f;
    open_feed(&f, aggregate, heap, inputs);
    if (!wr_vector_init(out, aggregate->result, count, arena) ||
        !add_rows(&f, states, wr_all_rows, count))
        return false;
    for (uint32_t row = 0, fed = 0; f.count < count && row < count; row++) {
        if (fed < f.count && f.rows[fed] == row) {
            fed++;
        } else if (!wr_vector_set_null(out, row, count, arena)) {
            return false;
        }
    }
    if (f.count == 0) return true;
    weir_call call = wr_extension_call(extension, "step");
    call.wants_results = true;
    struct ArrowArray arguments = {0};
    const bool ok = wr_extension_export(&call, inputs, f.rows, f.count, &arguments) &&
                    WR_CALL_BACK(&call, extension->stateful.step(&call, f.states, &arguments)) &&
                    wr_extension_deliver(&call, f.rows, count, arena, out, failures);
    wr_extension_end(&call, &arguments);
    return ok;
}

static void put(WR_STEP_PUT) {
    wr_extension_put(aggregate->extension, heap, head_of(aggregate, state), out);
}

static bool get(WR_STEP_GET) {
    wr_state_head *head = head_of(aggregate, state);
    if (!wr_extension_get(aggregate->extension, heap, head, in)) return false;
    wr_cursor_check(in, aggregate->is_reversible
                            ? head->is_started == (((wr_row_counts *)state)->taken > 0)
                            : head->failed_rows <= 1);
    return true;
}

// Its size is not known, so it is always saved whole.
static size_t bulk(const void *state) {
    (void)state;
    return 0;
}

static void release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    wr_extension_stop(aggregate->extension, heap, head_of(aggregate, state));
}

// ---- Binding

bool wr_aggregate_is_stepped(const wr_aggregate *aggregate) {
    return aggregate->extension && aggregate->extension->kind == WR_EXTENSION_STATEFUL;
}

bool wr_aggregate_has_reverse(const wr_aggregate *aggregate) {
    return !aggregate->extension ||
           (!wr_aggregate_is_stepped(aggregate) && aggregate->extension->aggregate.retract);
}

static bool check_use(const wr_binding *binding, bool reversible) {
    const wr_aggregate *out = binding->out;
    wr_error *err = binding->builder->err;
    if (binding->request->distinct && (out->input_count != 1 || !needed_count(out))) {
        wr_error_set(err, WR_BAD_SCRIPT, "the aggregate '%s' cannot take DISTINCT", out->name);
        wr_error_hint(err, "That needs one argument, whose NULLs are skipped. Use SELECT DISTINCT "
                           "in a subquery.");
        return false;
    }
    if (reversible && !wr_aggregate_has_reverse(out)) {
        wr_error_set(err, WR_BAD_SCRIPT,
                     "the aggregate '%s' cannot take rows back, as this query needs", out->name);
        wr_error_hint(err, "Use it on rows that are only ever added, or give its definition the "
                           "callback retract.");
        return false;
    }
    return wr_extension_check_saving(out->extension, err) == WR_OK;
}

const wr_aggregate *wr_extension_bind_aggregate(wr_expr_builder *builder,
                                                const wr_aggregate_request *request,
                                                bool reversible) {
    static const wr_aggregate_function kernels = {.update = update,
                                                  .change = change,
                                                  .merge = merge,
                                                  .finish = finish,
                                                  .put = put,
                                                  .get = get,
                                                  .bulk = bulk,
                                                  .release = release};
    const wr_expr **args;
    const wr_function *function =
        wr_function_resolve(builder, request->name, request->args, request->arg_count, &args);
    if (!function) return NULL;
    const wr_extension *extension = wr_extension_of(function);
    wr_binding binding = {
        .builder = builder,
        .request = request,
        .args = args,
        .out = wr_expr_alloc(builder, sizeof(wr_aggregate)),
        .inputs = wr_expr_alloc(builder, ((size_t)request->arg_count + 2) * sizeof(void *))};
    wr_aggregate *out = binding.out;
    if (!out || !binding.inputs) return NULL;
    *out =
        (wr_aggregate){.name = function->names, .extension = extension, .inputs = binding.inputs};
    for (uint32_t at = 0; at < request->arg_count; at++) {
        if (!wr_binding_add(&binding, args[at])) return NULL;
    }
    if (!check_use(&binding, reversible)) return NULL;

    wr_binding_use(&binding, &kernels, extension->result,
                   wr_extension_state_size(extension) + (reversible ? sizeof(wr_row_counts) : 0));
    out->is_reversible = reversible;
    out->uses_heap = extension->state.destroy != NULL;
    out->grows = out->uses_heap && !(extension->flags & WEIR_BOUNDED);
    if (!request->distinct) return out;
    const bool ok = reversible ? wr_reverse_distinct(&binding) : wr_bind_distinct(&binding, false);
    return ok ? out : NULL;
}
