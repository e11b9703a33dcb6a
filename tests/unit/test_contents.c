// The rows of tables and materialized views, against a model, through crashes and failed drafts.
#include "journaling.h"

#include "hub/contents_draft.h"
#include "hub/view.h"

enum { VALUES = 300 };

// How many times each row is there. Row n is (n, a text that follows from n).
typedef struct {
    int64_t copies[VALUES];
} model;

static const wr_field fields[] = {{{"n", 1}, {.kind = WR_BIGINT}}, {{"s", 1}, {.kind = WR_TEXT}}};
static const wr_schema schema = {fields, 2};

static wr_pool pool;
static wr_contents *kept;
static uint64_t seed;

static uint32_t draw(uint32_t below) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(seed >> 33) % below;
}

static wr_text letters_of(int64_t n) {
    static char letters[VALUES + WR_PADDING];
    memset(letters, 'x', sizeof letters);
    return wr_text_of((wr_str){letters, (size_t)n});
}

static void open_contents(void) {
    assert_ok(open_journal("state"));
    wr_pool_init(&pool, &bench.budget);
    assert_ok(wr_contents_load(bench.journal, bench.logs[1], schema, NULL, 0, true, &bench.budget,
                               &kept, &bench.err));
}

static void crash(void) {
    wr_contents_release(kept);
    wr_pool_destroy(&pool);
    kill_journal();
    disk_lose_power(0);
}

static void add_to_model(model *sum, wr_batch *rows) {
    for (uint32_t slot = 0; slot < rows->size; slot++) {
        const int64_t n = rows->columns[0].i64[slot];
        const wr_text text = letters_of(n);
        assert_true(wr_text_equal(&rows->columns[1].texts[slot], &text));
        sum->copies[n] += rows->weights ? rows->weights[slot] : 1;
        assert_true(sum->copies[n] >= 0);
    }
    wr_batch_release(rows);
}

// Closes it.
static model read_snapshot(wr_snapshot *snapshot) {
    model sum = {0};
    for (;;) {
        wr_batch *rows;
        assert_ok(wr_snapshot_next(snapshot, &pool, 1 + draw(500), 0, &rows, &bench.err));
        if (!rows) break;
        add_to_model(&sum, rows);
    }
    wr_snapshot_close(snapshot);
    return sum;
}

static wr_snapshot *take(wr_journal_reader **changes) {
    wr_snapshot *snapshot;
    assert_ok(wr_snapshot_take(kept, NULL, NULL, changes, &snapshot, &bench.err));
    return snapshot;
}

static void assert_same(model got, const model *wanted) {
    assert_memory_equal(&got, wanted, sizeof got);
}

// Returns how many changes there were.
static uint64_t follow(wr_journal_reader *reader, model *sum) {
    for (uint64_t count = 0;;) {
        wr_journal_record record;
        wr_batch *rows;
        bool found;
        assert_ok(wr_journal_read(reader, &record, &found, &bench.err));
        if (!found) return count;
        assert_ok(wr_contents_read_changes(kept, &record, &pool, 0, &rows, &bench.err));
        count += rows ? rows->size : 0;
        if (rows) add_to_model(sum, rows);
    }
}

static bool draft_change(int64_t n, bool adds) {
    wr_text text = letters_of(n);
    const wr_vector columns[] = {{fields[0].type, .i64 = &n}, {fields[1].type, .texts = &text}};
    wr_str row;
    wr_stored_row *present;
    if (!wr_contents_encode(kept, columns, 0, &row)) return false;
    if (adds) return wr_contents_add(kept, row);
    if (!wr_contents_find(kept, row, &present)) return false;
    assert_non_null(present);
    return wr_contents_remove(kept, present);
}

static bool draft_at_random(model *draft) {
    if (draw(40) == 0) {
        *draft = (model){0};
        return wr_contents_remove_all(kept);
    }
    for (uint32_t left = 1 + draw(300); left; left--) {
        const uint32_t n = draw(VALUES);
        const bool adds = draft->copies[n] <= draw(3);
        draft->copies[n] += adds ? 1 : -1;
        if (!draft_change(n, adds)) return false;
    }
    return true;
}

// Returns the commit, or 0 if it failed.
static uint64_t change_at_random(model *now) {
    model draft = *now;
    wr_commit commit = {.budget = &bench.budget};
    uint64_t number;
    if (!draft_at_random(&draft) || wr_contents_stage(kept, &commit, &bench.err) != WR_OK ||
        draw(5) == 0 || wr_journal_commit(bench.journal, &commit, &number, &bench.err) != WR_OK) {
        wr_commit_clear(&commit);
        wr_contents_revert(kept);
        return 0;
    }
    wr_contents_accept(kept, number);
    *now = draft;
    return number;
}

static void snapshots_and_changes_agree_with_a_model(void **state) {
    (void)state;
    start_afresh();
    model now = {0};
    for (int life = 0; life < 6; life++) {
        open_contents();
        wr_journal_reader *reader;
        model followed = read_snapshot(take(&reader));
        assert_same(followed, &now);
        for (int step = 0; step < 60; step++) {
            const model before = now;
            wr_snapshot *held = take(NULL);
            kept->budget.fail_countdown = draw(4) ? 0 : 1 + draw(4);
            change_at_random(&now);
            kept->budget.fail_countdown = 0;
            assert_ok(wr_contents_compact(kept, 0, &bench.err));
            assert_same(read_snapshot(held), &before);
            assert_same(read_snapshot(take(NULL)), &now);
            follow(reader, &followed);
            assert_same(followed, &now);
        }
        assert_true(kept->copies > (uint64_t)life);
        assert_true(kept->rows->bytes < 1000 * 1000);
        wr_journal_reader_close(reader);
        crash();
    }
}

static void recent_versions_outlast_a_crash(void **state) {
    (void)state;
    start_afresh();
    open_contents();
    model versions[7] = {0};
    uint64_t commits[7] = {0};
    for (size_t i = 1; i < WR_COUNT(versions); i++) {
        versions[i] = versions[i - 1];
        while (!(commits[i] = change_at_random(&versions[i]))) continue;
    }
    crash();
    open_contents();
    for (size_t i = 0; i < WR_COUNT(versions); i++) {
        wr_snapshot *snapshot;
        assert_ok(wr_snapshot_take_as_of(kept, commits[i], &snapshot, &bench.err));
        assert_same(read_snapshot(snapshot), &versions[i]);
        for (size_t had = 0; had < WR_COUNT(versions); had++)
            assert_int_equal(wr_contents_is_as_of(kept, commits[had], commits[i]), had == i);
    }
    crash();
}

// ---- A view, whose query takes step i by giving row i and taking back row i - 100

static void give(wr_view_writer *writer, const char *sign, int64_t step) {
    int64_t n = step % VALUES;
    wr_text op = wr_text_of(wr_str_of(sign)), text = letters_of(n);
    wr_vector columns[] = {{fields[1].type, .texts = &op},
                           {fields[0].type, .i64 = &n},
                           {fields[1].type, .texts = &text}};
    const wr_batch batch = {
        .size = 1, .count = 1, .rows = wr_all_rows, .column_count = 3, .columns = columns};
    assert_ok(wr_view_writer_add(writer, &batch, &bench.err));
}

static void take_steps(wr_view_writer *writer, int64_t from, int64_t to) {
    for (int64_t step = from; step < to; step++) {
        if (step >= 100) give(writer, "-", step - 100);
        give(writer, "+", step);
    }
}

static model after_steps(int64_t count) {
    model sum = {0};
    for (int64_t step = WR_MAX(count - 100, 0); step < count; step++) sum.copies[step % VALUES] = 1;
    return sum;
}

static void a_view_shows_no_change_twice(void **state) {
    (void)state;
    start_afresh();
    static weir_engine engine;
    engine.system = bench.system;
    wr_hub hub = {.engine = &engine};
    uint64_t checkpoint = 0;
    int64_t saved = 0, published = 0;
    for (int life = 0; life < 40; life++) {
        open_contents();
        wr_object view = {.hub = &hub, .contents = kept};
        wr_view_writer *writer;
        wr_journal_reader *reader;
        model followed = read_snapshot(take(&reader));
        assert_ok(wr_view_writer_open(&view, checkpoint, &writer, &bench.err));
        take_steps(writer, saved, published);
        assert_ok(wr_view_writer_publish(writer, &bench.err));
        assert_int_equal(follow(reader, &followed), 0);

        for (bool lives = true; lives; lives = lives && draw(8)) {
            const int64_t reached = published + draw(90);
            take_steps(writer, published, reached);
            published = reached;
            if (draw(3)) {
                assert_ok(wr_view_writer_publish(writer, &bench.err));
                continue;
            }
            assert_ok(wr_view_writer_mark(writer, checkpoint + 1, &bench.err));
            if (!(lives = draw(4))) continue; // before the checkpoint is on disk
            checkpoint++;
            saved = published;
            assert_ok(wr_view_writer_compact(writer, &bench.err));
        }
        follow(reader, &followed);
        assert_same(after_steps(published), &followed);
        wr_journal_reader_close(reader);
        wr_view_writer_close(writer);
        assert_true(life < 39 || kept->copies > 1);
        crash();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snapshots_and_changes_agree_with_a_model),
        cmocka_unit_test(recent_versions_outlast_a_crash),
        cmocka_unit_test(a_view_shows_no_change_twice),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    image_free(&disk.image);
    return failures;
}
