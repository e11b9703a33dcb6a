// The command line of `weir gen`.
#ifndef WR_CLI_GEN_OPTIONS_H
#define WR_CLI_GEN_OPTIONS_H

#include "base/error.h"
#include "cli/gen_disorder.h"
#include "cli/gen_nexmark.h"
#include "cli/gen_traffic.h"

typedef struct {
    wr_traffic_plan traffic;
    int64_t from, until; // in seconds of the run
    const char *history; // a path, or NULL
    int64_t history_rows;
} wr_road_options;

typedef struct {
    const wr_gen_kind *kind; // NULL for Nexmark and Linear Road
    int64_t rows;            // INT64_MAX: endless
    int64_t seed, keys;
    int64_t start_us, disorder_us;
    int64_t punctuate_us; // a punctuation's bound is a multiple of this; 0 for none
    double rate, skew;
    wr_nexmark_stream stream;
    const char *folder; // or NULL
    bool realtime, jsonl, help, linear_road;
    wr_road_options road;
    wr_gen_model model; // the caller frees its curve, even on failure
} wr_gen_options;

extern const char wr_gen_help[];

WR_MUST_USE wr_status wr_gen_options_parse(int argc, char **argv, int64_t now_us,
                                           wr_gen_options *out, wr_error *err);

#endif
