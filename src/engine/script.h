// A script's text and its syntax tree. It has memory of its own, because its definitions may
// outlive its query.
#ifndef WR_SCRIPT_H
#define WR_SCRIPT_H

#include "base/buffer.h"
#include "base/system.h"
#include "sql/parser.h"

typedef struct wr_script {
    wr_budget budget;
    wr_pool pool;
    wr_arena arena;
    wr_buffer text;   // never changes once it is parsed
    const char *path; // or NULL
    bool is_part;     // of a longer one
    uint64_t lines_before;
    size_t bytes_before, columns_before; // the second, on its first line
    wr_ast_script tree;

    bool in_catalog;
    struct wr_script *next; // among those that are
} wr_script;

WR_MUST_USE wr_script *wr_script_create(wr_budget *parent);
void wr_script_destroy(wr_script *script); // accepts NULL

WR_MUST_USE wr_status wr_script_check_size(size_t size, const wr_limits *limits, wr_error *err);

// Marks it as the part of a longer script that starts on that line. `path` may be NULL.
WR_MUST_USE wr_status wr_script_place(wr_script *script, const char *path, uint64_t line,
                                      wr_error *err);

// Each gives the script its text, and parses it.
WR_MUST_USE wr_status wr_script_parse(wr_script *script, wr_str text, const wr_limits *limits,
                                      wr_error *err);
WR_MUST_USE wr_status wr_script_load(wr_script *script, wr_system *system, const char *path,
                                     const wr_limits *limits, wr_error *err);

// Gives each parameter a copy of its last binding, or else of its environment variable.
WR_MUST_USE wr_status wr_script_bind(wr_script *script, const wr_ast_parameter *bindings,
                                     size_t count, wr_error *err);

// In a database: lets its paths reach any file, and its options use secret().
void wr_script_trust(wr_script *script);

bool wr_script_holds(const wr_script *script, wr_str at);

// Appends lines, each after a line break, that show where `at` is.
void wr_script_show(const wr_script *script, wr_str at, wr_buffer *out);

#endif
