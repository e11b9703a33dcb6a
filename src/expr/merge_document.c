// Takes a document apart into facts, as its template says.
#include "expr/merge_tree.h"
#include "json/json.h"
#include "json/number.h"

typedef struct {
    wr_merger *merger;
    wr_merge_tree *tree;
    wr_str order;
} walk;

static bool add_value(const walk *w, uint32_t place, const wr_merge_template *template,
                      wr_str json);

static uint32_t tell(const walk *w, uint32_t place, wr_fact_kind kind, wr_str value) {
    const wr_moment now = {w->order, w->tree->turns++};
    return wr_merge_tree_tell(w->merger, w->tree, place, kind, value, now);
}

static bool note(const walk *w, uint32_t place, wr_fact_kind kind, wr_str value) {
    return tell(w, place, kind, value) != WR_NONE;
}

static wr_fact *fact_at(const walk *w, uint32_t place) {
    return wr_fact_at(w->merger->heap, w->tree, place);
}

static bool add_member(const walk *w, uint32_t place, const wr_merge_template *template,
                       wr_str name, wr_str json) {
    const uint32_t member = tell(w, place, WR_FACT_MEMBER, name);
    return member != WR_NONE &&
           add_value(w, member, wr_merge_template_of(template, wr_fact_label(fact_at(w, member))),
                     json);
}

// XML gives an element's text alone if it has no attributes, and otherwise as the member #text.
static bool add_object(const walk *w, uint32_t place, const wr_merge_template *template,
                       wr_str json) {
    if (fact_at(w, place)->depth >= WR_MERGE_DEPTH_MAX)
        return note(w, place, WR_FAULT_TOO_DEEP, WR_STR("null"));
    fact_at(w, place)->shapes |= WR_SHAPE_OBJECT;
    if (wr_json_kind_of(json) != WR_JSON_OBJECT)
        return add_member(w, place, template, WR_MERGE_TEXT_NAME, json);
    wr_str name, value;
    for (wr_json_cursor members = wr_json_open(json); wr_json_next(&members, &name, &value);) {
        if (!add_member(w, place, template, name, value)) return false;
    }
    return true;
}

static bool find_key(wr_str element, wr_str name, wr_str *out) {
    *out = element;
    if (wr_json_kind_of(element) < WR_JSON_ARRAY) return wr_str_equal(name, WR_STR("#text"));
    return wr_json_member(element, name, false, out) && wr_json_kind_of(*out) != WR_JSON_NULL;
}

static bool add_element(const walk *w, uint32_t place, const wr_merge_template *template,
                        wr_str json) {
    wr_buffer *keys = &w->merger->text;
    const size_t count = template->keys.count;
    wr_str key = json;
    keys->size = 0;
    for (size_t at = 0; at < count; at++) {
        if (!find_key(json, template->keys.items[at], &key))
            return note(w, place, WR_FAULT_LACKS_KEY, json);
        if (count == 1) break;
        wr_buffer_add_char(keys, at ? ',' : '[');
        wr_buffer_add(keys, key);
    }
    if (count > 1) {
        wr_buffer_add_char(keys, ']');
        if (keys->failed) return false;
        key = wr_buffer_str(keys);
    }
    const uint32_t element = tell(w, place, WR_FACT_ELEMENT, key);
    return element != WR_NONE && add_object(w, element, template, json);
}

static wr_fact_kind kind_of_item(wr_merge_rule rule, wr_str json) {
    if (rule == WR_RULE_COLLECT) return WR_FACT_COLLECTED;
    if (rule == WR_RULE_UNION) return WR_FACT_UNITED;
    wr_json_number number;
    const bool is_number = wr_json_number_read(json, &number);
    if (rule == WR_RULE_SUM)
        return is_number && wr_json_number_is_within(&number, WR_MERGE_PLACES_MAX)
                   ? WR_FACT_SUM
                   : WR_FAULT_NOT_NUMBER;
    if (is_number) return rule == WR_RULE_MIN ? WR_FACT_LEAST_NUMBER : WR_FACT_GREATEST_NUMBER;
    if (wr_json_kind_of(json) != WR_JSON_STRING) return WR_FAULT_NOT_ORDERED;
    return rule == WR_RULE_MIN ? WR_FACT_LEAST_TEXT : WR_FACT_GREATEST_TEXT;
}

static bool add_item(const walk *w, uint32_t place, const wr_merge_template *template,
                     wr_merge_rule rule, wr_str json) {
    const bool keeps_nulls = !template->keys.count && rule >= WR_RULE_COLLECT;
    if (wr_json_kind_of(json) == WR_JSON_NULL && !keeps_nulls) return true;
    return template->keys.count ? add_element(w, place, template, json)
                                : note(w, place, kind_of_item(rule, json), json);
}

// A lone value counts as an array of one, since that is all that XML can say.
static bool add_items(const walk *w, uint32_t place, const wr_merge_template *template,
                      wr_merge_rule rule, wr_str json) {
    if (template->keys.count || rule >= WR_RULE_COLLECT)
        fact_at(w, place)->shapes |= WR_SHAPE_ARRAY;
    if (wr_json_kind_of(json) != WR_JSON_ARRAY) return add_item(w, place, template, rule, json);
    wr_str none, item;
    for (wr_json_cursor items = wr_json_open(json); wr_json_next(&items, &none, &item);) {
        if (!add_item(w, place, template, rule, item)) return false;
    }
    return true;
}

static bool add_value(const walk *w, uint32_t place, const wr_merge_template *template,
                      wr_str json) {
    const wr_json_kind kind = wr_json_kind_of(json);
    if (kind == WR_JSON_NULL) return true;
    if (template->keys.count) return add_items(w, place, template, template->rule, json);
    if (kind == WR_JSON_ARRAY && template->expects_object)
        return note(w, place, WR_FAULT_UNKEYED_ARRAY, json);
    if (template->names_text || (kind == WR_JSON_OBJECT && !template->is_whole))
        return add_object(w, place, template, json);
    switch (template->rule) {
    case WR_RULE_NONE:
        return kind == WR_JSON_ARRAY ? add_items(w, place, template, WR_RULE_UNION, json)
                                     : note(w, place, WR_FACT_EQUAL, json);
    case WR_RULE_EQUAL: return note(w, place, WR_FACT_EQUAL, json);
    case WR_RULE_FIRST: return note(w, place, WR_FACT_FIRST, json);
    case WR_RULE_LAST: return note(w, place, WR_FACT_LAST, json);
    default: return add_items(w, place, template, template->rule, json);
    }
}

bool wr_merge_tree_add_document(wr_merger *merger, wr_merge_tree *tree,
                                const wr_merge_template *template, wr_str document, wr_str order) {
    const walk w = {merger, tree, order};
    if (!wr_fact_count(tree) && !note(&w, WR_NONE, WR_FACT_MEMBER, WR_MERGE_ROOT_NAME))
        return false;
    return add_value(&w, 0, template, document);
}
