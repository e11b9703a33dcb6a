// Every operator that saves state, and every kind of entry, must be in one of the folders of
// tests/fixtures, so that a change to how it is read cannot go unnoticed. CMake lists the operators
// from the sources.
#include "check.h"

#include "engine/engine.h"
#include "state/keys.h"

#include <glob.h>
#include <unistd.h>

#define OP_CLASS(name) extern const wr_op_class name;
#include "op_classes.h"
#undef OP_CLASS

static const struct {
    const char *name;
    const wr_op_class *op;
} classes[] = {
#define OP_CLASS(name) {#name, &(name)},
#include "op_classes.h"
    {"a source", NULL}};

// As docs/state-format numbers them, for the classes that have more than one.
static const struct {
    const wr_op_class *op;
    uint8_t count, kinds[6];
} documented[] = {
    {NULL, 3, {0, 1, 2}},
    {&wr_aggregate_op, 3, {0, 1, 2}},
    {&wr_keyed_windows_op, 3, {1, 2, 3}},
    {&wr_row_windows_op, 2, {1, 2}},
    {&wr_join_op, 2, {0, 1}},
    {&wr_asof_op, 3, {0, 1, 2}},
    {&wr_asof_by_key_op, 6, {0, 1, 2, 3, 4, 5}},
    {&wr_lookup_op, 3, {0, 1, 2}},
    {&wr_top_first_op, 2, {0, 1}},
    {&wr_threshold_op, 2, {0, 1}},
    {&wr_evicting_over_op, 5, {0, 1, 2, 3, 128}},
    {&wr_instants_op, 4, {0, 1, 126, 127}},
    {&wr_observe_rows_op, 2, {0, 126}},
};

typedef struct {
    bool summary, entries, kinds[UINT8_MAX + 1];
} holding;

static holding held[WR_COUNT(classes)];

static holding *holding_of(const wr_op_class *op) {
    for (size_t i = 0; i < WR_COUNT(classes); i++) {
        if (classes[i].op == op) return &held[i];
    }
    return NULL;
}

static wr_status note_kind(void *context, const wr_entries *entries, wr_error *err) {
    (void)err;
    holding *own = context;
    own->entries = own->kinds[entries->kind] = true;
    for (uint32_t i = 0; i < entries->count; i++) entries->cursors[i].at = entries->cursors[i].end;
    return WR_OK;
}

// Planning changes nothing in the folder.
static void note_held(const char *job) {
    assert_ok(chdir(job));
    weir_engine *engine;
    weir_query *query;
    assert_ok(weir_open(&engine, NULL));
    assert_ok(weir_set(engine, "state", "state", NULL));
    assert_ok(weir_prepare_file(engine, "job.sql", &query, NULL));
    if (wr_query_plan(query) != WR_OK) fail_msg("%s: %s", job, query->failure.message);
    wr_folder *folder;
    wr_error err;
    assert_ok(
        wr_folder_open(&engine->system, &engine->pool, "state", WR_FOLDER_INSPECT, &folder, &err));
    assert_ok(wr_folder_scan(folder, &err));
    const wr_network_plan *plan = &query->plan->network;
    for (const wr_node_plan *node = plan->nodes; node < plan->nodes + plan->node_count; node++) {
        const wr_saved_node *saved = node->saved;
        holding *own = holding_of(node->op);
        if (!own || !saved || saved->ended || saved->role == WR_SAVED_SINK) continue;
        for (uint32_t i = 0; i < saved->summary_count; i++)
            own->summary |= saved->summaries[i].size > 0;
        assert_ok(
            wr_folder_read(folder, saved, 0, WR_KEY_GROUPS, &engine->pool, note_kind, own, &err));
    }
    wr_folder_close(folder);
    weir_query_close(query);
    weir_close(engine);
}

static int read_fixtures(void **unused) {
    (void)unused;
    glob_t jobs;
    assert_ok(chdir(FIXTURES_FOLDER));
    assert_ok(glob("state-v*/*/", 0, NULL, &jobs));
    for (size_t i = 0; i < jobs.gl_pathc; i++) {
        note_held(jobs.gl_pathv[i]);
        assert_ok(chdir(FIXTURES_FOLDER));
    }
    globfree(&jobs);
    return 0;
}

static void the_fixtures_hold_every_stateful_operator(void **unused) {
    (void)unused;
    int stateful = 0, missing = 0;
    for (size_t i = 0; i < WR_COUNT(classes); i++) {
        const wr_op_class *op = classes[i].op;
        if (!op || !op->save) continue;
        stateful++;
        if ((held[i].entries || !op->restore) && (held[i].summary || !op->restore_summary))
            continue;
        missing++;
        print_error("no fixture holds the %s of %s\n",
                    held[i].entries || !op->restore ? "summary" : "entries", classes[i].name);
    }
    assert_true(stateful >= 20);
    assert_int_equal(missing, 0);
}

static void the_fixtures_hold_every_kind_of_entry(void **unused) {
    (void)unused;
    int missing = 0;
    for (size_t i = 0; i < WR_COUNT(documented); i++) {
        const holding *own = holding_of(documented[i].op);
        for (size_t k = 0; k < documented[i].count; k++) {
            if (own->kinds[documented[i].kinds[k]]) continue;
            missing++;
            print_error("no fixture holds kind %d of %s\n", documented[i].kinds[k],
                        classes[own - held].name);
        }
    }
    assert_int_equal(missing, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_fixtures_hold_every_stateful_operator),
                                       cmocka_unit_test(the_fixtures_hold_every_kind_of_entry)};
    return cmocka_run_group_tests(tests, read_fixtures, NULL);
}
