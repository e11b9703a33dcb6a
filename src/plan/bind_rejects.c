#include "plan/bind_rejects.h"

#include "expr/digest.h"

// The runtime pushes the lines that it writes for --rejects.
static const wr_connect_options options = {.format = {.format = WR_FORMAT_JSONL},
                                           .takes_rejects = true};

static bool add_column(wr_planner *p, wr_relation *rows, const wr_field *field,
                       wr_source_column source, bool in_star) {
    wr_column *column = wr_column_create(p, field->name, field->type);
    if (!wr_rel_make(p, rows->node, column) || !wr_relation_add(p, rows, field->name, column))
        return false;
    column->source = source;
    rows->columns.items[rows->columns.count - 1].not_in_star = !in_star;
    return true;
}

static bool bind(wr_planner *p, wr_str at, wr_relation *rows) {
    const wr_field stored[] = {
        {WR_STR("source"), WR_TYPE(WR_TEXT)}, {WR_STR("line"), WR_TYPE(WR_BIGINT)},
        {WR_STR("reason"), WR_TYPE(WR_TEXT)}, {WR_STR("detail"), WR_TYPE(WR_TEXT)},
        {WR_STR("row"), WR_TYPE(WR_JSON)},    {WR_STR("column"), WR_TYPE(WR_TEXT)}};
    const uint32_t count = WR_COUNT(stored);
    wr_rel_source source = {.label = "weir.rejects",
                            .stream = WR_STR("weir.rejects"),
                            .options = &options,
                            .origin = wr_digest_text("rejects"),
                            .spec.stored = {wr_planner_copy(p, stored, sizeof stored), count}};
    if (!source.spec.stored.fields || !WR_ADD(p, &p->inputs, NULL)) return false;
    wr_input **input = &p->inputs.items[p->inputs.count - 1];
    const wr_status status =
        wr_input_open(p->options->connect, &options, source.stream, input, p->err);
    source.spec.input = *input;
    if (!wr_planner_check(p, status, at) || !(rows->node = wr_rel_create_source(p, &source)))
        return false;

    for (uint32_t i = 0; i < count; i++) {
        const wr_source_column column = {.kind = WR_COLUMN_STORED, .field = i};
        if (!add_column(p, rows, &stored[i], column, i + 1 < count)) return false;
    }
    const wr_field time = {WR_STR("rejected_at"), WR_TYPE(WR_TIMESTAMP)};
    const wr_source_column clock = {.kind = WR_COLUMN_ARRIVAL_TIME,
                                    .watermark = &wr_clock_watermark};
    if (!add_column(p, rows, &time, clock, false)) return false;
    rows->time = rows->columns.items[count].column;
    rows->time->never_null = true;
    rows->time->timing = WR_STAMPED;
    return true;
}

bool wr_bind_rejects(wr_binder *b, wr_str at, wr_relation *out) {
    return (b->rejects.node || bind(b->p, at, &b->rejects)) &&
           wr_relation_copy(b->p, &b->rejects, out);
}

static bool is_rejects(const wr_rel *node) {
    return node->kind == WR_REL_SOURCE && node->source->options == &options;
}

void wr_settle_rejects(const wr_rels *nodes) {
    wr_rel *rejects = NULL;
    bool on_pipe = false, endless = false;
    for (size_t i = 0; i < nodes->count; i++) {
        wr_rel *node = nodes->items[i];
        if (is_rejects(node)) {
            rejects = node;
        } else if (node->kind == WR_REL_SOURCE) {
            on_pipe |= node->on_pipe;
            endless |= node->endless;
        }
    }
    if (!rejects) return;
    rejects->on_pipe = on_pipe;
    rejects->endless = endless;
    for (size_t i = 0; i < nodes->count; i++) {
        wr_rel *node = nodes->items[i];
        if (node->inputs.count) node->on_pipe = node->endless = false;
        for (size_t j = 0; j < node->inputs.count; j++) {
            node->on_pipe |= node->inputs.items[j]->on_pipe;
            node->endless |= node->inputs.items[j]->endless;
        }
    }
}
