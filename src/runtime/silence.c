#include "runtime/silence.h"

#include "connect/supply.h"
#include "runtime/flow.h"
#include "runtime/rejects.h"
#include "runtime/sink.h"
#include "runtime/stage.h"

// How often the clock is looked at while a window waits for it.
enum { TICK_US = 50 * 1000 };

static const int64_t holding_back_us = WR_US_PER_MINUTE;

static bool anything_waits(const wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_node *node = network->nodes.items[i];
        if (wr_stage_is_waiting(node) ||
            (node->live && node->sink && node->sink->punctuation.has_watermarks))
            return true;
    }
    return false;
}

static bool has_own_watermark(const wr_source *source) {
    return source->rows_in > 0 || source->marks[0].spec->idle_us < 0;
}

static bool follows_clock(const wr_source *source, const wr_mark *mark) {
    return source->spec->columns[mark->column].kind == WR_COLUMN_ARRIVAL_TIME &&
           !mark->spec->ignores_rows;
}

static bool holds_back_another(const wr_source *source) {
    const wr_network *network = source->network;
    if (source->warned_of_silence || !source->mark_count) return false;
    if (source->marks[0].spec->idle_us >= 0) return false;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_source *other = network->nodes.items[i]->source;
        if (other && wr_sources_are_comparable(source, other) &&
            wr_source_watermark(other) > wr_source_watermark(source))
            return true;
    }
    return false;
}

int64_t wr_silence_matters_in(const wr_source *source, int64_t silent_us) {
    int64_t soonest = holds_back_another(source) ? holding_back_us - silent_us : INT64_MAX;
    for (const wr_mark *mark = source->marks; mark < source->marks + source->mark_count; mark++) {
        int64_t after_us = follows_clock(source, mark) ? 0 : mark->spec->idle_us;
        if (after_us >= 0 && anything_waits(source->network))
            soonest = WR_MIN(soonest, after_us > silent_us ? after_us - silent_us : TICK_US);
    }
    return WR_MAX(soonest, 0);
}

static int64_t silence_in_ticks(wr_type type, int64_t silent_us) {
    return type.kind == WR_TIMESTAMP ? silent_us
           : type.kind == WR_DATE    ? silent_us / WR_US_PER_DAY
                                     : 0;
}

// An idle source that has never had a row has no time of its own to go on from, so it keeps step
// with the sources that its rows would meet.
static int64_t least_of_others(const wr_source *source) {
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < source->network->nodes.count; i++) {
        const wr_source *other = source->network->nodes.items[i]->source;
        if (other && wr_sources_are_comparable(source, other) && has_own_watermark(other))
            least = WR_MIN(least, wr_source_watermark(other));
    }
    return least == INT64_MAX ? WR_NO_WATERMARK : least;
}

static const char *name_of(const wr_source *source) {
    return source->input->follower ? source->input->options.path
                                   : wr_partition_name(source->partitions.items[0]);
}

static void raise_to(wr_partition *partition, uint32_t mark, int64_t watermark) {
    if (partition->finished || watermark <= partition->promised[mark]) return;
    partition->trackers[mark].watermark = partition->promised[mark] = watermark;
}

static void raise_all(wr_source *source, uint32_t mark, int64_t watermark) {
    for (size_t i = 0; i < source->partitions.count; i++)
        raise_to(source->partitions.items[i], mark, watermark);
    wr_flow_watermark(source->network, source->node, source->marks[mark].column, watermark);
}

static int64_t greatest_promise(const wr_source *source, uint32_t mark) {
    int64_t greatest = source->node->watermarks[source->marks[mark].column];
    for (size_t i = 0; i < source->partitions.count; i++)
        greatest = WR_MAX(greatest, source->partitions.items[i]->promised[mark]);
    return greatest;
}

static void warn_of_silence(const wr_source *source, const char *name) {
    WR_NETWORK_WARN(source->network,
                    "%s has been silent for a minute, and holds back the watermark. Add IDLE to "
                    "its watermark to let time move on without it.",
                    wr_quote(wr_str_of(name)).text);
}

void wr_silence_begin(wr_source *source, int64_t now_us) {
    source->silent_since_us = now_us;
    for (uint32_t i = 0; i < source->mark_count; i++)
        source->marks[i].silent_from = greatest_promise(source, i);
}

void wr_silence_pass_clock(wr_source *source) {
    const wr_supply *supply = source->input ? source->input->options.supply : NULL;
    if (supply && wr_input_has_batch(source->input)) return;
    const int64_t now_us = supply ? supply->clock_us : source->network->now_us;
    for (uint32_t i = 0; i < source->mark_count; i++) {
        const wr_mark *mark = &source->marks[i];
        if (follows_clock(source, mark) && !mark->spec->by_rows)
            raise_all(source, i, wr_subtract_clamped(now_us, mark->spec->slack));
    }
}

int64_t wr_silence_clock_matters_in(const wr_source *source) {
    for (uint32_t i = 0; i < source->mark_count; i++) {
        if (follows_clock(source, &source->marks[i]) && anything_waits(source->network))
            return TICK_US;
    }
    return INT64_MAX;
}

void wr_silence_pass(wr_source *source, int64_t silent_us) {
    wr_silence_pass_clock(source);
    for (uint32_t i = 0; i < source->mark_count; i++) {
        const wr_mark *mark = &source->marks[i];
        if ((follows_clock(source, mark) && !mark->spec->by_rows) || mark->spec->idle_us < 0 ||
            silent_us < mark->spec->idle_us)
            continue;
        const wr_type type = source->node->plan.schema.fields[mark->column].type;
        if (i == 0 && !has_own_watermark(source)) {
            raise_all(source, i, least_of_others(source));
        } else if (mark->silent_from != WR_NO_WATERMARK) {
            raise_all(source, i,
                      wr_add_clamped(mark->silent_from, silence_in_ticks(type, silent_us)));
        }
    }
    if (silent_us >= holding_back_us && holds_back_another(source)) {
        source->warned_of_silence = true;
        warn_of_silence(source, name_of(source));
    }
}

// ---- Partitions

static bool has_been_silent(const wr_partition *partition, int64_t for_us) {
    return !partition->is_queued &&
           partition->source->looked_at_us - partition->silent_since_us >= for_us;
}

// Idle partitions keep step with the others, so one that wakes starts at the source's promise.
static void release_idle(wr_source *source, uint32_t mark) {
    const int64_t idle_us = source->marks[mark].spec->idle_us;
    int64_t least = greatest_promise(source, mark);
    for (size_t i = 0; i < source->partitions.count; i++) {
        const wr_partition *partition = source->partitions.items[i];
        if (!partition->finished && !has_been_silent(partition, idle_us))
            least = WR_MIN(least, partition->promised[mark]);
    }
    for (size_t i = 0; i < source->partitions.count; i++)
        raise_to(source->partitions.items[i], mark, least);
}

static void warn_of_laggard(const wr_source *source) {
    wr_partition *laggard = NULL;
    for (size_t i = 0; i < source->partitions.count; i++) {
        wr_partition *partition = source->partitions.items[i];
        if (!partition->finished && (!laggard || partition->promised[0] < laggard->promised[0]))
            laggard = partition;
    }
    if (!laggard || laggard->warned_of_silence || !has_been_silent(laggard, holding_back_us) ||
        laggard->promised[0] == greatest_promise(source, 0))
        return;
    laggard->warned_of_silence = true;
    warn_of_silence(source, wr_partition_name(laggard));
}

void wr_silence_pass_in_partitions(wr_source *source) {
    wr_silence_pass_clock(source);
    for (uint32_t i = 0; i < source->mark_count; i++) {
        if (source->marks[i].spec->idle_us >= 0) release_idle(source, i);
    }
    if (source->mark_count && source->marks[0].spec->idle_us < 0) warn_of_laggard(source);
}

void wr_silence_warn_of_future(wr_source *source) {
    for (wr_mark *mark = source->marks; mark < source->marks + source->mark_count; mark++) {
        const wr_field *field = &source->node->plan.schema.fields[mark->column];
        const int64_t watermark = source->node->watermarks[mark->column];
        if (mark->warned_of_future || mark->spec->max_ahead_us >= 0 ||
            field->type.kind != WR_TIMESTAMP ||
            watermark <= source->network->now_us + WR_US_PER_HOUR)
            continue;
        mark->warned_of_future = true;
        WR_NETWORK_WARN(source->network,
                        "The watermark on %s in %s is at %s, more than an hour ahead of the clock, "
                        "so rows with the right time will be late. Add MAX AHEAD to the watermark "
                        "to refuse times from the future.",
                        wr_quote(field->name).text, wr_quote(wr_str_of(name_of(source))).text,
                        wr_time_name(field->type, watermark).text);
    }
}
