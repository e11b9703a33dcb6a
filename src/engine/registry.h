// The extensions that have been added to an engine, and the libraries that it has loaded. Nothing
// leaves either list until the engine closes.
#ifndef WR_REGISTRY_H
#define WR_REGISTRY_H

#include "expr/extension.h"

typedef struct {
    WR_ARRAY(const wr_extension *) extensions;
    struct wr_library *libraries; // newest first
} wr_registry;

struct weir_engine;

// Before the engine's arena, which holds it, is cleared.
void wr_registry_close(wr_registry *registry);

bool wr_registry_has(const wr_registry *registry, wr_str name);

// The engine's extensions as they are now, or NULL if memory ran out.
wr_extensions *wr_registry_snapshot(struct weir_engine *engine, wr_arena *arena, bool keeps_state);

// ---- load.c

void wr_libraries_close(struct wr_library *libraries);

#endif
