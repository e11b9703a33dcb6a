// Editions and their objects, which last until the last holder lets go.
#include "hub/hub.h"

wr_object *wr_object_retain(wr_object *object) {
    atomic_fetch_add(&object->references, 1);
    return object;
}

void wr_object_release(wr_object *object) {
    if (!object || atomic_fetch_sub(&object->references, 1) != 1) return;
    if (object->close_parts) object->close_parts(object);
    wr_journal_release_log(object->log);
    wr_script_destroy(object->script);
    wr_free(&object->hub->engine->budget, object, sizeof *object);
}

wr_object_kind wr_object_kind_of(const wr_object *object) {
    switch (object->statement->kind) {
    case WR_AST_STREAM: return WR_OBJECT_STREAM;
    case WR_AST_TABLE: return WR_OBJECT_TABLE;
    case WR_AST_SINK: return WR_OBJECT_SINK;
    case WR_AST_FUNCTION: return WR_OBJECT_FUNCTION;
    default:
        return object->statement->is_materialized ? WR_OBJECT_MATERIALIZED_VIEW : WR_OBJECT_VIEW;
    }
}

const char *wr_object_kind_name(wr_object_kind kind) {
    static const char *const names[] = {
        [WR_OBJECT_ANY] = "definition",
        [WR_OBJECT_STREAM] = "stream",
        [WR_OBJECT_TABLE] = "table",
        [WR_OBJECT_VIEW] = "view",
        [WR_OBJECT_MATERIALIZED_VIEW] = "materialized view",
        [WR_OBJECT_SINK] = "sink",
        [WR_OBJECT_FUNCTION] = "function",
        [WR_OBJECT_USER] = "user",
        [WR_OBJECT_TOKEN] = "token",
    };
    return names[kind];
}

static bool fill(wr_edition *edition, wr_object *const *objects, size_t count) {
    edition->objects = WR_NEW_RAW(&edition->arena, wr_object *, count);
    for (size_t i = 0; edition->objects && i < count; i++) {
        wr_error err;
        edition->catalog.state_ttl = objects[i]->state_ttl;
        if (wr_catalog_add(&edition->catalog, objects[i]->statement, &edition->arena, &err) !=
            WR_OK)
            return false;
        edition->objects[edition->object_count++] = wr_object_retain(objects[i]);
    }
    edition->catalog.state_ttl = NULL;
    return edition->objects != NULL;
}

wr_edition *wr_edition_create(wr_hub *hub, wr_object *const *objects, size_t count) {
    wr_edition *edition = wr_alloc_zeroed(&hub->engine->budget, sizeof *edition);
    if (!edition) return NULL;
    edition->references = 1;
    edition->number = atomic_fetch_add(&hub->last_edition_number, 1) + 1;
    edition->hub = hub;
    wr_pool_init(&edition->pool, &hub->engine->budget);
    edition->arena.pool = &edition->pool;
    if (fill(edition, objects, count)) return edition;
    wr_edition_release(edition);
    return NULL;
}

wr_edition *wr_edition_retain(wr_edition *edition) {
    atomic_fetch_add(&edition->references, 1);
    return edition;
}

void wr_edition_release(wr_edition *edition) {
    if (!edition || atomic_fetch_sub(&edition->references, 1) != 1) return;
    while (edition->object_count) wr_object_release(edition->objects[--edition->object_count]);
    wr_arena_clear(&edition->arena);
    wr_pool_destroy(&edition->pool);
    wr_free(&edition->hub->engine->budget, edition, sizeof *edition);
}

wr_edition *wr_hub_edition(wr_hub *hub) {
    pthread_mutex_lock(&hub->lock);
    wr_edition *edition = wr_edition_retain(hub->edition);
    pthread_mutex_unlock(&hub->lock);
    return edition;
}

wr_object *wr_edition_object_of(const wr_edition *edition, const wr_ast_statement *statement) {
    for (size_t i = 0; i < edition->object_count; i++) {
        if (edition->objects[i]->statement == statement) return edition->objects[i];
    }
    return NULL;
}

wr_object *wr_edition_find(const wr_edition *edition, wr_catalog_space space, wr_str name) {
    const wr_definition *found = wr_catalog_find(edition->catalog, space, name);
    return found ? wr_edition_object_of(edition, found->statement) : NULL;
}

wr_object *wr_edition_find_id(const wr_edition *edition, uint64_t id) {
    for (size_t i = 0; i < edition->object_count; i++) {
        if (edition->objects[i]->id == id) return edition->objects[i];
    }
    return NULL;
}

wr_catalog_space wr_object_space(wr_object_kind kind) {
    if (kind == WR_OBJECT_SINK) return WR_CATALOG_SINKS;
    return kind == WR_OBJECT_FUNCTION ? WR_CATALOG_FUNCTIONS : WR_CATALOG_RELATIONS;
}

wr_status wr_edition_require(const wr_edition *edition, wr_object_kind kind, wr_ast_name name,
                             wr_object **out, wr_error *err) {
    const wr_catalog_space space = wr_object_space(kind);
    *out = wr_edition_find(edition, space, name.text);
    if (!*out && !kind) *out = wr_edition_find(edition, WR_CATALOG_SINKS, name.text);
    if (!*out && !kind) *out = wr_edition_find(edition, WR_CATALOG_FUNCTIONS, name.text);
    if (*out && (!kind || wr_object_kind_of(*out) == kind)) return WR_OK;
    if (*out) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42809", "%s is a %s, not a %s",
                         wr_quote(name.text).text, wr_object_kind_name(wr_object_kind_of(*out)),
                         wr_object_kind_name(kind));
    } else {
        static const char *const codes[] = {[WR_CATALOG_RELATIONS] = "42P01",
                                            [WR_CATALOG_SINKS] = "42704",
                                            [WR_CATALOG_FUNCTIONS] = "42883"};
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, codes[space], "there is no %s %s",
                         wr_object_kind_name(kind), wr_quote(name.text).text);
        wr_suggestion suggestion = {.wanted = name.text};
        wr_catalog_suggest(edition->catalog, space, &suggestion);
        wr_error_suggest(err, &suggestion);
    }
    err->at = name.at;
    return WR_BAD_SCRIPT;
}
