// Binds the names and conditions of a FROM clause that has joins.
#include "plan/bind_cql.h"
#include "plan/join_tree.h"

bool wr_from_is_joins(const wr_ast_from *ast) {
    if (ast->kind == WR_AST_FROM_UNNEST)
        return ast->input && (ast->join.on || wr_from_is_joins(ast->input));
    return ast->kind == WR_AST_FROM_JOIN && !ast->join.resample && !ast->alias.text.size &&
           !ast->bracket && !ast->sample.percent;
}

// ---- Variables

wr_column *wr_joins_add_variable(wr_joins *j, wr_join_tree *tree, wr_str name, wr_type type,
                                 wr_column *value) {
    wr_column *column = wr_column_create(j->p, name, type);
    if (!column) return NULL;
    column->position = (uint32_t)j->variables.count;
    const wr_join_variable variable = {column, value, tree->places.end - 1, false};
    return WR_ADD(j->p, &j->variables, variable) && WR_ADD(j->p, &tree->variables, column) ? column
                                                                                           : NULL;
}

wr_column *wr_joins_variable_for(wr_joins *j, wr_join_tree *input, wr_column *column) {
    if (!wr_planner_spend(j->p, input->variables.count)) return NULL;
    for (size_t i = 0; i < input->variables.count; i++) {
        wr_column *variable = input->variables.items[i];
        if (wr_joins_variable(j, variable)->value == column) return variable;
    }
    return wr_joins_add_variable(j, input, wr_column_name(j->p, column), column->type, column);
}

static const wr_expr *read_value(wr_planner *p, const wr_expr *part, const void *j) {
    if (part->kind != WR_EXPR_COLUMN) return part;
    const wr_join_variable *variable = wr_joins_variable(j, wr_column_read_by(p, part));
    return variable ? variable->value->ref : part;
}

const wr_expr *wr_joins_resolve(const wr_joins *j, const wr_expr *expr) {
    return wr_planner_rewrite(j->p, expr, read_value, j);
}

// ---- The tree

static wr_join_tree *bind_tree(wr_joins *j, const wr_ast_from *ast, wr_relation *names);

static void take_place(wr_joins *j, wr_join_tree *tree) {
    tree->places.end = ++j->place_count;
}

// The variable's name is that of its twins in explain.
static bool name_variable(wr_joins *j, wr_join_tree *tree, wr_named_column *named, wr_type type) {
    wr_buffer text = wr_planner_buffer(j->p);
    wr_buffer_add(&text, named->table);
    if (named->table.size) wr_buffer_add_char(&text, '.');
    wr_buffer_add(&text, named->name);
    const size_t size = text.size;
    const wr_str name = {wr_planner_keep(j->p, &text), size};
    named->literal = NULL;
    return name.data && (named->column = wr_joins_add_variable(j, tree, name, type, named->column));
}

static bool bind_input(wr_joins *j, wr_join_tree *tree, wr_relation *names) {
    take_place(j, tree);
    if (!wr_bind_from(j->b, j->names, tree->ast, &tree->input) ||
        !wr_relation_copy(j->p, &tree->input.rows, names))
        return false;
    for (size_t i = 0; i < names->columns.count; i++) {
        wr_named_column *named = &names->columns.items[i];
        if (!name_variable(j, tree, named, named->column->type)) return false;
    }
    return wr_joins_note_window(j, tree);
}

static const wr_expr *refuse_sessions(const wr_joins *j, const wr_expr *expr, wr_str at) {
    if (!expr || !wr_joins_awaits_sessions(j, expr)) return expr;
    return WR_REFUSE(j->p, at, "Use SESSION(s PARTITION BY k, ts, gap), or join to a subquery.",
                     "a bracket's sessions are formed after its joins, so these cannot use them");
}

static bool bind_on(wr_joins *j, wr_join_tree *tree, const wr_relation *names) {
    const wr_ast_expr *ast = tree->ast->join.on;
    const wr_from from = {.rows = *names};
    const wr_scope scope = wr_scope_of(j->b, j->names.catalog, "ON", &from);
    const wr_expr *condition = refuse_sessions(j, wr_bind_condition(&scope, ast), ast->at);
    return wr_joins_add_conditions(j, condition, &tree->on);
}

static bool bind_unnest(wr_joins *j, wr_join_tree *tree, wr_relation *names) {
    const wr_join_tree *input = tree->sides[0] = bind_tree(j, tree->ast->input, names);
    if (!input) return false;
    tree->bracketed = input->bracketed;
    memcpy(tree->bounds, input->bounds, sizeof tree->bounds);
    take_place(j, tree);

    wr_relation added;
    const wr_expr *array =
        wr_bind_unnest(j->b, j->names.catalog, tree->ast, &(wr_from){.rows = *names}, &added);
    if (!(tree->array = refuse_sessions(j, array, tree->ast->expr->at))) return false;
    wr_joins_note_reads(j, array, &(wr_places){0});
    for (size_t i = 0; i < added.columns.count; i++) {
        wr_named_column *named = &added.columns.items[i];
        if (!name_variable(j, tree, named, WR_TYPE(i ? WR_BIGINT : WR_JSON)) ||
            !WR_ADD(j->p, &names->columns, *named))
            return false;
    }
    return !tree->ast->join.on || bind_on(j, tree, names);
}

static bool check_tables_differ(wr_planner *p, const wr_relation sides[2], wr_str at) {
    wr_str checked = {0};
    for (size_t r = 0; r < sides[1].columns.count; r++) {
        const wr_str table = sides[1].columns.items[r].table;
        if (!table.size || wr_str_equal(table, checked)) continue;
        checked = table;
        if (!wr_planner_spend(p, sides[0].columns.count)) return false;
        for (size_t l = 0; l < sides[0].columns.count; l++) {
            if (wr_name_equal(sides[0].columns.items[l].table, table))
                return WR_REFUSE(p, at, "Give each its own alias, as in FROM s AS a JOIN s AS b.",
                                 "the name %s is used twice in FROM", wr_quote(table).text);
        }
    }
    return true;
}

// RisingWave's way to join to a table, which has one version whatever the time.
static bool is_table_as_of_now(const wr_join_tree *tree) {
    const wr_ast_expr *ast = tree->ast->join.as_of;
    const wr_rel *right = tree->sides[1]->input.rows.node;
    return ast->kind == WR_AST_CALL && wr_name_equal(ast->name.text, WR_STR("proctime")) &&
           !ast->args.count && right && wr_rel_is_table(right) && right->change == WR_GROWS;
}

static bool bind_as_of(wr_joins *j, wr_join_tree *tree, const wr_relation *left) {
    if (is_table_as_of_now(tree))
        return (tree->as_of = wr_planner_null(j->p, WR_TYPE(WR_TIMESTAMP)));
    const wr_ast_expr *ast = tree->ast->join.as_of;
    const wr_from from = {.rows = *left};
    const wr_scope scope = wr_scope_of(j->b, j->names.catalog, "FOR SYSTEM_TIME", &from);
    if (!(tree->as_of = refuse_sessions(j, wr_bind_expr(&scope, ast), ast->at))) return false;
    wr_joins_note_reads(j, tree->as_of, &(wr_places){0});
    return true;
}

static bool bind_join(wr_joins *j, wr_join_tree *tree, wr_relation *names) {
    const wr_ast_from *ast = tree->ast;
    wr_relation sides[2];
    if (!(tree->sides[0] = bind_tree(j, ast->input, &sides[0])) ||
        !(tree->sides[1] = bind_tree(j, ast->right, &sides[1])))
        return false;
    take_place(j, tree);
    const wr_str right_at = ast->right->alias.text.size ? ast->right->alias.at : ast->right->at;
    const size_t left_count = sides[0].columns.count;
    if (!check_tables_differ(j->p, sides, right_at) ||
        (ast->join.as_of && !bind_as_of(j, tree, &sides[0])) ||
        !wr_joins_merge_names(j, tree, sides, names) || !wr_joins_pair_windows(j, tree))
        return false;
    // ON cannot read the bounds that a FULL join itself makes.
    wr_joins_rename_bounds(tree, tree->sides[0]->bounds, names);
    if (ast->join.on && !bind_on(j, tree, names)) return false;
    wr_joins_rename_bounds(tree, tree->bounds, names);
    if (ast->join.form == WR_AST_SEMI || ast->join.form == WR_AST_ANTI)
        names->columns.count = left_count;
    wr_forget_searched_names(j->p);
    return true;
}

static wr_join_tree *bind_subtree(wr_joins *j, const wr_ast_from *ast, bool is_input,
                                  wr_relation *names) {
    wr_join_tree *tree = WR_MAKE(j->p, wr_join_tree, 1);
    if (!tree) return NULL;
    tree->ast = ast;
    tree->places.first = j->place_count;
    if (is_input) return bind_input(j, tree, names) ? tree : NULL;

    wr_binder *b = j->b;
    if (!wr_planner_nest(j->p, b->query_depth + 1, "joins, views and subqueries", ast->at))
        return NULL;
    tree->kind = ast->kind == WR_AST_FROM_UNNEST ? WR_TREE_UNNEST : WR_TREE_JOIN;
    b->query_depth++;
    const bool ok =
        tree->kind == WR_TREE_UNNEST ? bind_unnest(j, tree, names) : bind_join(j, tree, names);
    b->query_depth--;
    return ok ? tree : NULL;
}

static wr_join_tree *bind_tree(wr_joins *j, const wr_ast_from *ast, wr_relation *names) {
    return bind_subtree(j, ast, !wr_from_is_joins(ast), names);
}

// ---- CQL

static bool has_relation(const wr_join_tree *tree) {
    if (!tree) return false;
    return tree->kind == WR_TREE_INPUT
               ? tree->input.rows.node->change == WR_TIMED
               : has_relation(tree->sides[0]) || has_relation(tree->sides[1]);
}

static bool make_relations(wr_planner *p, wr_join_tree *tree) {
    if (!tree) return true;
    if (tree->kind != WR_TREE_INPUT)
        return make_relations(p, tree->sides[0]) && make_relations(p, tree->sides[1]);
    if (!tree->input.window) return wr_align_with_relation(p, &tree->input.rows, tree->ast->at);
    return WR_REFUSE(
        p, tree->ast->bracket ? tree->ast->bracket->at : tree->ast->at,
        "Remove SLIDE; or put this window in a subquery, and give that a bracket such as [NOW].",
        "a window with separate results cannot be joined to a relation that changes with time");
}

// ---- WHERE

// A conjunct as it is written, and the end of its conditions among all of WHERE's.
typedef struct {
    const wr_ast_expr *ast;
    size_t end;
} where_part;

typedef struct {
    WR_ARRAY(where_part) parts;
    wr_join_conditions conditions;
} where_clause;

static bool bind_where(wr_joins *j, const wr_scope *scope, const wr_ast_expr *ast,
                       where_clause *out) {
    if (ast->kind == WR_AST_CALL && ast->is_operator &&
        wr_str_equal(ast->name.text, WR_STR("and"))) {
        for (size_t i = 0; i < ast->args.count; i++) {
            if (!bind_where(j, scope, ast->args.items[i], out)) return false;
        }
        return true;
    }
    const wr_expr *condition = ast->holds_query ? NULL : wr_bind_condition(scope, ast);
    if (!condition && !ast->holds_query) {
        // The SELECT will find the same fault, and can word it better, as it knows its own aliases.
        if (j->p->err->status != WR_BAD_SCRIPT) return false;
        *j->p->err = (wr_error){0};
    }
    const bool waits =
        !condition || condition->is_deferred || wr_joins_awaits_sessions(j, condition);
    return (waits || wr_joins_add_conditions(j, condition, &out->conditions)) &&
           WR_ADD(j->p, &out->parts, (where_part){ast, out->conditions.count});
}

// Gives *where the conjuncts that the joins have not applied.
static bool leave_rest(wr_planner *p, const where_clause *clause, const wr_ast_expr **where) {
    wr_ast_expr *rest = wr_planner_copy(p, *where, sizeof *rest);
    if (!rest) return false;
    rest->args = (wr_ast_exprs){0};
    for (size_t i = 0, next = 0; i < clause->parts.count; i++) {
        const where_part part = clause->parts.items[i];
        bool applied = next < part.end;
        for (; next < part.end; next++)
            applied &= clause->conditions.items[next]->state == WR_APPLIED;
        if (!applied && !WR_ADD(p, &rest->args, part.ast)) return false;
    }
    *where = rest->args.count > 1 ? rest : rest->args.count ? rest->args.items[0] : NULL;
    return true;
}

bool wr_bind_joins(wr_binder *b, wr_namespace names, const wr_ast_from *ast,
                   const wr_ast_expr **where, wr_from *out) {
    wr_joins j = {.b = b, .p = b->p, .names = names};
    *out = (wr_from){0};
    wr_relation *rows = &out->rows;
    wr_join_tree *root = bind_subtree(&j, ast, false, rows);
    const wr_scope scope = wr_scope_of(b, names.catalog, "WHERE", out);
    where_clause clause = {0};
    if (!root || (has_relation(root) && !make_relations(b->p, root)) ||
        (*where && !bind_where(&j, &scope, *where, &clause)) ||
        !wr_joins_build(&j, root, clause.conditions, rows) ||
        (*where && !leave_rest(b->p, &clause, where)))
        return false;
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_named_column *named = &rows->columns.items[i];
        named->column = wr_joins_variable(&j, named->column)->value;
    }
    return wr_joins_finish_window(&j, root, out);
}
