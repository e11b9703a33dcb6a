// The writer's thread, and the queue by which blocks, dropped receipts and commits reach it. A job
// is a copy, charged to the folder's pool, so it depends on nothing that its sender owns.
#include "store/folder_parts.h"

#include <signal.h>

enum { QUEUE_BYTES_MAX = 32 << 20, QUEUE_SHARE_OF_LIMIT = 16, DROPS_PER_JOB = 8192 };

typedef enum { JOB_BLOCK, JOB_DROPS, JOB_COMMIT } job_type;

typedef struct wr_folder_job {
    struct wr_folder_job *next;
    job_type type;
    wr_log_record record; // this and the next: for a block
    uint64_t number;
    wr_queued_commit commit; // this and the next: for a commit
    wr_arena arena;
    size_t size;
    uint64_t data[]; // a block's entries, or receipts
} job;

static job *new_job(wr_folder *folder, job_type type, const void *data, size_t size) {
    job *made = wr_alloc(folder->place.pool->budget, sizeof *made + size);
    if (!made) return NULL;
    *made = (job){.type = type, .arena = {.pool = folder->place.pool}, .size = size};
    if (size) memcpy(made->data, data, size);
    return made;
}

static void free_job(wr_folder *folder, job *done) {
    wr_arena_clear(&done->arena);
    wr_free(folder->place.pool->budget, done, sizeof *done + done->size);
}

static wr_status do_job(wr_folder *folder, const job *todo, wr_folder_counts *counts,
                        wr_error *err) {
    switch (todo->type) {
    case JOB_BLOCK:
        return wr_folder_write_block(folder, todo->record, todo->number,
                                     (wr_str){(const char *)todo->data, todo->size}, err);
    case JOB_COMMIT: return wr_folder_write_commit(folder, &todo->commit, counts, err);
    case JOB_DROPS: break;
    }
    WR_TRY(wr_folder_scan(folder, err));
    for (size_t i = 0; i < todo->size / sizeof(wr_receipt); i++)
        (void)wr_directory_drop(&folder->log.directory, todo->data[i]); // its owner may have gone
    return WR_OK;
}

// Called with the lock, which only the writer's own thread lets go meanwhile.
static void take_job(wr_folder *folder) {
    wr_folder_queue *queue = &folder->queue;
    job *todo = queue->first;
    queue->first = todo->next;
    const bool is_wanted =
        queue->failure.status == WR_OK && (!queue->is_closing || queue->unwritten_commits);
    const bool has_thread = queue->has_thread, is_commit = todo->type == JOB_COMMIT;
    const size_t size = sizeof *todo + todo->size;
    wr_folder_counts counts = queue->counts;

    if (has_thread) pthread_mutex_unlock(&queue->lock);
    wr_error err;
    const wr_status status = is_wanted ? do_job(folder, todo, &counts, &err) : WR_OK;
    free_job(folder, todo);
    if (has_thread) pthread_mutex_lock(&queue->lock);

    if (status != WR_OK && queue->failure.status == WR_OK) queue->failure = err;
    queue->counts = counts;
    queue->bytes -= size;
    queue->unwritten_commits -= is_commit;
    pthread_cond_broadcast(&queue->changed);
}

static void *serve(void *context) {
    wr_folder *folder = context;
    wr_folder_queue *queue = &folder->queue;
    pthread_mutex_lock(&queue->lock);
    while (queue->first || !queue->is_closing) {
        if (queue->first) {
            take_job(folder);
        } else {
            pthread_cond_wait(&queue->changed, &queue->lock);
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

// Signals are for the host program's threads.
static bool start_thread(wr_folder *folder) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&folder->queue.thread, NULL, serve, folder) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void wr_folder_stop_writer(wr_folder *folder) {
    wr_folder_queue *queue = &folder->queue;
    pthread_mutex_lock(&queue->lock);
    queue->is_closing = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    if (queue->has_thread) pthread_join(queue->thread, NULL);
}

static size_t queue_limit(const wr_budget *budget) {
    size_t limit = QUEUE_BYTES_MAX;
    for (; budget; budget = budget->parent) {
        if (budget->limit) limit = WR_MIN(limit, budget->limit / QUEUE_SHARE_OF_LIMIT);
    }
    return limit;
}

// Lets go of the lock.
static wr_status report_failure(wr_folder_queue *queue, wr_error *err) {
    const wr_status status = queue->failure.status;
    if (status != WR_OK) *err = queue->failure;
    pthread_mutex_unlock(&queue->lock);
    return status;
}

// NULL stands for a job that could not be made. No checkpoint would be whole without it.
static wr_status submit(wr_folder *folder, job *todo, wr_error *err) {
    assert(folder->file >= 0);
    wr_folder_queue *queue = &folder->queue;
    const size_t limit = queue_limit(folder->place.pool->budget);
    pthread_mutex_lock(&queue->lock);
    if (!todo) {
        if (queue->failure.status == WR_OK) (void)wr_error_no_memory(&queue->failure);
        return report_failure(queue, err);
    }
    while (todo->type != JOB_COMMIT && queue->bytes && queue->bytes + todo->size > limit)
        pthread_cond_wait(&queue->changed, &queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = todo;
    queue->last = todo;
    queue->bytes += sizeof *todo + todo->size;
    queue->unwritten_commits += todo->type == JOB_COMMIT;
    if (!queue->has_thread) queue->has_thread = start_thread(folder);
    if (!queue->has_thread) take_job(folder);
    pthread_cond_broadcast(&queue->changed);
    return report_failure(queue, err);
}

wr_status wr_folder_append(wr_folder *folder, uint64_t owner, wr_entry_block *block,
                           wr_error *err) {
    assert(owner);
    job *todo = new_job(folder, JOB_BLOCK, block->bytes.data, block->bytes.size);
    wr_buffer_free(&block->bytes);
    if (todo) {
        todo->number = block->number;
        todo->record = (wr_log_record){.owner = owner,
                                       .kind = block->kind,
                                       .least_group = block->least_group,
                                       .greatest_group = block->greatest_group};
    }
    return submit(folder, todo, err);
}

wr_status wr_folder_drop(wr_folder *folder, wr_ledger *ledger, wr_error *err) {
    wr_status status = ledger->failed ? submit(folder, NULL, err) : WR_OK;
    for (size_t at = 0; at < ledger->dropped.count && status == WR_OK; at += DROPS_PER_JOB) {
        const size_t size = WR_MIN(ledger->dropped.count - at, DROPS_PER_JOB) * sizeof(wr_receipt);
        status = submit(folder, new_job(folder, JOB_DROPS, ledger->dropped.items + at, size), err);
    }
    WR_ARRAY_FREE(ledger->budget, &ledger->dropped);
    return status;
}

static bool copy_commit(job *todo, const wr_manifest *manifest, const wr_file_to_sync *files,
                        size_t file_count) {
    wr_saved_node *nodes = wr_manifest_copy_nodes(manifest, &todo->arena);
    wr_file_to_sync *copies = WR_NEW(&todo->arena, wr_file_to_sync, file_count);
    if (!nodes || !copies) return false;
    for (size_t i = 0; i < file_count; i++) {
        copies[i].file = files[i].file;
        copies[i].name = wr_arena_text(&todo->arena, wr_str_of(files[i].name));
        if (!copies[i].name) return false;
    }
    todo->commit = (wr_queued_commit){*manifest, nodes, copies, file_count};
    todo->commit.manifest.nodes = nodes;
    return true;
}

wr_status wr_folder_commit(wr_folder *folder, const wr_manifest *manifest,
                           const wr_file_to_sync *files, size_t file_count, wr_error *err) {
    job *todo = new_job(folder, JOB_COMMIT, NULL, 0);
    if (todo && !copy_commit(todo, manifest, files, file_count)) {
        free_job(folder, todo);
        todo = NULL;
    }
    return submit(folder, todo, err);
}

bool wr_folder_is_writing(wr_folder *folder) {
    pthread_mutex_lock(&folder->queue.lock);
    const bool is_writing = folder->queue.unwritten_commits > 0;
    pthread_mutex_unlock(&folder->queue.lock);
    return is_writing;
}

wr_status wr_folder_wait(wr_folder *folder, wr_error *err) {
    wr_folder_queue *queue = &folder->queue;
    pthread_mutex_lock(&queue->lock);
    while (queue->unwritten_commits) pthread_cond_wait(&queue->changed, &queue->lock);
    return report_failure(queue, err);
}

wr_folder_counts wr_folder_counts_of(wr_folder *folder) {
    pthread_mutex_lock(&folder->queue.lock);
    const wr_folder_counts counts = folder->queue.counts;
    pthread_mutex_unlock(&folder->queue.lock);
    return counts;
}
