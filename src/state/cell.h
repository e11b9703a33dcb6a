// One value of any type, kept in state. Long text is copied to a heap.
#ifndef WR_CELL_H
#define WR_CELL_H

#include "data/row_codec.h"
#include "state/heap.h"

// NULL if all zeros.
typedef struct {
    wr_scalar value; // long text has a handle in place of its pointer
    bool has, has_block;
} wr_cell;

static inline void wr_cell_clear(wr_heap *heap, wr_cell *cell) {
    if (cell->has_block) wr_heap_free(heap, cell->value.text.words[1]);
    cell->has = cell->has_block = false;
}

// Long text is borrowed until the cell changes.
static inline wr_text wr_cell_text(const wr_heap *heap, const wr_cell *cell) {
    wr_text text = cell->value.text;
    if (cell->has_block) text.pointer = wr_heap_read(heap, text.words[1]);
    return text;
}

// Replaces what the cell holds.
WR_MUST_USE static inline bool wr_cell_set(wr_heap *heap, wr_cell *cell, const wr_vector *from,
                                           uint32_t row) {
    wr_cell_clear(heap, cell);
    if (!wr_vector_has(from, row)) return true;
    const size_t width = wr_kind_width(from->type.kind);
    wr_slot_copy(&cell->value, (const char *)from->values + row * width, width);
    wr_text *text = &cell->value.text;
    if (wr_kind_is_text(from->type.kind) && text->size > WR_TEXT_INLINE) {
        const wr_handle copy = wr_heap_alloc(heap, text->size);
        if (!copy) return false;
        memcpy(wr_heap_edit(heap, copy), text->pointer, text->size);
        text->words[1] = copy;
        cell->has_block = true;
    }
    return cell->has = true;
}

// Fills a slot of a vector of `size` slots, copying long text into the arena.
WR_MUST_USE static inline bool wr_cell_get(const wr_heap *heap, const wr_cell *cell, wr_vector *to,
                                           uint32_t row, uint32_t size, wr_arena *arena) {
    if (cell->has_block) {
        const wr_text text = wr_cell_text(heap, cell);
        return wr_text_copy(arena, wr_text_str(&text), &to->texts[row]);
    }
    const size_t width = wr_kind_width(to->type.kind);
    wr_slot_copy((char *)to->values + row * width, &cell->value, width);
    return cell->has || wr_vector_set_null(to, row, size, arena);
}

#endif
