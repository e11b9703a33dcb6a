// The options of WITH (...) for a source or a sink.
#ifndef WR_CONNECT_OPTIONS_H
#define WR_CONNECT_OPTIONS_H

#include "format/format.h"

// What an input's rows stand for, if not each for itself.
typedef enum { WR_MODE_NONE, WR_MODE_UNIQUE, WR_MODE_DELTA, WR_MODE_SNAPSHOTS } wr_input_mode;

// Start from {0}.
typedef struct {
    const char *path;   // a file, a glob or "-"; NULL for a stream that a program pushes into
    const char *within; // a folder that all its files must be in, or NULL
    wr_format_options format;
    wr_input_mode mode;
    bool follow;
    bool may_be_missing; // a job with checkpoints may have no need of a file
    bool takes_rejects;  // it is weir.rejects, and the runtime pushes into it
    double rate;         // rows a second, or 0
    double replay;       // how many times faster than its own time, or 0
    int64_t reload_us;   // how often a table is read again, or 0

    // Of a source that an extension reads.
    const struct wr_extension *connector;
    const char *const *connector_values; // one for each of its options; NULL if that is not given

    struct wr_supply *supply; // of a source that a database stores
} wr_connect_options;

// An unknown name gets a suggestion.
WR_MUST_USE wr_status wr_connect_options_set(wr_connect_options *options, bool writing, wr_str name,
                                             wr_str value, wr_arena *arena, wr_error *err);

#endif
