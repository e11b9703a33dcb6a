#include "store/record.h"

#include "base/hash.h"
#include "state/keys.h"

enum {
    FIELDS_BYTES_MAX = 1 << 20,
    ENTRY_BYTES_MIN = 2,
    // A strip's entries are taken to be of one size when some are dropped, so a larger entry than
    // this has a strip to itself.
    SHARED_ENTRY_BYTES_MAX = 256,
};

void wr_record_put_head(wr_buffer *out, wr_log_record *record, wr_str body) {
    record->body_size = body.size;
    record->body_checksum = wr_hash_bytes(body);

    const uint64_t numbers[] = {record->type, body.size,           record->owner,
                                record->kind, record->least_group, record->greatest_group};
    const size_t count = record->type == WR_RECORD_ENTRIES ? WR_COUNT(numbers) : 2;
    char encoded[WR_COUNT(numbers) * WR_UINT_BYTES_MAX];
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += wr_encode_uint(encoded + size, numbers[i]);

    const size_t start = out->size;
    wr_put_word(out, 0);
    const size_t covered = out->size;
    wr_put_uint(out, sizeof record->body_checksum + size + record->strips.size);
    wr_put_word(out, record->body_checksum);
    wr_buffer_add(out, (wr_str){encoded, size});
    wr_buffer_add(out, record->strips);
    if (out->failed) return;
    record->head_size = out->size - start;
    record->head_checksum = wr_hash_bytes((wr_str){out->data + covered, out->size - covered});
    memcpy(out->data + start, &record->head_checksum, sizeof record->head_checksum);
}

size_t wr_record_head_size(wr_str lead) {
    wr_cursor in = wr_cursor_of(lead);
    (void)wr_get_word(&in);
    const size_t fields = wr_get_at_most(&in, FIELDS_BYTES_MAX);
    return in.is_bad ? 0 : lead.size - wr_cursor_left(&in) + fields;
}

static bool strips_fill_body(const wr_log_record *record) {
    wr_cursor strips = wr_cursor_of(record->strips);
    uint64_t left = record->body_size;
    for (wr_strip strip = {0}; wr_strip_next(&strips, &strip); left -= strip.size) {
        if (strip.size > left) return false;
    }
    return wr_cursor_is_done(&strips) && left == 0;
}

bool wr_record_get_head(wr_str head, wr_log_record *out) {
    wr_cursor in = wr_cursor_of(head);
    *out = (wr_log_record){.head_size = head.size, .head_checksum = wr_get_word(&in)};
    if (wr_hash_bytes((wr_str){in.at, wr_cursor_left(&in)}) != out->head_checksum) return false;
    (void)wr_get_uint(&in);
    out->body_checksum = wr_get_word(&in);
    out->type = (wr_record_type)wr_get_at_most(&in, WR_RECORD_DROPS);
    out->body_size = wr_get_at_most(&in, INT64_MAX);
    if (out->type != WR_RECORD_ENTRIES)
        return out->type == WR_RECORD_DROPS && wr_cursor_is_done(&in);
    out->owner = wr_get_uint(&in);
    out->kind = (uint8_t)wr_get_at_most(&in, UINT8_MAX);
    out->least_group = (uint8_t)wr_get_at_most(&in, WR_KEY_GROUPS - 1);
    out->greatest_group = (uint8_t)wr_get_at_most(&in, WR_KEY_GROUPS - 1);
    out->strips = wr_get_span(&in, wr_cursor_left(&in));
    return !in.is_bad && out->owner && out->least_group <= out->greatest_group &&
           strips_fill_body(out);
}

uint64_t wr_record_chain(uint64_t log_checksum, const wr_log_record *record) {
    const uint64_t words[] = {log_checksum, record->head_checksum};
    return wr_hash_bytes((wr_str){(const char *)words, sizeof words});
}

void wr_strip_list_add(wr_strip_list *list, wr_strip strip) {
    if (!strip.members) return;
    const int unused = __builtin_ctzll(strip.members);
    strip.first += (unsigned)unused;
    wr_put_int(&list->bytes, (int64_t)(strip.first - list->last_first));
    wr_put_uint(&list->bytes, strip.members >> unused);
    wr_put_uint(&list->bytes, strip.size);
    list->last_first = strip.first;
}

void wr_strip_list_clear(wr_strip_list *list) {
    list->bytes.size = 0;
    list->last_first = 0;
}

void wr_strip_list_add_block(wr_strip_list *list, uint64_t block_number, wr_str entries) {
    wr_cursor in = wr_cursor_of(entries);
    wr_strip strip = {0};
    for (wr_receipt receipt = block_number << WR_ENTRY_INDEX_BITS; wr_cursor_left(&in); receipt++) {
        const char *start = in.at;
        uint8_t group;
        (void)wr_get_entry(&in, &group);
        const size_t size = (size_t)(in.at - start);
        const bool is_large = size > SHARED_ENTRY_BYTES_MAX;
        if (is_large || receipt - strip.first >= WR_STRIP_SPAN) {
            wr_strip_list_add(list, strip);
            strip = (wr_strip){.first = receipt + is_large};
        }
        if (is_large) {
            wr_strip_list_add(list, (wr_strip){receipt, 1, size});
        } else {
            strip.members |= UINT64_C(1) << (receipt - strip.first);
            strip.size += size;
        }
    }
    wr_strip_list_add(list, strip);
}

bool wr_strip_next(wr_cursor *strips, wr_strip *strip) {
    if (!wr_cursor_left(strips)) return false;
    strip->first += (uint64_t)wr_get_int(strips);
    strip->members = wr_get_uint(strips);
    strip->size = wr_get_uint(strips);
    return wr_cursor_check(
        strips,
        strip->first >= WR_BLOCK_ENTRIES_MAX && strip->first <= INT64_MAX && strip->members & 1 &&
            strip->size >= ENTRY_BYTES_MIN * (uint64_t)__builtin_popcountll(strip->members));
}
