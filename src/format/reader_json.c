// Finds the wanted values of JSON rows, and checks the rest on the way.
//
// All that stands between two values, such as `, "price": `, is a lead. Each lead is checked and
// matched to its column once a batch, and remembers the lead that followed it last. So a usual
// member costs one comparison, and its value one look at the scan's bitmaps. A row that this
// walk cannot finish goes to record.c, which has the last word on it.
#include "base/hash.h"
#include "format/json_rows.h"
#include "format/reader_parts.h"

enum { LEADS_MAX = 1024, LEAD_SLOTS = 2 * LEADS_MAX, GUESS_BITS = 8 };

typedef struct lead {
    uint64_t words[2], masks[2]; // the first 16 bytes
    struct lead *next;
    wr_bounds *cells;
    const char *text;
    uint32_t size;
    bool exact;
    bool opens; // the object
} lead;

struct wr_key_cache {
    lead start, none; // `start` comes before each line; `none` matches nothing
    uint32_t count;
    uint16_t slots[LEAD_SLOTS];        // 1 + an index into `leads`, or 0
    uint16_t guesses[1 << GUESS_BITS]; // the same: the last lead found with these first bytes
    lead leads[LEADS_MAX + 1]; // the last is used afresh each time, once the others are taken
};

// What has been scanned, with its bitmaps.
typedef struct {
    const char *base; // the byte of their first bit
    const uint64_t *string_stops, *digit_stops;
    uint32_t max_nesting;
} scanned_text;

// There is always a stop: a line feed is one of both kinds, and so is the end of the scan.
static WR_ALWAYS_INLINE const char *next_stop(const uint64_t *stops, const char *base,
                                              const char *at) {
    for (size_t bit = (size_t)(at - base);; bit += 56) {
        uint64_t word = wr_load_u64((const char *)stops + bit / 8) >> (bit % 8);
        if (WR_LIKELY(word)) return base + bit + __builtin_ctzll(word);
    }
}

static inline uint64_t first_bytes(size_t count) {
    return count >= 8 ? UINT64_MAX : (UINT64_C(1) << (8 * count)) - 1;
}

// In JSON Lines a lead holds no line feed, so the comparison stops within a word of the line's end.
static WR_ALWAYS_INLINE bool matches(const lead *known, const char *at) {
    if (((wr_load_u64(at) & known->masks[0]) ^ known->words[0]) |
        ((wr_load_u64(at + 8) & known->masks[1]) ^ known->words[1]))
        return false;
    if (WR_LIKELY(known->size <= 16)) return true;
    size_t last = known->size - 8;
    for (size_t done = 16; done < last; done += 8) {
        if (wr_load_u64(at + done) != wr_load_u64(known->text + done)) return false;
    }
    return wr_load_u64(at + last) == wr_load_u64(known->text + last);
}

static const char *skip_checked(const char *at, const char *end, uint32_t max_nesting) {
    const char *problem;
    return wr_json_skip(at, end, max_nesting, &problem);
}

// The end of the value, or NULL.
static WR_ALWAYS_INLINE const char *skip_value(const scanned_text *text, const char *at,
                                               const char *end) {
    if (*at == '"') {
        const char *stop = next_stop(text->string_stops, text->base, at + 1);
        if (WR_LIKELY(*stop == '"')) return stop + 1;
    } else {
        const char *first = *at == '-' ? at + 1 : at;
        const char *stop = next_stop(text->digit_stops, text->base, first);
        if (WR_LIKELY((stop != first) & ((*first != '0') | (stop == first + 1)))) {
            if (*stop == '.' && (uint8_t)(stop[1] - '0') < 10)
                stop = next_stop(text->digit_stops, text->base, stop + 1);
            if (WR_LIKELY((*stop | 0x20) != 'e')) return stop;
        } else if (!memcmp(at, "true", 4) || !memcmp(at, "null", 4)) {
            return at + 4;
        } else if (!memcmp(at, "false", 5)) {
            return at + 5;
        }
    }
    return skip_checked(at, end, text->max_nesting - 1);
}

static lead *add_lead(wr_filling *fill, const lead *shape, wr_str key, uint16_t *slot) {
    wr_key_cache *cache = fill->reader->keys;
    const wr_layout *layout = fill->layout;
    if (layout->syntax.has_punctuations && wr_key_is_punctuation(key)) return NULL;
    wr_key_target target = wr_filling_find_key(fill, key);
    lead *added = &cache->leads[cache->count];
    *added = *shape;
    added->next = &cache->none;
    added->cells = fill->table + WR_MIN(target.column, layout->column_count) * fill->table_stride;
    added->exact = target.exact;
    if (cache->count < LEADS_MAX) *slot = (uint16_t)++cache->count;
    return added;
}

// Reads the lead at `at`, which starts with `opener`. NULL if there is none.
static lead *find_lead(wr_filling *fill, const scanned_text *text, const char *at, const char *end,
                       char opener) {
    lead shape = {.text = at, .opens = opener == '{'};
    at = wr_json_skip_space(at, end);
    if (at == end || *at != opener) return NULL;
    const char *key = wr_json_skip_space(at + 1, end);
    const char *key_end = key < end && *key == '"' ? skip_value(text, key, end) : NULL;
    if (!key_end || (at = wr_json_skip_space(key_end, end)) >= end || *at != ':') return NULL;
    at = wr_json_skip_space(at + 1, end);
    if (at == end) return NULL;

    shape.size = (uint32_t)(at - shape.text);
    shape.masks[0] = first_bytes(shape.size);
    shape.masks[1] = first_bytes(WR_MAX(shape.size, 8) - 8);
    shape.words[0] = wr_load_u64(shape.text) & shape.masks[0];
    shape.words[1] = wr_load_u64(shape.text + 8) & shape.masks[1];
    uint64_t last = shape.size > 16 ? wr_load_u64(at - 8) : 0;
    wr_key_cache *cache = fill->reader->keys;
    for (size_t place = wr_hash_word(shape.words[0], shape.words[1] * 31 + last * 61);; place++) {
        uint16_t *slot = &cache->slots[place % LEAD_SLOTS];
        if (!*slot) return add_lead(fill, &shape, (wr_str){key, (size_t)(key_end - key)}, slot);
        lead *known = &cache->leads[*slot - 1];
        if (known->size == shape.size && matches(known, shape.text)) return known;
    }
}

static WR_ALWAYS_INLINE bool is_at(const lead *known, const char *at, const char *end,
                                   bool in_line) {
    return (in_line || known->size < end - at) && matches(known, at) &&
           !wr_json_is_space(at[known->size]);
}

// Where keys change their order, their first letters usually tell which is next.
static WR_ALWAYS_INLINE lead *guess_lead(wr_filling *fill, const scanned_text *text, const char *at,
                                         const char *end, bool first, bool in_line) {
    wr_key_cache *cache = fill->reader->keys;
    uint16_t *guess =
        &cache->guesses[(wr_load_u64(at) << 16) * 0x9E3779B97F4A7C15 >> (64 - GUESS_BITS)];
    lead *found = *guess ? &cache->leads[*guess - 1] : &cache->none;
    if (found->opens == first && is_at(found, at, end, in_line)) return found;
    found = find_lead(fill, text, at, end, first ? '{' : ',');
    if (found) *guess = (uint16_t)(found - cache->leads + 1);
    return found;
}

// The '}' of the sound object at `at`, whose wanted values are then in the table; or NULL. With
// `in_line`, `end` is a line feed, which stops every step without a check.
static WR_ALWAYS_INLINE const char *walk_object(wr_filling *fill, const scanned_text *text,
                                                const char *bytes, const char *at, const char *end,
                                                bool in_line) {
    wr_key_cache *cache = fill->reader->keys;
    const size_t row = fill->row_count;
    lead *previous = &cache->start;
    do {
        lead *current = previous->next;
        if (WR_UNLIKELY(!is_at(current, at, end, in_line))) {
            const bool first = previous == &cache->start;
            const char *closer = wr_json_skip_space(at, end);
            if (*closer == '}') return first || closer == end ? NULL : closer;
            current = guess_lead(fill, text, at, end, first, in_line);
            if (!current) return NULL;
            if (current != &cache->leads[LEADS_MAX]) previous->next = current;
        }
        const char *value = at + current->size;
        at = skip_value(text, value, end);
        if (WR_UNLIKELY(!at || (!in_line && at >= end))) return NULL;
        if (WR_LIKELY(current->exact) || current->cells[row].end == 0)
            current->cells[row] =
                (wr_bounds){(uint32_t)(value - bytes) - 1, (uint32_t)(at - bytes)};
        previous = current;
    } while (*at != '}');
    return at;
}

static WR_ALWAYS_INLINE bool walk_line(wr_filling *fill, const scanned_text *text,
                                       const char *bytes, const char *at, const char *end) {
    const char *last = walk_object(fill, text, bytes, at, end, true);
    if (WR_UNLIKELY(!last)) return false;
    return WR_LIKELY(last + 1 == end) || wr_json_skip_space(last + 1, end) == end;
}

// Leads point into the chunk and the table, so they last for one batch.
static bool reset_leads(wr_reader *reader) {
    if (!reader->keys) reader->keys = WR_NEW_RAW(&reader->arena, wr_key_cache, 1);
    wr_key_cache *cache = reader->keys;
    if (!cache) return false;
    cache->none = (lead){.words = {1}};
    cache->start = (lead){.next = &cache->none};
    cache->count = 0;
    memset(cache->slots, 0, sizeof cache->slots);
    memset(cache->guesses, 0, sizeof cache->guesses);
    return true;
}

void wr_fill_from_jsonl(wr_filling *fill) {
    const wr_scan *scan = &fill->reader->scan;
    const wr_syntax *syntax = &fill->layout->syntax;
    const char *bytes = fill->chunk->bytes;
    const scanned_text text = {bytes + fill->chunk->position, scan->string_stops, scan->digit_stops,
                               syntax->max_nesting};
    fill->failed |= !reset_leads(fill->reader);
    if (fill->failed || !wr_filling_add_table(fill)) return;
    wr_filling_clear_rows(fill, fill->row_limit);
    const bool can_walk = text.max_nesting && !syntax->is_debezium;
    for (uint32_t line = 0; line < scan->line_count && wr_filling_has_room(fill); line++) {
        const char *at = bytes + fill->chunk->position, *end = bytes + scan->ends[line];
        if (WR_LIKELY(can_walk && walk_line(fill, &text, bytes, at, end))) {
            wr_filling_add_line(fill, scan->ends[line]);
        } else {
            wr_record record = wr_record_at(syntax, at, end + 1);
            wr_filling_add_record(fill, &record);
        }
    }
}

// Scans some bytes from the chunk's position on, and adds rows until one is unusual or runs past
// them.
static void add_usual_rows(wr_filling *fill, size_t scan_size) {
    const wr_syntax *syntax = &fill->layout->syntax;
    wr_chunk *chunk = fill->chunk;
    wr_scan *scan = &fill->reader->scan;
    const char *bytes = chunk->bytes;
    const size_t size = WR_MIN(chunk->size, chunk->position + scan_size);
    const wr_scan_range range = {.bytes = bytes,
                                 .start = chunk->position,
                                 .stop = size,
                                 .size = size,
                                 .max_lines = WR_SCAN_ENDS_MAX};
    wr_scan_jsonl(fill->layout->simd, &range, scan);
    scan->ends[scan->line_count] = UINT32_MAX;
    fill->unusual_text |= scan->unusual_text;

    const scanned_text text = {bytes + range.start, scan->string_stops, scan->digit_stops,
                               syntax->max_nesting};
    const uint32_t *line_feed = scan->ends, first_line = chunk->line;
    while (text.max_nesting && wr_filling_has_room(fill)) {
        wr_filling_clear_rows(fill, 1);
        const char *first = wr_json_row_start(syntax, bytes + chunk->position, bytes + size);
        const char *last =
            first ? walk_object(fill, &text, bytes, first, bytes + size, false) : NULL;
        if (!last) break;
        const uint32_t start = (uint32_t)(first - bytes);
        while (*line_feed < start) line_feed++;
        fill->starts[fill->row_count] = start;
        fill->lines[fill->row_count++] = first_line + (uint32_t)(line_feed - scan->ends);
        chunk->position = (size_t)(last - bytes);
        fill->text_end = (uint32_t)chunk->position + 1;
    }
    while (*line_feed < chunk->position) line_feed++;
    chunk->line = first_line + (uint32_t)(line_feed - scan->ends);
}

// Each scan is sized by how much of the last was used, so unusual rows waste little.
void wr_fill_from_json(wr_filling *fill) {
    enum { SCAN_SIZE_MIN = 512, SCAN_SIZE_MAX = 32 * 1024 };
    static_assert((int)SCAN_SIZE_MAX < (int)WR_SCAN_ENDS_MAX, "room for every line feed");
    wr_chunk *chunk = fill->chunk;
    fill->failed |= !reset_leads(fill->reader);
    if (fill->failed || !wr_filling_add_table(fill)) return;
    size_t scan_size = SCAN_SIZE_MAX;
    while (!fill->failed && wr_filling_has_room(fill) && chunk->position < chunk->size) {
        const size_t start = chunk->position;
        if (!fill->layout->syntax.is_debezium) add_usual_rows(fill, scan_size);
        if (chunk->position == start) {
            const wr_record record = wr_record_at(&fill->layout->syntax, chunk->bytes + start,
                                                  chunk->bytes + chunk->size);
            if (!record.terminated && !chunk->at_end) return;
            fill->unusual_text = true;
            wr_filling_add_record(fill, &record);
        }
        scan_size = WR_MIN(SCAN_SIZE_MIN + 4 * (chunk->position - start), SCAN_SIZE_MAX);
    }
}
