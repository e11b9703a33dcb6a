// UTF-8 to another encoding. A character is written as itself or not at all: never as a '?', nor
// as the look-alike that iconv has for some.
#ifndef WR_ENCODER_H
#define WR_ENCODER_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#define WR_BOM WR_STR("\xEF\xBB\xBF")

typedef struct wr_encoder wr_encoder;

// *out is NULL for no name and for UTF-8, which need no encoder. Borrows the name.
WR_MUST_USE wr_status wr_encoder_create(const char *name, wr_arena *arena, wr_encoder **out,
                                        wr_error *err);
void wr_encoder_destroy(wr_encoder *encoder); // accepts NULL

// Whether the encoding has a BOM, and yet does not start with one unless it is in the text.
bool wr_encoder_takes_bom(wr_encoder *encoder);

// WR_BAD_ROW if the encoding lacks one of the characters. Safe to call from any thread.
WR_MUST_USE wr_status wr_encoder_check(wr_encoder *encoder, wr_str text, wr_error *err);

// Converts the next piece of the file, which has whole characters and has been checked. The
// result is lent until the next call. A piece of a few bytes needs no more memory.
WR_MUST_USE wr_status wr_encoder_convert(wr_encoder *encoder, wr_str *text, wr_error *err);

// For a file that has been begun already: no BOM will come before the next piece.
void wr_encoder_go_on(wr_encoder *encoder);

// Lends what a stateful encoding still owes, after which another encoder could go on.
wr_str wr_encoder_settle(wr_encoder *encoder);

#endif
