#include "hub/idempotency.h"

#include "base/hash.h"
#include "hub/records_parts.h"

#include <time.h>

#define KEYS_LOG_BIT (UINT64_C(1) << 62)
#define LIFETIME_US WR_US_PER_DAY

typedef struct entry {
    wr_effect effect; // first, so that one is the other
    wr_idempotency *keys;
    const weir_session *pending_in; // NULL once it is committed
    struct entry *older, *newer, *next_in_bucket;
    int64_t time_us;
    wr_key_use use;
    size_t size;
    char text[];
} entry;

struct wr_idempotency {
    atomic_uint references;
    wr_budget *budget;
    wr_system *system;
    wr_journal_log *log;

    pthread_mutex_t lock;
    pthread_cond_t settled;
    entry *oldest, *newest; // their times never go down
    entry **buckets;
    size_t count, bucket_count;
};

// ---- The table, under the lock

// The link to the key's entry, or else the NULL that ends its bucket.
static entry **link_to(const wr_idempotency *keys, wr_str key) {
    entry **link = &keys->buckets[wr_hash_bytes(key) & (keys->bucket_count - 1)];
    while (*link && !wr_str_equal((wr_str){(*link)->text, (*link)->size}, key))
        link = &(*link)->next_in_bucket;
    return link;
}

static void forget(wr_idempotency *keys, entry *old) {
    *link_to(keys, (wr_str){old->text, old->size}) = old->next_in_bucket;
    if (keys->oldest == old) keys->oldest = old->newer;
    if (keys->newest == old) keys->newest = old->older;
    if (old->older) old->older->newer = old->newer;
    if (old->newer) old->newer->older = old->older;
    keys->count--;
    wr_free(keys->budget, old, sizeof *old + old->size);
}

// Returns the time.
static int64_t forget_old(wr_idempotency *keys) {
    const int64_t now_us = keys->system->wall_clock_us(keys->system);
    while (keys->oldest && !keys->oldest->pending_in &&
           (keys->count > WR_KEYS_KEPT || keys->oldest->time_us < now_us - LIFETIME_US))
        forget(keys, keys->oldest);
    return now_us;
}

static bool set_buckets(wr_idempotency *keys, size_t count) {
    entry **buckets = (entry **)wr_alloc_zeroed(keys->budget, count * sizeof(entry *));
    if (!buckets) return false;
    wr_free(keys->budget, (void *)keys->buckets, keys->bucket_count * sizeof(entry *));
    keys->buckets = buckets;
    keys->bucket_count = count;
    for (entry *at = keys->oldest; at; at = at->newer) {
        at->next_in_bucket = NULL;
        *link_to(keys, (wr_str){at->text, at->size}) = at;
    }
    return true;
}

static entry *add(wr_idempotency *keys, wr_str key, wr_key_use use, int64_t time_us) {
    if (keys->count == keys->bucket_count && !set_buckets(keys, 2 * keys->count)) return NULL;
    entry *added = wr_alloc(keys->budget, sizeof *added + key.size);
    if (!added) return NULL;
    if (keys->newest) time_us = WR_MAX(time_us, keys->newest->time_us);
    *added = (entry){
        .keys = keys, .older = keys->newest, .time_us = time_us, .use = use, .size = key.size};
    memcpy(added->text, key.data, key.size);
    *(keys->newest ? &keys->newest->newer : &keys->oldest) = added;
    keys->newest = *link_to(keys, key) = added;
    keys->count++;
    return added;
}

// ---- Life

static wr_status recall_record(wr_idempotency *keys, const wr_journal_record *record,
                               wr_error *err) {
    wr_cursor in = wr_cursor_of(record->bytes);
    const wr_str key = wr_get_bytes(&in);
    wr_key_use use = {.digest = wr_get_word(&in)};
    use.rows = wr_get_uint(&in);
    if (!wr_cursor_is_done(&in) || key.size > WR_KEY_BYTES_MAX) return wr_record_refuse(err);
    entry *earlier = *link_to(keys, key);
    if (earlier) forget(keys, earlier);
    if (!add(keys, key, use, record->time)) return wr_error_no_memory(err);
    (void)forget_old(keys);
    return WR_OK;
}

static wr_status read_log(wr_idempotency *keys, wr_error *err) {
    wr_journal_reader *reader;
    WR_TRY(wr_journal_reader_open(keys->log, wr_journal_extent_of(keys->log).first, NULL, NULL,
                                  &reader, err));
    wr_status status = WR_OK;
    for (bool found = true; status == WR_OK && found;) {
        wr_journal_record record;
        status = wr_journal_read(reader, &record, &found, err);
        if (status == WR_OK && found && record.kind == WR_RECORD_KEY)
            status = recall_record(keys, &record, err);
    }
    wr_journal_reader_close(reader);
    return status;
}

wr_status wr_idempotency_load(wr_hub *hub, uint64_t object_id, wr_idempotency **out,
                              wr_error *err) {
    enum { FIRST_BUCKETS = 8 };
    wr_idempotency *keys = *out = wr_alloc(&hub->engine->budget, sizeof *keys);
    if (!keys) return wr_error_no_memory(err);
    *keys = (wr_idempotency){.references = 1,
                             .budget = &hub->engine->budget,
                             .system = &hub->engine->system,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .settled = PTHREAD_COND_INITIALIZER};
    if (!set_buckets(keys, FIRST_BUCKETS)) return wr_error_no_memory(err);
    WR_TRY(wr_journal_take_log(hub->journal, object_id | KEYS_LOG_BIT, &keys->log, err));
    return read_log(keys, err);
}

wr_idempotency *wr_idempotency_retain(wr_idempotency *keys) {
    keys->references++;
    return keys;
}

void wr_idempotency_release(wr_idempotency *keys) {
    if (!keys || --keys->references) return;
    while (keys->oldest) forget(keys, keys->oldest);
    wr_journal_release_log(keys->log);
    pthread_cond_destroy(&keys->settled);
    pthread_mutex_destroy(&keys->lock);
    wr_free(keys->budget, (void *)keys->buckets, keys->bucket_count * sizeof(entry *));
    wr_free(keys->budget, keys, sizeof *keys);
}

void wr_idempotency_drop(wr_idempotency *keys) {
    if (keys->log) wr_journal_drop_log(keys->log);
}

wr_status wr_idempotency_trim(wr_idempotency *keys, wr_error *err) {
    pthread_mutex_lock(&keys->lock);
    const int64_t now_us = forget_old(keys);
    const int64_t from_us = keys->oldest ? keys->oldest->time_us : now_us - LIFETIME_US;
    const size_t count = keys->count;
    pthread_mutex_unlock(&keys->lock);
    const wr_journal_extent extent = wr_journal_extent_of(keys->log);
    if (extent.end - extent.first <= 2 * count) return WR_OK;
    uint64_t place;
    WR_TRY(wr_journal_seek(keys->log, from_us, &place, NULL, err));
    return wr_journal_trim(keys->log, place, err);
}

// ---- Use

bool wr_idempotency_recall(wr_idempotency *keys, wr_str key, wr_key_use *use) {
    pthread_mutex_lock(&keys->lock);
    (void)forget_old(keys);
    const entry *found = *link_to(keys, key);
    const bool is_committed = found && !found->pending_in;
    if (is_committed) *use = found->use;
    pthread_mutex_unlock(&keys->lock);
    return is_committed;
}

void wr_idempotency_wake(wr_idempotency *keys) {
    pthread_mutex_lock(&keys->lock);
    pthread_cond_broadcast(&keys->settled);
    pthread_mutex_unlock(&keys->lock);
}

static void settle(entry *claimed, bool is_committed) {
    wr_idempotency *keys = claimed->keys;
    pthread_mutex_lock(&keys->lock);
    claimed->pending_in = NULL;
    if (!is_committed) forget(keys, claimed);
    pthread_cond_broadcast(&keys->settled);
    pthread_mutex_unlock(&keys->lock);
    wr_idempotency_release(keys);
}

static void keep_claim(wr_effect *effect, uint64_t commit) {
    (void)commit;
    settle((entry *)effect, true);
}

static void give_up_claim(wr_effect *effect) {
    settle((entry *)effect, false);
}

// A session that holds something must not wait, or two might wait for each other.
static wr_status wait_for_other(wr_idempotency *keys, weir_statement *statement, wr_str key,
                                wr_error *err) {
    if (statement->session->effects || statement->session->is_changing) {
        wr_error_set(err, WR_FAILED, "another request with the idempotency key %s is under way",
                     wr_quote(key).text);
        wr_error_hint(err, "Try again.");
        err->code = "40001";
        return WR_FAILED;
    }
    struct timespec until; // so that a time limit is noticed
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    if (!statement->is_cancelled) (void)pthread_cond_timedwait(&keys->settled, &keys->lock, &until);
    pthread_mutex_unlock(&keys->lock);
    const wr_status status = wr_statement_check_cancelled(statement, err);
    pthread_mutex_lock(&keys->lock);
    return status;
}

static wr_status make_pending(entry *claimed, weir_session *session, wr_error *err) {
    claimed->effect = (wr_effect){.apply = keep_claim, .discard = give_up_claim};
    wr_idempotency *keys = wr_idempotency_retain(claimed->keys);
    wr_session_add_effect(session, &claimed->effect);
    wr_buffer bytes = {.budget = &session->budget};
    wr_put_bytes(&bytes, (wr_str){claimed->text, claimed->size});
    wr_put_word(&bytes, claimed->use.digest);
    wr_put_uint(&bytes, claimed->use.rows);
    const wr_journal_record record = {
        .kind = WR_RECORD_KEY, .bytes = wr_buffer_str(&bytes), .time = claimed->time_us};
    const bool is_added = !bytes.failed && wr_commit_add(&session->pending, keys->log, record);
    wr_buffer_free(&bytes);
    return is_added ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_idempotency_claim(wr_idempotency *keys, weir_statement *statement, wr_str key,
                               wr_key_use *use, bool *is_new, wr_error *err) {
    weir_session *session = statement->session;
    wr_status status = WR_OK;
    pthread_mutex_lock(&keys->lock);
    entry *found = *link_to(keys, key), *claimed = NULL;
    while (status == WR_OK && found && found->pending_in && found->pending_in != session) {
        status = wait_for_other(keys, statement, key, err);
        found = *link_to(keys, key);
    }
    if (found) {
        *use = found->use;
    } else if (status == WR_OK) {
        claimed = add(keys, key, *use, forget_old(keys));
        if (claimed) claimed->pending_in = session;
        if (!claimed) status = wr_error_no_memory(err);
    }
    pthread_mutex_unlock(&keys->lock);
    *is_new = claimed != NULL;
    return claimed ? make_pending(claimed, session, err) : status;
}
