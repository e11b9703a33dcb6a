// What a stream could promise, beside the watermark that a profile advises.
#ifndef WR_CLI_PROFILE_PROMISES_H
#define WR_CLI_PROFILE_PROMISES_H

#include "cli/profile_page.h"
#include "cli/profile_result.h"

typedef enum { WR_CLAUSE_ROWS, WR_CLAUSE_PER, WR_CLAUSE_CLUSTERED, WR_CLAUSE_UNIQUE } wr_clause;

// Appends the clause of that kind that loses no row, if there is one.
void wr_profile_add_promise(const wr_profile *profile, wr_clause clause, wr_buffer *out);

void wr_profile_show_other_watermarks(wr_page *page, const wr_profile *profile);
void wr_profile_show_clusters(wr_page *page, const wr_profile *profile);

// The whole of a profile that has no time.
void wr_profile_show_keys_alone(wr_page *page, const wr_profile *profile);

#endif
