// The kernel for times that are neither ISO 8601 nor epochs. Neighbouring rows mostly differ only
// in their minutes and seconds, and then nothing else is parsed again.
#include "data/parse.h"
#include "format/reader_parts.h"

// The last time that was read in full.
typedef struct {
    wr_str text;
    int64_t time;
    size_t minutes_at; // of its mm:ss, or 0
} known_time;

enum { MINUTES_SIZE = sizeof "mm:ss" - 1 };

// The seconds that mm:ss stands for, or -1.
static inline int seconds_in_hour(const char *at) {
    if (!wr_is_digit(at[0]) || !wr_is_digit(at[1]) || at[2] != ':' || !wr_is_digit(at[3]) ||
        !wr_is_digit(at[4]) || at[0] > '5' || at[3] > '5')
        return -1;
    return (at[0] - '0') * 600 + (at[1] - '0') * 60 + (at[3] - '0') * 10 + (at[4] - '0');
}

// The last two colons are those of hh:mm:ss, unless what comes before them shows an offset, or the
// year of 01/Mar/2023:12:30. 24:00:00 stands alone.
static size_t find_minutes(wr_str text) {
    const char *colon = memrchr(text.data, ':', text.size);
    if (!colon || colon < text.data + 6 || colon + 3 > text.data + text.size) return 0;
    const char *hour = colon - 5, *minutes = colon - 2;
    const bool starts_clock =
        hour[0] == ' ' || hour[-1] == ' ' || hour[-1] == ':' || hour[-1] == 'T';
    if (hour[2] != ':' || !starts_clock || !memcmp(hour, "24", 2) || seconds_in_hour(minutes) < 0)
        return 0;
    return (size_t)(minutes - text.data);
}

static inline bool read_like(const known_time *known, wr_str text, int64_t *out) {
    if (!known->text.size || text.size != known->text.size) return false;
    const size_t at = known->minutes_at, rest = at ? at + MINUTES_SIZE : 0;
    if (memcmp(text.data, known->text.data, at) != 0 ||
        memcmp(text.data + rest, known->text.data + rest, text.size - rest) != 0)
        return false;
    *out = known->time;
    if (!at) return true;
    const int seconds = seconds_in_hour(text.data + at);
    *out += (seconds - seconds_in_hour(known->text.data + at)) * WR_US_PER_SECOND;
    return seconds >= 0 && *out >= WR_TIMESTAMP_MIN && *out <= WR_TIMESTAMP_MAX;
}

void wr_convert_written_times(wr_filling *fill, uint32_t column, wr_cells cells) {
    const wr_time_rules *rules = &fill->layout->time_rules;
    const wr_layout_column *own = &fill->layout->columns[column];
    // A zone may change its offset within an hour.
    const bool hours_are_even =
        own->type.kind == WR_TIMESTAMP && !rules->zone && !rules->has_odd_clock;
    int64_t *values = fill->batch->columns[column].i64;
    known_time known = {0};
    for (uint32_t row = 0; row < fill->row_count; row++) {
        const wr_str cell = wr_bounds_text(wr_cells_bounds(cells, row), fill->chunk->bytes);
        const wr_str text = wr_cell_inside(&fill->layout->syntax, cell);
        if (read_like(&known, text, &values[row])) continue;
        if (text.size &&
            wr_time_read(rules, &own->time, own->type.kind, text, &values[row]) == WR_TIME_READ) {
            known = (known_time){text, values[row], hours_are_even ? find_minutes(text) : 0};
        } else {
            wr_convert_cell(fill, column, row, cell);
        }
    }
}
