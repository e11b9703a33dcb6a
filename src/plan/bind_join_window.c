// The windows of a join's inputs.
//
// Equal brackets join window by window: each row is repeated for its windows, and their ends must
// be equal. A lone window stays open across the joins, so that one operator can still aggregate it,
// unless the joins need its bounds or would change which rows it holds.
#include "ops/loop.h"
#include "plan/bind_loop.h"
#include "plan/join_tree.h"

static bool windows_equal(const wr_window *a, const wr_window *b) {
    const wr_windows *x = &a->shape, *y = &b->shape;
    const bool zones_equal = x->zone && y->zone
                                 ? strcmp(wr_zone_name(x->zone), wr_zone_name(y->zone)) == 0
                                 : x->zone == y->zone;
    return a->kind == b->kind && a->bounds.items[0]->type.kind == b->bounds.items[0]->type.kind &&
           x->kind == y->kind && x->range == y->range && x->slide == y->slide &&
           x->offset == y->offset && x->unit == y->unit && x->day_starts_at == y->day_starts_at &&
           zones_equal && (!x->loop || wr_loops_equal(x->loop, y->loop));
}

static bool slides_by_time(const wr_window *window) {
    if (window->shape.loop) return wr_loop_slides(window->shape.loop);
    return window->kind == WR_BY_TIME && window->shape.kind == WR_WINDOW_FIXED;
}

// ---- Binding

static const wr_expr *read_variable(wr_planner *p, const wr_expr *part, const void *joins) {
    if (part->kind != WR_EXPR_COLUMN) return part;
    wr_joins *j = (wr_joins *)joins;
    const wr_column *variable = wr_joins_variable_for(j, j->windowed, wr_column_read_by(p, part));
    return variable ? variable->ref : NULL;
}

bool wr_joins_note_window(wr_joins *j, wr_join_tree *input) {
    const wr_window *window = input->input.window;
    if (!window) return true;
    for (size_t i = 0; i < window->bounds.count; i++) {
        if (!(input->bounds[i] = wr_joins_variable_for(j, input, window->bounds.items[i])))
            return false;
    }
    if (window->bracket) input->bracketed = input;
    if (!j->windowed || (window->bracket && !j->windowed->bracketed)) j->windowed = input;
    j->window_count++;
    return true;
}

bool wr_joins_awaits_sessions(const wr_joins *j, const wr_expr *expr) {
    wr_join_tree *input = j->windowed;
    return input && input->bracketed && input->input.window->kind == WR_BY_SESSION &&
           wr_columns_find_in(j->p, &(wr_columns){.items = input->bounds, .count = WR_NOT_A_BOUND},
                              expr);
}

bool wr_windows_can_pair(const wr_window *a, const wr_window *b) {
    return slides_by_time(a) && windows_equal(a, b) &&
           (!a->shape.loop || wr_loops_start_together(a, b));
}

static bool check_pair(wr_planner *p, const wr_join_tree *tree) {
    const wr_join_tree *left = tree->sides[0]->bracketed, *right = tree->sides[1]->bracketed;
    const wr_ast_join *join = &tree->ast->join;
    if (join->asof || join->as_of)
        return WR_REFUSE(p, join->at, "Remove the window from its right input.",
                         "an ASOF join cannot go window by window");
    const wr_window *a = left->input.window, *b = right->input.window;
    if (a->shape.loop && b->shape.loop && !(slides_by_time(a) && slides_by_time(b)))
        return WR_REFUSE(
            p, join->at, "Put each loop in a subquery, and join those on window_end.",
            "loops can be joined window by window only if both ends move with the variable");
    if (!slides_by_time(a) || !slides_by_time(b))
        return WR_REFUSE(p, join->at,
                         "Give both the same RANGE and SLIDE of time, or join first, with WITHIN, "
                         "and put the window on the result.",
                         "only windows with a RANGE and a SLIDE of time can be joined, since the "
                         "others depend on each input's own rows");
    if (wr_windows_can_pair(a, b)) return true;
    if (windows_equal(a, b))
        return WR_REFUSE(
            p, join->at, "Count from a constant, as in FROM 0 or FROM '2024-01-01'.",
            "ST is each input's own first row, so these loops may have different windows");
    return WR_REFUSE(p, join->at,
                     "Give both the same bracket. Or aggregate each in a subquery, and join those "
                     "on window_end.",
                     "the inputs of this join have different windows");
}

// Sets the tree's bounds to those of the side that every row has.
static bool equate_bounds(wr_joins *j, wr_join_tree *tree) {
    const wr_ast_join *join = &tree->ast->join;
    for (size_t i = 0; i < WR_NOT_A_BOUND; i++) {
        const wr_str name = wr_column_name(j->p, j->windowed->input.window->bounds.items[i]);
        const wr_named_column left = {.name = name, .column = tree->sides[0]->bounds[i]};
        const wr_named_column right = {.name = name, .column = tree->sides[1]->bounds[i]};
        const size_t condition_count = tree->on.count;
        tree->bounds[i] =
            wr_joins_equate(j, tree, (const wr_named_column *[]){&left, &right}, join->at);
        if (!tree->bounds[i]) return false;
        if (i != WR_WINDOW_END) tree->on.count = condition_count; // equal ends imply the rest
    }
    return true;
}

bool wr_joins_pair_windows(wr_joins *j, wr_join_tree *tree) {
    const wr_join_tree *left = tree->sides[0], *right = tree->sides[1];
    const wr_ast_join *join = &tree->ast->join;
    if (!left->bracketed && !right->bracketed) return true;
    const wr_join_tree *first = left->bracketed ? left : right;
    tree->bracketed = first->bracketed;
    if (left->bracketed && right->bracketed)
        return check_pair(j->p, tree) && equate_bounds(j, tree);
    memcpy(tree->bounds, first->bounds, sizeof tree->bounds);
    const bool matches_only = join->form == WR_AST_INNER && !join->asof && !join->as_of;
    if (matches_only || (first == left ? join->form != WR_AST_RIGHT && join->form != WR_AST_FULL
                                       : join->form == WR_AST_RIGHT))
        return true;
    return WR_REFUSE(j->p, join->at,
                     "Give both inputs the same bracket, or join first and put the window on the "
                     "result: (a LEFT JOIN b ON ...) [RANGE ...].",
                     "the rows that this join keeps would be in no window, as only its other "
                     "input has one");
}

void wr_joins_rename_bounds(const wr_join_tree *tree, wr_column *const *bounds,
                            wr_relation *names) {
    if (!tree->sides[0]->bracketed || !tree->sides[1]->bracketed) return;
    for (size_t at = 0; at < names->columns.count; at++) {
        wr_column **column = &names->columns.items[at].column;
        for (size_t i = 0; i < WR_NOT_A_BOUND; i++) {
            if (*column == tree->sides[0]->bounds[i] || *column == tree->sides[1]->bounds[i])
                *column = bounds[i];
        }
    }
}

// ---- Building

static bool can_stay_open(const wr_joins *j, const wr_join_tree *input) {
    const wr_window *window = input->input.window;
    if (input != j->windowed || wr_window_precedes_where(window) ||
        window->shape.kind == WR_WINDOW_PER_ROW ||
        (!window->bracket && (j->window_count > 1 || input->is_optional)))
        return false;
    for (size_t i = 0; i < WR_NOT_A_BOUND; i++) {
        if (wr_joins_variable(j, input->bounds[i])->is_read) return false;
    }
    return true;
}

// Gives variables to the columns that the window goes by, so that they can be found afterwards.
static bool follow_window(wr_joins *j) {
    wr_from *from = &j->windowed->input;
    wr_column *const columns[] = {from->window->time, from->number};
    wr_column **const variables[] = {&j->window_time, &j->window_number};
    for (size_t i = 0; i < WR_COUNT(columns); i++) {
        if (columns[i] && !(*variables[i] = wr_joins_variable_for(j, j->windowed, columns[i])))
            return false;
    }
    for (size_t i = 0; i < from->partition.count; i++) {
        const wr_expr *key =
            wr_planner_rewrite(j->p, from->partition.items[i].expr, read_variable, j);
        if (!key || !WR_ADD(j->p, &j->window_partition, key)) return false;
    }
    return true;
}

bool wr_joins_start_input(wr_joins *j, wr_join_tree *input, wr_exprs filters) {
    wr_from *from = &input->input;
    const wr_window *window = from->window;
    if (window && can_stay_open(j, input))
        return (from->rows.node = wr_rel_filter(j->p, from->rows.node, filters)) &&
               follow_window(j);

    // A join needs no window's rows together, so they are repeated as a table function's are. Only
    // TIMEOUT needs something to hold them.
    const bool slides = window && slides_by_time(window);
    if (slides && !window->timeout_us) {
        wr_window *repeating = wr_planner_copy(j->p, window, sizeof *window);
        if (!repeating) return false;
        repeating->bracket = false;
        from->window = repeating;
    }
    if (!wr_from_filter(j->p, from, filters)) return false;
    from->window = window;
    if (slides) from->number = NULL; // their ends tell them apart, on both sides of the join
    return input != j->windowed || follow_window(j);
}

static wr_column *value_of(const wr_joins *j, const wr_column *variable) {
    return variable ? wr_joins_variable(j, variable)->value : NULL;
}

bool wr_joins_finish_window(wr_joins *j, const wr_join_tree *root, wr_from *out) {
    const wr_join_tree *input = j->windowed;
    if (!input || (input->input.formed && !input->bracketed)) return true;
    wr_window *window = wr_planner_copy(j->p, input->input.window, sizeof *window);
    if (!window) return false;
    window->time = value_of(j, j->window_time);
    window->bounds = (wr_columns){0};
    for (size_t i = 0; i < WR_NOT_A_BOUND; i++) {
        if (!WR_ADD(j->p, &window->bounds,
                    value_of(j, (root->bracketed ? root : input)->bounds[i])))
            return false;
    }
    for (size_t i = 0; i < j->window_partition.count; i++) {
        const wr_expr *key = wr_joins_resolve(j, j->window_partition.items[i]);
        if (!wr_group_keys_add(j->p, &out->partition, key, (wr_str){0})) return false;
    }
    out->window = window;
    out->formed = input->input.formed;
    out->number = value_of(j, j->window_number);
    if (!out->formed || !window->time) return true;

    // Unless a join has gone by the windows, nothing has refused the late rows yet.
    wr_column **end = &window->bounds.items[WR_WINDOW_END];
    out->rows.time = window->bounds.items[WR_WINDOW_TIME];
    out->rows.time_dropped = false;
    out->rows.node = wr_rel_judge(j->p, out->rows.node, &(wr_columns){.items = end, .count = 1});
    return out->rows.node;
}
