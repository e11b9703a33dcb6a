// A punctuation raises a watermark if it names that column alone, and leaves no gap above it.
#include "runtime/declared.h"

#include <stdlib.h>

static int ascending(const void *a, const void *b) {
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

// Each constant is a range of one tick.
static bool raise_by_list(const wr_parsed_term *term, wr_arena *arena, int64_t *watermark) {
    int64_t *times = WR_NEW_RAW(arena, int64_t, term->constant_count);
    if (!times) return false;
    size_t count = 0;
    for (uint32_t i = 0; i < term->constant_count; i++) {
        if (!term->constants[i].null) times[count++] = term->constants[i].as.i64;
    }
    qsort(times, count, sizeof *times, ascending);
    for (size_t i = 0; i < count; i++) {
        if (times[i] == *watermark) *watermark = wr_add_clamped(times[i], 1);
    }
    return true;
}

static bool raise_by(const wr_source *source, const wr_mark *mark, const wr_punctuation_line *line,
                     wr_arena *arena, int64_t *watermark) {
    const int64_t end =
        wr_watermark_past_all(source->node->plan.schema.fields[mark->column].type.kind);
    // Files that are yet to come start at what those before have promised.
    if (!line->term_count && !wr_input_is_partitioned(source->input)) *watermark = end;
    const wr_parsed_term *term = line->terms;
    if (line->term_count != 1 || !line->pattern_count || term->column != mark->spec->field)
        return true;
    if (!term->is_range) return raise_by_list(term, arena, watermark);
    const wr_cut *low = &term->range.low, *high = &term->range.high;
    if (low->side == WR_CUT_BELOW_ALL || low->value.i64 <= *watermark)
        *watermark = WR_MAX(*watermark, wr_cut_has_value(high) ? high->value.i64 : end);
    return true;
}

// Once the line has raised the watermark as far as it can.
static bool leaves_gap(const wr_mark *mark, const wr_punctuation_line *line, int64_t watermark) {
    const wr_parsed_term *term = line->terms;
    if (line->term_count != 1 || !line->pattern_count || term->column != mark->spec->field)
        return false;
    if (term->is_range)
        return wr_cut_has_value(&term->range.low) && term->range.low.value.i64 > watermark;
    for (uint32_t i = 0; i < term->constant_count; i++) {
        if (!term->constants[i].null && term->constants[i].as.i64 > watermark) return true;
    }
    return false;
}

static void restamp(wr_vector *time, int64_t *stamps, uint32_t from, uint32_t to, int64_t least) {
    for (uint32_t row = from; row < to; row++) {
        stamps[row] = WR_MAX(stamps[row], least);
        if (wr_vector_has(time, row) && time->i64[row] < least) time->stamps = stamps;
    }
}

// The rows have had their say already, and what they promise does not depend on the watermark.
static bool raise_mark(wr_partition *partition, wr_batch *batch, uint32_t index) {
    const wr_source *source = partition->source;
    const wr_mark *mark = &source->marks[index];
    const wr_origin *origin = batch->origin;
    int64_t *stamps = batch->size ? origin->marks->trails[index].watermarks : NULL;
    int64_t *last = &partition->trackers[index].watermark, raised = WR_NO_WATERMARK;
    for (size_t i = 0; i < origin->punctuations.count; i++) {
        const wr_punctuation_line *line = &origin->punctuations.items[i];
        const uint32_t row = line->rows_before;
        raised = WR_MAX(raised, stamps && row < batch->size ? stamps[row] : *last);
        if (!raise_by(source, mark, line, &batch->arena, &raised)) return false;
        if (leaves_gap(mark, line, raised)) wr_declared_note_gap(partition, origin, line);
        raised = WR_MIN(raised, wr_watermark_past_all(WR_BIGINT));
        const uint32_t next =
            i + 1 < origin->punctuations.count ? line[1].rows_before : batch->size;
        if (stamps) restamp(&batch->columns[mark->column], stamps, row, next, raised);
    }
    *last = WR_MAX(*last, raised);
    return true;
}

bool wr_declared_raise_watermarks(wr_partition *partition, wr_batch *batch) {
    const wr_source *source = partition->source;
    for (uint32_t i = 0; i < source->mark_count; i++) {
        if (source->marks[i].spec->takes_punctuations && !raise_mark(partition, batch, i))
            return false;
    }
    return true;
}

void wr_declared_end_keyed_times(const wr_source *source, wr_batch *batch, uint32_t end) {
    for (uint32_t i = source->mark_count; end < batch->size && i < source->all_mark_count; i++) {
        wr_vector *time = &batch->columns[source->marks[i].column];
        restamp(time, batch->origin->marks->trails[i].watermarks, end, batch->size,
                wr_watermark_past_all(time->type.kind));
    }
}
