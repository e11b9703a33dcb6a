// Copying the checkpoint that a folder had when it was opened. A job may have gone on since, but
// it only adds to the log that is open here, or removes it.
#include "store/folder_copy.h"

#include "store/folder_parts.h"

wr_status wr_folder_copy(const wr_folder *folder, const wr_copier *copier, const char *path,
                         wr_error *err) {
    WR_TRY(wr_copier_make_folder(copier, path, err));
    const wr_place place = {.path = path};
    const wr_log_mark mark = folder->found.log;
    if (mark.generation)
        WR_TRY(wr_copy_file(copier, folder->log.reading, folder->log.path.text, mark.size,
                            wr_place_log(&place, mark.generation).text, err));
    const wr_place_path manifest = wr_place_file(&place, WR_MANIFEST_NAME);
    WR_TRY(wr_copy_bytes(copier, folder->found_bytes, manifest.text, err));
    return wr_copier_sync_names(copier, manifest.text, err);
}
