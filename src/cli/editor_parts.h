// What the editor's files share.
#ifndef WR_CLI_EDITOR_PARTS_H
#define WR_CLI_EDITOR_PARTS_H

#include "cli/editor.h"
#include "cli/history.h"

enum { WR_CTRL_C = 3 };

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

wr_editor *wr_editor_of(EditLine *line);

// Renews `text`. Gives the cursor's place in it, or -1 if memory ran out.
ptrdiff_t wr_editor_copy_text(wr_editor *editor);

// How many rows of the screen a place in libedit's text is below the prompt.
unsigned wr_editor_row_of(const wr_editor *editor, const wchar_t *place);

void wr_editor_bind_keys(EditLine *line);

// Types as much as all the candidates share, or if that is nothing new, lists them below the
// text. Gives one of libedit's CC_ codes.
unsigned char wr_editor_complete(wr_editor *editor);

#endif
