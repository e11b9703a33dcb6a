// Settles whether a TIMESTAMP column's numbers count seconds, milliseconds, microseconds or
// nanoseconds. Its first values vote, so that one wrong clock does not decide for all the rest.
#include "data/parse.h"
#include "format/layout_parts.h"

#include <math.h>

enum { UNIT_COUNT = 4, VOTES_WANTED = 25 };

typedef struct {
    uint32_t votes[UNIT_COUNT]; // from seconds down
    uint32_t leader;            // of equals, the first to get there
    uint32_t total;
    bool has_text, has_large_number;
} ballot;

// 20240301 or 20240301120000, as opposed to a moment in 1970 or in the 27th century.
static bool is_compact_date(wr_str text) {
    int64_t days;
    return (text.size == 8 || text.size == 12 || text.size == 14) &&
           (!memcmp(text.data, "19", 2) || !memcmp(text.data, "20", 2)) &&
           wr_parse_date((wr_str){text.data, 8}, &days) && !memchr(text.data, '.', text.size);
}

static void vote(ballot *box, const wr_syntax *syntax, wr_str cell) {
    wr_str text = wr_str_trim(wr_cell_inside(syntax, cell));
    double number;
    int64_t time;
    if (!wr_parse_double(text, &number)) {
        if (!wr_parse_timestamp(text, NULL, &time)) return;
        box->has_text = true;
    } else if (is_compact_date(text)) {
        box->has_text = true;
    } else {
        number = fabs(number);
        if (!(number > 0 && number < 1e21)) return; // zero is the same in every unit
        // Each unit takes the times from 1973 to the year 5138.
        uint32_t unit = (number >= 1e11) + (number >= 1e14) + (number >= 1e17);
        if (++box->votes[unit] > box->votes[box->leader]) box->leader = unit;
        box->has_large_number |= number >= 1e9;
    }
    box->total++;
}

static void vote_record(const wr_layout *layout, const wr_record *record, const uint32_t *by_cell,
                        ballot *boxes, wr_buffer *scratch) {
    const wr_syntax *syntax = &layout->syntax;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);) {
        uint32_t column =
            !wr_syntax_has_keys(syntax)
                ? by_cell[at.index]
                : wr_layout_find_key(layout, wr_key_name(syntax, at.key, scratch)).column;
        if (column == WR_NONE || !layout->columns[column].unsettled) continue;
        if (!syntax->null.data || !wr_str_equal(wr_cell_inside(syntax, at.cell), syntax->null))
            vote(&boxes[column], syntax, at.cell);
    }
}

static bool needs_votes(const wr_layout *layout, const ballot *boxes) {
    for (uint32_t at = 0; at < layout->column_count; at++) {
        if (layout->columns[at].unsettled && boxes[at].total < VOTES_WANTED) return true;
    }
    return false;
}

static void count_votes(wr_layout *layout, const ballot *boxes) {
    for (uint32_t at = 0; at < layout->column_count; at++) {
        const ballot *box = &boxes[at];
        if (!box->total) continue;
        // Among times in text, a number is a mistake unless it is clearly a recent time.
        if (!box->has_text || box->has_large_number)
            layout->columns[at].epoch_unit_ns = (int64_t)wr_powers_of_ten[9 - 3 * box->leader];
        layout->columns[at].unsettled = false;
        layout->unsettled_count--;
    }
}

static bool wr_layout_settle_units(wr_layout *layout, wr_sample_cursor rows, wr_pool *pool) {
    if (!layout->unsettled_count) return true;
    wr_arena arena = {.pool = pool};
    wr_buffer scratch = {.budget = pool->budget};
    uint32_t cell_count = wr_syntax_has_keys(&layout->syntax) ? 0 : layout->syntax.cell_count;
    ballot *boxes = WR_NEW(&arena, ballot, layout->column_count);
    uint32_t *by_cell = WR_NEW_RAW(&arena, uint32_t, cell_count);
    bool ok = boxes && by_cell;
    if (ok) {
        memset(by_cell, 0xFF, cell_count * sizeof *by_cell);
        for (uint32_t at = 0; cell_count && at < layout->column_count; at++)
            by_cell[layout->columns[at].cell] = at;
        wr_record record;
        while (needs_votes(layout, boxes) && wr_sample_next(&rows, &record)) {
            if (record.state == WR_RECORD_SOUND)
                vote_record(layout, &record, by_cell, boxes, &scratch);
        }
        count_votes(layout, boxes);
        ok = !scratch.failed;
    }
    wr_buffer_free(&scratch);
    wr_arena_clear(&arena);
    return ok;
}

bool wr_layout_is_settled(const wr_layout *layout) {
    return layout->unsettled_count == 0;
}

wr_status wr_layout_settle(wr_layout *layout, wr_str rows, wr_pool *pool, wr_error *err) {
    wr_sample_cursor cursor = {.syntax = &layout->syntax, .parts = {rows}};
    return wr_layout_settle_units(layout, cursor, pool) ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_layout_study(wr_layout *layout, const wr_reading *reading, const wr_sample *sample,
                          const wr_dialect *dialect, wr_arena *arena, wr_error *err) {
    layout->time_zone = reading->options->time_zone;
    for (uint32_t at = 0; at < layout->column_count; at++) {
        wr_layout_column *column = &layout->columns[at];
        column->epoch_unit_ns = reading->options->epoch_unit_ns;
        column->unsettled = column->type.kind == WR_TIMESTAMP && !column->epoch_unit_ns;
        layout->unsettled_count += column->unsettled;
    }
    bool ok = wr_layout_settle_units(layout, wr_sample_open(dialect, sample), arena->pool);
    return ok ? WR_OK : wr_error_no_memory(err);
}
