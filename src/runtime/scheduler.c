// Decides what a network does next. The stage furthest down that has work goes first, so rows
// leave before more are made, and a new round starts only when no stage has any: that is all the
// back pressure there is.
#include "runtime/arrivals.h"
#include "runtime/checkpoint.h"
#include "runtime/eviction.h"
#include "runtime/memory.h"
#include "runtime/outputs.h"
#include "runtime/rejects.h"
#include "runtime/reload.h"
#include "runtime/reread.h"
#include "runtime/sink.h"
#include "runtime/stage.h"
#include "runtime/tables.h"
#include "runtime/timeouts.h"

enum {
    STAGE_STEPS_FOR_EACH_CALL = 16,
    FLUSH_INTERVAL_US = 200 * 1000, // while only files are read
};

void wr_network_fail(wr_network *network, wr_node *head, const wr_error *err) {
    const wr_status earlier = network->failure.status;
    // A bad row further down came from rows before the one that failed above it.
    if (earlier != WR_OK && earlier != WR_BAD_ROW && earlier != WR_CANCELLED) return;
    if (earlier == WR_BAD_ROW && err->status == WR_BAD_ROW && head == network->failed) return;
    network->failure = *err;
    network->failed = head;
    if (earlier == WR_BAD_ROW) network->failed_twice = true;
}

static bool must_stop(const wr_network *network) {
    return wr_network_has_failed(network) && network->failure.status != WR_BAD_ROW;
}

// After a bad row, only the stages below it go on.
static wr_node *next_stage(const wr_network *network) {
    for (size_t i = network->nodes.count; i-- && !must_stop(network);) {
        wr_node *node = network->nodes.items[i];
        if (node == network->failed) break;
        if (node->live && wr_stage_has_work(node)) return node;
    }
    return NULL;
}

// Returns whether the stages have more to do.
static bool step_stages(wr_network *network) {
    for (int steps = 0;; steps++) {
        wr_outputs_catch_up(network);
        wr_network_retire(network);
        wr_tables_share(network);
        if (network->evicts && !next_stage(network) && !wr_network_has_failed(network))
            wr_evictions_tell_time(network);
        wr_node *stage = next_stage(network);
        if (!stage && network->failed && !must_stop(network) && !network->failed->live &&
            !network->failed_twice) {
            network->failed = NULL; // a LIMIT was satisfied before the bad row
            network->failure.status = WR_OK;
            continue;
        }
        if (!stage) return false;
        if (steps == STAGE_STEPS_FOR_EACH_CALL || network->results.count) return true;
        wr_stage_step(network, stage);
    }
}

static void flush(wr_network *network) {
    bool due = wr_network_clock_us(network) - network->flushed_at_us >= FLUSH_INTERVAL_US;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_node *node = network->nodes.items[i];
        due |= node->live && node->source &&
               (wr_source_is_live(node->source) || wr_pace_is_set(&node->source->pace));
    }
    if (!due) return;
    wr_error err;
    if (network->rejects.file.system && wr_output_flush(&network->rejects.file, &err) != WR_OK)
        wr_network_fail(network, NULL, &err);
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node *node = network->nodes.items[i];
        if (node->live && node->sink && wr_sink_flush(node->sink, &err) != WR_OK)
            wr_network_fail(network, node, &err);
    }
    network->flushed_at_us = wr_network_clock_us(network);
    wr_network_retire(network);
}

static bool is_cancelled(const wr_network *network) {
    return atomic_load(&network->config.connect->waker->cancelled);
}

static bool has_live_sink(const wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        if (network->nodes.items[i]->live) return true; // or it would have been retired
    }
    return false;
}

static bool is_over(const wr_network *network) {
    return wr_network_has_failed(network) || is_cancelled(network) || !has_live_sink(network) ||
           wr_has_read_enough(network) || wr_arrivals_are_over(network);
}

static void finish(wr_network *network) {
    wr_checkpoints_finish(network);
    if (!wr_network_has_failed(network) && has_live_sink(network) && is_cancelled(network))
        wr_error_set(&network->failure, WR_CANCELLED, "cancelled");
    if (network->failure.status == WR_NO_MEMORY)
        wr_network_explain_memory(network, &network->failure);
    wr_network_close_all(network);
    wr_rejects_sum_up(network);
    wr_evictions_sum_up(network);
    network->finished = true;
}

static wr_network_state step(wr_network *network, int64_t timeout_us) {
    wr_network_mind_limit(network);
    bool worked = next_stage(network) != NULL;
    if (!worked && !is_over(network)) {
        if (network->rounds == 0) flush(network); // the header, for whoever is waiting for it
        wr_checkpoints_before_round(network);
        wr_rejects_end_stream_if_last(network);
        wr_tables_hold_back(network);
        timeout_us = wr_reloads_limit_wait(network, wr_outputs_limit_wait(network, timeout_us));
        timeout_us =
            wr_timeouts_limit_wait(network, wr_checkpoints_limit_wait(network, timeout_us));
        if (!is_over(network)) wr_arrivals_wait(network, timeout_us);
        if (!is_over(network)) wr_reloads_work(network);
        wr_source *source = is_over(network) ? NULL : wr_arrivals_choose(network);
        if (source) wr_source_round(source);
        network->steps += source != NULL;
        if (!is_over(network)) wr_timeouts_tell_time(network);
        worked = source || next_stage(network);
    }
    const bool more = step_stages(network);
    wr_rejects_warn(network);
    flush(network);
    if (more || network->results.count) return WR_NETWORK_BUSY;
    if (!is_over(network)) return worked ? WR_NETWORK_BUSY : WR_NETWORK_WAITING;
    finish(network);
    return WR_NETWORK_DONE;
}

static wr_status outcome(const wr_network *network, wr_error *err) {
    if (!network->finished || !wr_network_has_failed(network)) return WR_OK;
    *err = network->failure;
    return err->status;
}

wr_status wr_network_step(wr_network *network, int64_t timeout_us, wr_network_state *state,
                          wr_error *err) {
    if (network->results_taken) wr_network_release_results(network);
    *state = network->finished        ? WR_NETWORK_DONE
             : network->results.count ? WR_NETWORK_BUSY
                                      : step(network, timeout_us);
    return outcome(network, err);
}

bool wr_network_is_quiet(const wr_network *network) {
    return !next_stage(network) && (network->results_taken || !network->results.count) &&
           !wr_network_has_failed(network) && !wr_arrivals_have_batches(network);
}

bool wr_network_is_drained(const wr_network *network) {
    return wr_network_is_quiet(network) && !wr_arrivals_have_text(network);
}

void wr_network_keep(wr_network *network, bool at_once) {
    if (!network->checkpoints || network->finished) return;
    if (at_once) {
        wr_checkpoint_now(network);
    } else {
        wr_checkpoints_before_round(network);
    }
}

bool wr_network_is_finished(const wr_network *network) {
    return network->finished;
}

wr_status wr_network_checkpoint(wr_network *network, bool *is_taken, wr_error *err) {
    if (network->results_taken) wr_network_release_results(network);
    while (!network->finished && !network->results.count &&
           (next_stage(network) || is_over(network) || wr_is_rereading(network) ||
            wr_arrivals_have_pushed_rows(network)))
        step(network, 0);
    *is_taken = network->results.count == 0;
    if (*is_taken && !network->finished) wr_checkpoint_now(network);
    if (*is_taken && !network->finished && is_over(network)) finish(network);
    return outcome(network, err);
}
