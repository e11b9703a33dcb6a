// A hash of the text that has been read from a file, by which a later run knows that text again.
//
// It does not depend on the pieces in which the text came. Nor does it count a BOM, or the CRs of
// the first line, which a decoder may or may not have taken out.
#ifndef WR_CONNECT_DIGEST_H
#define WR_CONNECT_DIGEST_H

#include "base/block_hash.h"
#include "base/buffer.h"

enum { WR_DIGEST_BLOCK_BYTES = WR_HASHED_BLOCK_BYTES, WR_DIGEST_BLOCKS_AHEAD = 64 };

typedef struct {
    uint64_t size;   // of the text that counts
    uint64_t head;   // the hash of its first block, or of as much as there is
    uint64_t blocks; // the hashes of all its whole blocks, chained
    uint64_t rest;   // the hash of what follows them
} wr_fingerprint;

// Start with {.rest.budget = budget}. If memory runs out, `rest` shows it.
typedef struct {
    uint64_t taken; // bytes, whether or not they count
    uint64_t size, head, blocks;
    wr_buffer rest;
    bool is_past_first_line;
    bool is_in_line; // the last byte ended none
} wr_digest;

// Takes text until `most` bytes count, and returns how much it took.
size_t wr_digest_add_up_to(wr_digest *digest, wr_str text, uint64_t most);

static inline void wr_digest_add(wr_digest *digest, wr_str text) {
    (void)wr_digest_add_up_to(digest, text, UINT64_MAX);
}

// A text whose whole blocks, or the first of them, have been hashed without its digest, so that
// threads can do that side by side.
typedef struct {
    wr_str text;
    size_t lead; // the bytes before the first block
    size_t count;
    uint64_t hashes[WR_DIGEST_BLOCKS_AHEAD];
} wr_hashed_text;

// `size` guesses what the digest's will be when the text is added. A wrong guess only costs time.
void wr_digest_hash_ahead(wr_str text, uint64_t size, wr_hashed_text *out);
void wr_digest_add_hashed(wr_digest *digest, const wr_hashed_text *hashed);

wr_fingerprint wr_digest_fingerprint(const wr_digest *digest);
bool wr_digest_matches(const wr_digest *digest, const wr_fingerprint *print);

// Starts it again.
void wr_digest_clear(wr_digest *digest);

#endif
