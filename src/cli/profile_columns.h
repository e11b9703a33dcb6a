// Finds what --time and --key name among an input's columns, and writes the query that reads it.
#ifndef WR_CLI_PROFILE_COLUMNS_H
#define WR_CLI_PROFILE_COLUMNS_H

#include "base/buffer.h"
#include "base/error.h"
#include "data/type.h"

// A column, or a path into a JSON column.
typedef struct {
    uint32_t field;
    wr_str members; // of a path, each after a dot; empty for a column
    wr_str name;    // as the input spells it; a path, as it was typed
    wr_str sql;
} wr_profile_column;

typedef struct {
    wr_schema inferred;
    wr_profile_column time;            // its field is WR_NONE if only keys are measured
    wr_schema keys;                    // all TEXT
    wr_str key_list, key_declarations; // as wr_profile_subject has them
    bool time_is_key;

    // The time is read as a TIMESTAMP unless its inferred type will do, and keys are read as TEXT,
    // so that no key can spoil a row.
    wr_schema read_as;
    wr_str query; // gives the time, which is TEXT if it is a path, and then the keys
} wr_profile_columns;

typedef struct {
    const char *time;        // or NULL
    const char *const *keys; // each is one name, or several with commas between
    size_t key_count;
    bool has_time_format;
} wr_column_request;

WR_MUST_USE wr_status wr_profile_columns_find(wr_schema inferred, wr_column_request request,
                                              wr_arena *arena, wr_profile_columns *out,
                                              wr_error *err);

// A computed column is named after its path: properties_time.
void wr_profile_add_path_name(wr_buffer *out, wr_str path, wr_arena *arena);

// Sets the error's hint to the columns that --time could name, and then `advice`.
void wr_profile_hint_times(wr_schema inferred, const char *advice, wr_error *err);

#endif
