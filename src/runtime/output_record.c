#include "runtime/output_record.h"

#include "base/hash.h"

#include <errno.h>

// These numbers are stored, or decide what is.
enum { KIND_STREAM = 0, KIND_FILE = 1 };
enum { PAGE_BYTES = 16 * 1024, PAGES_AT_EACH_END = 4 };

void wr_put_output_record(wr_buffer *out, const wr_output_record *record) {
    wr_put_uint(out, record->path.size ? KIND_FILE : KIND_STREAM);
    if (!record->path.size) return;
    wr_put_bytes(out, record->path);
    wr_put_bytes(out, record->layout);
    wr_put_bytes(out, record->types);
    wr_put_uint(out, record->length);
    wr_put_word(out, record->fingerprint);
    wr_put_int(out, record->born_ns);
    wr_put_bool(out, record->has_rows);
    wr_put_bool(out, record->is_closed);
    wr_put_bytes(out, record->ending);
    wr_put_bytes(out, record->widths);
}

wr_output_record wr_get_output_record(wr_cursor *in) {
    wr_output_record record = {0};
    if (wr_get_at_most(in, KIND_FILE) == KIND_STREAM) return record;
    record.path = wr_get_bytes(in);
    record.layout = wr_get_bytes(in);
    record.types = wr_get_bytes(in);
    record.length = wr_get_at_most(in, INT64_MAX);
    record.fingerprint = wr_get_word(in);
    record.born_ns = wr_get_int(in);
    record.has_rows = wr_get_bool(in);
    record.is_closed = wr_get_bool(in);
    record.ending = wr_get_bytes(in);
    record.widths = wr_get_bytes(in);
    wr_cursor_check(in, record.path.size && !memchr(record.path.data, 0, record.path.size));
    return record;
}

int wr_output_fingerprint(wr_system *system, int file, uint64_t length, uint64_t *fingerprint) {
    const uint64_t end_bytes = (uint64_t)PAGES_AT_EACH_END * PAGE_BYTES;
    char page[PAGE_BYTES];
    *fingerprint = 0;
    for (uint64_t at = 0; at < length; at += PAGE_BYTES) {
        if (at == end_bytes) at = WR_MAX(at, length - end_bytes);
        const size_t size = WR_MIN(length - at, PAGE_BYTES);
        size_t got;
        const int code = system->read(system, file, (int64_t)at, page, size, &got);
        if (code || got < size) return code ? code : ENODATA;
        *fingerprint = wr_hash_word(*fingerprint, wr_hash_bytes((wr_str){page, size}));
    }
    return 0;
}

int wr_output_compare(wr_system *system, int file, const wr_output_record *record) {
    uint64_t fingerprint;
    const int code = wr_output_fingerprint(system, file, record->length, &fingerprint);
    return code ? code : fingerprint == record->fingerprint ? 0 : ENODATA;
}

void wr_output_describe_saved(wr_str summary, wr_buffer *out) {
    wr_cursor in = wr_cursor_of(summary);
    const wr_output_record record = wr_get_output_record(&in);
    if (in.is_bad) return;
    if (!record.path.size) {
        wr_buffer_add_text(out, "no file");
        return;
    }
    wr_buffer_printf(out, "%s: %" PRIu64 " bytes", wr_quote(record.path).text,
                     record.length + (record.is_closed ? record.ending.size : 0));
}
