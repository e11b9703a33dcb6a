// Commits: gathering their records, and taking turns. Whoever finds that nobody leads takes the
// commits that wait as its group. The lead is never handed to a sleeping thread, since on a busy
// machine the disk would be idle until that was scheduled.
#include "store/journal_parts.h"

#include <semaphore.h>

enum { CHUNK_BYTES_MAX = 256 << 10, RECORD_BYTES_MAX = INT32_MAX };

typedef struct wr_journal_turn {
    struct wr_journal_turn *next;
    wr_pending_records *parts; // NULL if it leads for another purpose
    bool is_alone;
    sem_t woken;              // once for each call, and once when another has done it
    bool is_called, is_taken; // to see if it may lead; into a group. Under `queue_lock`
    wr_status status;
    wr_error *err;
} turn;

// ---- Pending records

static char *reserve(wr_budget *budget, wr_pending_records *part, size_t size) {
    if (!part->last || part->last->capacity - part->last->size < size) {
        const size_t capacity = WR_MAX(size, WR_MIN(part->frame.size, CHUNK_BYTES_MAX));
        wr_record_chunk *chunk = wr_alloc(budget, sizeof *chunk + capacity);
        if (!chunk) return NULL;
        *chunk = (wr_record_chunk){.capacity = capacity};
        *(part->last ? &part->last->next : &part->first) = chunk;
        part->last = chunk;
    }
    part->last->size += size;
    return part->last->bytes + part->last->size - size;
}

static bool add_record(wr_budget *budget, wr_pending_records *part, wr_journal_record record) {
    if (record.bytes.size > RECORD_BYTES_MAX || part->frame.count == UINT32_MAX) return false;
    const size_t span = wr_record_span(record.bytes.size);
    char *at = reserve(budget, part, span);
    if (!at) return false;
    wr_record_head head = {0, record.time, (uint32_t)record.bytes.size, record.rows, record.kind};
    memset(at + span - WR_JOURNAL_ALIGNMENT, 0, WR_JOURNAL_ALIGNMENT);
    memcpy(at, &head, sizeof head);
    if (record.bytes.size) memcpy(at + sizeof head, record.bytes.data, record.bytes.size);
    head.checksum = wr_journal_checksum(at, span);
    memcpy(at, &head.checksum, sizeof head.checksum);

    part->frame.count++;
    part->frame.size += span;
    part->frame.rows += record.rows;
    part->frame.chain = wr_journal_chain(part->frame.chain, head.checksum);
    part->largest_time = WR_MAX(part->largest_time, record.time);
    return true;
}

bool wr_commit_add(wr_commit *commit, wr_journal_log *log, wr_journal_record record) {
    wr_pending_records *part = commit->records;
    while (part && part->log != log) part = part->next;
    const bool is_new = !part;
    if (is_new) {
        part = wr_alloc(commit->budget, sizeof *part);
        if (!part) return false;
        *part =
            (wr_pending_records){.next = commit->records, .log = log, .largest_time = INT64_MIN};
    }
    if (!add_record(commit->budget, part, record)) {
        if (is_new) wr_free(commit->budget, part, sizeof *part);
        return false;
    }
    if (is_new) {
        wr_journal_keep_log(log);
        commit->records = part;
    }
    commit->size += wr_record_span(record.bytes.size);
    return true;
}

void wr_commit_clear(wr_commit *commit) {
    while (commit->records) {
        wr_pending_records *part = commit->records;
        commit->records = part->next;
        while (part->first) {
            wr_record_chunk *chunk = part->first;
            part->first = chunk->next;
            wr_free(commit->budget, chunk, sizeof *chunk + chunk->capacity);
        }
        wr_journal_discard_draft(part);
        wr_journal_release_log(part->log);
        wr_free(commit->budget, part, sizeof *part);
    }
    commit->size = 0;
}

// ---- Turns

// Under `queue_lock`. If it may lead, takes its group out of the queue, and gives the first of it.
static turn *try_to_lead(wr_journal *journal, turn *own) {
    turn *first = journal->first_turn, *last = first;
    if (journal->is_led || own->is_taken || (own != first && journal->lone_turns)) return NULL;
    for (; !first->is_alone && last->next && !last->next->is_alone; last = last->next)
        last->is_taken = true;
    last->is_taken = journal->is_led = true;
    journal->lone_turns -= first->is_alone;
    journal->first_turn = last->next;
    last->next = NULL;
    return first;
}

// Gives the group that it leads, or NULL once another has done it.
static turn *wait_for_turn(wr_journal *journal, turn *own) {
    (void)sem_init(&own->woken, 0, 0);
    pthread_mutex_lock(&journal->queue_lock);
    *(journal->first_turn ? &journal->last_turn->next : &journal->first_turn) = own;
    journal->last_turn = own;
    journal->lone_turns += own->is_alone;
    turn *group;
    while (!(group = try_to_lead(journal, own))) {
        pthread_mutex_unlock(&journal->queue_lock);
        while (sem_wait(&own->woken)) continue;
        pthread_mutex_lock(&journal->queue_lock);
        if (!own->is_called) break;
        own->is_called = false;
    }
    pthread_mutex_unlock(&journal->queue_lock);
    (void)sem_destroy(&own->woken);
    return group;
}

// One that is called cannot leave before it has been woken for that.
static void give_up_lead(wr_journal *journal) {
    pthread_mutex_lock(&journal->queue_lock);
    journal->is_led = false;
    turn *next = journal->first_turn;
    const bool calls = next && !next->is_called;
    if (calls) next->is_called = true;
    pthread_mutex_unlock(&journal->queue_lock);
    if (calls) (void)sem_post(&next->woken);
}

wr_status wr_journal_lead(wr_journal *journal, wr_leader_act *act, void *context, wr_error *err) {
    turn own = {.is_alone = true};
    (void)wait_for_turn(journal, &own);
    const wr_status status = act(journal, context, err);
    give_up_lead(journal);
    return status;
}

// ---- Groups

// Under `lock`.
static int64_t read_clock(wr_journal *journal) {
    const int64_t now_us = journal->system->wall_clock_us(journal->system);
    if (!journal->clock_is_stopped) journal->clock_us = WR_MAX(journal->clock_us, now_us);
    return journal->clock_us;
}

int64_t wr_journal_clock_us(wr_journal *journal) {
    pthread_mutex_lock(&journal->lock);
    const int64_t now_us = read_clock(journal);
    pthread_mutex_unlock(&journal->lock);
    return now_us;
}

static int64_t hold_clock(wr_journal *journal, bool is_stopped) {
    pthread_mutex_lock(&journal->lock);
    const int64_t now_us = read_clock(journal);
    journal->clock_is_stopped = is_stopped;
    pthread_mutex_unlock(&journal->lock);
    return now_us;
}

static wr_status refuse_dropped(wr_journal *journal, turn *first, const turn *end, wr_error *err) {
    bool is_dropped = false;
    pthread_mutex_lock(&journal->lock);
    for (turn *one = first; one != end; one = one->next) {
        for (wr_pending_records *part = one->parts; part; part = part->next)
            is_dropped |= part->log->is_dropped;
    }
    pthread_mutex_unlock(&journal->lock);
    if (!is_dropped) return WR_OK;
    return WR_FAIL_AS(err, WR_FAILED, "42P01", "a relation was dropped while it was being written");
}

static wr_status commit_group(wr_journal *journal, turn *first, const turn *end, wr_error *err) {
    WR_TRY(refuse_dropped(journal, first, end, err));
    WR_TRY(wr_journal_repair(journal, err));
    wr_journal_marker after = wr_journal_marker_now(journal);
    after.settled_at_us = hold_clock(journal, true);
    const uint64_t settled = after.settled;
    for (turn *one = first; one != end; one = one->next) {
        after.settled++;
        for (wr_pending_records *part = one->parts; part; part = part->next) {
            part->frame.flags = one->parts->next ? WR_FRAME_AWAITS_MARKER : 0;
            part->frame.commit = after.settled;
            part->frame.settled = settled;
            part->frame.committed_at_us = after.settled_at_us;
            wr_journal_add_to_group(part);
        }
    }
    const wr_status status = wr_journal_write_group(journal, after, err);
    (void)hold_clock(journal, false);
    return status;
}

static void wake_readers(const turn *one) {
    if (one->status != WR_OK) return;
    for (wr_pending_records *part = one->parts; part; part = part->next) {
        if (part->frame.flags & WR_FRAME_STARTS_GROUP) wr_log_wake_readers(part->log);
    }
}

static void lead_group(wr_journal *journal, turn *group, const turn *own) {
    group->status = commit_group(journal, group, NULL, group->err);
    // One commit may be to blame, so each tries alone. A draft does not survive a try, but is
    // never in company.
    if (group->status != WR_OK && group->next) {
        for (turn *one = group; one; one = one->next)
            one->status = commit_group(journal, one, one->next, one->err);
    }
    give_up_lead(journal);
    for (turn *one = group, *next; one; one = next) {
        next = one->next;
        wake_readers(one);
        if (one != own) (void)sem_post(&one->woken);
    }
}

wr_status wr_journal_commit(wr_journal *journal, wr_commit *commit, uint64_t *number,
                            wr_error *err) {
    turn own = {.parts = commit->records, .err = err};
    for (wr_pending_records *part = own.parts; part && own.status == WR_OK; part = part->next) {
        if (part->frame.size < WR_DRAFT_BYTES_MIN) continue;
        own.is_alone = true;
        own.status = wr_journal_write_draft(part, err);
    }
    if (own.parts && own.status == WR_OK) {
        turn *group = wait_for_turn(journal, &own);
        if (group) lead_group(journal, group, &own);
    }
    if (number && own.status == WR_OK)
        *number = own.parts ? own.parts->frame.commit : journal->last_commit;
    wr_commit_clear(commit);
    return own.status;
}
