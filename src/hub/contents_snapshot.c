#include "hub/contents_draft.h"

enum { BATCH_BYTES_MAX = 1024 * 1024 };

struct wr_snapshot {
    wr_contents *contents;
    wr_generation *rows;
    const wr_stored_row *only; // comes before the walk; or NULL
    wr_row_walk walk;
    uint64_t commit;
};

static wr_snapshot *make(wr_contents *contents) {
    wr_snapshot *snapshot = wr_alloc(&contents->budget, sizeof *snapshot);
    if (snapshot) *snapshot = (wr_snapshot){.contents = wr_contents_retain(contents)};
    return snapshot;
}

static void aim(wr_snapshot *snapshot, uint64_t count, uint64_t version) {
    snapshot->rows = wr_generation_retain(snapshot->contents->rows);
    snapshot->walk = (wr_row_walk){snapshot->rows->first, 0, count, version};
    snapshot->commit = snapshot->contents->now.commit;
}

wr_status wr_snapshot_take(wr_contents *contents, void (*wake)(void *context), void *context,
                           wr_journal_reader **changes, wr_snapshot **out, wr_error *err) {
    wr_snapshot *snapshot = *out = make(contents);
    if (!snapshot) return wr_error_no_memory(err);
    pthread_mutex_lock(&contents->lock);
    aim(snapshot, contents->now.count, contents->now.version);
    const wr_status status = changes ? wr_journal_reader_open(contents->log, contents->place, wake,
                                                              context, changes, err)
                                     : WR_OK;
    pthread_mutex_unlock(&contents->lock);
    if (status == WR_OK) return WR_OK;
    wr_snapshot_close(snapshot);
    *out = NULL;
    return status;
}

// A commit is in the log a moment before its writer accepts it.
static void lock_once_settled(wr_contents *contents) {
    const uint64_t end = wr_journal_extent_of(contents->log).end;
    pthread_mutex_lock(&contents->lock);
    while (contents->is_staged && contents->place < end)
        pthread_cond_wait(&contents->settled, &contents->lock);
}

// Goes back no more than `depth` versions.
static wr_contents_version find_version(const wr_contents *contents, uint64_t commit,
                                        size_t depth) {
    wr_contents_version found = contents->now;
    for (size_t back = 1; found.commit > commit && back <= depth; back++)
        found = contents->earlier.items[contents->earlier.count - back];
    return found;
}

bool wr_contents_is_as_of(wr_contents *contents, uint64_t had, uint64_t commit) {
    lock_once_settled(contents);
    const bool is = had > commit
                        ? find_version(contents, commit, contents->readable).commit > commit
                        : find_version(contents, commit, contents->earlier.count).commit == had;
    pthread_mutex_unlock(&contents->lock);
    return is;
}

uint64_t wr_contents_change_after(wr_contents *contents, uint64_t commit) {
    lock_once_settled(contents);
    uint64_t first = contents->now.commit;
    for (size_t i = contents->earlier.count; i-- && contents->earlier.items[i].commit > commit;)
        first = contents->earlier.items[i].commit;
    pthread_mutex_unlock(&contents->lock);
    return first;
}

wr_status wr_snapshot_take_as_of(wr_contents *contents, uint64_t commit, wr_snapshot **out,
                                 wr_error *err) {
    if (!(*out = make(contents))) return wr_error_no_memory(err);
    lock_once_settled(contents);
    const wr_contents_version found = find_version(contents, commit, contents->readable);
    aim(*out, found.count, found.version);
    (*out)->commit = found.commit;
    pthread_mutex_unlock(&contents->lock);
    return WR_OK;
}

wr_status wr_snapshot_of_draft(wr_contents *contents, wr_snapshot **out, wr_error *err) {
    if (!(*out = make(contents))) return wr_error_no_memory(err);
    // What the draft removes from now on has a later version.
    aim(*out, contents->rows->count, contents->draft_version++);
    return WR_OK;
}

wr_status wr_snapshot_of_row(wr_contents *contents, const wr_stored_row *row, wr_snapshot **out,
                             wr_error *err) {
    if (!(*out = make(contents))) return wr_error_no_memory(err);
    aim(*out, 0, 0);
    (*out)->only = row;
    return WR_OK;
}

void wr_snapshot_close(wr_snapshot *snapshot) {
    if (!snapshot) return;
    wr_contents *contents = snapshot->contents;
    wr_generation_release(snapshot->rows);
    wr_free(&contents->budget, snapshot, sizeof *snapshot);
    wr_contents_release(contents);
}

uint64_t wr_snapshot_commit(const wr_snapshot *snapshot) {
    return snapshot->commit;
}

wr_status wr_snapshot_next(wr_snapshot *snapshot, wr_pool *pool, uint32_t most, uint32_t spare,
                           wr_batch **out, wr_error *err) {
    const char *rows[WR_BATCH_ROWS_MAX];
    uint32_t count = 0;
    if (snapshot->only) rows[count++] = snapshot->only->bytes;
    snapshot->only = NULL;
    for (size_t bytes = 0; count < WR_MIN(most, WR_BATCH_ROWS_MAX) && bytes < BATCH_BYTES_MAX;) {
        const wr_stored_row *row = wr_row_walk_next(&snapshot->walk);
        if (!row) break;
        rows[count++] = row->bytes;
        bytes += row->size;
    }
    *out = count ? wr_contents_decode(snapshot->contents, rows, count, spare, pool) : NULL;
    return count && !*out ? wr_error_no_memory(err) : WR_OK;
}
