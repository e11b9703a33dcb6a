// The stages of a decoder, in the order in which the bytes pass them. Each starts as {0} but for
// the members above its blank line.
//
// Those after the unpacker are filters. A filter takes all of *text, and replaces it with the same
// bytes, a part of them, or bytes of its own that last until its next call. After a fault, *text is
// what came before the fault, and the filter is not called again.
#ifndef WR_DECODER_PARTS_H
#define WR_DECODER_PARTS_H

#include "format/decoder.h"

#include <iconv.h>

static inline wr_str wr_str_after(wr_str text, size_t size) {
    return size ? (wr_str){text.data + size, text.size - size} : text;
}

// For libraries that do not say how large a block was when they give it back.
void *wr_library_realloc(wr_budget *budget, void *block, size_t size); // as realloc
void wr_library_free(void *block);

// gzip and zstd.
typedef struct {
    const wr_reading *reading;
    wr_budget *budget;

    wr_compression compression;
    enum { WR_AT_MAGIC, WR_IN_FRAME, WR_IN_PLAIN_TEXT } place;
    char magic[4];
    size_t magic_size;
    uint64_t taken;  // bytes of the archive
    bool has_output; // the library may have more to give without further input
    struct z_stream_s *gzip;
    struct ZSTD_DCtx_s *zstd;
} wr_unpacker;

bool wr_is_packed(const wr_reading *reading, wr_str head);

// Takes from step->in and yields a piece that would fit the step's room, and may already lie there.
// Sets *starved instead if nothing more can be done with this input.
WR_MUST_USE wr_status wr_unpack(wr_unpacker *unpacker, wr_decoding *step, wr_str *piece,
                                bool *starved, wr_error *err);
void wr_unpacker_free(wr_unpacker *unpacker);

// What the first bytes of the unpacked input say of it.
enum { WR_OPENING_MAX = 1024 };

typedef struct {
    const char *encoding; // or NULL, and then ...
    char declared[64];    // ... what an XML declaration names, if anything
    bool is_guess;
    size_t bom_size;
} wr_opening;

// How many of a stream's first bytes to judge it by, or 0 if more are needed.
size_t wr_opening_size(wr_str bytes);

// Fails if they are not text.
WR_MUST_USE wr_status wr_opening_read(const wr_reading *reading, wr_str bytes, wr_opening *out,
                                      wr_error *err);

// Telling UTF-8 from Windows-1252, a span at a time: from a byte past ASCII to the end of its line.
typedef enum {
    WR_SEEMS_EITHER,
    WR_SEEMS_UTF8, // perhaps damaged
    WR_SEEMS_WESTERN,
    WR_SEEMS_FOREIGN, // neither
} wr_semblance;

size_t wr_ascii_prefix(wr_str text);
size_t wr_span_size(wr_str text, bool last); // 0 if it may go on
wr_semblance wr_span_semblance(wr_str span);
wr_semblance wr_sample_semblance(const wr_sample *sample);

// Any encoding to UTF-8, without a BOM.
typedef struct {
    const wr_reading *reading;
    wr_buffer held, out;

    enum {
        WR_AT_OPENING,
        WR_ASCII_SO_FAR,
        WR_GUESSING_WESTERN,
        WR_CONVERTING,
        WR_PASSING,
    } mode;
    wr_opening opening;
    iconv_t converter; // or NULL
    uint64_t lines;    // converted so far
} wr_recoder;

bool wr_needs_recoding(const wr_reading *reading, const wr_sample *sample);

// Settles what a sample of the bytes can, ahead of the first call of wr_recode.
WR_MUST_USE wr_status wr_recoder_preview(wr_recoder *recoder, const wr_sample *sample,
                                         wr_error *err);
WR_MUST_USE wr_status wr_recode(wr_recoder *recoder, wr_str *text, bool last, wr_error *err);
bool wr_recoder_passes(const wr_recoder *recoder, wr_str text); // unchanged
void wr_recoder_free(wr_recoder *recoder);

// Lone CRs to LFs, and CR CR LF to CRLF.
typedef struct {
    wr_buffer out;

    enum {
        WR_IN_FIRST_LINE,
        WR_AFTER_FIRST_RETURN,
        WR_AFTER_SECOND_RETURN,
        WR_ENDS_IN_FEEDS,
        WR_ENDS_IN_RETURNS,
        WR_ENDS_IN_DOUBLED_RETURNS,
    } mode;
    bool in_quotes;
    char previous;
    bool took_return;  // out of the first line end
    bool holds_return; // the second of two, until it is known whether an LF follows
} wr_line_ends;

// Settles what the start of the text can, ahead of the first call of wr_line_ends_mend.
void wr_line_ends_preview(wr_line_ends *ends, wr_str head);
WR_MUST_USE wr_status wr_line_ends_mend(wr_line_ends *ends, wr_str *text, bool last, wr_error *err);

#endif
