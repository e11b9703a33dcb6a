#include "plan/sink_promises.h"

#include "plan/promises.h"
#include "sql/parser.h"

const char wr_nothing_to_punctuate[] =
    "An output that is to punctuate has nothing to promise. Select a column that has a watermark, "
    "or those that the stream's punctuations name.";

// A row with no time breaks no watermark, so it stays.
static wr_rel *judge_times(wr_planner *p, wr_rel *input, const wr_columns *times) {
    if (!times->count) return input;
    wr_rel *judge = wr_rel_create(p, WR_REL_JUDGE, input);
    if (!judge || !wr_columns_append(p, &judge->operands, times)) return NULL;
    judge->keep_empty = true;
    return judge;
}

wr_rel *wr_rel_keep_promises(wr_planner *p, wr_rel *input, const wr_columns *columns,
                             wr_sink_promises *out) {
    if (!(input = wr_rel_use_promises(p, input, columns, &out->used))) return NULL;
    for (size_t i = 0; i < columns->count; i++) {
        wr_column *column = columns->items[i];
        const bool is_promised =
            wr_rel_timing(p, input, column) || wr_promises_keyed_time(p, &out->used, column);
        if (is_promised && wr_rel_is_stamped(p, input, column) &&
            !wr_columns_hold(&out->judged, column) && !WR_ADD(p, &out->judged, column))
            return NULL;
    }
    return judge_times(p, input, &out->judged);
}

static void add_name(wr_buffer *out, wr_str name) {
    const bool is_quoted = wr_name_needs_quotes(name);
    if (is_quoted) wr_buffer_add_char(out, '"');
    for (size_t at = 0; at < name.size; at++) {
        if (name.data[at] == '"') wr_buffer_add_char(out, '"');
        wr_buffer_add_char(out, name.data[at]);
    }
    if (is_quoted) wr_buffer_add_char(out, '"');
}

static bool has_column(const wr_promise *promise, const wr_column *column) {
    for (size_t i = 0; i < promise->columns.count; i++) {
        if (promise->columns.items[i].column == column) return true;
    }
    return false;
}

// Leaves out one that the text has already, or that says no more than a watermark.
static void declare_promise(wr_buffer *out, const wr_rel *sink, const wr_promise *promise,
                            const bool *watermarked) {
    const size_t before = out->size;
    wr_buffer_add_text(out, before ? ", " : "");
    const size_t start = out->size;
    bool adds_something = false;
    for (size_t i = 0; i < sink->operands.count; i++) {
        const wr_column *column = sink->operands.items[i];
        if (!has_column(promise, column) || column->type.kind == WR_JSON) continue;
        wr_buffer_add_text(out, out->size == start ? "PUNCTUATED ON (" : ", ");
        add_name(out, sink->sink.schema.fields[i].name);
        adds_something |= !watermarked[i];
    }
    wr_buffer_add_char(out, ')');
    if (!out->failed &&
        (!adds_something || memmem(out->data, before, out->data + start, out->size - start)))
        out->size = before;
}

// The rewrites since binding may have taken a watermark away, or the sort that kept rows on time.
const bool *wr_lower_sink_promises(wr_planner *p, const wr_rel *sink) {
    wr_sink_promises *own = sink->sink.promises;
    const size_t count = sink->operands.count;
    bool *watermarked = WR_MAKE(p, bool, count);
    if (!watermarked || !wr_planner_spend(p, count * (own->judged.count + own->used.count)))
        return NULL;
    wr_buffer text = wr_planner_buffer(p);
    for (size_t i = 0; i < count; i++) {
        const wr_column *column = sink->operands.items[i];
        const wr_timing timing = wr_rel_timing(p, wr_rel_input(sink), column);
        watermarked[i] = timing == WR_NEVER_LATE ||
                         (timing == WR_STAMPED && wr_columns_hold(&own->judged, column));
        if (!watermarked[i]) continue;
        wr_buffer_add_text(&text, text.size ? ", WATERMARK FOR " : "WATERMARK FOR ");
        add_name(&text, sink->sink.schema.fields[i].name);
        wr_buffer_add_text(&text, " PUNCTUATED");
    }
    for (size_t i = 0; i < own->used.count; i++)
        declare_promise(&text, sink, &own->used.items[i], watermarked);
    return (own->declarations = wr_planner_keep(p, &text)) ? watermarked : NULL;
}
