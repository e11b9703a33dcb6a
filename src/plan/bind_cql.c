#include "plan/bind_cql.h"

#include "ops/hold.h"
#include "plan/cql.h"

#define TIME_COLUMN WR_STR("_time")

// ---- From streams to relations

static bool bind_rows_window(wr_binder *b, wr_catalog catalog, const wr_ast_window *ast,
                             const wr_from *from, wr_hold_request *out) {
    const wr_scope constants = wr_scope_of(b, catalog, "ROWS", NULL);
    const wr_scope scope = wr_scope_of(b, catalog, "PARTITION BY", from);
    wr_group_keys keys = {0};
    for (size_t i = 0; i < ast->partition_by.count; i++) {
        const wr_expr *key = wr_bind_expr(&scope, ast->partition_by.items[i]);
        if (!wr_group_keys_add(b->p, &keys, key, (wr_str){0})) return false;
    }
    out->kind = WR_HOLD_ROWS;
    return wr_bind_row_count(&constants, ast->range, 1, &out->length) &&
           wr_group_keys_columns(b->p, &keys, &out->partition);
}

bool wr_bind_hold(wr_binder *b, wr_catalog catalog, const wr_ast_window *ast, wr_column *time,
                  wr_from *from) {
    const wr_scope constants = wr_scope_of(b, catalog, "RANGE", NULL);
    wr_hold_request request = {WR_HOLD_RANGE, ast->kind == WR_AST_WINDOW_NOW ? 1 : WR_FOR_EVER,
                               .time = time};
    if (ast->kind == WR_AST_WINDOW_ROWS && !bind_rows_window(b, catalog, ast, from, &request))
        return false;
    if (ast->kind == WR_AST_WINDOW_RANGE &&
        !wr_bind_ticks(&constants, ast->range, time, 1, &request.length))
        return false;
    return (from->rows.node = wr_rel_hold(b->p, from->rows.node, request));
}

// The time tags a snapshot, and is no part of the state that * gives.
bool wr_bind_snapshots(wr_planner *p, const wr_ast_statement *statement, wr_relation *rows) {
    const wr_ast_name stream = statement->name;
    if (statement->primary_key.count || wr_rel_is_table(rows->node))
        return WR_REFUSE(p, stream.at, "Declare it with CREATE STREAM, and without a PRIMARY KEY.",
                         "mode = 'snapshots' is for a stream that has no key");
    for (size_t i = 0; !rows->time && i < rows->columns.count; i++) {
        if (wr_name_equal(rows->columns.items[i].name, TIME_COLUMN))
            rows->time = rows->columns.items[i].column;
    }
    if (!rows->time)
        return WR_REFUSE(p, stream.at,
                         "Declare a WATERMARK FOR the column that tags each snapshot, or call "
                         "it _time.",
                         "mode = 'snapshots' needs a time, and %s has none",
                         wr_quote(stream.text).text);
    for (size_t i = 0; i < rows->columns.count; i++)
        rows->columns.items[i].not_in_star |= rows->columns.items[i].column == rows->time;
    const wr_hold_request request = {.kind = WR_HOLD_SNAPSHOT, .time = rows->time};
    return wr_check_time_type(p, wr_column_name(p, rows->time), rows->time->type, stream.at) &&
           (rows->node = wr_rel_hold(p, rows->node, request));
}

static bool hold_for_ever(wr_planner *p, wr_relation *rows, const char *user, wr_str at) {
    if (rows->node->change == WR_CHANGES)
        return WR_REFUSE(p, at,
                         "Declare the stream without PRIMARY KEY or mode, and keep each key's "
                         "latest row with [PARTITION BY key ROWS 1].",
                         "%s needs instants, and the changes of this input have none", user);
    if (wr_rel_is_table(rows->node))
        return WR_REFUSE(p, at, "Read a stream, with a bracket such as [RANGE 1 MINUTE].",
                         "%s needs instants, and a table has none", user);
    if (!rows->time)
        return WR_REFUSE(p, at,
                         "Give the stream a bracket, such as [RANGE UNBOUNDED] or [RANGE 1 MINUTE "
                         "WATTR ts]. Declare a file that has no time with CREATE TABLE.",
                         "%s needs instants, and these rows have no time", user);
    const wr_hold_request request = {WR_HOLD_RANGE, WR_FOR_EVER, .time = rows->time};
    return (rows->node = wr_rel_hold(p, rows->node, request));
}

bool wr_align_with_relation(wr_planner *p, wr_relation *rows, wr_str at) {
    return rows->node->change == WR_TIMED || wr_rel_is_table(rows->node) ||
           hold_for_ever(p, rows, "a query over a relation", at);
}

// ---- From relations to streams

static bool is_taken(const wr_relation *rows, wr_str name) {
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (wr_name_equal(rows->columns.items[i].name, name)) return true;
    }
    return false;
}

// A selected _time yields its name to the new one, and becomes _time_1.
static bool free_time_name(wr_planner *p, wr_relation *rows) {
    uint32_t suffix = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_str name = rows->columns.items[i].name;
        if (!wr_name_equal(name, TIME_COLUMN)) continue;
        while (is_taken(rows, name)) {
            const char *text = wr_planner_text(p, "_time_%" PRIu32, ++suffix);
            if (!text || !wr_planner_spend(p, rows->columns.count)) return false;
            name = wr_str_of(text);
        }
        rows->columns.items[i].name = name;
    }
    wr_forget_searched_names(p);
    return true;
}

static bool observe(wr_planner *p, wr_observe_request *request, wr_relation *rows) {
    const size_t count = rows->columns.count;
    for (size_t i = 0; i < count; i++) {
        if (!WR_ADD(p, &request->columns, rows->columns.items[i].column)) return false;
    }
    wr_relation out = {.node = wr_rel_observe(p, rows->node, request)};
    if (!out.node || !free_time_name(p, rows)) return false;
    const wr_columns *made = &out.node->made;
    out.time = made->items[count];
    for (size_t i = count; i < made->count; i++) {
        if (!wr_relation_add(p, &out, wr_column_name(p, made->items[i]), made->items[i]))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        const wr_named_column *named = &rows->columns.items[i];
        if (!wr_relation_add(p, &out, named->name, made->items[i])) return false;
        out.columns.items[out.columns.count - 1].is_element = named->is_element;
    }
    *rows = out;
    return true;
}

bool wr_bind_observation(wr_binder *b, wr_namespace names, const wr_ast_query *query,
                         wr_relation *out) {
    static const char *const keywords[] = {"ISTREAM", "DSTREAM", "RSTREAM"};
    wr_planner *p = b->p;
    wr_observe_request request = {.kind = query->kind == WR_AST_ISTREAM   ? WR_ISTREAM
                                          : query->kind == WR_AST_DSTREAM ? WR_DSTREAM
                                                                          : WR_RSTREAM};
    names.in_relation = true;
    if (!wr_bind_query(b, names, query->inputs.items[0], out) ||
        (out->node->change != WR_TIMED &&
         !hold_for_ever(p, out, keywords[request.kind], query->at)) ||
        !wr_find_relation_sources(p, out->node, query->at, &request.sources))
        return false;
    const wr_scope constants = wr_scope_of(b, names.catalog, "EVERY", NULL);
    const wr_column *time = request.sources.holds.items[0]->time;
    return (!query->every || wr_bind_ticks(&constants, query->every, time, 1, &request.every)) &&
           observe(p, &request, out);
}

bool wr_bind_net_changes(wr_planner *p, wr_relation *rows) {
    wr_observe_request request = {.kind = WR_NET_CHANGES};
    return wr_find_relation_sources(p, rows->node, p->at, &request.sources) &&
           observe(p, &request, rows);
}
