// Restoring: gives each node the entries that are live.
#include "store/folder_parts.h"

wr_status wr_folder_scan(wr_folder *folder, wr_error *err) {
    const wr_manifest *manifest = wr_folder_manifest(folder);
    if (!manifest || folder->is_scanned) return WR_OK;
    wr_directory *directory = &folder->log.directory;
    wr_directory_free(directory); // an earlier try may have failed half-way
    WR_TRY(wr_log_scan(&folder->log, folder->found.last_number, err));
    wr_directory_keep_owners(directory, manifest);
    for (uint32_t i = 0; i < manifest->node_count; i++) {
        const wr_saved_node *node = &manifest->nodes[i];
        if (wr_directory_live_size(directory, node->owner).entries != node->entry_count)
            return wr_folder_damaged(folder, node->name, err);
    }
    folder->is_scanned = true;
    return WR_OK;
}

wr_status wr_folder_verify(wr_folder *folder, wr_error *err) {
    WR_TRY(wr_folder_scan(folder, err));
    return wr_log_verify(&folder->log, err);
}

typedef struct {
    wr_folder *folder;
    const wr_saved_node *node;
    uint32_t first_group, end_group;
    wr_on_entries *take;
    void *context;
    wr_log_window window;
    wr_entries batch;
    wr_receipt *receipts;
    uint8_t *groups;
} reader;

static wr_status hand_over(reader *r, wr_error *err) {
    if (!r->batch.count) return WR_OK;
    WR_TRY(r->take(r->context, &r->batch, err));
    bool are_done = true;
    for (uint32_t i = 0; i < r->batch.count; i++)
        are_done &= wr_cursor_is_done(&r->batch.cursors[i]);
    r->batch.count = 0;
    return are_done ? WR_OK : wr_folder_damaged(r->folder, r->node->name, err);
}

// Adds the wanted entries to the batch, and says whether all were well formed.
static bool gather_strip(reader *r, const wr_log_record *record, wr_strip strip, wr_str bytes) {
    const uint64_t live = wr_directory_live_members(&r->folder->log.directory, strip.first);
    if (!live) return true;
    const uint32_t first_group = r->first_group, group_count = r->end_group - first_group;
    const uint8_t least = record->least_group, spread = record->greatest_group - least;
    wr_cursor *restrict cursors = r->batch.cursors;
    wr_receipt *restrict receipts = r->receipts;
    uint8_t *restrict groups = r->groups;
    uint32_t count = r->batch.count;
    wr_cursor in = wr_cursor_of(bytes);
    bool has_stray = false;
    for (uint64_t left = strip.members; left; left &= left - 1) {
        const unsigned place = (unsigned)__builtin_ctzll(left);
        uint8_t group;
        const wr_str entry = wr_get_entry(&in, &group);
        has_stray |= (uint8_t)(group - least) > spread;
        // An empty entry too must point into the block, which has the padding.
        cursors[count] = (wr_cursor){in.at - entry.size, in.at, false};
        receipts[count] = strip.first + place;
        groups[count] = group;
        count += (live >> place & 1) & (group - first_group < group_count);
    }
    r->batch.count = count;
    return wr_cursor_is_done(&in) && !has_stray;
}

static wr_status read_record(reader *r, wr_listed_record *listed, wr_error *err) {
    wr_log_record record;
    wr_str bytes;
    WR_TRY(wr_log_load(&r->window, listed, &record, &bytes, err));
    wr_cursor strips = wr_cursor_of(record.strips), body = wr_cursor_of(bytes);
    for (wr_strip strip = {0}; wr_strip_next(&strips, &strip);) {
        if (r->batch.count + (uint32_t)__builtin_popcountll(strip.members) > WR_BLOCK_ENTRIES_MAX)
            WR_TRY(hand_over(r, err));
        if (!gather_strip(r, &record, strip, wr_get_span(&body, strip.size)))
            return wr_log_bad_record(r->window.log, listed->offset, err);
    }
    return hand_over(r, err);
}

// How many live entries the reader wants of it, if they are spread evenly over its groups.
static double share_of(const reader *r, const wr_listed_record *listed) {
    const uint32_t first = listed->least_group, end = listed->greatest_group + 1U;
    const uint32_t from = WR_MAX(first, r->first_group), to = WR_MIN(end, r->end_group);
    return from < to ? (double)listed->live_entries * (to - from) / (end - first) : 0;
}

static wr_status read_series(reader *r, const wr_series *series, wr_error *err) {
    wr_listed_record *records = r->folder->log.directory.records.items;
    double expected = 0;
    for (uint32_t i = series->first_record; i != WR_NONE; i = records[i].next)
        expected += share_of(r, &records[i]);
    r->batch.kind = series->kind;
    r->batch.expected = (uint64_t)expected;
    for (uint32_t i = series->first_record; i != WR_NONE; i = records[i].next) {
        if (share_of(r, &records[i]) > 0) WR_TRY(read_record(r, &records[i], err));
    }
    return WR_OK;
}

static const wr_series *next_series(const reader *r, const wr_series *after) {
    const wr_directory *directory = &r->folder->log.directory;
    const wr_series *next = NULL;
    for (size_t i = 0; i < directory->series.count; i++) {
        const wr_series *series = &directory->series.items[i];
        if (series->owner == r->node->owner && (!after || series->kind > after->kind) &&
            (!next || series->kind < next->kind))
            next = series;
    }
    return next;
}

wr_status wr_folder_read(wr_folder *folder, const wr_saved_node *node, uint32_t first_group,
                         uint32_t end_group, wr_pool *pool, wr_on_entries *take, void *context,
                         wr_error *err) {
    assert(folder->is_scanned);
    if (!node->entry_count) return WR_OK;
    const size_t room = WR_MIN(folder->found.log.size, WR_BLOCK_ENTRIES_MAX);
    wr_arena arena = {.pool = pool};
    reader r = {folder,
                node,
                first_group,
                end_group,
                take,
                context,
                .window = {.log = &folder->log, .pool = pool}};
    r.batch.cursors = WR_NEW_RAW(&arena, wr_cursor, room);
    r.batch.receipts = r.receipts = WR_NEW_RAW(&arena, wr_receipt, room);
    r.batch.groups = r.groups = WR_NEW_RAW(&arena, uint8_t, room);
    wr_status status = r.batch.cursors && r.receipts && r.groups ? WR_OK : wr_error_no_memory(err);
    for (const wr_series *series = NULL; status == WR_OK && (series = next_series(&r, series));)
        status = read_series(&r, series, err);
    wr_block_release(r.window.block);
    wr_arena_clear(&arena);
    return status;
}
