#include "store/manifest_file.h"

#include "base/codec.h"
#include "base/hash.h"
#include "state/keys.h"

// Counts are added to when a run goes on, and must not overflow then.
static const uint64_t count_max = INT64_MAX / 2;

static void put_node(wr_buffer *out, const wr_saved_node *node) {
    wr_put_uint(out, node->role);
    wr_put_word(out, node->id);
    wr_put_bytes(out, wr_str_of(node->name));
    wr_put_bytes(out, node->definition);
    wr_put_bool(out, node->ended);
    wr_put_uint(out, node->counts.rows_in);
    wr_put_uint(out, node->counts.rows_out);
    wr_put_uint(out, node->counts.evicted);
    wr_put_uint(out, WR_REASON_COUNT);
    for (int i = 0; i < WR_REASON_COUNT; i++) wr_put_uint(out, node->counts.rejected[i]);
    wr_put_uint(out, node->owner);
    wr_put_uint(out, node->entry_count);
    wr_put_uint(out, node->entry_bytes);
    wr_put_uint(out, node->summary_count);
    for (uint32_t i = 0; i < node->summary_count; i++) wr_put_bytes(out, node->summaries[i]);
}

void wr_manifest_encode(const wr_manifest_file *file, wr_buffer *out) {
    const wr_manifest *manifest = &file->manifest;
    wr_buffer_add(out, WR_MANIFEST_MAGIC);
    wr_put_word(out, WR_STATE_FORMAT);
    wr_put_bytes(out, WR_STR(WR_PROGRAM_VERSION));
    wr_put_uint(out, manifest->number);
    wr_put_int(out, manifest->taken_at_us);
    wr_put_bool(out, manifest->is_last);
    wr_put_uint(out, WR_KEY_GROUPS);
    wr_put_uint(out, file->last_number);
    wr_put_uint(out, file->log.generation);
    wr_put_uint(out, file->log.size);
    wr_put_word(out, file->log.checksum);
    wr_put_uint(out, manifest->node_count);
    for (uint32_t i = 0; i < manifest->node_count; i++) put_node(out, &manifest->nodes[i]);
    wr_put_word(out, wr_hash_bytes(wr_buffer_str(out)));
}

static void get_counts(wr_cursor *in, wr_saved_counts *counts) {
    counts->rows_in = wr_get_at_most(in, count_max);
    counts->rows_out = wr_get_at_most(in, count_max);
    counts->evicted = wr_get_at_most(in, count_max);
    const uint64_t reasons = wr_get_at_most(in, WR_REASON_COUNT);
    for (uint64_t i = 0; i < reasons; i++) counts->rejected[i] = wr_get_at_most(in, count_max);
}

// This and the next are false only for want of memory.
static bool get_node(wr_cursor *in, uint64_t last_number, wr_arena *arena, wr_saved_node *node) {
    node->role = (wr_saved_role)wr_get_at_most(in, WR_SAVED_REJECTS);
    node->id = wr_get_word(in);
    const wr_str name = wr_get_bytes(in); // goes into messages, which must be UTF-8
    node->name = wr_arena_text(arena, (wr_str){name.data, wr_utf8_valid_prefix(name)});
    node->definition = wr_get_bytes(in);
    node->ended = wr_get_bool(in);
    get_counts(in, &node->counts);
    node->owner = wr_get_at_most(in, last_number);
    node->entry_count = wr_get_uint(in);
    node->entry_bytes = wr_get_uint(in);
    node->summary_count = (uint32_t)wr_get_count(in);
    wr_str *summaries = WR_NEW(arena, wr_str, node->summary_count);
    if (!node->name || !summaries) return false;
    for (uint32_t i = 0; i < node->summary_count; i++) summaries[i] = wr_get_bytes(in);
    node->summaries = summaries;
    return true;
}

static bool get_nodes(wr_cursor *in, wr_arena *arena, wr_manifest_file *file) {
    const uint32_t count = (uint32_t)wr_get_count(in);
    wr_saved_node *nodes = WR_NEW(arena, wr_saved_node, count);
    if (!nodes) return false;
    for (uint32_t i = 0; i < count && !in->is_bad; i++) {
        if (!get_node(in, file->last_number, arena, &nodes[i])) return false;
        for (uint32_t earlier = 0; nodes[i].owner && earlier < i; earlier++)
            wr_cursor_check(in, nodes[earlier].owner != nodes[i].owner);
    }
    file->manifest.nodes = nodes;
    file->manifest.node_count = count;
    return true;
}

wr_manifest_verdict wr_manifest_decode(wr_str bytes, wr_arena *arena, wr_manifest_file *out) {
    const wr_str covered = {bytes.data, bytes.size - sizeof(uint64_t)};
    wr_cursor in = wr_cursor_of(covered);
    (void)wr_get_span(&in, WR_MANIFEST_MAGIC.size);
    *out = (wr_manifest_file){.format = wr_get_word(&in)};
    if (wr_hash_bytes(covered) != wr_load_u64(covered.data + covered.size))
        return WR_MANIFEST_BAD_CHECKSUM;
    out->written_by = wr_arena_text(arena, wr_get_bytes(&in));
    if (!out->written_by) return WR_MANIFEST_NO_MEMORY;
    if (out->format > WR_STATE_FORMAT) return WR_MANIFEST_NEWER;

    wr_manifest *manifest = &out->manifest;
    manifest->number = wr_get_at_most(&in, WR_FOLDER_NUMBER_MAX);
    manifest->taken_at_us = wr_get_int(&in);
    manifest->is_last = wr_get_bool(&in);
    wr_cursor_check(&in, wr_get_uint(&in) == WR_KEY_GROUPS);
    out->last_number = wr_get_at_most(&in, WR_FOLDER_NUMBER_MAX);
    out->log.generation = wr_get_at_most(&in, WR_FOLDER_NUMBER_MAX);
    out->log.size = wr_get_uint(&in);
    out->log.checksum = wr_get_word(&in);
    wr_cursor_check(&in, out->format > 0 && !manifest->number == !out->log.generation);
    if (!get_nodes(&in, arena, out)) return WR_MANIFEST_NO_MEMORY;
    return wr_cursor_is_done(&in) ? WR_MANIFEST_SOUND : WR_MANIFEST_MALFORMED;
}

static bool copy_bytes(wr_str *bytes, wr_arena *arena) {
    bytes->data = wr_arena_text(arena, *bytes);
    return bytes->data != NULL;
}

wr_saved_node *wr_manifest_copy_nodes(const wr_manifest *manifest, wr_arena *arena) {
    wr_saved_node *nodes = WR_NEW(arena, wr_saved_node, manifest->node_count);
    for (uint32_t i = 0; nodes && i < manifest->node_count; i++) {
        wr_saved_node *node = &nodes[i];
        *node = manifest->nodes[i];
        node->name = wr_arena_text(arena, wr_str_of(node->name ? node->name : ""));
        wr_str *summaries = WR_NEW(arena, wr_str, node->summary_count);
        if (!node->name || !summaries || !copy_bytes(&node->definition, arena)) return NULL;
        for (uint32_t lane = 0; lane < node->summary_count; lane++) {
            summaries[lane] = node->summaries[lane];
            if (!copy_bytes(&summaries[lane], arena)) return NULL;
        }
        node->summaries = summaries;
    }
    return nodes;
}
