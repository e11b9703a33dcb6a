// Finds the structure of CSV and JSON Lines, 64 bytes at a time. A scan starts at a record, so
// it needs nothing from the one before, and its result is the same at every SIMD level.
#ifndef WR_SCAN_H
#define WR_SCAN_H

#include "base/cpu.h"

// A scan ends with the block in which it finds the line end of the last record that starts
// before `stop`, or its `max_lines`-th line end; or sooner, when it is out of bytes or of room.
typedef struct {
    const char *bytes; // followed by WR_PADDING readable bytes
    size_t start, stop, size;
    uint32_t max_lines;
    char delimiter;
    bool quotes_are_ordinary;
} wr_scan_range;

enum {
    WR_SCAN_ENDS_MAX = 64 * 1024,
    WR_SCAN_BYTES_MAX = 512 * 1024, // of JSON
};

typedef struct {
    // The places of the line feeds and, in CSV, the delimiters that are outside quotes.
    uint32_t *ends;
    uint32_t end_count, line_count;

    // These may be true for what lies in the last block, past the last line end.
    bool unusual_text;      // escapes or, in CSV, bytes past ASCII
    bool ordinary_quotes;   // if the range says that they are
    bool crlf;              // in CSV
    bool quoted_breaks;     // in CSV, a line feed inside quotes
    bool needs_second_look; // a CSV record has a lone CR, or text after a closing quote

    // For JSON, a bit for each byte from `start` on: set for those that end the plain part of a
    // string, and for those that are not digits.
    uint64_t *string_stops, *digit_stops;
} wr_scan;

// The room that each array needs.
enum {
    WR_SCAN_ENDS_ROOM = WR_SCAN_ENDS_MAX + 128,
    WR_SCAN_WORDS_ROOM = WR_SCAN_BYTES_MAX / 64 + 1,
};

void wr_scan_csv(wr_simd simd, const wr_scan_range *range, wr_scan *scan);
void wr_scan_jsonl(wr_simd simd, const wr_scan_range *range, wr_scan *scan);

#endif
