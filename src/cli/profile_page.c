#include "cli/profile_page.h"

#include "format/display.h"

#include <math.h>

void wr_page_close(wr_page *page) {
    page->out->failed |= page->draft.failed || page->safe.failed;
    wr_buffer_free(&page->draft);
    wr_buffer_free(&page->safe);
}

static wr_str take_draft(wr_page *page) {
    page->safe.size = 0;
    wr_display_escape(&page->safe, wr_buffer_str(&page->draft));
    page->draft.size = 0;
    return wr_buffer_str(&page->safe);
}

static void paint(wr_page *page, wr_str text, wr_ink ink) {
    static const char *const codes[] = {
        [WR_INK_BOLD] = "1", [WR_INK_DIM] = "2", [WR_INK_LOSS] = "31", [WR_INK_SAFE] = "32"};
    const bool painted = page->color && ink != WR_INK_PLAIN && text.size;
    if (painted) wr_buffer_printf(page->out, "\033[%sm", codes[ink]);
    wr_buffer_add(page->out, text);
    if (painted) wr_buffer_add_text(page->out, "\033[0m");
}

static void pad(wr_page *page, size_t width) {
    wr_buffer_printf(page->out, "%*s", (int)width, "");
}

void wr_page_paragraph(wr_page *page, wr_ink ink) {
    for (wr_str rest = take_draft(page); rest.size;) {
        size_t size = wr_display_fit(rest, page->width).size;
        const char *space = size < rest.size ? memrchr(rest.data, ' ', size + 1) : NULL;
        if (space) size = (size_t)(space - rest.data);
        paint(page, (wr_str){rest.data, size}, ink);
        wr_buffer_add_char(page->out, '\n');
        size += space != NULL;
        rest = (wr_str){rest.data + size, rest.size - size};
    }
}

void wr_page_line(wr_page *page, wr_ink ink) {
    paint(page, take_draft(page), ink);
    wr_buffer_add_char(page->out, '\n');
}

size_t wr_page_measure(wr_page *page) {
    return wr_display_fit(take_draft(page), SIZE_MAX).width;
}

size_t wr_page_fit(const wr_page *page, wr_page_column *columns, size_t count, size_t spare) {
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        columns[i].width = WR_MAX(columns[i].width, strlen(columns[i].heading));
        used += columns[i].width + (i ? WR_PAGE_GAP : 0);
    }
    for (size_t i = count; used + spare > page->width && i-- > 2;) {
        used -= columns[i].width + WR_PAGE_GAP;
        columns[i].width = 0;
    }
    return page->width - WR_MIN(used, page->width);
}

void wr_page_cell(wr_page *page, const wr_page_column *columns, size_t column, wr_ink ink) {
    const wr_str text = take_draft(page);
    const size_t width = columns[column].width;
    if (!width) return;
    wr_display_span shown = wr_display_fit(text, width);
    const bool cut = shown.size < text.size;
    if (cut) shown = wr_display_fit(text, width - 1);
    const size_t spare = width - WR_MIN(shown.width + cut, width);
    pad(page, (column ? WR_PAGE_GAP : 0) + (columns[column].left ? 0 : spare));
    paint(page, (wr_str){text.data, shown.size}, ink);
    if (cut) paint(page, WR_STR("…"), WR_INK_DIM);
    if (columns[column].left) pad(page, spare);
}

void wr_page_headings(wr_page *page, const wr_page_column *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        wr_buffer_add_text(&page->draft, columns[i].heading);
        wr_page_cell(page, columns, i, WR_INK_DIM);
    }
    wr_buffer_add_char(page->out, '\n');
}

void wr_page_bar(wr_page *page, double share, size_t width) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    size_t length = (size_t)ceil(share * (double)width * 8);
    if (length) pad(page, WR_PAGE_GAP);
    for (; length; length -= WR_MIN(length, 8))
        wr_buffer_add_text(&page->draft, eighths[WR_MIN(length, 8)]);
    paint(page, take_draft(page), WR_INK_LOSS);
}
