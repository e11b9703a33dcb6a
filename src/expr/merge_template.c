#include "expr/merge_template.h"

#include "json/json.h"
#include "json/scan.h"

#include <stdlib.h>

enum { DEPTH_MAX = 256 };

static const char *const rule_names[] = {
    [WR_RULE_EQUAL] = "equal",     [WR_RULE_FIRST] = "first", [WR_RULE_LAST] = "last",
    [WR_RULE_MIN] = "min",         [WR_RULE_MAX] = "max",     [WR_RULE_SUM] = "sum",
    [WR_RULE_COLLECT] = "collect", [WR_RULE_UNION] = "union",
};

#define RULES_HINT "The rules are equal, first, last, min, max, sum, collect and union."
#define EXAMPLE_HINT "Write one like '{\"item\": {\"$key\": \"id\", \"price\": \"max\"}}'."
#define KEY_HINT "Write \"$key\": \"id\", or \"$key\": [\"shop\", \"id\"]."

typedef struct {
    wr_arena *arena;
    wr_error *err;
    wr_buffer path, name;
} reader;

static const wr_merge_template *read_template(reader *r, wr_str json, wr_merge_rule inherited);

void wr_merge_path_add(wr_buffer *path, wr_str name) {
    const wr_str bare = {name.data + 1, name.size - 2};
    bool is_plain = bare.size > 0;
    for (size_t i = 0; i < bare.size; i++) is_plain &= !strchr(" .[]\\", bare.data[i]);
    wr_buffer_add_char(path, '.');
    wr_buffer_add(path, is_plain ? bare : name);
}

static bool no_memory(const reader *r) {
    wr_error_no_memory(r->err);
    return false;
}

static bool refuse(const reader *r, wr_str culprit, const char *problem, const char *hint) {
    if (r->path.failed) return no_memory(r);
    wr_error_set(r->err, WR_BAD_SCRIPT, "in the template of merge_agg, at %s: %s %s",
                 wr_quote(wr_buffer_str(&r->path)).text, wr_quote(culprit).text, problem);
    wr_error_hint(r->err, "%s", hint);
    return false;
}

static bool unquote(const reader *r, wr_str string, wr_str *out) {
    char *text = wr_arena_alloc(r->arena, string.size);
    if (!text) return no_memory(r);
    *out = (wr_str){text, wr_json_unquote(string, text)};
    return true;
}

static bool read_rule(const reader *r, wr_str json, wr_merge_rule *out) {
    wr_str name = json;
    const bool is_string = wr_json_kind_of(json) == WR_JSON_STRING;
    if (is_string && !unquote(r, json, &name)) return false;
    wr_suggestion suggestion = {.wanted = name};
    for (*out = WR_RULE_EQUAL; is_string && *out <= WR_RULE_UNION; ++*out) {
        if (wr_name_equal(name, wr_str_of(rule_names[*out]))) return true;
        wr_suggestion_offer(&suggestion, wr_str_of(rule_names[*out]));
    }
    refuse(r, name, "is not a rule",
           wr_json_kind_of(json) == WR_JSON_ARRAY
               ? "For an array, write the template of its elements, with a \"$key\"."
               : RULES_HINT);
    wr_error_suggest(r->err, &suggestion);
    return false;
}

// One that treats all its members as it is treated itself.
static wr_merge_template *make_template(const reader *r, wr_merge_rule rule, bool is_whole) {
    wr_merge_template *made = WR_NEW(r->arena, wr_merge_template, 1);
    if (made) {
        *made = (wr_merge_template){.rule = rule, .is_whole = is_whole, .others = made};
    } else {
        no_memory(r);
    }
    return made;
}

static bool add_member(reader *r, wr_merge_template *object, wr_str name,
                       const wr_merge_template *template) {
    if (!template) return false;
    r->name.size = 0;
    wr_json_quote(&r->name, name);
    const char *copy = r->name.failed ? NULL : wr_arena_copy(r->arena, r->name.data, r->name.size);
    if (!copy) return no_memory(r);
    const wr_merge_member member = {{copy, r->name.size}, template};
    object->names_text |= wr_str_equal(member.name, WR_MERGE_TEXT_NAME);
    return WR_ARENA_PUSH(r->arena, &object->members, member) || no_memory(r);
}

// Elements that meet have equal keys, so any one spelling will do.
static bool add_key(reader *r, wr_merge_template *object, wr_str json) {
    wr_str name;
    if (wr_json_kind_of(json) != WR_JSON_STRING)
        return refuse(r, json, "is not the name of a key", KEY_HINT);
    return unquote(r, json, &name) &&
           add_member(r, object, name, make_template(r, WR_RULE_FIRST, true)) &&
           (WR_ARENA_PUSH(r->arena, &object->keys, name) || no_memory(r));
}

static bool read_keys(reader *r, wr_merge_template *object, wr_str json) {
    if (wr_json_kind_of(json) != WR_JSON_ARRAY) return add_key(r, object, json);
    wr_str none, key;
    for (wr_json_cursor keys = wr_json_open(json); wr_json_next(&keys, &none, &key);) {
        if (!add_key(r, object, key)) return false;
    }
    return object->keys.count || refuse(r, json, "names no key", KEY_HINT);
}

static const wr_merge_template *read_below(reader *r, wr_str name, wr_str json,
                                           wr_merge_rule inherited) {
    const size_t above = r->path.size;
    wr_merge_path_add(&r->path, name);
    const wr_merge_template *template = read_template(r, json, inherited);
    r->path.size = above;
    return template;
}

enum { KEY, OTHERS, DEFAULT, SETTING_COUNT };

static const char *const setting_names[SETTING_COUNT] = {"$key", "$others", "$default"};

static bool is_setting(wr_str name) {
    return name.size && name.data[0] == '$' && (name.size == 1 || name.data[1] != '$');
}

static bool find_settings(const reader *r, wr_str json, wr_str settings[SETTING_COUNT]) {
    wr_str quoted, name, value;
    for (wr_json_cursor all = wr_json_open(json); wr_json_next(&all, &quoted, &value);) {
        if (!unquote(r, quoted, &name)) return false;
        if (!is_setting(name)) continue;
        size_t at = 0;
        while (at < SETTING_COUNT && !wr_str_equal(name, wr_str_of(setting_names[at]))) at++;
        if (at == SETTING_COUNT)
            return refuse(r, name, "is not a setting",
                          "The settings are $key, $others and $default. For a member whose name "
                          "starts with $, write $$.");
        if (settings[at].size) return refuse(r, name, "is given twice", "Remove one of them.");
        settings[at] = value;
    }
    return true;
}

static int compare_members(const void *a, const void *b) {
    return wr_str_compare(((const wr_merge_member *)a)->name, ((const wr_merge_member *)b)->name);
}

static bool read_members(reader *r, wr_merge_template *object, wr_str json) {
    wr_str quoted, name, value;
    for (wr_json_cursor all = wr_json_open(json); wr_json_next(&all, &quoted, &value);) {
        if (!unquote(r, quoted, &name)) return false;
        if (is_setting(name)) continue;
        if (name.size && name.data[0] == '$') name = (wr_str){name.data + 1, name.size - 1};
        if (!add_member(r, object, name, read_below(r, quoted, value, object->rule))) return false;
    }
    wr_merge_member *members = object->members.items;
    if (members) qsort(members, object->members.count, sizeof *members, compare_members);
    for (size_t i = 1; members && i < object->members.count; i++) {
        name = members[i].name;
        if (wr_str_equal(members[i - 1].name, name))
            return refuse(r, (wr_str){name.data + 1, name.size - 2}, "is named twice",
                          "Name each member once. A key takes no rule.");
    }
    return true;
}

static const wr_merge_template *read_template(reader *r, wr_str json, wr_merge_rule inherited) {
    wr_merge_rule rule = inherited;
    if (wr_json_kind_of(json) != WR_JSON_OBJECT)
        return read_rule(r, json, &rule) ? make_template(r, rule, true) : NULL;

    wr_str settings[SETTING_COUNT] = {0};
    if (!find_settings(r, json, settings) ||
        (settings[DEFAULT].size && !read_rule(r, settings[DEFAULT], &rule)))
        return NULL;
    wr_merge_template *object = make_template(r, rule, false);
    if (!object || (settings[KEY].size && !read_keys(r, object, settings[KEY])) ||
        !read_members(r, object, json))
        return NULL;
    object->expects_object = object->members.count || settings[OTHERS].size;
    object->others = settings[OTHERS].size
                         ? read_below(r, WR_STR("\"$others\""), settings[OTHERS], rule)
                         : make_template(r, rule, false);
    return object->others ? object : NULL;
}

const wr_merge_template *wr_merge_template_read(wr_expr_builder *builder, wr_str text) {
    const char *problem = wr_json_problem(text, WR_MIN(builder->limits.max_nesting, DEPTH_MAX));
    if (problem) {
        wr_error_set(builder->err, WR_BAD_SCRIPT, "the template of merge_agg is not JSON: %s",
                     problem);
        wr_error_hint(builder->err, EXAMPLE_HINT);
        return NULL;
    }
    const char *end = text.data + text.size, *start = wr_json_skip_space(text.data, end);
    while (wr_json_is_space(end[-1])) end--;

    wr_budget *budget = builder->arena->pool->budget;
    reader r = {builder->arena, builder->err, {.budget = budget}, {.budget = budget}};
    wr_buffer_add_char(&r.path, '$');
    const wr_merge_template *template =
        read_template(&r, (wr_str){start, (size_t)(end - start)}, WR_RULE_NONE);
    wr_buffer_free(&r.path);
    wr_buffer_free(&r.name);
    return template;
}

const wr_merge_template *wr_merge_template_of(const wr_merge_template *object, wr_str name) {
    if (!object->members.count) return object->others;
    const wr_merge_member *found = bsearch(&(wr_merge_member){.name = name}, object->members.items,
                                           object->members.count, sizeof *found, compare_members);
    return found ? found->template : object->others;
}
