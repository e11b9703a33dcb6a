#include "cli/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define SHOW_AFTER_S 0.5
#define ERASE_LINE "\r\033[K"

// A process has one terminal.
static struct {
    pthread_mutex_t lock;
    bool bar_allowed, bar_shown;
    double started_s;

    bool relaying;
    int results[2];
    pthread_t relay;
    bool in_line; // the results so far end in the middle of one
} screen = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool wr_screen_is_capable(int file) {
    const char *terminal = getenv("TERM");
    return isatty(file) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool wr_screen_has_color(int file) {
    const char *refusal = getenv("NO_COLOR");
    return wr_screen_is_capable(file) && !(refusal && *refusal);
}

unsigned wr_screen_width(int file) {
    struct winsize size;
    return ioctl(file, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void erase_bar(void) {
    if (screen.bar_shown) fputs(ERASE_LINE, stderr);
    screen.bar_shown = false;
}

// Passes on some of the results that are waiting. Gives their size, 0 at the end, or else -1.
static ssize_t pass_results(void) {
    char bytes[1 << 16];
    ssize_t size = read(screen.results[0], bytes, sizeof bytes);
    if (size <= 0) return size;
    erase_bar();
    screen.in_line = bytes[size - 1] != '\n';
    for (ssize_t done = 0; done < size;) {
        ssize_t written = write(STDOUT_FILENO, bytes + done, (size_t)(size - done));
        if (written >= 0) {
            done += written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            break; // the terminal is gone
        }
    }
    return size;
}

static void *relay(void *unused) {
    for (ssize_t size = -1; size != 0;) {
        poll(&(struct pollfd){.fd = screen.results[0], .events = POLLIN}, 1, -1);
        pthread_mutex_lock(&screen.lock);
        size = pass_results();
        pthread_mutex_unlock(&screen.lock);
    }
    return unused;
}

// Signals must reach the thread that reads the input, so the relay blocks them.
static bool start_relay(void) {
    if (pipe2(screen.results, O_CLOEXEC) != 0) return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    screen.relaying = fcntl(screen.results[0], F_SETFL, O_NONBLOCK) == 0 &&
                      pthread_create(&screen.relay, NULL, relay, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!screen.relaying) {
        close(screen.results[0]);
        close(screen.results[1]);
    }
    return screen.relaying;
}

static bool is_pipe(int file) {
    return lseek(file, 0, SEEK_CUR) < 0 && !isatty(file);
}

int wr_screen_open(void) {
    const char *terminal = getenv("TERM");
    // What reads a pipe may write to this terminal at any time, so there is no bar then.
    screen.bar_allowed = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0) &&
                         !is_pipe(STDOUT_FILENO) && (!isatty(STDOUT_FILENO) || start_relay());
    screen.started_s = now_s();
    return screen.relaying ? screen.results[1] : STDOUT_FILENO;
}

bool wr_screen_allows_bar(void) {
    return screen.bar_allowed;
}

void wr_screen_close(void) {
    if (screen.relaying) {
        close(screen.results[1]);
        pthread_join(screen.relay, NULL);
        close(screen.results[0]);
    }
    screen.relaying = screen.bar_allowed = false;
    erase_bar();
}

// Takes the lock, and lets the results that came before this go first.
static void take_screen(void) {
    pthread_mutex_lock(&screen.lock);
    while (screen.relaying && pass_results() > 0) continue;
}

void wr_screen_message(const char *label, const char *message) {
    take_screen();
    erase_bar();
    fprintf(stderr, "weir: %s: %s\n", label, message);
    pthread_mutex_unlock(&screen.lock);
}

bool wr_screen_error(const char *format, ...) {
    char message[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    wr_screen_message("error", message);
    return false;
}

static void draw_bar(double fraction, double total_mb, double elapsed_s) {
    enum { CELLS = 24 };
    char cells[CELLS + 1] = {0}, line[128];
    for (int i = 0; i < CELLS; i++) cells[i] = i < fraction * CELLS ? '#' : '-';
    snprintf(line, sizeof line, "%3d%% [%s] of %.0f MB, %.0f MB/s, %.0f s left",
             (int)(fraction * 100), cells, total_mb, fraction * total_mb / elapsed_s,
             elapsed_s * (1 - fraction) / fraction);

    // A line that wrapped could not be erased.
    struct winsize size;
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K", width - 1, line);
    screen.bar_shown = true;
}

static bool in_background(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void wr_screen_progress(uint64_t bytes_read, uint64_t bytes_total) {
    double elapsed_s = now_s() - screen.started_s;
    if (!screen.bar_allowed || elapsed_s < SHOW_AFTER_S || !bytes_read || in_background()) return;
    take_screen();
    if (bytes_read >= bytes_total) {
        erase_bar();
    } else if (!screen.in_line) {
        draw_bar((double)bytes_read / (double)bytes_total, (double)bytes_total / 1e6, elapsed_s);
    }
    pthread_mutex_unlock(&screen.lock);
}
