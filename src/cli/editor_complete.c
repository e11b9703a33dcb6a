// What Tab does with its candidates.
#include "cli/editor_parts.h"
#include "cli/screen.h"

#include <stdlib.h>
#include <string.h>

enum { LISTED_MAX = 100, GAP = 2 };

static const char *next_candidate(const char *candidate) {
    return strchr(candidate, '\n') + 1;
}

static bool continues_character(char c) {
    return ((uint8_t)c & 0xC0) == 0x80;
}

static int count_characters(const char *text, size_t size) {
    int count = 0;
    for (size_t at = 0; at < size; at++) count += !continues_character(text[at]);
    return count;
}

static size_t shared_size(const char *candidates) {
    size_t size = strcspn(candidates, "\n");
    const bool is_path = candidates[0] == '\''; // in which letter case matters
    for (const char *other = candidates; *other; other = next_candidate(other)) {
        while ((is_path ? strncmp : strncasecmp)(candidates, other, size) != 0) size--;
    }
    while (size && continues_character(candidates[size])) size--;
    return size;
}

static int width_of(const char *candidate) {
    int width = 0, size;
    for (wchar_t code; *candidate != '\n' && (size = mbtowc(&code, candidate, MB_CUR_MAX)) > 0;
         candidate += size)
        width += wcwidth(code) < 0 ? 1 : wcwidth(code);
    return width;
}

static void list(const char *candidates, FILE *terminal) {
    int count = 0, widest = 0;
    for (const char *own = candidates; *own; own = next_candidate(own)) {
        if (count++ < LISTED_MAX && width_of(own) > widest) widest = width_of(own);
    }
    const int across = (int)wr_screen_width(fileno(terminal)) / (widest + GAP);
    const char *own = candidates;
    for (int i = 0, owed = 0; i < count && i < LISTED_MAX; i++, own = next_candidate(own)) {
        const bool starts_line = across == 0 || i % across == 0;
        fprintf(terminal, "%s%*s%.*s", starts_line ? "\n" : "", starts_line ? 0 : owed, "",
                (int)strcspn(own, "\n"), own);
        owed = widest + GAP - width_of(own);
    }
    if (count > LISTED_MAX) fprintf(terminal, "\n(and %d more)", count - LISTED_MAX);
    fputc('\n', terminal);
}

unsigned char wr_editor_complete(wr_editor *editor) {
    const ptrdiff_t place = wr_editor_copy_text(editor);
    if (place < 0) return CC_ERROR;
    EditLine *line = editor->line;
    const char *text = editor->text;
    size_t start, cursor = (size_t)place;
    char *candidates = editor->syntax.complete(editor->syntax.context, text, cursor, &start);
    if (!candidates || !*candidates) {
        free(candidates);
        return CC_ERROR;
    }
    const size_t shared = shared_size(candidates);
    if (shared > cursor - start || !*next_candidate(candidates)) {
        // The closing quote may be there already.
        if (strchr("'\"", candidates[shared - 1]) && text[cursor] == candidates[shared - 1]) {
            el_cursor(line, 1);
            cursor++;
        }
        candidates[shared] = '\0';
        el_deletestr(line, count_characters(text + start, cursor - start));
        el_insertstr(line, candidates);
    } else {
        const unsigned last_row = wr_editor_row_of(editor, el_wline(line)->lastchar);
        for (unsigned row = wr_editor_row_of(editor, el_wline(line)->cursor); row < last_row; row++)
            fputc('\n', editor->terminal);
        list(candidates, editor->terminal);
        el_set(line, EL_REFRESH);
    }
    free(candidates);
    return CC_REFRESH;
}
