// Builds one element into a JSON object, by the rules in docs/decoding.md. No tree is made: when an
// element ends, its members are folded into one value, which becomes a member of its parent.
#include "format/decoder_xml.h"
#include "json/json.h"

#include <stdlib.h>

static wr_str name_of(const wr_xml_row *row, const wr_xml_member *member) {
    return (wr_str){row->bytes.data + member->name_at, member->name_size};
}

static wr_str local_name_of(const wr_xml_row *row, const wr_xml_member *member) {
    return (wr_str){row->bytes.data + member->local_at, member->local_size};
}

// Its value is to be appended to `bytes` next.
static wr_xml_member open_member(wr_xml_row *row, wr_str mark, wr_str name) {
    wr_xml_member member = {.name_at = row->bytes.size, .name_size = mark.size + name.size};
    wr_buffer_add(&row->bytes, mark);
    wr_buffer_add(&row->bytes, name);
    member.local_size = wr_xml_local_name(name).size;
    member.local_at = row->bytes.size - member.local_size;
    member.value_at = row->bytes.size;
    member.first_namesake = member.name_at;
    return member;
}

static bool close_member(wr_xml_row *row, wr_xml_member member) {
    member.value_size = row->bytes.size - member.value_at;
    return !row->bytes.failed && WR_ARRAY_PUSH(row->bytes.budget, &row->members, member);
}

// These are about the XML, and not data.
static bool is_plumbing(wr_str attribute) {
    return wr_str_equal(attribute, WR_STR("xmlns")) ||
           wr_str_starts_with(attribute, WR_STR("xmlns:")) ||
           wr_str_equal(attribute, WR_STR("xsi:nil"));
}

bool wr_xml_row_start(wr_xml_row *row, const char **attributes) {
    const wr_xml_level level = {row->members.count, row->bytes.size, row->text.size, false};
    if (!WR_ARRAY_PUSH(row->bytes.budget, &row->levels, level)) return false;
    for (; *attributes; attributes += 2) {
        const wr_str name = wr_str_of(attributes[0]);
        if (is_plumbing(name)) continue;
        const wr_xml_member member = open_member(row, WR_STR("@"), name);
        wr_json_quote(&row->bytes, wr_str_of(attributes[1]));
        if (!close_member(row, member)) return false;
    }
    return true;
}

bool wr_xml_row_add_text(wr_xml_row *row, wr_str text) {
    row->levels.items[row->levels.count - 1].has_text |= wr_str_trim(text).size > 0;
    wr_buffer_add(&row->text, text);
    return !row->text.failed;
}

bool wr_xml_row_has_parts(const wr_xml_row *row) {
    return row->members.count > row->levels.items[row->levels.count - 1].members;
}

static int compare_sizes(size_t a, size_t b) {
    return (a > b) - (a < b);
}

static int by_name(const void *left, const void *right, void *row) {
    const wr_xml_member *a = left, *b = right;
    int order = wr_str_compare(local_name_of(row, a), local_name_of(row, b));
    if (!order) order = wr_str_compare(name_of(row, a), name_of(row, b));
    return order ? order : compare_sizes(a->name_at, b->name_at);
}

static int by_appearance(const void *left, const void *right) {
    const wr_xml_member *a = left, *b = right;
    const int order = compare_sizes(a->first_namesake, b->first_namesake);
    return order ? order : compare_sizes(a->name_at, b->name_at);
}

// Spares most elements the sorting.
static bool are_few_and_distinct(const wr_xml_row *row, const wr_xml_member *members,
                                 size_t count) {
    enum { FEW = 32 };
    if (count > FEW) return false;
    for (size_t at = 1; at < count; at++) {
        for (size_t other = 0; other < at; other++) {
            if (wr_str_equal(local_name_of(row, &members[at]), local_name_of(row, &members[other])))
                return false;
        }
    }
    return true;
}

// Moves each member up behind the others of its name, and marks those whose local names clash.
static void gather_namesakes(wr_xml_row *row, wr_xml_member *members, size_t count) {
    if (are_few_and_distinct(row, members, count)) return;
    qsort_r(members, count, sizeof *members, by_name, row);
    for (size_t first = 0, end; first < count; first = end) {
        const wr_str local = local_name_of(row, &members[first]);
        for (end = first + 1; end < count && wr_str_equal(local, local_name_of(row, &members[end]));
             end++) {
            if (wr_str_equal(name_of(row, &members[end]), name_of(row, &members[end - 1])))
                members[end].first_namesake = members[end - 1].first_namesake;
        }
        const bool clashes = members[first].first_namesake != members[end - 1].first_namesake;
        for (size_t at = first; at < end; at++) members[at].clashes = clashes;
    }
    qsort(members, count, sizeof *members, by_appearance);
}

static void write_object(wr_xml_row *row, size_t first_member) {
    wr_buffer *out = &row->json;
    wr_xml_member *members = row->members.items;
    const size_t count = row->members.count;
    if (count > first_member) gather_namesakes(row, members + first_member, count - first_member);
    out->size = 0;
    wr_buffer_add_char(out, '{');
    for (size_t at = first_member; at < count; at++) {
        const wr_xml_member *member = &members[at];
        const bool is_first = member->first_namesake == member->name_at;
        const bool is_last = at + 1 == count || member[1].first_namesake != member->first_namesake;
        if (at > first_member) wr_buffer_add_char(out, ',');
        if (is_first) { // an XML name needs no escapes
            wr_buffer_add_char(out, '"');
            wr_buffer_add(out, member->clashes ? name_of(row, member) : local_name_of(row, member));
            wr_buffer_add(out, is_last ? WR_STR("\":") : WR_STR("\":["));
        }
        wr_buffer_add(out, (wr_str){row->bytes.data + member->value_at, member->value_size});
        if (is_last && !is_first) wr_buffer_add_char(out, ']');
    }
    wr_buffer_add_char(out, '}');
}

static bool add_text(wr_xml_row *row, wr_str local_name, wr_str text) {
    wr_xml_member member = open_member(row, WR_STR(""), WR_STR("#text"));
    member.local_at = row->bytes.size;
    member.local_size = local_name.size;
    wr_buffer_add(&row->bytes, local_name);
    member.value_at = row->bytes.size;
    wr_json_quote(&row->bytes, text);
    return close_member(row, member);
}

// Text that is mixed with children includes theirs, so that "Do <b>not</b> ship" stays whole.
bool wr_xml_row_end(wr_xml_row *row, wr_str name) {
    const wr_xml_level level = row->levels.items[--row->levels.count];
    const wr_str text = wr_str_after(wr_buffer_str(&row->text), level.text);
    const bool is_row = !row->levels.count,
               is_object = is_row || row->members.count > level.members;
    if (is_object) {
        const wr_str text_name = is_row ? wr_xml_local_name(name) : WR_STR("#text");
        if (level.has_text && !add_text(row, text_name, text)) return false;
        write_object(row, level.members);
    }
    row->members.count = level.members;
    row->bytes.size = level.bytes;
    if (is_row) row->text.size = 0;
    if (row->json.failed) return false;
    if (is_row) return true;

    const wr_xml_member member = open_member(row, WR_STR(""), name);
    if (!is_object && text.size) {
        wr_json_quote(&row->bytes, text);
    } else {
        wr_buffer_add(&row->bytes, is_object ? wr_buffer_str(&row->json) : WR_STR("null"));
    }
    return close_member(row, member);
}

void wr_xml_row_free(wr_xml_row *row) {
    WR_ARRAY_FREE(row->bytes.budget, &row->levels);
    WR_ARRAY_FREE(row->bytes.budget, &row->members);
    wr_buffer_free(&row->bytes);
    wr_buffer_free(&row->text);
    wr_buffer_free(&row->json);
}
