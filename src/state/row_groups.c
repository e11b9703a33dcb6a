#include "state/row_groups.h"

#include "data/batch.h"
#include "state/keys.h"

static bool read_column(wr_type type, wr_row_cursor *rows, uint32_t count, wr_arena *arena,
                        wr_vector *out) {
    const size_t width = wr_kind_width(type.kind);
    if (!wr_vector_init(out, type, count, arena)) return false;
    for (uint32_t i = 0; i < count; i++) {
        const wr_value value = wr_row_next(&rows[i], type);
        wr_slot_copy((char *)out->values + i * width, &value.as, width);
        if (value.null && !wr_vector_set_null(out, i, count, arena)) return false;
    }
    return true;
}

bool wr_row_key_groups(wr_schema keys, wr_row_cursor *rows, uint32_t count, wr_pool *pool,
                       uint8_t *groups) {
    const wr_key_layout layout = wr_key_layout_of(keys);
    wr_arena scratch = {.pool = pool};
    wr_vector *columns = WR_NEW(&scratch, wr_vector, keys.count);
    bool ok = columns != NULL;
    for (uint32_t i = 0; ok && i < keys.count; i++)
        ok = read_column(keys.fields[i].type, rows, count, &scratch, &columns[i]);
    wr_keys built;
    ok = ok && wr_keys_build(&layout, columns, wr_all_rows, count, &scratch, &built);
    for (size_t i = 0; ok && i < count; i++)
        groups[i] = (uint8_t)wr_key_group(built.words[i * layout.width]);
    wr_arena_clear(&scratch);
    return ok;
}
