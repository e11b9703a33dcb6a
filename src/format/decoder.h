// Turns an input's bytes into the text that the readers take: UTF-8, with lines that end in LF or
// CRLF. It decompresses, converts the encoding and lone CRs, and turns XML into JSON objects.
//
// The text does not depend on how the bytes were cut into steps, and keeps the input's line
// numbers. A whole line comes out as soon as its bytes have gone in.
#ifndef WR_DECODER_H
#define WR_DECODER_H

#include "format/layout.h"

typedef struct wr_decoder wr_decoder;

// Whether a file needs a decoder. If not, its bytes are the text, and can be read in any order.
bool wr_decoder_is_needed(const wr_reading *reading, const wr_sample *bytes);

// `bytes` is a sample of the file, or NULL for an input that cannot be looked at beforehand.
// Copies `reading`, and borrows what that points to. All memory is charged to `budget`.
WR_MUST_USE wr_status wr_decoder_create(const wr_reading *reading, const wr_sample *bytes,
                                        wr_budget *budget, wr_decoder **out, wr_error *err);
void wr_decoder_destroy(wr_decoder *decoder); // accepts NULL

enum { WR_DECODING_ROOM_MIN = 64 };

// The decoder moves `in` and `out` past what it has taken and given.
typedef struct {
    wr_str in;
    bool in_is_last; // the input ends where `in` does
    char *out, *out_end;
    bool has_more; // set if it stopped for want of room, and cleared if it wants more input
} wr_decoding;

// Without `has_more`, all of `in` has been taken; if that was the last, all the text has been
// given. A damaged or truncated input is WR_BAD_ROW, after the text before the fault.
WR_MUST_USE wr_status wr_decoder_run(wr_decoder *decoder, wr_decoding *step, wr_error *err);

// Whether these bytes, coming next and not last, are their own text and need not go through it.
bool wr_decoder_can_skip(const wr_decoder *decoder, wr_str bytes);

// What it has found so far.
typedef struct {
    wr_compression compression;
    const char *encoding;   // NULL for UTF-8; lasts as long as the reading's options
    bool encoding_guessed;  // no option and no BOM named it
    bool encoding_in_doubt; // it is a guess that other code pages and damaged UTF-8 also lead to
    bool lone_returns;
    bool took_bom_or_return; // out of the first line
    bool is_xml;
    char element[128];     // of XML: the one that holds a row, perhaps cut short
    char passed_over[128]; // if that was not given: the first element beside the rows, if any
    bool has_nested_rows;  // if it was: one such element, with parts of its own, is inside another
    char instead[128];     // if it was, and the input ended without one: another that it has
} wr_decoder_facts;

wr_decoder_facts wr_decoder_facts_of(const wr_decoder *decoder);

#endif
