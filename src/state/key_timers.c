#include "state/key_timers.h"

static size_t fields_size(uint32_t count) {
    return ((size_t)count + 1) * sizeof(wr_field);
}

bool wr_key_timers_open(wr_key_timers *timers, wr_schema schema, const uint32_t *columns,
                        uint32_t count, wr_heap *heap) {
    *timers = (wr_key_timers){columns, .fields = wr_alloc(heap->budget, fields_size(count))};
    if (!timers->fields) return false;
    for (uint32_t i = 0; i < count; i++) timers->fields[i] = schema.fields[columns[i]];
    timers->layout = wr_key_layout_of((wr_schema){timers->fields, count});
    wr_table_init(&timers->queues, &timers->layout, sizeof(wr_sequence), heap, heap->budget);
    wr_store_init(&timers->nodes, sizeof(wr_sequence_node), heap->budget);
    return true;
}

void wr_key_timers_close(wr_key_timers *timers) {
    if (!timers->fields) return;
    wr_table_destroy(&timers->queues);
    wr_free(timers->nodes.budget, timers->fields, fields_size(timers->layout.columns.count));
    wr_store_destroy(&timers->nodes);
}

// Its `owner` is 1 + its queue, or 0 if it is not set.
static wr_sequence_node *node_of(wr_key_timers *timers, uint32_t id) {
    return wr_store_relink(&timers->nodes, id + 1);
}

static void insert(wr_key_timers *timers, uint32_t queue, uint32_t id, int64_t time) {
    *node_of(timers, id) = (wr_sequence_node){.owner = queue + 1, .order = time};
    wr_sequence_insert(&timers->nodes, wr_table_value(&timers->queues, queue), id + 1);
}

void wr_key_timers_move(wr_key_timers *timers, uint32_t id, int64_t time) {
    if (node_of(timers, id)->order == time) return;
    const uint32_t queue = node_of(timers, id)->owner - 1;
    wr_sequence_remove(&timers->nodes, wr_table_value(&timers->queues, queue), id + 1);
    insert(timers, queue, id, time);
}

void wr_key_timers_cancel(wr_key_timers *timers, uint32_t id) {
    if (id + 1 >= timers->nodes.end || !node_of(timers, id)->owner) return;
    const uint32_t queue = node_of(timers, id)->owner - 1;
    wr_sequence *members = wr_table_value(&timers->queues, queue);
    wr_sequence_remove(&timers->nodes, members, id + 1);
    node_of(timers, id)->owner = 0;
    if (!members->root) wr_table_remove(&timers->queues, queue);
}

bool wr_key_timers_build_keys(const wr_key_timers *timers, wr_timed_rows rows, wr_arena *scratch,
                              wr_keys *out) {
    const uint32_t count = timers->layout.columns.count;
    wr_vector *key = WR_NEW_RAW(scratch, wr_vector, count + 1);
    for (uint32_t i = 0; key && i < count; i++) key[i] = rows.columns[timers->columns[i]];
    return key && wr_keys_build(&timers->layout, key, rows.rows, rows.count, scratch, out);
}

bool wr_key_timers_set(wr_key_timers *timers, wr_timed_rows rows, const uint32_t *ids,
                       const int64_t *times, wr_pool *pool) {
    if (rows.count == 0) return true;
    uint32_t queues[WR_BATCH_ROWS_MAX];
    wr_arena scratch = {.pool = pool};
    wr_keys keys;
    const bool found = wr_key_timers_build_keys(timers, rows, &scratch, &keys) &&
                       wr_table_find_or_add(&timers->queues, keys, wr_all_rows, rows.count, queues);
    wr_arena_clear(&scratch);
    for (uint32_t i = 0; found && i < rows.count; i++) {
        while (timers->nodes.end <= ids[i] + 1) {
            if (wr_store_add(&timers->nodes) == WR_NONE) return false;
        }
        const int64_t time = times ? times[i] : INT64_MIN;
        if (node_of(timers, ids[i])->owner) {
            wr_key_timers_move(timers, ids[i], time);
        } else {
            insert(timers, queues[i], ids[i], time);
        }
    }
    return found;
}

bool wr_key_timers_find(const wr_key_timers *timers, wr_timed_rows rows, wr_pool *pool,
                        uint32_t *queues) {
    wr_arena scratch = {.pool = pool};
    wr_keys keys;
    const bool ok = wr_key_timers_build_keys(timers, rows, &scratch, &keys);
    if (ok) wr_table_find(&timers->queues, keys, wr_all_rows, rows.count, queues);
    wr_arena_clear(&scratch);
    return ok;
}

void wr_key_timers_prefetch(const wr_key_timers *timers, const uint32_t *queues, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (queues[i] == WR_NONE) continue;
        const wr_sequence *members = wr_table_read(&timers->queues, queues[i]);
        wr_prefetch(wr_store_read(&timers->nodes, members->root));
    }
}

// The entry of a queue that has been removed is still an empty sequence.
bool wr_key_timers_first(const wr_key_timers *timers, uint32_t queue, wr_timer *out) {
    if (queue >= wr_key_timers_end(timers)) return false;
    const wr_sequence *members = wr_table_read(&timers->queues, queue);
    const uint32_t node = wr_sequence_first(&timers->nodes, *members);
    if (node) *out = (wr_timer){wr_sequence_node_of(&timers->nodes, node)->order, node - 1};
    return node;
}
