// One spelling for all JSON values that mean the same, so that they can be compared as bytes.
// Space, escapes, the order of members and the spelling of numbers make no difference. Nor do
// quotes around a boolean or a number in its shortest form, since XML has only strings.
#ifndef WR_JSON_CANONICAL_H
#define WR_JSON_CANONICAL_H

#include "base/buffer.h"

// Room to work in. Start with `{.text.budget = budget}`.
typedef struct {
    wr_buffer text;
    WR_ARRAY(wr_str) members;
} wr_json_speller;

// The result is `json` itself, or lasts until the next call. Its data is NULL if memory ran out.
wr_str wr_json_canonical(wr_json_speller *speller, wr_str json);

void wr_json_speller_free(wr_json_speller *speller);

#endif
