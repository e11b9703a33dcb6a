// The zones that a thread's rows have named, the unknown ones too, so that each is looked for once.
#include "base/hash.h"
#include "expr/time.h"

enum { SLOTS = 2048, ENTRIES_MAX = SLOTS / 2 };

typedef struct {
    wr_str name;
    const wr_zone *zone;
    const char *problem; // if there is no zone
} entry;

typedef struct wr_zone_cache {
    wr_pool pool;
    wr_arena arena;
    size_t count;
    const entry *slots[SLOTS];
} wr_zone_cache;

void wr_zone_cache_destroy(wr_zone_cache *cache) {
    if (!cache) return;
    wr_arena_clear(&cache->arena);
    wr_pool_destroy(&cache->pool);
    wr_free(cache->pool.budget, cache, sizeof *cache);
}

static wr_zone_cache *cache_with_room(wr_evaluator *evaluator) {
    if (evaluator->zones && evaluator->zones->count < ENTRIES_MAX) return evaluator->zones;
    wr_zone_cache_destroy(evaluator->zones);
    wr_zone_cache *cache = evaluator->zones = wr_alloc_zeroed(evaluator->budget, sizeof *cache);
    if (!cache) return NULL;
    wr_pool_init(&cache->pool, evaluator->budget);
    cache->arena.pool = &cache->pool;
    return cache;
}

static const entry *load(wr_arena *arena, wr_str name) {
    entry *loaded = WR_NEW(arena, entry, 1);
    const char *copy = wr_arena_text(arena, name);
    if (!loaded || !copy) return NULL;
    loaded->name = (wr_str){copy, name.size};
    wr_error err;
    wr_status status = wr_zone_load(name, arena, &loaded->zone, &err);
    if (status == WR_OK) return loaded;
    if (status != WR_NO_MEMORY) loaded->problem = wr_arena_text(arena, wr_str_of(err.message));
    return loaded->problem ? loaded : NULL;
}

static const entry *find(wr_evaluator *evaluator, wr_str name) {
    wr_zone_cache *cache = cache_with_room(evaluator);
    if (!cache) return NULL;
    size_t at = wr_hash_bytes(name) % SLOTS;
    while (cache->slots[at] && !wr_str_equal(cache->slots[at]->name, name)) at = (at + 1) % SLOTS;
    if (!cache->slots[at]) {
        cache->slots[at] = load(&cache->arena, name);
        cache->count++;
    }
    return cache->slots[at];
}

bool wr_prepare_zone(wr_expr_builder *builder, wr_expr *call) {
    const wr_expr *name = call->args[call->arg_count - 1];
    if (name->kind != WR_EXPR_CONSTANT) return true;
    const wr_zone *zone;
    wr_status status =
        wr_zone_load(wr_text_str(&name->constant.as.text), builder->arena, &zone, builder->err);
    call->prepared = zone;
    return status == WR_OK;
}

bool wr_zone_arg(wr_call *call, uint32_t row, const wr_zone **out) {
    *out = call->expr->prepared;
    if (*out) return true;
    const entry *found =
        find(call->eval->evaluator, wr_text_arg(call, call->expr->arg_count - 1, row));
    if (!found) {
        call->out_of_memory = true;
        return false;
    }
    if (found->problem) wr_call_fail(call, row, "%s", found->problem);
    *out = found->zone;
    return !found->problem;
}
