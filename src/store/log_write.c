#include "store/log.h"

enum { GATHERED_BYTES_MAX = 16 * 1024, DROPS_BYTES = 32 * 1024 };

static wr_status write_out(wr_log *log, wr_str bytes, wr_error *err) {
    wr_system *system = log->place->system;
    const int code = bytes.size ? system->write(system, log->writing, bytes) : 0;
    return wr_place_check(code, "write", log->path.text, err);
}

wr_status wr_log_flush(wr_log *log, wr_error *err) {
    if (log->unwritten.failed) return wr_error_no_memory(err);
    const wr_str bytes = wr_buffer_str(&log->unwritten);
    log->unwritten.size = 0;
    return write_out(log, bytes, err);
}

wr_status wr_log_sync(wr_log *log, wr_error *err) {
    WR_TRY(wr_log_flush(log, err));
    wr_system *system = log->place->system;
    return wr_place_check(system->sync(system, log->writing), "sync", log->path.text, err);
}

wr_status wr_log_start_writing(wr_log *log, wr_error *err) {
    wr_system *system = log->place->system;
    const char *path = log->path.text;
    int file;
    WR_TRY(wr_place_check(system->open(system, path, WR_OPEN_WRITE, &file), "write", path, err));
    log->writing = file;
    WR_TRY(wr_place_check(system->truncate(system, file, log->mark.size), "write", path, err));
    if (log->mark.size)
        return wr_place_check(system->seek(system, file, log->mark.size), "write", path, err);
    WR_TRY(wr_place_check(system->open(system, path, WR_OPEN_READ, &file), "open", path, err));
    log->reading = file;
    wr_buffer_add(&log->unwritten, WR_LOG_MAGIC);
    log->mark.size = WR_LOG_MAGIC.size;
    return WR_OK;
}

// Small records are gathered into one write; large bodies are not copied.
static wr_status add_record(wr_log *log, wr_log_record *record, wr_str body, wr_error *err) {
    wr_record_put_head(&log->unwritten, record, body);
    log->mark.size += record->head_size + body.size;
    log->mark.checksum = wr_record_chain(log->mark.checksum, record);
    if (log->unwritten.size + body.size > GATHERED_BYTES_MAX) {
        WR_TRY(wr_log_flush(log, err));
        return write_out(log, body, err);
    }
    wr_buffer_add(&log->unwritten, body);
    return log->unwritten.failed ? wr_error_no_memory(err) : WR_OK;
}

wr_status wr_log_add_entries(wr_log *log, wr_log_record record, wr_str body, wr_error *err) {
    if (log->strips.bytes.failed) return wr_error_no_memory(err);
    record.type = WR_RECORD_ENTRIES;
    record.strips = wr_buffer_str(&log->strips.bytes);
    const uint64_t offset = log->mark.size;
    WR_TRY(add_record(log, &record, body, err));
    if (!wr_directory_add(&log->directory, &record, offset)) return wr_error_no_memory(err);
    wr_strip_list_clear(&log->strips);
    return WR_OK;
}

wr_status wr_log_add_drops(wr_log *log, wr_error *err) {
    wr_buffer body = {.budget = log->directory.budget};
    wr_status status = WR_OK;
    while (status == WR_OK && log->directory.end_newly_dropped) {
        body.size = 0;
        wr_directory_take_drops(&log->directory, DROPS_BYTES, &body);
        wr_log_record record = {.type = WR_RECORD_DROPS};
        status = body.failed ? wr_error_no_memory(err)
                             : add_record(log, &record, wr_buffer_str(&body), err);
    }
    wr_buffer_free(&body);
    return status;
}
