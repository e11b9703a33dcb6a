// Writes a tree of facts as one document, or says at which path they clash.
#include "expr/merge_tree.h"
#include "json/json.h"

#include <stdlib.h>

typedef struct {
    const wr_fact *fact;
    uint32_t id;
} child;

typedef struct {
    const wr_heap *heap;
    const wr_merge_tree *tree;
    child *children;  // all facts but the root: by parent, then by moment
    uint32_t *starts; // by id, and one more: where its children start
    wr_buffer text;

    // After a failure: the place, and a fault or the two values that clash. NULL stands for a
    // shape.
    uint32_t failed_at;
    const wr_fact *culprits[2];
} writer;

static int compare_children(const void *a, const void *b) {
    return wr_moment_compare(wr_fact_moment(((const child *)a)->fact),
                             wr_fact_moment(((const child *)b)->fact));
}

// Facts mostly come in their order, and then need no sorting.
static void sort_children(child *children, size_t count) {
    size_t sorted = 1;
    while (sorted < count && compare_children(&children[sorted - 1], &children[sorted]) <= 0)
        sorted++;
    if (sorted < count) qsort(children, count, sizeof *children, compare_children);
}

static bool list_children(writer *w, wr_arena *arena) {
    const uint32_t count = wr_fact_count(w->tree);
    w->children = WR_NEW_RAW(arena, child, count);
    w->starts = WR_NEW(arena, uint32_t, (size_t)count + 1);
    if (!w->children || !w->starts) return false;
    for (uint32_t id = 1; id < count; id++) w->starts[wr_fact_at(w->heap, w->tree, id)->parent]++;
    for (uint32_t id = 0; id < count; id++) w->starts[id + 1] += w->starts[id];
    for (uint32_t id = count - 1; id > 0; id--) {
        const wr_fact *fact = wr_fact_at(w->heap, w->tree, id);
        w->children[--w->starts[fact->parent]] = (child){fact, id};
    }
    for (uint32_t id = 0; id < count; id++)
        sort_children(w->children + w->starts[id], w->starts[id + 1] - w->starts[id]);
    return true;
}

static bool fail(writer *w, uint32_t place, const wr_fact *first, const wr_fact *second) {
    w->failed_at = place;
    w->culprits[0] = first;
    w->culprits[1] = second;
    return false;
}

static bool write_place(writer *w, uint32_t place) {
    const child *const start = w->children + w->starts[place];
    const child *const end = w->children + w->starts[place + 1];
    const int shapes = wr_fact_at(w->heap, w->tree, place)->shapes;
    const wr_fact *value = NULL, *other = NULL;
    for (const child *at = start; at < end; at++) {
        if (at->fact->kind >= WR_FAULT_NOT_NUMBER) return fail(w, place, at->fact, NULL);
        if (!wr_fact_shape(at->fact->kind) && !other) *(value ? &other : &value) = at->fact;
    }
    if (other || (value && shapes) || shapes == (WR_SHAPE_OBJECT | WR_SHAPE_ARRAY))
        return fail(w, place, value, other);
    if (!shapes) {
        wr_json_compact(&w->text, value ? wr_fact_value(value) : WR_STR("null"));
        return true;
    }
    wr_buffer_add_char(&w->text, shapes == WR_SHAPE_OBJECT ? '{' : '[');
    for (const child *at = start; at < end; at++) {
        if (at > start) wr_buffer_add_char(&w->text, ',');
        if (shapes == WR_SHAPE_OBJECT) {
            wr_buffer_add(&w->text, wr_fact_label(at->fact));
            wr_buffer_add_char(&w->text, ':');
        }
        if (at->fact->kind > WR_FACT_ELEMENT) {
            wr_json_compact(&w->text, wr_fact_value(at->fact));
        } else if (!write_place(w, at->id)) {
            return false;
        }
    }
    wr_buffer_add_char(&w->text, shapes == WR_SHAPE_OBJECT ? '}' : ']');
    return true;
}

// ---- Failures

// Keeps what has been written since `start` short enough for a message, by cutting its middle.
static void shorten(wr_buffer *out, size_t start, size_t most) {
    if (out->failed || out->size - start <= most + sizeof "...") return;
    size_t head = start + most / 2, tail = out->size - most / 2;
    while (head > start && (out->data[head] & 0xC0) == 0x80) head--;
    while (tail < out->size && (out->data[tail] & 0xC0) == 0x80) tail++;
    memset(out->data + head, '.', 3);
    memmove(out->data + head + 3, out->data + tail, out->size - tail);
    out->size -= tail - head - 3;
}

static void add_value(wr_buffer *out, wr_str json) {
    enum { VALUE_BYTES_MAX = 60 };
    const size_t start = out->size;
    wr_json_compact(out, json);
    shorten(out, start, VALUE_BYTES_MAX);
}

static void add_keys(wr_buffer *out, const wr_merge_template *template, wr_str values) {
    wr_json_cursor each = wr_json_open(values);
    wr_str none, value = values;
    wr_buffer_add_char(out, '[');
    for (size_t at = 0; at < template->keys.count; at++) {
        if (template->keys.count > 1 && !wr_json_next(&each, &none, &value)) break;
        if (at) wr_buffer_add_char(out, ',');
        wr_buffer_add(out, template->keys.items[at]);
        wr_buffer_add_char(out, '=');
        add_value(out, value);
    }
    wr_buffer_add_char(out, ']');
}

// Returns the template of the place.
static const wr_merge_template *add_path(writer *w, const wr_merge_template *root, uint32_t place) {
    if (place == 0) return root;
    const wr_fact *fact = wr_fact_at(w->heap, w->tree, place);
    const wr_merge_template *above = add_path(w, root, fact->parent);
    if (fact->kind == WR_FACT_ELEMENT) {
        add_keys(&w->text, above, wr_fact_value(fact));
        return above;
    }
    wr_merge_path_add(&w->text, wr_fact_label(fact));
    return wr_merge_template_of(above, wr_fact_label(fact));
}

static void describe_clash(writer *w) {
    const int shapes = wr_fact_at(w->heap, w->tree, w->failed_at)->shapes;
    const wr_fact *first = w->culprits[0], *second = w->culprits[1];
    wr_buffer *out = &w->text;
    if (first) add_value(out, wr_fact_value(first));
    wr_buffer_add_text(out, first ? " and " : "an object and ");
    if (second) {
        add_value(out, wr_fact_value(second));
        wr_buffer_add_text(out, second->kind == WR_FACT_EQUAL
                                    ? " differ; give the path a rule, such as \"last\""
                                    : " cannot be compared, since only one is a number");
    } else {
        wr_buffer_add_text(out, shapes & WR_SHAPE_ARRAY ? "an array" : "an object");
        wr_buffer_add_text(out, " clash; give the path a \"$key\", or a rule such as \"union\"");
    }
}

static void describe_fault(wr_buffer *out, const wr_fact *fault,
                           const wr_merge_template *template) {
    if (fault->kind == WR_FAULT_TOO_DEEP) {
        wr_buffer_printf(out, "it lies %d deep; give a path above it a rule", WR_MERGE_DEPTH_MAX);
        return;
    }
    add_value(out, wr_fact_value(fault));
    if (fault->kind == WR_FAULT_NOT_NUMBER) {
        wr_buffer_add_text(out, " is not a number that \"sum\" can add");
    } else if (fault->kind == WR_FAULT_NOT_ORDERED) {
        wr_buffer_add_text(out, " is neither a number nor a string, so it has no order");
    } else if (fault->kind == WR_FAULT_UNKEYED_ARRAY) {
        wr_buffer_add_text(out, " is an array, but the template gives it no \"$key\"");
    } else {
        wr_buffer_add_text(out,
                           template->keys.count > 1 ? " lacks one of the keys" : " lacks the key");
        for (size_t at = 0; at < template->keys.count; at++)
            wr_buffer_printf(out, "%s %s", at ? "," : "", wr_quote(template->keys.items[at]).text);
    }
}

static void describe_failure(writer *w, const wr_merge_template *root) {
    enum { PATH_BYTES_MAX = 240 };
    w->text.size = 0;
    wr_buffer_add_text(&w->text, "merge_agg cannot merge $");
    const size_t start = w->text.size;
    const wr_merge_template *template = add_path(w, root, w->failed_at);
    shorten(&w->text, start, PATH_BYTES_MAX);
    wr_buffer_add_text(&w->text, ": ");
    if (w->culprits[0] && w->culprits[0]->kind >= WR_FAULT_NOT_NUMBER) {
        describe_fault(&w->text, w->culprits[0], template);
    } else {
        describe_clash(w);
    }
}

static bool give_failure(const wr_finishing *call, writer *w, uint32_t row) {
    describe_failure(w, ((const wr_merge_plan *)call->aggregate->prepared)->template);
    const char *message =
        w->text.failed ? NULL : wr_arena_text(call->arena, wr_buffer_str(&w->text));
    return message && wr_failures_add(call->failures, row, message, call->count, call->arena) &&
           wr_finish_null(call, row);
}

bool wr_merge_tree_finish(const wr_finishing *call, const wr_merge_tree *tree, uint32_t row) {
    if (!wr_fact_count(tree)) return wr_finish_null(call, row);
    writer w = {.heap = call->heap, .tree = tree, .text.budget = call->heap->budget};
    const wr_arena before = *call->arena;
    if (!list_children(&w, call->arena)) return false;
    const bool merges = write_place(&w, 0);
    wr_arena_rewind(call->arena, before);
    bool ok;
    if (!merges) {
        ok = give_failure(call, &w, row);
    } else if (w.text.size > UINT32_MAX) {
        ok = wr_finish_out_of_range(call, row);
    } else {
        ok = !w.text.failed &&
             wr_text_copy(call->arena, wr_buffer_str(&w.text), &call->out->texts[row]);
    }
    wr_buffer_free(&w.text);
    return ok;
}
