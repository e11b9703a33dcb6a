// Pushes disordered readings into a standing query, and prints each minute's mean once it is
// final.
//
//     cc -I include examples/sensor_minutes.c -L build -lweir -Wl,-rpath,build
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir.h>

static const char script[] =
    "CREATE STREAM readings (ts TIMESTAMP, celsius DOUBLE, WATERMARK FOR ts SLACK 10 SECONDS);"
    "SELECT window_start, avg(celsius) FROM readings [RANGE 1 MINUTE SLIDE 1 MINUTE]";

static const char *const lines[] = {
    "ts,celsius\n",
    "2024-03-01 12:00:20,20\n",
    "2024-03-01 12:01:05,30\n",
    "2024-03-01 12:00:58,22\n", // out of order, but within the slack
    "2024-03-01 12:01:15,31\n", // closes the first minute
};

static weir_error *error;

static weir_status check(weir_status status) {
    if (status >= 0) return status;
    fprintf(stderr, "%s\n", weir_error_message(error));
    exit(EXIT_FAILURE);
}

// A batch is an Arrow struct array, with a child for each column.
static void print_final_rows(weir_query *query, int64_t timeout_ms) {
    struct ArrowArray rows;
    while (check(weir_query_next(query, timeout_ms, &rows, &error)) == WEIR_OK) {
        const int64_t *starts_us = rows.children[0]->buffers[1];
        const double *means = rows.children[1]->buffers[1];
        for (int64_t row = 0; row < rows.length; row++)
            printf("minute %" PRId64 ": %.1f\n", starts_us[row] / 60000000 % 60, means[row]);
        rows.release(&rows);
    }
}

int main(void) {
    weir_engine *engine;
    weir_query *query;
    check(weir_open(&engine, &error));
    check(weir_prepare(engine, script, strlen(script), &query, &error));
    check(weir_query_start(query, &error));

    for (size_t i = 0; i < sizeof lines / sizeof lines[0]; i++) {
        check(weir_push_text(engine, "readings", lines[i], strlen(lines[i]), &error));
        print_final_rows(query, 0);
    }
    puts("end of input");
    check(weir_push_end(engine, "readings", &error));
    print_final_rows(query, -1);

    weir_query_close(query);
    weir_close(engine);
    return EXIT_SUCCESS;
}
