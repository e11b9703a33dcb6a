// The text of an input that can only be read in order: bytes go in, through a decoder if there is
// one, and wait here until their records have been read.
//
// Batches point into the text, so bytes are never moved or overwritten while their block is shared.
#ifndef WR_INFLOW_H
#define WR_INFLOW_H

#include "format/decoder.h"

// So much text can be put back without moving the rest.
enum { WR_INFLOW_HEADROOM = 32 * 1024 };

typedef struct {
    wr_pool *pool;
    wr_decoder *decoder; // NULL if the bytes are the text

    wr_block *block; // its bytes from `start` to `end` are pending
    size_t start, end;
    uint64_t consumed; // the text before them

    wr_block *raw;
    wr_decoding step;  // `in` is what is left of `raw`
    uint64_t received; // bytes, before decoding

    bool ended;     // no text follows what is pending
    wr_error fault; // or none does for this reason, unless its status is WR_OK
} wr_inflow;

// Takes the decoder, even if it returns NULL.
WR_MUST_USE wr_inflow *wr_inflow_create(wr_pool *pool, wr_decoder *decoder);
void wr_inflow_destroy(wr_inflow *inflow); // accepts NULL

static inline wr_str wr_inflow_pending(const wr_inflow *inflow) {
    if (!inflow->block) return WR_STR("");
    return (wr_str){inflow->block->data + inflow->start, inflow->end - inflow->start};
}

static inline void wr_inflow_consume(wr_inflow *inflow, size_t size) {
    inflow->start += size;
    inflow->consumed += size;
}

static inline bool wr_inflow_has_stopped(const wr_inflow *inflow) {
    return inflow->ended || inflow->fault.status != WR_OK;
}

// Whether to look for the end of a record again, after `seen` pending bytes did not have it. A long
// one that trickles in would otherwise take quadratic time.
bool wr_inflow_is_worth_another_look(const wr_inflow *inflow, size_t seen);

// Whether more text can come only of more bytes.
static inline bool wr_inflow_wants_bytes(const wr_inflow *inflow) {
    return !inflow->step.has_more && !wr_inflow_has_stopped(inflow);
}

// How many bytes to read from a file at once, to bring the pending text up to `wanted`.
size_t wr_inflow_best_read(const wr_inflow *inflow, size_t wanted);

// While it wants bytes: room for `size` of them, or NULL, with a fault. Then how many were put
// there, and whether they are the last.
WR_MUST_USE char *wr_inflow_room(wr_inflow *inflow, size_t size);
void wr_inflow_receive(wr_inflow *inflow, size_t size, bool is_last);

// Decodes until `wanted` bytes are pending, or it wants bytes, or it has stopped.
void wr_inflow_decode(wr_inflow *inflow, size_t wanted);

// For decoding on one thread while others read the pending text, whose block the caller has
// retained. The first consumes that text and starts a block for up to `wanted` bytes more. The
// second returns what turned out not to be read. Both are false if memory ran out.
WR_MUST_USE bool wr_inflow_set_aside(wr_inflow *inflow, size_t wanted);
WR_MUST_USE bool wr_inflow_put_back(wr_inflow *inflow, wr_str unread);

// Gives back what memory it can, before a pause.
void wr_inflow_shrink(wr_inflow *inflow);

#endif
