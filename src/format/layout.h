// What a look at one file or pipe settles: its format and separator, where its rows start, which
// cell or key feeds which column, and how its times are spelled.
#ifndef WR_LAYOUT_H
#define WR_LAYOUT_H

#include "base/buffer.h"
#include "base/cpu.h"
#include "base/limits.h"
#include "data/type.h"
#include "format/record.h"

// Each part is followed by WR_PADDING readable bytes, and may stop in the middle of a record.
typedef struct {
    wr_str head;         // from the first byte
    wr_str middle, tail; // of a file too long for `head`; they start anywhere
    bool head_is_all;    // the input ends where `head` does
} wr_sample;

typedef struct {
    const char *name; // of the input, for messages
    const wr_format_options *options;
    wr_limits limits;
    wr_simd simd;
    bool had_bom_or_return; // in its first line, which a decoder has taken out
} wr_reading;

typedef struct wr_layout wr_layout;

// In these two, WR_OK with an empty result asks for a longer head: it does not yet hold the
// header or, for inference, one whole row. That never happens with `head_is_all`.

// Columns and their types from samples of one or more inputs, of which reading[i] describes
// samples[i]. An input that is empty and tells nothing is an error.
WR_MUST_USE wr_status wr_infer_schema(const wr_reading *readings, const wr_sample *samples,
                                      size_t count, wr_arena *arena, wr_schema *out, wr_error *err);

// Prepares to read the columns schema.fields[wanted[0]], ...: they become columns 0, 1, ... of
// each batch. A column that the header lacks is an error even if it is not wanted, unless the
// schema was `inferred`: then only a wanted one is.
WR_MUST_USE wr_status wr_layout_detect(const wr_reading *reading, const wr_sample *sample,
                                       wr_schema schema, bool inferred, const uint32_t *wanted,
                                       uint32_t wanted_count, wr_arena *arena, wr_layout **out,
                                       wr_error *err);

// The byte at which the rows start, and its line, counting from 1.
uint64_t wr_layout_first_byte(const wr_layout *layout);
uint64_t wr_layout_first_line(const wr_layout *layout);

// Appends what detection settled, as one short phrase a line: "separated by ';'".
void wr_layout_describe(const wr_layout *layout, wr_buffer *out);

// Appends whole sentences about whatever was passed over or assumed that a user may not expect,
// such as title lines. Usually there is nothing. `name` is the input's.
void wr_layout_note(const wr_layout *layout, const char *name, wr_buffer *out);

// The same for what may change an answer, and so must not be hidden.
void wr_layout_warn(const wr_layout *layout, const char *name, wr_buffer *out);

// Whether an input that ends in this row may end in totals, of which nothing has been said yet.
bool wr_layout_suspects_totals(const wr_layout *layout, wr_str last_row);
void wr_explain_possible_totals(const char *name, wr_buffer *out);

// Appends such sentences about the lines that readers have passed over, leaving out the kinds that
// are in `told`.
void wr_passed_lines_warn(const wr_passed_lines *passed, const wr_passed_lines *told,
                          const char *name, wr_buffer *out);

// Adds those of a later chunk, which starts on `first_line`.
void wr_passed_lines_add(wr_passed_lines *all, const wr_passed_lines *later, uint64_t first_line);

// Settles what the sample left open, such as the unit of an epoch time on a pipe, from rows that
// are about to be read. `rows` starts at a record. Costs nothing once all is settled. No reader
// may be running. Like wr_layout_detect, it refuses a column that could be read in two ways.
WR_MUST_USE wr_status wr_layout_settle(wr_layout *layout, wr_str rows, wr_pool *pool,
                                       wr_error *err);

// Whether wr_layout_settle has nothing left to do. Until then, an epoch time is read only if its
// own size leaves no doubt of its unit.
bool wr_layout_is_settled(const wr_layout *layout);

#endif
