// Row i is due at start + i / rate, and gen_disorder.c moves its time from there.
#include "cli/gen.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/gen_linear_road.h"
#include "cli/gen_options.h"
#include "cli/gen_scout.h"
#include "cli/screen.h"
#include "data/print.h"
#include "format/punctuation_text.h"

enum { LABEL_SIZE = 32 };

static_assert((WR_GEN_COLUMNS_MAX + 2) * (LABEL_SIZE + WR_PRINT_MAX) <= WR_GEN_ROW_MAX,
              "a row fits");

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
    wr_nexmark nexmark;
    wr_gen_disorder disorder;

    // For punctuations. The scout throws the same dice as the rows, some way ahead of them.
    wr_gen_scout scout;
    wr_gen_random scout_random;
    wr_gen_disorder scout_disorder;
    int64_t promised_us;

    // Only `nexmark --out` has more than one, by wr_nexmark_stream.
    wr_gen_output outputs[WR_NEXMARK_STREAMS];
    char paths[WR_NEXMARK_STREAMS][PATH_MAX];
    size_t output_count;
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

static wr_gen_key *pick_key(const generator *gen, wr_gen_random *random) {
    int64_t low = 0, high = gen->options.keys - 1;
    if (!gen->shares) return &gen->keys[wr_gen_between(random, low, high)];

    double target = (double)(wr_gen_next(random) >> 11) * 0x1p-53 * gen->shares[high];
    while (low < high) {
        int64_t middle = (low + high) / 2;
        bool above = gen->shares[middle] <= target;
        low = above ? middle + 1 : low;
        high = above ? high : middle;
    }
    return &gen->keys[low];
}

// Sets the labels and, for CSV, writes the header.
static void lay_out(generator *gen) {
    const wr_gen_column *columns = gen->options.kind->columns;
    bool jsonl = gen->options.jsonl;
    char *header = stpcpy(wr_gen_row_start(gen->outputs), "ts");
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
    if (!jsonl) wr_gen_row_end(gen->outputs, stpcpy(header, "\n"));
}

static char *print_label(char *out, const label *between) {
    memcpy(out, between->text, LABEL_SIZE);
    return out + between->size;
}

static void add_row(generator *gen, int64_t time_us, uint32_t key_number) {
    wr_gen_key *key = key_number == WR_NONE ? pick_key(gen, &gen->random) : &gen->keys[key_number];
    char *out = print_label(wr_gen_row_start(gen->outputs), &gen->labels[0]);
    out = print_label(wr_print_timestamp(out, time_us), &gen->labels[1]);
    for (uint32_t i = 0; i < gen->column_count; i++) {
        out = gen->options.kind->columns[i].print(out, key, &gen->random);
        out = print_label(out, &gen->labels[i + 2]);
    }
    wr_gen_row_end(gen->outputs, out);
}

static int64_t due_at(const generator *gen, int64_t row) {
    const int64_t ticks_per_second = WR_US_PER_SECOND / gen->disorder.tick_us;
    const double exactly = (double)row * (double)ticks_per_second / gen->options.rate;
    return (int64_t)WR_MIN(exactly, 0x1p62);
}

// How many dice a row's values take does not depend on its key's level, so a copy of that will do.
static int64_t scout_row(void *context, int64_t row) {
    generator *gen = context;
    wr_gen_random *random = &gen->scout_random;
    const wr_gen_arrival arrival =
        wr_gen_disorder_next(&gen->scout_disorder, row, due_at(gen, row), random);
    wr_gen_key key = arrival.key == WR_NONE ? *pick_key(gen, random) : gen->keys[arrival.key];
    char unused[LABEL_SIZE + WR_PRINT_MAX];
    for (uint32_t i = 0; i < gen->column_count; i++)
        gen->options.kind->columns[i].print(unused, &key, random);
    return arrival.time;
}

static wr_status punctuate_before(generator *gen, int64_t row, wr_error *err) {
    const wr_gen_options *options = &gen->options;
    int64_t least;
    if (!wr_gen_scout_least(&gen->scout, row, &least)) return wr_error_no_memory(err);
    const wr_i128 time_us = options->start_us + (wr_i128)least * gen->disorder.tick_us;
    if (time_us < WR_TIMESTAMP_MIN || time_us > WR_TIMESTAMP_MAX) return WR_OK; // that row fails
    const int64_t bound_us =
        (int64_t)time_us - wr_floor_mod((int64_t)time_us, options->punctuate_us);
    if (bound_us <= gen->promised_us) return WR_OK;
    gen->promised_us = bound_us;
    char *out = stpcpy(wr_gen_row_start(gen->outputs),
                       options->jsonl ? "{" WR_PUNCTUATION_KEY ":" : WR_PUNCTUATION_PREFIX);
    out = wr_print_timestamp(stpcpy(out, "{\"ts\":{\"lt\":\""), bound_us);
    wr_gen_row_end(gen->outputs, stpcpy(out, options->jsonl ? "\"}}}\n" : "\"}}\n"));
    return WR_OK;
}

static bool can_write(const generator *gen) {
    bool failed = false;
    for (size_t i = 0; i < gen->output_count; i++) failed |= gen->outputs[i].failure != 0;
    return !failed;
}

static void wait_until(generator *gen, int64_t steady_us) {
    if (steady_us <= gen->system.steady_clock_us(&gen->system)) return;
    for (size_t i = 0; i < gen->output_count; i++) wr_gen_output_flush(&gen->outputs[i]);
    int64_t left_us;
    while (can_write(gen) && (left_us = steady_us - gen->system.steady_clock_us(&gen->system)) > 0)
        gen->system.wait(&gen->system, NULL, NULL, 0, left_us);
}

// NULL for an event of a stream that was not asked for.
static wr_gen_output *output_for(generator *gen, int64_t row) {
    if (gen->options.kind) return gen->outputs;
    const wr_nexmark_stream stream = wr_nexmark_stream_of(row);
    return gen->options.folder             ? &gen->outputs[stream]
           : stream == gen->options.stream ? gen->outputs
                                           : NULL;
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
    gen->scout_disorder = gen->disorder =
        wr_gen_disorder_make(&options->model, options->disorder_us, options->rate, options->keys);
    gen->scout_random = gen->random;
    gen->scout = (wr_gen_scout){options->rows, gen->disorder.worst, scout_row, .context = gen};
    gen->promised_us = WR_TIMESTAMP_MIN;
    int64_t tick_us = gen->disorder.tick_us;
    int64_t first_tick = (WR_TIMESTAMP_MIN - options->start_us) / tick_us;
    int64_t last_tick = (WR_TIMESTAMP_MAX - options->start_us) / tick_us;
    bool goes_forward = options->model.shape != WR_SHAPE_REVERSED;
    int64_t began_us = gen->system.steady_clock_us(&gen->system);

    for (int64_t row = 0, written = 0; written < options->rows && can_write(gen); row++) {
        if (options->punctuate_us && row) WR_TRY(punctuate_before(gen, row, err));
        int64_t due = due_at(gen, row);
        wr_gen_arrival arrival = wr_gen_disorder_next(&gen->disorder, row, due, &gen->random);
        wr_gen_output *output = output_for(gen, row);
        if (!output) continue;
        if (arrival.time < first_tick) return leave_calendar(written, false, err);
        if (arrival.time > last_tick || (goes_forward && due > last_tick))
            return leave_calendar(written, true, err);
        if (options->realtime) wait_until(gen, began_us + due * tick_us);
        const int64_t time_us = options->start_us + arrival.time * tick_us;
        if (options->kind) {
            add_row(gen, time_us, arrival.key);
        } else {
            wr_nexmark_write_event(&gen->nexmark, row, time_us, output);
        }
        written++;
    }
    return WR_OK;
}

static wr_status open_outputs(generator *gen, wr_error *err) {
    const char *folder = gen->options.folder;
    if (!folder) {
        gen->output_count = 1;
        return wr_gen_output_open(gen->outputs, &gen->system, NULL, err);
    }
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
        wr_error_system(err, WR_FAILED, errno, "create", folder);
        return WR_FAILED;
    }
    for (size_t i = 0; i < WR_NEXMARK_STREAMS; i++, gen->output_count++) {
        if (snprintf(gen->paths[i], PATH_MAX, "%s/%s.%s", folder, wr_nexmark_names[i],
                     gen->options.jsonl ? "jsonl" : "csv") >= PATH_MAX)
            return WR_FAIL(err, WR_BAD_SCRIPT, "the path of --out is too long");
        WR_TRY(wr_gen_output_open(&gen->outputs[i], &gen->system, gen->paths[i], err));
    }
    return WR_OK;
}

static wr_status write_nexmark(generator *gen, wr_error *err) {
    const wr_gen_options *options = &gen->options;
    wr_nexmark_init(&gen->nexmark, (uint64_t)options->seed, options->rate, options->jsonl);
    for (size_t i = 0; i < gen->output_count; i++) {
        const wr_nexmark_stream stream = options->folder ? (wr_nexmark_stream)i : options->stream;
        wr_nexmark_write_header(&gen->nexmark, stream, &gen->outputs[i]);
        if (stream != WR_NEXMARK_SIDE_INPUT) continue;
        const int64_t rows = options->folder ? INT64_MAX : options->rows;
        for (int64_t key = 0; key < WR_MIN(rows, WR_NEXMARK_SIDE_ROWS); key++)
            wr_nexmark_write_side_row(&gen->nexmark, key, &gen->outputs[i]);
        wr_gen_output_flush(&gen->outputs[i]);
    }
    return options->stream == WR_NEXMARK_SIDE_INPUT ? WR_OK : add_rows(gen, err);
}

static wr_status write_keyed(generator *gen, wr_error *err) {
    make_keys(gen);
    lay_out(gen);
    return add_rows(gen, err);
}

static wr_status write_stream(generator *gen, wr_error *err) {
    gen->random.state = (uint64_t)gen->options.seed;
    wr_status status = open_outputs(gen, err);
    if (status == WR_OK) status = (gen->options.kind ? write_keyed : write_nexmark)(gen, err);
    for (size_t i = 0; i < gen->output_count; i++) {
        if (wr_gen_output_close(&gen->outputs[i], err) != WR_OK) status = WR_FAILED;
    }
    return status;
}

static wr_status generate(generator *gen, wr_error *err) {
    if (gen->options.linear_road) return wr_gen_linear_road(&gen->options, &gen->system, err);
    if (gen->options.punctuate_us && gen->options.model.shape == WR_SHAPE_REVERSED)
        return WR_FAIL(err, WR_BAD_SCRIPT, "a reversed stream has nothing to --punctuate");
    size_t key_count = (size_t)gen->options.keys;
    bool skewed = gen->options.skew > 0;
    wr_budget budget = {0};
    gen->keys = wr_alloc(&budget, key_count * sizeof *gen->keys);
    gen->shares = skewed ? wr_alloc(&budget, key_count * sizeof *gen->shares) : NULL;
    bool allocated = gen->keys && (gen->shares || !skewed);
    wr_status status = allocated ? write_stream(gen, err) : wr_error_no_memory(err);
    WR_ARRAY_FREE(NULL, &gen->scout.lows);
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
