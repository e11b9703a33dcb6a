// What the keys do, where libedit's own would take the text for one line.
#include "cli/editor_parts.h"

// A key's function reaches one of libedit's own by typing a key that no keyboard has.
#define KEY_ACCEPT L"\033[900~"
#define KEY_OLDER L"\033[901~"
#define KEY_NEWER L"\033[902~"

#define PASTE_START L"\033[200~"
#define PASTE_END L"\033[201~"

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
    wr_editor *editor = wr_editor_of(line);
    if (wr_editor_copy_text(editor) < 0) return CC_ERROR;
    const bool finished = editor->syntax.is_finished(editor->syntax.context, editor->text);
    return finished ? press(line, KEY_ACCEPT) : on_line_break(line, key);
}

static unsigned char on_interrupt(EditLine *line, wint_t key) {
    (void)key;
    wr_editor_of(line)->abandoned = true;
    move_to(line, el_wline(line)->lastchar);
    type(line, L"^C");
    return press(line, KEY_ACCEPT);
}

static unsigned char on_tab(EditLine *line, wint_t key) {
    (void)key;
    const LineInfoW *info = el_wline(line);
    const wchar_t *word = line_start(info, info->cursor);
    while (word < info->cursor && iswspace((wint_t)*word)) word++;
    return word == info->cursor ? type(line, L"    ") : wr_editor_complete(wr_editor_of(line));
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
    wr_editor *editor = wr_editor_of(line);
    wchar_t pasted[2] = {0}, before = 0;
    for (editor->pasting = true; editor->pasting; before = pasted[0]) {
        if (el_wgetc(line, pasted) != 1 || pasted[0] == WR_CTRL_C) break;
        // libedit has the terminal swap CR and LF.
        if (pasted[0] != '\r' || before != '\n') type(line, pasted[0] == '\r' ? L"\n" : pasted);
        editor->pasting = !take_back(line, PASTE_END);
    }
    editor->pasting = false;
    return pasted[0] == WR_CTRL_C ? on_interrupt(line, key) : CC_REFRESH;
}

void wr_editor_bind_keys(EditLine *line) {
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
