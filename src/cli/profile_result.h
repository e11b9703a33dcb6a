// A stream's disorder, once it has been measured. It is plain data, and all that the code which
// shows a profile can see.
//
// A row's *trail* is how far its time is below the largest before it in its file, and its *depth*
// is how many rows before it there have a larger time. SLACK d refuses exactly the rows whose trail
// is more than d, and SLACK n ROWS those whose depth is more than n.
#ifndef WR_CLI_PROFILE_RESULT_H
#define WR_CLI_PROFILE_RESULT_H

#include "cli/profile_scale.h"
#include "cli/profile_shape.h"

enum { WR_PROFILE_VERSION = 1 }; // of its JSON

// Of a stream, or of one of its keys.
typedef struct {
    uint64_t rows;   // that have a time
    uint64_t behind; // that trail
    uint64_t steps_back;
    int64_t worst_trail, worst_depth;
    bool deeper; // worst_depth is only a lower bound
    wr_shape shape;
} wr_disorder;

typedef struct {
    int64_t slack;
    uint64_t lost;
} wr_loss;

typedef WR_ARRAY(wr_loss) wr_losses; // by ascending slack

// What each slack would lose. Every point is exact.
typedef struct {
    wr_losses points; // from 0, on both sides of each fall
    wr_losses table;  // a few round slacks, the least that loses nothing, and those asked for
    wr_loss enough;   // the least round slack that loses nothing, or else the last one measured
} wr_curve;

// A step forward in time, and the row that took it.
typedef struct {
    int64_t length, time;
    const char *file;
    uint64_t line;
} wr_leap;

// Rows that were far ahead of those on both sides, and so made all that followed trail.
typedef struct {
    uint64_t count; // if 0, the rest means nothing
    wr_leap first;
    int64_t max_jump; // that sets them aside
    wr_curve curve;   // under that MAX JUMP
} wr_wild_jumps;

typedef struct {
    const wr_value *values; // for each key column; TEXT or NULL
    wr_disorder disorder;
} wr_key_disorder;

typedef struct {
    wr_schema columns;                // none without --key
    WR_ARRAY(wr_key_disorder) each;   // the worst trail first
    wr_disorder all;                  // of every row within its own key
    uint64_t out_of_order, rows_past; // keys; and rows of the keys past the limit, not measured
    wr_curve by_time;                 // under a watermark PER key
} wr_keys_disorder;

// A row's *gap* is how many rows of its file lie between it and the one before with its key.
// CLUSTERED ON ... SLACK k ROWS refuses a key's rows from the first whose gap is more than k.
typedef struct {
    uint64_t rows, keys; // rows with no time too
    uint64_t repeats;    // rows whose key has come before in their file
    uint64_t strays;     // first rows of a key in one file, when another file has had it
    uint64_t open_keys;  // that the least slack has not completed at the end
    int64_t worst_gap;
    bool forgot_keys; // so that some gaps may have been missed
    wr_curve curve;
} wr_clusters;

// Where the times and keys were found. Without --time, `name` is empty.
typedef struct {
    wr_str path, name;                 // as the user knows them
    wr_str column;                     // in SQL: the one to put the watermark on
    wr_str declaration;                // in SQL: of that column; empty if inference gives it
    wr_str key_list, key_declarations; // in SQL, likewise; each has commas between its items
    bool time_is_key;
} wr_profile_subject;

typedef struct {
    wr_profile_subject subject;
    wr_scale scale;
    uint32_t files;
    uint64_t no_time, malformed; // rows
    int64_t earliest, latest;
    int64_t advance; // how far the largest time moved, in all files, wild jumps aside
    wr_leap longest_leap;

    wr_disorder disorder; // its shape leaves wild jumps aside
    wr_curve by_time, by_rows;
    wr_wild_jumps wild;
    wr_keys_disorder keys;
    wr_clusters clusters;

    // The worst trail in each stretch of the input.
    WR_ARRAY(int64_t) trace;
    uint64_t stretch_rows;
} wr_profile;

// If not, it has only its subject, files, malformed rows, key columns and clusters.
static inline bool wr_profile_has_time(const wr_profile *profile) {
    return profile->subject.name.size > 0;
}

// The curve to choose a slack from.
static inline const wr_curve *wr_profile_advised(const wr_profile *profile) {
    return profile->wild.count ? &profile->wild.curve : &profile->by_time;
}

#endif
