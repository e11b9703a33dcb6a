// The inside of a layout, for the readers.
#ifndef WR_LAYOUT_PARTS_H
#define WR_LAYOUT_PARTS_H

#include "format/dialect.h"
#include "format/evidence.h"
#include "format/layout_state.h"

// Why inference made a column text, where a user may expect another type.
typedef enum {
    WR_PLAIN_TEXT,
    WR_TEXT_FOR_NO_YEAR,
    WR_TEXT_FOR_UNITS,
    WR_TEXT_FOR_A_WORD,
    WR_TEXT_FOR_A_LIST,
    WR_TEXT_FOR_A_CODE,
    WR_TEXT_FOR_ITS_DIGITS,
} wr_text_cause;

typedef struct {
    wr_str name;
    wr_type type;
    uint32_t cell;   // in CSV
    uint32_t before; // in Debezium: the column of its value before an update, or WR_NONE

    wr_number_spelling number;
    wr_time_spelling time; // of a DATE or a TIMESTAMP
    bool unsettled;        // later values may still show those
    wr_evidence evidence;

    wr_text_cause text_cause;
    wr_str text_example;
} wr_layout_column;

// What wr_layout_describe and wr_layout_note need to know, and the readers do not.
typedef struct {
    bool has_header;
    uint64_t title_lines;
    wr_str title;
    bool has_totals_label, totals_are_likely; // in the last row
    bool ends_in_null_rows;
    bool may_end_in_totals; // that the sample did not reach
    bool has_unread_times;  // the schema has a DATE or a TIMESTAMP that is not wanted
} wr_remarks;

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
    const char *name; // of the input
    char decimal;     // the option
    wr_time_rules time_rules;
    bool inferred;
    bool wants_all; // of the inferred columns, so that any other would probably be wanted too
    uint64_t first_byte, first_line;

    wr_layout_column *columns; // the wanted ones
    uint32_t column_count, unsettled_count;

    // For each cell, wanted or not, if cells have no keys.
    uint32_t *cell_columns; // WR_NONE if it is not wanted
    unsigned *cell_looks;

    bool has_seen_rows;
    uint64_t bytes_studied;
    wr_remarks remarks;

    const wr_str *cell_names; // in CSV
    wr_str unread_header;     // for wr_origin's unread_name

    wr_names keys;                    // in JSON: the wanted columns by name
    WR_ARRAY(wr_key_binding) renamed; // keys that inference gave another name
    uint32_t weight_column;           // in Debezium; or WR_NONE

    // For punctuations.
    const struct wr_punctuation_parser *parser;
    struct wr_punctuation_survey *survey;
    uint32_t field_count; // of the schema
    size_t max_record_size;
    wr_str heading; // the text before the rows, if it has some
};

WR_MUST_USE bool wr_layout_keep_heading(wr_layout *layout, wr_str head, wr_arena *arena);

// Takes the result of wr_key_name.
wr_key_target wr_layout_find_key(const wr_layout *layout, wr_str name);

// The column that the cursor's cell feeds, or WR_NONE. Uses `scratch` as wr_key_name does.
uint32_t wr_layout_column_of(const wr_layout *layout, const wr_cell_cursor *at, wr_buffer *scratch);

// Completes a layout whose columns have been matched: settles from the sample how they spell
// their numbers and times, and refuses one that could be read in two ways.
WR_MUST_USE wr_status wr_layout_study(wr_layout *layout, const wr_reading *reading,
                                      const wr_sample *sample, const wr_dialect *dialect,
                                      const wr_settled *settled, wr_arena *arena, wr_error *err);

// These two take up what an earlier run settled.
WR_MUST_USE wr_status wr_dialect_detect_as(const wr_settled *settled, const wr_reading *reading,
                                           const wr_sample *sample, wr_schema expected,
                                           wr_arena *arena, wr_dialect *out, wr_error *err);
void wr_layout_recall_spellings(wr_layout *layout, const wr_settled *settled);

WR_MUST_USE bool wr_layout_keep_remarks(wr_layout *layout, const wr_dialect *dialect,
                                        wr_sample_cursor rows, wr_arena *arena);

// For Debezium, whose special columns no key feeds: finds them, and settles them as the others are.
void wr_layout_link_debezium(wr_layout *layout);
void wr_layout_share_debezium_spellings(wr_layout *layout);

// Says which two readings a value such as 1,234 or 03/04/2024 has, and what chooses one.
void wr_explain_two_ways(wr_kind kind, wr_str text, wr_error *err);

#endif
