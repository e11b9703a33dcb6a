// A script's statements. Its sinks and its SELECT are bound first, and with them whatever they
// use; the other definitions are then bound only to find their faults.
#include "plan/bind_cql.h"
#include "plan/bind_route.h"
#include "plan/changes.h"
#include "plan/sink_promises.h"
#include "plan/trust.h"
#include "plan/ttl.h"

static bool bind_statement_of(wr_binder *b, const wr_definition *definition, wr_relation *out) {
    const wr_ast_statement *statement = definition->statement;
    wr_stores *stores = b->p->options->stores;
    wr_stored stored = {0};
    if (stores &&
        !wr_planner_check(b->p, stores->find(stores, definition, &stored, b->p->err), b->p->at))
        return false;
    if (stored.supply) {
        const wr_definition declared = {stored.declaration, definition->before};
        const wr_definition *kept = wr_planner_copy(b->p, &declared, sizeof declared);
        return kept && wr_bind_stream(b, kept, &stored, out);
    }
    if (statement->route) return wr_bind_branch(b, definition, out);
    if (statement->kind != WR_AST_VIEW) return wr_bind_stream(b, definition, &stored, out);
    return wr_bind_query(b, (wr_namespace){.catalog = definition->before}, statement->query, out) &&
           wr_relation_rename(b->p, out, &statement->column_aliases);
}

static bool bind_definition(wr_binder *b, const wr_definition *definition, wr_relation *out) {
    const wr_ttl of_user = b->p->ttl;
    const bool ok = wr_bind_ttl(b, definition->before) && bind_statement_of(b, definition, out);
    b->p->ttl = of_user;
    return ok;
}

bool wr_bind_relation(wr_binder *b, const wr_definition *definition, wr_str path,
                      const wr_ast_expr *written, wr_str at, wr_relation *out) {
    if (!definition && !wr_confine(b->p, written, at, &path)) return false;
    const uint64_t hash = wr_name_hash(0, definition ? definition->statement->name.text : path);
    WR_EACH_CANDIDATE(&b->relations_by_name, hash, i) {
        assert(i < b->relations.count);
        const wr_bound_relation *bound = &b->relations.items[i];
        if (bound->definition == definition && (definition || wr_str_equal(bound->path, path)))
            return wr_relation_copy(b->p, &bound->relation, out);
    }
    wr_bound_relation bound = {.definition = definition, .path = path};
    const wr_namespace *names = b->names;
    b->names = NULL; // a definition does not see the query that first uses it
    const bool ok = definition ? bind_definition(b, definition, &bound.relation)
                               : wr_bind_path(b, path, written, at, &bound.relation);
    b->names = names;
    return ok && WR_ADD(b->p, &b->relations, bound) &&
           wr_planner_index(b->p, &b->relations_by_name, hash) &&
           wr_relation_copy(b->p, &bound.relation, out);
}

// Readers find values by name, so the second count becomes count_1, or the next name that is free.
static bool make_names_distinct(wr_planner *p, wr_relation *rows) {
    const size_t count = rows->columns.count;
    uint32_t *suffixes =
        WR_MAKE(p, uint32_t, count); // the last one given, by a name's first column
    wr_names firsts = {0};
    for (uint32_t at = 0; at < count; at++) {
        if (!wr_planner_got(p, wr_names_add(&firsts, rows->columns.items[at].name, at, &p->arena)))
            return false;
    }
    for (uint32_t at = 0; suffixes && at < count; at++) {
        wr_str *name = &rows->columns.items[at].name;
        const wr_str stem = *name;
        const uint32_t first = wr_names_find(&firsts, stem);
        if (first == at) continue;
        do {
            if (!wr_planner_spend(p, WR_WORK_COPY + stem.size)) return false;
            const char *text = wr_arena_printf(&p->arena, "%.*s_%" PRIu32, (int)stem.size,
                                               stem.data, ++suffixes[first]);
            if (!wr_planner_got(p, text)) return false;
            *name = wr_str_of(text);
        } while (wr_names_find(&firsts, *name) != WR_NONE);
        if (!wr_planner_got(p, wr_names_add(&firsts, *name, at, &p->arena))) return false;
    }
    return suffixes;
}

static bool write_elements_as_text(wr_planner *p, wr_relation *rows) {
    wr_definitions defined = {0};
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_named_column *named = &rows->columns.items[i];
        named->column = wr_column_for(p, wr_named_value(p, named), named->name, &defined);
        if (!named->column) return false;
    }
    return (rows->node = wr_rel_project(p, rows->node, &defined.columns));
}

// Puts _op before the other columns.
static bool spell_changes(wr_planner *p, wr_relation *rows) {
    wr_relation spelled = {.node = wr_rel_spell(p, rows->node)};
    if (!spelled.node || !wr_relation_add(p, &spelled, WR_STR("_op"), spelled.node->made.items[0]))
        return false;
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (!WR_ADD(p, &spelled.columns, rows->columns.items[i])) return false;
    }
    *rows = spelled;
    return true;
}

static bool keep_promises(wr_planner *p, wr_relation *rows, wr_sink_promises **out) {
    wr_columns columns = {0};
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (!WR_ADD(p, &columns, rows->columns.items[i].column)) return false;
    }
    if (!(*out = WR_MAKE(p, wr_sink_promises, 1))) return false;
    return rows->node->change == WR_TIMED ||
           (rows->node = wr_rel_keep_promises(p, rows->node, &columns, *out));
}

static wr_rel *bind_sink(wr_binder *b, wr_catalog catalog, const wr_ast_statement *statement) {
    wr_planner *p = b->p;
    const wr_connect_options *options = NULL;
    if (statement->kind == WR_AST_SINK) {
        if (!(options = wr_bind_options(p, statement))) return NULL;
        if (!options->path)
            return WR_REFUSE(
                p, statement->name.at,
                "Add WITH (path = 'file.csv'), or WITH (path = '-') for standard output.",
                "the sink %s has no path to write", wr_quote(statement->name.text).text);
    }
    const bool punctuates = options ? options->format.punctuate : p->options->punctuates;
    wr_sink_promises *promises = NULL;
    wr_relation rows;
    if (!wr_bind_query(b, (wr_namespace){.catalog = catalog}, statement->query, &rows) ||
        !wr_relation_rename(p, &rows, &statement->column_aliases) ||
        !write_elements_as_text(p, &rows) || (punctuates && !keep_promises(p, &rows, &promises)) ||
        (rows.node->change == WR_TIMED ? !wr_bind_net_changes(p, &rows)
                                       : statement->emits_changes && !spell_changes(p, &rows)) ||
        !make_names_distinct(p, &rows))
        return NULL;

    wr_rel *node = wr_rel_create(p, WR_REL_SINK, rows.node);
    wr_field *fields = node ? WR_MAKE(p, wr_field, rows.columns.count) : NULL;
    if (!fields) return NULL;
    for (size_t i = 0; i < rows.columns.count; i++) {
        const wr_named_column *named = &rows.columns.items[i];
        fields[i] = (wr_field){named->name, named->column->type};
        if (!WR_ADD(p, &node->operands, named->column)) return NULL;
    }
    node->sink = (wr_rel_sink){
        statement->name.text, {fields, (uint32_t)rows.columns.count}, options, promises};
    if (promises) node->promises = promises->used;
    return node;
}

static bool has_passed(wr_binder *b, bool bound) {
    bool passed = bound || b->gave_up;
    b->gave_up = false;
    return passed;
}

static bool note_columns(wr_planner *p, const wr_relation *rows) {
    wr_field *fields = WR_MAKE(p, wr_field, rows->columns.count);
    p->defined = (wr_schema){fields, 0};
    for (size_t i = 0; fields && i < rows->columns.count; i++) {
        const wr_named_column *named = &rows->columns.items[i];
        const wr_type type = named->is_element ? WR_TYPE(WR_TEXT) : named->column->type;
        if (named->not_in_star) continue;
        fields[p->defined.count++] = (wr_field){named->name, type};
        if (named->column == rows->time && !p->defined_time.size) p->defined_time = named->name;
    }
    return fields;
}

static bool check_definition(wr_binder *b, const wr_definition *definition) {
    const wr_ast_statement *statement = definition->statement;
    b->p->at = statement->name.at;
    if (statement->kind == WR_AST_FUNCTION) return wr_check_function(b, definition);
    if (statement->kind == WR_AST_SET)
        return wr_bind_ttl(b, (wr_catalog){.state_ttl = statement->body});
    if (statement->kind == WR_AST_SINK) return true;
    wr_relation rows;
    const bool is_bound =
        wr_bind_relation(b, definition, (wr_str){0}, NULL, statement->name.at, &rows);
    return has_passed(b, is_bound) &&
           (!is_bound || !b->p->options->stores || note_columns(b->p, &rows));
}

static bool bind_statements(wr_binder *b, const wr_ast_script *script, wr_rels *sinks) {
    wr_planner *p = b->p;
    wr_catalog catalog = p->options->catalog;
    WR_ARRAY(const wr_definition *) definitions = {0};
    bool writes_files = false;
    for (size_t i = 0; i < script->statements.count; i++) {
        const wr_ast_statement *statement = script->statements.items[i];
        const bool is_select = statement->kind == WR_AST_QUERY;
        p->at = is_select ? statement->query->at : statement->name.at;
        if (is_select || statement->kind == WR_AST_SINK) {
            writes_files |= !is_select;
            wr_rel *sink = wr_bind_ttl(b, catalog) ? bind_sink(b, catalog, statement) : NULL;
            if (!sink || !WR_ADD(p, sinks, sink)) return false;
        }
        if (!is_select &&
            (!wr_planner_check(p, wr_catalog_add(&catalog, statement, &p->arena, p->err), p->at) ||
             !WR_ADD(p, &definitions, catalog.newest)))
            return false;
    }

    b->only_checking = true;
    if (writes_files && !wr_bind_earlier_inputs(b)) return false;
    for (size_t i = 0; i < definitions.count; i++) {
        if (!check_definition(b, definitions.items[i])) return false;
    }
    for (size_t i = 0; i < b->withs.count; i++) {
        if (!has_passed(b, wr_bind_with(b, b->withs.items[i]))) return false;
    }
    p->ttl = (wr_ttl){0}; // a node that a rewrite makes takes that of the one it replaces
    return true;
}

bool wr_bind_script(wr_planner *p, const wr_ast_script *script, wr_rels *sinks) {
    wr_binder b = {.p = p};
    const bool ok = wr_hold_pipes(&b, script) && bind_statements(&b, script, sinks);
    wr_release_pipes(&b);
    return ok;
}
