// Row i is due at start + i / rate, and gen_disorder.c moves its time from there.
//
// Each write holds whole lines and, on a pipe, is small enough to be atomic. So a signal can end
// the process at once, wherever it is, and never leaves half a row.
#include "cli/gen.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/system.h"
#include "cli/gen_options.h"
#include "cli/screen.h"
#include "data/print.h"

enum {
    FILE_WRITE_SIZE = 64 * 1024,
    LABEL_SIZE = 32,
    ROW_ROOM = (WR_GEN_COLUMNS_MAX + 2) * (LABEL_SIZE + WR_PRINT_MAX),
};

// The text between two values: a comma, or a JSON key with its punctuation.
typedef struct {
    char text[LABEL_SIZE];
    int size;
} label;

typedef struct {
    wr_gen_options options;
    wr_system system;
    wr_gen_random random;
    wr_gen_key *keys;
    double *shares; // with skew, the running total of the keys' shares
    uint32_t column_count;
    label labels[WR_GEN_COLUMNS_MAX + 2]; // before the time, before each column, and at the end
    int failure;                          // the errno of a failed write
    size_t size, write_size;
    char out[FILE_WRITE_SIZE + ROW_ROOM];
} generator;

static void make_keys(generator *gen) {
    const wr_gen_options *options = &gen->options;
    double total = 0;
    for (uint32_t i = 0; i < options->keys; i++) {
        int32_t usual = (int32_t)wr_gen_between(&gen->random, options->kind->usual_least,
                                                options->kind->usual_most);
        gen->keys[i] = (wr_gen_key){.number = i, .level = {usual, usual}};
        if (gen->shares) gen->shares[i] = total += pow(i + 1, -options->skew);
    }
}

static wr_gen_key *pick_key(generator *gen) {
    int64_t low = 0, high = gen->options.keys - 1;
    if (!gen->shares) return &gen->keys[wr_gen_between(&gen->random, low, high)];

    double target = (double)(wr_gen_next(&gen->random) >> 11) * 0x1p-53 * gen->shares[high];
    while (low < high) {
        int64_t middle = (low + high) / 2;
        bool above = gen->shares[middle] <= target;
        low = above ? middle + 1 : low;
        high = above ? high : middle;
    }
    return &gen->keys[low];
}

// Sets the labels and, for CSV, leaves the header in the output.
static void lay_out(generator *gen) {
    const wr_gen_column *columns = gen->options.kind->columns;
    bool jsonl = gen->options.jsonl;
    char *header = stpcpy(gen->out, "ts");
    const char *quote = "\"";
    label *next = gen->labels;

    next->size = snprintf(next->text, LABEL_SIZE, "%s", jsonl ? "{\"ts\":\"" : "");
    for (uint32_t i = 0; i < WR_GEN_COLUMNS_MAX && columns[i].name; i++) {
        const char *closing = quote;
        quote = columns[i].quoted ? "\"" : "";
        next++;
        next->size = jsonl ? snprintf(next->text, LABEL_SIZE, "%s,\"%s\":%s", closing,
                                      columns[i].name, quote)
                           : snprintf(next->text, LABEL_SIZE, ",");
        header = stpcpy(stpcpy(header, ","), columns[i].name);
        gen->column_count++;
    }
    next++;
    next->size = snprintf(next->text, LABEL_SIZE, "%s%s\n", jsonl ? quote : "", jsonl ? "}" : "");
    gen->size = jsonl ? 0 : (size_t)(stpcpy(header, "\n") - gen->out);
}

// Writes the first `size` bytes of the output, and keeps the rest.
static void flush(generator *gen, size_t size) {
    if (size && !gen->failure)
        gen->failure = gen->system.write(&gen->system, STDOUT_FILENO, (wr_str){gen->out, size});
    gen->size -= size;
    memmove(gen->out, gen->out + size, gen->size);
}

static char *print_label(char *out, const label *between) {
    memcpy(out, between->text, LABEL_SIZE);
    return out + between->size;
}

static void add_row(generator *gen, int64_t time_us, uint32_t key_number) {
    wr_gen_key *key = key_number == WR_NONE ? pick_key(gen) : &gen->keys[key_number];
    char *out = wr_print_timestamp(print_label(gen->out + gen->size, &gen->labels[0]), time_us);
    out = print_label(out, &gen->labels[1]);
    for (uint32_t i = 0; i < gen->column_count; i++) {
        out = gen->options.kind->columns[i].print(out, key, &gen->random);
        out = print_label(out, &gen->labels[i + 2]);
    }
    size_t earlier_rows = gen->size;
    gen->size = (size_t)(out - gen->out);
    if (gen->size > gen->write_size) flush(gen, earlier_rows);
}

static void wait_until(generator *gen, int64_t steady_us) {
    int64_t left_us;
    while (!gen->failure && (left_us = steady_us - gen->system.steady_clock_us(&gen->system)) > 0) {
        if (gen->size) {
            flush(gen, gen->size);
        } else {
            gen->system.wait(&gen->system, NULL, NULL, 0, left_us);
        }
    }
}

static wr_status leave_calendar(int64_t row, bool at_end, wr_error *err) {
    wr_error_set(err, WR_FAILED, "row %" PRId64 " would be %s", row + 1,
                 at_end ? "past the year 9999" : "before the year 1");
    wr_error_hint(err, "Use fewer --rows, a higher --rate or %s --start.",
                  at_end ? "an earlier" : "a later");
    return WR_FAILED;
}

static wr_status add_rows(generator *gen, wr_error *err) {
    const wr_gen_options *options = &gen->options;
    wr_gen_disorder disorder =
        wr_gen_disorder_make(&options->model, options->disorder_us, options->rate, options->keys);
    int64_t tick_us = disorder.tick_us, ticks_per_second = WR_US_PER_SECOND / tick_us;
    int64_t first_tick = (WR_TIMESTAMP_MIN - options->start_us) / tick_us;
    int64_t last_tick = (WR_TIMESTAMP_MAX - options->start_us) / tick_us;
    bool goes_forward = options->model.shape != WR_SHAPE_REVERSED;
    int64_t began_us = gen->system.steady_clock_us(&gen->system);

    for (int64_t row = 0; row < options->rows && !gen->failure; row++) {
        double exactly_due = (double)row * (double)ticks_per_second / options->rate;
        int64_t due = (int64_t)WR_MIN(exactly_due, 0x1p62);
        wr_gen_arrival arrival = wr_gen_disorder_next(&disorder, row, due, &gen->random);
        if (arrival.time < first_tick) return leave_calendar(row, false, err);
        if (arrival.time > last_tick || (goes_forward && due > last_tick))
            return leave_calendar(row, true, err);
        if (options->realtime) wait_until(gen, began_us + due * tick_us);
        add_row(gen, options->start_us + arrival.time * tick_us, arrival.key);
    }
    return WR_OK;
}

static wr_status write_stream(generator *gen, wr_error *err) {
    wr_file_info output;
    bool to_file = !gen->system.describe(&gen->system, NULL, STDOUT_FILENO, &output);
    gen->write_size = to_file && output.regular ? FILE_WRITE_SIZE : PIPE_BUF;
    gen->random.state = (uint64_t)gen->options.seed;
    make_keys(gen);
    lay_out(gen);
    wr_status status = add_rows(gen, err);
    flush(gen, gen->size);

    if (!gen->failure || gen->failure == EPIPE) return status;
    wr_error_system(err, WR_FAILED, gen->failure, "write to", "standard output");
    return WR_FAILED;
}

static wr_status generate(generator *gen, wr_error *err) {
    size_t key_count = (size_t)gen->options.keys;
    bool skewed = gen->options.skew > 0;
    wr_budget budget = {0};
    gen->keys = wr_alloc(&budget, key_count * sizeof *gen->keys);
    gen->shares = skewed ? wr_alloc(&budget, key_count * sizeof *gen->shares) : NULL;
    bool allocated = gen->keys && (gen->shares || !skewed);
    wr_status status = allocated ? write_stream(gen, err) : wr_error_no_memory(err);
    wr_free(&budget, gen->keys, key_count * sizeof *gen->keys);
    wr_free(&budget, gen->shares, key_count * sizeof *gen->shares);
    return status;
}

static void exit_on_signal(int number) {
    _exit(128 + number);
}

int wr_cli_gen(int argc, char **argv) {
    struct sigaction action = {.sa_handler = exit_on_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    generator gen = {.system = wr_system_real()};
    wr_error err;
    int64_t now_us = gen.system.wall_clock_us(&gen.system);
    wr_status status = wr_gen_options_parse(argc, argv, now_us, &gen.options, &err);
    if (status == WR_OK && gen.options.help) return fputs(wr_gen_help, stdout) == EOF;
    if (status == WR_OK) status = generate(&gen, &err);
    WR_ARRAY_FREE(NULL, &gen.options.model.curve);
    if (status == WR_OK) return 0;

    wr_screen_error("%s%s%s", err.message, err.hint[0] ? "\n  " : "", err.hint);
    return status == WR_BAD_SCRIPT ? 2 : 1;
}
