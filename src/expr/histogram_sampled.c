// The histograms whose edges depend on the values: equi-height, max-diff and V-optimal. The state
// is a sample of the finite values. Finishing makes a cell of each different one, and joins
// neighbouring cells until they are the buckets.
#include "expr/histogram.h"
#include "expr/sketch_sample.h"

enum { SAMPLE_SIZE = 4096, CELLS_MAX = 256 };

typedef struct {
    wr_sample sample;
    wr_margins margins;
} histogram;

typedef struct {
    double first, last; // of its values
    size_t count;
} cell;

static void absorb(cell *into, cell next) {
    into->last = next.last;
    into->count += next.count;
}

// Joins the cells into at most `wanted` of about equal count, and returns how many. A cell that
// has a whole share stays alone.
static size_t join_evenly(cell *cells, size_t count, size_t total, size_t wanted) {
    size_t made = 0;
    for (size_t at = 0; at < count; made++) {
        const size_t left = wanted - made;
        const double share = (double)total / (double)left;
        cell joined = cells[at++];
        for (; at < count && count - at >= left; at++) {
            const double next = (double)cells[at].count;
            if (left > 1 && (next >= share || (double)joined.count + next / 2 > share)) break;
            absorb(&joined, cells[at]);
        }
        total -= joined.count;
        cells[made] = joined;
    }
    return made;
}

// Where each cell starts, and then where the last ends, on a scale from 0 to about 1.
static void place_cells(const cell *cells, size_t count, double *edges) {
    const double start = cells[0].first / 2, span = cells[count - 1].last / 2 - start;
    for (size_t at = 0; at < count; at++) edges[at] = (cells[at].first / 2 - start) / span;
    edges[count] = 1 + (cells[count - 1].first / 2 - cells[count - 2].last / 2) / span;
}

static double width_of(const double *edges, size_t from, size_t to) {
    return fmax(edges[to] - edges[from], 0x1p-900);
}

// Starts buckets where the density changes most. A change is measured by the rows that joining the
// two cells would misplace, or else noise in the narrowest cells would take all the cuts.
static void cut_at_steps(const cell *cells, const double *edges, size_t count, size_t wanted,
                         bool *starts) {
    double steps[CELLS_MAX] = {0};
    for (size_t at = 1; at < count; at++) {
        const double left = width_of(edges, at - 1, at), right = width_of(edges, at, at + 1);
        steps[at] = fabs((double)cells[at].count * left - (double)cells[at - 1].count * right) /
                    (left + right);
    }
    for (size_t made = 1; made < wanted; made++) {
        size_t best = 0;
        for (size_t at = 1; at < count; at++) {
            if (!starts[at] && (!best || steps[at] > steps[best])) best = at;
        }
        starts[best] = true;
    }
}

// Starts buckets so that the squared error of the density is least, which is when the sum of
// count² / width is greatest. `choices` has a row for each bucket.
static void cut_optimally(const cell *cells, const double *edges, size_t count, size_t wanted,
                          uint8_t (*choices)[CELLS_MAX + 1], bool *starts) {
    double before[CELLS_MAX + 1] = {0}, best[CELLS_MAX + 1] = {0};
    for (size_t end = 1; end <= count; end++) {
        before[end] = before[end - 1] + (double)cells[end - 1].count;
        best[end] = before[end] * before[end] / width_of(edges, 0, end);
    }
    for (size_t bucket = 1; bucket < wanted; bucket++) {
        for (size_t end = count; end > bucket; end--) { // downwards, to read the last round's
            best[end] = -1;
            for (size_t start = bucket; start < end; start++) {
                const double inside = before[end] - before[start];
                const double score = best[start] + inside * inside / width_of(edges, start, end);
                if (score <= best[end]) continue;
                best[end] = score;
                choices[bucket][end] = (uint8_t)start;
            }
        }
    }
    for (size_t bucket = wanted - 1, end = count; bucket > 0; bucket--) {
        end = choices[bucket][end];
        starts[end] = true;
    }
}

// Returns how many buckets the cells have become, or 0 if memory ran out.
static size_t make_buckets(const wr_finishing *call, cell *cells, size_t count, size_t total) {
    const wr_sketch_plan *plan = call->aggregate->prepared;
    if (plan->variant == WR_EQUI_HEIGHT) return join_evenly(cells, count, total, plan->size);
    count = join_evenly(cells, count, total, CELLS_MAX);
    if (count < 2 || count <= plan->size) return count;

    double edges[CELLS_MAX + 1] = {0};
    bool starts[CELLS_MAX] = {true};
    place_cells(cells, count, edges);
    if (plan->variant == WR_MAX_DIFF) {
        cut_at_steps(cells, edges, count, plan->size, starts);
    } else {
        const wr_handle choices = wr_heap_alloc(call->heap, (size_t)plan->size * (CELLS_MAX + 1));
        if (!choices) return 0;
        cut_optimally(cells, edges, count, plan->size, wr_heap_edit(call->heap, choices), starts);
        wr_heap_free(call->heap, choices);
    }
    size_t made = 0;
    for (size_t at = 0; at < count; at++) {
        if (starts[at]) {
            cells[made++] = cells[at];
        } else {
            absorb(&cells[made - 1], cells[at]);
        }
    }
    return made;
}

static size_t make_cells(const wr_value *values, size_t total, cell *cells) {
    size_t count = 0;
    for (size_t at = 0; at < total; at++) {
        const double position = wr_axis_position(values[at].type.kind, &values[at].as);
        if (!count || cells[count - 1].last != position)
            cells[count++] = (cell){position, position, 0};
        cells[count - 1].count++;
    }
    return count;
}

static double just_after(wr_kind kind, double position) {
    const double next = nextafter(position, INFINITY);
    return kind == WR_DOUBLE ? next : fmax(next, position + 1);
}

// The counts are scaled to add up to all the rows, and the ends stretched to take them all in.
static void write_buckets(const wr_aggregate *aggregate, const histogram *self, cell *buckets,
                          size_t count, size_t total, wr_buffer *out) {
    const double least = wr_margins_least(&self->margins),
                 greatest = wr_margins_greatest(&self->margins);
    if (isfinite(least)) buckets[0].first = least;
    if (isfinite(greatest)) buckets[count - 1].last = greatest;
    uint64_t sampled = 0, written = 0;
    for (size_t at = 0; at < count; at++) {
        const cell bucket = buckets[at];
        const bool ends_at_last = at == count - 1 || bucket.first == bucket.last;
        sampled += bucket.count;
        const uint64_t due = (uint64_t)(((wr_u128)sampled * self->sample.seen + total / 2) / total);
        wr_histogram_add(aggregate, bucket.first,
                         ends_at_last ? just_after(wr_sketch_kind(aggregate), bucket.last)
                                      : buckets[at + 1].first,
                         due - written, out);
        written = due;
    }
}

static bool write_sample(const wr_finishing *call, const histogram *self, wr_buffer *out) {
    size_t total, count = 0;
    const wr_handle values = wr_sample_list(call, &self->sample, &total);
    const wr_handle block = values ? wr_heap_alloc(call->heap, total * sizeof(cell)) : 0;
    if (block) {
        cell *cells = wr_heap_edit(call->heap, block);
        count = make_cells(wr_heap_read(call->heap, values), total, cells);
        count = make_buckets(call, cells, count, total);
        if (count && total) write_buckets(call->aggregate, self, cells, count, total, out);
    }
    wr_heap_free(call->heap, values);
    wr_heap_free(call->heap, block);
    return count > 0;
}

static bool write_histogram(const wr_finishing *call, const void *state, wr_buffer *out) {
    const histogram *self = state;
    if (!self->margins.greatest) return true;
    wr_histogram_start(call->aggregate, &self->margins, self->sample.seen, out);
    if (self->sample.seen && !write_sample(call, self, out)) return false;
    wr_histogram_end(out);
    return true;
}

static bool sampled_finish(const wr_finishing *call) {
    return wr_sketch_finish_json(call, write_histogram);
}

// Says whether the value is one for the sample.
static inline bool note(const wr_aggregate *aggregate, histogram *self, const void *slot,
                        int64_t count) {
    const double position = wr_axis_position(wr_sketch_kind(aggregate), slot);
    wr_margins_reach(&self->margins, position);
    if (isfinite(position)) return true;
    *(position < 0 ? &self->margins.below : &self->margins.above) += (uint64_t)count;
    return false;
}

static bool feed(const wr_aggregate *aggregate, wr_heap *heap, void *state, const void *slot,
                 int64_t count) {
    return !note(aggregate, state, slot, count) ||
           wr_sample_feed(aggregate, heap, state, slot, count);
}

static inline bool add_row(WR_STEP_UPDATE) {
    return !note(call->aggregate, state, wr_sketch_slot(call->inputs, row), 1) ||
           wr_sample_add_row(call, state, values, row);
}

static inline bool unite(WR_STEP_MERGE) {
    wr_margins_unite(&((histogram *)into)->margins, &((const histogram *)from)->margins);
    return wr_sample_unite(call, into, from);
}

static void sampled_put(WR_STEP_PUT) {
    if (wr_margins_put(&((const histogram *)state)->margins, out))
        wr_sample_put(aggregate, heap, state, out);
}

static bool sampled_get(WR_STEP_GET) {
    return !wr_margins_get(&((histogram *)state)->margins, in) ||
           wr_sample_get(aggregate, heap, state, in, scratch);
}

WR_UPDATE_KERNEL(sampled_update, add_row)
WR_MERGE_KERNEL(sampled_merge, unite)

bool wr_bind_sampled_histogram(wr_binding *binding) {
    static const wr_aggregate_function function = {.update = sampled_update,
                                                   .merge = sampled_merge,
                                                   .finish = sampled_finish,
                                                   .put = sampled_put,
                                                   .get = sampled_get,
                                                   .release = wr_sample_release};
    wr_sample_plan plan = {{.feed = feed, .variant = binding->variant}, SAMPLE_SIZE};
    return wr_binding_add(binding, wr_histogram_input(binding)) &&
           wr_sketch_read_size(binding, 1, "buckets", CELLS_MAX, &plan.sketch.size) &&
           wr_sample_bind(binding, &plan) &&
           wr_sketch_use(binding, &function, WR_TYPE(WR_JSON), sizeof(histogram));
}
