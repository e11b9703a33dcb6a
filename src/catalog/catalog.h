// Streams, tables, views, sinks and functions by name, in any letter case.
//
// A catalog is a value: a list, newest first, and a tree to search it by, whose entries never
// change. A copy is therefore a snapshot that any thread may read, and adding to a copy layers a
// script's definitions over the engine's. Each definition knows the catalog that stood before it;
// resolving its names there means that no view or function can refer to itself.
#ifndef WR_CATALOG_H
#define WR_CATALOG_H

#include "base/error.h"
#include "sql/ast.h"

// {0} is empty.
typedef struct {
    const struct wr_definition *newest;
    const struct wr_catalog_node *root;
    const wr_ast_expr *state_ttl; // as it was last set, or NULL
} wr_catalog;

typedef struct wr_definition {
    const wr_ast_statement *statement;
    wr_catalog before;
} wr_definition;

// A name may be used once in each. Streams, tables and views are relations.
typedef enum { WR_CATALOG_RELATIONS, WR_CATALOG_SINKS, WR_CATALOG_FUNCTIONS } wr_catalog_space;

// Adds a CREATE or a SET, which it borrows, and refuses a name that is taken. The new entry is
// catalog->newest; that of a SET cannot be found by name.
WR_MUST_USE wr_status wr_catalog_add(wr_catalog *catalog, const wr_ast_statement *statement,
                                     wr_arena *arena, wr_error *err);

// Adds all of a script's definitions but its sinks, which end with its query; or adds none.
WR_MUST_USE wr_status wr_catalog_commit(wr_catalog *catalog, const wr_ast_script *script,
                                        wr_arena *arena, wr_error *err);

// Replaces the catalog with a copy that lacks every definition of that name. There must be one.
WR_MUST_USE wr_status wr_catalog_remove(wr_catalog *catalog, wr_str name, wr_arena *arena,
                                        wr_error *err);

const wr_definition *wr_catalog_find(wr_catalog catalog, wr_catalog_space space, wr_str name);

// Offers every name in that space.
void wr_catalog_suggest(wr_catalog catalog, wr_catalog_space space, wr_suggestion *suggestion);

const char *wr_catalog_kind_name(wr_ast_statement_kind kind); // "stream", "view", ...

#endif
