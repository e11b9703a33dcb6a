// What the clock does to the watermarks of a source that has no rows to give: IDLE, arrival times,
// and the warnings about those that hold time back or run ahead of it.
#ifndef WR_SILENCE_H
#define WR_SILENCE_H

#include "runtime/source.h"

// Whether the two have rows that meet, and times that can be compared.
static inline bool wr_sources_are_comparable(const wr_source *a, const wr_source *b) {
    return a != b && a->mark_count && b->mark_count &&
           wr_node_meeting(a->node) == wr_node_meeting(b->node) &&
           a->node->plan.schema.fields[a->marks[0].column].type.kind ==
               b->node->plan.schema.fields[b->marks[0].column].type.kind;
}

static inline int64_t wr_source_watermark(const wr_source *source) {
    return source->node->ended ? INT64_MAX : source->node->watermarks[source->marks[0].column];
}

// All the source's partitions are at the end of their data, from now on and for so long.
void wr_silence_begin(wr_source *source, int64_t now_us);
void wr_silence_pass(wr_source *source, int64_t silent_us);

// How long until that next makes a difference; INT64_MAX if it never will.
int64_t wr_silence_matters_in(const wr_source *source, int64_t silent_us);

// The same two for a source that waits for its pace. That is not silence, but arrival times go on.
void wr_silence_pass_clock(wr_source *source);
int64_t wr_silence_clock_matters_in(const wr_source *source);

// For followed files, some of which may be silent while others are not.
void wr_silence_pass_in_partitions(wr_source *source);

void wr_silence_warn_of_future(wr_source *source);

#endif
