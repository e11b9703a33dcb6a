// The inside of a layout, for the readers.
#ifndef WR_LAYOUT_PARTS_H
#define WR_LAYOUT_PARTS_H

#include "format/dialect.h"

typedef struct {
    wr_str name;
    wr_type type;
    uint32_t cell; // in CSV

    // For a TIMESTAMP: what a number counts, or 0 if its times are not numbers.
    int64_t epoch_unit_ns;
    bool unsettled; // no value has shown that yet
} wr_layout_column;

// The unit is 10 to this power microseconds.
static inline int wr_epoch_exponent(int64_t unit_ns) {
    return 3 * ((unit_ns > 1) + (unit_ns > 1000) + (unit_ns > 1000000) - 1);
}

// The column that a JSON key feeds. Of a record's keys that feed the same one, a key spelled
// exactly as the column is beats the others.
typedef struct {
    uint32_t column; // WR_NONE if it is not wanted
    bool exact;
} wr_key_target;

typedef struct {
    wr_str key;
    uint32_t column;
} wr_key_binding;

struct wr_layout {
    wr_syntax syntax;
    wr_simd simd;
    const wr_zone *time_zone;
    bool inferred;
    bool wants_all; // of the inferred columns, so that any other would probably be wanted too
    uint64_t first_byte, first_line;

    wr_layout_column *columns; // the wanted ones
    uint32_t column_count, unsettled_count;

    const wr_str *cell_names; // in CSV
    wr_str unread_header;     // for wr_origin's unread_name

    wr_names keys;                    // in JSON: the wanted columns by name
    WR_ARRAY(wr_key_binding) renamed; // keys that inference gave another name
};

// Takes the result of wr_key_name.
wr_key_target wr_layout_find_key(const wr_layout *layout, wr_str name);

// Completes a layout whose columns have been matched: settles from the sample how they spell
// their numbers and times, and refuses one that could be read in two ways.
WR_MUST_USE wr_status wr_layout_study(wr_layout *layout, const wr_reading *reading,
                                      const wr_sample *sample, const wr_dialect *dialect,
                                      wr_arena *arena, wr_error *err);

#endif
