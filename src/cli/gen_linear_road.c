#include "cli/gen_linear_road.h"

#include "data/print.h"

enum {
    HISTORY_DAYS = 69,
    REQUEST_ONE_IN = 100,   // of reports
    EXPENDITURE_ONE_IN = 6, // of requests
    UNRECORDED_ONE_IN = 10, // of those
};

typedef struct {
    const wr_gen_options *options;
    wr_system *system;
    wr_traffic traffic;
    wr_gen_random random;
    int64_t until_request; // in reports
    int64_t next_qid, rows, history_rows;
    wr_gen_output input, history;
} generator;

static char *print_cells(char *out, const int64_t *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        out = wr_print_bigint(out, cells[i]);
        *out++ = ',';
    }
    return out;
}

// `rest` is the row's unused cells.
static void write_row(wr_gen_output *output, const int64_t *cells, size_t count, wr_str rest) {
    char *out = print_cells(wr_gen_row_start(output), cells, count);
    memcpy(out, rest.data, rest.size);
    out += rest.size;
    out[-1] = '\n';
    wr_gen_row_end(output, out);
}

static void write_history(generator *gen, int64_t vid, int64_t day, int64_t xway, int64_t toll) {
    if (!gen->options->road.history) return;
    const int64_t cells[] = {vid, day, xway, toll};
    write_row(&gen->history, cells, WR_COUNT(cells), WR_STR(""));
    gen->history_rows++;
}

// Counts the row, if it is one to write.
static bool take_row(generator *gen, int64_t second) {
    const bool wanted = second >= gen->options->road.from && gen->rows < gen->options->rows;
    gen->rows += wanted;
    return wanted;
}

static void report(generator *gen, const wr_car *car, int64_t second) {
    if (!take_row(gen, second)) return;
    const int64_t pos = wr_car_position(car), seg = pos / WR_TRAFFIC_SEGMENT_FEET;
    const int64_t cells[] = {0,         second,   car->vid, car->speed, car->xway,
                             car->lane, car->dir, seg,      pos};
    write_row(&gen->input, cells, WR_COUNT(cells), WR_STR("-1,-1,-1,-1,-1,-1,"));
}

static void ask_balance(generator *gen, const wr_car *car, int64_t second, int64_t qid) {
    if (!take_row(gen, second)) return;
    const int64_t cells[] = {2, second, car->vid, -1, -1, -1, -1, -1, -1, qid};
    write_row(&gen->input, cells, WR_COUNT(cells), WR_STR("-1,-1,-1,-1,-1,"));
}

// A car never asks about a day twice, so the history needs no memory to keep its keys apart.
static void ask_expenditure(generator *gen, wr_car *car, int64_t second, int64_t qid) {
    const int64_t day = 1 + (car->vid + car->asked++) % HISTORY_DAYS;
    const int64_t toll = wr_gen_between(&gen->random, 0, 99);
    const bool recorded = wr_gen_between(&gen->random, 1, UNRECORDED_ONE_IN) > 1;
    if (!take_row(gen, second)) return;
    const int64_t cells[] = {3,  second, car->vid, -1, car->xway, -1, -1, -1,
                             -1, qid,    -1,       -1, -1,        -1, day};
    write_row(&gen->input, cells, WR_COUNT(cells), WR_STR(""));
    // If not, the car spent that day on another expressway, where there is one.
    const int64_t xway = (car->xway + !recorded) % gen->options->road.traffic.expressways;
    if (recorded || xway != car->xway) write_history(gen, car->vid, day, xway, toll);
}

static void write_second(generator *gen, const wr_cars *cars, int64_t second) {
    for (size_t i = 0; i < cars->count; i++) {
        wr_car *car = &cars->items[i];
        if (car->stage == WR_CAR_PARKED) continue;
        report(gen, car, second);
        if (--gen->until_request > 0) continue;
        gen->until_request = wr_gen_between(&gen->random, 1, 2 * REQUEST_ONE_IN - 1);
        if (wr_gen_between(&gen->random, 1, EXPENDITURE_ONE_IN) == 1 && car->asked < HISTORY_DAYS) {
            ask_expenditure(gen, car, second, gen->next_qid++);
        } else {
            ask_balance(gen, car, second, gen->next_qid++);
        }
    }
}

static void wait_until(generator *gen, int64_t steady_us) {
    wr_gen_output_flush(&gen->input);
    int64_t left_us;
    while (!gen->input.failure &&
           (left_us = steady_us - gen->system->steady_clock_us(gen->system)) > 0)
        gen->system->wait(gen->system, NULL, NULL, 0, left_us);
}

static bool can_write(const generator *gen) {
    return !gen->input.failure && !gen->history.failure;
}

static wr_status write_input(generator *gen, wr_error *err) {
    const wr_gen_options *options = gen->options;
    const int64_t from = options->road.from;
    int64_t began_us = 0;
    for (int64_t second = 0; second < options->road.until; second++) {
        if (gen->rows == options->rows || !can_write(gen)) break;
        wr_cars *cars;
        if (!wr_traffic_step(&gen->traffic, &cars)) return wr_error_no_memory(err);
        if (second == from) began_us = gen->system->steady_clock_us(gen->system);
        if (options->realtime && second > from)
            wait_until(gen, began_us + (second - from) * WR_US_PER_SECOND);
        write_second(gen, cars, second);
    }
    return WR_OK;
}

// With every day of cars that never come.
static void pad_history(generator *gen) {
    const wr_road_options *road = &gen->options->road;
    for (int64_t i = 0; gen->history_rows < road->history_rows && !gen->history.failure; i++) {
        const int64_t xway = wr_gen_between(&gen->random, 0, road->traffic.expressways - 1);
        write_history(gen, gen->traffic.car_count + i / HISTORY_DAYS, 1 + i % HISTORY_DAYS, xway,
                      wr_gen_between(&gen->random, 0, 99));
    }
}

wr_status wr_gen_linear_road(const wr_gen_options *options, wr_system *system, wr_error *err) {
    const wr_road_options *road = &options->road;
    generator gen = {.options = options, .system = system, .random = {(uint64_t)options->seed}};
    WR_TRY(wr_gen_output_open(&gen.input, system, NULL, err));
    if (road->history) WR_TRY(wr_gen_output_open(&gen.history, system, road->history, err));

    const bool ready = wr_traffic_init(&gen.traffic, &road->traffic, wr_gen_next(&gen.random));
    wr_status status = ready ? write_input(&gen, err) : wr_error_no_memory(err);
    if (status == WR_OK) pad_history(&gen);
    wr_traffic_free(&gen.traffic);
    if (road->history && wr_gen_output_close(&gen.history, err) != WR_OK) status = WR_FAILED;
    return wr_gen_output_close(&gen.input, err) == WR_OK ? status : WR_FAILED;
}
