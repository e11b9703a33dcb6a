#include "runtime/sink_punctuation.h"

#include "base/hash.h"
#include "format/punctuation_text.h"
#include "runtime/output_state.h"
#include "runtime/sink.h"

// A projection can make many patterns alike, as time_bucket does. Those come close together, so
// each is remembered only until another takes its slot.
enum { RECENT_SLOTS = 1 << 14 };

bool wr_sink_punctuation_open(wr_network *network, wr_node *node) {
    wr_sink_punctuation *own = &node->sink->punctuation;
    const uint32_t count = node->plan.schema.count;
    own->watermarked = ((const wr_sink_spec *)node->plan.spec)->watermarked;
    if (!own->watermarked) return true;
    for (uint32_t column = 0; column < count; column++)
        own->has_watermarks |= own->watermarked[column];
    own->lines.budget = network->punctuations.budget = wr_network_budget(network);
    own->due = wr_network_no_watermarks(network, count);
    own->written = wr_network_no_watermarks(network, count);
    if (node->plan.uses_punctuation) own->recent = WR_NEW(&network->arena, uint64_t, RECENT_SLOTS);
    return own->due && own->written && (own->recent || !node->plan.uses_punctuation);
}

// ---- Lines

// For a program, a line is the bare pattern.
static void add_line(wr_node *node, const wr_batch *patterns, uint32_t slot) {
    wr_sink *sink = node->sink;
    wr_buffer *lines = &sink->punctuation.lines;
    const bool is_wrapped = sink->format.format == WR_FORMAT_JSONL;
    if (sink->writer)
        wr_buffer_add_text(lines, is_wrapped ? "{" WR_PUNCTUATION_KEY ":" : WR_PUNCTUATION_PREFIX);
    wr_punctuation_print(sink->writer, node->plan.schema, patterns, slot, lines);
    wr_buffer_add_text(lines, is_wrapped ? "}\n" : "\n");
}

static void add_watermark_lines(wr_node *node) {
    wr_sink_punctuation *own = &node->sink->punctuation;
    for (uint32_t column = 0; own->any_due && column < node->plan.schema.count; column++) {
        if (own->due[column] <= own->written[column]) continue;
        own->written[column] = own->due[column];
        const wr_range range = wr_range_below(own->due[column]);
        const wr_punctuation shape = {.term_count = 1, .terms = {{column, &range}}};
        add_line(node, &(wr_batch){.punctuation = &shape}, 0);
    }
    own->any_due = false;
}

static bool holds_rows_back(const wr_network *network, const wr_sink *sink) {
    for (uint32_t lane = 0; lane < wr_sink_lanes(network); lane++) {
        if (sink->queues[lane].first) return true;
    }
    return false;
}

wr_status wr_sink_put_punctuations(wr_network *network, wr_node *node, wr_error *err) {
    wr_sink *sink = node->sink;
    wr_buffer *lines = &sink->punctuation.lines;
    if ((!sink->punctuation.any_due && !lines->size) || holds_rows_back(network, sink))
        return WR_OK;
    add_watermark_lines(node);
    wr_buffer *out = sink->writer ? &sink->text : &network->punctuations;
    wr_buffer_add(out, wr_buffer_str(lines));
    lines->size = 0;
    if (lines->failed || out->failed) return wr_error_no_memory(err);
    return sink->writer ? wr_sink_put_own_text(sink, err) : WR_OK;
}

// ---- What is news, and can be read back

// A time outside the calendar has no spelling that a reader takes.
static bool is_in_calendar(wr_kind kind, int64_t time) {
    return kind == WR_TIMESTAMP ? time >= WR_TIMESTAMP_MIN && time <= WR_TIMESTAMP_MAX
                                : kind != WR_DATE || (time >= WR_DATE_MIN && time <= WR_DATE_MAX);
}

static bool can_spell_cut(wr_kind kind, const wr_cut *cut) {
    return !wr_cut_has_value(cut) || is_in_calendar(kind, cut->value.i64);
}

// Distinct JSON values may be written alike. No row is judged by a pattern with no terms.
static bool can_write(wr_schema schema, const wr_batch *patterns, uint32_t slot) {
    const wr_punctuation *shape = patterns->punctuation;
    for (const wr_term *term = shape->terms; term < shape->terms + shape->term_count; term++) {
        const wr_kind kind = schema.fields[term->column].type.kind;
        if (kind == WR_JSON) return false;
        if (term->ranges && wr_kind_is_i64(kind) &&
            !(can_spell_cut(kind, &term->ranges[slot].low) &&
              can_spell_cut(kind, &term->ranges[slot].high)))
            return false;
    }
    return shape->term_count > 0;
}

// Whether a watermark says as much, once this pattern has raised it if it is one.
static bool is_left_to_watermark(wr_sink_punctuation *own, const wr_punctuation *shape,
                                 uint32_t slot) {
    for (const wr_term *term = shape->terms; term < shape->terms + shape->term_count; term++) {
        const wr_range *range = term->ranges ? &term->ranges[slot] : NULL;
        if (!range || !own->watermarked[term->column] || !wr_cut_has_value(&range->high)) continue;
        int64_t *due = &own->due[term->column];
        if (shape->term_count == 1 && range->low.side == WR_CUT_BELOW_ALL) {
            *due = WR_MAX(*due, range->high.value.i64);
            own->any_due = true;
        }
        if (range->high.value.i64 <= *due) return true;
    }
    return false;
}

// A value that the encoding lacks is in no row that was written, so nothing need be said of it.
static bool is_worth_keeping(wr_sink *sink, wr_str line) {
    const uint64_t hash = wr_hash_bytes(line) | 1;
    uint64_t *slot = &sink->punctuation.recent[(hash >> 1) % RECENT_SLOTS];
    if (*slot == hash) return false;
    *slot = hash;
    wr_error unused;
    return !sink->encoder || wr_encoder_check(sink->encoder, line, &unused) == WR_OK;
}

wr_status wr_sink_take_patterns(wr_network *network, wr_node *node, const wr_batch *patterns,
                                wr_error *err) {
    wr_sink_punctuation *own = &node->sink->punctuation;
    wr_buffer *lines = &own->lines;
    for (uint32_t i = 0; i < patterns->count; i++) {
        const uint32_t slot = patterns->rows[i];
        if (!can_write(node->plan.schema, patterns, slot) ||
            is_left_to_watermark(own, patterns->punctuation, slot))
            continue;
        const size_t start = lines->size;
        add_line(node, patterns, slot);
        if (lines->failed) return wr_error_no_memory(err);
        if (!is_worth_keeping(node->sink, (wr_str){lines->data + start, lines->size - start}))
            lines->size = start;
    }
    return wr_sink_put_punctuations(network, node, err);
}

wr_status wr_sink_take_progress(wr_network *network, wr_node *node, const wr_progress *progress,
                                wr_error *err) {
    wr_sink *sink = node->sink;
    wr_sink_punctuation *own = &sink->punctuation;
    const uint32_t column = progress->column;
    if (!own->has_watermarks || progress->kind != WR_PROGRESS_WATERMARK ||
        !own->watermarked[column] || node->ended ||
        !is_in_calendar(node->plan.schema.fields[column].type.kind, progress->watermark))
        return WR_OK;
    own->due[column] = WR_MAX(own->due[column], progress->watermark);
    own->any_due = true;
    // On resuming, all is promised again. A file that goes on from the checkpoint has that already.
    if (sink->kept && (sink->kept->is_finished || (node->plan.saved && !network->rounds)))
        own->written[column] = own->due[column];
    return wr_sink_put_punctuations(network, node, err);
}
