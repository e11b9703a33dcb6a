// When checkpoints are taken, and when a run has read as much as it was asked to.
#include "runtime/checkpoint_parts.h"
#include "runtime/reread.h"
#include "runtime/source.h"

enum {
    WRITER_POLL_US = 20 * 1000,

    // However much there is to save, the rounds get this many times as long as saving took.
    WORK_FOR_EACH_PAUSE = 3,
};

uint64_t wr_rows_read(const wr_network *network) {
    return wr_network_counts(network).rows_in - network->rows_before;
}

bool wr_has_read_enough(const wr_network *network) {
    const uint64_t most = network->config.restarts.stop_after_rows;
    return most != UINT64_MAX && wr_rows_read(network) >= most;
}

static bool waits_for_writer(const wr_restart_policy *restarts) {
    return restarts->checkpoint_every_rows || restarts->checkpoint_every_us == 0;
}

static bool may_take(const wr_network *network) {
    wr_keeper *keeper = network->config.keeper;
    return network->checkpoints && !network->checkpoints->are_forgone &&
           !wr_is_rereading(network) && (!keeper || keeper->allows(keeper));
}

static bool has_news(const wr_network *network) {
    return network->checkpoints->is_first || network->checkpoints->steps_saved != network->steps;
}

static bool is_due(const wr_network *network) {
    const wr_checkpoints *checkpoints = network->checkpoints;
    if (checkpoints->is_first || !has_news(network)) return checkpoints->is_first;
    if (network->config.restarts.checkpoint_every_rows)
        return wr_rows_read(network) >= checkpoints->due_at_rows;
    return wr_network_clock_us(network) >= checkpoints->due_us;
}

static bool await_writer(wr_network *network) {
    wr_error err;
    network->checkpoints->is_writing = false;
    wr_keeper *keeper = network->checkpoints->owes_keeper ? network->config.keeper : NULL;
    network->checkpoints->owes_keeper = false;
    if (wr_folder_wait(network->config.folder, &err) == WR_OK &&
        (!keeper || keeper->confirm(keeper, &err) == WR_OK))
        return true;
    wr_network_fail(network, NULL, &err);
    return false;
}

static void take(wr_network *network, bool is_last) {
    wr_checkpoints *checkpoints = network->checkpoints;
    const wr_restart_policy *restarts = &network->config.restarts;
    if (!await_writer(network)) return;
    const int64_t began_us = wr_network_clock_us(network);
    wr_error err;
    if (wr_checkpoint_take(network, is_last, &err) != WR_OK) wr_network_fail(network, NULL, &err);
    const int64_t now_us = wr_network_clock_us(network);
    const int64_t rest_us =
        waits_for_writer(restarts) ? 0 : (now_us - began_us) * WORK_FOR_EACH_PAUSE;
    checkpoints->due_us =
        WR_MAX(wr_add_clamped(began_us, restarts->checkpoint_every_us), now_us + rest_us);
    checkpoints->due_at_rows = wr_rows_read(network) + restarts->checkpoint_every_rows;
    checkpoints->steps_saved = network->steps;
    checkpoints->is_first = false;
    checkpoints->is_writing = true;
}

static void allow_rows(wr_network *network) {
    const wr_restart_policy *restarts = &network->config.restarts;
    uint64_t until = restarts->stop_after_rows;
    if (network->checkpoints && restarts->checkpoint_every_rows)
        until = WR_MIN(until, network->checkpoints->due_at_rows);
    if (until == UINT64_MAX || wr_is_rereading(network)) return; // those rows do not count
    const uint64_t read = wr_rows_read(network);
    network->row_allowance = until > read ? until - read : 1;
}

void wr_checkpoints_before_round(wr_network *network) {
    wr_checkpoints *checkpoints = network->checkpoints;
    if (checkpoints && checkpoints->is_writing && !wr_folder_is_writing(network->config.folder) &&
        !await_writer(network))
        return;
    if (may_take(network) && is_due(network) &&
        (!checkpoints->is_writing || waits_for_writer(&network->config.restarts)))
        take(network, false);
    allow_rows(network);
}

int64_t wr_checkpoints_limit_wait(const wr_network *network, int64_t timeout_us) {
    const wr_checkpoints *checkpoints = network->checkpoints;
    int64_t most_us = INT64_MAX;
    if (checkpoints && checkpoints->is_writing) {
        most_us = WRITER_POLL_US;
    } else if (may_take(network) && has_news(network) &&
               !network->config.restarts.checkpoint_every_rows) {
        most_us = WR_MAX(checkpoints->due_us - wr_network_clock_us(network), 0);
    }
    return most_us < (timeout_us < 0 ? INT64_MAX : timeout_us) ? most_us : timeout_us;
}

void wr_checkpoint_now(wr_network *network) {
    if (network->config.keeper ? may_take(network) : has_news(network)) take(network, false);
    await_writer(network);
}

static bool had_finished(const wr_network *network) {
    const wr_manifest *saved = wr_folder_manifest(network->config.folder);
    bool finished = saved && saved->is_last && network->checkpoints->is_first;
    for (size_t i = 0; finished && i < network->nodes.count; i++) {
        const wr_saved_node *node = network->nodes.items[i]->plan.saved;
        finished = network->nodes.items[i]->sink || (node && node->ended);
    }
    return finished && saved->node_count == network->nodes.count + 1;
}

void wr_checkpoints_finish(wr_network *network) {
    if (!network->checkpoints) return;
    if (!wr_network_has_failed(network) && may_take(network) && !had_finished(network))
        take(network, true);
    await_writer(network);
}

void wr_network_forgo_checkpoints(wr_network *network) {
    if (network->checkpoints) network->checkpoints->are_forgone = true;
}
