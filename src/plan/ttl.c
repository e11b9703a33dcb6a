#include "plan/ttl.h"

#include "data/parse.h"
#include "plan/describe.h"
#include "plan/group_promises.h"
#include "plan/promises.h"

static bool read_ttl(wr_str text, wr_ttl *out) {
    *out = (wr_ttl){0};
    if (wr_name_equal(text, WR_STR("default"))) return true;
    if (wr_parse_bigint(text, &out->ticks)) return out->ticks >= 0;
    double bare;
    wr_interval interval;
    if (wr_parse_double(text, &bare) || !wr_parse_interval(text, &interval) || interval.months)
        return false;
    const wr_i128 span = wr_interval_span(interval);
    *out = (wr_ttl){(int64_t)WR_MIN(span, WR_LENGTH_MAX), true};
    return span >= 0;
}

bool wr_bind_ttl(wr_binder *b, wr_catalog catalog) {
    wr_planner *p = b->p;
    wr_str text;
    p->ttl = (wr_ttl){0};
    if (!catalog.state_ttl) return true;
    if (!wr_bind_text(p, catalog.state_ttl, &text)) return false;
    if (read_ttl(wr_str_trim(text), &p->ttl)) return true;
    return WR_REFUSE(p, catalog.state_ttl->at,
                     "Give a duration of weeks or less, such as '1 day'; a whole number, for a "
                     "stream whose time is a BIGINT; or DEFAULT, to keep state for ever.",
                     "state_ttl cannot be %s", wr_quote(text).text);
}

// ---- Stream time

static bool is_stateless(const wr_rel *node) {
    return wr_rel_maps_rows(node) || node->kind == WR_REL_JUDGE || node->kind == WR_REL_UNION ||
           node->kind == WR_REL_UNNEST || node->kind == WR_REL_EXPAND ||
           node->kind == WR_REL_GUARD || node->kind == WR_REL_SPELL || node->kind == WR_REL_SINK;
}

// Whether any source above the node has a watermark to measure the time to live by.
static bool keep_times_above(wr_planner *p, const wr_rel *node, wr_ttl ttl) {
    p->work++;
    for (size_t i = 0; node->kind == WR_REL_SOURCE && i < node->made.count; i++) {
        wr_column *column = node->made.items[i];
        if (column->source.watermark && ttl.is_duration == (column->type.kind != WR_BIGINT))
            return (column->source.tells_time = true);
    }
    bool found = false;
    for (size_t i = 0; i < node->inputs.count; i++)
        found |= keep_times_above(p, node->inputs.items[i], ttl);
    return found;
}

bool wr_keep_stream_times(wr_planner *p, const wr_rels *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        wr_rel *node = nodes->items[i];
        if (!node->ttl.ticks || !node->inputs.count || is_stateless(node)) continue;
        node->has_stream_time = keep_times_above(p, node, node->ttl);
        if (!wr_planner_spend(p, 1)) return false;
    }
    return true;
}

// ---- Lowering

static uint32_t evictable_keys(const wr_planner *p, const wr_step_request *request) {
    const wr_rel *node = request->node;
    if (!node->ttl.ticks || !request->op || !request->op->evict || node->change == WR_TIMED)
        return 0;
    if (node->kind == WR_REL_SETTLE || (node->window && node->window->kind != WR_BY_ROWS)) return 0;
    if (node->kind == WR_REL_GROUP && wr_group_keyed_time(p, node)) return 0;
    if (request->keys_in_one_lane) return request->keys_in_one_lane;
    // A grouping may keep its keys in one lane.
    return node->kind == WR_REL_GROUP ? (uint32_t)node->operands.count
                                      : request->op->key_count(request->spec);
}

// The name of a watermark PER key in a source below the node, or NULL.
static const char *find_keyed_watermark(const wr_rel *node) {
    for (size_t i = 0; i < node->promises.count; i++) {
        if (node->promises.items[i].time) return node->promises.items[i].name;
    }
    const char *name = NULL;
    for (size_t i = 0; !name && i < node->inputs.count; i++)
        name = find_keyed_watermark(node->inputs.items[i]);
    return name;
}

static bool refuse_timeless(wr_planner *p, const wr_rel *node) {
    const char *keyed = find_keyed_watermark(node);
    if (keyed)
        return WR_REFUSE(p, node->at,
                         "Declare another WATERMARK without PER, or give the stream the wall "
                         "clock's time with a column: arrived AS arrival_time().",
                         "state_ttl needs one time for the whole stream, but %s gives each key a "
                         "time of its own",
                         keyed);
    if (node->ttl.is_duration)
        return WR_REFUSE(
            p, node->at,
            "Declare a WATERMARK on a stream, or give it the wall clock's time with a "
            "column: arrived AS arrival_time(). For a BIGINT time, set a plain number.",
            "state_ttl is a duration, but no input of this statement has a watermark "
            "on a TIMESTAMP or a DATE");
    return WR_REFUSE(p, node->at, "Give it a unit, as in SET state_ttl = '1 day'.",
                     "state_ttl is a plain number, but no input of this statement has a watermark "
                     "on a BIGINT");
}

bool wr_analyse_step(wr_planner *p, const wr_step_request *request, wr_state_report *out,
                     wr_node_plan *planned) {
    const wr_rel *node = request->node;
    const uint32_t keys = evictable_keys(p, request);
    *out = (wr_state_report){.may_evict = keys > 0};
    if (!wr_analyse_state(p, node, out)) return false;
    if (!out->may_evict || out->bound == WR_BOUNDED) return true;
    if (!node->has_stream_time) return refuse_timeless(p, node);

    planned->ttl = node->ttl;
    planned->ttl_key_count = keys;
    wr_buffer text = wr_planner_buffer(p);
    wr_describe_length(&text, "state_ttl, once a key is unseen for ", node->ttl.ticks,
                       node->ttl.is_duration ? WR_TIMESTAMP : WR_BIGINT);
    if (out->bound == WR_BOUNDED_PER_KEY) {
        out->bound = WR_BOUNDED;
        out->would_bound = NULL;
    }
    return (out->freed_by = wr_planner_keep(p, &text));
}

void wr_follow_eviction(const wr_lowered *network, wr_rel *node) {
    node->repeats_keys = node->step != WR_NONE && network->nodes.items[node->step].ttl.ticks;
    for (size_t i = 0; is_stateless(node) && i < node->inputs.count; i++)
        node->repeats_keys |= node->inputs.items[i]->repeats_keys;
    if (!node->repeats_keys) return;
    node->at_end = false;
    if (node->extent == WR_BOUNDED_PER_KEY) node->extent = WR_UNBOUNDED;
}
