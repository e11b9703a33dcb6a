// What Tab does with its candidates.
#ifndef WR_CLI_EDITOR_COMPLETE_H
#define WR_CLI_EDITOR_COMPLETE_H

#include "cli/editor.h"

#include <histedit.h>

// Types as much as all the candidates share, or if that is nothing new, lists them below the
// text. Gives one of libedit's CC_ codes.
unsigned char wr_editor_complete(EditLine *line, const wr_editor_syntax *syntax, const char *text,
                                 size_t cursor, FILE *terminal);

#endif
