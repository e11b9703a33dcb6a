// The ways to show a profile. Each appends to a buffer, whose `failed` the caller checks.
#ifndef WR_CLI_PROFILE_SHOW_H
#define WR_CLI_PROFILE_SHOW_H

#include "cli/profile_result.h"
#include "format/terminal_table.h"

void wr_profile_show_text(const wr_profile *profile, wr_table_style style, wr_buffer *out);
void wr_profile_show_json(const wr_profile *profile, wr_buffer *out);
void wr_profile_show_svg(const wr_profile *profile, wr_buffer *out);

// ---- profile_words.c: what more than one of them says. Users' text in it is not yet escaped.

wr_label wr_profile_count(uint64_t count);                // 1,234,567
wr_label wr_profile_share(uint64_t part, uint64_t whole); // never 0% or 100% unless it is so

static inline const char *wr_profile_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

void wr_profile_add_subject(const wr_profile *profile, wr_buffer *out);
void wr_profile_add_verdict(const wr_profile *profile, wr_buffer *out);
void wr_profile_add_clause(const wr_profile *profile, wr_buffer *out); // WATERMARK FOR ...

// "12 rows (3%) trail an earlier one, by up to 2s and 40 rows."
void wr_profile_add_trails(wr_scale scale, const wr_disorder *disorder, wr_buffer *out);

// How long SLACK n ROWS holds results back at the stream's average pace, in ticks.
int64_t wr_profile_delay_of_rows(const wr_profile *profile, int64_t rows);

// The worst trail in one of `count` equal parts of the input, as a share of the worst of all.
double wr_profile_trace_at(const wr_profile *profile, size_t part, size_t count);

#endif
