// Times in every spelling. Inputs are as in reader_oracle.h, so they reach the readers' spellings
// and time_format. The last two lines are also given to the casts, and taken as a pattern of
// strptime or to_timestamp and a text to read with it.
#include "base/calendar.h"
#include "data/parse.h"
#include "expr/time_pattern.h"
#include "reader_oracle.h"

static wr_str between(const char *start, const char *end) {
    return (wr_str){start, (size_t)(end - start)};
}

// Whatever is read prints as text that reads back the same.
static void check_casts(wr_str text) {
    char printed[WR_PRINT_MAX];
    int64_t time, again;
    if (wr_parse_timestamp(text, NULL, &time)) {
        REQUIRE(
            wr_parse_timestamp(between(printed, wr_print_timestamp(printed, time)), NULL, &again));
        REQUIRE(again == time);
    }
    if (wr_parse_date(text, &time))
        REQUIRE(wr_parse_date(between(printed, wr_print_date(printed, time)), &again) &&
                again == time);
    wr_interval span = {0}, same = {0};
    if (wr_parse_interval(text, &span)) {
        REQUIRE(wr_parse_interval(between(printed, wr_print_interval(printed, span)), &same));
        REQUIRE(span.months == same.months && wr_interval_span(span) == wr_interval_span(same));
    }
}

static void check_reading(const wr_time_pattern *pattern, wr_str text) {
    int64_t time;
    if (wr_time_pattern_read(pattern, text, &time))
        REQUIRE(time >= WR_TIMESTAMP_MIN - WR_US_PER_DAY &&
                time <= WR_TIMESTAMP_MAX + WR_US_PER_DAY);
}

static void check_pattern(wr_str codes, wr_time_language language, wr_str text) {
    static const int64_t times[] = {WR_TIMESTAMP_MIN, -1, 1709210096789012, WR_TIMESTAMP_MAX};
    wr_time_pattern writing, reading;
    wr_error err;
    if (wr_time_pattern_compile(codes, language, false, &writing, &err) != WR_OK) return;
    const bool reads = wr_time_pattern_compile(codes, language, true, &reading, &err) == WR_OK;
    if (reads) check_reading(&reading, text);
    for (size_t i = 0; i < WR_COUNT(times); i++) {
        wr_buffer written = {0};
        wr_time_pattern_write(&writing, times[i], 0, &written);
        REQUIRE(wr_buffer_text(&written) && is_utf8(wr_buffer_str(&written)));
        if (reads) check_reading(&reading, wr_buffer_str(&written));
        wr_buffer_free(&written);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    wr_str input = {(const char *)data, size}, codes = {"", 0}, text = {"", 0};
    require_one_reading(input);
    while (input.size) {
        codes = text;
        text = take_line(&input);
    }
    check_casts(wr_str_trim(codes));
    check_casts(wr_str_trim(text));
    if (!is_utf8(codes)) return 0;
    check_pattern(codes, WR_LIKE_STRFTIME, text);
    check_pattern(codes, WR_LIKE_TO_CHAR, text);
    return 0;
}
