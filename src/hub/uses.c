// What depends on what, as the syntax tells it. That takes no plan, so it is known even for a
// definition whose input is missing.
#include "hub/definitions.h"

typedef struct {
    wr_object *object;
    wr_object *const *others;
    size_t other_count;
    bool has_failed;
} search;

// The WITH queries that hide definitions: the first `count` of this query's, and those around it.
typedef struct scope {
    const wr_ast_query *query;
    size_t count;
    const struct scope *outer;
} scope;

static void visit_query(search *s, const scope *around, const wr_ast_query *query);

static bool is_named(const wr_object *object, wr_object_name name) {
    return wr_object_space(wr_object_kind_of(object)) == name.space &&
           wr_name_equal(object->statement->name.text, name.name);
}

bool wr_object_uses(const wr_object *object, const wr_object *used) {
    for (size_t i = 0; i < object->uses.count; i++) {
        if (is_named(used, object->uses.items[i])) return true;
    }
    return false;
}

static void note(search *s, wr_object_name name) {
    for (size_t i = 0; i < s->other_count; i++) {
        if (is_named(s->others[i], name) && !wr_object_uses(s->object, s->others[i]))
            s->has_failed |= !WR_ARENA_PUSH(&s->object->script->arena, &s->object->uses, name);
    }
}

static void visit_expr(search *s, const scope *in, const wr_ast_expr *expr);

static void visit_exprs(search *s, const scope *in, const wr_ast_exprs *exprs) {
    for (size_t i = 0; i < exprs->count; i++) visit_expr(s, in, exprs->items[i]);
}

#define VISIT_EACH(s, in, ...)                                                                     \
    do {                                                                                           \
        const wr_ast_expr *each_[] = {__VA_ARGS__};                                                \
        visit_exprs((s), (in), &(wr_ast_exprs){.items = each_, .count = WR_COUNT(each_)});         \
    } while (0)

static void visit_order(search *s, const scope *in, const wr_ast_order *order) {
    for (size_t i = 0; i < order->count; i++) visit_expr(s, in, order->items[i].expr);
}

static void visit_over(search *s, const scope *in, const wr_ast_over *over) {
    if (!over) return;
    visit_exprs(s, in, &over->partition_by);
    visit_order(s, in, &over->order);
    VISIT_EACH(s, in, over->frame.start.offset, over->frame.end.offset);
}

static void visit_expr(search *s, const scope *in, const wr_ast_expr *expr) {
    if (!expr) return;
    if (expr->kind == WR_AST_CALL && !expr->is_operator)
        note(s, (wr_object_name){WR_CATALOG_FUNCTIONS, expr->name.text});
    visit_exprs(s, in, &expr->args);
    visit_expr(s, in, expr->filter);
    visit_order(s, in, &expr->order);
    visit_over(s, in, expr->over);
    visit_query(s, in, expr->query);
}

static void visit_watermark(search *s, const scope *in, const wr_ast_watermark *w) {
    if (w) VISIT_EACH(s, in, w->as, w->slack, w->max_jump, w->max_ahead, w->idle);
}

static void visit_window(search *s, const scope *in, const wr_ast_window *w) {
    if (!w) return;
    VISIT_EACH(s, in, w->range, w->slide, w->offset, w->time_zone, w->timeout);
    visit_exprs(s, in, &w->partition_by);
    visit_watermark(s, in, w->watermark);
    if (w->loop) VISIT_EACH(s, in, w->loop->from, w->loop->to, w->loop->low, w->loop->high);
}

static bool is_hidden(const scope *in, wr_str name) {
    for (; in; in = in->outer) {
        for (size_t i = 0; i < in->count; i++) {
            if (wr_name_equal(in->query->with.items[i].name.text, name)) return true;
        }
    }
    return false;
}

static void visit_from(search *s, const scope *in, const wr_ast_from *from) {
    if (!from) return;
    if (from->kind == WR_AST_FROM_NAME && !is_hidden(in, from->name.text))
        note(s, (wr_object_name){WR_CATALOG_RELATIONS, from->name.text});
    visit_query(s, in, from->query);
    visit_from(s, in, from->input);
    visit_from(s, in, from->right);
    visit_window(s, in, from->function);
    visit_window(s, in, from->bracket);
    VISIT_EACH(s, in, from->expr, from->join.within, from->join.as_of, from->join.on,
               from->sample.percent, from->sample.seed);
}

static void visit_query(search *s, const scope *around, const wr_ast_query *query) {
    if (!query) return;
    scope in = {.query = query, .outer = around};
    for (; in.count < query->with.count; in.count++)
        visit_query(s, &in, query->with.items[in.count].query);
    for (size_t i = 0; i < query->items.count; i++) visit_expr(s, &in, query->items.items[i].expr);
    for (size_t i = 0; i < query->windows.count; i++) visit_over(s, &in, query->windows.items[i]);
    for (size_t i = 0; i < query->rows.count; i++) visit_exprs(s, &in, &query->rows.items[i]);
    for (size_t i = 0; i < query->inputs.count; i++) visit_query(s, &in, query->inputs.items[i]);
    visit_from(s, &in, query->from);
    visit_exprs(s, &in, &query->group_by);
    visit_order(s, &in, &query->order);
    VISIT_EACH(s, &in, query->where, query->having, query->qualify, query->limit, query->offset,
               query->every);
}

bool wr_object_find_uses(wr_object *object, wr_object *const *others, size_t count) {
    const wr_ast_statement *ast = object->statement;
    search s = {.object = object, .others = others, .other_count = count};
    for (size_t i = 0; i < ast->columns.count; i++)
        VISIT_EACH(&s, NULL, ast->columns.items[i].computed, ast->columns.items[i].default_value);
    for (size_t i = 0; i < ast->watermarks.count; i++)
        visit_watermark(&s, NULL, &ast->watermarks.items[i]);
    for (size_t i = 0; i < ast->promises.count; i++)
        visit_expr(&s, NULL, ast->promises.items[i].slack);
    visit_query(&s, NULL, ast->query);
    visit_expr(&s, NULL, ast->body);
    if (ast->route) {
        visit_from(&s, NULL, ast->route->from);
        visit_exprs(&s, NULL, &ast->route->tests);
    }
    return !s.has_failed;
}

bool wr_objects_take_dependents(wr_objects *objects, wr_objects *affected, wr_arena *arena) {
    size_t kept = 0;
    for (size_t i = 0; i < objects->count; i++) {
        wr_object *object = objects->items[i];
        bool is_listed = false, depends = false;
        for (size_t j = 0; j < affected->count; j++) {
            is_listed |= affected->items[j] == object;
            depends |= wr_object_uses(object, affected->items[j]);
        }
        if (is_listed) continue;
        if (!depends) objects->items[kept++] = object;
        if (depends && !WR_ARENA_PUSH(arena, affected, object)) return false;
    }
    objects->count = kept;
    return true;
}

wr_edition *wr_edition_of_last(wr_hub *hub, const wr_objects *objects) {
    const size_t count = objects->count, size = count * sizeof(wr_object *);
    wr_object **needed = (wr_object **)wr_alloc(&hub->engine->budget, size);
    if (!needed) return NULL;
    size_t first = count; // they are filled in from the end
    for (size_t i = count; i-- > 0;) {
        bool is_needed = first == count;
        for (size_t j = first; !is_needed && j < count; j++)
            is_needed = wr_object_uses(needed[j], objects->items[i]);
        if (is_needed) needed[--first] = objects->items[i];
    }
    wr_edition *edition = wr_edition_create(hub, needed + first, count - first);
    wr_free(&hub->engine->budget, (void *)needed, size);
    return edition;
}
