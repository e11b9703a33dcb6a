#include "plan/plan.h"

#include "plan/bind_rejects.h"
#include "plan/resume.h"
#include "plan/rewrite.h"

typedef struct {
    wr_plan plan; // first, so that one is the other
    wr_plan_options options;
    wr_planner planner;
    wr_lowered lowered;
    wr_edits edits;
} whole_plan;

static bool list_ends(wr_planner *p, const wr_rels *nodes, wr_plan *plan) {
    WR_ARRAY(wr_pushed_input) pushed = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        const wr_rel *node = nodes->items[i];
        const wr_rel_source *source = node->source;
        if (node->kind == WR_REL_SINK && !node->sink.options) {
            plan->has_select = true;
            plan->select = node->sink.schema;
        }
        if (source && source->options && !source->options->path &&
            !source->options->takes_rejects && !source->options->connector &&
            !source->options->supply &&
            !WR_ADD(p, &pushed,
                    (wr_pushed_input){source->stream, source->spec.input, source->spec.stored,
                                      source->options->format.is_debezium}))
            return false;
    }
    plan->pushed = pushed.items;
    plan->pushed_count = (uint32_t)pushed.count;
    return true;
}

static bool list_messages(wr_planner *p, const wr_lowered *lowered, const wr_edits *edits,
                          wr_plan *plan) {
    wr_plan_messages messages = edits->messages;
    wr_names texts = {0};
    for (size_t i = 0; i < lowered->steps.count; i++) {
        const wr_plan_message message = lowered->steps.items[i].state.message;
        if (!message.text || wr_names_find(&texts, wr_str_of(message.text)) != WR_NONE) continue;
        if (!wr_planner_got(p, wr_names_add(&texts, wr_str_of(message.text), 0, &p->arena)) ||
            !WR_ADD(p, &messages, message))
            return false;
    }
    plan->messages = messages.items;
    plan->message_count = (uint32_t)messages.count;
    return true;
}

static bool make_plan(whole_plan *whole, const wr_ast_script *script) {
    wr_planner *p = &whole->planner;
    wr_lowered *lowered = &whole->lowered;
    wr_rels sinks = {0}, nodes = {0};
    if (!wr_read_memos(p) || !wr_bind_script(p, script, &sinks) ||
        !wr_rewrite_plan(p, &sinks, &nodes))
        return false;
    wr_settle_rejects(&nodes);
    if (!wr_lower_plan(p, &nodes, lowered) || !wr_resume(p, lowered, &whole->edits)) return false;
    whole->plan.network = (wr_network_plan){lowered->nodes.items, (uint32_t)lowered->nodes.count,
                                            p->inputs.items, p->inputs.count};
    whole->plan.defined = p->defined;
    whole->plan.defined_time = p->defined_time;
    return list_ends(p, &nodes, &whole->plan) &&
           list_messages(p, lowered, &whole->edits, &whole->plan);
}

wr_status wr_plan_create(const wr_ast_script *script, const wr_plan_options *options, wr_plan **out,
                         wr_error *err) {
    *out = NULL;
    wr_pool *pool = options->connect->pool;
    whole_plan *whole = wr_alloc_zeroed(pool->budget, sizeof *whole);
    if (!whole) return wr_error_no_memory(err);
    wr_planner *p = &whole->planner;
    whole->options = *options;
    *p = (wr_planner){.options = &whole->options,
                      .arena = {.pool = pool},
                      .builder = {.arena = &p->arena,
                                  .limits = options->limits,
                                  .extensions = options->extensions},
                      .work_max = wr_planner_allowance(&options->limits, script)};
    // A rewrite that runs out of memory may just not apply, but a script must always have the same
    // plan, or its state would not be found again.
    wr_planner_report_to(p, err);
    if (!make_plan(whole, script) || err->status == WR_NO_MEMORY) {
        wr_plan_destroy(&whole->plan);
        return err->status;
    }
    p->err = p->builder.err = NULL;
    *out = &whole->plan;
    return WR_OK;
}

void wr_plan_explain(const wr_plan *plan, wr_explain_format format, wr_buffer *out) {
    const whole_plan *whole = (const whole_plan *)plan;
    wr_explain(&whole->lowered, whole->options.keeps_state ? &whole->edits : NULL, format, out);
}

wr_status wr_plan_check_edits(const wr_plan *plan, wr_error *err) {
    const whole_plan *whole = (const whole_plan *)plan;
    return whole->options.restarts.resets_changed ? WR_OK : wr_refuse_edits(&whole->edits, err);
}

int64_t wr_plan_missed(const wr_plan *plan, uint32_t column) {
    const int64_t *missed = ((const whole_plan *)plan)->edits.missed;
    return missed ? missed[column] : INT64_MIN;
}

void wr_plan_destroy(wr_plan *plan) {
    if (!plan) return;
    whole_plan *whole = (whole_plan *)plan;
    wr_planner *p = &whole->planner;
    for (size_t i = 0; i < p->inputs.count; i++) {
        if (p->inputs.items[i] != whole->options.opened) wr_input_close(p->inputs.items[i]);
    }
    wr_expr_builder_release(&p->builder);
    wr_arena_clear(&p->arena);
    wr_free(p->arena.pool->budget, whole, sizeof *whole);
}
