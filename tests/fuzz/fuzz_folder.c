// A state folder's files: a manifest, and from "WEIR-LOG" on, its log. Each input is tried as it
// is, and again with its checksums put right. It is refused with a message in UTF-8, or else can be
// shown, and holds the same entries once its log has been rewritten.
#include "../unit/simulated_disk.h"
#include "base/hash.h"
#include "engine/engine.h"
#include "fuzz.h"
#include "state/keys.h"
#include "store/log.h"
#include "json/json.h"

enum { BALLAST_BYTES = 100000 }; // of ownerless entries, which force the rewriting

static void seal(char *checksum, const char *from, const char *to) {
    const uint64_t hash = wr_hash_bytes((wr_str){from, (size_t)(to - from)});
    memcpy(checksum, &hash, sizeof hash);
}

// Yields the mark after the last record that is whole.
static wr_log_mark seal_log(contents log) {
    wr_log_mark mark = {.generation = 1, .size = WR_MIN(log.size, WR_LOG_MAGIC.size)};
    for (;;) {
        char *head = log.data + mark.size;
        wr_cursor in = wr_cursor_of((wr_str){head, log.size - mark.size});
        (void)wr_get_word(&in);
        const wr_str fields = wr_get_bytes(&in);
        wr_cursor field = wr_cursor_of(fields);
        (void)wr_get_word(&field);
        (void)wr_get_uint(&field);
        const wr_str body = wr_get_span(&in, wr_get_uint(&field));
        if (in.is_bad || field.is_bad) return mark;
        seal(head + (fields.data - head), body.data, body.data + body.size);
        seal(head, head + sizeof(uint64_t), fields.data + fields.size);
        mark.checksum =
            wr_record_chain(mark.checksum, &(wr_log_record){.head_checksum = wr_load_u64(head)});
        mark.size = (uint64_t)(in.at - log.data);
    }
}

static void seal_manifest(contents *manifest, wr_log_mark mark, wr_pool *pool) {
    if (manifest->size < sizeof(uint64_t)) return;
    char *end = manifest->data + manifest->size - sizeof(uint64_t);
    seal(end, manifest->data, end);
    wr_arena arena = {.pool = pool};
    wr_manifest_file file;
    if (wr_manifest_decode(text_of(*manifest), &arena, &file) == WR_MANIFEST_SOUND) {
        wr_buffer sealed = {0};
        file.log = mark;
        wr_manifest_encode(&file, &sealed);
        free(manifest->data);
        *manifest = copy_of(wr_buffer_str(&sealed));
        wr_buffer_free(&sealed);
    }
    wr_arena_clear(&arena);
}

static wr_status digest_entries(void *context, const wr_entries *entries, wr_error *err) {
    (void)err;
    uint64_t *digest = context;
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        *digest = wr_hash_word(*digest, wr_hash_bytes(wr_get_span(in, wr_cursor_left(in))));
        *digest = wr_hash_word(*digest, entries->receipts[i]);
        *digest = wr_hash_word(*digest, entries->kind * WR_KEY_GROUPS + entries->groups[i]);
    }
    return WR_OK;
}

static wr_folder *open_sound(weir_engine *engine, uint64_t *digest) {
    wr_error err;
    wr_folder *folder;
    REQUIRE(wr_folder_open(&engine->system, &engine->pool, "state", WR_FOLDER_RUN, &folder, &err) ==
            WR_OK);
    REQUIRE(wr_folder_scan(folder, &err) == WR_OK);
    const wr_manifest *manifest = wr_folder_manifest(folder);
    for (uint32_t i = 0; i < manifest->node_count; i++) {
        REQUIRE(wr_folder_read(folder, &manifest->nodes[i], 0, WR_KEY_GROUPS, &engine->pool,
                               digest_entries, digest, &err) == WR_OK);
    }
    return folder;
}

static void rewrite(weir_engine *engine) {
    uint64_t before = 0, after = 0;
    wr_folder *folder = open_sound(engine, &before);
    const wr_manifest *manifest = wr_folder_manifest(folder);
    const uint64_t number = wr_folder_new_number(folder);
    if (WR_MAX(number, manifest->number) >= WR_FOLDER_NUMBER_MAX) {
        wr_folder_close(folder);
        return;
    }
    static const char ballast[BALLAST_BYTES];
    wr_entry_block block = {.number = number, .count = 1};
    wr_buffer_add_char(&block.bytes, 0);
    wr_put_bytes(&block.bytes, (wr_str){ballast, sizeof ballast});
    wr_error err;
    REQUIRE(wr_folder_append(folder, number, &block, &err) == WR_OK);
    REQUIRE(wr_folder_commit(folder, manifest, NULL, 0, &err) == WR_OK);
    REQUIRE(wr_folder_wait(folder, &err) == WR_OK);
    wr_folder_close(folder);
    REQUIRE(!disk_get("state/log-1.weir").data);
    wr_folder_close(open_sound(engine, &after));
    REQUIRE(before == after);
}

static void try_files(weir_engine *engine, contents manifest, contents log) {
    disk_format();
    REQUIRE(engine->system.make_folder(&engine->system, "state") == 0);
    disk_put("state/checkpoint", text_of(manifest));
    disk_put("state/log-1.weir", text_of(log));
    weir_status status = WEIR_OK;
    for (int is_json = 0; is_json < 2 && status == WEIR_OK; is_json++) {
        char *text;
        weir_error *error = NULL;
        status = weir_describe_state(engine, "state", is_json ? "json" : "text", &text, &error);
        REQUIRE(status == WEIR_OK || status == WEIR_FAILED || status == WEIR_BAD_SCRIPT);
        REQUIRE(is_utf8(wr_str_of(text ? text : weir_error_message(error))));
        REQUIRE(!text || !is_json || !wr_json_problem(wr_str_trim(wr_str_of(text)), UINT16_MAX));
        weir_text_free(text);
        weir_error_free(error);
    }
    if (status == WEIR_OK) rewrite(engine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *start = (const char *)data;
    const char *split = memmem(start, size, WR_LOG_MAGIC.data, WR_LOG_MAGIC.size);
    const size_t manifest_size = split ? (size_t)(split - start) : size;
    contents manifest = copy_of((wr_str){start, manifest_size});
    contents log = copy_of((wr_str){start + manifest_size, size - manifest_size});
    static weir_engine *engine; // opening one reads the machine's limits, which takes long
    if (!engine) REQUIRE(weir_open(&engine, NULL) == WEIR_OK);
    engine->system = disk_system();
    try_files(engine, manifest, log);
    seal_manifest(&manifest, seal_log(log), &engine->pool);
    try_files(engine, manifest, log);
    free(manifest.data);
    free(log.data);
    image_free(&disk.image); // or libFuzzer would search for a leak, which takes long
    return 0;
}
