// An input's digest is the same however its text comes.
#include "check.h"

#include "connect/digest.h"

static void blocks_hashed_ahead_give_the_same_digest_on_any_guess(void **state) {
    (void)state;
    enum { BLOCK = WR_DIGEST_BLOCK_BYTES, SIZE = (WR_DIGEST_BLOCKS_AHEAD + 9) * BLOCK };
    static char bytes[SIZE];
    for (size_t i = 0; i < SIZE; i++) bytes[i] = (char)(i % 61 ? 'a' + i % 23 : '\n');
    const wr_str start = WR_STR("\xEF\xBB\xBFk\r\n"); // of which four bytes do not count
    memcpy(bytes, start.data, start.size);
    wr_budget budget = {0};
    wr_digest want = {.rest.budget = &budget}, got = want;
    wr_digest_add(&want, (wr_str){bytes, SIZE});
    const wr_fingerprint print = wr_digest_fingerprint(&want);

    const size_t pieces[] = {100, BLOCK, 3 * BLOCK + 5, SIZE};
    for (size_t trial = 0; trial < 6 * WR_COUNT(pieces); trial++) {
        const size_t piece = pieces[trial / 6], uncounted = trial % 6;
        for (size_t at = 0; at < SIZE; at += piece) {
            wr_hashed_text hashed;
            const wr_str text = {bytes + at, WR_MIN(piece, SIZE - at)};
            wr_digest_hash_ahead(text, at ? at - uncounted : 0, &hashed);
            wr_digest_add_hashed(&got, &hashed);
            assert_int_equal(got.taken, at + text.size);
            assert_int_equal(got.is_in_line, text.data[text.size - 1] != '\n');
        }
        assert_true(wr_digest_matches(&got, &print) && got.head == want.head);
        wr_digest_clear(&got);
    }
    wr_digest_clear(&want);
}

static void fill_block(char *block) {
    for (size_t i = 0; i < WR_HASHED_BLOCK_BYTES; i++)
        block[i] = (char)(i % 61 ? 'a' + i % 23 : '\n');
}

static void a_block_has_the_documented_hash_on_every_cpu(void **state) {
    (void)state;
    char bytes[WR_HASHED_BLOCK_BYTES + 1], *block = bytes + 1;
    fill_block(block);
    for (wr_simd simd = WR_SIMD_PORTABLE; simd <= WR_SIMD_AVX512; simd++) {
        if (wr_simd_supported(simd))
            assert_int_equal(wr_hash_block(simd, block), 0x18A2BB70E3F3B969);
    }
}

// Plain sums miss some changes to two words of one lane, which lie a multiple of 128 bytes apart.
static void no_pair_of_flipped_bits_or_swapped_bytes_goes_unseen(void **state) {
    (void)state;
    char block[WR_HASHED_BLOCK_BYTES];
    fill_block(block);
    const wr_simd simd = wr_simd_best();
    const uint64_t before = wr_hash_block(simd, block);
    for (size_t first = 0; first < sizeof block; first += first % 8 == 7 ? 121 : 1) {
        for (size_t second = first + 128; second < sizeof block; second += 128) {
            const char x = block[first], y = block[second];
            for (int bit = 0; bit <= 8; bit++) {
                const int change = bit < 8 ? 1 << bit : x ^ y;
                block[first] = (char)(x ^ change), block[second] = (char)(y ^ change);
                assert_true(!change || wr_hash_block(simd, block) != before);
            }
            block[first] = x, block[second] = y;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_hashed_ahead_give_the_same_digest_on_any_guess),
        cmocka_unit_test(a_block_has_the_documented_hash_on_every_cpu),
        cmocka_unit_test(no_pair_of_flipped_bits_or_swapped_bytes_goes_unseen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
