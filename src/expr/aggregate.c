// The aggregate functions by name, and what they share in binding and finishing.
#include "expr/aggregate_quantile.h"
#include "expr/extension.h"
#include "expr/sketch.h"

typedef enum {
    DISTINCT_WRAPPED, // the function is fed from a set
    DISTINCT_COUNTED, // the set's size is the result
    DISTINCT_ITS_OWN, // the function sees to it, or repeats change nothing
} distinct_rule;

typedef struct {
    const char *name;
    const char *parameters;
    uint32_t least_args, most_args;
    bool (*bind)(wr_binding *binding);
    bool (*reverse)(wr_binding *binding);
    int variant;
    distinct_rule distinct;
    wr_aggregate_order order;
} definition;

#define WRAPPED DISTINCT_WRAPPED, WR_ORDER_NONE
#define UNORDERED DISTINCT_ITS_OWN, WR_ORDER_NONE
#define ORDERED(order) DISTINCT_ITS_OWN, order
#define SAMPLED(kind)                                                                              \
    "x, buckets", 2, 2, wr_bind_sampled_histogram, wr_reverse_sketch, kind, DISTINCT_WRAPPED,      \
        WR_ORDER_LIST

static const definition definitions[] = {
    {"count", "x", 0, 1, wr_bind_count, wr_reverse_count, 0, DISTINCT_COUNTED, WR_ORDER_NONE},
    {"sum", "x", 1, 1, wr_bind_sum, wr_reverse_sum, 0, WRAPPED},
    {"avg", "x", 1, 1, wr_bind_avg, wr_reverse_avg, 0, WRAPPED},
    {"min", "x", 1, 1, wr_bind_extreme, wr_reverse_extreme, WR_LEAST, UNORDERED},
    {"max", "x", 1, 1, wr_bind_extreme, wr_reverse_extreme, WR_GREATEST, UNORDERED},
    {"bool_and", "condition", 1, 1, wr_bind_boolean_extreme, wr_reverse_extreme, WR_LEAST,
     UNORDERED},
    {"bool_or", "condition", 1, 1, wr_bind_boolean_extreme, wr_reverse_extreme, WR_GREATEST,
     UNORDERED},
    {"stddev", "x", 1, 1, wr_bind_spread, wr_reverse_moments, WR_SPREAD_OF_SAMPLE | WR_SPREAD_ROOT,
     WRAPPED},
    {"stddev_samp", "x", 1, 1, wr_bind_spread, wr_reverse_moments,
     WR_SPREAD_OF_SAMPLE | WR_SPREAD_ROOT, WRAPPED},
    {"stddev_pop", "x", 1, 1, wr_bind_spread, wr_reverse_moments, WR_SPREAD_ROOT, WRAPPED},
    {"variance", "x", 1, 1, wr_bind_spread, wr_reverse_moments, WR_SPREAD_OF_SAMPLE, WRAPPED},
    {"var_samp", "x", 1, 1, wr_bind_spread, wr_reverse_moments, WR_SPREAD_OF_SAMPLE, WRAPPED},
    {"var_pop", "x", 1, 1, wr_bind_spread, wr_reverse_moments, 0, WRAPPED},
    {"corr", "y, x", 2, 2, wr_bind_corr, wr_reverse_moments, 0, WRAPPED},
    {"median", "x", 1, 1, wr_bind_quantile, wr_reverse_quantile, 0, WRAPPED},
    {"percentile_cont", "x, fraction", 2, 2, wr_bind_quantile, wr_reverse_quantile, 0, WRAPPED},
    {"arg_min", "x, by", 2, 2, wr_bind_arg_extreme, wr_reverse_pick, WR_LEAST,
     ORDERED(WR_ORDER_TIES)},
    {"arg_max", "x, by", 2, 2, wr_bind_arg_extreme, wr_reverse_pick, WR_GREATEST,
     ORDERED(WR_ORDER_TIES)},
    {"first", "x", 1, 1, wr_bind_first_or_last, wr_reverse_pick, WR_LEAST, ORDERED(WR_ORDER_TIME)},
    {"last", "x", 1, 1, wr_bind_first_or_last, wr_reverse_pick, WR_GREATEST,
     ORDERED(WR_ORDER_TIME)},
    {"string_agg", "x, separator", 1, 2, wr_bind_string_agg, wr_reverse_list, 0,
     ORDERED(WR_ORDER_LIST)},
    {"array_agg", "x", 1, 1, wr_bind_array_agg, wr_reverse_list, 0, ORDERED(WR_ORDER_LIST)},
    {"merge_agg", "doc, template", 1, 2, wr_bind_merge_agg, wr_reverse_list, 0,
     ORDERED(WR_ORDER_TIME)},
    {"approx_count_distinct", "x", 1, 1, wr_bind_approx_count, wr_reverse_approx_count, 0,
     UNORDERED},
    {"approx_quantile", "x, fraction", 2, 2, wr_bind_approx_quantile, wr_reverse_quantile,
     WR_APPROXIMATE, WRAPPED},
    {"approx_top_k", "x, k", 2, 2, wr_bind_top_k, wr_reverse_sketch, WR_TOP_VALUES, UNORDERED},
    {"approx_top_k_counts", "x, k", 2, 2, wr_bind_top_k, wr_reverse_sketch, WR_TOP_COUNTS,
     UNORDERED},
    {"reservoir_sample", "x, n", 2, 2, wr_bind_reservoir, wr_reverse_sketch, 0,
     ORDERED(WR_ORDER_LIST)},
    {"histogram", "x, lo, hi, buckets", 4, 4, wr_bind_equi_width, wr_reverse_sketch, 0, WRAPPED},
    {"histogram_equi_height", SAMPLED(WR_EQUI_HEIGHT)},
    {"histogram_max_diff", SAMPLED(WR_MAX_DIFF)},
    {"histogram_v_optimal", SAMPLED(WR_V_OPTIMAL)},
    {"$rows", "x, ...", 0, UINT32_MAX, wr_bind_rows, NULL, 0, ORDERED(WR_ORDER_LIST)},
};

// What PostgreSQL, DuckDB and Flink also call them.
static const char *const synonyms[][2] = {
    {"any_value", "first"}, {"argmax", "arg_max"},     {"argmin", "arg_min"},
    {"every", "bool_and"},  {"json_agg", "array_agg"}, {"jsonb_agg", "array_agg"},
    {"list", "array_agg"},  {"listagg", "string_agg"}, {"max_by", "arg_max"},
    {"mean", "avg"},        {"min_by", "arg_min"},     {"quantile_cont", "percentile_cont"},
};

static const definition *find_definition(wr_str name) {
    for (size_t at = 0; at < WR_COUNT(synonyms); at++) {
        if (wr_name_equal(name, wr_str_of(synonyms[at][0]))) name = wr_str_of(synonyms[at][1]);
    }
    for (size_t at = 0; at < WR_COUNT(definitions); at++) {
        if (wr_name_equal(name, wr_str_of(definitions[at].name))) return &definitions[at];
    }
    return NULL;
}

bool wr_aggregate_find(wr_str name, wr_aggregate_order *order) {
    const definition *found = find_definition(name);
    if (found) *order = found->order;
    return found != NULL;
}

bool wr_aggregate_is_sketch(const wr_aggregate *aggregate) {
    const definition *found = find_definition(wr_str_of(aggregate->name));
    return found && (found->reverse == wr_reverse_sketch || found->bind == wr_bind_approx_count ||
                     found->bind == wr_bind_approx_quantile);
}

bool wr_aggregate_samples(const wr_aggregate *aggregate) {
    const definition *found = find_definition(wr_str_of(aggregate->name));
    return found && (found->bind == wr_bind_reservoir || found->bind == wr_bind_sampled_histogram);
}

void wr_aggregate_suggest(wr_suggestion *suggestion) {
    for (size_t at = 0; at < WR_COUNT(definitions); at++) {
        const definition *candidate = &definitions[at];
        if (candidate->name[0] != '$') wr_suggestion_offer(suggestion, wr_str_of(candidate->name));
    }
}

static wr_status check_request(const definition *found, const wr_aggregate_request *request,
                               wr_error *err) {
    if (!found) {
        wr_suggestion suggestion = {.wanted = request->name};
        wr_aggregate_suggest(&suggestion);
        wr_error_set(err, WR_BAD_SCRIPT, "there is no aggregate %s", wr_quote(request->name).text);
        wr_error_suggest(err, &suggestion);
    } else if (request->arg_count < found->least_args || request->arg_count > found->most_args) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s cannot take %" PRIu32 " argument%s", found->name,
                     request->arg_count, request->arg_count == 1 ? "" : "s");
        wr_error_hint(err, "Write %s(%s).", found->name, found->parameters);
    } else if (request->distinct && request->arg_count == 0) {
        wr_error_set(err, WR_BAD_SCRIPT, "DISTINCT needs a value to compare");
        wr_error_hint(err, "Write %s(DISTINCT x).", found->name);
    } else {
        return WR_OK;
    }
    return WR_BAD_SCRIPT;
}

static const wr_aggregate *bind(wr_expr_builder *builder, const wr_aggregate_request *request,
                                bool reversible) {
    for (uint32_t at = 0; at < request->arg_count; at++) {
        if (!request->args[at]) return NULL;
    }
    if (wr_extensions_function_kind(builder->extensions, request->name))
        return wr_extension_bind_aggregate(builder, request, reversible);
    const definition *found = find_definition(request->name);
    if (check_request(found, request, builder->err) != WR_OK) return NULL;

    wr_binding binding = {
        .builder = builder,
        .request = request,
        .args = request->args,
        .variant = found->variant,
        .out = WR_NEW(builder->arena, wr_aggregate, 1),
        .inputs = WR_NEW(builder->arena, const wr_expr *, (size_t)request->arg_count + 2)};
    if (!binding.out || !binding.inputs) {
        wr_binding_no_memory(&binding);
        return NULL;
    }
    *binding.out = (wr_aggregate){.name = found->name, .inputs = binding.inputs};
    if (!found->bind(&binding) || (reversible && !found->reverse(&binding))) return NULL;
    if (!request->distinct || found->distinct == DISTINCT_ITS_OWN) return binding.out;
    const bool ok = reversible ? wr_reverse_distinct(&binding)
                               : wr_bind_distinct(&binding, found->distinct == DISTINCT_COUNTED);
    return ok ? binding.out : NULL;
}

const wr_aggregate *wr_aggregate_bind(wr_expr_builder *builder,
                                      const wr_aggregate_request *request) {
    return bind(builder, request, false);
}

const wr_aggregate *wr_aggregate_bind_reversible(wr_expr_builder *builder,
                                                 const wr_aggregate_request *request) {
    return bind(builder, request, true);
}

bool wr_binding_add(wr_binding *binding, const wr_expr *input) {
    if (input) binding->inputs[binding->out->input_count++] = input;
    return input != NULL;
}

static bool fits_pair(const wr_order_term *term) {
    return wr_kind_is_i64(term->expr->type.kind) && !term->descending && !term->nulls_first;
}

bool wr_binding_add_order(wr_binding *binding) {
    const wr_order_term *terms = binding->request->order;
    uint32_t count = binding->request->order_count;
    if (count == 0) return true;
    binding->out->has_order = true;
    const wr_order_term *last = &terms[count - 1];
    if (count <= 2 && fits_pair(terms) && fits_pair(last))
        return wr_binding_add(binding,
                              wr_expr_sort_pair(binding->builder, terms->expr, last->expr));
    return wr_binding_add(binding, wr_expr_sort_key(binding->builder, terms, count));
}

const wr_expr *wr_binding_settle(wr_binding *binding, const wr_expr *arg, wr_kind kind) {
    if (!arg->flexible && arg->type.kind != WR_NULL) return arg;
    return wr_expr_coerce(binding->builder, arg, WR_TYPE(kind));
}

const wr_expr *wr_binding_double(wr_binding *binding, const wr_expr *arg) {
    wr_kind kind = arg->type.kind;
    if (arg->flexible || kind == WR_NULL || kind == WR_BIGINT || kind == WR_DOUBLE ||
        kind == WR_DECIMAL)
        return wr_expr_coerce(binding->builder, arg, WR_TYPE(WR_DOUBLE));
    wr_binding_refuse(binding, arg, "a number");
    return NULL;
}

const wr_expr *wr_binding_comparable(wr_binding *binding, const wr_expr *arg) {
    if (!wr_expr_is_path(arg) && arg->type.kind != WR_JSON)
        return wr_binding_settle(binding, arg, WR_TEXT);
    wr_error *err = binding->builder->err;
    wr_error_set(err, WR_BAD_SCRIPT, "%s cannot tell whether to compare JSON as numbers or as text",
                 binding->out->name);
    wr_error_hint(err, "Add a cast, such as a.b::DOUBLE or a.b::TEXT.");
    return NULL;
}

bool wr_binding_refuse(wr_binding *binding, const wr_expr *arg, const char *wanted) {
    wr_error *err = binding->builder->err;
    wr_error_set(err, WR_BAD_SCRIPT, "%s needs %s, not %s", binding->out->name, wanted,
                 wr_type_name(arg->type).text);
    wr_error_hint(err, "Convert the value with CAST(x AS type), or declare the column's type.");
    return false;
}

bool wr_binding_no_memory(wr_binding *binding) {
    wr_error_no_memory(binding->builder->err);
    return false;
}

bool wr_binding_prepare(wr_binding *binding, const void *plan, size_t size) {
    binding->out->prepared = wr_arena_copy(binding->builder->arena, plan, size);
    return binding->out->prepared || wr_binding_no_memory(binding);
}

bool wr_binding_use(wr_binding *binding, const wr_aggregate_function *function, wr_type result,
                    size_t state_size) {
    assert(state_size % 8 == 0 && function->put && function->get);
    wr_aggregate *out = binding->out;
    out->function = function;
    out->result = result;
    out->state_size = (uint32_t)state_size;
    out->uses_heap = out->grows = function->release != NULL;
    return true;
}

bool wr_aggregate_update(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                         const wr_vector *inputs, const uint32_t *rows, uint32_t count) {
    return aggregate->function->update(
        &(wr_updating){aggregate, heap, states, count, inputs, rows});
}

bool wr_aggregate_merge(const wr_aggregate *aggregate, wr_heap *heap, wr_states into,
                        wr_states from, uint32_t count) {
    return aggregate->function->merge(&(wr_merging){aggregate, heap, into, from, count});
}

bool wr_aggregate_finish(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                         uint32_t count, wr_arena *arena, wr_vector *out, wr_failures *failures) {
    return wr_vector_init(out, aggregate->result, count, arena) &&
           aggregate->function->finish(
               &(wr_finishing){aggregate, heap, states, count, arena, out, failures});
}

void wr_aggregate_release(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                          uint32_t count) {
    for (uint32_t at = 0; aggregate->uses_heap && at < count; at++) {
        void *state = wr_state_at(states, at);
        aggregate->function->release(aggregate, heap, state);
        memset(state, 0, aggregate->state_size);
    }
}

bool wr_finish_null(const wr_finishing *call, uint32_t row) {
    size_t width = wr_kind_width(call->out->type.kind);
    memset((char *)call->out->values + row * width, 0, width);
    return wr_vector_set_null(call->out, row, call->count, call->arena);
}

bool wr_finish_out_of_range(const wr_finishing *call, uint32_t row) {
    const char *message =
        wr_arena_printf(call->arena, "the result of %s is out of range for %s",
                        call->aggregate->name, wr_type_name(call->out->type).text);
    return message && wr_failures_add(call->failures, row, message, call->count, call->arena) &&
           wr_finish_null(call, row);
}

static inline bool append_pile(const wr_merging *call, void *into, const void *from) {
    wr_pile *pile = into;
    const wr_pile *other = from;
    if (other->size == 0) return true;
    char *end = wr_pile_reserve(call->heap, pile, other->size);
    if (!end) return false;
    memcpy(end, wr_heap_read(call->heap, other->block), other->size);
    pile->size += other->size;
    return true;
}

bool wr_piles_merge(const wr_merging *call) {
    return wr_merge_each(call, append_pile);
}

size_t wr_pile_bulk(const void *state) {
    return ((const wr_pile *)state)->size;
}

void wr_pile_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    (void)aggregate;
    wr_heap_free(heap, ((wr_pile *)state)->block);
}
