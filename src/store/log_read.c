#include "base/hash.h"
#include "store/log.h"

#include <errno.h>

enum { READ_BYTES_MIN = 2048 }; // holds the head of a full block, or many small records

static wr_status cut_short(const wr_log *log, uint64_t size, wr_error *err) {
    return WR_DAMAGED(log->place, log->path.text, err,
                      "is cut short, with %" PRIu64 " of its %" PRIu64 " bytes", size,
                      log->mark.size);
}

wr_status wr_log_bad_record(const wr_log *log, uint64_t offset, wr_error *err) {
    return WR_DAMAGED(log->place, log->path.text, err, "has a malformed record at byte %" PRIu64,
                      offset);
}

static wr_status bad_checksum(const wr_log *log, uint64_t offset, wr_error *err) {
    return WR_DAMAGED(log->place, log->path.text, err,
                      "fails its checksum in the record at byte %" PRIu64, offset);
}

wr_status wr_log_open(wr_log *log, bool *is_missing, wr_error *err) {
    wr_system *system = log->place->system;
    int file;
    const int code = system->open(system, log->path.text, WR_OPEN_READ, &file);
    *is_missing = code == ENOENT;
    if (*is_missing) return WR_DAMAGED(log->place, log->path.text, err, "is missing");
    WR_TRY(wr_place_check(code, "open", log->path.text, err));
    log->reading = file;
    wr_file_info info;
    WR_TRY(
        wr_place_check(system->describe(system, NULL, file, &info), "read", log->path.text, err));
    if (!info.regular) return WR_DAMAGED(log->place, log->path.text, err, "is not a file");
    return info.size < log->mark.size ? cut_short(log, info.size, err) : WR_OK;
}

// The range lies within the mark.
static wr_status view(wr_log_window *window, uint64_t offset, uint64_t size, wr_str *out,
                      wr_error *err) {
    const wr_log *log = window->log;
    if (!window->block || offset < window->offset ||
        offset + size > window->offset + window->size) {
        const size_t wanted = WR_MIN(WR_MAX(size, READ_BYTES_MIN), log->mark.size - offset);
        if (!window->block || window->block->capacity < wanted) {
            wr_block_release(window->block);
            window->block = wr_block_create(window->pool, wanted);
            if (!window->block) return wr_error_no_memory(err);
        }
        wr_system *system = log->place->system;
        size_t got = 0;
        window->size = 0;
        const int code =
            system->read(system, log->reading, (int64_t)offset, window->block->data, wanted, &got);
        WR_TRY(wr_place_check(code, "read", log->path.text, err));
        if (got < wanted) return cut_short(log, offset + got, err);
        window->offset = offset;
        window->size = wanted;
    }
    *out = (wr_str){window->block->data + (offset - window->offset), size};
    return WR_OK;
}

static wr_status read_head(wr_log_window *window, uint64_t offset, wr_log_record *record,
                           wr_error *err) {
    const uint64_t left = window->log->mark.size - offset;
    wr_str bytes;
    WR_TRY(view(window, offset, WR_MIN(left, WR_RECORD_LEAD_BYTES), &bytes, err));
    const size_t size = wr_record_head_size(bytes);
    if (!size || size > left) return wr_log_bad_record(window->log, offset, err);
    WR_TRY(view(window, offset, size, &bytes, err));
    if (!wr_record_get_head(bytes, record)) return bad_checksum(window->log, offset, err);
    return record->body_size <= left - size ? WR_OK : wr_log_bad_record(window->log, offset, err);
}

static wr_status read_record(wr_log_window *window, uint64_t offset, uint64_t size,
                             wr_log_record *record, wr_str *body, wr_error *err) {
    wr_str whole;
    WR_TRY(view(window, offset, size, &whole, err));
    WR_TRY(read_head(window, offset, record, err));
    if (record->head_size + record->body_size != size)
        return wr_log_bad_record(window->log, offset, err);
    *body = (wr_str){whole.data + record->head_size, record->body_size};
    return wr_hash_bytes(*body) == record->body_checksum ? WR_OK
                                                         : bad_checksum(window->log, offset, err);
}

wr_status wr_log_load(wr_log_window *window, wr_listed_record *listed, wr_log_record *record,
                      wr_str *body, wr_error *err) {
    WR_TRY(read_record(window, listed->offset, listed->size, record, body, err));
    atomic_store_explicit(&listed->is_checked, true, memory_order_relaxed);
    return WR_OK;
}

wr_status wr_log_verify(wr_log *log, wr_error *err) {
    wr_log_window window = {.log = log, .pool = log->place->pool};
    wr_status status = WR_OK;
    for (size_t i = 0; i < log->directory.records.count && status == WR_OK; i++) {
        wr_listed_record *listed = &log->directory.records.items[i];
        wr_log_record record;
        wr_str body;
        if (!listed->is_checked) status = wr_log_load(&window, listed, &record, &body, err);
    }
    wr_block_release(window.block);
    return status;
}

typedef struct {
    uint64_t offset, size;
} extent;

typedef WR_ARRAY(extent) extents;

static wr_status list_records(wr_log_window *window, uint64_t last_number, extents *drops,
                              wr_error *err) {
    wr_log *log = window->log;
    wr_str magic;
    WR_TRY(view(window, 0, WR_MIN(log->mark.size, WR_LOG_MAGIC.size), &magic, err));
    if (!wr_str_equal(magic, WR_LOG_MAGIC))
        return WR_DAMAGED(log->place, log->path.text, err, "does not start as a log does");
    uint64_t checksum = 0;
    for (uint64_t offset = magic.size; offset < log->mark.size;) {
        wr_log_record record;
        WR_TRY(read_head(window, offset, &record, err));
        if (record.owner > last_number) return wr_log_bad_record(log, offset, err);
        const extent whole = {offset, record.head_size + record.body_size};
        if (record.type == WR_RECORD_ENTRIES ? !wr_directory_add(&log->directory, &record, offset)
                                             : !WR_ARRAY_PUSH(log->directory.budget, drops, whole))
            return wr_error_no_memory(err);
        checksum = wr_record_chain(checksum, &record);
        offset += whole.size;
    }
    if (checksum != log->mark.checksum)
        return WR_DAMAGED(log->place, log->path.text, err, "belongs to another checkpoint");
    if (!wr_directory_sort(&log->directory, last_number))
        return WR_DAMAGED(log->place, log->path.text, err, "numbers its entries wrongly");
    return WR_OK;
}

static wr_status replay_drops(wr_log_window *window, extent drops, wr_error *err) {
    wr_log_record record;
    wr_str body;
    WR_TRY(read_record(window, drops.offset, drops.size, &record, &body, err));
    return wr_directory_replay_drops(&window->log->directory, body)
               ? WR_OK
               : wr_log_bad_record(window->log, drops.offset, err);
}

wr_status wr_log_scan(wr_log *log, uint64_t last_number, wr_error *err) {
    wr_log_window window = {.log = log, .pool = log->place->pool};
    extents drops = {0};
    wr_status status = list_records(&window, last_number, &drops, err);
    for (size_t i = 0; i < drops.count && status == WR_OK; i++)
        status = replay_drops(&window, drops.items[i], err);
    WR_ARRAY_FREE(log->directory.budget, &drops);
    wr_block_release(window.block);
    return status;
}
