// One option of WITH (...) on its way into wr_format_options.
#ifndef WR_FORMAT_SETTING_H
#define WR_FORMAT_SETTING_H

#include "format/format.h"

enum { WR_READING = 1, WR_WRITING = 2 };

typedef struct {
    wr_format_options *options;
    bool writing;
    wr_str value;
    wr_arena *arena;
    wr_error *err;
} wr_setting;

// ---- format_choice.c

WR_MUST_USE wr_status wr_set_format(const wr_setting *set);
WR_MUST_USE wr_status wr_set_pattern(const wr_setting *set);

#endif
