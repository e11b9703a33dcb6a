#include "connect/waker.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

wr_status wr_waker_open(wr_waker *waker, wr_error *err) {
    atomic_init(&waker->cancelled, false);
    atomic_init(&waker->abandoned, false);
    waker->file = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (waker->file >= 0) return WR_OK;
    wr_error_system(err, WR_FAILED, errno, "create", "eventfd");
    return WR_FAILED;
}

void wr_waker_close(wr_waker *waker) {
    if (waker->file >= 0) close(waker->file);
    waker->file = -1;
}

void wr_waker_wake(wr_waker *waker) {
    int interrupted_errno = errno;
    (void)eventfd_write(waker->file, 1);
    errno = interrupted_errno;
}

void wr_waker_cancel(wr_waker *waker) {
    atomic_store(&waker->cancelled, true);
    wr_waker_wake(waker);
}

void wr_waker_abandon(wr_waker *waker) {
    atomic_store(&waker->abandoned, true);
    wr_waker_cancel(waker);
}

void wr_waker_clear(wr_waker *waker) {
    eventfd_t wakes;
    (void)eventfd_read(waker->file, &wakes);
}
