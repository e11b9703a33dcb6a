#include "hub/intake.h"

#include "hub/history.h"
#include "hub/idempotency.h"
#include "hub/parts.h"

static wr_status check_options(const wr_object *object, const wr_admission *rules, wr_error *err) {
    const wr_connect_options *options = rules->options;
    const bool is_changes = options->mode != WR_MODE_NONE || options->format.is_debezium;
    if (object->statement->kind == WR_AST_TABLE && is_changes) {
        wr_error_set(err, WR_BAD_SCRIPT, "a table with no path takes rows, and not changes");
        wr_error_hint(err, "Use UPDATE and DELETE, or declare it with CREATE STREAM.");
    } else if (options->rate > 0 || options->replay > 0) {
        wr_error_set(err, WR_BAD_SCRIPT, "a stream that takes writes cannot be paced");
        wr_error_hint(err, "Remove rate and replay, or add a path.");
    } else {
        return WR_OK;
    }
    err->at = object->statement->name.at;
    return WR_BAD_SCRIPT;
}

static wr_status bind_rules(const wr_opening *opening, wr_intake *intake, wr_error *err) {
    weir_engine *engine = opening->object->hub->engine;
    pthread_mutex_lock(&engine->lock);
    intake->connect = (wr_connect_context){.system = &engine->system,
                                           .pool = &intake->pool,
                                           .limits = engine->settings.limits,
                                           .simd = engine->settings.simd};
    pthread_mutex_unlock(&engine->lock);
    const wr_plan_options options = {.catalog = opening->edition->catalog,
                                     .extensions =
                                         wr_registry_snapshot(engine, &intake->arena, false),
                                     .connect = &intake->connect,
                                     .limits = intake->connect.limits};
    if (!options.extensions) return wr_error_no_memory(err);
    const wr_definition *definition = wr_catalog_find(options.catalog, WR_CATALOG_RELATIONS,
                                                      opening->object->statement->name.text);
    return wr_admission_open(&intake->rules, definition, &options, err);
}

wr_status wr_intake_open(const wr_opening *opening, wr_error *err) {
    wr_object *object = opening->object;
    wr_budget *budget = &object->hub->engine->budget;
    wr_intake *intake = object->intake = wr_alloc_zeroed(budget, sizeof *intake);
    if (!intake) return wr_error_no_memory(err);
    wr_pool_init(&intake->pool, budget);
    intake->arena.pool = &intake->pool;
    const wr_intake *earlier = opening->replaced ? opening->replaced->intake : NULL;
    if (earlier) {
        intake->rows_committed = atomic_load(&earlier->rows_committed);
        intake->requests_refused = atomic_load(&earlier->requests_refused);
    }
    const wr_admission *rules = &intake->rules;
    WR_TRY(bind_rules(opening, intake, err));
    WR_TRY(check_options(object, rules, err));
    if (object->statement->kind == WR_AST_TABLE) return WR_OK;

    WR_TRY(wr_history_open(
        object, rules->time == WR_NONE ? WR_NULL : rules->all.fields[rules->time].type.kind, err));
    if (!earlier || !earlier->keys)
        return wr_idempotency_load(object->hub, object->id, &intake->keys, err);
    intake->keys = wr_idempotency_retain(earlier->keys);
    return WR_OK;
}

void wr_intake_close(wr_object *object) {
    wr_intake *intake = object->intake;
    if (intake->keys && object->is_dropped) wr_idempotency_drop(intake->keys);
    wr_idempotency_release(intake->keys);
    wr_admission_close(&intake->rules);
    wr_arena_clear(&intake->arena);
    wr_pool_destroy(&intake->pool);
    wr_free(&object->hub->engine->budget, intake, sizeof *intake);
    object->intake = NULL;
}
