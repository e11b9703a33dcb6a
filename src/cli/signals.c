#include "cli/signals.h"

#include "cli/arguments.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

// timeout(1) signals its child and then its whole group. That is one request, not two.
enum { SAME_REQUEST_MS = 20 };

static _Atomic(weir_query *) target;
static atomic_int caught, screen_change, notified_file = -1;
static atomic_llong caught_at_ms;

static void on_signal(int number) {
    int saved = errno;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long now_ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    weir_query *query = target;
    if ((!query && notified_file < 0) || (caught && now_ms - caught_at_ms > SAME_REQUEST_MS))
        _exit(WR_EXIT_SIGNAL + number);
    if (!caught) {
        caught = number;
        caught_at_ms = now_ms;
        if (query) weir_query_cancel(query);
        if (notified_file >= 0) eventfd_write(notified_file, 1);
    }
    errno = saved;
}

static void on_signal_in_shell(int number) {
    int saved = errno;
    if (number == SIGTERM && caught == SIGTERM) _exit(WR_EXIT_SIGNAL + number);
    if (caught != SIGTERM) caught = number;
    weir_query *query = target;
    if (query) weir_query_cancel(query);
    errno = saved;
}

static void on_screen_change(int number) {
    screen_change = number;
}

static void tell_screen(int number) {
    (void)number;
    int saved = errno;
    weir_query *query = target;
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    if (query) weir_query_set_screen(query, size.ws_col, size.ws_row);
    errno = saved;
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void wr_signals_install(void) {
    handle(SIGINT, on_signal);
    handle(SIGTERM, on_signal);

    // These come back as errors from write().
    handle(SIGPIPE, SIG_IGN);
    handle(SIGXFSZ, SIG_IGN);
}

void wr_signals_cancel(weir_query *query) {
    target = query;
    if (query && caught) weir_query_cancel(query);
}

void wr_signals_notify(int file) {
    notified_file = file;
}

void wr_signals_follow_screen(void) {
    struct sigaction action = {.sa_handler = tell_screen, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGWINCH, &action, NULL);
    sigaction(SIGCONT, &action, NULL);
    tell_screen(0);
}

int wr_signals_caught(void) {
    return caught;
}

void wr_signals_survive_interrupts(void) {
    handle(SIGINT, on_signal_in_shell);
    handle(SIGTERM, on_signal_in_shell);
}

bool wr_signals_take_interrupt(void) {
    return atomic_compare_exchange_strong(&caught, &(int){SIGINT}, 0);
}

// Signals are blocked except inside ppoll(), so none can slip in between the test and the wait.
int wr_signals_wait(int file) {
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    handle(SIGWINCH, on_screen_change);
    handle(SIGCONT, on_screen_change);
    if (!caught) ppoll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, NULL, &usual);
    handle(SIGWINCH, SIG_DFL);
    handle(SIGCONT, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return caught ? caught : atomic_exchange(&screen_change, 0);
}
