// strftime, strptime, to_char, to_timestamp and to_date. The variant is the pattern's language.
#include "data/parse.h"
#include "expr/function.h"
#include "expr/time.h"
#include "expr/time_pattern.h"

static wr_status compile(const wr_expr *call, wr_str text, wr_time_pattern *out, wr_error *err) {
    return wr_time_pattern_compile(text, (wr_time_language)call->function->variant,
                                   call->type.kind != WR_TEXT, out, err);
}

static bool prepare_pattern(wr_expr_builder *builder, wr_expr *call) {
    if (!wr_expr_is_known(call->args[1])) return true;
    wr_time_pattern *pattern = wr_expr_alloc(builder, sizeof *pattern);
    call->prepared = pattern;
    return pattern && compile(call, wr_expr_text(call->args[1]), pattern, builder->err) == WR_OK;
}

// NULL after failing the row.
static const wr_time_pattern *pattern_arg(wr_call *call, uint32_t row, wr_time_pattern *room) {
    if (call->expr->prepared) return call->expr->prepared;
    wr_error err;
    if (compile(call->expr, wr_text_arg(call, 1, row), room, &err) == WR_OK) return room;
    wr_call_fail(call, row, "%s", err.message);
    return NULL;
}

static bool is_fixed_in_a_second(const wr_time_pattern *pattern) {
    for (uint32_t at = 0; pattern && at < pattern->count; at++) {
        if (pattern->items[at].field == WR_TIME_FRACTION) return false;
    }
    return pattern != NULL;
}

// A stream's next row is mostly in the same second, and can then share its text.
static void write_times(wr_call *call) {
    const bool shares = is_fixed_in_a_second(call->expr->prepared);
    wr_time_pattern room;
    uint32_t written = WR_NONE;
    int64_t written_second = 0;
    WR_EACH_ROW(call, row) {
        const int64_t second = wr_floor_div(wr_i64_arg(call, 0, row), WR_US_PER_SECOND);
        if (written != WR_NONE && second == written_second) {
            call->out.texts[row] = call->out.texts[written];
            continue;
        }
        const wr_time_pattern *pattern = pattern_arg(call, row, &room);
        if (!pattern) continue;
        wr_time_pattern_write(pattern, wr_i64_arg(call, 0, row), 0, wr_call_scratch(call));
        written = shares && !wr_call_scratch_full(call) ? row : WR_NONE;
        written_second = second;
        wr_return_scratch(call, row);
    }
}

static void read_times(wr_call *call) {
    wr_time_pattern room;
    WR_EACH_ROW(call, row) {
        const wr_time_pattern *pattern = pattern_arg(call, row, &room);
        if (!pattern) continue;
        wr_str text = wr_text_arg(call, 0, row);
        int64_t time;
        if (!wr_time_pattern_read(pattern, text, &time)) {
            wr_call_fail(call, row, "%s is not a time in the pattern %s", wr_quote(text).text,
                         wr_quote(wr_text_arg(call, 1, row)).text);
        } else if (call->expr->type.kind == WR_DATE) {
            wr_return_date(call, row, wr_floor_div(time, WR_US_PER_DAY));
        } else {
            wr_return_timestamp(call, row, time);
        }
    }
}

// Of seconds, milliseconds, microseconds and nanoseconds, at most one makes a number a time from
// 2001 to 2286.
static bool read_epoch(wr_str text, int64_t *out) {
    const wr_i128 first_ns = (wr_i128)1000000000 * 1000000000;
    wr_i128 scaled;
    bool rounded;
    if (!wr_parse_decimal(text, (wr_type){WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, 9}, &scaled, &rounded))
        return false;
    for (int64_t per_ns = 1; per_ns <= 1000000000; per_ns *= 1000) {
        const wr_i128 ns = scaled / per_ns;
        if (ns < first_ns || ns >= first_ns * 10) continue;
        *out = (int64_t)((ns + 500) / 1000);
        return true;
    }
    return false;
}

static void read_evident_times(wr_call *call) {
    WR_EACH_ROW(call, row) {
        const wr_str text = wr_str_trim(wr_text_arg(call, 0, row));
        int64_t *out = &call->out.i64[row];
        if (!wr_parse_timestamp(text, NULL, out) && !read_epoch(text, out))
            wr_call_fail(call, row,
                         "%s is neither an ISO 8601 time nor evidently an epoch time; say how to "
                         "read it with to_timestamp(), epoch_ms() or strptime()",
                         wr_quote(text).text);
    }
}

#define PATTERN(language) .prepare = prepare_pattern, .variant = (language)

const wr_function wr_time_format_functions[] = {
    {"strftime", "st:t", 0, write_times, PATTERN(WR_LIKE_STRFTIME)},
    {"strptime", "tt:s", 0, read_times, PATTERN(WR_LIKE_STRFTIME)},
    {"try_strptime", "tt:s", WR_LENIENT, read_times, PATTERN(WR_LIKE_STRFTIME)},
    {"to_char", "st:t", 0, write_times, PATTERN(WR_LIKE_TO_CHAR)},
    {"to_timestamp", "tt:s", 0, read_times, PATTERN(WR_LIKE_TO_CHAR)},
    {"to_date", "tt:d", 0, read_times, PATTERN(WR_LIKE_TO_CHAR)},
    {"$time", "t:s", 0, .kernel = read_evident_times},
    {0},
};
