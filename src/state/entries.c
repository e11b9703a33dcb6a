#include "state/entries.h"

enum { BLOCK_BYTES = 256 * 1024 };

static void ship(wr_saver *saver) {
    wr_entry_block *block = &saver->block;
    wr_budget *budget = block->bytes.budget;
    saver->failed |= block->bytes.failed;
    if (block->count && !saver->failed) {
        saver->failed = !saver->ship(saver, block);
    } else {
        wr_buffer_free(&block->bytes);
    }
    *block = (wr_entry_block){.bytes = {.budget = budget}};
}

wr_buffer *wr_entry_begin(wr_saver *saver, uint8_t kind, uint32_t key_group) {
    wr_entry_block *block = &saver->block;
    const uint8_t group = (uint8_t)key_group;
    if (WR_UNLIKELY(block->count && (block->kind != kind || block->bytes.size >= BLOCK_BYTES ||
                                     block->count == WR_BLOCK_ENTRIES_MAX)))
        ship(saver);
    if (block->count == 0) {
        block->number = saver->number_block(saver);
        block->kind = kind;
        block->least_group = block->greatest_group = group;
    }
    block->least_group = WR_MIN(block->least_group, group);
    block->greatest_group = WR_MAX(block->greatest_group, group);
    // Nearly every entry is short enough for its size to take the one byte that is left for it.
    wr_buffer_add(&block->bytes, (wr_str){(const char[]){(char)group, 0}, 2});
    saver->entry_at = block->bytes.size;
    return &block->bytes;
}

wr_receipt wr_entry_end(wr_saver *saver) {
    wr_buffer *bytes = &saver->block.bytes;
    const size_t size = bytes->size - saver->entry_at;
    char encoded[WR_UINT_BYTES_MAX];
    const size_t extra = wr_encode_uint(encoded, size) - 1;
    if (!bytes->failed && !extra) {
        bytes->data[saver->entry_at - 1] = encoded[0];
    } else if (!bytes->failed && wr_buffer_reserve(bytes, extra)) {
        char *entry = bytes->data + saver->entry_at;
        memmove(entry + extra, entry, size);
        memcpy(entry - 1, encoded, extra + 1);
        bytes->size += extra;
    }
    return saver->block.number << WR_ENTRY_INDEX_BITS | saver->block.count++;
}

bool wr_saver_finish(wr_saver *saver) {
    ship(saver);
    return !saver->failed && !saver->summary.failed;
}

bool wr_entries_are_sound(const wr_entries *entries) {
    bool is_bad = false;
    for (uint32_t i = 0; i < entries->count; i++) is_bad |= entries->cursors[i].is_bad;
    return !is_bad;
}
