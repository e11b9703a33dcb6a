#include "format/scan.h"

#include "format/masks.h"

// What one block of CSV tells the next. Each is about the block's last byte.
typedef struct {
    uint64_t inside;    // all ones if it is inside quotes
    uint64_t separates; // 1 if it ends a cell
    uint64_t closes;    // 1 if it is a closing quote
} csv_carry;

// Drops the quotes that are ordinary characters, as in 5" nail. Whether one is depends on all
// those before it, so they are taken in turn.
WR_COLD static uint64_t drop_ordinary_quotes(uint64_t quotes, uint64_t separators,
                                             csv_carry carry) {
    uint64_t kept = 0, may_open = separators << 1 | carry.separates | carry.closes;
    bool inside = carry.inside;
    for (; quotes; quotes &= quotes - 1) {
        uint64_t quote = quotes & -quotes;
        if (!inside && !(quote & may_open)) continue;
        if (inside) may_open |= quote << 1;
        kept |= quote;
        inside = !inside;
    }
    return kept;
}

// The bits of the block at `at` that stand for bytes before `size`.
static inline uint64_t bits_before(size_t size, size_t at) {
    return size - at >= 64 ? UINT64_MAX : (UINT64_C(1) << (size - at)) - 1;
}

static inline bool ends_last_record(uint64_t line_feeds, size_t at, size_t stop) {
    return at + 64 >= stop && line_feeds && at + 64 - (size_t)__builtin_clzll(line_feeds) >= stop;
}

static WR_ALWAYS_INLINE void scan_csv(wr_mask_ops ops, const wr_scan_range *range, wr_scan *scan) {
    const wr_scan_range in = *range;
    uint32_t *out = scan->ends, *full = out + WR_SCAN_ENDS_MAX, line_count = 0;
    uint64_t unusual = 0, crlf = 0, quoted_breaks = 0, suspect = 0, ordinary_quotes = 0;
    csv_carry carry = {.separates = 1};
    for (size_t at = in.start; at < in.size; at += 64) {
        const char *block = in.bytes + at;
        uint64_t line_feeds = ops.equal(block, '\n'), returns = ops.equal(block, '\r');
        uint64_t separators = ops.equal(block, in.delimiter) | line_feeds;
        uint64_t quotes = ops.equal(block, '"'), high = ops.below(block, 0), valid = UINT64_MAX;
        if (WR_UNLIKELY(in.size - at < 64)) {
            valid = bits_before(in.size, at);
            line_feeds &= valid, returns &= valid, separators &= valid, quotes &= valid,
                high &= valid;
        }
        unusual |= high;

        if (quotes && in.quotes_are_ordinary) {
            ordinary_quotes = 1;
        } else if (quotes | carry.inside | carry.closes) {
            // Set from each opening quote up to, but not at, its closing one.
            uint64_t inside = ops.running_xor(quotes) ^ carry.inside;
            uint64_t may_open = (separators | quotes) << 1 | carry.separates | carry.closes;
            if (WR_UNLIKELY(quotes & inside & ~may_open)) {
                quotes = drop_ordinary_quotes(quotes, separators, carry);
                inside = ops.running_xor(quotes) ^ carry.inside;
            }
            uint64_t closing = quotes & ~inside, after_closing = closing << 1 | carry.closes;
            unusual |= after_closing & quotes;
            quoted_breaks |= line_feeds & inside;
            suspect |= after_closing & ~(separators | quotes | returns) & valid;
            line_feeds &= ~inside, returns &= ~inside, separators &= ~inside;
            carry.inside = 0 - (inside >> 63);
            carry.closes = closing >> 63;
        }
        if (returns) {
            uint64_t next_is_line_feed = in.size - at > 64 && block[64] == '\n';
            suspect |= returns & ~(line_feeds >> 1 | next_is_line_feed << 63);
            crlf = 1;
        }
        carry.separates = separators >> 63;

        out = ops.list(separators, (uint32_t)at, out);
        line_count += (uint32_t)__builtin_popcountll(line_feeds);
        if (line_count >= in.max_lines || out >= full || ends_last_record(line_feeds, at, in.stop))
            break;
    }
    scan->end_count = (uint32_t)(out - scan->ends);
    scan->line_count = line_count;
    scan->unusual_text = unusual;
    scan->ordinary_quotes = ordinary_quotes;
    scan->crlf = crlf;
    scan->quoted_breaks = quoted_breaks;
    scan->needs_second_look = suspect;
}

static WR_ALWAYS_INLINE void scan_jsonl(wr_mask_ops ops, const wr_scan_range *range,
                                        wr_scan *scan) {
    const wr_scan_range in = *range;
    const size_t size = WR_MIN(in.size, in.start + WR_SCAN_BYTES_MAX);
    uint64_t *string_stops = scan->string_stops, *digit_stops = scan->digit_stops, escapes = 0;
    uint32_t *out = scan->ends, *full = out + in.max_lines;
    for (size_t at = in.start; at < size; at += 64) {
        const char *block = in.bytes + at;
        uint64_t line_feeds = ops.equal(block, '\n'), backslashes = ops.equal(block, '\\');
        uint64_t strings = ops.equal(block, '"') | backslashes | ops.below(block, ' ');
        uint64_t digits = ops.below(block, '0') | ~ops.below(block, '9' + 1);
        if (WR_UNLIKELY(size - at < 64)) {
            line_feeds &= bits_before(size, at);
            backslashes &= bits_before(size, at);
            strings |= ~bits_before(size, at);
            digits |= ~bits_before(size, at);
        }
        *string_stops++ = strings;
        *digit_stops++ = digits;
        escapes |= backslashes;

        *out = (uint32_t)at + (uint32_t)__builtin_ctzll(line_feeds | UINT64_C(1) << 63);
        out = line_feeds & (line_feeds - 1) ? ops.list(line_feeds, (uint32_t)at, out)
                                            : out + (line_feeds != 0);
        if (out >= full || ends_last_record(line_feeds, at, in.stop)) break;
    }
    *string_stops = *digit_stops = UINT64_MAX;
    scan->end_count = scan->line_count = (uint32_t)(out - scan->ends);
    scan->unusual_text = escapes;
}

static WR_ALWAYS_INLINE void scan_either(wr_mask_ops ops, bool csv, const wr_scan_range *range,
                                         wr_scan *scan) {
    if (csv) {
        scan_csv(ops, range, scan);
    } else {
        scan_jsonl(ops, range, scan);
    }
}

#if defined(__x86_64__)
WR_TARGET_AVX2 static void scan_avx2(bool csv, const wr_scan_range *range, wr_scan *scan) {
    scan_either(WR_MASKS_AVX2, csv, range, scan);
}

WR_TARGET_AVX512 static void scan_avx512(bool csv, const wr_scan_range *range, wr_scan *scan) {
    scan_either(WR_MASKS_AVX512, csv, range, scan);
}
#endif

static void scan_with(wr_simd simd, bool csv, const wr_scan_range *range, wr_scan *scan) {
    switch (simd) {
#if defined(__x86_64__)
    case WR_SIMD_AVX512: scan_avx512(csv, range, scan); break;
    case WR_SIMD_AVX2: scan_avx2(csv, range, scan); break;
#elif defined(__aarch64__)
    case WR_SIMD_NEON: scan_either(WR_MASKS_NEON, csv, range, scan); break;
#endif
    default: scan_either(WR_MASKS_PORTABLE, csv, range, scan); break;
    }
}

void wr_scan_csv(wr_simd simd, const wr_scan_range *range, wr_scan *scan) {
    scan_with(simd, true, range, scan);
}

void wr_scan_jsonl(wr_simd simd, const wr_scan_range *range, wr_scan *scan) {
    scan_with(simd, false, range, scan);
}
