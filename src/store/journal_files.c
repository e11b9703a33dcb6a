// The names of a journal's files, how their faults are told, and the marker.
#include "store/journal_parts.h"

#include <stdarg.h>
#include <stdio.h>

wr_journal_path wr_journal_path_in(const char *folder, const char *format, ...) {
    char name[WR_JOURNAL_NAME_BYTES_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    wr_journal_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

wr_journal_path wr_segment_path(const wr_journal_log *log, uint64_t place) {
    return wr_journal_path_in(log->journal->path, WR_SEGMENT_NAME, log->id, place);
}

void wr_journal_set_refused(int code, const char *action, const char *path, wr_error *err) {
    wr_error_system(err, WR_FAILED, code, action, path);
    const bool is_full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    err->code = is_full ? "53100" : "58030";
    if (is_full) wr_error_hint(err, "Make room on the disk, and try again.");
}

void wr_journal_set_damaged(const char *path, wr_error *err, const char *fault, ...) {
    char text[128];
    va_list arguments;
    va_start(arguments, fault);
    (void)vsnprintf(text, sizeof text, fault, arguments);
    va_end(arguments);
    wr_error_set(err, WR_FAILED, "the journal is damaged: '%s' %s", path, text);
    wr_error_hint(err, "Restore the state folder from a backup.");
    err->code = "XX001";
}

wr_status wr_journal_check_version(uint64_t version, const char *path, wr_error *err) {
    if (version <= WR_JOURNAL_VERSION) return WR_OK;
    wr_error_set(err, WR_FAILED,
                 "'%s' is in journal format %" PRIu64 ", and this Weir reads up to %d", path,
                 version, WR_JOURNAL_VERSION);
    wr_error_hint(err, "Use the newer Weir that wrote it.");
    return WR_FAILED;
}

int wr_write_at(wr_system *system, int file, uint64_t offset, wr_str bytes) {
    const int code = system->seek(system, file, offset);
    return code ? code : system->write(system, file, bytes);
}

wr_status wr_journal_read_at(wr_system *system, int file, const char *path, uint64_t offset,
                             void *into, size_t size, wr_error *err) {
    size_t got;
    const int code = system->read(system, file, (int64_t)offset, into, size, &got);
    WR_TRY(wr_journal_check(code, "read", path, err));
    return got == size ? WR_OK : WR_JOURNAL_DAMAGED(path, err, "is cut short");
}

static int write_slot(wr_system *system, int file, wr_journal_marker marker, uint64_t turn) {
    memcpy(marker.magic, WR_MARKER_MAGIC, sizeof marker.magic);
    marker.version = WR_JOURNAL_VERSION;
    marker.turn = turn;
    marker.checksum = wr_journal_checksum(&marker, sizeof marker);
    return wr_write_at(system, file, turn % 2 * WR_MARKER_SPACING,
                       (wr_str){(const char *)&marker, sizeof marker});
}

wr_status wr_journal_make_marker(wr_system *system, const char *folder, wr_journal_marker marker,
                                 wr_error *err) {
    const wr_journal_path draft = wr_journal_path_in(folder, WR_DRAFT_NAME, UINT64_C(0));
    const wr_journal_path path = wr_journal_path_in(folder, WR_MARKER_NAME);
    int file;
    int code = system->open(system, draft.text, WR_OPEN_WRITE, &file);
    WR_TRY(wr_journal_check(code, "create", path.text, err));
    for (uint64_t turn = 0; turn < 2 && !code; turn++)
        code = write_slot(system, file, marker, turn);
    if (!code) code = system->sync(system, file);
    (void)system->close(system, file);
    if (!code) code = system->rename(system, draft.text, path.text);
    return wr_journal_check(code, "write", path.text, err);
}

wr_status wr_journal_mark(wr_journal *journal, wr_journal_marker marker, wr_error *err) {
    wr_system *system = journal->system;
    int code = write_slot(system, journal->marker_file, marker, journal->marker_turn + 1);
    if (!code) code = system->sync(system, journal->marker_file);
    journal->marker_is_in_doubt = code != 0;
    if (code)
        return wr_journal_check(code, "write",
                                wr_journal_path_in(journal->path, WR_MARKER_NAME).text, err);
    journal->marker_turn++;
    return WR_OK;
}
