#include "cli/editor.h"

#include "cli/editor_complete.h"
#include "cli/history.h"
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

// A key's function reaches one of libedit's own by typing a key that no keyboard has.
#define KEY_ACCEPT L"\033[900~"
#define KEY_OLDER L"\033[901~"
#define KEY_NEWER L"\033[902~"

// Asked to, a terminal marks pasted text, whose tabs and line breaks are then not taken for keys.
#define MARK_PASTES "\033[?2004h"
#define STOP_MARKING_PASTES "\033[?2004l"
#define PASTE_START L"\033[200~"
#define PASTE_END L"\033[201~"

enum { CTRL_C = 3 };

struct wr_editor {
    EditLine *line;
    FILE *terminal;
    bool capable; // of escape sequences
    wr_editor_syntax syntax;
    wr_history typed;
    char *text;     // a copy of what is being edited, or was last
    bool abandoned; // by Ctrl-C
    bool pasting;   // so the screen is behind the text
};

static wr_editor *editor_of(EditLine *line) {
    wr_editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

// Gives the cursor's place in the copy, or -1 if memory ran out.
static ptrdiff_t copy_text(wr_editor *editor) {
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

// ---- Reading keys

// Further lines have no prompt, so an empty one would look like a query that is running.
static bool show_reminder(const wr_editor *editor) {
    static const char reminder[] = "(end with ; or clear with Ctrl-C)";
    const LineInfoW *info = el_wline(editor->line);
    const int file = fileno(editor->terminal);
    if (!editor->capable || editor->pasting || info->cursor != info->lastchar || info->cursor == info->buffer ||
        info->cursor[-1] != '\n' || wr_screen_width(file) < sizeof reminder)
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
            *byte = CTRL_C;
            return 1;
        }
        if (number == SIGWINCH) el_resize(editor->line);
        if (number == SIGCONT) { // the terminal has been someone else's
            el_set(editor->line, EL_PREP_TERM, 0);
            el_set(editor->line, EL_PREP_TERM, 1);
            if (editor->capable) fputs(MARK_PASTES, editor->terminal);
            el_set(editor->line, EL_REFRESH);
        }
        const ssize_t got = number ? -1 : read(STDIN_FILENO, byte, 1);
        if (got >= 0 || (!number && errno != EINTR && errno != EAGAIN)) return (int)got;
    }
}

// In place of libedit's own, which could miss a signal that came just before it began to wait.
static int read_key(EditLine *line, wchar_t *key) {
    wr_editor *editor = editor_of(line);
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

// ---- What keys do

static unsigned char type(EditLine *line, const wchar_t *text) {
    return el_winsertstr(line, text) == 0 ? CC_REFRESH : CC_ERROR;
}

static unsigned char press(EditLine *line, const wchar_t *key) {
    el_wpush(line, key);
    return CC_REFRESH;
}

static unsigned char move_to(EditLine *line, const wchar_t *place) {
    el_cursor(line, (int)(place - el_wline(line)->cursor));
    return CC_CURSOR;
}

static const wchar_t *line_start(const LineInfoW *info, const wchar_t *at) {
    while (at > info->buffer && at[-1] != '\n') at--;
    return at;
}

static const wchar_t *line_end(const LineInfoW *info, const wchar_t *at) {
    while (at < info->lastchar && *at != '\n') at++;
    return at;
}

// To the same column of the line that holds `other`, or as near as it has.
static unsigned char move_across(EditLine *line, const wchar_t *other) {
    const LineInfoW *info = el_wline(line);
    const wchar_t *start = line_start(info, other), *end = line_end(info, other);
    const ptrdiff_t column = info->cursor - line_start(info, info->cursor);
    return move_to(line, column < end - start ? start + column : end);
}

static unsigned char on_up(EditLine *line, wint_t key) {
    (void)key;
    const LineInfoW *info = el_wline(line);
    const wchar_t *start = line_start(info, info->cursor);
    return start > info->buffer ? move_across(line, start - 1) : press(line, KEY_OLDER);
}

static unsigned char on_down(EditLine *line, wint_t key) {
    (void)key;
    const LineInfoW *info = el_wline(line);
    const wchar_t *end = line_end(info, info->cursor);
    return end < info->lastchar ? move_across(line, end + 1) : press(line, KEY_NEWER);
}

static unsigned char on_home(EditLine *line, wint_t key) {
    (void)key;
    return move_to(line, line_start(el_wline(line), el_wline(line)->cursor));
}

static unsigned char on_end(EditLine *line, wint_t key) {
    (void)key;
    return move_to(line, line_end(el_wline(line), el_wline(line)->cursor));
}

static unsigned char on_line_break(EditLine *line, wint_t key) {
    (void)key;
    return type(line, L"\n");
}

static unsigned char on_enter(EditLine *line, wint_t key) {
    wr_editor *editor = editor_of(line);
    if (copy_text(editor) < 0) return CC_ERROR;
    const bool finished = editor->syntax.is_finished(editor->syntax.context, editor->text);
    return finished ? press(line, KEY_ACCEPT) : on_line_break(line, key);
}

static unsigned char on_interrupt(EditLine *line, wint_t key) {
    (void)key;
    editor_of(line)->abandoned = true;
    move_to(line, el_wline(line)->lastchar);
    type(line, L"^C");
    return press(line, KEY_ACCEPT);
}

static unsigned char on_tab(EditLine *line, wint_t key) {
    (void)key;
    const LineInfoW *info = el_wline(line);
    const wchar_t *word = line_start(info, info->cursor);
    while (word < info->cursor && iswspace((wint_t)*word)) word++;
    if (word == info->cursor) return type(line, L"    ");
    wr_editor *editor = editor_of(line);
    const ptrdiff_t cursor = copy_text(editor);
    if (cursor < 0) return CC_ERROR;
    return wr_editor_complete(line, &editor->syntax, editor->text, (size_t)cursor,
                              editor->terminal);
}

// Deletes the text if it is just before the cursor, and says whether it was.
static bool take_back(EditLine *line, const wchar_t *text) {
    const LineInfoW *info = el_wline(line);
    const size_t size = wcslen(text);
    const bool there = (size_t)(info->cursor - info->buffer) >= size &&
                       wmemcmp(info->cursor - size, text, size) == 0;
    if (there) el_deletestr(line, (int)size);
    return there;
}

static unsigned char on_paste(EditLine *line, wint_t key) {
    wr_editor *editor = editor_of(line);
    wchar_t pasted[2] = {0}, before = 0;
    for (editor->pasting = true; editor->pasting; before = pasted[0]) {
        if (el_wgetc(line, pasted) != 1 || pasted[0] == CTRL_C) break;
        // libedit has the terminal swap CR and LF.
        if (pasted[0] != '\r' || before != '\n') type(line, pasted[0] == '\r' ? L"\n" : pasted);
        editor->pasting = !take_back(line, PASTE_END);
    }
    editor->pasting = false;
    return pasted[0] == CTRL_C ? on_interrupt(line, key) : CC_REFRESH;
}

static void bind_keys(EditLine *line) {
    static const struct {
        const wchar_t *name;
        unsigned char (*function)(EditLine *line, wint_t key); // NULL for one of libedit's
        const wchar_t *keys[6];
    } bindings[] = {
        {L"weir-enter", on_enter, {L"\n", L"\r"}},
        {L"weir-line-break", on_line_break, {L"\033\n", L"\033\r"}},
        {L"weir-complete", on_tab, {L"\t"}},
        {L"weir-interrupt", on_interrupt, {L"^C"}},
        {L"weir-paste", on_paste, {PASTE_START}},
        {L"weir-up", on_up, {L"\033[A", L"\033OA"}},
        {L"weir-down", on_down, {L"\033[B", L"\033OB"}},
        {L"weir-home", on_home, {L"^A", L"\033[H", L"\033OH", L"\033[1~"}},
        {L"weir-end", on_end, {L"^E", L"\033[F", L"\033OF", L"\033[4~"}},
        {L"ed-newline", NULL, {KEY_ACCEPT}},
        {L"ed-prev-history", NULL, {KEY_OLDER}},
        {L"ed-next-history", NULL, {KEY_NEWER}},
        {L"em-inc-search-prev", NULL, {L"^R"}},
        {L"ed-delete-prev-word", NULL, {L"^W"}},
        {L"ed-delete-next-char", NULL, {L"\033[3~"}},
        {L"ed-prev-word", NULL, {L"\033[1;5D"}},
        {L"em-next-word", NULL, {L"\033[1;5C"}},
    };
    for (size_t i = 0; i < sizeof bindings / sizeof bindings[0]; i++) {
        const wchar_t *name = bindings[i].name;
        if (bindings[i].function) el_wset(line, EL_ADDFN, name, name, bindings[i].function);
        for (const wchar_t *const *key = bindings[i].keys; *key; key++)
            el_wset(line, EL_BIND, *key, name, NULL);
    }
}

// ---- The editor

static const char *prompt(EditLine *line) {
    (void)line;
    return "weir> ";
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
    if (!editor->line || !wr_history_open(&editor->typed)) {
        wr_editor_close(editor);
        return NULL;
    }
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_PROMPT, prompt);
    el_set(editor->line, EL_HIST, history, editor->typed.entries);
    el_wset(editor->line, EL_GETCFN, read_key);
    bind_keys(editor->line);
    return editor;
}

void wr_editor_close(wr_editor *editor) {
    if (!editor) return;
    if (editor->line) el_end(editor->line);
    if (editor->terminal) fclose(editor->terminal);
    wr_history_close(&editor->typed);
    free(editor->text);
    free(editor);
}

const char *wr_editor_read(wr_editor *editor) {
    editor->abandoned = false;
    el_set(editor->line, EL_PREP_TERM, 1); // before the prompt, even if keys are waiting
    if (editor->capable) fputs(MARK_PASTES, editor->terminal);
    int count;
    const bool accepted = el_wgets(editor->line, &count) && copy_text(editor) >= 0;
    if (editor->capable) fputs(STOP_MARKING_PASTES, editor->terminal);
    if (!accepted) fputc('\n', editor->terminal);
    fflush(editor->terminal);
    if (!accepted) return NULL;

    char *text = editor->text;
    size_t size = editor->abandoned ? 0 : strlen(text);
    while (size && strchr(" \t\n", text[size - 1])) size--;
    text[size] = '\0';
    if (size) wr_history_add(&editor->typed, text);
    return text;
}
