#include "plan/describe.h"

#include "connect/puller.h"
#include "data/print.h"
#include "ops/loop.h"
#include "plan/promises.h"
#include "plan/rel_rules.h"
#include "plan/sink_promises.h"

void wr_describe_columns(wr_buffer *out, const wr_columns *columns, const wr_str *names) {
    for (size_t i = 0; i < columns->count; i++) {
        if (i) wr_buffer_add_text(out, ", ");
        wr_buffer_add(out, names[columns->items[i]->id]);
    }
}

static void add_amount(wr_buffer *out, int64_t amount, const char *unit) {
    wr_buffer_printf(out, "%" PRId64 " %s%s", amount, unit, amount == 1 ? "" : "S");
}

void wr_describe_length(wr_buffer *out, const char *clause, int64_t ticks, wr_kind kind) {
    static const struct {
        const char *name;
        int64_t micros;
    } units[] = {{"DAY", WR_US_PER_DAY},       {"HOUR", WR_US_PER_HOUR},
                 {"MINUTE", WR_US_PER_MINUTE}, {"SECOND", WR_US_PER_SECOND},
                 {"MILLISECOND", 1000},        {"MICROSECOND", 1}};
    wr_buffer_add_text(out, clause);
    if (kind == WR_BIGINT || !ticks) {
        wr_buffer_printf(out, "%" PRId64, ticks);
    } else if (kind == WR_DATE) {
        add_amount(out, ticks, "DAY");
    } else {
        size_t unit = 0;
        while (ticks % units[unit].micros) unit++;
        add_amount(out, ticks / units[unit].micros, units[unit].name);
    }
}

void wr_describe_watermark(wr_buffer *out, const wr_column *column) {
    const wr_watermark_spec *spec = column->source.watermark;
    const wr_kind kind = column->type.kind;
    if (spec->ignores_rows) {
        wr_buffer_add_text(out, "PUNCTUATED");
    } else if (spec->slack < 0) {
        wr_buffer_add_text(out, "a counter");
    } else if (spec->percentile > 0) {
        wr_buffer_printf(out, "SLACK ADAPTIVE %g PERCENT", spec->percentile);
    } else if (spec->by_rows) {
        wr_buffer_add_text(out, "SLACK ");
        add_amount(out, spec->slack, "ROW");
    } else {
        wr_describe_length(out, "SLACK ", spec->slack, kind);
    }
    if (spec->max_jump >= 0) wr_describe_length(out, " MAX JUMP ", spec->max_jump, kind);
    if (spec->max_ahead_us >= 0)
        wr_describe_length(out, " MAX AHEAD ", spec->max_ahead_us, WR_TIMESTAMP);
    if (spec->idle_us >= 0) wr_describe_length(out, " IDLE ", spec->idle_us, WR_TIMESTAMP);
}

static void add_units(wr_buffer *out, const char *clause, int64_t units, const wr_window *window) {
    if (window->shape.unit == WR_UNIT_TICK) {
        wr_describe_length(out, clause, units, window->time->type.kind);
    } else {
        wr_buffer_add_text(out, clause);
        add_amount(out, units, window->shape.unit == WR_UNIT_DAY ? "DAY" : "MONTH");
    }
}

static void add_sliding(wr_buffer *out, const wr_window *window) {
    const wr_windows *shape = &window->shape;
    const bool cumulates = shape->kind == WR_WINDOW_CUMULATE;
    if (shape->kind == WR_WINDOW_LANDMARK) {
        wr_buffer_add_text(out, "RANGE UNBOUNDED");
    } else {
        add_units(out, cumulates ? "CUMULATE " : "RANGE ", shape->range, window);
    }
    if (shape->kind == WR_WINDOW_PER_ROW) {
        wr_buffer_add_text(out, " SLIDE 1 ROW");
    } else {
        add_units(out, cumulates ? " STEP " : " SLIDE ", shape->slide, window);
    }
    if (shape->offset) add_units(out, " OFFSET ", shape->offset, window);
    if (shape->day_starts_at)
        wr_describe_length(out, shape->offset ? " + " : " OFFSET ", shape->day_starts_at,
                           window->time->type.kind);
    if (shape->zone) wr_buffer_printf(out, " TIME ZONE '%s'", wr_zone_name(shape->zone));
}

static void add_term(wr_buffer *out, const char *clause, wr_loop_term term, wr_type type) {
    wr_buffer_add_text(out, clause);
    if (term.base == WR_FROM_ZERO) {
        wr_print_value(out, &(wr_value){.type = type, .as.i64 = term.ticks});
        return;
    }
    wr_buffer_add_text(out, term.base == WR_FROM_START ? "ST" : "t");
    if (term.ticks)
        wr_describe_length(out, term.ticks < 0 ? " - " : " + ", WR_MAX(term.ticks, -term.ticks),
                           type.kind);
}

static void add_loop(wr_buffer *out, const wr_loop *loop, wr_type type) {
    add_term(out, "FOR t FROM ", loop->from, type);
    if (loop->has_to) add_term(out, " TO ", loop->to, type);
    wr_describe_length(out, " STEP ", loop->step, type.kind);
    add_term(out, " WINDOW (", loop->low, type);
    add_term(out, ", ", loop->high, type);
    wr_buffer_add_char(out, ')');
}

static void add_window(wr_buffer *out, const wr_window *window, const wr_str *names) {
    const wr_windows *shape = &window->shape;
    wr_buffer_add_char(out, '[');
    if (window->kind == WR_BY_ROWS) {
        wr_buffer_printf(out, "ROWS %" PRId64 " SLIDE %" PRId64, shape->range, shape->slide);
    } else if (window->kind == WR_BY_SESSION) {
        add_units(out, "SESSION ", shape->range, window);
    } else if (shape->loop) {
        add_loop(out, shape->loop, window->time->type);
    } else {
        add_sliding(out, window);
    }
    if (window->time) {
        wr_buffer_add_text(out, " WATTR ");
        wr_buffer_add(out, names[window->time->id]);
    }
    if (window->timeout_us) wr_describe_length(out, " TIMEOUT ", window->timeout_us, WR_TIMESTAMP);
    wr_buffer_add_char(out, ']');
}

void wr_describe_exprs(wr_buffer *out, const wr_expr *const *exprs, size_t count,
                       const char *separator, const wr_str *names) {
    for (size_t i = 0; i < count; i++) {
        if (i) wr_buffer_add_text(out, separator);
        wr_expr_print(out, exprs[i], names);
    }
}

void wr_describe_order(wr_buffer *out, const wr_order_term *terms, size_t count,
                       const wr_str *names) {
    for (size_t i = 0; i < count; i++) {
        wr_buffer_add_text(out, i ? ", " : "ORDER BY ");
        wr_expr_print(out, terms[i].expr, names);
        if (terms[i].descending) wr_buffer_add_text(out, " DESC");
        if (terms[i].nulls_first != terms[i].descending)
            wr_buffer_add_text(out, terms[i].nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}

void wr_describe_call(wr_buffer *out, const wr_rel_call *call, const wr_str *names) {
    const wr_aggregate_request *request = &call->request;
    wr_buffer_printf(out, "%s(%s", call->aggregate->name, request->distinct ? "DISTINCT " : "");
    if (!request->arg_count) wr_buffer_add_char(out, '*');
    wr_describe_exprs(out, request->args, request->arg_count, ", ", names);
    if (request->order_count) wr_buffer_add_char(out, ' ');
    wr_describe_order(out, request->order, request->order_count, names);
    wr_buffer_add_char(out, ')');
    if (!call->filter) return;
    wr_buffer_add_text(out, " FILTER (WHERE ");
    wr_expr_print(out, call->filter, names);
    wr_buffer_add_char(out, ')');
}

static void add_grouping(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const size_t start = out->size;
    for (size_t i = 0; i < node->calls.count; i++) {
        if (i) wr_buffer_add_text(out, ", ");
        wr_describe_call(out, &node->calls.items[i], names);
    }
    if (node->window) {
        if (out->size > start) wr_buffer_add_char(out, ' ');
        add_window(out, node->window, names);
    }
    if (!node->operands.count) return;
    wr_buffer_add_text(out, out->size > start ? " GROUP BY " : "GROUP BY ");
    wr_describe_columns(out, &node->operands, names);
}

static void add_path(wr_buffer *out, const wr_connect_options *options, const char *dash) {
    if (options && strcmp(options->path, "-") != 0) {
        wr_buffer_add_text(out, wr_quote(wr_str_of(options->path)).text);
    } else {
        wr_buffer_add_text(out, dash);
    }
}

static void add_source(wr_buffer *out, const wr_rel_source *source) {
    if (!source->options) {
        wr_buffer_printf(out, "%" PRIu32 " row%s", source->spec.value_rows,
                         source->spec.value_rows == 1 ? "" : "s");
    } else if (source->options->supply) {
        wr_buffer_add_text(out, source->options->supply->description);
    } else if (source->options->path) {
        wr_buffer_add_text(out, "reads ");
        add_path(out, source->options, "standard input");
    } else if (source->options->connector) {
        wr_buffer_printf(out, "reads from the connector '%s'", wr_connector_name(source->options));
    } else if (source->options->takes_rejects) {
        wr_buffer_add_text(out, "takes the rows that the script refuses");
    } else {
        wr_buffer_add_text(out, "takes the rows that a program pushes");
    }
    for (uint32_t i = 0; i < source->spec.declaration_count; i++)
        wr_buffer_printf(out, "; %s", source->spec.declarations[i].name);
}

static void add_sink(wr_buffer *out, const wr_rel_sink *sink) {
    wr_buffer_add_text(out, "writes ");
    add_path(out, sink->options, sink->options ? "standard output" : "the result");
    const char *declarations = sink->promises ? sink->promises->declarations : NULL;
    if (!declarations) return;
    wr_buffer_printf(out, ", with %s%s",
                     *declarations ? "punctuations for a reader that declares " : "no punctuations",
                     declarations);
}

static void add_limit(wr_buffer *out, const wr_rel *node, const char *before) {
    if (node->limit != UINT64_MAX) {
        wr_buffer_printf(out, "%sLIMIT %" PRIu64, before, node->limit);
        before = " ";
    }
    if (node->offset) wr_buffer_printf(out, "%sOFFSET %" PRIu64, before, node->offset);
}

void wr_describe_node(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    switch (node->kind) {
    case WR_REL_SOURCE:
        add_source(out, node->source);
        for (size_t i = 0; i < node->promises.count; i++) {
            if (node->promises.items[i].time)
                wr_buffer_printf(out, "; %s", node->promises.items[i].name);
        }
        break;
    case WR_REL_FILTER:
        wr_describe_exprs(out, node->conjuncts.items, node->conjuncts.count, " AND ", names);
        break;
    case WR_REL_JUDGE:
        if (!node->window && node->operands.items[0]->type.kind == WR_BOOLEAN) {
            for (size_t i = 0; i < node->operands.count; i++) {
                const wr_str name = names[node->operands.items[i]->id];
                wr_buffer_add_text(out, i ? ", or " : "refuses a row that ");
                wr_buffer_add(out, (wr_str){name.data + 1, name.size - 1});
            }
            break;
        }
        wr_buffer_add_text(out, node->finds_start ? "takes ST from the first row, for "
                                : node->keep_empty
                                    ? "refuses rows that are late, by "
                                    : "refuses rows that are late or have no time, by ");
        if (node->window) {
            add_window(out, node->window, names);
        } else {
            wr_describe_columns(out, &node->operands, names);
        }
        break;
    case WR_REL_UNNEST:
        wr_buffer_add(out, names[node->operands.items[0]->id]);
        if (node->conjuncts.count) wr_buffer_add_text(out, " ON ");
        wr_describe_exprs(out, node->conjuncts.items, node->conjuncts.count, " AND ", names);
        if (node->keep_empty) wr_buffer_add_text(out, ", keeping rows with no elements");
        break;
    case WR_REL_EXPAND: add_window(out, node->window, names); break;
    case WR_REL_GROUP:
    case WR_REL_COLLECT: add_grouping(out, node, names); break;
    case WR_REL_SORT:
        wr_describe_order(out, node->order.items, node->order.count, names);
        add_limit(out, node, " ");
        break;
    case WR_REL_LIMIT: add_limit(out, node, ""); break;
    case WR_REL_SINK: add_sink(out, &node->sink); break;
    case WR_REL_GUARD:
        wr_buffer_add_text(out,
                           "drops rows with a bad value in a column that is read from here on");
        break;
    case WR_REL_PROJECT:
    case WR_REL_UNION: break;
    default: node->rules->describe(out, node, names); break;
    }
    if (node->eager)
        wr_buffer_add_text(out,
                           node->waits_for_rows ? ", eagerly from the first row" : ", eagerly");
}
