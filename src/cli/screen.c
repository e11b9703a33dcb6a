#include "cli/screen.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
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

const char *wr_screen_default_format(void) {
    return isatty(STDOUT_FILENO) ? "table" : "csv";
}

double wr_screen_clock_s(void) {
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
    screen.in_line = bytes[size - 1] != '\n' && bytes[size - 1] != '\r';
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
    // What reads a pipe may write to this terminal at any time, so there is no bar then.
    screen.bar_allowed = wr_screen_is_capable(STDERR_FILENO) && !is_pipe(STDOUT_FILENO) &&
                         (!isatty(STDOUT_FILENO) || start_relay());
    screen.started_s = wr_screen_clock_s();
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

static const char *color_of(const char *label) {
    if (strcmp(label, "error") == 0) return "\033[1;31m";
    return strcmp(label, "warning") == 0 ? "\033[1;33m" : "\033[1m";
}

void wr_screen_message(const char *label, const char *message) {
    take_screen();
    erase_bar();
    const bool colored = wr_screen_has_color(STDERR_FILENO);
    fprintf(stderr, "weir: %s%s:%s %s\n", colored ? color_of(label) : "", label,
            colored ? "\033[0m" : "", message);
    pthread_mutex_unlock(&screen.lock);
}

bool wr_screen_error(const char *format, ...) {
    char message[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    // A word from the command line, such as a file's name, must not command the terminal.
    for (char *at = message; *at; at++) {
        if (*at != '\n' && iscntrl((uint8_t)*at)) *at = '?';
    }
    wr_screen_message("error", message);
    return false;
}

typedef struct {
    char text[32];
} amount;

static amount name_size(double bytes) {
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (bytes /= 1e3; bytes >= 999.5 && unit < 3; unit++) bytes /= 1e3;
    amount named;
    snprintf(named.text, sizeof named.text, "%.*f %s", bytes < 9.95, bytes, units[unit]);
    return named;
}

static amount name_time(double seconds) {
    amount named;
    if (seconds < 100) {
        snprintf(named.text, sizeof named.text, "%.0f s", ceil(seconds));
    } else if (seconds < 100 * 60) {
        snprintf(named.text, sizeof named.text, "%.0f min", seconds / 60);
    } else {
        snprintf(named.text, sizeof named.text, "%.1f h", seconds / 3600);
    }
    return named;
}

// On a narrow screen, the bar gives way to the figures. A line that wrapped could not be erased.
static void draw_bar(double done, double total, double elapsed_s) {
    enum { CELLS_MAX = 30, FIGURES_WIDTH = 42 };
    const unsigned width = wr_screen_width(STDERR_FILENO);
    const int room = (width ? (int)width : 80) - 1;
    const int count = room - FIGURES_WIDTH < CELLS_MAX ? room - FIGURES_WIDTH : CELLS_MAX;
    char cells[CELLS_MAX + 1] = {0}, bar[80] = "", line[160];
    for (int i = 0; i < count; i++) cells[i] = i + 1 <= done / total * count ? '#' : '-';
    if (count > 0) snprintf(bar, sizeof bar, " [%s] of %s", cells, name_size(total).text);
    snprintf(line, sizeof line, "%3d%%%s, %s/s, %s left", (int)(done / total * 100), bar,
             name_size(done / elapsed_s).text, name_time(elapsed_s * (total - done) / done).text);
    fprintf(stderr, "\r%.*s\033[K", room, line);
    screen.bar_shown = true;
}

static bool in_background(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void wr_screen_progress(uint64_t bytes_read, uint64_t bytes_total) {
    double elapsed_s = wr_screen_clock_s() - screen.started_s;
    if (!screen.bar_allowed || elapsed_s < SHOW_AFTER_S || !bytes_read || in_background()) return;
    take_screen();
    if (bytes_read >= bytes_total) {
        erase_bar();
    } else if (!screen.in_line) {
        draw_bar((double)bytes_read, (double)bytes_total, elapsed_s);
    }
    pthread_mutex_unlock(&screen.lock);
}
