#include "cli/signals.h"

#include "cli/arguments.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

// timeout(1) signals its child and then its whole group. That is one request, not two.
enum { SAME_REQUEST_MS = 20 };

static _Atomic(weir_query *) target;
static atomic_int caught;
static atomic_llong caught_at_ms;

static void on_signal(int number) {
    int saved = errno;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long now_ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    weir_query *query = target;
    if (!query || (caught && now_ms - caught_at_ms > SAME_REQUEST_MS))
        _exit(WR_EXIT_SIGNAL + number);
    if (!caught) {
        caught = number;
        caught_at_ms = now_ms;
        weir_query_cancel(query);
    }
    errno = saved;
}

void wr_signals_install(void) {
    struct sigaction action = {.sa_handler = on_signal};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    // These come back as errors from write().
    struct sigaction ignore = {.sa_handler = SIG_IGN};
    sigaction(SIGPIPE, &ignore, NULL);
    sigaction(SIGXFSZ, &ignore, NULL);
}

void wr_signals_cancel(weir_query *query) {
    target = query;
}

int wr_signals_caught(void) {
    return caught;
}
