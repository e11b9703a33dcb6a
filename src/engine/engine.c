// Opening an engine, and the state that its queries share.
#include "engine/engine.h"

const char *weir_version(void) {
    return WEIR_VERSION;
}

static void apply_memory_settings(weir_engine *engine) {
    engine->budget.limit = engine->settings.memory_limit;
    wr_residence_configure(&engine->governor.residence, engine->settings.is_whole_process);
}

weir_status weir_open(weir_engine **engine, weir_error **error) {
    weir_engine *opened = *engine = wr_alloc_zeroed(NULL, sizeof *opened);
    if (opened) {
        wr_governor_init(&opened->governor, &opened->budget);
        wr_pool_init(&opened->pool, &opened->budget);
        pthread_mutex_init(&opened->lock, NULL);
        opened->arena.pool = &opened->pool;
        opened->system = wr_system_real();
        opened->settings = wr_settings_default();
        apply_memory_settings(opened);
        opened->workers = wr_workers_create(&opened->budget);
        if (opened->workers) return WEIR_OK;
    }
    weir_close(opened);
    *engine = NULL;
    wr_error err;
    return wr_report(NULL, NULL, wr_error_no_memory(&err), &err, error);
}

void weir_close(weir_engine *engine) {
    if (!engine) return;
    if (engine->hub) engine->detach(engine->hub);
    wr_workers_destroy(engine->workers);
    while (engine->scripts) {
        wr_script *script = engine->scripts;
        engine->scripts = script->next;
        wr_script_destroy(script);
    }
    wr_registry_close(&engine->registry);
    wr_arena_clear(&engine->arena);
    wr_pool_destroy(&engine->pool);
    wr_governor_destroy(&engine->governor);
    pthread_mutex_destroy(&engine->lock);
    wr_free(NULL, engine, sizeof *engine);
}

weir_status weir_set(weir_engine *engine, const char *name, const char *value, weir_error **error) {
    wr_error err;
    pthread_mutex_lock(&engine->lock);
    wr_status status = wr_settings_set(&engine->settings, name, value, &engine->arena, &err);
    apply_memory_settings(engine);
    pthread_mutex_unlock(&engine->lock);
    return wr_report(engine, NULL, status, &err, error);
}

weir_status weir_drop(weir_engine *engine, const char *name, weir_error **error) {
    wr_error err;
    pthread_mutex_lock(&engine->lock);
    wr_status status = wr_catalog_remove(&engine->catalog, wr_str_of(name), &engine->arena, &err);
    if (status == WR_BAD_SCRIPT && wr_registry_has(&engine->registry, wr_str_of(name)))
        wr_error_set(&err, status, "%s is an extension, which stays until the engine closes",
                     wr_quote(wr_str_of(name)).text);
    pthread_mutex_unlock(&engine->lock);
    return wr_report(NULL, NULL, status, &err, error);
}

wr_catalog wr_engine_catalog(weir_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    wr_catalog catalog = engine->catalog;
    pthread_mutex_unlock(&engine->lock);
    return catalog;
}

wr_status wr_engine_admit(weir_engine *engine, weir_query *query, wr_error *err) {
    wr_script *script = query->script;
    pthread_mutex_lock(&engine->lock);
    wr_catalog before = engine->catalog;
    wr_status status = wr_catalog_commit(&engine->catalog, &script->tree, &script->arena, err);
    if (engine->catalog.newest != before.newest) {
        script->in_catalog = true;
        script->next = engine->scripts;
        engine->scripts = script;
    }
    if (status == WR_OK) {
        query->next_reader = engine->readers;
        engine->readers = query;
    }
    pthread_mutex_unlock(&engine->lock);
    return status;
}

void wr_engine_dismiss(weir_engine *engine, weir_query *query) {
    pthread_mutex_lock(&engine->lock);
    weir_query **link = &engine->readers;
    while (*link && *link != query) link = &(*link)->next_reader;
    if (*link) *link = query->next_reader;
    pthread_mutex_unlock(&engine->lock);
    wr_tenant_remove(&engine->governor, &query->tenant);
}
