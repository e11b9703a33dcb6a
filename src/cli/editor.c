// Opening the editor, and reading keys for it.
#include "cli/editor_parts.h"
#include "cli/screen.h"
#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROMPT "weir> "

// Asked to, a terminal marks pasted text, whose tabs and line breaks are then not taken for keys.
#define MARK_PASTES "\033[?2004h"
#define STOP_MARKING_PASTES "\033[?2004l"

wr_editor *wr_editor_of(EditLine *line) {
    wr_editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

ptrdiff_t wr_editor_copy_text(wr_editor *editor) {
    const LineInfoW *info = el_wline(editor->line);
    char *copy = realloc(editor->text, (size_t)(info->lastchar - info->buffer) * MB_CUR_MAX + 1);
    if (!copy) return -1;
    editor->text = copy;
    ptrdiff_t size = 0, cursor = 0;
    for (const wchar_t *at = info->buffer; at < info->lastchar; at++) {
        const int length = wctomb(copy + size, *at);
        if (length > 0) size += length;
        if (at < info->cursor) cursor = size;
    }
    copy[size] = '\0';
    return cursor;
}

unsigned wr_editor_row_of(const wr_editor *editor, const wchar_t *place) {
    const unsigned width = wr_screen_width(fileno(editor->terminal));
    unsigned row = 0, column = strlen(PROMPT);
    for (const wchar_t *at = el_wline(editor->line)->buffer; at < place; at++) {
        const unsigned cells = wcwidth(*at) < 0 ? 1 : (unsigned)wcwidth(*at);
        column += cells;
        if (*at != '\n' && (!width || column < width)) continue;
        row++;
        column = *at != '\n' && column > width ? cells : 0; // a wide character moves down whole
    }
    return row;
}

// ---- Reading keys

// The terminal has wrapped the text anew, and libedit has forgotten what is on the screen.
static void redraw_resized(wr_editor *editor) {
    el_resize(editor->line);
    const unsigned row = wr_editor_row_of(editor, el_wline(editor->line)->cursor);
    if (editor->capable && row) fprintf(editor->terminal, "\033[%uA", row);
    fputs(editor->capable ? "\r\033[J" : "\n", editor->terminal);
    el_set(editor->line, EL_REFRESH);
}

// After Ctrl-Z, the terminal has been someone else's.
static void resume(wr_editor *editor) {
    el_set(editor->line, EL_PREP_TERM, 0);
    el_set(editor->line, EL_PREP_TERM, 1);
    if (editor->capable) fputs(MARK_PASTES, editor->terminal);
    el_set(editor->line, EL_REFRESH);
}

// Further lines have no prompt, so an empty one would look like a query that is running.
static bool show_reminder(const wr_editor *editor) {
    static const char reminder[] = "(end with ; or clear with Ctrl-C)";
    const LineInfoW *info = el_wline(editor->line);
    const int file = fileno(editor->terminal);
    if (!editor->capable || editor->pasting || info->cursor != info->lastchar ||
        info->cursor == info->buffer || info->cursor[-1] != '\n' ||
        wr_screen_width(file) < sizeof reminder)
        return false;
    dprintf(file, wr_screen_has_color(file) ? "\033[2m%s\033[0m\r" : "%s\r", reminder);
    return true;
}

// As read(), of one byte. SIGINT comes as Ctrl-C, and SIGTERM as the end.
static int read_byte(wr_editor *editor, char *byte) {
    for (;;) {
        const int number = wr_signals_wait(STDIN_FILENO);
        if (number == SIGTERM) return 0;
        if (wr_signals_take_interrupt()) {
            *byte = WR_CTRL_C;
            return 1;
        }
        if (number == SIGWINCH) redraw_resized(editor);
        if (number == SIGCONT) resume(editor);
        const ssize_t got = number ? -1 : read(STDIN_FILENO, byte, 1);
        if (got >= 0 || (!number && errno != EINTR && errno != EAGAIN)) return (int)got;
    }
}

// In place of libedit's own, which could miss a signal that came just before it began to wait.
static int read_key(EditLine *line, wchar_t *key) {
    wr_editor *editor = wr_editor_of(line);
    const bool reminded = show_reminder(editor);
    mbstate_t state = {0};
    char byte;
    int got;
    while ((got = read_byte(editor, &byte)) == 1) {
        const size_t size = mbrtowc(key, &byte, 1, &state);
        if (size == (size_t)-1) *key = 0xFFFD; // so that it is seen, not dropped
        if (size != (size_t)-2) break;
    }
    if (reminded) fputs("\033[K", editor->terminal);
    return got;
}

// ---- The editor

static const char *prompt(EditLine *line) {
    (void)line;
    return PROMPT;
}

// SQL is UTF-8 whatever the locale says, and libedit goes by the locale.
static void use_utf8(void) {
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
}

wr_editor *wr_editor_open(int terminal, wr_editor_syntax syntax) {
    use_utf8();
    wr_editor *editor = calloc(1, sizeof *editor);
    if (!editor) return NULL;
    editor->syntax = syntax;
    editor->capable = wr_screen_is_capable(terminal);
    // A stream of its own has a buffer, which keeps redrawing from flickering.
    const int copy = fcntl(terminal, F_DUPFD_CLOEXEC, 0);
    editor->terminal = copy < 0 ? NULL : fdopen(copy, "w");
    if (editor->terminal) editor->line = el_init("weir", stdin, editor->terminal, stderr);
    if (!editor->line || !wr_cli_history_open(&editor->typed)) {
        wr_editor_close(editor);
        return NULL;
    }
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_PROMPT, prompt);
    el_set(editor->line, EL_HIST, history, editor->typed.entries);
    el_wset(editor->line, EL_GETCFN, read_key);
    wr_editor_bind_keys(editor->line);
    return editor;
}

void wr_editor_close(wr_editor *editor) {
    if (!editor) return;
    if (editor->line) el_end(editor->line);
    if (editor->terminal) fclose(editor->terminal);
    wr_cli_history_close(&editor->typed);
    free(editor->text);
    free(editor);
}

const char *wr_editor_read(wr_editor *editor) {
    editor->abandoned = false;
    el_set(editor->line, EL_PREP_TERM, 1); // before the prompt, even if keys are waiting
    if (editor->capable) fputs(MARK_PASTES, editor->terminal);
    int count;
    const bool accepted = el_wgets(editor->line, &count) && wr_editor_copy_text(editor) >= 0;
    if (editor->capable) fputs(STOP_MARKING_PASTES, editor->terminal);
    if (!accepted) fputc('\n', editor->terminal);
    fflush(editor->terminal);
    if (!accepted) return NULL;

    char *text = editor->text;
    size_t size = editor->abandoned ? 0 : strlen(text);
    while (size && strchr(" \t\n", text[size - 1])) size--;
    text[size] = '\0';
    if (size) wr_cli_history_add(&editor->typed, text);
    return text;
}
