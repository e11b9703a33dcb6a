#include "runtime/task.h"

#include "runtime/flow.h"
#include "runtime/memory.h"
#include "runtime/rejects.h"
#include "runtime/sink.h"
#include "runtime/source.h"
#include "runtime/stage.h"

// A task keeps its text's memory for the next step, unless one step needed much more than usual.
enum { TEXT_KEPT_MAX = 4 << 20 };

// After a step's own tasks come one for each seat, for ticks, and the stepping thread's.
static uint32_t all_tasks(const wr_network *network) {
    return network->task_capacity + network->config.threads + 1;
}

bool wr_tasks_create(wr_network *network, uint32_t most_for_a_step) {
    network->task_capacity = most_for_a_step;
    network->tasks =
        wr_alloc_zeroed(wr_network_budget(network), all_tasks(network) * sizeof(wr_task));
    return network->tasks != NULL;
}

// Together they keep at most a quarter of the memory limit.
static size_t text_kept_max(const wr_network *network) {
    const size_t limit = wr_budget_limit(wr_network_budget(network));
    return limit ? WR_MIN(limit / 4 / all_tasks(network), TEXT_KEPT_MAX) : TEXT_KEPT_MAX;
}

static void discard_deliveries(wr_task *task) {
    for (size_t i = 0; i < task->deliveries.count; i++) {
        wr_batch_release(task->deliveries.items[i].batch);
        wr_piece_free(task->deliveries.items[i].piece);
    }
    task->network->text_waiting -= task->text_counted;
    task->deliveries.count = task->text.size = task->text_counted = 0;
}

static void discard_output(wr_task *task) {
    discard_deliveries(task);
    task->tallies.count = task->reject_lines.size = task->streamed_lines.size = 0;
    if (task->text.capacity > text_kept_max(task->network)) wr_buffer_free(&task->text);
}

void wr_tasks_destroy(wr_network *network) {
    wr_budget *budget = wr_network_budget(network);
    for (uint32_t i = 0; network->tasks && i < all_tasks(network); i++) {
        wr_task *task = &network->tasks[i];
        if (!task->network) continue;
        WR_ARRAY_FREE(budget, &task->deliveries);
        WR_ARRAY_FREE(budget, &task->tallies);
        wr_buffer_free(&task->text);
        wr_buffer_free(&task->reject_lines);
        wr_buffer_free(&task->streamed_lines);
    }
    wr_free(budget, network->tasks, all_tasks(network) * sizeof(wr_task));
}

static wr_task *begin(wr_network *network, uint32_t index, uint32_t seat) {
    wr_task *task = &network->tasks[index];
    task->worker = (wr_worker){.pool = &network->seats[seat].pool,
                               .evaluator = network->seats[seat].evaluator,
                               .err = &task->error,
                               .now_us = network->now_us,
                               .batch_rows = network->config.batch_rows,
                               .refuse = wr_rejects_refuse};
    task->network = network;
    task->index = index;
    task->seat = seat;
    task->lane = WR_NONE;
    task->bytes_held = task->piece_bytes = 0;
    task->text.budget = task->reject_lines.budget = task->streamed_lines.budget =
        wr_network_budget(network);
    task->example_line = UINT64_MAX;
    task->error.status = WR_OK;
    task->stop_origin = NULL;
    return task;
}

wr_task *wr_task_between_steps(wr_network *network) {
    return begin(network, all_tasks(network) - 1, 0);
}

static wr_status deliver(wr_task *task, wr_error *err) {
    wr_network *network = task->network;
    network->bytes_delivered += task->text.size;
    for (size_t i = 0; i < task->deliveries.count; i++) {
        wr_delivery *delivery = &task->deliveries.items[i];
        WR_TRY(delivery->to->sink
                   ? wr_sink_accept(network, delivery, wr_buffer_str(&task->text), err)
                   : wr_stage_accept(network, delivery, err));
    }
    return WR_OK;
}

// A tick's output is committed even after a bad row, since it holds rows from before that one.
// Any from after it belong to windows that the watermark will now never close.
static bool wants_output(const wr_network *network, bool is_tick) {
    const wr_status failed = network->failure.status;
    return failed == WR_OK ||
           (failed == WR_BAD_ROW && (is_tick || network->failed != network->head));
}

static void commit(wr_task *task, bool is_tick) {
    wr_network *network = task->network;
    const wr_status stopped = task->error.status;
    const bool wanted = wants_output(network, is_tick);
    wr_error err;
    if (wanted && (stopped == WR_OK || stopped == WR_BAD_ROW)) {
        network->bytes_delivered +=
            task->bytes_held + task->reject_lines.size + task->streamed_lines.size;
        if (deliver(task, &err) != WR_OK || wr_rejects_commit(task, &err) != WR_OK)
            wr_network_fail(network, network->head, &err);
        if (network->head->source && !is_tick) wr_source_commit(network->head->source, task);
    }
    if (wanted && stopped != WR_OK) wr_network_fail(network, network->head, &task->error);
    discard_output(task);
}

// Whoever finishes the task that is next in order commits it and those done behind it, so one
// thread writes while the others go on working.
static void finish(wr_task *task) {
    wr_network *network = task->network;
    pthread_mutex_lock(&network->commit_lock);
    task->done = true;
    while (!network->committing && network->committed < network->task_count &&
           network->tasks[network->committed].done) {
        wr_task *next = &network->tasks[network->committed++];
        next->done = false;
        network->committing = true;
        pthread_mutex_unlock(&network->commit_lock);
        commit(next, false);
        pthread_mutex_lock(&network->commit_lock);
        network->committing = false;
    }
    pthread_cond_broadcast(&network->commits_paused);
    pthread_mutex_unlock(&network->commit_lock);
}

// Tasks are taken in order, so those before it are all running or done. Once they are committed,
// no other thread commits until this task is done.
static void await_turn(const wr_task *task) {
    wr_network *network = task->network;
    pthread_mutex_lock(&network->commit_lock);
    while (network->committing || network->committed < task->index)
        pthread_cond_wait(&network->commits_paused, &network->commit_lock);
    pthread_mutex_unlock(&network->commit_lock);
}

void wr_task_limit_text(wr_task *task) {
    wr_network *network = task->network;
    const size_t added = task->text.size - task->text_counted;
    if (added == 0 || task->index >= network->task_capacity) return;
    task->text_counted += added;
    if (atomic_fetch_add(&network->text_waiting, added) + added <= wr_room_for_output(network))
        return;
    await_turn(task);
    wr_error err;
    if (wants_output(network, false) && deliver(task, &err) != WR_OK)
        wr_network_fail(network, network->head, &err);
    discard_deliveries(task);
}

static void take_tasks(void *context, uint32_t seat) {
    wr_network *network = context;
    for (uint32_t index;
         (index = atomic_fetch_add(&network->next_task, 1)) < network->task_count;) {
        wr_task *task = begin(network, index, seat);
        network->run_task(task);
        finish(task);
    }
    wr_task *ticks = begin(network, network->task_capacity + seat, seat);
    wr_flow_tick(ticks);
    ticks->done = true;
}

void wr_tasks_run(wr_network *network, wr_node *head, uint32_t count, bool in_parallel,
                  void (*run)(wr_task *task)) {
    assert(count <= network->task_capacity);
    network->head = head;
    network->run_task = run;
    network->task_count = count;
    network->committed = 0;
    atomic_store(&network->next_task, 0);
    const uint32_t seats = in_parallel ? WR_MIN(count, network->config.threads) : 1;
    wr_workers_run(network->config.workers, seats, take_tasks, network);
    for (uint32_t seat = 0; seat < WR_MAX(seats, 1); seat++) {
        wr_task *ticks = &network->tasks[network->task_capacity + seat];
        if (ticks->done) commit(ticks, true);
        ticks->done = false;
    }
}
