#include "runtime/table_version.h"

#include "base/hash.h"
#include "connect/intake.h"

// A larger file goes by its time, rather than be read once more at every start.
enum { HASHED_BYTES_MAX = 64 << 20, PIECE_BYTES = 64 << 10 };

static wr_status add_file(wr_part *part, char *piece, uint64_t *version, wr_error *err) {
    const uint64_t size = part->info.size;
    *version = wr_hash_word(*version, size);
    if (size > HASHED_BYTES_MAX) {
        *version = wr_hash_word(*version, (uint64_t)part->info.modified_ns);
        return WR_OK;
    }
    WR_TRY(wr_part_open(part, err));
    for (uint64_t at = 0; at < size; at += PIECE_BYTES) {
        const wr_str bytes = {piece, WR_MIN(size - at, PIECE_BYTES)};
        WR_TRY(wr_part_read_at(part, at, piece, bytes.size, err));
        *version = wr_hash_word(*version, wr_hash_bytes(bytes));
    }
    wr_part_rest(part);
    return WR_OK;
}

wr_status wr_table_version(const wr_input *input, uint64_t *version, wr_error *err) {
    wr_arena scratch = {.pool = input->context->pool};
    char *piece = wr_arena_alloc(&scratch, PIECE_BYTES);
    wr_status status = piece ? WR_OK : wr_error_no_memory(err);
    *version = 0;
    for (size_t i = 0; status == WR_OK && i < input->parts.count; i++)
        status = add_file(input->parts.items[i], piece, version, err);
    wr_arena_clear(&scratch);
    return status;
}
