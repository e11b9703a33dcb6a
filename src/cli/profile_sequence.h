// Follows one sequence of times, a stream's or a key's, through the files in which it occurs.
// Start from {0}.
#ifndef WR_CLI_PROFILE_SEQUENCE_H
#define WR_CLI_PROFILE_SEQUENCE_H

#include "cli/profile_depths.h"
#include "cli/profile_result.h"

typedef struct {
    uint64_t rows, behind;
    int64_t worst_trail, worst_depth;
    wr_steps steps;

    // In the present file.
    uint32_t file;
    int64_t largest, last, before_last;
    wr_depths depths;
} wr_sequence;

// Comes before each row, or each batch. Says whether the file is a new one, which starts afresh.
static inline bool wr_sequence_enter(wr_sequence *sequence, uint32_t file, int64_t next_time,
                                     wr_budget *budget) {
    if (sequence->rows && sequence->file == file) return false;
    sequence->file = file;
    sequence->largest = sequence->last = sequence->before_last = next_time;
    wr_depths_clear(&sequence->depths, budget);
    return true;
}

typedef struct {
    int64_t trail;
    int64_t depth; // -1 if memory ran out
} wr_lag;

// `keep` is as for wr_depths_add().
static inline wr_lag wr_sequence_add(wr_sequence *sequence, int64_t time, size_t keep,
                                     wr_budget *budget) {
    const bool trails = time < sequence->largest;
    const bool forward = time > sequence->last, back = time < sequence->last;
    sequence->steps.forward += forward;
    sequence->steps.back += back;
    sequence->steps.climbs += forward & trails;
    sequence->steps.spikes += back & (time >= sequence->before_last);
    sequence->before_last = sequence->last;
    sequence->last = time;
    const int64_t largest = WR_MAX(sequence->largest, time);
    sequence->steps.advance =
        wr_add_clamped(sequence->steps.advance, wr_subtract_clamped(largest, sequence->largest));
    sequence->largest = largest;

    const wr_lag lag = {wr_subtract_clamped(sequence->largest, time),
                        wr_depths_add(&sequence->depths, time, keep, budget)};
    sequence->rows++;
    sequence->behind += trails;
    sequence->worst_trail = WR_MAX(sequence->worst_trail, lag.trail);
    sequence->worst_depth = WR_MAX(sequence->worst_depth, lag.depth);
    return lag;
}

static inline wr_disorder wr_sequence_disorder(const wr_sequence *sequence) {
    return (wr_disorder){.rows = sequence->rows,
                         .behind = sequence->behind,
                         .steps_back = sequence->steps.back,
                         .worst_trail = sequence->worst_trail,
                         .worst_depth = sequence->worst_depth,
                         .deeper = sequence->depths.overrun,
                         .shape =
                             wr_shape_of(sequence->steps, sequence->behind, sequence->worst_trail)};
}

#endif
