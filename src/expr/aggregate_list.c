// string_agg, array_agg and $rows. They keep members as they come, and sort them at the finish.
#include "data/print.h"
#include "data/row_codec.h"
#include "expr/aggregate_members.h"

typedef enum { LIST_TEXT, LIST_JSON, LIST_ROWS } list_kind;

typedef struct {
    wr_members_plan members;
    list_kind kind;
    wr_str separator; // if it is a constant; else it is kept with each value
} list_plan;

typedef struct {
    wr_str key, value;
} item;

typedef WR_ARRAY(item) item_list;

// A merge sort, since it is stable and passes quickly over rows that came in order. `spare` has
// room for half of them.
static void sort_items(item *items, size_t count, item *spare) {
    if (count < 2) return;
    size_t half = count / 2;
    sort_items(items, half, spare);
    sort_items(items + half, count - half, spare);
    if (wr_str_compare(items[half - 1].key, items[half].key) <= 0) return;

    memcpy(spare, items, half * sizeof *items);
    for (size_t left = 0, right = half; left < half;) {
        item *next = &items[left + right - half];
        bool right_first = right < count && wr_str_compare(items[right].key, spare[left].key) < 0;
        *next = right_first ? items[right++] : spare[left++];
    }
}

static bool list_items(wr_heap *heap, const wr_pile *pile, bool sorted, item_list *list) {
    list->count = 0;
    wr_member member;
    for (size_t offset = 0; wr_members_next(heap, pile, &offset, &member);) {
        if (!WR_ARRAY_PUSH(heap->budget, list, (item){member.key, member.value})) return false;
    }
    if (!sorted || list->count < 2) return true;
    if (!WR_ARRAY_RESERVE(heap->budget, list, list->count / 2)) return false;
    sort_items(list->items, list->count, list->items + list->count);
    return true;
}

static void write_text(const list_plan *plan, wr_str kept, bool first, wr_buffer *out) {
    if (plan->members.plain) {
        if (!first) wr_buffer_add(out, plan->separator);
        wr_buffer_add(out, kept);
        return;
    }
    wr_row_cursor cursor = wr_row_open(kept.data, 2);
    wr_value value = wr_row_next(&cursor, WR_TYPE(WR_TEXT));
    wr_value separator = wr_row_next(&cursor, WR_TYPE(WR_TEXT));
    if (!first && !separator.null) wr_print_value(out, &separator);
    wr_print_value(out, &value);
}

static void write_items(const wr_aggregate *aggregate, const item_list *list, wr_buffer *out) {
    const list_plan *plan = aggregate->prepared;
    out->size = 0;
    for (size_t at = 0; at < list->count; at++) {
        wr_str kept = list->items[at].value;
        if (plan->kind == LIST_ROWS) {
            wr_buffer_add(out, kept);
        } else if (plan->kind == LIST_TEXT) {
            write_text(plan, kept, at == 0, out);
        } else {
            wr_row_cursor cursor = wr_row_open(kept.data, 1);
            wr_value value = wr_row_next(&cursor, aggregate->inputs[0]->type);
            wr_buffer_add_char(out, at == 0 ? '[' : ',');
            wr_print_json(out, &value);
        }
    }
    if (plan->kind == LIST_JSON) wr_buffer_add_char(out, ']');
}

static bool give_list(const wr_finishing *call, uint32_t row, item_list *list, wr_buffer *text) {
    const list_plan *plan = call->aggregate->prepared;
    const wr_pile *pile = wr_state_at(call->states, row);
    if (!list_items(call->heap, pile, plan->members.key != WR_NONE, list)) return false;
    if (list->count == 0) return wr_finish_null(call, row);
    write_items(call->aggregate, list, text);
    if (text->size > UINT32_MAX) return wr_finish_out_of_range(call, row);
    return !text->failed && wr_text_copy(call->arena, wr_buffer_str(text), &call->out->texts[row]);
}

static bool list_finish(const wr_finishing *call) {
    item_list list = {0};
    wr_buffer text = {.budget = call->heap->budget};
    bool ok = true;
    for (uint32_t row = 0; ok && row < call->count; row++) ok = give_list(call, row, &list, &text);
    WR_ARRAY_FREE(call->heap->budget, &list);
    wr_buffer_free(&text);
    return ok;
}

static bool bind_list(wr_binding *binding, list_plan plan, wr_kind result) {
    static const wr_aggregate_function list = {.update = wr_members_update,
                                               .merge = wr_members_merge,
                                               .finish = list_finish,
                                               .put = wr_members_put,
                                               .get = wr_members_get,
                                               .bulk = wr_pile_bulk,
                                               .release = wr_members_release};
    return wr_members_bind(binding, plan.kind == LIST_TEXT, true, &plan.members) &&
           wr_binding_prepare(binding, &plan, sizeof plan) &&
           wr_binding_use(binding, &list, WR_TYPE(result), wr_members_size(&plan.members));
}

static const wr_expr *as_text(wr_binding *binding, const wr_expr *arg) {
    return wr_expr_cast(binding->builder, arg, WR_TYPE(WR_TEXT), false);
}

bool wr_bind_string_agg(wr_binding *binding) {
    list_plan plan = {.kind = LIST_TEXT, .separator = WR_STR(",")};
    if (!wr_binding_add(binding, as_text(binding, binding->args[0]))) return false;
    if (binding->request->arg_count == 2) {
        const wr_expr *separator = as_text(binding, binding->args[1]);
        if (separator && separator->kind == WR_EXPR_CONSTANT) {
            const wr_value *constant = &separator->constant;
            plan.separator = constant->null ? WR_STR("") : wr_text_str(&constant->as.text);
        } else if (!wr_binding_add(binding, separator)) {
            return false;
        }
    }
    return bind_list(binding, plan, WR_TEXT);
}

bool wr_bind_array_agg(wr_binding *binding) {
    return wr_binding_add(binding, wr_binding_settle(binding, binding->args[0], WR_TEXT)) &&
           bind_list(binding, (list_plan){.kind = LIST_JSON}, WR_JSON);
}

bool wr_bind_rows(wr_binding *binding) {
    for (uint32_t at = 0; at < binding->request->arg_count; at++) {
        if (!wr_binding_add(binding, binding->args[at])) return false;
    }
    return bind_list(binding, (list_plan){.kind = LIST_ROWS}, WR_BYTES);
}
