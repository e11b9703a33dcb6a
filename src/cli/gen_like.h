// Reads what `weir profile -f json` wrote, for `weir gen --like`.
#ifndef WR_CLI_GEN_LIKE_H
#define WR_CLI_GEN_LIKE_H

#include "base/error.h"
#include "cli/gen_disorder.h"

typedef struct {
    double rate;  // 0 if the profile's time stands still
    int64_t keys; // 0 if it has none
} wr_gen_likeness;

// `path` may be "-". The caller frees the model's curve, even on failure.
WR_MUST_USE wr_status wr_gen_like(const char *path, wr_gen_model *model, wr_gen_likeness *out,
                                  wr_error *err);

#endif
