// merge_agg. It folds each document into a tree as it comes. Where documents must be told apart,
// for DISTINCT or to be taken back, they are kept as a list's are, and folded at the finish.
#include "expr/merge_tree.h"

static bool tree_update(const wr_updating *call) {
    const wr_merge_plan *plan = call->aggregate->prepared;
    const uint32_t key = plan->members.key;
    wr_merger merger = wr_merger_of(call->heap);
    bool ok = true;
    for (uint32_t at = 0; ok && at < call->count; at++) {
        const uint32_t row = call->rows[at];
        if (!wr_vector_has(call->inputs, row)) continue;
        uint64_t room[2];
        const wr_str order =
            key == WR_NONE ? WR_STR("") : wr_member_key(&call->inputs[key], row, room);
        ok = wr_merge_tree_add_document(&merger, wr_state_at(call->states, at), plan->template,
                                        wr_text_str(&call->inputs->texts[row]), order);
    }
    wr_merger_free(&merger);
    return ok;
}

static inline bool give_tree(WR_STEP_FINISH) {
    return wr_merge_tree_finish(call, state, row);
}

WR_FINISH_KERNEL(tree_finish, give_tree)

static size_t tree_bulk(const void *state) {
    return ((const wr_merge_tree *)state)->bulk;
}

static inline bool give_distinct(WR_STEP_FINISH) {
    const wr_merge_plan *plan = call->aggregate->prepared;
    wr_merger merger = wr_merger_of(call->heap);
    wr_merge_tree tree = {0};
    wr_member member;
    bool ok = true;
    for (size_t offset = 0; ok && wr_members_next(call->heap, state, &offset, &member);)
        ok = wr_merge_tree_add_document(&merger, &tree, plan->template, member.value, member.key);
    ok = ok && wr_merge_tree_finish(call, &tree, row);
    wr_merge_tree_release(call->aggregate, call->heap, &tree);
    wr_merger_free(&merger);
    return ok;
}

WR_FINISH_KERNEL(distinct_finish, give_distinct)

static const wr_expr *bind_document(wr_binding *binding, const wr_expr *arg) {
    arg = wr_expr_path_as_json(binding->builder, arg);
    if (!arg || arg->type.kind == WR_JSON) return arg;
    if (arg->type.kind == WR_TEXT || arg->type.kind == WR_NULL)
        return wr_expr_cast(binding->builder, arg, WR_TYPE(WR_JSON), false);
    wr_binding_refuse(binding, arg, "a JSON document");
    wr_error_hint(binding->builder->err, "Make one with json_build_object('name', value, ...).");
    return NULL;
}

static const wr_merge_template *bind_template(wr_binding *binding) {
    if (binding->request->arg_count == 1)
        return wr_merge_template_read(binding->builder, WR_STR("{}"));
    const wr_expr *arg = binding->args[1];
    if (arg->kind == WR_EXPR_CONSTANT && !arg->constant.null &&
        (arg->type.kind == WR_TEXT || arg->type.kind == WR_JSON))
        return wr_merge_template_read(binding->builder, wr_text_str(&arg->constant.as.text));
    wr_error *err = binding->builder->err;
    wr_error_set(err, WR_BAD_SCRIPT, "the template of merge_agg must be constant JSON");
    wr_error_hint(err, "Write it in quotes, as in merge_agg(doc, '{\"price\": \"max\"}').");
    return NULL;
}

bool wr_bind_merge_agg(wr_binding *binding) {
    static const wr_aggregate_function tree = {.update = tree_update,
                                               .merge = wr_merge_trees_merge,
                                               .finish = tree_finish,
                                               .put = wr_merge_tree_put,
                                               .get = wr_merge_tree_get,
                                               .bulk = tree_bulk,
                                               .release = wr_merge_tree_release};
    static const wr_aggregate_function distinct = {.update = wr_members_update,
                                                   .merge = wr_members_merge,
                                                   .finish = distinct_finish,
                                                   .put = wr_members_put,
                                                   .get = wr_members_get,
                                                   .bulk = wr_pile_bulk,
                                                   .release = wr_members_release};
    wr_merge_plan plan = {.template = bind_template(binding)};
    if (!plan.template || !wr_binding_add(binding, bind_document(binding, binding->args[0])) ||
        !wr_members_bind(binding, 1, true, &plan.members) ||
        !wr_binding_prepare(binding, &plan, sizeof plan))
        return false;
    return plan.members.distinct
               ? wr_binding_use(binding, &distinct, WR_TYPE(WR_JSON), sizeof(wr_members))
               : wr_binding_use(binding, &tree, WR_TYPE(WR_JSON), sizeof(wr_merge_tree));
}
