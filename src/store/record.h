// The records that a log is made of. docs/state-format.md gives their bytes.
//
// A record's head has a checksum of its own, and says which entries the body holds, so a log can be
// surveyed without reading the bodies.
#ifndef WR_LOG_RECORD_H
#define WR_LOG_RECORD_H

#include "state/entries.h"

#define WR_LOG_MAGIC WR_STR("WEIR-LOG")

// These numbers are stored.
typedef enum { WR_RECORD_ENTRIES = 1, WR_RECORD_DROPS = 2 } wr_record_type;

enum {
    WR_RECORD_LEAD_BYTES = sizeof(uint64_t) + WR_UINT_BYTES_MAX, // enough to tell the head's size
    WR_STRIP_SPAN = 64,
};

// Neighbours in a body: the entries with receipts `first + n`, for each bit n of `members`. Strips
// let one record hold what is left of many blocks, with their receipts unchanged.
typedef struct {
    wr_receipt first;
    uint64_t members;
    uint64_t size;
} wr_strip;

typedef struct {
    wr_record_type type;
    uint64_t head_size, head_checksum;
    uint64_t body_size, body_checksum;

    // For entries:
    uint64_t owner;
    uint8_t kind, least_group, greatest_group;
    wr_str strips;
} wr_log_record;

// Adds the head for `body`, and sets the record's sizes and checksums.
void wr_record_put_head(wr_buffer *out, wr_log_record *record, wr_str body);

// The size of the head that starts with these bytes, or 0 if none could.
size_t wr_record_head_size(wr_str lead);

// Says whether it is sound. The record borrows from it.
WR_MUST_USE bool wr_record_get_head(wr_str head, wr_log_record *out);

// A log's checksum, once the record has been added to it.
uint64_t wr_record_chain(uint64_t log_checksum, const wr_log_record *record);

// ---- Strips

// Start with {.bytes = {.budget = budget}}.
typedef struct {
    wr_buffer bytes;
    wr_receipt last_first;
} wr_strip_list;

void wr_strip_list_add(wr_strip_list *list, wr_strip strip);
void wr_strip_list_clear(wr_strip_list *list);

// Adds strips for all the entries of a new block.
void wr_strip_list_add_block(wr_strip_list *list, uint64_t block_number, wr_str entries);

// Steps `strip`, which starts zeroed, to the next; false at the end, or if the cursor is bad.
bool wr_strip_next(wr_cursor *strips, wr_strip *strip);

// The next entry of a body, and its key group.
static inline wr_str wr_get_entry(wr_cursor *body, uint8_t *group) {
    *group = (uint8_t)*wr_get_span(body, 1).data;
    // Sparing the usual one-byte size the general decoding shortens the step from entry to entry.
    if (WR_LIKELY(wr_cursor_left(body) && *body->at & 1))
        return wr_get_span(body, (uint8_t)*body->at++ >> 1);
    return wr_get_bytes(body);
}

#endif
