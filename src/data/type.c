#include "data/type.h"

#include <stdio.h>

static_assert(sizeof(wr_text) == 16 && sizeof(wr_scalar) == 16, "values are at most two words");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "text views assume little-endian words");

bool wr_text_copy(wr_arena *arena, wr_str str, wr_text *out) {
    if (str.size > UINT32_MAX) return false;
    if (str.size > WR_TEXT_INLINE) {
        str.data = wr_arena_copy(arena, str.data, str.size);
        if (!str.data) return false;
    }
    *out = wr_text_of(str);
    return true;
}

wr_type_label wr_type_name(wr_type type) {
    static const char *const names[] = {"NULL",     "BOOLEAN", "BIGINT",    "DOUBLE",
                                        "DECIMAL",  "TEXT",    "TIMESTAMP", "DATE",
                                        "INTERVAL", "JSON",    "BYTES"};
    wr_type_label label;
    if (type.kind == WR_DECIMAL) {
        (void)snprintf(label.text, sizeof label.text, "DECIMAL(%d,%d)", type.precision, type.scale);
    } else {
        (void)snprintf(label.text, sizeof label.text, "%s", names[type.kind]);
    }
    return label;
}
