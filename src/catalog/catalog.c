#include "catalog/catalog.h"

// A digital search tree: the next bit of a name's hash chooses the child. Adding a definition
// copies the path to it, and shares the rest with the catalog before.
typedef struct wr_catalog_node {
    const wr_definition *definition;
    const struct wr_catalog_node *children[2];
} node;

static bool add_to_tree(const node **link, const wr_definition *definition, wr_arena *arena) {
    for (uint64_t path = wr_name_hash(0, definition->statement->name.text);; path >>= 1) {
        const node *old = *link;
        node *copy = wr_arena_copy(arena, old ? old : &(node){definition, {0}}, sizeof *copy);
        if (!copy) return false;
        *link = copy;
        if (!old) return true;
        link = &copy->children[path & 1];
    }
}

static wr_catalog_space space_of(const wr_ast_statement *statement) {
    if (statement->kind == WR_AST_SINK) return WR_CATALOG_SINKS;
    return statement->kind == WR_AST_FUNCTION ? WR_CATALOG_FUNCTIONS : WR_CATALOG_RELATIONS;
}

wr_status wr_catalog_add(wr_catalog *catalog, const wr_ast_statement *statement, wr_arena *arena,
                         wr_error *err) {
    assert(statement->kind != WR_AST_QUERY);
    const bool sets = statement->kind == WR_AST_SET;
    const wr_definition *taken =
        sets ? NULL : wr_catalog_find(*catalog, space_of(statement), statement->name.text);
    if (taken) {
        wr_error_set(err, WR_BAD_SCRIPT, "a %s named %s already exists",
                     wr_catalog_kind_name(taken->statement->kind),
                     wr_quote(taken->statement->name.text).text);
        wr_error_hint(err, "Choose another name. Letter case does not tell names apart.");
        err->at = statement->name.at;
        return WR_BAD_SCRIPT;
    }
    wr_definition *definition = WR_NEW(arena, wr_definition, 1);
    if (!definition) return wr_error_no_memory(err);
    *definition = (wr_definition){statement, *catalog};
    wr_catalog extended = {definition, catalog->root, sets ? statement->body : catalog->state_ttl};
    if (!sets && !add_to_tree(&extended.root, definition, arena)) return wr_error_no_memory(err);
    *catalog = extended;
    return WR_OK;
}

wr_status wr_catalog_commit(wr_catalog *catalog, const wr_ast_script *script, wr_arena *arena,
                            wr_error *err) {
    wr_catalog extended = *catalog;
    for (size_t i = 0; i < script->statements.count; i++) {
        const wr_ast_statement *statement = script->statements.items[i];
        if (statement->kind == WR_AST_QUERY || statement->kind == WR_AST_SINK) continue;
        WR_TRY(wr_catalog_add(&extended, statement, arena, err));
    }
    *catalog = extended;
    return WR_OK;
}

wr_status wr_catalog_remove(wr_catalog *catalog, wr_str name, wr_arena *arena, wr_error *err) {
    WR_ARRAY(const wr_ast_statement *) kept = {0}; // newest first
    wr_suggestion suggestion = {.wanted = name};
    bool found = false;
    for (const wr_definition *entry = catalog->newest; entry; entry = entry->before.newest) {
        const bool named = wr_name_equal(entry->statement->name.text, name);
        if (!named && !WR_ARENA_PUSH(arena, &kept, entry->statement))
            return wr_error_no_memory(err);
        wr_suggestion_offer(&suggestion, entry->statement->name.text);
        found |= named;
    }
    if (!found) {
        wr_error_set(err, WR_BAD_SCRIPT, "nothing is named %s", wr_quote(name).text);
        wr_error_suggest(err, &suggestion);
        return WR_BAD_SCRIPT;
    }
    wr_catalog copy = {0};
    while (kept.count) WR_TRY(wr_catalog_add(&copy, kept.items[--kept.count], arena, err));
    *catalog = copy;
    return WR_OK;
}

const wr_definition *wr_catalog_find(wr_catalog catalog, wr_catalog_space space, wr_str name) {
    uint64_t path = wr_name_hash(0, name);
    for (const node *at = catalog.root; at; at = at->children[path & 1], path >>= 1) {
        const wr_ast_statement *statement = at->definition->statement;
        if (space_of(statement) == space && wr_name_equal(statement->name.text, name))
            return at->definition;
    }
    return NULL;
}

void wr_catalog_suggest(wr_catalog catalog, wr_catalog_space space, wr_suggestion *suggestion) {
    for (const wr_definition *entry = catalog.newest; entry; entry = entry->before.newest) {
        if (entry->statement->kind != WR_AST_SET && space_of(entry->statement) == space)
            wr_suggestion_offer(suggestion, entry->statement->name.text);
    }
}

const char *wr_catalog_kind_name(wr_ast_statement_kind kind) {
    static const char *const names[] = {
        [WR_AST_QUERY] = "query", [WR_AST_STREAM] = "stream", [WR_AST_TABLE] = "table",
        [WR_AST_VIEW] = "view",   [WR_AST_SINK] = "sink",     [WR_AST_FUNCTION] = "function",
        [WR_AST_SET] = "setting",
    };
    return names[kind];
}
