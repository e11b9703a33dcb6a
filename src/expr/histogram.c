// What the histograms share, and the equi-width kind, whose counts are exact.
#include "expr/histogram.h"

#include "data/print.h"

const wr_expr *wr_histogram_input(wr_binding *binding) {
    const wr_expr *input = binding->args[0];
    const wr_kind kind = input->type.kind;
    if (kind == WR_DATE) return wr_expr_coerce(binding->builder, input, WR_TYPE(WR_TIMESTAMP));
    if (kind == WR_BIGINT || kind == WR_TIMESTAMP || kind == WR_INTERVAL) return input;
    return wr_binding_double(binding, input);
}

void wr_margins_unite(wr_margins *into, const wr_margins *from) {
    *into = (wr_margins){into->below + from->below, into->above + from->above,
                         WR_MAX(into->not_least, from->not_least),
                         WR_MAX(into->greatest, from->greatest)};
}

bool wr_margins_put(const wr_margins *margins, wr_buffer *out) {
    wr_put_bool(out, margins->greatest);
    if (!margins->greatest) return false;
    wr_put_double(out, wr_margins_least(margins));
    wr_put_double(out, wr_margins_greatest(margins));
    wr_put_uint(out, margins->below);
    wr_put_uint(out, margins->above);
    return true;
}

bool wr_margins_get(wr_margins *margins, wr_cursor *in) {
    if (!wr_get_bool(in)) return false;
    wr_margins_reach(margins, wr_get_double(in));
    wr_margins_reach(margins, wr_get_double(in));
    margins->below = (uint64_t)wr_get_row_count(in);
    margins->above = (uint64_t)wr_get_row_count(in);
    return true;
}

static void write_position(const wr_aggregate *aggregate, const char *label, double position,
                           wr_buffer *out) {
    wr_value value = {.type = aggregate->inputs[0]->type};
    const bool fits_integer = fabs(position) < 0x1p63;
    if (value.type.kind == WR_INTERVAL && fits_integer) {
        const int64_t span = llround(position);
        value.as.interval =
            (wr_interval){.micros = span % WR_US_PER_DAY, .days = (int32_t)(span / WR_US_PER_DAY)};
    } else if (wr_kind_is_i64(value.type.kind) && fits_integer && position == floor(position)) {
        value.as.i64 = (int64_t)position;
    } else {
        value = (wr_value){.type = WR_TYPE(WR_DOUBLE), .as.f64 = position};
    }
    wr_buffer_add_text(out, label);
    wr_print_json(out, &value);
}

void wr_histogram_start(const wr_aggregate *aggregate, const wr_margins *margins, uint64_t inside,
                        wr_buffer *out) {
    static const char *const kinds[] = {"equi_width", "equi_height", "max_diff", "v_optimal"};
    wr_buffer_printf(out, "{\"kind\":\"%s\",\"count\":%" PRIu64,
                     kinds[((const wr_sketch_plan *)aggregate->prepared)->variant],
                     margins->below + inside + margins->above);
    write_position(aggregate, ",\"min\":", wr_margins_least(margins), out);
    write_position(aggregate, ",\"max\":", wr_margins_greatest(margins), out);
    wr_buffer_printf(out, ",\"below\":%" PRIu64 ",\"above\":%" PRIu64 ",\"buckets\":[",
                     margins->below, margins->above);
}

void wr_histogram_add(const wr_aggregate *aggregate, double low, double high, uint64_t count,
                      wr_buffer *out) {
    if (!out->failed && out->data[out->size - 1] != '[') wr_buffer_add_char(out, ',');
    write_position(aggregate, "{\"lo\":", low, out);
    write_position(aggregate, ",\"hi\":", high, out);
    wr_buffer_add_text(out, ",\"count\":");
    wr_print_json(out, &(wr_value){.type = WR_TYPE(WR_BIGINT), .as.i64 = (int64_t)count});
    wr_buffer_add_char(out, '}');
}

void wr_histogram_end(wr_buffer *out) {
    wr_buffer_add_text(out, "]}");
}

// ---- Equi-width

enum { BUCKETS_MAX = 10000 };

typedef struct {
    wr_sketch_plan sketch;
    const double *edges; // one more than the buckets, rising
    double buckets_per_unit;
} width_plan;

typedef struct {
    wr_margins margins;
    wr_handle counts; // a uint64_t for each bucket, once one has a value
} histogram;

static uint64_t *counts_of(const width_plan *plan, wr_heap *heap, histogram *self) {
    if (WR_LIKELY(self->counts)) return wr_heap_edit(heap, self->counts);
    const size_t size = plan->sketch.size * sizeof(uint64_t);
    self->counts = wr_heap_alloc(heap, size);
    return self->counts ? memset(wr_heap_edit(heap, self->counts), 0, size) : NULL;
}

static uint64_t count_at(const wr_heap *heap, const histogram *self, size_t at) {
    return self->counts ? ((const uint64_t *)wr_heap_read(heap, self->counts))[at] : 0;
}

static WR_ALWAYS_INLINE bool feed(const wr_aggregate *aggregate, wr_heap *heap, void *state,
                                  const void *slot, int64_t count) {
    const width_plan *plan = aggregate->prepared;
    histogram *self = state;
    const double *edges = plan->edges, position = wr_axis_position(wr_sketch_kind(aggregate), slot);
    wr_margins_reach(&self->margins, position);
    if (position < edges[0]) {
        self->margins.below += (uint64_t)count;
    } else if (position < edges[plan->sketch.size]) {
        uint64_t *counts = counts_of(plan, heap, self);
        if (!counts) return false;
        // The guess can round the wrong way, and the edges as they are written decide.
        size_t at = (size_t)((position - edges[0]) * plan->buckets_per_unit);
        while (position < edges[at]) at--;
        while (position >= edges[at + 1]) at++;
        counts[at] += (uint64_t)count;
    } else {
        self->margins.above += (uint64_t)count;
    }
    return true;
}

static inline bool add_row(WR_STEP_UPDATE) {
    return feed(call->aggregate, call->heap, state, wr_sketch_slot(call->inputs, row), 1);
}

static inline bool unite(WR_STEP_MERGE) {
    const width_plan *plan = call->aggregate->prepared;
    const histogram *other = from;
    wr_margins_unite(&((histogram *)into)->margins, &other->margins);
    if (!other->counts) return true;
    uint64_t *counts = counts_of(plan, call->heap, into);
    if (!counts) return false;
    for (size_t at = 0; at < plan->sketch.size; at++) counts[at] += count_at(call->heap, other, at);
    return true;
}

static bool write_histogram(const wr_finishing *call, const void *state, wr_buffer *out) {
    const width_plan *plan = call->aggregate->prepared;
    const histogram *self = state;
    if (!self->margins.greatest) return true;
    uint64_t inside = 0;
    for (size_t at = 0; at < plan->sketch.size; at++) inside += count_at(call->heap, self, at);
    wr_histogram_start(call->aggregate, &self->margins, inside, out);
    for (size_t at = 0; at < plan->sketch.size; at++)
        wr_histogram_add(call->aggregate, plan->edges[at], plan->edges[at + 1],
                         count_at(call->heap, self, at), out);
    wr_histogram_end(out);
    return true;
}

static bool width_finish(const wr_finishing *call) {
    return wr_sketch_finish_json(call, write_histogram);
}

static void width_put(WR_STEP_PUT) {
    const width_plan *plan = aggregate->prepared;
    if (!wr_margins_put(&((const histogram *)state)->margins, out)) return;
    for (size_t at = 0; at < plan->sketch.size; at++) wr_put_uint(out, count_at(heap, state, at));
}

static bool width_get(WR_STEP_GET) {
    const width_plan *plan = aggregate->prepared;
    if (!wr_margins_get(&((histogram *)state)->margins, in)) return true;
    uint64_t *counts = counts_of(plan, heap, state);
    if (!counts) return false;
    for (size_t at = 0; at < plan->sketch.size; at++) counts[at] = (uint64_t)wr_get_row_count(in);
    return true;
}

static void width_release(WR_SPARE const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    wr_heap_free(heap, ((histogram *)state)->counts);
}

WR_UPDATE_KERNEL(width_update, add_row)
WR_MERGE_KERNEL(width_merge, unite)

static bool refuse_range(wr_binding *binding, const char *problem) {
    wr_error *err = binding->builder->err;
    wr_error_set(err, WR_BAD_SCRIPT, "histogram's %s", problem);
    wr_error_hint(err, "histogram(x, 0, 100, 10) has ten buckets from 0 up to 100. If the range "
                       "is not known, use histogram_equi_height(x, 10).");
    return false;
}

static bool read_bound(wr_binding *binding, uint32_t at, bool is_time, double *out) {
    const wr_expr *bound =
        is_time ? wr_expr_coerce(binding->builder, binding->args[at], binding->inputs[0]->type)
                : wr_binding_double(binding, binding->args[at]);
    if (!bound) return false;
    if (bound->kind != WR_EXPR_CONSTANT || bound->constant.null)
        return refuse_range(binding, "lo and hi must be constants, and not NULL");
    *out = wr_axis_position(bound->type.kind, &bound->constant.as);
    return true;
}

static bool lay_edges(wr_binding *binding, width_plan *plan) {
    const wr_kind kind = wr_sketch_kind(binding->out);
    const bool is_time = kind == WR_TIMESTAMP || kind == WR_INTERVAL;
    const uint32_t count = plan->sketch.size;
    double low, high;
    if (!read_bound(binding, 1, is_time, &low) || !read_bound(binding, 2, is_time, &high))
        return false;
    if (!(low < high)) return refuse_range(binding, "lo must be less than its hi");
    if (!isfinite((high - low) * count)) return refuse_range(binding, "range is too wide");
    double *edges = WR_NEW(binding->builder->arena, double, (size_t)count + 1);
    if (!edges) return wr_binding_no_memory(binding);
    plan->edges = edges;
    plan->buckets_per_unit = count / (high - low);
    edges[0] = low;
    for (uint32_t at = 1; at <= count; at++) {
        const double edge = low + (high - low) * at / count;
        edges[at] = at == count ? high : is_time ? ceil(edge) : edge;
        if (edges[at] <= edges[at - 1] || !isfinite(plan->buckets_per_unit))
            return refuse_range(binding, "range is too narrow for so many buckets");
    }
    return true;
}

bool wr_bind_equi_width(wr_binding *binding) {
    static const wr_aggregate_function function = {.update = width_update,
                                                   .merge = width_merge,
                                                   .finish = width_finish,
                                                   .put = width_put,
                                                   .get = width_get,
                                                   .release = width_release};
    width_plan plan = {.sketch = {.feed = feed, .variant = WR_EQUI_WIDTH}};
    return wr_binding_add(binding, wr_histogram_input(binding)) &&
           wr_sketch_read_size(binding, 3, "buckets", BUCKETS_MAX, &plan.sketch.size) &&
           lay_edges(binding, &plan) && wr_binding_prepare(binding, &plan, sizeof plan) &&
           wr_sketch_use(binding, &function, WR_TYPE(WR_JSON), sizeof(histogram));
}
