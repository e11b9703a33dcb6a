#include "runtime/arrivals.h"

#include "runtime/rejects.h"
#include "runtime/stage.h"

enum {
    TICK_US = 50 * 1000,  // how often the clock is looked at while a window waits for it
    BLOCKED_US = 1000,    // a wait at least this long was not just a look
    END_GRACE_US = 20000, // for the signal that ended a pipe's writer to reach us too
};

static const int64_t holding_back_us = WR_US_PER_MINUTE;

static wr_source *source_at(const wr_network *network, size_t index) {
    const wr_node *node = network->nodes.items[index];
    return node->live ? node->source : NULL;
}

static bool is_ready(wr_source *source) {
    return !source->stalled || wr_input_has_batch(source->input);
}

static bool anything_waits(const wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        if (wr_stage_is_waiting(network->nodes.items[i])) return true;
    }
    return false;
}

// Whether the two have rows that meet, and times that can be compared.
static bool are_comparable(const wr_source *a, const wr_source *b) {
    return a != b && a->mark_count && b->mark_count &&
           wr_node_meeting(a->node) == wr_node_meeting(b->node) &&
           a->node->plan.schema.fields[a->marks[0].column].type.kind ==
               b->node->plan.schema.fields[b->marks[0].column].type.kind;
}

static int64_t watermark_of(const wr_source *source) {
    return source->node->ended ? INT64_MAX : source->node->watermarks[source->marks[0].column];
}

static bool has_own_watermark(const wr_source *source) {
    return source->rows_in > 0 || source->marks[0].spec->idle_us < 0;
}

static bool follows_clock(const wr_source *source, const wr_mark *mark) {
    return source->spec->columns[mark->column].kind == WR_COLUMN_ARRIVAL_TIME;
}

static bool holds_back_another(const wr_source *source) {
    const wr_network *network = source->network;
    if (source->warned_of_silence || !source->mark_count) return false;
    if (source->marks[0].spec->idle_us >= 0) return false;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_source *other = network->nodes.items[i]->source;
        if (other && are_comparable(source, other) && watermark_of(other) > watermark_of(source))
            return true;
    }
    return false;
}

// How long until silence next makes a difference to this source; INT64_MAX if it never will.
static int64_t silence_matters_in(const wr_source *source, int64_t silent_us) {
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
        if (other && are_comparable(source, other) && has_own_watermark(other))
            least = WR_MIN(least, watermark_of(other));
    }
    return least == INT64_MAX ? WR_NO_WATERMARK : least;
}

static void pass_silence(wr_source *source, int64_t silent_us) {
    wr_partition *partition = source->partitions;
    for (uint32_t i = 0; i < source->mark_count; i++) {
        const wr_mark *mark = &source->marks[i];
        int64_t watermark = WR_NO_WATERMARK;
        if (follows_clock(source, mark) && !mark->spec->by_rows) {
            watermark = wr_subtract_clamped(source->network->now_us, mark->spec->slack);
        } else if (mark->spec->idle_us < 0 || silent_us < mark->spec->idle_us) {
            continue;
        } else if (i == 0 && !has_own_watermark(source)) {
            watermark = least_of_others(source);
        } else if (mark->silent_from != WR_NO_WATERMARK) {
            wr_type type = source->node->plan.schema.fields[mark->column].type;
            watermark = wr_add_clamped(mark->silent_from, silence_in_ticks(type, silent_us));
        }
        partition->promised[i] = WR_MAX(partition->promised[i], watermark);
        partition->trackers[i].watermark = partition->promised[i];
    }
    wr_source_promise(source);
    if (silent_us >= holding_back_us && holds_back_another(source)) {
        source->warned_of_silence = true;
        wr_network_warn(source->network,
                        "%s has been silent for a minute, and holds back the watermark. Add IDLE "
                        "to its watermark to let time move on without it.",
                        wr_quote(wr_str_of(partition->name)).text);
    }
}

static void warn_of_future(wr_source *source) {
    for (wr_mark *mark = source->marks; mark < source->marks + source->mark_count; mark++) {
        const wr_field *field = &source->node->plan.schema.fields[mark->column];
        const int64_t watermark = source->node->watermarks[mark->column];
        if (mark->warned_of_future || mark->spec->max_ahead_us >= 0 ||
            field->type.kind != WR_TIMESTAMP ||
            watermark <= source->network->now_us + WR_US_PER_HOUR)
            continue;
        mark->warned_of_future = true;
        wr_network_warn(source->network,
                        "The watermark on %s in %s is at %s, more than an hour ahead of the clock, "
                        "so rows with the right time will be late. Add MAX AHEAD to the watermark "
                        "to refuse times from the future.",
                        wr_quote(field->name).text,
                        wr_quote(wr_str_of(source->partitions->name)).text,
                        wr_time_name(field->type, watermark).text);
    }
}

// A writer that a signal killed leaves unfinished windows, or half a line.
static bool end_may_be_cut_short(const wr_source *source) {
    const wr_str pending = wr_input_pending(source->input);
    return source->input->ended && source->input->kind == WR_INPUT_PIPE &&
           (source->network->state.used ||
            (pending.size && pending.data[pending.size - 1] != '\n'));
}

static void receive(wr_source *source) {
    wr_network *network = source->network;
    wr_error err;
    bool changed;
    if (wr_input_receive(source->input, &changed, &err) != WR_OK)
        wr_network_fail(network, source->node, &err);
    source->stalled = !changed;
    if (end_may_be_cut_short(source)) {
        bool woken;
        network->system->wait(network->system, &network->config.connect->waker->file, &woken, 1,
                              END_GRACE_US);
    }
}

static void begin_silence(wr_source *source, int64_t now_us) {
    source->silent_since_us = now_us;
    for (uint32_t i = 0; i < source->mark_count; i++)
        source->marks[i].silent_from = source->partitions->promised[i];
}

typedef struct {
    int files[WR_WAIT_FILES_MAX];
    bool ready[WR_WAIT_FILES_MAX];
    size_t count;
    bool any_live;
    int64_t timeout_us; // INT64_MAX for none
} watch;

static void add_to_watch(watch *watched, wr_source *source, int64_t now_us) {
    if (wr_source_is_live(source)) warn_of_future(source);
    if (source->stalled && source->input->kind == WR_INPUT_PUSHED &&
        !wr_input_has_batch(source->input))
        receive(source);
    if (is_ready(source)) {
        watched->timeout_us = 0;
        source->silent_since_us = -1;
        return;
    }
    if (source->input->kind == WR_INPUT_PIPE)
        watched->files[watched->count++] = source->input->parts[0].file;
    if (source->silent_since_us < 0) begin_silence(source, now_us);
    const int64_t due_us = silence_matters_in(source, now_us - source->silent_since_us);
    watched->timeout_us = WR_MIN(watched->timeout_us, due_us);
    watched->any_live = true;
}

void wr_arrivals_wait(wr_network *network, int64_t timeout_us) {
    wr_system *system = network->system;
    wr_waker *waker = network->config.connect->waker;
    watch watched;
    watched.files[0] = waker->file;
    memset(watched.ready, 0, sizeof watched.ready);
    watched.count = 1;
    watched.any_live = false;
    watched.timeout_us = timeout_us < 0 ? INT64_MAX : timeout_us;
    const int64_t before_us = wr_network_clock_us(network);
    for (size_t i = 0; i < network->nodes.count; i++) {
        if (source_at(network, i)) add_to_watch(&watched, source_at(network, i), before_us);
    }
    if (watched.any_live && !atomic_load(&waker->cancelled)) {
        system->wait(system, watched.files, watched.ready, watched.count,
                     watched.timeout_us == INT64_MAX ? -1 : watched.timeout_us);
        if (watched.ready[0]) wr_waker_clear(waker);
    }
    const int64_t wall_us = system->wall_clock_us(system), after_us = wr_network_clock_us(network);
    network->now_us = WR_MAX(network->now_us, wall_us);
    if (!watched.any_live || atomic_load(&waker->cancelled)) return;

    for (size_t i = 0, pipe = 1; i < network->nodes.count; i++) {
        wr_source *source = source_at(network, i);
        if (!source || source->silent_since_us < 0) continue;
        if (source->input->kind == WR_INPUT_PUSHED || watched.ready[pipe++]) receive(source);
        // Rows that were there at a glance may have waited for us, which is not silence.
        if (!is_ready(source) || after_us - before_us >= BLOCKED_US)
            pass_silence(source, after_us - source->silent_since_us);
        if (is_ready(source)) {
            source->silent_since_us = -1;
            source->warned_of_silence = false;
        }
    }
}

wr_source *wr_arrivals_choose(wr_network *network) {
    wr_source *longest_waiting = NULL;
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_source *source = source_at(network, i);
        if (source && is_ready(source) &&
            (!longest_waiting || source->served_in_round < longest_waiting->served_in_round))
            longest_waiting = source;
    }
    if (!longest_waiting) return NULL;
    longest_waiting->served_in_round = ++network->rounds;
    wr_source *chosen = longest_waiting;
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_source *source = source_at(network, i);
        if (source && are_comparable(source, chosen) && is_ready(source) &&
            watermark_of(source) < watermark_of(chosen))
            chosen = source;
    }
    return chosen;
}
