#include "format/punctuation_lines.h"
#include "runtime/rejects.h"
#include "runtime/source.h"

// At higher rates, rows go in batches.
enum { WAIT_US_MIN = 1000 };

static const double longest_wait_us = 1e18;

wr_pace wr_pace_of(const wr_source *source) {
    wr_pace pace = {.first_time = INT64_MAX};
    if (!source->input) return pace;
    pace.rate = source->input->options.rate;
    pace.speed = source->input->options.replay;
    for (uint32_t i = 0; i < source->node->plan.schema.count; i++) {
        if (source->spec->columns[i].sets_pace) pace.column = i;
    }
    return pace;
}

// WR_NO_WATERMARK for a row that has none, which is due at once.
static int64_t time_of(const wr_pace *pace, const wr_batch *batch, uint32_t row) {
    const wr_vector *times = &batch->columns[pace->column];
    if (!wr_vector_has(times, row)) return WR_NO_WATERMARK;
    return times->i64[row] * (times->type.kind == WR_DATE ? WR_US_PER_DAY : 1);
}

void wr_pace_see_time(wr_partition *partition, int64_t time) {
    wr_pace *pace = &partition->source->pace;
    partition->turn = time;
    if (time != WR_NO_WATERMARK) pace->first_time = WR_MIN(pace->first_time, time);
}

void wr_pace_see_first_row(wr_partition *partition, const wr_batch *batch) {
    const wr_pace *pace = &partition->source->pace;
    if (pace->speed > 0)
        wr_pace_see_time(partition, batch->count ? time_of(pace, batch, 0) : WR_NO_WATERMARK);
}

// Replayed files whose rows meet keep the same time, as they did when they were recorded.
static void start(wr_source *source, int64_t now_us) {
    const wr_network *network = source->network;
    wr_pace *pace = &source->pace;
    pace->has_started = true;
    pace->start_us = now_us;
    for (size_t i = 0; pace->speed > 0 && i < network->nodes.count; i++) {
        const wr_source *other = network->nodes.items[i]->source;
        if (!other || other->pace.speed != pace->speed ||
            wr_node_meeting(other->node) != wr_node_meeting(source->node))
            continue;
        pace->first_time = WR_MIN(pace->first_time, other->pace.first_time);
        if (other->pace.has_started) pace->start_us = WR_MIN(pace->start_us, other->pace.start_us);
    }
}

static int64_t after_start(const wr_pace *pace, double wait_us) {
    return pace->start_us + (int64_t)WR_MIN(wait_us, longest_wait_us);
}

static int64_t row_due_us(const wr_pace *pace, uint64_t rows_before) {
    return after_start(pace, (double)(rows_before - pace->rows_before) * (double)WR_US_PER_SECOND /
                                 pace->rate);
}

static int64_t time_due_us(const wr_pace *pace, int64_t time) {
    if (time <= pace->first_time) return pace->start_us;
    return after_start(pace, (double)(time - pace->first_time) / pace->speed);
}

void wr_pace_resume(wr_source *source, int64_t now_us) {
    wr_pace *pace = &source->pace;
    if (pace->rate > 0 && pace->has_started)
        pace->start_us += WR_MAX(now_us - row_due_us(pace, source->rows_in), 0);
}

static void note_gap(wr_source *source, int64_t time, int64_t wait_us) {
    if (wait_us < WR_US_PER_MINUTE || source->pace.has_noted_gap) return;
    source->pace.has_noted_gap = true;
    wr_notify(source->input->context, WR_NOTE,
              "The next row of %s has the time %s, so it is due in %" PRId64
              " s. A higher replay shortens such gaps.",
              wr_quote(wr_str_of(source->input->options.path)).text,
              wr_time_name(WR_TYPE(WR_TIMESTAMP), time).text, wait_us / WR_US_PER_SECOND);
}

// How many of the batch's rows are due. If not all, *due_us is when the next is.
static uint32_t count_due_by_time(const wr_segment *segment, const wr_batch *batch, int64_t now_us,
                                  int64_t *due_us) {
    wr_partition *partition = segment->partition;
    wr_pace *pace = &partition->source->pace;
    for (uint32_t i = 0; i < batch->count; i++) {
        const int64_t time = time_of(pace, batch, batch->rows[i]);
        if (pace->first_time == INT64_MAX && time != WR_NO_WATERMARK) {
            pace->first_time = time;
            pace->start_us = now_us;
        }
        partition->turn = WR_MAX(partition->turn, time);
        *due_us = time_due_us(pace, time);
        if (*due_us > now_us) return batch->rows[i];
    }
    return batch->size;
}

static uint32_t count_due_by_rate(const wr_pace *pace, uint64_t rows_before, uint32_t rows,
                                  int64_t now_us, int64_t *due_us) {
    uint32_t due = 0;
    while (due < rows && (*due_us = row_due_us(pace, rows_before + due)) <= now_us) due++;
    return due;
}

// Moves the chunk past up to `most` rows that are due, and sets *due_us if it stops at one that is
// not. *passed is 0 if there are no more.
static wr_status pass_due(const wr_segment *segment, wr_chunk *chunk, uint64_t rows_before,
                          uint32_t most, int64_t now_us, uint32_t *passed, int64_t *due_us,
                          wr_error *err) {
    wr_source *source = segment->partition->source;
    const wr_chunk before = *chunk;
    wr_batch *batch;
    *passed = 0;
    WR_TRY(wr_source_try_rows(source, segment->shared->layout, chunk, most, &batch, err));
    if (!batch) return WR_OK;
    int64_t next_us = 0;
    bool ok = true;
    if (source->pace.rate > 0) {
        *passed = count_due_by_rate(&source->pace, source->rows_in + rows_before, batch->size,
                                    now_us, &next_us);
    } else if ((ok = wr_source_compute(wr_task_between_steps(source->network), segment->partition,
                                       batch, segment->partition->rows + rows_before))) {
        *passed = count_due_by_time(segment, batch, now_us, &next_us);
    }
    const bool all = *passed == batch->size;
    wr_batch_release(batch);
    if (all || !ok) return ok ? WR_OK : wr_error_no_memory(err);
    *due_us = next_us;
    *chunk = before;
    batch = NULL;
    if (*passed)
        WR_TRY(wr_source_try_rows(source, segment->shared->layout, chunk, *passed, &batch, err));
    wr_batch_release(batch);
    return WR_OK;
}

wr_status wr_pace_limit(wr_segment *segment, size_t most, uint64_t *end, wr_error *err) {
    wr_source *source = segment->partition->source;
    const int64_t now_us = wr_network_clock_us(source->network);
    if (!source->pace.has_started) start(source, now_us);
    wr_chunk chunk = {.bytes = segment->text,
                      .stop = WR_MIN(segment->end, most),
                      .size = segment->end,
                      .at_end = segment->ends_input,
                      .block = segment->block};
    int64_t due_us = 0;
    uint64_t rows = 0;
    for (uint32_t step = 2, passed = 1; passed && !due_us; rows += passed) {
        WR_TRY(pass_due(segment, &chunk, rows, step, now_us, &passed, &due_us, err));
        step = WR_MIN(step * 4, WR_BATCH_ROWS_MAX);
    }
    if (due_us) wr_chunk_pass_punctuations(&chunk, segment->shared->layout); // they need not wait
    *end = due_us ? chunk.position : chunk.stop;
    if (!due_us) return WR_OK;

    if (source->pace.speed > 0) { // another file's next row may be due before this one's
        const wr_timer *next = wr_timers_first(&source->turns);
        const int64_t time = WR_MIN(segment->partition->turn, next ? next->time : INT64_MAX);
        due_us = time_due_us(&source->pace, time);
        note_gap(source, time, due_us - now_us);
    }
    if (due_us > now_us) source->pace.due_us = WR_MAX(due_us, now_us + WAIT_US_MIN);
    return WR_OK;
}
