// Interrupts a wait for input, from another thread or from a signal handler.
#ifndef WR_WAKER_H
#define WR_WAKER_H

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    int file; // readable after a wake
    atomic_bool cancelled;
    atomic_bool abandoned; // not even the rows that have been read are to be worked through
} wr_waker;

WR_MUST_USE wr_status wr_waker_open(wr_waker *waker, wr_error *err);
void wr_waker_close(wr_waker *waker);

void wr_waker_wake(wr_waker *waker);
void wr_waker_cancel(wr_waker *waker);  // for good; safe in a signal handler
void wr_waker_abandon(wr_waker *waker); // cancels too
void wr_waker_clear(wr_waker *waker);   // forgets the wakes so far

#endif
