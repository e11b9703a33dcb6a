#include "runtime/arrivals.h"

#include "connect/follow.h"
#include "connect/puller.h"
#include "runtime/abreast.h"
#include "runtime/silence.h"

enum {
    BLOCKED_US = 1000,    // a wait at least this long was not just a look
    PAUSED_US = 100000,   // one that is this much too long was a pause of the process
    END_GRACE_US = 20000, // for the signal that ended a pipe's writer to reach us too
};

static wr_source *source_at(const wr_network *network, size_t index) {
    const wr_node *node = network->nodes.items[index];
    wr_source *source = node->live ? node->source : NULL;
    return source && !source->is_held && !source->is_drained ? source : NULL;
}

static bool has_rows(wr_source *source) {
    return !source->input || source->owes_promise || wr_timers_first(&source->turns) ||
           wr_input_has_batch(source->input);
}

static bool is_ready(wr_source *source) {
    return has_rows(source) && source->pace.due_us == 0;
}

// A writer that a signal killed leaves unfinished windows, or half a line or archive.
static bool end_may_be_cut_short(const wr_source *source, const wr_inflow *inflow) {
    const wr_str pending = wr_inflow_pending(inflow);
    return wr_inflow_has_stopped(inflow) &&
           (source->network->state.used || !inflow->ended ||
            (pending.size && pending.data[pending.size - 1] != '\n'));
}

static void receive_from_pipe(wr_source *source) {
    wr_network *network = source->network;
    wr_part *part = wr_input_only_part(source->input);
    wr_part_receive(part);
    part->has_news = true;
    if (!end_may_be_cut_short(source, part->inflow)) return;
    bool woken;
    network->system->wait(network->system, &network->config.connect->waker->file, &woken, 1,
                          END_GRACE_US);
}

static void receive(wr_source *source) {
    wr_input *input = source->input;
    wr_error err;
    wr_status status = WR_OK;
    bool has_news = true;
    if (input->follower) {
        wr_source_sweep(source);
        status = wr_follower_look(input->follower, &err);
        has_news = input->follower->has_news;
        source->looked_at_us = input->follower->now_us;
    } else if (input->kind == WR_INPUT_PIPE) {
        receive_from_pipe(source);
    } else {
        if (input->puller && !wr_network_has_failed(source->network))
            status = wr_puller_pull(input->puller, &err);
        has_news = wr_input_only_part(input)->has_news = wr_input_receive_pushed(input);
    }
    if (status == WR_OK && has_news) status = wr_source_take_news(source, &err);
    if (status != WR_OK) wr_network_fail(source->network, source->node, &err);
}

bool wr_arrivals_have_pushed_rows(wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_source *source = network->nodes.items[i]->live ? network->nodes.items[i]->source : NULL;
        if (!source || source->is_drained || !source->input ||
            source->input->kind != WR_INPUT_PUSHED || source->input->puller)
            continue;
        if (!has_rows(source)) receive(source);
        if (has_rows(source) && !source->is_held) return true;
    }
    return false;
}

bool wr_arrivals_have_batches(const wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_node *node = network->nodes.items[i];
        wr_input *input = node->live && node->source ? node->source->input : NULL;
        if (input && input->options.supply && wr_input_has_batch(input)) return true;
    }
    return false;
}

bool wr_arrivals_have_text(const wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_source *source = network->nodes.items[i]->live ? network->nodes.items[i]->source : NULL;
        if (source && !source->is_drained && source->pace.due_us == 0 &&
            (!source->input || source->input->kind == WR_INPUT_FILES) && has_rows(source))
            return true;
    }
    return false;
}

// Rejects come only of other rows, and of those that are already on their way.
bool wr_arrivals_are_over(const wr_network *network) {
    bool any_drained = false;
    for (size_t i = 0; network->config.restarts.holds_at_end && i < network->nodes.count; i++) {
        wr_source *source = network->nodes.items[i]->live ? network->nodes.items[i]->source : NULL;
        if (!source) continue;
        any_drained |= source->is_drained;
        if (!source->is_drained && (source != network->rejects.stream || has_rows(source)))
            return false;
    }
    return any_drained;
}

typedef struct {
    int files[WR_WAIT_FILES_MAX];
    bool ready[WR_WAIT_FILES_MAX];
    size_t count;
    bool any_waits;
    int64_t timeout_us; // INT64_MAX for none
} watch;

static void wait_at_most(watch *watched, int64_t timeout_us) {
    watched->timeout_us = WR_MIN(watched->timeout_us, WR_MAX(timeout_us, 0));
    watched->any_waits = true;
}

// What tells of more rows, or -1. Followed files are watched even while there are rows to read,
// since one that is not opened soon may be gone.
static int file_to_watch(const wr_source *source) {
    if (!source->input) return -1;
    if (source->input->follower) return source->input->follower->watcher;
    const bool waits = source->input->kind == WR_INPUT_PIPE && source->silent_since_us >= 0;
    return waits ? wr_input_only_part(source->input)->file : -1;
}

static void add_to_watch(watch *watched, wr_source *source, int64_t now_us) {
    if (wr_source_is_live(source)) wr_silence_warn_of_future(source);
    if (!has_rows(source) && source->input->kind == WR_INPUT_PUSHED) receive(source);
    if (has_rows(source)) {
        source->silent_since_us = -1;
    } else {
        if (source->silent_since_us < 0) wr_silence_begin(source, now_us);
        wait_at_most(watched, wr_silence_matters_in(source, now_us - source->silent_since_us));
    }
    if (source->pace.due_us) {
        wait_at_most(watched, source->pace.due_us - now_us);
        wait_at_most(watched, wr_silence_clock_matters_in(source));
    }
    if (source->input && source->input->follower)
        wait_at_most(watched, wr_follower_due_us(source->input->follower) - now_us);
    if (source->input && source->input->puller)
        wait_at_most(watched, wr_network_has_failed(source->network)
                                  ? 0
                                  : wr_puller_pause_us(source->input->puller));
    if (is_ready(source)) watched->timeout_us = 0;
    if (file_to_watch(source) >= 0) watched->files[watched->count++] = file_to_watch(source);
}

static void take_in(wr_source *source, bool is_signalled, bool was_waiting, int64_t after_us) {
    const wr_follower *follower = source->input ? source->input->follower : NULL;
    const bool is_silent = source->silent_since_us >= 0;
    if (source->pace.due_us) wr_silence_pass_clock(source);
    if (source->pace.due_us <= after_us) source->pace.due_us = 0;
    if (source->input && (is_signalled || (follower && wr_follower_due_us(follower) <= after_us) ||
                          (is_silent && source->input->kind == WR_INPUT_PUSHED)))
        receive(source);
    if (follower && !wr_network_has_failed(source->network)) wr_source_promise(source);
    if (!is_silent) return;
    if (!has_rows(source) || was_waiting)
        wr_silence_pass(source, after_us - source->silent_since_us);
    if (!has_rows(source)) return;
    source->silent_since_us = -1;
    source->warned_of_silence = false;
    wr_pace_resume(source, after_us);
}

void wr_arrivals_wait(wr_network *network, int64_t timeout_us) {
    wr_system *system = network->system;
    wr_waker *waker = network->config.connect->waker;
    watch watched;
    watched.files[0] = waker->file;
    memset(watched.ready, 0, sizeof watched.ready);
    watched.count = 1;
    watched.any_waits = false;
    watched.timeout_us = timeout_us < 0 ? INT64_MAX : timeout_us;
    const int64_t before_us = wr_network_clock_us(network);
    for (size_t i = 0; i < network->nodes.count; i++) {
        if (source_at(network, i)) add_to_watch(&watched, source_at(network, i), before_us);
    }
    if (watched.any_waits && !atomic_load(&waker->cancelled)) {
        system->wait(system, watched.files, watched.ready, watched.count,
                     watched.timeout_us == INT64_MAX ? -1 : watched.timeout_us);
        if (watched.ready[0]) wr_waker_clear(waker);
    }
    const int64_t wall_us = system->wall_clock_us(system), after_us = wr_network_clock_us(network);
    network->now_us = WR_MAX(network->now_us, wall_us);
    if (!watched.any_waits || atomic_load(&waker->cancelled)) return;

    // Rows that were there at a glance, or after a pause, may have waited for us: no silence.
    const int64_t waited_us = after_us - before_us;
    const bool was_waiting = waited_us >= BLOCKED_US && waited_us - PAUSED_US < watched.timeout_us;
    for (size_t i = 0, file = 1; i < network->nodes.count; i++) {
        wr_source *source = source_at(network, i);
        if (source)
            take_in(source, file_to_watch(source) >= 0 && watched.ready[file++], was_waiting,
                    after_us);
    }
}

static bool is_wanted(const wr_source *source) {
    return source && source->is_ready && !source->is_ahead;
}

wr_source *wr_arrivals_choose(wr_network *network) {
    // Nothing can make rejects wait but reading no more input.
    wr_source *rejects = network->rejects.stream;
    if (rejects && rejects->node->live && !rejects->is_held && is_ready(rejects)) {
        rejects->served_in_round = ++network->rounds;
        return rejects;
    }
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_source *source = network->nodes.items[i]->source;
        if (source) source->is_ready = source_at(network, i) && is_ready(source);
    }
    wr_abreast_compare(network);
    wr_source *longest_waiting = NULL;
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_source *source = source_at(network, i);
        if (is_wanted(source) &&
            (!longest_waiting || source->served_in_round < longest_waiting->served_in_round))
            longest_waiting = source;
    }
    if (!longest_waiting) return NULL;
    longest_waiting->served_in_round = ++network->rounds;
    wr_source *chosen = longest_waiting;
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_source *source = source_at(network, i);
        if (is_wanted(source) && wr_sources_are_comparable(source, chosen) &&
            wr_source_watermark(source) < wr_source_watermark(chosen))
            chosen = source;
    }
    return chosen;
}
