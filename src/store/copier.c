#include "store/copier.h"

#include "store/journal_parts.h"

enum { PIECE_BYTES = 1 << 20 };

static wr_status copy_pieces(const wr_copier *copier, int from, const char *from_path, int to,
                             const char *to_path, uint64_t size, char *buffer, wr_error *err) {
    wr_system *system = copier->system;
    for (uint64_t at = 0; at < size;) {
        if (copier->may_go_on) WR_TRY(copier->may_go_on(copier->context, err));
        const wr_str piece = {buffer, WR_MIN(size - at, PIECE_BYTES)};
        WR_TRY(wr_journal_read_at(system, from, from_path, at, buffer, piece.size, err));
        int code = system->write(system, to, piece);
        at += piece.size;
        if (!code && (at == size || at % WR_SYNC_STRIDE_BYTES == 0))
            code = system->sync(system, to);
        WR_TRY(wr_journal_check(code, "write", to_path, err));
    }
    return WR_OK;
}

wr_status wr_copy_file(const wr_copier *copier, int from, const char *from_path, uint64_t size,
                       const char *to_path, wr_error *err) {
    wr_system *system = copier->system;
    char *buffer = wr_alloc(copier->budget, PIECE_BYTES);
    if (!buffer) return wr_error_no_memory(err);
    int to;
    wr_status status =
        wr_journal_check(system->open(system, to_path, WR_OPEN_WRITE, &to), "create", to_path, err);
    if (status == WR_OK) {
        status = copy_pieces(copier, from, from_path, to, to_path, size, buffer, err);
        (void)system->close(system, to);
    }
    wr_free(copier->budget, buffer, PIECE_BYTES);
    return status;
}

wr_status wr_copy_bytes(const wr_copier *copier, wr_str bytes, const char *to_path, wr_error *err) {
    wr_system *system = copier->system;
    int to;
    int code = system->open(system, to_path, WR_OPEN_WRITE, &to);
    WR_TRY(wr_journal_check(code, "create", to_path, err));
    code = system->write(system, to, bytes);
    if (!code) code = system->sync(system, to);
    (void)system->close(system, to);
    return wr_journal_check(code, "write", to_path, err);
}

wr_status wr_copier_make_folder(const wr_copier *copier, const char *path, wr_error *err) {
    const bool fits = strlen(path) + WR_JOURNAL_NAME_BYTES_MAX < PATH_MAX;
    const int code = fits ? copier->system->make_folder(copier->system, path) : ENAMETOOLONG;
    WR_TRY(wr_journal_check(code, "make the folder", path, err));
    return wr_copier_sync_names(copier, path, err);
}

wr_status wr_copier_sync_names(const wr_copier *copier, const char *path, wr_error *err) {
    return wr_journal_check(wr_sync_parent(copier->system, path), "sync the folder of", path, err);
}
