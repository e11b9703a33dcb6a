// The settings of weir_set(). A query takes a copy of the engine's when it is prepared.
#ifndef WR_SETTINGS_H
#define WR_SETTINGS_H

#include "base/arena.h"
#include "base/cpu.h"
#include "base/limits.h"
#include "format/format.h"
#include "format/terminal_table.h"
#include "runtime/network.h"

typedef struct {
    uint32_t threads, batch_rows;
    wr_choice skip_errors;
    bool pushed_streams, standard_input;
    bool punctuate;
    size_t machine_memory;       // or the cgroup's
    size_t memory_limit;         // a query's own is 0 until it is set
    bool is_whole_process;       // only the engine's counts
    uint64_t max_subscriber_lag; // in bytes
    size_t max_write_size;       // of what a session has pending
    wr_simd simd;
    wr_limits limits;
    wr_table_style table_style;
    const char *rejects_path, *stats_path, *state_path; // or NULL
    const char *secrets_path;                           // or NULL
    const char *files_path; // of a database: the folder that its clients may use, or NULL
    wr_restart_policy restarts;
} wr_settings;

wr_settings wr_settings_default(void);

// Changes nothing if it fails. A path is copied into the arena.
WR_MUST_USE wr_status wr_settings_set(wr_settings *settings, const char *name, const char *value,
                                      wr_arena *arena, wr_error *err);

#endif
