// Which columns the punctuations in a sample name, to tell a user what to declare.
#ifndef WR_PUNCTUATION_SURVEY_H
#define WR_PUNCTUATION_SURVEY_H

#include "data/punctuation.h"
#include "format/layout.h"

enum { WR_SURVEYED_SETS_MAX = 8 };

typedef struct {
    uint32_t count;
    wr_str names[WR_TERMS_MAX];
} wr_name_set;

// No set lies within another, and there is at least one. It is empty if they name no column.
typedef struct wr_punctuation_survey {
    uint32_t count;
    wr_name_set sets[WR_SURVEYED_SETS_MAX];
} wr_punctuation_survey;

// *out is NULL if the sample shows none. They need not have been declared.
WR_MUST_USE bool wr_punctuation_survey_take(const wr_syntax *syntax, const wr_sample *sample,
                                            wr_arena *arena, wr_punctuation_survey **out);

// NULL if there is none, or if the stream has declared its punctuations.
const wr_punctuation_survey *wr_layout_survey(const wr_layout *layout);

// Appends a warning if it has such a survey, since it then reads them as rows.
void wr_layout_warn_of_punctuations(const wr_layout *layout, const char *name, wr_buffer *out);

#endif
