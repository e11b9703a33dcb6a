// What a union promises. That takes state and one lane, so it does so only on demand.
#include "ops/union.h"
#include "plan/join.h"
#include "plan/promises_met.h"

// A union's `detail`, if it could promise anything.
typedef struct {
    wr_promises *given; // by each input, of the union's columns
    wr_promises offered;
} union_promises;

// ---- Finding them

static bool translate(wr_planner *p, const wr_rel *node, size_t input, const wr_promise *promise,
                      wr_promises *out) {
    wr_promise own = wr_promise_without_columns(promise);
    for (size_t i = 0; i < node->made.count; i++) {
        wr_column *column = node->made.items[i];
        const wr_parts part = wr_promise_part(p, promise, column->branches[input]);
        if (part && !WR_ADD(p, &own.columns, (wr_promised_column){column, part})) return false;
    }
    const bool is_left = own.names_all ? wr_promise_is_whole(&own) : own.columns.count > 0;
    return wr_planner_spend(p, node->made.count) && (!is_left || WR_ADD(p, out, own));
}

static bool gather(wr_planner *p, const wr_rel *node, wr_promises *given) {
    for (size_t input = 0; input < node->inputs.count; input++) {
        wr_promises own;
        if (wr_rel_is_table(node->inputs.items[input])) continue;
        if (!wr_rel_promises(p, node->inputs.items[input], &own)) return false;
        for (size_t i = 0; i < own.count; i++) {
            if (!translate(p, node, input, &own.items[i], &given[input])) return false;
        }
    }
    return true;
}

// Beside a watermark PER key, that of a whole stream is one for every key.
static bool add_watermarks(wr_planner *p, const wr_rel *node, wr_column *time, wr_promises *given) {
    bool is_keyed = false;
    for (size_t input = 0; input < node->inputs.count; input++)
        is_keyed |= wr_promises_keyed_time(p, &given[input], time) != NULL;
    for (size_t input = 0; is_keyed && input < node->inputs.count; input++) {
        const wr_timing timing = wr_rel_timing(p, node->inputs.items[input], time->branches[input]);
        wr_promise promise;
        if (!timing) continue;
        if (!wr_promise_of_watermark(p, time, &promise)) return false;
        promise.is_stamped = timing == WR_STAMPED;
        if (!WR_ADD(p, &given[input], promise)) return false;
    }
    return true;
}

static bool meet_all(wr_planner *p, const wr_promises *given, wr_promises *common) {
    const wr_promises so_far = *common;
    *common = (wr_promises){0};
    for (size_t i = 0; i < so_far.count * given->count; i++) {
        wr_promise both;
        if (!wr_promises_meet(p, &so_far.items[i / given->count], &given->items[i % given->count],
                              &both) ||
            !wr_promises_add_new(p, common, &both))
            return false;
    }
    return true;
}

static bool find_common(wr_planner *p, const wr_rel *node, const wr_promises *given,
                        wr_promises *out) {
    wr_promises common = {0};
    const wr_rel *awaited = NULL;
    bool is_first = true;
    for (size_t input = 0; input < node->inputs.count; input++) {
        const wr_rel *rows = node->inputs.items[input];
        if (!given[input].count) {
            if (!wr_rel_will_end(rows) && !wr_rel_is_table(rows)) return true;
            if (!awaited || !wr_rel_is_table(rows)) awaited = rows;
            continue;
        }
        if (is_first) common = given[input];
        if (!is_first && !meet_all(p, &given[input], &common)) return false;
        is_first = false;
    }
    for (size_t i = 0; i < common.count; i++) {
        wr_promise promise = common.items[i];
        if ((awaited && !wr_promise_await_end(p, &promise, awaited)) ||
            !wr_promises_add_new(p, out, &promise))
            return false;
    }
    return true;
}

// Whether an input's promise can give patterns that name only the columns of the union's.
static bool adds_to(const wr_promise *given, const wr_promise *offered) {
    wr_parts parts = 0;
    for (size_t i = 0; i < given->columns.count; i++) {
        if (wr_promise_own_part(offered, given->columns.items[i].column))
            parts |= given->columns.items[i].part;
    }
    return (given->names_all ? parts == given->all : parts != 0) && (!given->time || offered->time);
}

// Notes what it rests on in one input, and returns whether a row there breaks that.
static const wr_expr *rest_on(wr_planner *p, const wr_promises *given, wr_promise *offered,
                              wr_str *name) {
    const wr_expr *broken = NULL;
    for (const wr_promise *own = given->items; own && own < given->items + given->count; own++) {
        if (!adds_to(own, offered)) continue;
        if (own->demand && !WR_ADD(p, &offered->demand->passed_to, own->demand)) return NULL;
        if (!own->broken) continue;
        const wr_str its = wr_column_name(p, own->broken);
        *name =
            !name->size || wr_str_equal(*name, its) ? its : WR_STR("$breaks its stream's promise");
        if (!(broken = broken ? WR_CALL(p, "or", broken, own->broken->ref) : own->broken->ref))
            return NULL;
    }
    return broken ? broken : wr_planner_boolean(p, false);
}

static bool offer(wr_planner *p, wr_rel *node, const wr_promises *given, wr_promise *offered) {
    const wr_expr **values = WR_MAKE(p, const wr_expr *, node->inputs.count);
    wr_column **branches = WR_MAKE(p, wr_column *, node->inputs.count);
    if (!values || !branches || !(offered->demand = WR_MAKE(p, wr_demand, 1))) return false;
    wr_str name = {0};
    for (size_t input = 0; input < node->inputs.count; input++) {
        if (!(values[input] = rest_on(p, &given[input], offered, &name))) return false;
    }
    offered->broken = NULL;
    for (size_t input = 0; name.size && input < node->inputs.count; input++) {
        branches[input] = wr_rel_compute(p, &node->inputs.items[input], values[input], name);
        if (!branches[input]) return false;
    }
    return !name.size || (offered->broken = wr_rel_union_column(p, node, name, branches));
}

bool wr_union_find_promises(wr_planner *p, wr_rel *node) {
    if (!node->is_punctuated || node->change == WR_TIMED) return true;
    union_promises *own = node->detail = WR_MAKE(p, union_promises, 1);
    if (!own || !(own->given = WR_MAKE(p, wr_promises, node->inputs.count)) ||
        !gather(p, node, own->given))
        return false;
    for (size_t i = 0; i < node->made.count; i++) {
        if (!add_watermarks(p, node, node->made.items[i], own->given)) return false;
    }
    if (!find_common(p, node, own->given, &own->offered)) return false;
    for (size_t i = 0; i < own->offered.count; i++) {
        if (!offer(p, node, own->given, &own->offered.items[i])) return false;
    }
    return true;
}

bool wr_union_promises(wr_planner *p, const wr_rel *node, wr_promises *out) {
    const union_promises *own = node->detail;
    for (size_t i = 0; own && i < own->offered.count; i++) {
        if (!WR_ADD(p, out, own->offered.items[i])) return false;
    }
    return true;
}

// ---- Lowering

static void mark_columns(const wr_rel *node, const wr_promise *given, const wr_promise *offered,
                         bool *promised, bool *promises_watermark) {
    const bool is_watermark = given->time && given->time == given->all;
    for (size_t i = 0; i < node->needed.count; i++) {
        const wr_column *column = node->needed.items[i];
        if (wr_promise_own_part(given, column) && wr_promise_own_part(offered, column))
            (is_watermark ? promises_watermark : promised)[i] = true;
    }
}

bool wr_union_lower_promises(wr_planner *p, wr_rel *node, wr_union_spec *spec,
                             wr_step_request *step) {
    const union_promises *own = node->detail;
    for (size_t i = 0; own && i < own->offered.count; i++) {
        const wr_promise *offered = &own->offered.items[i];
        if (offered->demand->is_made && !WR_ADD(p, &node->promises, *offered)) return false;
    }
    if (!own || !node->promises.count) return true;
    const size_t width = node->needed.count;
    bool *promised = WR_MAKE(p, bool, node->inputs.count *width);
    bool *promises_watermark = WR_MAKE(p, bool, node->inputs.count *width);
    bool *takes_keyed_time = WR_MAKE(p, bool, node->inputs.count);
    if (!promised || !promises_watermark || !takes_keyed_time) return false;
    for (size_t input = 0; input < node->inputs.count; input++) {
        const wr_promises *given = &own->given[input];
        for (size_t i = 0; i < given->count * node->promises.count; i++) {
            const wr_promise *from = &given->items[i % given->count];
            const wr_promise *to = &node->promises.items[i / given->count];
            if (!adds_to(from, to)) continue;
            takes_keyed_time[input] |= from->time != 0;
            mark_columns(node, from, to, promised + input * width,
                         promises_watermark + input * width);
        }
    }
    spec->promised = promised;
    spec->promises_watermark = promises_watermark;
    spec->takes_keyed_time = takes_keyed_time;
    step->op = &wr_meeting_union_op;
    return true;
}

static bool is_even(const wr_rel *node, const wr_promise *offered) {
    const union_promises *own = node->detail;
    for (size_t input = 0; input < node->inputs.count; input++) {
        const wr_promises *given = &own->given[input];
        for (size_t i = 0; i < given->count; i++) {
            if (adds_to(&given->items[i], offered) &&
                !wr_promises_are_even(&given->items[i], offered))
                return false;
        }
    }
    return !offered->time;
}

bool wr_union_analyse(const wr_rel *node, wr_state_report *out) {
    if (!node->promises.count) return true;
    out->holds = "the punctuations that only some inputs have given";
    out->freed_by = "those of the other inputs, or their end";
    for (size_t i = 0; i < node->promises.count; i++) {
        if (is_even(node, &node->promises.items[i])) continue;
        out->bound = WR_BOUNDED_PER_KEY;
        out->would_bound = "Declare PUNCTUATED ON the same columns for every input.";
    }
    return true;
}
