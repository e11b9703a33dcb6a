// The limits that keep bad input from taking all memory or stack. Each is a setting of the same
// name, and the message that refuses something names it.
#ifndef WR_LIMITS_H
#define WR_LIMITS_H

#include "base/common.h"

typedef struct {
    size_t max_record_size;
    size_t max_script_size;
    uint32_t max_columns;
    uint32_t max_nesting;
    uint64_t max_windows_per_row;
} wr_limits;

#define WR_DEFAULT_LIMITS                                                                          \
    ((wr_limits){.max_record_size = (size_t)16 << 20,                                              \
                 .max_script_size = (size_t)16 << 20,                                              \
                 .max_columns = 4096,                                                              \
                 .max_nesting = 256,                                                               \
                 .max_windows_per_row = 1000000})

#endif
