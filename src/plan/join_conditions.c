// The conjuncts of ON and WHERE, on their way down a tree of joins.
#include "plan/bind_select.h"
#include "plan/join_tree.h"

void wr_joins_note_reads(const wr_joins *j, const wr_expr *expr, wr_places *places) {
    for (uint32_t i = 0; i < expr->arg_count; i++) wr_joins_note_reads(j, expr->args[i], places);
    wr_join_variable *variable =
        expr->kind == WR_EXPR_COLUMN ? wr_joins_variable(j, wr_column_read_by(j->p, expr)) : NULL;
    if (!variable) return;
    variable->is_read = true;
    places->first = places->end ? WR_MIN(places->first, variable->place) : variable->place;
    places->end = WR_MAX(places->end, variable->place + 1);
}

static bool find_bound(wr_joins *j, wr_join_condition *condition) {
    wr_join_bound bound;
    if (!wr_find_bound_on_columns(j->p, condition->expr, &bound)) return false;
    if (bound.columns[0] && wr_joins_variable(j, bound.columns[0]) &&
        wr_joins_variable(j, bound.columns[1]))
        condition->bound = bound;
    return true;
}

bool wr_joins_add_conditions(wr_joins *j, const wr_expr *condition, wr_join_conditions *out) {
    wr_exprs conjuncts = {0};
    if (!wr_add_conjuncts(j->p, condition, &conjuncts)) return false;
    for (size_t i = 0; i < conjuncts.count; i++) {
        wr_join_condition *added = WR_MAKE(j->p, wr_join_condition, 1);
        if (!added || !WR_ADD(j->p, out, added)) return false;
        added->expr = conjuncts.items[i];
        wr_joins_note_reads(j, added->expr, &added->places);
        if (wr_expr_is_volatile(added->expr) || added->expr->is_deferred)
            added->places = (wr_places){0};
        if (added->places.end && !find_bound(j, added)) return false;
    }
    return true;
}

bool wr_joins_choose(wr_planner *p, const wr_join_conditions *conditions, wr_places places,
                     wr_join_conditions *out) {
    for (size_t i = 0; i < conditions->count; i++) {
        wr_join_condition *condition = conditions->items[i];
        if (condition->state == WR_UNAPPLIED && condition->places.end &&
            wr_places_cover(places, condition->places) && !WR_ADD(p, out, condition))
            return false;
    }
    return wr_planner_spend(p, conditions->count);
}

bool wr_joins_take_screens(wr_joins *j, const wr_join_conditions *conditions, wr_exprs *out) {
    for (size_t i = 0; i < conditions->count; i++) {
        wr_join_condition *condition = conditions->items[i];
        if (condition->state != WR_UNAPPLIED) continue;
        const wr_expr *screen = wr_join_screen(j->p, wr_joins_resolve(j, condition->expr));
        if (!screen || !WR_ADD(j->p, out, screen)) return false;
        condition->state = wr_expr_can_fail(condition->expr) ? WR_SCREENED : WR_APPLIED;
    }
    return true;
}

bool wr_joins_take_conjuncts(wr_joins *j, const wr_join_conditions *conditions, wr_exprs *out) {
    for (size_t i = 0; i < conditions->count; i++) {
        wr_join_condition *condition = conditions->items[i];
        if (condition->state == WR_APPLIED) continue;
        const wr_expr *conjunct = wr_joins_resolve(j, condition->expr);
        if (!conjunct || !WR_ADD(j->p, out, conjunct)) return false;
        condition->state = WR_APPLIED;
    }
    return true;
}

// Whether the value is NULL if every column of the places is.
static bool needs(const wr_joins *j, const wr_expr *expr, wr_places places) {
    if (expr->kind == WR_EXPR_COLUMN) {
        const wr_join_variable *variable = wr_joins_variable(j, wr_column_read_by(j->p, expr));
        return variable && places.first <= variable->place && variable->place < places.end;
    }
    for (uint32_t i = 0; wr_expr_is_strict(expr) && i < expr->arg_count; i++) {
        if (needs(j, expr->args[i], places)) return true;
    }
    return false;
}

bool wr_joins_rejects_padding(const wr_joins *j, const wr_expr *expr, wr_places places) {
    const bool is_or = wr_expr_is_call(expr, "or");
    if (is_or || wr_expr_is_call(expr, "and")) {
        for (uint32_t i = 0; i < expr->arg_count; i++) {
            if (wr_joins_rejects_padding(j, expr->args[i], places) != is_or) return !is_or;
        }
        return is_or;
    }
    if (wr_expr_is_call(expr, "not") && wr_expr_is_call(expr->args[0], "is null"))
        return needs(j, expr->args[0]->args[0], places);
    return needs(j, expr, places);
}
