#include "plan/arrange.h"

#include "base/hash.h"
#include "plan/horizon.h"
#include "plan/identity.h"
#include "plan/join.h"
#include "plan/over.h"
#include "plan/rewrite.h"

// A node's lists. For a call it has the result, and for a join's key, the left column.
typedef struct {
    wr_columns lists[WR_LIST_COUNT];
} arrangement;

// ---- As it stands

static bool carries_columns(const wr_rel *node) {
    switch (node->kind) {
    case WR_REL_COLLECT:
    case WR_REL_SORT:
    case WR_REL_BSORT:
    case WR_REL_OVER:
    case WR_REL_TOP:
    case WR_REL_APPLY:
    case WR_REL_SETTLE:
    case WR_REL_HOLD: return true;
    case WR_REL_JOIN: return wr_join_of(node)->lookup;
    default: return false;
    }
}

static bool is_arranged(const wr_rel *node) {
    if (node->kind == WR_REL_JOIN) return !wr_rel_only_looks_up(node);
    return node->kind == WR_REL_GROUP || carries_columns(node);
}

static bool is_carried(const wr_rel *node, const wr_column *column) {
    if (!carries_columns(node)) return false;
    if (node->kind == WR_REL_COLLECT && wr_columns_hold(&node->operands, column)) return false;
    return node->kind == WR_REL_JOIN || !wr_rel_makes(node, column);
}

static bool list_own(wr_planner *p, const wr_rel *node, const wr_columns *needed,
                     arrangement *out) {
    *out = (arrangement){0};
    if (wr_rel_has_keys(node)) out->lists[WR_LIST_KEYS] = node->operands;
    if (node->kind == WR_REL_OVER) out->lists[WR_LIST_CALLS] = node->made;
    for (size_t i = 0; node->kind == WR_REL_GROUP && i < node->calls.count; i++) {
        if (!WR_ADD(p, &out->lists[WR_LIST_CALLS], node->calls.items[i].result)) return false;
    }
    for (size_t i = 0; i < needed->count; i++) {
        if (is_carried(node, needed->items[i]) &&
            !WR_ADD(p, &out->lists[WR_LIST_CARRIED], needed->items[i]))
            return false;
    }
    if (node->kind != WR_REL_JOIN) return true;
    out->lists[WR_LIST_KEYS] = wr_join_of(node)->keys[0];
    return wr_columns_read(p, node, 0, needed, &out->lists[WR_LIST_LEFT]) &&
           wr_columns_read(p, node, 1, needed, &out->lists[WR_LIST_RIGHT]);
}

static uint64_t print_in(const wr_rel *node, const arrangement *own, wr_list list, size_t at) {
    const wr_column *column = own->lists[list].items[at];
    if (list >= WR_LIST_CARRIED) return wr_timed_print_of(column);
    return node->kind == WR_REL_JOIN ? wr_join_identify_key(node, at) : wr_print_of(column);
}

static uint64_t digest_of(const wr_rel *node, const arrangement *own) {
    uint64_t digest = 0;
    for (wr_list list = 0; list < WR_LIST_COUNT; list++) {
        for (size_t at = 0; at < own->lists[list].count; at++)
            digest = wr_hash_word(digest, print_in(node, own, list, at));
    }
    return digest;
}

bool wr_note_arrangement(wr_planner *p, const wr_rel *node, const wr_columns *output,
                         wr_memo *memo) {
    if (!is_arranged(node)) return true;
    const bool yields_more = node->kind != WR_REL_COLLECT && node->kind != WR_REL_JOIN;
    arrangement own;
    if (!list_own(p, node, yields_more ? output : &node->needed, &own)) return false;
    for (wr_list list = 0; list < WR_LIST_COUNT; list++) {
        for (size_t at = 0; at < own.lists[list].count; at++) {
            if (!WR_ADD(p, &memo->lists[list], print_in(node, &own, list, at))) return false;
        }
    }
    memo->unarranged = node->unarranged;
    return true;
}

// ---- Fitting a memo

// These two pass over the columns that are in the planner's set.
static wr_column *find_among(wr_planner *p, const wr_columns *columns, uint64_t print) {
    for (size_t i = 0; i < columns->count; i++) {
        wr_column *column = columns->items[i];
        if (wr_timed_print_of(column) == print && !wr_set_has(p, column)) return column;
    }
    return NULL;
}

static wr_column *find_offered(wr_planner *p, const wr_rel *node, uint64_t print) {
    for (;; node = wr_rel_input(node)) {
        wr_column *found = find_among(p, &node->made, print);
        if (!found && node->kind == WR_REL_GROUP) return find_among(p, &node->operands, print);
        if (found || node->kind == WR_REL_SOURCE || node->kind == WR_REL_UNION ||
            node->kind == WR_REL_OBSERVE)
            return found;
    }
}

typedef struct {
    const wr_memo *memo; // NULL if none fits
    arrangement held;    // the columns of its last three lists
    const wr_column *lacking;
} fit;

// Finds the columns of one saved list, and drops the memo unless all that are wanted are there.
static bool fit_list(wr_planner *p, const wr_rel *node, const arrangement *own, wr_list list,
                     fit *f) {
    const wr_prints *saved = &f->memo->lists[list];
    const wr_columns *wanted = &own->lists[list];
    const wr_rel *giver = list == WR_LIST_CARRIED ? node : node->inputs.items[list - WR_LIST_LEFT];
    wr_set_start(p, &f->held.lists[list]);
    for (size_t i = 0; i < saved->count; i++) {
        wr_column *column = find_among(p, wanted, saved->items[i]);
        if (!column) column = find_offered(p, giver, saved->items[i]);
        if (!column) f->memo = NULL;
        if (column && !wr_set_add(p, &f->held.lists[list], column)) return false;
    }
    for (size_t i = 0; !f->lacking && i < wanted->count; i++) {
        if (!wr_set_has(p, wanted->items[i])) f->memo = NULL, f->lacking = wanted->items[i];
    }
    return true;
}

static size_t width_of(const wr_memo *memo) {
    return memo->lists[WR_LIST_CARRIED].count + memo->lists[WR_LIST_LEFT].count +
           memo->lists[WR_LIST_RIGHT].count;
}

// State that is added later is younger, so the same script makes the same choice in every run.
static bool is_better(const wr_memo *a, const wr_memo *b, uint64_t unarranged) {
    if (a->born != b->born) return a->born < b->born;
    if ((a->unarranged == unarranged) != (b->unarranged == unarranged))
        return a->unarranged == unarranged;
    return width_of(a) < width_of(b);
}

static bool find_fit(wr_planner *p, const wr_rel *node, const arrangement *own, fit *best) {
    *best = (fit){0};
    const uint64_t unarranged = digest_of(node, own);
    const wr_list end = node->kind == WR_REL_JOIN ? WR_LIST_COUNT : WR_LIST_LEFT;
    WR_EACH_CANDIDATE(&p->memos_by_meaning, node->meaning, at) {
        fit f = {.memo = &p->memos[at]};
        if (f.memo->meaning != node->meaning ||
            (best->memo && !is_better(f.memo, best->memo, unarranged)))
            continue;
        for (wr_list list = WR_LIST_CARRIED; f.memo && list < end; list++) {
            if (!fit_list(p, node, own, list, &f)) return false;
        }
        if (f.memo || !best->memo) *best = f;
    }
    return true;
}

// ---- Rearranging

// For each place of a saved list, where its item is now. *order is NULL if they have other items.
static bool find_order(wr_planner *p, const wr_rel *node, const arrangement *own, wr_list list,
                       const wr_prints *saved, size_t **order) {
    const size_t count = own->lists[list].count;
    *order = NULL;
    if (count < 2 || count != saved->count) return true;
    size_t *places = WR_MAKE(p, size_t, count);
    bool *taken = WR_MAKE(p, bool, count);
    if (!places || !taken) return false;
    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (at < count && (taken[at] || print_in(node, own, list, at) != saved->items[i])) at++;
        if (at == count) return true;
        taken[places[i] = at] = true;
    }
    *order = places;
    return true;
}

// A copy, since copies of the node share the array.
static void *reordered(wr_planner *p, const void *items, size_t size, const size_t *order,
                       size_t count) {
    char *copy = wr_planner_alloc(p, size * count);
    for (size_t i = 0; copy && i < count; i++)
        memcpy(copy + i * size, (const char *)items + order[i] * size, size);
    return copy;
}

#define REORDER(p, array, order)                                                                   \
    ((array).capacity = (array).count,                                                             \
     (array).items = reordered((p), (array).items, sizeof(__typeof__(*(array).items)), (order),    \
                               (array).count))

static bool reorder_keys(wr_planner *p, wr_rel *node, const size_t *order) {
    if (node->kind != WR_REL_JOIN) return REORDER(p, node->operands, order);
    wr_join *join = node->detail = wr_planner_copy(p, node->detail, sizeof *join);
    return join && REORDER(p, join->keys[0], order) && REORDER(p, join->keys[1], order) &&
           REORDER(p, join->nulls_match, order);
}

static bool reorder_calls(wr_planner *p, wr_rel *node, const size_t *order) {
    if (node->kind == WR_REL_GROUP) return REORDER(p, node->calls, order);
    wr_over *over = node->detail = wr_planner_copy(p, node->detail, sizeof *over);
    return over && REORDER(p, over->calls, order) && REORDER(p, node->made, order);
}

static bool carry_as_held(wr_planner *p, wr_rel *node, const arrangement *held) {
    node->stored[0] = held->lists[WR_LIST_LEFT];
    node->stored[1] = held->lists[WR_LIST_RIGHT];
    const wr_columns needed = node->needed;
    wr_set_start(p, &node->needed);
    return wr_set_add_all(p, &node->needed, &held->lists[WR_LIST_CARRIED]) &&
           wr_set_add_all(p, &node->needed, &needed);
}

// A filter is to drop the rows whose frames new state has not seen whole.
static bool carry_time_of_frames(wr_planner *p, wr_rel *node) {
    if (!p->memos || wr_reach_of_frames(p, node) < 0) return true;
    const wr_columns needed = node->needed;
    wr_set_start(p, &node->needed);
    return wr_set_add_all(p, &node->needed, &needed) && wr_set_add(p, &node->needed, node->time);
}

static bool arrange(wr_planner *p, wr_rel *node) {
    arrangement own;
    fit found;
    if (!list_own(p, node, &node->needed, &own) || !find_fit(p, node, &own, &found)) return false;
    node->unarranged = digest_of(node, &own);
    node->lacking = found.lacking;
    if (!found.memo) return carry_time_of_frames(p, node);
    size_t *keys, *calls;
    return find_order(p, node, &own, WR_LIST_KEYS, &found.memo->lists[WR_LIST_KEYS], &keys) &&
           find_order(p, node, &own, WR_LIST_CALLS, &found.memo->lists[WR_LIST_CALLS], &calls) &&
           (!keys || reorder_keys(p, node, keys)) && (!calls || reorder_calls(p, node, calls)) &&
           carry_as_held(p, node, &found.held);
}

bool wr_arrange_as_saved(wr_planner *p, wr_rel *node) {
    return !p->options->keeps_state || !is_arranged(node) || arrange(p, node);
}

// ---- Consumers that must part

static bool add_ages(wr_planner *p, const wr_rel *node, wr_columns needed, uint64_t *age) {
    arrangement own = {0};
    fit found;
    if (is_arranged(node)) {
        if (!list_own(p, node, &needed, &own) || !find_fit(p, node, &own, &found)) return false;
        *age = wr_hash_word(*age, found.memo ? found.memo->born : UINT64_MAX);
    }
    for (size_t i = 0; i < node->inputs.count; i++) {
        wr_columns read;
        if (!wr_planner_spend(p, 1) || !wr_columns_read(p, node, i, &needed, &read) ||
            (node->kind == WR_REL_COLLECT &&
             !wr_set_add_all(p, &read, &own.lists[WR_LIST_CARRIED])) ||
            !add_ages(p, node->inputs.items[i], read, age))
            return false;
    }
    return true;
}

// A script that could be planned for its first run can be for the next, so this is not charged.
bool wr_age_of_state(wr_planner *p, const wr_rel *node, wr_columns needed, uint64_t *age) {
    *age = 0;
    const uint64_t work = p->work;
    const bool ok = !p->memos || add_ages(p, node, needed, age);
    p->work = work;
    return ok;
}
