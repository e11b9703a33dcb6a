#include "connect/digest.h"

#include "base/hash.h"

static void add_block(wr_digest *digest, const char *block) {
    const uint64_t hash = wr_hash_block(wr_simd_best(), block);
    if (digest->size == WR_DIGEST_BLOCK_BYTES) digest->head = hash;
    digest->blocks = wr_hash_word(digest->blocks, hash);
}

// The text does not reach past the end of a block.
static void add_piece(wr_digest *digest, wr_str text) {
    digest->size += text.size;
    if (text.size == WR_DIGEST_BLOCK_BYTES) {
        add_block(digest, text.data);
        return;
    }
    wr_buffer_add(&digest->rest, text);
    if (digest->rest.size < WR_DIGEST_BLOCK_BYTES) return;
    add_block(digest, digest->rest.data);
    digest->rest.size = 0;
}

size_t wr_digest_add_up_to(wr_digest *digest, wr_str text, uint64_t most) {
    const bool has_bom = most && digest->taken == 0 && wr_str_starts_with(text, WR_UTF8_BOM);
    size_t at = has_bom ? WR_UTF8_BOM.size : 0;
    while (at < text.size && digest->size < most) {
        size_t size = WR_DIGEST_BLOCK_BYTES - digest->size % WR_DIGEST_BLOCK_BYTES;
        size = WR_MIN(WR_MIN(size, text.size - at), most - digest->size);
        const bool is_first_line =
            !digest->is_past_first_line && digest->size < WR_DIGEST_BLOCK_BYTES;
        if (is_first_line) {
            size = 1;
            digest->is_past_first_line = text.data[at] == '\n';
        }
        if (!is_first_line || text.data[at] != '\r')
            add_piece(digest, (wr_str){text.data + at, size});
        at += size;
    }
    if (at) digest->is_in_line = text.data[at - 1] != '\n';
    digest->taken += at;
    return at;
}

void wr_digest_hash_ahead(wr_str text, uint64_t size, wr_hashed_text *out) {
    out->text = text;
    out->lead = WR_MIN(WR_DIGEST_BLOCK_BYTES - size % WR_DIGEST_BLOCK_BYTES, text.size);
    out->count = WR_MIN((text.size - out->lead) / WR_DIGEST_BLOCK_BYTES, WR_COUNT(out->hashes));
    const wr_simd simd = wr_simd_best();
    for (size_t i = 0; i < out->count; i++)
        out->hashes[i] = wr_hash_block(simd, text.data + out->lead + i * WR_DIGEST_BLOCK_BYTES);
}

void wr_digest_add_hashed(wr_digest *digest, const wr_hashed_text *hashed) {
    const wr_str text = hashed->text;
    size_t at = hashed->lead;
    wr_digest_add(digest, (wr_str){text.data, at});
    const bool was_guessed = digest->size && digest->size % WR_DIGEST_BLOCK_BYTES == 0;
    for (size_t i = 0; was_guessed && i < hashed->count; i++) {
        at += WR_DIGEST_BLOCK_BYTES;
        digest->blocks = wr_hash_word(digest->blocks, hashed->hashes[i]);
        digest->size += WR_DIGEST_BLOCK_BYTES;
        digest->taken += WR_DIGEST_BLOCK_BYTES;
        digest->is_in_line = text.data[at - 1] != '\n';
    }
    wr_digest_add(digest, (wr_str){text.data + at, text.size - at});
}

wr_fingerprint wr_digest_fingerprint(const wr_digest *digest) {
    const uint64_t rest = wr_hash_bytes(wr_buffer_str(&digest->rest));
    return (wr_fingerprint){.size = digest->size,
                            .head = digest->size < WR_DIGEST_BLOCK_BYTES ? rest : digest->head,
                            .blocks = digest->blocks,
                            .rest = rest};
}

bool wr_digest_matches(const wr_digest *digest, const wr_fingerprint *print) {
    const wr_fingerprint own = wr_digest_fingerprint(digest);
    return own.size == print->size && own.blocks == print->blocks && own.rest == print->rest;
}

void wr_digest_clear(wr_digest *digest) {
    wr_buffer_free(&digest->rest);
    *digest = (wr_digest){.rest.budget = digest->rest.budget};
}
