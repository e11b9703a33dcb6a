// Keeps a client's paths inside one folder. Such a path is checked as it is written, and then each
// file by where its links lead. A client can make no link, so none appears between check and use.
#ifndef WR_CONFINE_H
#define WR_CONFINE_H

#include "base/error.h"
#include "base/system.h"

// Sets *out to the path that the client means: its own, taken from the folder, which may be NULL if
// no file is allowed.
WR_MUST_USE wr_status wr_confine_path(const char *folder, wr_str written, wr_arena *arena,
                                      const char **out, wr_error *err);

// Whether the file, or the one that writing there would make, is in the folder or below it.
bool wr_path_is_within(const char *folder, const char *path);

// For a path, or a pattern, that leads out of the folder.
wr_status wr_refuse_outside(wr_str written, wr_error *err);

// The text of that file in the folder, which may be NULL, without its last line break.
WR_MUST_USE wr_status wr_read_secret(wr_system *system, const char *folder, wr_str name,
                                     wr_arena *arena, wr_str *out, wr_error *err);

#endif
