// One statement's write to a stream or a table. Its rows are completed, checked, and made pending
// in the session as they come. A failure must be followed by abandoning those.
#ifndef WR_WRITE_H
#define WR_WRITE_H

#include "expr/eval.h"
#include "format/reader.h"
#include "hub/history.h"
#include "hub/intake.h"
#include "sql/command.h"

typedef struct {
    weir_statement *statement;
    wr_edition *edition;
    wr_object *object; // NULL until it is open
    const wr_admission *rules;
    wr_arena arena;
    wr_evaluator *evaluator;
    int64_t now_us;
    wr_limits limits;
    wr_simd simd;
    size_t max_write_size;

    wr_schema given;     // the columns that its batches have, and ...
    uint32_t *targets;   // ... where each is among those stored
    bool defaults_nulls; // a NULL may be a value that was left out

    uint64_t rows_seen, count;
    wr_latest_times times;
    wr_buffer record;

    // Set this, and a stream's records wait here until wr_write_finish().
    bool holds_back;
    wr_buffer held;
    bool is_refused;    // if it is closed now
    bool is_unfinished; // it has made something pending
} wr_write;

// ---- write.c

// With no `columns`, all the stored ones are given. Unless it `only_looks`, it starts changing a
// table. It must be closed in any case.
WR_MUST_USE wr_status wr_write_open(wr_write *write, weir_statement *statement, wr_ast_name name,
                                    const wr_ast_names *columns, bool only_looks, wr_error *err);

// Abandons what is pending if it has not finished. Accepts one that is zero, and leaves it so.
void wr_write_close(wr_write *write);

// For a statement that copies in: sets all of *out but its format.
WR_MUST_USE wr_status wr_write_describe(weir_statement *statement, wr_ast_name name,
                                        const wr_ast_names *columns, wr_arena *arena,
                                        wr_statement_shape *out, wr_error *err);

// Refuses a stream of Debezium's events.
WR_MUST_USE wr_status wr_write_check_takes_rows(const wr_write *write, wr_error *err);

// Also takes the punctuations in their origin, if they have one. Keeps nothing of the batch.
WR_MUST_USE wr_status wr_write_rows(wr_write *write, wr_batch *rows, wr_error *err);

WR_MUST_USE wr_status wr_write_punctuation(wr_write *write, const wr_parsed_term *terms,
                                           uint32_t term_count, uint32_t pattern_count,
                                           wr_error *err);

// Sets the statement's count, and its tag, which is `verb` and that.
WR_MUST_USE wr_status wr_write_finish(wr_write *write, const char *verb, wr_error *err);

// ---- write_check.c

// *out has all the columns of the rules. Fails for the first row that is bad.
WR_MUST_USE wr_status wr_write_complete(wr_write *write, wr_batch *rows, wr_batch **out,
                                        wr_error *err);

// Of the columns of `rows`, with results in their arena.
wr_eval wr_write_eval(const wr_write *write, wr_batch *rows);

// Reads text as CAST does. Long text is borrowed.
WR_MUST_USE bool wr_write_parse(const wr_write *write, wr_str text, wr_type type, wr_scalar *out);

static inline void wr_vector_set(wr_vector *vector, uint32_t row, const wr_scalar *value) {
    switch (wr_kind_width(vector->type.kind)) {
    case 1: vector->booleans[row] = value->boolean; break;
    case 8: memcpy(&vector->i64[row], value, 8); break;
    default: memcpy(&vector->i128[row], value, 16); break;
    }
}

// ---- write_text.c: text that comes in pieces

typedef struct wr_text_write wr_text_write;

// Takes the whole records at the start of `text`, which is followed by WR_PADDING bytes, the first
// of them a line feed.
typedef wr_status wr_take_text(wr_text_write *self, wr_str text, bool at_end, size_t *taken,
                               wr_error *err);

struct wr_text_write {
    wr_write *write;
    wr_take_text *take;
    uint64_t line; // on which `waiting` starts, from 1
    wr_buffer waiting;
    size_t wanted; // bytes, before more is taken

    // For the object's own formats.
    wr_format_options options;
    wr_layout *layout;
    wr_reader *reader;

    // For COPY's.
    const struct wr_copy_reading *copy;
    bool awaits_header, has_ended;
};

WR_MUST_USE wr_status wr_text_write_add(wr_text_write *self, wr_str text, wr_error *err);
WR_MUST_USE wr_status wr_text_write_end(wr_text_write *self, wr_error *err);
void wr_text_write_close(wr_text_write *self); // accepts one that is zero, and leaves it so

// CSV with a header, or JSON Lines, by the object's own options.
WR_MUST_USE wr_status wr_text_write_open(wr_text_write *self, wr_write *write, wr_format format,
                                         wr_error *err);

// ---- write_copied.c

// COPY's text or csv.
WR_MUST_USE wr_status wr_text_write_open_copy(wr_text_write *self, wr_write *write,
                                              const wr_ast_copy *options, wr_error *err);

#endif
