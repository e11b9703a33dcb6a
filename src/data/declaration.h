// What a stream declares of the order of its rows.
#ifndef WR_DECLARATION_H
#define WR_DECLARATION_H

#include "data/punctuation.h"

// A partition remembers this many of the promises of each declaration.
enum { WR_PROMISES_KEPT = 65536 };

typedef struct wr_declaration {
    enum { WR_PUNCTUATED_ON, WR_CLUSTERED_ON, WR_UNIQUE } kind;
    const char *name;
    int64_t slack; // of CLUSTERED ON, in rows
    uint32_t column_count;
    uint32_t fields[WR_TERMS_MAX]; // for each part: among all the columns of the stream

    // Only if a query uses it.
    uint32_t columns[WR_TERMS_MAX]; // for each part: in the source's batches
    uint32_t spans;                 // a bit for each part whose constants go on as ranges
    uint64_t id;                    // by which a checkpoint knows it
} wr_declaration;

// Or WR_NONE.
static inline uint32_t wr_declaration_part(const wr_declaration *declaration, uint32_t field) {
    for (uint32_t part = 0; part < declaration->column_count; part++) {
        if (declaration->fields[part] == field) return part;
    }
    return WR_NONE;
}

#endif
