// Copying a state folder while its job runs.
#ifndef WR_FOLDER_COPY_H
#define WR_FOLDER_COPY_H

#include "store/copier.h"
#include "store/folder.h"

// Makes a folder with the checkpoint that was found on opening this one, to inspect it.
WR_MUST_USE wr_status wr_folder_copy(const wr_folder *folder, const wr_copier *copier,
                                     const char *path, wr_error *err);

#endif
