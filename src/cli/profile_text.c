// A profile for a person at a terminal: what was found, what each slack costs, and what to paste.
#include "cli/profile_page.h"
#include "cli/profile_promises.h"
#include "cli/profile_show.h"

#include <math.h>

enum {
    USUAL_WIDTH = 80,
    WIDTH_MAX = 100,
    TRACE_HEIGHT = 2,
    BAR_WIDTH_MIN = 8,
    KEYS_SHOWN = 10,
    KEY_WIDTH_MAX = 40
};

static void blank_line(wr_page *page) {
    wr_buffer_add_char(page->out, '\n');
}

static void show_input(wr_page *page, const wr_profile *profile) {
    wr_buffer *draft = &page->draft;
    const uint64_t rows = profile->disorder.rows;
    wr_profile_add_subject(profile, draft);
    wr_page_paragraph(page, WR_INK_BOLD);
    wr_buffer_printf(draft, "%s row%s", wr_profile_count(rows).text, wr_profile_plural(rows));
    if (profile->files > 1)
        wr_buffer_printf(draft, " in %s files", wr_profile_count(profile->files).text);
    wr_buffer_printf(draft, ", from %s to %s",
                     wr_scale_time(profile->scale, profile->earliest).text,
                     wr_scale_time(profile->scale, profile->latest).text);
    if (profile->scale.kind == WR_BIGINT && profile->scale.tick_ns)
        wr_buffer_printf(draft, " (%ss since 1970)", wr_scale_tick_name(profile->scale));
    wr_buffer_add_char(draft, '.');
    if (profile->files > 1) wr_buffer_add_text(draft, " Each file has its own watermark.");
    wr_page_paragraph(page, WR_INK_PLAIN);

    if (!profile->no_time && !profile->malformed) return;
    wr_buffer_add_text(draft, "Left out, and refused at any slack:");
    if (profile->no_time)
        wr_buffer_printf(draft, " %s row%s with a NULL time%c",
                         wr_profile_count(profile->no_time).text,
                         wr_profile_plural(profile->no_time), profile->malformed ? ',' : '.');
    if (profile->malformed)
        wr_buffer_printf(draft, " %s malformed row%s.", wr_profile_count(profile->malformed).text,
                         wr_profile_plural(profile->malformed));
    wr_page_paragraph(page, WR_INK_LOSS);
}

static void add_leap(wr_buffer *draft, const wr_profile *profile, const wr_leap *leap) {
    wr_buffer_printf(draft, "%s, to %s, at line %" PRIu64,
                     wr_scale_brief(profile->scale, leap->length).text,
                     wr_scale_time(profile->scale, leap->time).text, leap->line);
    if (profile->files > 1) wr_buffer_printf(draft, " of %s", leap->file);
    wr_buffer_add_char(draft, '.');
}

static void show_findings(wr_page *page, const wr_profile *profile) {
    static const char *const meanings[WR_SHAPE_COUNT] = {
        [WR_SHAPE_IN_ORDER] = "",
        [WR_SHAPE_BAND] = "Rows trail here and there, so a shorter slack trades rows for delay.",
        [WR_SHAPE_BLOCK_SORTED] = "Time steps back as each run starts, so a short slack loses rows "
                                  "in blocks. Runs in files of their own would need none.",
        [WR_SHAPE_REVERSED] = "The newest rows come first, so nothing is final before the end. "
                              "Reverse the input, or read it with no watermark.",
    };
    wr_profile_add_verdict(profile, &page->draft);
    wr_page_paragraph(page, WR_INK_BOLD);
    wr_buffer_add_text(&page->draft, meanings[profile->disorder.shape]);
    wr_page_paragraph(page, WR_INK_PLAIN);
    if (!profile->longest_leap.length) return;
    const bool wild = profile->wild.count > 0;
    wr_buffer_printf(&page->draft, "The %s is by ",
                     wild ? "first wild jump" : "longest leap ahead");
    add_leap(&page->draft, profile, wild ? &profile->wild.first : &profile->longest_leap);
    wr_page_paragraph(page, wild ? WR_INK_LOSS : WR_INK_PLAIN);
}

static void show_trace(wr_page *page, const wr_profile *profile) {
    static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    wr_buffer_printf(&page->draft, "How far rows trail, from the first to the last (0 to %s):",
                     wr_scale_brief(profile->scale, profile->disorder.worst_trail).text);
    wr_page_paragraph(page, WR_INK_PLAIN);
    for (int level = TRACE_HEIGHT; level-- > 0;) {
        for (size_t i = 0; i < page->width; i++) {
            const double share = wr_profile_trace_at(profile, i, page->width);
            const int height = (int)ceil(share * TRACE_HEIGHT * 8) - level * 8;
            wr_buffer_add_text(&page->draft, eighths[WR_MIN(WR_MAX(height, 0), 8)]);
        }
        while (page->draft.size && page->draft.data[page->draft.size - 1] == ' ')
            page->draft.size--;
        wr_page_line(page, WR_INK_DIM);
    }
}

// ---- What each slack costs

enum { SLACK, LOST, DELAY, SHARE, LOSS_COLUMNS };

static void add_loss_cell(wr_buffer *draft, const wr_profile *profile, const wr_curve *curve,
                          wr_loss loss, size_t column) {
    const bool by_rows = curve == &profile->by_rows;
    const int64_t delay = by_rows ? wr_profile_delay_of_rows(profile, loss.slack) : loss.slack;
    if (column == SLACK && by_rows) {
        wr_buffer_printf(draft, "%" PRId64 " ROW%s", loss.slack, loss.slack == 1 ? "" : "S");
    } else if (column == SLACK) {
        wr_buffer_add_text(draft, wr_scale_sql(profile->scale, loss.slack).text);
    } else if (column == DELAY) {
        wr_buffer_printf(draft, "%s%s", by_rows && loss.slack ? "~" : "",
                         wr_scale_brief(profile->scale, delay).text);
    } else {
        wr_buffer_add_text(draft, column == LOST
                                      ? wr_profile_count(loss.lost).text
                                      : wr_profile_share(loss.lost, profile->disorder.rows).text);
    }
}

static void widen_for(wr_page *page, const wr_profile *profile, const wr_curve *curve,
                      wr_page_column *columns) {
    for (size_t row = 0; row < curve->table.count; row++) {
        for (size_t column = 0; column < LOSS_COLUMNS; column++) {
            add_loss_cell(&page->draft, profile, curve, curve->table.items[row], column);
            const size_t width = wr_page_measure(page);
            columns[column].width = WR_MAX(columns[column].width, width);
        }
    }
}

static void show_curve(wr_page *page, const wr_profile *profile, const wr_curve *curve,
                       const wr_page_column *columns, size_t bar_width) {
    for (size_t row = 0; row < curve->table.count; row++) {
        const wr_loss loss = curve->table.items[row];
        for (size_t column = 0; column < LOSS_COLUMNS; column++) {
            add_loss_cell(&page->draft, profile, curve, loss, column);
            wr_page_cell(page, columns, column, loss.lost ? WR_INK_PLAIN : WR_INK_SAFE);
        }
        const uint64_t most = WR_MAX(profile->disorder.behind, 1);
        wr_page_bar(page, (double)loss.lost / (double)most, bar_width);
        blank_line(page);
    }
}

static void show_losses(wr_page *page, const wr_profile *profile) {
    wr_page_column columns[LOSS_COLUMNS] = {
        [SLACK] = {.heading = "SLACK"},
        [LOST] = {.heading = "rows lost"},
        [DELAY] = {.heading = "delay added"},
        [SHARE] = {.heading = "% lost"},
    };
    widen_for(page, profile, &profile->by_time, columns);
    widen_for(page, profile, &profile->wild.curve, columns);
    widen_for(page, profile, &profile->by_rows, columns);
    const size_t spare = wr_page_fit(page, columns, LOSS_COLUMNS, BAR_WIDTH_MIN);
    const size_t bar_width = spare - WR_MIN(spare, WR_PAGE_GAP);
    wr_page_headings(page, columns, LOSS_COLUMNS);
    show_curve(page, profile, &profile->by_time, columns, bar_width);
    if (profile->wild.count) {
        wr_buffer_printf(&page->draft, "with MAX JUMP %s",
                         wr_scale_sql(profile->scale, profile->wild.max_jump).text);
        wr_page_paragraph(page, WR_INK_DIM);
        show_curve(page, profile, &profile->wild.curve, columns, bar_width);
    }
    if (profile->by_rows.table.count == 1) return;
    wr_buffer_add_text(&page->draft, "counted in rows");
    wr_page_paragraph(page, WR_INK_DIM);
    show_curve(page, profile, &profile->by_rows, columns, bar_width);
}

// ---- Keys

enum { KEY, TRAIL, BEHIND, ROWS, DEPTH, SHAPE, KEY_COLUMNS };

static void add_key_cell(wr_buffer *draft, const wr_profile *profile, const wr_key_disorder *key,
                         size_t column) {
    const wr_disorder *own = &key->disorder;
    switch (column) {
    case KEY:
        for (uint32_t i = 0; i < profile->keys.columns.count; i++) {
            wr_buffer_add_text(draft, i ? ", " : "");
            wr_print_value(draft, &key->values[i]);
        }
        break;
    case TRAIL:
        wr_buffer_add_text(draft, wr_scale_brief(profile->scale, own->worst_trail).text);
        break;
    case BEHIND: wr_buffer_add_text(draft, wr_profile_count(own->behind).text); break;
    case ROWS: wr_buffer_add_text(draft, wr_profile_count(own->rows).text); break;
    case DEPTH:
        wr_buffer_printf(draft, "%s%s", wr_profile_count((uint64_t)own->worst_depth).text,
                         own->deeper ? "+" : "");
        break;
    default: wr_buffer_add_text(draft, wr_shape_name(own->shape)); break;
    }
}

static void show_worst_keys(wr_page *page, const wr_profile *profile) {
    const wr_key_disorder *keys = profile->keys.each.items;
    const size_t count = WR_MIN(profile->keys.each.count, KEYS_SHOWN);
    wr_page_column columns[KEY_COLUMNS] = {
        [KEY] = {.heading = "key", .left = true}, [TRAIL] = {.heading = "worst trail"},
        [BEHIND] = {.heading = "trailing"},       [ROWS] = {.heading = "of rows"},
        [DEPTH] = {.heading = "by rows"},         [SHAPE] = {.heading = "shape"},
    };
    for (size_t cell = 0; cell < count * KEY_COLUMNS; cell++) {
        add_key_cell(&page->draft, profile, &keys[cell / KEY_COLUMNS], cell % KEY_COLUMNS);
        const size_t width = wr_page_measure(page);
        columns[cell % KEY_COLUMNS].width = WR_MAX(columns[cell % KEY_COLUMNS].width, width);
    }
    columns[KEY].width = WR_MIN(columns[KEY].width, WR_MIN(page->width / 3, KEY_WIDTH_MAX));
    wr_page_fit(page, columns, KEY_COLUMNS, 0);
    wr_page_headings(page, columns, KEY_COLUMNS);
    for (size_t row = 0; row < count; row++) {
        for (size_t column = 0; column < KEY_COLUMNS; column++) {
            add_key_cell(&page->draft, profile, &keys[row], column);
            wr_page_cell(page, columns, column, WR_INK_PLAIN);
        }
        blank_line(page);
    }
    if (count < profile->keys.each.count)
        wr_buffer_printf(&page->draft, "These are the worst %zu; -f json lists all.", count);
    wr_page_paragraph(page, WR_INK_DIM);
}

static void show_keys(wr_page *page, const wr_profile *profile) {
    const wr_keys_disorder *keys = &profile->keys;
    wr_buffer *draft = &page->draft;
    for (uint32_t i = 0; i < keys->columns.count; i++) {
        wr_buffer_add_text(draft, i ? ", " : "By ");
        wr_buffer_add(draft, keys->columns.fields[i].name);
    }
    wr_buffer_printf(draft, " (%s%s key%s): ", keys->rows_past ? "the first " : "",
                     wr_profile_count(keys->each.count).text, wr_profile_plural(keys->each.count));
    if (keys->out_of_order) {
        wr_buffer_printf(draft, "%s %s out of order.", wr_profile_count(keys->out_of_order).text,
                         keys->out_of_order == 1 ? "is" : "are");
    } else {
        wr_buffer_add_text(draft, "each key is in order by itself.");
    }
    wr_page_paragraph(page, WR_INK_BOLD);
    if (keys->out_of_order) {
        wr_buffer_add_text(draft, "Within their keys, ");
        wr_profile_add_trails(profile->scale, &keys->all, draft);
    } else if (profile->disorder.behind && !keys->rows_past) {
        wr_buffer_add_text(draft, "With a file for each key, a glob of them would need no slack.");
    }
    wr_page_paragraph(page, WR_INK_PLAIN);
    if (keys->rows_past)
        wr_buffer_printf(draft, "Further keys, with %s row%s, were not measured.",
                         wr_profile_count(keys->rows_past).text,
                         wr_profile_plural(keys->rows_past));
    wr_page_paragraph(page, WR_INK_LOSS);
    if (keys->out_of_order) show_worst_keys(page, profile);
}

// ---- The whole

static void show_advice(wr_page *page, const wr_profile *profile) {
    const wr_loss enough = wr_profile_advised(profile)->enough;
    const wr_scale scale = profile->scale;
    wr_buffer *draft = &page->draft;
    if (scale.kind == WR_BIGINT && scale.tick_ns >= 1000 && enough.slack) {
        const int64_t micros =
            WR_MIN(enough.slack, INT64_MAX / scale.tick_ns) * scale.tick_ns / 1000;
        wr_buffer_printf(draft, "As a TIMESTAMP, the column would take SLACK %s. ",
                         wr_scale_sql(wr_scale_of(WR_TIMESTAMP, NULL, 0), micros).text);
    }
    wr_buffer_printf(draft, "%s, put this in CREATE STREAM:",
                     enough.lost ? "No slack keeps every row. To keep the most"
                                 : "To lose none of these rows");
    wr_page_paragraph(page, WR_INK_PLAIN);
    if (profile->subject.declaration.size) {
        wr_buffer_add_text(draft, "  ");
        wr_buffer_add(draft, profile->subject.declaration);
        wr_buffer_add_char(draft, ',');
        wr_page_line(page, WR_INK_BOLD);
    }
    wr_buffer_add_text(draft, "  ");
    wr_profile_add_clause(profile, draft);
    wr_page_line(page, WR_INK_BOLD);
}

static void show_with_time(wr_page *page, const wr_profile *profile) {
    show_input(page, profile);
    blank_line(page);
    show_findings(page, profile);
    blank_line(page);
    if (profile->disorder.behind) {
        show_trace(page, profile);
        blank_line(page);
    }
    show_losses(page, profile);
    blank_line(page);
    if (profile->keys.columns.count) {
        show_keys(page, profile);
        blank_line(page);
        wr_profile_show_clusters(page, profile);
        blank_line(page);
    }
    wr_profile_show_other_watermarks(page, profile);
    show_advice(page, profile);
}

void wr_profile_show_text(const wr_profile *profile, wr_table_style style, wr_buffer *out) {
    wr_page page = {.out = out,
                    .width = style.width ? WR_MIN(style.width, WIDTH_MAX) : USUAL_WIDTH,
                    .color = style.color};
    if (wr_profile_has_time(profile)) {
        show_with_time(&page, profile);
    } else {
        wr_profile_show_keys_alone(&page, profile);
    }
    wr_page_close(&page);
}
