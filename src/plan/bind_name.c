// Column names: finding them, following them into JSON, and making them up for select items.
#include "plan/bind_session.h"
#include "plan/bind_subquery.h"

enum { NAMES_IN_A_HINT = 12 };

const wr_expr *wr_named_value(wr_planner *p, const wr_named_column *named) {
    const wr_expr *ref = named->column->ref;
    return named->is_element ? wr_expr_unwrap(&p->builder, ref) : ref;
}

bool wr_relation_add(wr_planner *p, wr_relation *rows, wr_str name, wr_column *column) {
    return column && WR_ADD(p, &rows->columns, (wr_named_column){.name = name, .column = column});
}

bool wr_relation_copy(wr_planner *p, const wr_relation *rows, wr_relation *out) {
    const size_t count = rows->columns.count;
    if (!wr_planner_spend(p, count * WR_WORK_COPY * 4)) return false;
    *out = *rows;
    out->columns.capacity = count;
    out->columns.items = wr_planner_copy(p, rows->columns.items, sizeof(wr_named_column) * count);
    return out->columns.items;
}

bool wr_relation_rename(wr_planner *p, wr_relation *rows, const wr_ast_names *names) {
    const size_t count = rows->columns.count;
    if (names->count > count)
        return WR_REFUSE(p, names->items[count].at, "Remove the names that are left over.",
                         "%zu names are given for %zu column%s", names->count, count,
                         count == 1 ? "" : "s");
    if (names->count) wr_forget_searched_names(p);
    for (size_t i = 0; i < names->count; i++) rows->columns.items[i].name = names->items[i].text;
    return true;
}

// How many of the parts, joined by dots, spell the column's name; or 0.
static size_t parts_that_spell(wr_str name, const wr_ast_name *parts, size_t count) {
    for (size_t used = 0; used < count; used++) {
        if (wr_name_equal(name, parts[used].text)) return used + 1;
        const char *dot = count > 1 && name.size ? memchr(name.data, '.', name.size) : NULL;
        if (!dot) return 0;
        size_t size = (size_t)(dot - name.data);
        if (!wr_name_equal((wr_str){name.data, size}, parts[used].text)) return 0;
        name = (wr_str){dot + 1, name.size - size - 1};
    }
    return 0;
}

// An expression's names are all looked for in one relation, so the planner keeps an index of the
// last, and extends it as columns are added.
static bool index_names(wr_planner *p, const wr_relation *rows) {
    if (p->searched_columns != rows->columns.items) p->searched_names = (wr_index){0};
    p->searched_columns = rows->columns.items;
    for (size_t i = p->searched_names.count; i < rows->columns.count; i++) {
        if (!wr_planner_spend(p, WR_WORK_COPY) ||
            !wr_planner_index(p, &p->searched_names, wr_name_hash(0, rows->columns.items[i].name)))
            return false;
    }
    return true;
}

typedef struct {
    const wr_named_column *column;
    size_t parts;
    bool ambiguous;
} name_match;

// The column that the most parts spell. With `qualified`, the first part is its table.
static name_match longest_match(wr_planner *p, const wr_relation *rows, const wr_ast_names *name,
                                bool qualified) {
    const wr_ast_name *parts = name->items + qualified;
    const size_t count = name->count - qualified;
    name_match best = {0};
    uint64_t hash = 0;
    for (size_t used = 1; used <= count; used++) {
        hash = wr_name_hash(used > 1 ? wr_name_hash(hash, WR_STR(".")) : 0, parts[used - 1].text);
        WR_EACH_CANDIDATE(&p->searched_names, hash, at) {
            p->work++;
            if (at >= rows->columns.count) continue;
            const wr_named_column *named = &rows->columns.items[at];
            if (parts_that_spell(named->name, parts, count) != used ||
                (qualified ? !wr_name_equal(named->table, name->items[0].text) : named->shadowed))
                continue;
            if (best.parts < used + qualified) best = (name_match){named, used + qualified, false};
            best.ambiguous |= named->column != best.column->column;
        }
    }
    return best;
}

static bool is_schema(wr_str name) {
    return wr_name_equal(name, WR_STR("public")) || wr_name_equal(name, WR_STR("weir")) ||
           wr_name_equal(name, WR_STR("pg_catalog")) ||
           wr_name_equal(name, WR_STR("information_schema"));
}

// A qualified match beats a bare one.
bool wr_relation_find(wr_planner *p, const wr_relation *rows, const wr_ast_expr *name,
                      const wr_named_column **found, size_t *parts) {
    if (!index_names(p, rows) || !wr_planner_spend(p, 1)) return false;
    name_match match = {0};
    if (name->parts.count > 1) match = longest_match(p, rows, &name->parts, true);
    if (!match.column) match = longest_match(p, rows, &name->parts, false);
    if (!match.column && name->parts.count > 2 && is_schema(name->parts.items[0].text)) {
        const wr_ast_names rest = {.items = name->parts.items + 1, .count = name->parts.count - 1};
        match = longest_match(p, rows, &rest, true);
        match.parts += match.column != NULL;
    }
    *found = match.column;
    *parts = match.parts;
    if (!match.column || !match.ambiguous) return true;
    return WR_REFUSE(p, name->at, "Qualify it with its table, or rename one of them with AS.",
                     "%s is ambiguous: several columns have that name",
                     wr_quote(match.column->name).text);
}

bool wr_outputs_find(wr_planner *p, const wr_outputs *outputs, wr_ast_name name,
                     const wr_output **found) {
    *found = NULL;
    WR_EACH_CANDIDATE(&outputs->by_name, wr_name_hash(0, name.text), at) {
        const wr_output *output = &outputs->items[at];
        if (!wr_planner_spend(p, 1)) return false;
        if (!wr_name_equal(output->name, name.text)) continue;
        if (*found && !wr_expr_equal((*found)->expr, output->expr))
            return WR_REFUSE(p, name.at, "Give them different names with AS, or use a position.",
                             "%s is ambiguous: several selected columns have that name",
                             wr_quote(name.text).text);
        *found = output;
    }
    return true;
}

static void hint_columns(wr_planner *p, const wr_relation *rows) {
    wr_buffer names = wr_planner_buffer(p);
    size_t shown = WR_MIN(rows->columns.count, NAMES_IN_A_HINT);
    for (size_t i = 0; i < shown; i++)
        wr_buffer_printf(&names, "%s%s", i ? ", " : "", wr_quote(rows->columns.items[i].name).text);
    if (shown < rows->columns.count)
        wr_buffer_printf(&names, " and %zu more", rows->columns.count - shown);
    const char *text = wr_buffer_text(&names);
    if (text) wr_error_hint(p->err, "The columns are %s.", text);
    wr_buffer_free(&names);
}

static bool is_window_bound(wr_str name) {
    return wr_name_equal(name, WR_STR("window_start")) ||
           wr_name_equal(name, WR_STR("window_end")) || wr_name_equal(name, WR_STR("window_time"));
}

void wr_refuse_column(wr_planner *p, const wr_relation *rows, const wr_outputs *aliases,
                      wr_ast_name name) {
    wr_suggestion suggestion = {.wanted = name.text};
    for (size_t i = 0; i < rows->columns.count; i++)
        wr_suggestion_offer(&suggestion, rows->columns.items[i].name);
    for (size_t i = 0; aliases && i < aliases->count; i++)
        wr_suggestion_offer(&suggestion, aliases->items[i].name);

    wr_planner_refuse(p, name.at, NULL, "there is no column %s", wr_quote(name.text).text);
    if (is_window_bound(name.text)) {
        wr_error_hint(p->err, "Only a window has it: add one after the input in FROM, such as "
                              "[RANGE 1 MINUTE SLIDE 1 MINUTE], or select it in the subquery.");
    } else if (!rows->columns.count) {
        wr_error_hint(p->err, "Name an input with FROM. Text is written in single quotes.");
    } else if (!wr_error_suggest(p->err, &suggestion)) {
        hint_columns(p, rows);
    }
}

static bool is_table(const wr_relation *rows, wr_str name) {
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (wr_name_equal(rows->columns.items[i].table, name)) return true;
    }
    return false;
}

// In `x.price`, x was meant as a table if there is a column `price`.
static bool refuse_table(wr_planner *p, const wr_relation *rows, const wr_ast_name *parts) {
    wr_suggestion suggestion = {.wanted = parts[0].text};
    bool has_column = false;
    for (size_t i = 0; i < rows->columns.count; i++) {
        const wr_named_column *named = &rows->columns.items[i];
        has_column |= wr_name_equal(named->name, parts[1].text);
        if (named->table.size) wr_suggestion_offer(&suggestion, named->table);
    }
    if (!has_column) return false;
    wr_planner_refuse(p, parts[0].at,
                      "Use the name or the alias that it has in FROM. ON sees only the inputs of "
                      "its own JOIN.",
                      "there is no table %s here", wr_quote(parts[0].text).text);
    wr_error_suggest(p->err, &suggestion);
    return true;
}

// The nearest FROM that has a table of that name, or NULL.
static const wr_relation *find_table(const wr_scope *scope, wr_str name) {
    if (is_table(&scope->from->rows, name)) return &scope->from->rows;
    const wr_namespace *names = scope->binder->names;
    for (; names && names->outer; names = names->outer->names) {
        const wr_relation *rows = &names->outer->scope->from->rows;
        if (is_table(rows, name)) return rows;
    }
    return NULL;
}

static void refuse_unknown(const wr_scope *scope, const wr_ast_expr *name, bool is_alias) {
    wr_planner *p = scope->binder->p;
    const wr_ast_name *parts = name->parts.items;
    const wr_quoted first = wr_quote(parts[0].text);
    if (scope->function) {
        wr_suggestion suggestion = {.wanted = parts[0].text};
        for (size_t i = 0; i < scope->function->columns.count; i++)
            wr_suggestion_offer(&suggestion, scope->function->columns.items[i].name.text);
        wr_planner_refuse(p, parts[0].at, "A function sees only its own arguments.",
                          "the function %s has no argument %s",
                          wr_quote(scope->function->name.text).text, first.text);
        wr_error_suggest(p->err, &suggestion);
    } else if (!scope->from) {
        wr_planner_refuse(p, name->at, "Write a literal, or a parameter such as ${name}.",
                          "%s cannot use the column %s", scope->clause, first.text);
    } else if (is_alias) {
        wr_planner_refuse(p, name->at, "Repeat its expression, or select from a subquery.",
                          "%s cannot use %s, which is named in the select list", scope->clause,
                          first.text);
    } else {
        const wr_relation *table = name->parts.count > 1 ? find_table(scope, parts[0].text) : NULL;
        if (name->parts.count > 1 && !table && refuse_table(p, &scope->from->rows, parts)) return;
        wr_refuse_column(p, table ? table : &scope->from->rows,
                         scope->aliases_allowed ? scope->aliases : NULL, parts[table != NULL]);
    }
}

static const wr_expr *follow_path(const wr_scope *scope, const wr_expr *value,
                                  const wr_ast_expr *name, size_t first) {
    wr_planner *p = scope->binder->p;
    const size_t count = name->parts.count;
    if (!value || first == count) return value;
    if (!wr_planner_nest(p, scope->binder->expr_depth + count - first, "expressions", name->at))
        return NULL;
    if (value->type.kind != WR_JSON && !wr_expr_is_path(value))
        return WR_REFUSE(
            p, name->parts.items[first].at,
            "A dotted path starts at a JSON column. Declare it as JSON, or write "
            "(x::JSON).name.",
            "%s is %s, so it has no member %s", wr_quote(name->parts.items[first - 1].text).text,
            wr_type_name(value->type).text, wr_quote(name->parts.items[first].text).text);
    for (size_t i = first; value && i < count; i++) {
        const wr_expr *member = wr_expr_quoted(&p->builder, name->parts.items[i].text);
        value = member ? WR_CALL(p, ".", value, member) : NULL;
    }
    return value;
}

static const wr_expr *bind_argument(const wr_scope *scope, const wr_ast_expr *name) {
    for (size_t i = 0; i < scope->function->columns.count; i++) {
        if (!wr_name_equal(scope->function->columns.items[i].name.text, name->parts.items[0].text))
            continue;
        const wr_expr *value = scope->arguments[i];
        if (!wr_planner_inline(scope->binder->p, value, scope->binder->expr_depth, name->at))
            return NULL;
        return follow_path(scope, value, name, 1);
    }
    refuse_unknown(scope, name, false);
    return NULL;
}

const wr_expr *wr_bind_output_again(const wr_scope *scope, const wr_output *output) {
    if (!output->ast) return output->expr;
    wr_scope inner = *scope;
    inner.aliases = NULL;
    inner.inlining = true;
    return wr_bind_expr(&inner, output->ast);
}

// After grouping, a column that no key reads could only be an error, so an alias is meant.
static bool is_grouped_away(const wr_scope *scope, wr_column *column) {
    const wr_aggregation *aggregation = scope->aggregation;
    if (!aggregation || scope->in_aggregate || scope->columns_first) return false;
    if (wr_group_keys_find(&aggregation->keys, column->ref)) return false;
    const wr_columns only = {.items = &column, .count = 1};
    scope->binder->p->work += aggregation->keys.count;
    for (size_t i = 0; i < aggregation->keys.count; i++) {
        if (wr_columns_find_in(scope->binder->p, &only, aggregation->keys.items[i].expr))
            return false;
    }
    return aggregation->keys.count || aggregation->calls.count;
}

const wr_expr *wr_bind_name(const wr_scope *scope, const wr_ast_expr *name) {
    if (scope->function) return bind_argument(scope, name);
    wr_planner *p = scope->binder->p;
    const wr_named_column *found = NULL;
    size_t parts = 0;
    if (scope->from && !wr_relation_find(p, &scope->from->rows, name, &found, &parts)) return NULL;

    const wr_output *alias = NULL;
    bool may_be_alias = !found || (name->parts.count == 1 && is_grouped_away(scope, found->column));
    if (scope->aliases && may_be_alias &&
        !wr_outputs_find(p, scope->aliases, name->parts.items[0], &alias))
        return NULL;
    if (alias && scope->aliases_allowed)
        return follow_path(scope, wr_bind_output_again(scope, alias), name, 1);
    const wr_expr *outer;
    if (!wr_find_outer_column(scope, name, &outer, &parts)) return NULL;
    if (outer) return follow_path(scope, outer, name, parts);
    if (found) return follow_path(scope, wr_named_value(p, found), name, parts);
    if (wr_is_session_function(scope, name)) return wr_bind_session_function(scope, name);
    refuse_unknown(scope, name, alias != NULL);
    return NULL;
}

// ---- Names of select items, as PostgreSQL gives them

static bool lower_case(wr_planner *p, wr_str text, wr_str *out) {
    char *lower = wr_planner_copy(p, text.data, text.size);
    for (size_t i = 0; lower && i < text.size; i++) {
        if (lower[i] >= 'A' && lower[i] <= 'Z') lower[i] += 'a' - 'A';
    }
    *out = (wr_str){lower, text.size};
    return lower;
}

static bool name_call(wr_planner *p, const wr_ast_expr *call, wr_str *out) {
    if (!call->is_operator) return lower_case(p, call->name.text, out);
    static const char *const names[][2] = {
        {"case", "case"},           {"date_part", "extract"},     {"strpos", "position"},
        {"substring", "substring"}, {"btrim", "btrim"},           {"ltrim", "ltrim"},
        {"rtrim", "rtrim"},         {"now", "current_timestamp"}, {"at time zone", "timezone"}};
    if (wr_str_equal(call->name.text, WR_STR("."))) *out = call->args.items[1]->text;
    for (size_t i = 0; i < WR_COUNT(names); i++) {
        if (wr_name_equal(call->name.text, wr_str_of(names[i][0]))) *out = wr_str_of(names[i][1]);
    }
    return true;
}

bool wr_default_name(wr_planner *p, const wr_relation *rows, const wr_ast_expr *ast, wr_str *out) {
    const wr_ast_expr *inner = ast;
    while (inner->kind == WR_AST_CAST) inner = inner->args.items[0];

    *out = (wr_str){0};
    if (inner->kind == WR_AST_NAME) {
        const wr_named_column *found;
        size_t parts;
        if (!wr_relation_find(p, rows, inner, &found, &parts)) return false;
        const size_t count = inner->parts.count;
        *out = found && parts == count ? found->name : inner->parts.items[count - 1].text;
    } else if (inner->query ? !wr_name_subquery(p, inner, out)
                            : inner->kind == WR_AST_CALL && !name_call(p, inner, out)) {
        return false;
    }
    if (out->size) return true;
    if (ast->kind == WR_AST_CAST) {
        const wr_type_label type = wr_type_name(ast->type);
        return lower_case(p, (wr_str){type.text, strcspn(type.text, "(")}, out);
    }
    *out = ast->kind == WR_AST_DURATION ? WR_STR("interval") : WR_STR("?column?");
    return true;
}
