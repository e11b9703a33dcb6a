#include "data/parse.h"
#include "data/print.h"
#include "expr/time.h"
#include "expr/time_pattern.h"
#include "expr/utf8.h"

typedef struct {
    int64_t timestamp, days, micros;
    wr_civil date;
} moment;

static int64_t number_of(const wr_time_item *item, const moment *time) {
    int64_t weekday = wr_iso_weekday(time->days), seconds = time->micros / WR_US_PER_SECOND;
    switch (item->field) {
    case WR_TIME_YEAR: return time->date.year;
    case WR_TIME_SHORT_YEAR: return time->date.year % 100;
    case WR_TIME_MONTH: return time->date.month;
    case WR_TIME_DAY: return time->date.day;
    case WR_TIME_DAY_OF_YEAR: return wr_day_of_year(time->days);
    case WR_TIME_HOUR: return seconds / 3600;
    case WR_TIME_HOUR_OF_12: return (seconds / 3600 + 11) % 12 + 1;
    case WR_TIME_MINUTE: return seconds / 60 % 60;
    case WR_TIME_SECOND: return seconds % 60;
    case WR_TIME_FRACTION:
        return time->micros % WR_US_PER_SECOND * 1000 / (int64_t)wr_powers_of_ten[9 - item->width];
    case WR_TIME_EPOCH: return wr_floor_div(time->timestamp, WR_US_PER_SECOND);
    case WR_TIME_ISO_YEAR: return wr_civil_from_days(wr_iso_thursday(time->days)).year;
    case WR_TIME_ISO_WEEK: return wr_iso_week(time->days);
    case WR_TIME_ISO_WEEKDAY: return weekday;
    case WR_TIME_WEEKDAY_FROM_0: return weekday % 7;
    case WR_TIME_WEEKDAY_FROM_1: return weekday % 7 + 1;
    case WR_TIME_WEEK_FROM_SUNDAY: return (wr_day_of_year(time->days) + 6 - weekday % 7) / 7;
    case WR_TIME_WEEK_FROM_MONDAY: return (wr_day_of_year(time->days) + 7 - weekday) / 7;
    case WR_TIME_WEEK_OF_YEAR: return (wr_day_of_year(time->days) + 6) / 7;
    case WR_TIME_WEEK_OF_MONTH: return (time->date.day + 6) / 7;
    case WR_TIME_QUARTER: return (time->date.month + 2) / 3;
    case WR_TIME_CENTURY: return (time->date.year + 99) / 100;
    case WR_TIME_SECOND_OF_DAY: return seconds;
    default: return 0; // UTC's offset
    }
}

// NULL for a field that is a number.
static const char *word_of(wr_time_field field, const moment *time) {
    switch (field) {
    case WR_TIME_MONTH_NAME: return wr_month_names[time->date.month - 1];
    case WR_TIME_WEEKDAY_NAME: return wr_weekday_names[wr_iso_weekday(time->days) - 1];
    case WR_TIME_MERIDIEM: return time->micros < 12 * WR_US_PER_HOUR ? "AM" : "PM";
    case WR_TIME_OFFSET:
    case WR_TIME_OFFSET_HOURS: return "+00";
    case WR_TIME_ZONE: return "UTC";
    default: return NULL;
    }
}

static void write_number(wr_buffer *out, const wr_time_item *item, int64_t number) {
    char digits[WR_PRINT_MAX];
    size_t size = (size_t)(wr_print_bigint(digits, number) - digits);
    char padding = item->field == WR_TIME_FRACTION ? '0' : item->padding;
    for (size_t at = size; padding && at < item->width; at++) wr_buffer_add_char(out, padding);
    wr_buffer_add(out, (wr_str){digits, size});
    if (!item->ordinal) return;
    int64_t last = number % 100 / 10 == 1 ? 0 : number % 10;
    const char *suffix = last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th";
    wr_utf8_add_in_case(out, wr_str_of(suffix), (wr_letter_case)item->letter_case);
}

static void write_word(wr_buffer *out, const wr_time_item *item, wr_str word) {
    if (item->width == 3) word.size = 3;
    if (item->letter_case == WR_TITLE_CASE) {
        wr_buffer_add(out, word);
    } else {
        wr_utf8_add_in_case(out, word, (wr_letter_case)item->letter_case);
    }
    for (size_t at = word.size; item->padding && at < item->width; at++)
        wr_buffer_add_char(out, ' ');
}

static void write_offset(wr_buffer *out, int64_t offset_us) {
    const int minutes = (int)(WR_MAX(offset_us, -offset_us) / WR_US_PER_MINUTE);
    wr_buffer_printf(out, "%c%02d", offset_us < 0 ? '-' : '+', minutes / 60);
    if (minutes % 60) wr_buffer_printf(out, ":%02d", minutes % 60);
}

void wr_time_pattern_write(const wr_time_pattern *pattern, int64_t timestamp, int64_t offset_us,
                           wr_buffer *out) {
    const int64_t wall = timestamp + offset_us;
    const moment time = {timestamp, wr_floor_div(wall, WR_US_PER_DAY),
                         wr_floor_mod(wall, WR_US_PER_DAY), wr_civil_of(wall)};
    for (uint32_t at = 0; at < pattern->count; at++) {
        const wr_time_item *item = &pattern->items[at];
        const char *word = word_of(item->field, &time);
        if (item->field == WR_TIME_LITERAL) {
            wr_buffer_add(out, item->text);
        } else if (offset_us && (item->field == WR_TIME_OFFSET || item->field == WR_TIME_ZONE)) {
            write_offset(out, offset_us);
        } else if (word) {
            write_word(out, item, wr_str_of(word));
        } else {
            write_number(out, item, number_of(item, &time));
        }
    }
}
