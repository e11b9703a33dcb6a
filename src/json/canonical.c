#include "json/canonical.h"

#include "json/json.h"
#include "json/number.h"

#include <stdlib.h>

// What lies deeper only loses its space, which bounds the stack.
enum { DEPTH_MAX = 256 };

static void add_value(wr_json_speller *speller, wr_str json, uint32_t depth);

// Moves what has been written from `from` on back to `to`.
static void move_back(wr_buffer *out, size_t from, size_t to) {
    if (out->failed) return;
    memmove(out->data + to, out->data + from, out->size - from);
    out->size -= from - to;
}

static void add_string(wr_buffer *out, wr_str string) {
    if (!memchr(string.data, '\\', string.size)) {
        wr_buffer_add(out, string);
        return;
    }
    // Quoting again makes it no longer, so the buffer stays where it is.
    const size_t start = out->size;
    char *plain = wr_buffer_reserve(out, 2 * string.size + sizeof "\\u0000");
    if (!plain) return;
    const size_t size = wr_json_unquote(string, plain);
    out->size += size;
    wr_json_quote(out, (wr_str){plain, size});
    move_back(out, start + size, start);
}

static void add_word(wr_buffer *out, wr_str json) {
    wr_json_number number;
    wr_buffer_add_char(out, '"');
    if (wr_json_number_read(json, &number)) {
        wr_json_number_respell(out, &number);
    } else {
        wr_buffer_add(out, json);
    }
    wr_buffer_add_char(out, '"');
}

static int compare_members(const void *a, const void *b) {
    return wr_str_compare(*(const wr_str *)a, *(const wr_str *)b);
}

// The members lie one after another from `start` on, and so far have only their sizes.
static void sort_members(wr_buffer *out, size_t start, wr_str *members, size_t count) {
    const size_t end = out->size;
    if (!wr_buffer_reserve(out, end - start + 1)) return;
    for (size_t i = 0, at = start; i < count; at += members[i++].size)
        members[i].data = out->data + at;
    qsort(members, count, sizeof *members, compare_members);
    for (size_t i = 0; i < count; i++) wr_buffer_add(out, members[i]);
    move_back(out, end, start);
}

// Each part ends in a comma.
static void add_container(wr_json_speller *speller, wr_str json, uint32_t depth) {
    wr_buffer *out = &speller->text;
    wr_buffer_add_char(out, json.data[0]);
    const size_t start = out->size, first = speller->members.count;
    wr_str name, value;
    for (wr_json_cursor parts = wr_json_open(json); wr_json_next(&parts, &name, &value);) {
        const size_t before = out->size;
        add_string(out, name);
        add_value(speller, value, depth + 1);
        wr_buffer_add_char(out, ',');
        if (parts.object &&
            !WR_ARRAY_PUSH(out->budget, &speller->members, (wr_str){NULL, out->size - before}))
            out->failed = true;
    }
    const size_t count = speller->members.count - first;
    if (count > 1 && !out->failed) sort_members(out, start, speller->members.items + first, count);
    speller->members.count = first;
    wr_buffer_add_char(out, json.data[json.size - 1]);
}

static void add_value(wr_json_speller *speller, wr_str json, uint32_t depth) {
    const wr_json_kind kind = wr_json_kind_of(json);
    if (kind == WR_JSON_STRING) {
        add_string(&speller->text, json);
    } else if (kind == WR_JSON_NUMBER || kind == WR_JSON_BOOLEAN) {
        add_word(&speller->text, json);
    } else if (kind == WR_JSON_NULL || depth == DEPTH_MAX) {
        wr_json_compact(&speller->text, json);
    } else {
        add_container(speller, json, depth);
    }
}

wr_str wr_json_canonical(wr_json_speller *speller, wr_str json) {
    if (json.data[0] == '"' && !memchr(json.data, '\\', json.size)) return json;
    speller->text.size = 0;
    add_value(speller, json, 0);
    return speller->text.failed ? (wr_str){0} : wr_buffer_str(&speller->text);
}

void wr_json_speller_free(wr_json_speller *speller) {
    WR_ARRAY_FREE(speller->text.budget, &speller->members);
    wr_buffer_free(&speller->text);
}
