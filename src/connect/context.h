// What a query lends its sources and sinks.
#ifndef WR_CONTEXT_H
#define WR_CONTEXT_H

#include "base/cpu.h"
#include "base/limits.h"
#include "base/system.h"
#include "connect/waker.h"

typedef enum { WR_NOTE, WR_WARNING } wr_severity;

typedef struct {
    wr_system *system;
    wr_pool *pool;
    wr_waker *waker;
    wr_limits limits;
    wr_simd simd;
    bool no_stdin;   // it belongs to the program
    bool only_files; // a mere look must not open a pipe, or wait

    // Called on the thread that plans or steps the query, with whole sentences. May be NULL.
    void (*notify)(void *context, wr_severity severity, const char *message);
    void *notify_context;
} wr_connect_context;

WR_PRINTF(3, 4)
void wr_notify(const wr_connect_context *context, wr_severity severity, const char *format, ...);

#endif
