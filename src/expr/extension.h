// The functions, aggregates and sources that a program has added, as one query sees them.
//
// Kernels can report only that memory ran out. So a callback that ends the run leaves its error
// here, its kernel reports that, and the engine shows the one in place of the other.
#ifndef WR_EXTENSION_H
#define WR_EXTENSION_H

#include "expr/aggregate.h"

enum { WR_EXTENSION_ARGUMENTS_MAX = 32 };

typedef enum {
    WR_EXTENSION_NONE,
    WR_EXTENSION_FUNCTION,
    WR_EXTENSION_AGGREGATE,
    WR_EXTENSION_STATEFUL,
    WR_EXTENSION_SOURCE, // whose names are apart from the others'
} wr_extension_kind;

typedef struct wr_extension wr_extension;
typedef struct wr_extensions wr_extensions;

// These accept NULL for a set that is empty.
void wr_extensions_close(wr_extensions *set);
const wr_error *wr_extensions_failure(wr_extensions *set); // or NULL
wr_extension_kind wr_extensions_function_kind(const wr_extensions *set, wr_str name);
void wr_extensions_suggest_function(const wr_extensions *set, wr_suggestion *suggestion);
const wr_extension *wr_extensions_find_source(const wr_extensions *set, wr_str name);
void wr_extensions_suggest_source(const wr_extensions *set, wr_suggestion *suggestion);

// As wr_aggregate_find(), for the set's aggregates too.
bool wr_extensions_find_aggregate(const wr_extensions *set, wr_str name, wr_aggregate_order *order);

// Of its name, version and types.
uint64_t wr_extension_digest(const wr_extension *extension);

// With checkpoints, refuses one that cannot be saved.
WR_MUST_USE wr_status wr_extension_check_saving(const wr_extension *extension, wr_error *err);

// ---- extension_aggregate.c. A stateful function is bound and saved as an aggregate is, but it is
// only ever stepped.

const wr_aggregate *wr_extension_bind_aggregate(wr_expr_builder *builder,
                                                const wr_aggregate_request *request,
                                                bool reversible);

bool wr_aggregate_is_stepped(const wr_aggregate *aggregate);
bool wr_aggregate_has_reverse(const wr_aggregate *aggregate);

// Shows row i to the i-th state, and makes a vector of `count` results in the arena.
WR_MUST_USE bool wr_aggregate_step(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                                   const wr_vector *inputs, uint32_t count, wr_arena *arena,
                                   wr_vector *out, wr_failures *failures);

#endif
