#include "expr/merge_tree.h"

#include "base/hash.h"
#include "json/json.h"
#include "json/number.h"

// Of the index; all zero if empty.
typedef struct {
    uint32_t hash, id;
} slot;

typedef struct {
    uint32_t parent;
    wr_fact_kind kind;
    wr_str value, label;
    wr_moment moment;
} telling;

wr_merger wr_merger_of(wr_heap *heap) {
    return (wr_merger){
        .heap = heap, .speller.text.budget = heap->budget, .text.budget = heap->budget};
}

void wr_merger_free(wr_merger *merger) {
    wr_json_speller_free(&merger->speller);
    wr_buffer_free(&merger->text);
}

// ---- Keeping facts

static size_t size_of(const wr_fact *fact) {
    return sizeof *fact + fact->value_size + fact->order_size + fact->label_size;
}

// Writes over the fact in *block, or gives it one if that is 0. What is told does not lie in it.
static bool store(wr_heap *heap, wr_merge_tree *tree, wr_handle *block, const telling *told) {
    const wr_str value = told->value, order = told->moment.order;
    const wr_str label = wr_str_equal(told->label, value) ? WR_STR("") : told->label;
    if (value.size > UINT32_MAX || label.size > UINT32_MAX) return false;
    const wr_fact *old = *block ? wr_heap_read(heap, *block) : NULL;
    const wr_fact head = {
        .turn = told->moment.turn,
        .parent = told->parent,
        .value_size = (uint32_t)value.size,
        .order_size = (uint32_t)order.size,
        .label_size = (uint32_t)label.size,
        .depth = told->parent == WR_NONE ? 0 : wr_fact_at(heap, tree, told->parent)->depth + 1,
        .kind = (uint8_t)told->kind,
        .shapes = old ? old->shapes : 0};
    const size_t size = size_of(&head), old_size = old ? size_of(old) : 0;
    if (size > wr_heap_size(heap, *block) || size < old_size / 2) {
        const wr_handle fitting = wr_heap_alloc(heap, size);
        if (!fitting) return false;
        wr_heap_free(heap, *block);
        *block = fitting;
    }
    wr_fact *fact = wr_heap_edit(heap, *block);
    *fact = head;
    memcpy(fact->bytes, value.data, value.size);
    if (order.size) memcpy(fact->bytes + value.size, order.data, order.size);
    if (label.size) memcpy(fact->bytes + value.size + order.size, label.data, label.size);
    tree->bulk = tree->bulk + size - old_size;
    return true;
}

static uint32_t append(wr_heap *heap, wr_merge_tree *tree, const telling *told) {
    const uint32_t id = wr_fact_count(tree);
    wr_handle block = 0;
    char *end = id < WR_NONE ? wr_pile_reserve(heap, &tree->facts, sizeof block) : NULL;
    if (!end || !store(heap, tree, &block, told)) return WR_NONE;
    memcpy(end, &block, sizeof block);
    tree->facts.size += sizeof block;
    return id;
}

static size_t home_of(uint32_t hash, uint32_t bits) {
    return (uint64_t)hash << bits >> 32;
}

static bool grow_index(wr_heap *heap, wr_merge_tree *tree, uint32_t bits) {
    const wr_handle index = wr_set_slots(heap, bits);
    if (!index) return false;
    slot *slots = wr_heap_edit(heap, index);
    for (size_t from = 0; tree->index && from < (size_t)1 << tree->index_bits; from++) {
        const slot moved = ((const slot *)wr_heap_read(heap, tree->index))[from];
        if (!moved.hash) continue;
        size_t to = home_of(moved.hash, bits);
        while (slots[to].hash) to = (to + 1) & (((size_t)1 << bits) - 1);
        slots[to] = moved;
    }
    wr_heap_free(heap, tree->index);
    tree->index = index;
    tree->index_bits = bits;
    return true;
}

// ---- Combining

static wr_json_number number_of(wr_str json) {
    wr_json_number number;
    const bool is_number = wr_json_number_read(json, &number);
    assert(is_number);
    (void)is_number;
    return number;
}

static int compare_texts(wr_buffer *room, wr_str a, wr_str b) {
    room->size = 0;
    char *text = wr_buffer_reserve(room, a.size + b.size);
    if (!text) return 0;
    const wr_str left = {text, wr_json_unquote(a, text)};
    return wr_str_compare(left, (wr_str){text + a.size, wr_json_unquote(b, text + a.size)});
}

static bool replaces(wr_merger *merger, const telling *told, const wr_fact *old) {
    const wr_fact_kind kind = told->kind;
    int order = 0;
    if (kind == WR_FACT_LEAST_NUMBER || kind == WR_FACT_GREATEST_NUMBER) {
        const wr_json_number a = number_of(told->value), b = number_of(wr_fact_value(old));
        order = wr_json_number_compare(&a, &b);
    } else if (kind == WR_FACT_LEAST_TEXT || kind == WR_FACT_GREATEST_TEXT) {
        order = compare_texts(&merger->text, told->value, wr_fact_value(old));
    }
    if (kind == WR_FACT_GREATEST_NUMBER || kind == WR_FACT_GREATEST_TEXT) order = -order;
    if (!order) order = wr_moment_compare(told->moment, wr_fact_moment(old));
    return kind == WR_FACT_LAST ? order > 0 : order < 0;
}

static bool add_up(wr_buffer *room, wr_str total, telling *told) {
    const wr_json_number a = number_of(total), b = number_of(told->value);
    room->size = 0;
    wr_json_number_add(room, &a, &b);
    told->value = wr_buffer_str(room);
    return !room->failed;
}

static bool combine(wr_merger *merger, wr_merge_tree *tree, uint32_t id, telling *told) {
    wr_handle *block = (wr_handle *)wr_heap_edit(merger->heap, tree->facts.block) + id;
    const wr_fact *old = wr_heap_read(merger->heap, *block);
    if (told->kind == WR_FACT_SUM) {
        if (!add_up(&merger->text, wr_fact_value(old), told)) return false;
    } else if (!replaces(merger, told, old)) {
        return !merger->text.failed;
    }
    return !merger->text.failed && store(merger->heap, tree, block, told);
}

uint32_t wr_merge_tree_tell(wr_merger *merger, wr_merge_tree *tree, uint32_t parent,
                            wr_fact_kind kind, wr_str value, wr_moment moment) {
    wr_heap *heap = merger->heap;
    telling told = {parent, kind, value, WR_STR(""), moment};
    if (kind == WR_FACT_COLLECTED) return append(heap, tree, &told);

    const bool has_label = kind < WR_FACT_COLLECTED;
    if (has_label) told.label = wr_json_canonical(&merger->speller, value);
    const uint32_t bits = wr_set_bits((size_t)wr_fact_count(tree) + 1);
    if (!told.label.data || (bits > tree->index_bits && !grow_index(heap, tree, bits)))
        return WR_NONE;
    const uint64_t of_label = has_label ? wr_hash_bytes(told.label) : 0;
    const uint32_t hash = (uint32_t)wr_hash_word(of_label, (uint64_t)parent << 8 | kind) | 1;

    slot *slots = wr_heap_edit(heap, tree->index);
    size_t at = home_of(hash, bits);
    for (; slots[at].hash; at = (at + 1) & (((size_t)1 << bits) - 1)) {
        if (slots[at].hash != hash) continue;
        const wr_fact *old = wr_fact_at(heap, tree, slots[at].id);
        if (old->parent == parent && old->kind == kind &&
            (!has_label || wr_str_equal(wr_fact_label(old), told.label)))
            return combine(merger, tree, slots[at].id, &told) ? slots[at].id : WR_NONE;
    }
    if (kind == WR_FACT_SUM && !add_up(&merger->text, WR_STR("0"), &told)) return WR_NONE;
    const uint32_t id = append(heap, tree, &told);
    if (id != WR_NONE) slots[at] = (slot){hash, id};
    return id;
}

// ---- Merging

typedef WR_ARRAY(uint32_t) id_list;

static bool merge_one(wr_merger *merger, wr_merge_tree *into, const wr_merge_tree *from,
                      id_list *new_ids) {
    new_ids->count = 0;
    for (uint32_t id = 0; id < wr_fact_count(from); id++) {
        const wr_fact *fact = wr_fact_at(merger->heap, from, id);
        wr_moment moment = wr_fact_moment(fact);
        moment.turn += into->turns;
        const uint32_t parent = id ? new_ids->items[fact->parent] : WR_NONE;
        const uint32_t new_id =
            wr_merge_tree_tell(merger, into, parent, fact->kind, wr_fact_value(fact), moment);
        if (new_id == WR_NONE || !WR_ARRAY_PUSH(merger->heap->budget, new_ids, new_id))
            return false;
        wr_fact_at(merger->heap, into, new_id)->shapes |= fact->shapes;
    }
    into->turns += from->turns;
    return true;
}

bool wr_merge_trees_merge(const wr_merging *call) {
    wr_merger merger = wr_merger_of(call->heap);
    id_list new_ids = {0};
    bool ok = true;
    for (uint32_t at = 0; ok && at < call->count; at++)
        ok = merge_one(&merger, wr_state_at(call->into, at), wr_state_at(call->from, at), &new_ids);
    WR_ARRAY_FREE(call->heap->budget, &new_ids);
    wr_merger_free(&merger);
    return ok;
}

void wr_merge_tree_release(WR_SPARE const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    const wr_merge_tree *tree = state;
    for (uint32_t id = 0; id < wr_fact_count(tree); id++)
        wr_heap_free(heap, ((const wr_handle *)wr_heap_read(heap, tree->facts.block))[id]);
    wr_heap_free(heap, tree->facts.block);
    wr_heap_free(heap, tree->index);
}

// ---- Saving

void wr_merge_tree_put(WR_STEP_PUT) {
    const wr_members_plan *plan = aggregate->prepared;
    const wr_merge_tree *tree = state;
    wr_put_uint(out, wr_fact_count(tree));
    if (wr_fact_count(tree)) wr_put_uint(out, tree->turns);
    for (uint32_t id = 0; id < wr_fact_count(tree); id++) {
        const wr_fact *fact = wr_fact_at(heap, tree, id);
        wr_put_uint(out, id ? id - fact->parent : 0);
        wr_put_uint(out, (uint64_t)fact->kind << 2 | fact->shapes);
        wr_put_bytes(out, wr_fact_value(fact));
        wr_put_uint(out, fact->turn);
        if (plan->key != WR_NONE)
            wr_member_key_put(aggregate, plan->key, wr_fact_moment(fact).order, out);
    }
}

static bool suits(wr_fact_kind kind, wr_str value) {
    enum { CARRIED_PLACES_MAX = 20 }; // no run adds up 10^20 terms
    wr_json_number number;
    switch (kind) {
    case WR_FACT_MEMBER:
    case WR_FACT_LEAST_TEXT:
    case WR_FACT_GREATEST_TEXT: return wr_json_kind_of(value) == WR_JSON_STRING;
    case WR_FACT_LEAST_NUMBER:
    case WR_FACT_GREATEST_NUMBER: return wr_json_number_read(value, &number);
    case WR_FACT_SUM:
        return wr_json_number_read(value, &number) &&
               wr_json_number_is_within(&number, WR_MERGE_PLACES_MAX + CARRIED_PLACES_MAX);
    default: return true;
    }
}

static bool can_hold(const wr_fact *parent, wr_fact_kind kind) {
    const int shape = wr_fact_shape(kind);
    return parent->kind <= WR_FACT_ELEMENT && (parent->shapes & shape) == shape &&
           (kind > WR_FACT_ELEMENT || parent->depth <= WR_MERGE_DEPTH_MAX);
}

static bool get_fact(wr_merger *merger, const wr_aggregate *aggregate, wr_merge_tree *tree,
                     wr_cursor *in) {
    const wr_members_plan *plan = aggregate->prepared;
    const uint32_t id = wr_fact_count(tree), back = (uint32_t)wr_get_at_most(in, id);
    const uint64_t marks = wr_get_at_most(in, WR_FAULT_TOO_DEEP << 2 | 3);
    const wr_fact_kind kind = (wr_fact_kind)(marks >> 2);
    const wr_scalar json = wr_get_scalar(in, WR_TYPE(WR_JSON));
    const wr_str value = wr_text_str(&json.text);
    wr_moment moment = {.turn = wr_get_uint(in)};
    wr_value order;
    uint64_t room[2];
    if (plan->key != WR_NONE) {
        order = wr_get_input(aggregate, plan->key, in);
        const wr_vector orders = wr_vector_of(&order);
        moment.order = wr_member_key(&orders, 0, room);
    }
    const bool fits = id ? back && can_hold(wr_fact_at(merger->heap, tree, id - back), kind)
                         : kind == WR_FACT_MEMBER;
    if (!wr_cursor_check(in, fits && suits(kind, value))) return true;
    const uint32_t got =
        wr_merge_tree_tell(merger, tree, id ? id - back : WR_NONE, kind, value, moment);
    if (got == WR_NONE) return false;
    wr_fact_at(merger->heap, tree, got)->shapes = marks & 3;
    wr_cursor_check(in, got == id && (id || wr_str_equal(value, WR_MERGE_ROOT_NAME)));
    return true;
}

bool wr_merge_tree_get(WR_STEP_GET) {
    wr_merge_tree *tree = state;
    size_t left = wr_get_count(in);
    if (left) tree->turns = wr_get_uint(in);
    wr_merger merger = wr_merger_of(heap);
    bool ok = true;
    for (; ok && left && !in->is_bad; left--) ok = get_fact(&merger, aggregate, tree, in);
    wr_merger_free(&merger);
    return ok;
}
