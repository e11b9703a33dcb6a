// Copies files for a backup, a piece at a time, so that it can be stopped and never has so much
// unsynced that it delays a commit.
#ifndef WR_COPIER_H
#define WR_COPIER_H

#include "base/error.h"
#include "base/system.h"

typedef struct {
    wr_system *system;
    wr_budget *budget;
    wr_status (*may_go_on)(void *context, wr_error *err); // or NULL
    void *context;
} wr_copier;

// These make a file and sync it. The caller knows that it is new, and syncs its folder.

// From the first `size` bytes of an open file.
WR_MUST_USE wr_status wr_copy_file(const wr_copier *copier, int from, const char *from_path,
                                   uint64_t size, const char *to_path, wr_error *err);
WR_MUST_USE wr_status wr_copy_bytes(const wr_copier *copier, wr_str bytes, const char *to_path,
                                    wr_error *err);

// Fails if it is there already.
WR_MUST_USE wr_status wr_copier_make_folder(const wr_copier *copier, const char *path,
                                            wr_error *err);

// Of the folder that holds the path.
WR_MUST_USE wr_status wr_copier_sync_names(const wr_copier *copier, const char *path,
                                           wr_error *err);

#endif
