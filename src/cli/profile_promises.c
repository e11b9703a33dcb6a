// The k-constraints that a stream keeps, as clauses and for a person at a terminal.
#include "cli/profile_promises.h"

#include "cli/profile_show.h"

enum { BAR_WIDTH_MIN = 8 };

// ---- Clauses

static bool is_kept(const wr_profile *profile, wr_clause clause) {
    const wr_clusters *clusters = &profile->clusters;
    const bool has_keys = profile->keys.columns.count && !clusters->strays;
    switch (clause) {
    case WR_CLAUSE_ROWS: return wr_profile_has_time(profile) && !profile->by_rows.enough.lost;
    case WR_CLAUSE_PER:
        return has_keys && wr_profile_has_time(profile) && !profile->keys.by_time.enough.lost &&
               !profile->subject.time_is_key;
    case WR_CLAUSE_CLUSTERED: return has_keys;
    default: return has_keys && !clusters->repeats;
    }
}

// A clause has two parts, so that a narrow screen can show it on two lines.
static void add_head(const wr_profile *profile, wr_clause clause, wr_buffer *out) {
    const wr_str time = profile->subject.column, key = profile->subject.key_list;
    if (clause == WR_CLAUSE_ROWS || clause == WR_CLAUSE_PER) {
        wr_buffer_printf(out, "WATERMARK FOR %.*s", (int)time.size, time.data);
    } else {
        wr_buffer_printf(out, "%s (%.*s)", clause == WR_CLAUSE_UNIQUE ? "UNIQUE" : "CLUSTERED ON",
                         (int)key.size, key.data);
    }
}

static void add_tail(const wr_profile *profile, wr_clause clause, wr_buffer *out) {
    const wr_str key = profile->subject.key_list;
    if (clause == WR_CLAUSE_PER) {
        wr_buffer_printf(out, " SLACK %s PER (%.*s)",
                         wr_scale_sql(profile->scale, profile->keys.by_time.enough.slack).text,
                         (int)key.size, key.data);
    } else if (clause != WR_CLAUSE_UNIQUE) {
        wr_buffer_printf(out, " SLACK %" PRId64 " ROWS",
                         clause == WR_CLAUSE_ROWS ? profile->disorder.worst_depth
                                                  : profile->clusters.worst_gap);
    }
}

void wr_profile_add_promise(const wr_profile *profile, wr_clause clause, wr_buffer *out) {
    if (!is_kept(profile, clause)) return;
    add_head(profile, clause, out);
    add_tail(profile, clause, out);
}

static void show_promise(wr_page *page, const wr_profile *profile, wr_clause clause) {
    wr_buffer *draft = &page->draft;
    const wr_str declarations = profile->subject.key_declarations;
    if (clause != WR_CLAUSE_ROWS && declarations.size) {
        wr_buffer_printf(draft, "  %.*s,", (int)declarations.size, declarations.data);
        wr_page_line(page, WR_INK_BOLD);
    }
    wr_profile_add_promise(profile, clause, draft);
    const bool is_wide = wr_page_measure(page) + strlen("  ") > page->width;
    wr_buffer_add_text(draft, "  ");
    add_head(profile, clause, draft);
    if (is_wide && clause != WR_CLAUSE_UNIQUE) {
        wr_page_line(page, WR_INK_BOLD);
        wr_buffer_add_text(draft, "  ");
    }
    add_tail(profile, clause, draft);
    wr_page_line(page, WR_INK_BOLD);
}

void wr_profile_show_other_watermarks(wr_page *page, const wr_profile *profile) {
    if (!profile->disorder.behind) return;
    const size_t start = page->out->size;
    if (is_kept(profile, WR_CLAUSE_ROWS)) {
        wr_buffer_add_text(&page->draft, "Counted in rows, the least slack that loses none is:");
        wr_page_paragraph(page, WR_INK_PLAIN);
        show_promise(page, profile, WR_CLAUSE_ROWS);
    }
    if (is_kept(profile, WR_CLAUSE_PER)) {
        wr_buffer_printf(&page->draft,
                         "A watermark for each key needs a slack of %s, where one for the whole "
                         "stream needs %s:",
                         wr_scale_brief(profile->scale, profile->keys.all.worst_trail).text,
                         wr_scale_brief(profile->scale, profile->disorder.worst_trail).text);
        wr_page_paragraph(page, WR_INK_PLAIN);
        show_promise(page, profile, WR_CLAUSE_PER);
    }
    if (page->out->size > start) wr_buffer_add_char(page->out, '\n');
}

// ---- Clusters

enum { SLACK, LOST, SHARE, COLUMNS };

static void add_cell(wr_buffer *draft, const wr_clusters *clusters, wr_loss loss, size_t column) {
    if (column == SLACK) {
        wr_buffer_printf(draft, "%" PRId64 " ROW%s", loss.slack, loss.slack == 1 ? "" : "S");
    } else {
        wr_buffer_add_text(draft, column == LOST
                                      ? wr_profile_count(loss.lost).text
                                      : wr_profile_share(loss.lost, clusters->rows).text);
    }
}

static void show_losses(wr_page *page, const wr_clusters *clusters) {
    const wr_losses *table = &clusters->curve.table;
    wr_page_column columns[COLUMNS] = {
        {.heading = "clustered, SLACK"}, {.heading = "rows lost"}, {.heading = "% lost"}};
    for (size_t cell = 0; cell < table->count * COLUMNS; cell++) {
        add_cell(&page->draft, clusters, table->items[cell / COLUMNS], cell % COLUMNS);
        const size_t width = wr_page_measure(page);
        columns[cell % COLUMNS].width = WR_MAX(columns[cell % COLUMNS].width, width);
    }
    const size_t spare = wr_page_fit(page, columns, COLUMNS, BAR_WIDTH_MIN);
    wr_page_headings(page, columns, COLUMNS);
    for (const wr_loss *loss = table->items; loss < table->items + table->count; loss++) {
        for (size_t column = 0; column < COLUMNS; column++) {
            add_cell(&page->draft, clusters, *loss, column);
            wr_page_cell(page, columns, column, loss->lost ? WR_INK_PLAIN : WR_INK_SAFE);
        }
        wr_page_bar(page, (double)loss->lost / (double)WR_MAX(table->items[0].lost, 1),
                    spare - WR_MIN(spare, WR_PAGE_GAP));
        wr_buffer_add_char(page->out, '\n');
    }
}

static void show_verdict(wr_page *page, const wr_clusters *clusters) {
    wr_buffer *draft = &page->draft;
    if (clusters->repeats) {
        wr_buffer_printf(
            draft, "Not unique: %s row%s (%s) repeat%s a key, after at most %s row%s",
            wr_profile_count(clusters->repeats).text, wr_profile_plural(clusters->repeats),
            wr_profile_share(clusters->repeats, clusters->rows).text,
            clusters->repeats == 1 ? "s" : "", wr_profile_count((uint64_t)clusters->worst_gap).text,
            wr_profile_plural((uint64_t)clusters->worst_gap));
        wr_buffer_add_text(draft, " with other keys.");
    } else {
        wr_buffer_printf(draft, "Unique: no row repeats a key%s.",
                         clusters->strays ? " of its file" : "");
    }
    wr_page_paragraph(page, WR_INK_BOLD);
    if (clusters->forgot_keys)
        wr_buffer_add_text(draft,
                           "A key that came back after 250,000 others may have been missed.");
    wr_page_paragraph(page, WR_INK_LOSS);
}

void wr_profile_show_clusters(wr_page *page, const wr_profile *profile) {
    const wr_clusters *clusters = &profile->clusters;
    show_verdict(page, clusters);
    if (clusters->strays) {
        wr_buffer_add_text(&page->draft, "Some keys are in more than one file, so none of UNIQUE, "
                                         "CLUSTERED ON and PER holds.");
        wr_page_paragraph(page, WR_INK_LOSS);
        return;
    }
    if (!clusters->repeats) {
        show_promise(page, profile, WR_CLAUSE_UNIQUE);
        return;
    }
    if (clusters->curve.table.count > 1) show_losses(page, clusters);
    wr_buffer_add_text(&page->draft,
                       clusters->open_keys == clusters->keys
                           ? "Every key goes on to the end, so this would have freed nothing:"
                           : "To complete each key once its rows have passed:");
    wr_page_paragraph(page, WR_INK_PLAIN);
    show_promise(page, profile, WR_CLAUSE_CLUSTERED);
}

void wr_profile_show_keys_alone(wr_page *page, const wr_profile *profile) {
    const wr_clusters *clusters = &profile->clusters;
    wr_buffer *draft = &page->draft;
    wr_buffer_add(draft, profile->subject.path);
    for (uint32_t i = 0; i < profile->keys.columns.count; i++) {
        wr_buffer_add_text(draft, i ? ", " : ", by ");
        wr_buffer_add(draft, profile->keys.columns.fields[i].name);
    }
    wr_page_paragraph(page, WR_INK_BOLD);
    wr_buffer_printf(draft, "%s row%s", wr_profile_count(clusters->rows).text,
                     wr_profile_plural(clusters->rows));
    if (profile->files > 1)
        wr_buffer_printf(draft, " in %s files", wr_profile_count(profile->files).text);
    wr_buffer_printf(draft, ", with %s%s key%s.", clusters->forgot_keys ? "at most " : "",
                     wr_profile_count(clusters->keys).text, wr_profile_plural(clusters->keys));
    wr_page_paragraph(page, WR_INK_PLAIN);
    if (profile->malformed)
        wr_buffer_printf(draft, "Left out: %s malformed row%s.",
                         wr_profile_count(profile->malformed).text,
                         wr_profile_plural(profile->malformed));
    wr_page_paragraph(page, WR_INK_LOSS);
    wr_buffer_add_char(page->out, '\n');
    wr_profile_show_clusters(page, profile);
}
