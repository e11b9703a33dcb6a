// Random histories of a state folder, against a model of what it should hold.
#include "check.h"

#include "base/hash.h"
#include "state/keys.h"
#include "store/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OWNERS = 3, KINDS = 3, ENTRIES_MAX = 60000 };

typedef struct {
    wr_receipt receipt;
    uint32_t size;
    uint8_t node, kind, group;
} entry;

typedef struct {
    uint64_t number;
    uint64_t owners[OWNERS];
    size_t count;
    entry entries[ENTRIES_MAX]; // in the order in which they were saved
} model;

typedef struct {
    wr_system system, real; // the first fails one call that changes the disk, and all after it
    int calls_left;
    wr_budget budget, own_budget;
    wr_pool pool, own_pool;
    char path[32];
    wr_folder *folder;
    wr_error err;
    uint64_t random;
    model saved, next;
} bench;

static uint32_t below(bench *b, uint32_t end) {
    b->random = wr_hash_word(b->random, 1);
    return (uint32_t)(b->random >> 32) % end;
}

static char byte_of(const entry *e, size_t at) {
    return (char)(e->receipt * 31 + at);
}

// ---- The disk

static bool is_broken(wr_system *system) {
    bench *b = (bench *)system;
    if (b->calls_left > 0) return --b->calls_left == 0;
    if (b->calls_left == 0) b->calls_left = -2; // F3 has been broken
    return b->calls_left == -2;
}

static int write_or_tear(wr_system *system, int file, wr_str bytes) {
    const bool fails = is_broken(system);
    const wr_str written = {bytes.data, fails ? bytes.size / 2 : bytes.size};
    return ((bench *)system)->real.write(system, file, written) | (fails ? ENOSPC : 0);
}

static int sync_or_fail(wr_system *system, int file) {
    (void)file;
    return is_broken(system) ? EIO : 0;
}

static int rename_or_fail(wr_system *system, const char *from, const char *to) {
    return is_broken(system) ? EIO : ((bench *)system)->real.rename(system, from, to);
}

static int remove_or_fail(wr_system *system, const char *path) {
    return is_broken(system) ? EIO : ((bench *)system)->real.remove(system, path);
}

typedef struct {
    int files;
    uint64_t bytes;
} usage;

static usage visit_files(bench *b, bool removes) {
    usage found = {0};
    DIR *folder = opendir(b->path);
    assert_non_null(folder);
    for (struct dirent *file; folder && (file = readdir(folder));) {
        struct stat status;
        if (file->d_name[0] == '.' || fstatat(dirfd(folder), file->d_name, &status, 0)) continue;
        found = (usage){found.files + 1, found.bytes + (uint64_t)status.st_size};
        if (removes) assert_ok(unlinkat(dirfd(folder), file->d_name, 0));
    }
    if (folder) closedir(folder);
    return found;
}

static void close_folder(bench *b) {
    wr_folder_close(b->folder);
    b->folder = NULL;
    wr_pool_destroy(&b->pool);
    assert_int_equal(b->budget.used, 0);
}

static void start_afresh(bench *b, uint64_t seed) {
    close_folder(b);
    visit_files(b, true);
    b->random = seed;
    b->calls_left = -1;
    b->saved.number = b->saved.count = 0;
    memset(b->saved.owners, 0, sizeof b->saved.owners);
}

static int set_up(void **state) {
    bench *b = *state = calloc(1, sizeof *b);
    if (!b) return -1;
    b->system = b->real = wr_system_real();
    b->system.write = write_or_tear;
    b->system.sync = sync_or_fail;
    b->system.rename = rename_or_fail;
    b->system.remove = remove_or_fail;
    b->calls_left = -1;
    wr_pool_init(&b->pool, &b->budget);
    wr_pool_init(&b->own_pool, &b->own_budget);
    strcpy(b->path, "/tmp/weir-test-XXXXXX");
    return mkdtemp(b->path) ? 0 : -1;
}

static int tear_down(void **state) {
    bench *b = *state;
    start_afresh(b, 0);
    wr_pool_destroy(&b->own_pool);
    const int code = rmdir(b->path);
    free(b);
    return code;
}

// ---- Saving

typedef struct {
    wr_saver saver;
    bench *bench;
    uint64_t owner;
} lane;

static uint64_t number_block(wr_saver *saver) {
    return wr_folder_new_number(((lane *)saver)->bench->folder);
}

static bool ship(wr_saver *saver, wr_entry_block *block) {
    lane *l = (lane *)saver;
    return wr_folder_append(l->bench->folder, l->owner, block, &l->bench->err) == WR_OK;
}

typedef struct {
    uint32_t added;    // to each node
    uint32_t size_max; // of an entry
    uint32_t dropped_per_mille;
    bool replaces_owner; // of one node
    bool has_hot_entry;  // that is large, and replaced each time
} change;

enum { HOT_BYTES = 20000 };

static void add_entry(bench *b, lane lanes[2], entry e) {
    wr_saver *saver = &lanes[e.group >= WR_KEY_GROUPS / 2].saver;
    wr_buffer *out = wr_entry_begin(saver, e.kind, e.group);
    e.receipt = saver->block.number << WR_ENTRY_INDEX_BITS | saver->block.count;
    for (size_t at = 0; at < e.size; at++) wr_buffer_add_char(out, byte_of(&e, at));
    assert_int_equal(wr_entry_end(saver), e.receipt);
    b->next.entries[b->next.count++] = e;
}

// Two lanes share the groups, so blocks reach the log out of their numbers' order.
static bool add_entries(bench *b, uint8_t node, change what) {
    lane lanes[2];
    for (int i = 0; i < 2; i++) {
        lanes[i] = (lane){
            {number_block, ship, .block.bytes.budget = &b->own_budget}, b, b->next.owners[node]};
    }
    uint8_t kind = (uint8_t)below(b, KINDS);
    for (uint32_t i = 0; i < what.added && b->next.count + 1 < ENTRIES_MAX; i++) {
        if (!below(b, 3000)) kind = (uint8_t)below(b, KINDS);
        const uint8_t group = (uint8_t)below(b, WR_KEY_GROUPS);
        add_entry(b, lanes, (entry){0, below(b, what.size_max + 1), node, kind, group});
        if (what.has_hot_entry && !node && !i)
            add_entry(b, lanes, (entry){0, HOT_BYTES, node, kind, group});
    }
    const bool is_shipped = wr_saver_finish(&lanes[1].saver);
    return wr_saver_finish(&lanes[0].saver) && is_shipped;
}

static bool drop_entries(bench *b, change what) {
    wr_ledger ledger = {.budget = &b->own_budget};
    for (size_t i = 0; i < b->saved.count; i++) {
        const entry *e = &b->saved.entries[i];
        if (below(b, 1000) < what.dropped_per_mille || e->size == HOT_BYTES) {
            wr_ledger_drop(&ledger, e->receipt);
        } else if (b->next.owners[e->node] == b->saved.owners[e->node]) {
            b->next.entries[b->next.count++] = *e;
        }
    }
    return wr_folder_drop(b->folder, &ledger, &b->err) == WR_OK;
}

static void adopt_next(bench *b) {
    memcpy(&b->saved, &b->next, offsetof(model, entries) + b->next.count * sizeof(entry));
}

static bool take_checkpoint(bench *b, change what) {
    b->next.number = b->saved.number + 1;
    b->next.count = 0;
    const uint32_t replaced = what.replaces_owner ? below(b, OWNERS) : OWNERS;
    const wr_str summaries[] = {WR_STR("first"), {0}};
    wr_saved_node nodes[OWNERS];
    for (uint32_t i = 0; i < OWNERS; i++) {
        const bool is_kept = b->saved.owners[i] && i != replaced;
        b->next.owners[i] = is_kept ? b->saved.owners[i] : wr_folder_new_number(b->folder);
        nodes[i] = (wr_saved_node){WR_SAVED_STATEFUL,
                                   ~(uint64_t)i,
                                   "node",
                                   WR_STR("defined"),
                                   .counts = {.rows_in = b->next.number, .rejected = {0, i}},
                                   .summaries = summaries,
                                   .summary_count = 2,
                                   .owner = b->next.owners[i]};
    }
    if (!drop_entries(b, what)) return false;
    for (uint32_t i = 0; i < OWNERS; i++) {
        if (!add_entries(b, (uint8_t)i, what)) return false;
    }
    const wr_manifest manifest = {.taken_at_us = -7, .nodes = nodes, .node_count = OWNERS};
    if (wr_folder_commit(b->folder, &manifest, NULL, 0, &b->err) != WR_OK ||
        wr_folder_wait(b->folder, &b->err) != WR_OK)
        return false;
    adopt_next(b);
    return true;
}

// ---- Restoring

typedef struct {
    const model *expected;
    uint32_t node, first_group, end_group;
    uint8_t kind;
    size_t count;
    size_t next[KINDS][WR_KEY_GROUPS]; // for each, where its next entry is in the model
    uint32_t after[ENTRIES_MAX];       // the one that follows each entry there
} comparison;

static wr_status compare_entries(void *context, const wr_entries *entries, wr_error *err) {
    (void)err;
    comparison *c = context;
    assert_in_range(entries->kind, c->kind, KINDS - 1);
    assert_in_range(entries->count, 1, WR_BLOCK_ENTRIES_MAX);
    c->kind = entries->kind;
    for (uint32_t i = 0; i < entries->count; i++) {
        assert_in_range(entries->groups[i], c->first_group, c->end_group - 1);
        size_t *next = &c->next[entries->kind][entries->groups[i]];
        assert_true(*next < c->expected->count);
        const entry *e = &c->expected->entries[*next];
        *next = c->after[*next];
        const wr_str bytes = wr_get_span(&entries->cursors[i], e->size);
        bool is_same = entries->receipts[i] == e->receipt && bytes.size == e->size;
        for (size_t at = 0; at < bytes.size; at++) is_same &= bytes.data[at] == byte_of(e, at);
        assert_true(is_same);
    }
    c->count += entries->count;
    return WR_OK;
}

static wr_status compare_node(bench *b, wr_folder *folder, const model *expected, uint32_t node) {
    static comparison c;
    c.expected = expected;
    c.count = 0;
    memset(c.next, 0xFF, sizeof c.next);
    size_t count = 0;
    for (size_t i = expected->count; i-- > 0;) {
        const entry *e = &expected->entries[i];
        if (e->node != node) continue;
        c.after[i] = (uint32_t)c.next[e->kind][e->group];
        c.next[e->kind][e->group] = i;
        count++;
    }
    const wr_saved_node *saved = &wr_folder_manifest(folder)->nodes[node];
    assert_true(saved->id == ~(uint64_t)node && saved->counts.rejected[1] == node);
    assert_int_equal(saved->counts.rows_in, expected->number);
    assert_true(saved->summary_count == 2 && wr_str_equal(saved->summaries[0], WR_STR("first")));
    assert_int_equal(saved->entry_count, count);
    const uint32_t lanes = 1 + (uint32_t)(expected->number + node) % 3;
    for (uint32_t i = 0; i < lanes; i++) {
        c.kind = 0;
        c.first_group = i * WR_KEY_GROUPS / lanes;
        c.end_group = (i + 1) * WR_KEY_GROUPS / lanes;
        WR_TRY(wr_folder_read(folder, saved, c.first_group, c.end_group, &b->pool, compare_entries,
                              &c, &b->err));
    }
    assert_int_equal(c.count, count);
    return WR_OK;
}

static wr_status compare(bench *b, wr_folder *folder, const model *expected) {
    const wr_manifest *manifest = wr_folder_manifest(folder);
    assert_int_equal(manifest ? manifest->number : 0, expected->number);
    WR_TRY(wr_folder_scan(folder, &b->err));
    for (uint32_t node = 0; manifest && node < OWNERS; node++)
        WR_TRY(compare_node(b, folder, expected, node));
    return wr_folder_verify(folder, &b->err);
}

static wr_status open_folder(bench *b, wr_folder_mode mode, wr_folder **out) {
    return wr_folder_open(&b->system, &b->pool, b->path, mode, out, &b->err);
}

static wr_status resume(bench *b) {
    close_folder(b);
    WR_TRY(open_folder(b, WR_FOLDER_RUN, &b->folder));
    return compare(b, b->folder, &b->saved);
}

// ---- Tests

static uint64_t live_bytes(const model *m) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < m->count; i++) bytes += m->entries[i].size + 2;
    return bytes;
}

static void random_histories_are_restored(void **state) {
    bench *b = *state;
    const char *wanted = getenv("WEIR_TEST_SEEDS");
    int rewrites = 0;
    for (uint64_t seed = 0; seed < (wanted ? strtoull(wanted, NULL, 10) : 4); seed++) {
        start_afresh(b, seed);
        assert_ok(resume(b));
        for (int step = 0; step < 25; step++) {
            const uint32_t added[] = {0, 1, 70, 700, 5000}, dropped[] = {0, 10, 500, 990, 1000};
            change what = {added[below(b, 5)], 12, dropped[below(b, 5)], !below(b, 8),
                           !below(b, 4)};
            if (what.added < 1000 && !below(b, 3)) what.size_max = 400;
            const wr_folder_counts before = wr_folder_counts_of(b->folder);
            assert_true(take_checkpoint(b, what));
            const wr_folder_counts after = wr_folder_counts_of(b->folder);
            rewrites += after.written_bytes - before.written_bytes > after.last_bytes;
            const usage used = visit_files(b, false);
            assert_int_equal(used.files, 2);
            assert_in_range(used.bytes, live_bytes(&b->saved), 2 * after.live_bytes + 65536);
            if (!below(b, 3)) assert_ok(resume(b));
        }
        assert_ok(resume(b));
    }
    assert_true(rewrites >= 10);
}

static void a_small_change_writes_little_also_after_resuming(void **state) {
    bench *b = *state;
    assert_ok(resume(b));
    assert_true(take_checkpoint(b, (change){.added = 15000, .size_max = 20}));
    assert_ok(resume(b));
    const size_t before = b->saved.count;
    assert_true(take_checkpoint(b, (change){.dropped_per_mille = 10}));
    const uint64_t with_drops = wr_folder_counts_of(b->folder).last_bytes;
    assert_true(take_checkpoint(b, (change){0}));
    const uint64_t with_nothing = wr_folder_counts_of(b->folder).last_bytes;
    assert_in_range(with_nothing, 1, 300);
    assert_in_range(with_drops - with_nothing, 1, 2 * (before - b->saved.count));
}

// The large entry shares its block with a small one that stays, which must not keep it alive.
static void tiny_checkpoints_bloat_neither_folder_nor_memory(void **state) {
    bench *b = *state;
    assert_ok(resume(b));
    for (int i = 0; i < 600; i++)
        assert_true(
            take_checkpoint(b, (change){.added = 1, .size_max = 8, .has_hot_entry = i % 100 < 10}));
    assert_in_range(visit_files(b, false).bytes, 1, 30 * b->saved.count + 65536);
    assert_ok(resume(b));
    wr_pool_destroy(&b->pool);
    assert_in_range(b->budget.used, 1, 100 * b->saved.count + 65536);
}

// Long enough to resume, to drop, and to rewrite the log twice.
static bool run_history(bench *b) {
    for (int step = 0; step < 5; step++) {
        if (step % 3 == 0 && resume(b) != WR_OK) return false;
        if (!take_checkpoint(b, (change){40, 1000, 900, step == 2, true})) return false;
    }
    return true;
}

// F1, and that the next run clears up.
static void check_recovery(bench *b) {
    close_folder(b);
    b->calls_left = -1;
    b->budget.fail_countdown = 0;
    assert_ok(open_folder(b, WR_FOLDER_RUN, &b->folder));
    const wr_manifest *manifest = wr_folder_manifest(b->folder);
    if (manifest && manifest->number > b->saved.number) adopt_next(b);
    assert_ok(compare(b, b->folder, &b->saved));
    assert_true(take_checkpoint(b, (change){3, 10, 100, false, false}));
    assert_ok(resume(b));
    assert_int_equal(visit_files(b, false).files, 2);
}

static void any_write_may_fail(void **state) {
    bench *b = *state;
    int n = 1;
    for (;; n++) {
        start_afresh(b, 1);
        b->calls_left = n;
        if (run_history(b)) break;
        assert_int_equal(b->err.status, WR_FAILED);
        const wr_manifest nothing = {0};
        if (b->folder)
            assert_int_equal(wr_folder_commit(b->folder, &nothing, NULL, 0, &b->err), WR_FAILED);
        close_folder(b);
        assert_int_equal(b->calls_left, 0);
        check_recovery(b);
    }
    assert_true(n > 40 && b->calls_left > 0);
}

static void any_allocation_may_fail(void **state) {
    bench *b = *state;
    size_t n = 1;
    for (;; n++) {
        start_afresh(b, 1);
        b->budget.fail_countdown = n;
        if (run_history(b)) break;
        assert_int_equal(b->err.status, WR_NO_MEMORY);
        check_recovery(b);
    }
    assert_true(n > 40 && b->budget.fail_countdown > 0);
}

static void assert_damaged(bench *b, const char *name) {
    assert_int_equal(resume(b), WR_FAILED);
    assert_non_null(strstr(b->err.message, "is damaged"));
    assert_non_null(strstr(b->err.message, name));
}

// The log has live, dropped and ownerless entries.
static void damage_to_any_byte_is_found(void **state) {
    bench *b = *state;
    assert_ok(resume(b));
    for (int i = 0; i < 2; i++) assert_true(take_checkpoint(b, (change){2, 4, 500, true, false}));
    const char *const names[] = {"checkpoint", "log-1.weir"};
    for (size_t i = 0; i < WR_COUNT(names); i++) {
        char path[64], sound[1024];
        assert_true(snprintf(path, sizeof path, "%s/%s", b->path, names[i]) > 0);
        const int file = open(path, O_RDWR);
        const ssize_t size = read(file, sound, sizeof sound);
        assert_in_range(size, 100, sizeof sound - 1);
        for (ssize_t at = 0; at < size; at++) {
            assert_int_equal(pwrite(file, &(char){(char)(sound[at] ^ 1 << at % 8)}, 1, at), 1);
            assert_damaged(b, names[i]);
            assert_ok(ftruncate(file, at));
            assert_damaged(b, names[i]);
            assert_int_equal(pwrite(file, sound + at, (size_t)(size - at), at), size - at);
        }
        assert_ok(close(file));
        assert_ok(resume(b));
    }
}

static void the_queue_keeps_within_a_small_limit(void **state) {
    bench *b = *state;
    b->budget.limit = 1 << 20;
    assert_ok(resume(b));
    assert_true(take_checkpoint(b, (change){.added = 4000, .size_max = 400}));
    assert_true(live_bytes(&b->saved) > 2 * b->budget.limit);
}

static int open_after_a_rewrite(wr_system *system, const char *path, wr_open_mode mode, int *file) {
    bench *b = (bench *)system;
    if (strstr(path, "/log-")) {
        system->open = b->real.open;
        assert_true(take_checkpoint(b, (change){.added = 1, .dropped_per_mille = 1000}));
    }
    return b->real.open(system, path, mode, file);
}

static void inspecting_copes_with_a_running_job(void **state) {
    bench *b = *state;
    assert_ok(resume(b));
    assert_true(take_checkpoint(b, (change){.added = 500, .size_max = 200}));
    b->system.open = open_after_a_rewrite;
    wr_folder *inspected;
    assert_ok(open_folder(b, WR_FOLDER_INSPECT, &inspected));
    static model seen;
    seen = b->saved;
    assert_int_equal(seen.number, 2);
    for (int i = 0; i < 3; i++)
        assert_true(take_checkpoint(b, (change){500, 200, 1000, false, false}));
    assert_ok(compare(b, inspected, &seen));
    wr_folder_close(inspected);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(random_histories_are_restored),
        TEST(a_small_change_writes_little_also_after_resuming),
        TEST(tiny_checkpoints_bloat_neither_folder_nor_memory),
        TEST(any_write_may_fail),
        TEST(any_allocation_may_fail),
        TEST(damage_to_any_byte_is_found),
        TEST(the_queue_keeps_within_a_small_limit),
        TEST(inspecting_copes_with_a_running_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
