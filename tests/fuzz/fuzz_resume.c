// Checkpoints whose checksums match but whose contents are wrong. The input picks a checkpoint,
// and edits its entries, summaries and definitions. It is that of one of the fixture's small jobs,
// or what a real run of one sink of its large job has saved at some row. Resuming may be refused or
// give any rows, but must not hang, must fail only with a message in UTF-8, and give all memory
// back.
//
// Input: a byte for the job; a byte for the row, the threads and whether to stop again; then edits
// of four bytes each.
#include "../unit/simulated_disk.h"
#include "engine/engine.h"
#include "fuzz.h"
#include "runtime/node.h"
#include "state/keys.h"

#include <glob.h>
#include <limits.h>

enum { JOBS_MAX = 72, STOPS = 2, EDITS_MAX = 8, TURNS_MAX = 40, ROWS_MAX = 20000 };

// The small ones are the first jobs and the last, so that adding one moves no other's number.
static const char *const small_jobs[] = {
    "files",     "table",    "evicting",     "followed", "aurora",     "loops", "merging",
    "summaries", "timeouts", "declarations", "closing",  "completing", "keyed", "meeting"};
enum { FIRST_JOBS = 4 };

// ---- The job

// Saved paths are edited too, and may grow too long for the simulation.
static int open_if_short(wr_system *system, const char *path, wr_open_mode mode, int *file) {
    return strlen(path) < NAME_BYTES ? disk_open(system, path, mode, file) : ENAMETOOLONG;
}

static int describe_if_short(wr_system *system, const char *path, int file, wr_file_info *info) {
    return !path || strlen(path) < NAME_BYTES ? disk_describe(system, path, file, info)
                                              : ENAMETOOLONG;
}

static int refuse_watcher(wr_system *system, int *watcher) {
    (void)system;
    *watcher = -1;
    return ENOSYS;
}

static uint64_t rows_given(const wr_network *network) {
    uint64_t rows = 0;
    for (size_t i = 0; i < network->nodes.count; i++) rows += network->nodes.items[i]->rows_out;
    return rows;
}

// A saved count or time may call for rows almost without end, as an input could, and a followed
// file may be waited for. Such a run is abandoned, but each of its turns must end.
static weir_status run_within_reason(weir_query *query, weir_error **error) {
    weir_status status = weir_query_start(query, error);
    if (status != WEIR_OK) return status;
    const uint64_t rows_before = rows_given(query->network);
    int turns = 0;
    do {
        struct ArrowArray none; // an empty batch says that work is left
        status = weir_query_next(query, 0, &none, error);
        if (none.release) none.release(&none);
    } while ((status == WEIR_OK || status == WEIR_WAITING) && ++turns < TURNS_MAX &&
             rows_given(query->network) - rows_before < ROWS_MAX);
    return status;
}

static weir_status run(wr_str sql, const char *threads, const char *stop_after) {
    const char *const settings[][2] = {{"state", "state"},
                                       {"threads", threads},
                                       {"memory_limit", "64MiB"},
                                       {"on_error", "skip"},
                                       {"rejects", "out/rejects.jsonl"},
                                       {"stop_after", stop_after}};
    weir_engine *engine;
    REQUIRE(weir_open(&engine, NULL) == WEIR_OK);
    engine->system = disk_system();
    engine->system.open_watcher = refuse_watcher;
    engine->system.open = open_if_short;
    engine->system.describe = describe_if_short;
    for (size_t i = 0; i < WR_COUNT(settings) && settings[i][1]; i++)
        REQUIRE(weir_set(engine, settings[i][0], settings[i][1], NULL) == WEIR_OK);
    weir_query *query;
    REQUIRE(weir_prepare(engine, sql.data, sql.size, &query, NULL) == WEIR_OK);
    weir_error *error = NULL;
    const weir_status status = run_within_reason(query, &error);
    if (error && getenv("WEIR_FUZZ_VERBOSE"))
        (void)fprintf(stderr, "%s\n", weir_error_message(error));
    REQUIRE(is_utf8(wr_str_of(weir_error_message(error))));
    weir_error_free(error);
    weir_query_close(query);
    weir_close(engine);
    return status;
}

// ---- The checkpoints to start from

typedef struct {
    const char *fixture; // NULL for a sink of the large job
    wr_buffer sql;
    disk_image stopped[STOPS];
} job;

static job jobs[JOBS_MAX];

static void read_file(const char *path, wr_buffer *out) {
    char text[4096];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    for (size_t size; (size = fread(text, 1, sizeof text, file));)
        wr_buffer_add(out, (wr_str){text, size});
    REQUIRE(fclose(file) == 0);
}

static void read_script(const char *fixture, wr_buffer *out) {
    char path[PATH_MAX];
    REQUIRE(snprintf(path, sizeof path, "%s/%s/job.sql", FIXTURE_FOLDER, fixture) > 0);
    read_file(path, out);
}

static void copy_to_disk(const char *fixture, const char *folder) {
    char pattern[PATH_MAX];
    const int size =
        snprintf(pattern, sizeof pattern, "%s/%s/%s/*", FIXTURE_FOLDER, fixture, folder);
    glob_t files;
    REQUIRE(size > 0 && glob(pattern, 0, NULL, &files) == 0);
    (void)disk_make_folder(NULL, folder);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        wr_buffer text = {0};
        read_file(files.gl_pathv[i], &text);
        disk_put(files.gl_pathv[i] + size - strlen(folder) - strlen("/*"), wr_buffer_str(&text));
        wr_buffer_free(&text);
    }
    globfree(&files);
}

// An empty line ends the large job's streams, and each of its sinks.
static void list_jobs(void) {
    for (size_t i = 0; i < WR_COUNT(small_jobs); i++) {
        job *small = &jobs[i < FIRST_JOBS ? i : JOBS_MAX - 1 - (i - FIRST_JOBS)];
        small->fixture = small_jobs[i];
        read_script(small->fixture, &small->sql);
    }
    size_t count = FIRST_JOBS;
    wr_buffer script = {0};
    read_script("operators", &script);
    const char *start = wr_buffer_text(&script), *sinks = strstr(start, "\n\n");
    for (const char *at = sinks, *end; at; at = end, count++) {
        end = strstr(at + 1, "\n\n");
        REQUIRE(count < JOBS_MAX && !jobs[count].fixture);
        wr_buffer_add(&jobs[count].sql, (wr_str){start, (size_t)(sinks - start)});
        wr_buffer_add(&jobs[count].sql, end ? (wr_str){at, (size_t)(end - at)} : wr_str_of(at));
    }
    wr_buffer_free(&script);
}

static void put_stopped_job_on_disk(size_t index, size_t stop) {
    disk_image *stopped = &jobs[index].stopped[stop];
    if (stopped->inode_count) {
        image_copy(&disk.image, stopped);
        return;
    }
    disk_format();
    if (jobs[index].fixture) {
        copy_to_disk(jobs[index].fixture, "in");
        copy_to_disk(jobs[index].fixture, "out");
        copy_to_disk(jobs[index].fixture, "state");
    } else {
        copy_to_disk("operators", "in");
        REQUIRE(run(wr_buffer_str(&jobs[index].sql), "2", stop ? "40" : "15") == WEIR_DONE);
    }
    image_copy(stopped, &disk.image);
}

// ---- The checkpoint, taken apart

typedef struct {
    wr_str bytes;
    wr_str *home; // of a summary or a definition; NULL for an entry
    uint32_t node;
    uint8_t kind, group;
    bool is_dropped;
    wr_receipt receipt; // of an entry that is in the log
    bool is_edited;
} piece;

typedef struct {
    wr_saver saver;
    wr_folder *folder;
    wr_arena arena;
    wr_saved_node *nodes;
    uint32_t node; // in hand
    WR_ARRAY(piece) pieces;
} workshop;

static void add_piece(workshop *w, piece added) {
    REQUIRE(WR_ARENA_PUSH(&w->arena, &w->pieces, added));
}

static wr_status keep_entries(void *context, const wr_entries *entries, wr_error *err) {
    (void)err;
    workshop *w = context;
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_str bytes = wr_get_span(&entries->cursors[i], wr_cursor_left(&entries->cursors[i]));
        bytes.data = wr_arena_text(&w->arena, bytes);
        add_piece(w, (piece){bytes, .node = w->node, .kind = entries->kind,
                             .group = entries->groups[i], .receipt = entries->receipts[i]});
    }
    return WR_OK;
}

static void take_apart(workshop *w, const wr_manifest *manifest) {
    wr_error err;
    REQUIRE(wr_folder_scan(w->folder, &err) == WR_OK);
    w->nodes = wr_arena_copy(&w->arena, manifest->nodes, manifest->node_count * sizeof *w->nodes);
    for (w->node = 0; w->node < manifest->node_count; w->node++) {
        wr_saved_node *node = &w->nodes[w->node];
        wr_str *summaries =
            wr_arena_copy(&w->arena, node->summaries, node->summary_count * sizeof *summaries);
        node->summaries = summaries;
        for (uint32_t i = 0; i < node->summary_count; i++)
            add_piece(w, (piece){summaries[i], &summaries[i], .node = w->node});
        if (node->role != WR_SAVED_STATELESS)
            add_piece(w, (piece){node->definition, &node->definition, .node = w->node});
        REQUIRE(wr_folder_read(w->folder, node, 0, WR_KEY_GROUPS, w->arena.pool, keep_entries, w,
                               &err) == WR_OK);
    }
}

static uint64_t number_block(wr_saver *saver) {
    return wr_folder_new_number(((workshop *)saver)->folder);
}

static bool ship(wr_saver *saver, wr_entry_block *block) {
    workshop *w = (workshop *)saver;
    wr_error err;
    return wr_folder_append(w->folder, w->nodes[w->node].owner, block, &err) == WR_OK;
}

// Entries keep their order. Those before the first that was edited also keep their receipts, by
// which others may name them.
static void save_node(workshop *w, wr_ledger *dropped) {
    bool is_rewriting = false;
    for (const piece *p = w->pieces.items; p < w->pieces.items + w->pieces.count; p++) {
        if (p->node != w->node) continue;
        if (p->home) *p->home = p->bytes;
        if (p->home || !(is_rewriting |= p->is_edited)) continue;
        wr_ledger_drop(dropped, p->receipt);
        if (p->is_dropped) continue;
        wr_buffer_add(wr_entry_begin(&w->saver, p->kind, p->group), p->bytes);
        (void)wr_entry_end(&w->saver);
    }
    REQUIRE(wr_saver_finish(&w->saver));
}

static void put_together(workshop *w, wr_manifest manifest) {
    wr_ledger dropped = {0};
    for (w->node = 0; w->node < manifest.node_count; w->node++) save_node(w, &dropped);
    manifest.nodes = w->nodes;
    wr_error err;
    REQUIRE(wr_folder_drop(w->folder, &dropped, &err) == WR_OK);
    REQUIRE(wr_folder_commit(w->folder, &manifest, NULL, 0, &err) == WR_OK);
    REQUIRE(wr_folder_wait(w->folder, &err) == WR_OK);
}

// ---- Edits

typedef enum {
    SET_BYTE,
    SET_NUMBER,
    NUDGE_NUMBER,
    INSERT_NUMBER,
    REMOVE_NUMBER,
    SET_WORD,
    TAKE_TAIL, // of another piece
    DROP,
    DUPLICATE,
    SWAP,
    SET_KIND,
    SET_GROUP,
    TOGGLE_ENDED,
    EDIT_KINDS
} edit_kind;

// A power of two, or up to three less: so, as ints, both ends of each range.
static uint64_t edge_value(uint8_t choice) {
    return (UINT64_C(2) << choice / 4) - choice % 4;
}

static wr_str edit_bytes(workshop *w, wr_str bytes, edit_kind kind, size_t at, uint8_t value) {
    wr_buffer out = {0};
    wr_cursor rest = wr_cursor_of(bytes);
    wr_buffer_add(&out, wr_get_span(&rest, at % (bytes.size + 1)));
    if (kind == SET_BYTE) {
        (void)wr_get_span(&rest, 1);
        wr_buffer_add_char(&out, (char)value);
    } else if (kind == SET_WORD) {
        (void)wr_get_word(&rest);
        wr_put_word(&out, edge_value(value));
    } else if (kind == TAKE_TAIL) {
        rest = wr_cursor_of(w->pieces.items[value % w->pieces.count].bytes);
        (void)wr_get_span(&rest, out.size);
    } else {
        const uint64_t old = kind == INSERT_NUMBER ? 0 : wr_get_uint(&rest);
        if (kind != REMOVE_NUMBER)
            wr_put_uint(&out, kind == NUDGE_NUMBER ? old + value % 16 - 8 : edge_value(value));
    }
    wr_buffer_add(&out, wr_get_span(&rest, wr_cursor_left(&rest)));
    const wr_str edited = {wr_arena_text(&w->arena, wr_buffer_str(&out)), out.size};
    wr_buffer_free(&out);
    return edited;
}

// What would drop, repeat or move an entry edits the node itself, if aimed at one of its fields.
static bool edit_node(wr_saved_node *node, edit_kind kind, uint8_t value, wr_saved_node *other) {
    const uint64_t id = node->id;
    switch (kind) {
    case DROP: node->summary_count = value % (node->summary_count + 1); break;
    case DUPLICATE: node->counts.rows_in = node->counts.rows_out = edge_value(value) / 4; break;
    case SET_KIND: node->role = value % (WR_SAVED_REJECTS + 1); break;
    case SET_GROUP: node->id = other->id, other->id = id; break;
    default: return false;
    }
    return true;
}

static void edit(workshop *w, const uint8_t order[4]) {
    piece *p = &w->pieces.items[order[0] % w->pieces.count];
    p->is_edited = true;
    piece copy = *p;
    copy.receipt = 0;
    const edit_kind kind = order[1] % EDIT_KINDS;
    const uint8_t value = order[3];
    piece *other = &w->pieces.items[value % w->pieces.count];
    if (p->home && edit_node(&w->nodes[p->node], kind, value, &w->nodes[other->node])) return;
    switch (kind) {
    case DROP: p->is_dropped = true; break;
    case DUPLICATE: add_piece(w, copy); break;
    case SWAP: p->bytes = other->bytes, other->bytes = copy.bytes, other->is_edited = true; break;
    case SET_KIND: p->kind = value < 240 ? value % 8 : value; break;
    case SET_GROUP: p->group = value % WR_KEY_GROUPS; break;
    case TOGGLE_ENDED: w->nodes[p->node].ended = !w->nodes[p->node].ended; break;
    default:
        p->bytes =
            edit_bytes(w, p->bytes, kind, order[1] / EDIT_KINDS % 4 * 256U + order[2], value);
    }
}

static void edit_checkpoint(const uint8_t *orders, size_t count) {
    wr_system system = disk_system();
    wr_pool pool;
    wr_pool_init(&pool, NULL);
    workshop w = {{.number_block = number_block, .ship = ship}, .arena = {.pool = &pool}};
    wr_error err;
    REQUIRE(wr_folder_open(&system, &pool, "state", WR_FOLDER_RUN, &w.folder, &err) == WR_OK);
    take_apart(&w, wr_folder_manifest(w.folder));
    for (size_t i = 0; i < count; i++) edit(&w, orders + 4 * i);
    put_together(&w, *wr_folder_manifest(w.folder));
    wr_folder_close(w.folder);
    wr_arena_clear(&w.arena);
    wr_pool_destroy(&pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return -1;
    if (!jobs[0].fixture) list_jobs();
    const size_t index = data[0] % JOBS_MAX, edits = WR_MIN((size - 2) / 4, EDITS_MAX);
    if (!jobs[index].sql.size) return -1;
    put_stopped_job_on_disk(index, data[1] % STOPS);
    edit_checkpoint(data + 2, edits);
    const wr_str sql = wr_buffer_str(&jobs[index].sql);
    const char *threads = (const char *[]){"1", "2", "3"}[data[1] / STOPS % 3];
    const bool stops_again = data[1] / STOPS / 3 % 2; // and so saves what it has restored
    weir_status status = run(sql, threads, stops_again ? "9" : NULL);
    if (stops_again && status == WEIR_DONE) status = run(sql, "1", NULL);
    REQUIRE(edits || status == WEIR_DONE);
    image_free(&disk.image); // or libFuzzer would search for a leak, which takes long
    return 0;
}
