// A NULL's value is all zeros, and long text has a handle in place of its pointer.
#include "state/row_store.h"

#include "base/hash.h"
#include "data/row_codec.h"
#include "data/value_codec.h"

bool wr_row_store_init(wr_row_store *store, wr_schema schema, const bool *kept,
                       uint32_t header_size, wr_heap *heap) {
    *store = (wr_row_store){.heap = heap, .header_size = header_size};
    for (uint32_t column = 0; column < schema.count; column++) {
        const wr_row_field field = {.type = schema.fields[column].type, .column = column};
        if (kept && !kept[column]) continue;
        if (!WR_ARRAY_PUSH(heap->budget, &store->fields, field)) return false;
    }
    uint32_t size = header_size + ((uint32_t)store->fields.count + 7) / 8;
    for (size_t i = 0; i < store->fields.count; i++) {
        const size_t width = wr_kind_width(store->fields.items[i].type.kind);
        store->fields.items[i].offset = (uint32_t)wr_round_up(size, WR_MIN(width, 8));
        size = store->fields.items[i].offset + (uint32_t)width;
    }
    wr_store_init(&store->records, size, heap->budget);
    return wr_store_add(&store->records) == 0;
}

bool wr_row_store_track(wr_row_store *store, wr_ledger *ledger) {
    if (!ledger) return true;
    wr_store_destroy(&store->records);
    wr_store_track(&store->records, ledger);
    if (wr_store_add(&store->records) != 0) return false;
    wr_store_unsave(&store->records, 0);
    return true;
}

void wr_row_store_destroy(wr_row_store *store) {
    if (!store->heap) return;
    wr_store_destroy(&store->records);
    WR_ARRAY_FREE(store->heap->budget, &store->fields);
}

uint32_t wr_row_store_field(const wr_row_store *store, uint32_t column) {
    for (uint32_t field = 0; field < store->fields.count; field++) {
        if (store->fields.items[field].column == column) return field;
    }
    return WR_NONE;
}

// One field of every record, in a form that a loop can keep in registers.
typedef struct {
    char *values, *flags; // of record 0
    size_t stride;
    char flag;
} field_view;

static field_view view_of(const wr_row_store *store, uint32_t field) {
    char *records = store->records.records;
    return (field_view){.values = records + store->fields.items[field].offset,
                        .flags = records + store->header_size + field / 8,
                        .stride = store->records.record_size,
                        .flag = (char)(1 << field % 8)};
}

static char *value_at(field_view view, uint32_t id) {
    return view.values + id * view.stride;
}

static bool has_value(field_view view, uint32_t id) {
    return view.flags[id * view.stride] & view.flag;
}

static WR_ALWAYS_INLINE void scatter(size_t width, field_view to, wr_vector from,
                                     const uint32_t *rows, uint32_t count, const uint32_t *ids) {
    for (uint32_t i = 0; i < count; i++) {
        if (!wr_vector_has(&from, rows[i])) continue;
        const size_t at = ids[i] * to.stride;
        memcpy(to.values + at, (const char *)from.values + rows[i] * width, width);
        to.flags[at] = (char)(to.flags[at] | to.flag);
    }
}

// After a failure, the remaining handles are 0.
static bool keep_long_text(wr_row_store *store, field_view view, const uint32_t *ids,
                           uint32_t count, bool ok) {
    for (uint32_t i = 0; i < count; i++) {
        wr_text *text = (wr_text *)value_at(view, ids[i]);
        if (text->size <= WR_TEXT_INLINE) continue;
        const wr_handle copy = ok ? wr_heap_alloc(store->heap, text->size) : 0;
        if (copy) memcpy(wr_heap_edit(store->heap, copy), text->pointer, text->size);
        store->long_texts++;
        text->words[1] = copy;
        ok = copy != 0;
    }
    return ok;
}

bool wr_row_store_add(wr_row_store *store, const wr_vector *columns, const uint32_t *rows,
                      uint32_t count, uint32_t *ids) {
    for (uint32_t i = 0; i < count; i++) {
        ids[i] = wr_store_add(&store->records);
        if (ids[i] == WR_NONE) return false;
    }
    bool ok = true;
    for (uint32_t field = 0; field < store->fields.count; field++) {
        const wr_vector from = columns[store->fields.items[field].column];
        const field_view to = view_of(store, field);
        switch (wr_kind_width(from.type.kind)) {
        case 1: scatter(1, to, from, rows, count, ids); break;
        case 8: scatter(8, to, from, rows, count, ids); break;
        default: scatter(16, to, from, rows, count, ids); break;
        }
        if (wr_kind_is_text(from.type.kind)) ok = keep_long_text(store, to, ids, count, ok);
    }
    return ok;
}

void wr_row_store_remove(wr_row_store *store, uint32_t id) {
    for (uint32_t field = 0; store->long_texts && field < store->fields.count; field++) {
        if (!wr_kind_is_text(store->fields.items[field].type.kind)) continue;
        const wr_text *text = (const wr_text *)value_at(view_of(store, field), id);
        if (text->size <= WR_TEXT_INLINE) continue;
        wr_heap_free(store->heap, text->words[1]);
        store->long_texts--;
    }
    wr_store_remove(&store->records, id);
}

// Says whether none of them is NULL.
static WR_ALWAYS_INLINE bool gather(size_t width, field_view from, const uint32_t *ids,
                                    uint32_t count, char *restrict to) {
    int flags = (uint8_t)from.flag;
    for (uint32_t i = 0; i < count; i++) {
        memcpy(to + i * width, value_at(from, ids[i]), width);
        flags &= from.flags[ids[i] * from.stride];
    }
    return flags != 0;
}

// Slots of one row mostly share a copy.
static bool find_long_text(const wr_heap *heap, const uint32_t *ids, uint32_t count, bool borrows,
                           wr_arena *arena, wr_text *texts) {
    uint16_t recent[256] = {0}; // by the low bits of an id: the last slot that had them
    for (uint32_t i = 0; i < count; i++) {
        if (texts[i].size <= WR_TEXT_INLINE) continue;
        uint16_t *earlier = &recent[ids[i] % WR_COUNT(recent)];
        if (*earlier < i && ids[*earlier] == ids[i]) {
            texts[i] = texts[*earlier];
            continue;
        }
        *earlier = (uint16_t)i;
        const char *stored = wr_heap_read(heap, texts[i].words[1]);
        texts[i].pointer = borrows ? stored : wr_arena_copy(arena, stored, texts[i].size);
        if (!texts[i].pointer) return false;
    }
    return true;
}

bool wr_row_store_gather(const wr_row_store *store, uint32_t field, const uint32_t *ids,
                         uint32_t count, bool borrows, wr_arena *arena, wr_vector *out) {
    const wr_type type = store->fields.items[field].type;
    const field_view from = view_of(store, field);
    if (!wr_vector_init(out, type, count, arena)) return false;
    bool complete;
    switch (wr_kind_width(type.kind)) {
    case 1: complete = gather(1, from, ids, count, out->values); break;
    case 8: complete = gather(8, from, ids, count, out->values); break;
    default: complete = gather(16, from, ids, count, out->values); break;
    }
    if (!complete) {
        out->valid = WR_NEW(arena, uint64_t, wr_bitmap_words(count));
        if (!out->valid) return false;
        for (uint32_t i = 0; i < count; i++)
            out->valid[i / 64] |= (uint64_t)has_value(from, ids[i]) << i % 64;
    }
    return !wr_kind_is_text(type.kind) ||
           find_long_text(store->heap, ids, count, borrows, arena, out->texts);
}

static wr_scalar bits_of(const wr_vector *column, uint32_t row) {
    const size_t width = wr_kind_width(column->type.kind);
    wr_scalar value = {.i128 = 0};
    if (wr_vector_has(column, row))
        wr_slot_copy(&value, (const char *)column->values + row * width, width);
    return value;
}

static bool is_long_text(wr_kind kind, wr_scalar value) {
    return wr_kind_is_text(kind) && value.text.size > WR_TEXT_INLINE;
}

wr_value wr_row_store_value(const wr_row_store *store, uint32_t field, uint32_t id) {
    const field_view view = view_of(store, field);
    wr_value value = {store->fields.items[field].type, !has_value(view, id), {.i128 = 0}};
    wr_slot_copy(&value.as, value_at(view, id), wr_kind_width(value.type.kind));
    if (is_long_text(value.type.kind, value.as))
        value.as.text.pointer = wr_heap_read(store->heap, value.as.text.words[1]);
    return value;
}

bool wr_row_store_equals(const wr_row_store *store, uint32_t id, const wr_vector *columns,
                         uint32_t row) {
    for (uint32_t field = 0; field < store->fields.count; field++) {
        const wr_vector *column = &columns[store->fields.items[field].column];
        const wr_kind kind = column->type.kind;
        const field_view view = view_of(store, field);
        if (has_value(view, id) != wr_vector_has(column, row)) return false;
        wr_scalar given = bits_of(column, row), stored = {.i128 = 0};
        wr_slot_copy(&stored, value_at(view, id), wr_kind_width(kind));
        if (is_long_text(kind, stored))
            stored.text.pointer = wr_heap_read(store->heap, stored.text.words[1]);
        if (wr_kind_is_text(kind) ? !wr_text_equal(&given.text, &stored.text)
                                  : given.i128 != stored.i128)
            return false;
    }
    return true;
}

uint64_t wr_row_store_hash(const wr_row_store *store, const wr_vector *columns, uint32_t row) {
    uint64_t hash = 0;
    for (uint32_t field = 0; field < store->fields.count; field++) {
        const wr_vector *column = &columns[store->fields.items[field].column];
        wr_scalar value = bits_of(column, row);
        if (is_long_text(column->type.kind, value))
            value.text.words[1] = wr_hash_bytes(wr_text_str(&value.text));
        hash = wr_hash_word(hash + wr_vector_has(column, row), value.text.words[0]);
        hash = wr_hash_word(hash, value.text.words[1]);
    }
    return hash;
}

void wr_row_store_put(const wr_row_store *store, uint32_t id, wr_buffer *out) {
    wr_row_putter row = wr_put_row_start(out, (uint32_t)store->fields.count);
    for (uint32_t field = 0; field < store->fields.count; field++) {
        const wr_value value = wr_row_store_value(store, field, id);
        wr_put_column(&row, value.type.kind, value.null ? NULL : &value.as);
    }
}

wr_vector *wr_row_store_get(const wr_row_store *store, wr_cursor *cursors, uint32_t count,
                            wr_arena *arena) {
    const wr_row_field *fields = store->fields.items;
    const uint32_t kept = (uint32_t)store->fields.count;
    wr_field *types = WR_NEW(arena, wr_field, kept);
    wr_vector *columns = WR_NEW(arena, wr_vector, kept ? fields[kept - 1].column + 1 : 0);
    if (!types || !columns) return NULL;
    for (uint32_t field = 0; field < kept; field++) types[field].type = fields[field].type;
    const wr_vector *read = wr_get_rows(cursors, count, (wr_schema){types, kept}, arena);
    for (uint32_t field = 0; read && field < kept; field++)
        columns[fields[field].column] = read[field];
    return read ? columns : NULL;
}
