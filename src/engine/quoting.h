// Writes names and text as SQL that reads back the same.
#ifndef WR_QUOTING_H
#define WR_QUOTING_H

#include "base/buffer.h"

// False for an empty name, and for one with a character that could command a terminal, since a
// quoted name has no escapes.
bool wr_sql_can_name(wr_str name);

void wr_sql_add_name(wr_buffer *out, wr_str name); // in quotes only if it needs them
void wr_sql_add_string(wr_buffer *out, wr_str text);

// Appends the text, with a second `quote` after each.
void wr_sql_add_doubling(wr_buffer *out, wr_str text, char quote);

#endif
