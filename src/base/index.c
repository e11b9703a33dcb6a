#include "base/index.h"

static uint32_t *bucket_of(const wr_index *index, uint32_t hash) {
    return &index->buckets[hash & (index->capacity - 1)];
}

static void append(wr_index *index, uint32_t hash) {
    uint32_t *bucket = bucket_of(index, hash);
    index->links[index->count] = (wr_index_link){hash, *bucket};
    *bucket = index->count++;
}

static bool grow(wr_index *index, wr_arena *arena) {
    if (index->capacity > UINT32_MAX / 4) return false;
    const uint32_t capacity = WR_MAX(index->capacity * 2, 4);
    wr_index grown = {WR_NEW_RAW(arena, wr_index_link, capacity),
                      WR_NEW_RAW(arena, uint32_t, capacity), 0, capacity};
    if (!grown.links || !grown.buckets) return false;
    for (uint32_t i = 0; i < capacity; i++) grown.buckets[i] = WR_NONE;
    for (uint32_t i = 0; i < index->count; i++) append(&grown, index->links[i].hash);
    *index = grown;
    return true;
}

bool wr_index_add(wr_index *index, uint64_t hash, wr_arena *arena) {
    if (index->count == index->capacity && !grow(index, arena)) return false;
    append(index, (uint32_t)hash);
    return true;
}

static uint32_t skip_others(const wr_index *index, uint32_t position, uint32_t hash) {
    while (position != WR_NONE && index->links[position].hash != hash)
        position = index->links[position].earlier;
    return position;
}

uint32_t wr_index_last(const wr_index *index, uint64_t hash) {
    if (!index->count) return WR_NONE;
    return skip_others(index, *bucket_of(index, (uint32_t)hash), (uint32_t)hash);
}

uint32_t wr_index_before(const wr_index *index, uint32_t position) {
    const wr_index_link link = index->links[position];
    return skip_others(index, link.earlier, link.hash);
}
