// The files in and beside a followed path at one moment, and which of them a resumed run is to
// read.
//
// Choosing changes nothing outside the census, so it can start again if a rotation is under way.
// Files keep the names that they had at that moment: the follower hears of later renames
// afterwards.
#ifndef WR_CENSUS_H
#define WR_CENSUS_H

#include "connect/follow.h"
#include "connect/resume.h"
#include "connect/rotation.h"

typedef struct {
    const char *path;
    wr_file_info info;
    bool is_at_path; // the path or glob leads to it
    bool is_taken;   // under this name or another
    int file;        // or -1

    // Once it is chosen.
    const char *home;
    wr_bookmark *bookmark; // NULL if it is read from its start
    wr_bookmark checked;   // that, brought up to date for this file
    bool goes_on;          // past it
} wr_sighting;

typedef struct {
    wr_sighting **items;
    size_t count;
} wr_sightings;

typedef struct {
    wr_follower *follower;
    wr_arena arena;
    wr_sightings by_path, by_inode;
    WR_ARRAY(wr_sighting *) chosen; // those of one home are in the order of reading
    WR_ARRAY(const char *) gaps;    // the message for each
    wr_paths truncated;             // the homes that were
    const char *gone;               // the first of the files that had been read, and are not missed
    size_t gone_count;
    size_t rowless_files; // that were passed over, having no row that is new
    uint32_t open_files;
} wr_census;

// Looks beside the `known` paths too. Close it whatever this returns.
WR_MUST_USE wr_status wr_census_take(wr_census *census, wr_follower *follower,
                                     const wr_paths *known, wr_error *err);
void wr_census_close(wr_census *census);

// Whether one of its files has since been truncated or, if that counts, has left its name.
bool wr_census_is_out_of_date(const wr_census *census, bool counts_renames);

wr_sighting *wr_census_at(const wr_census *census, const char *path); // or NULL
wr_sightings wr_census_starting_with(const wr_census *census, wr_str start);
wr_sighting *wr_census_find(const wr_census *census, const wr_bookmark *bookmark); // by identity

// Finds the file even if it has been renamed since. Returns 0 or an errno value.
WR_MUST_USE int wr_census_open(wr_census *census, wr_sighting *file);
void wr_census_rest(wr_census *census, wr_sighting *file); // closes it, unless it is worth keeping

// Both take and open it. After the first, the caller adds it to `chosen` in its turn.
WR_MUST_USE wr_status wr_census_choose(wr_census *census, wr_sighting *file, const char *home,
                                       wr_error *err);
WR_MUST_USE wr_status wr_census_choose_next(wr_census *census, wr_sighting *file, const char *home,
                                            wr_error *err);

// These read the file as one that was found at `home`. One that may not be opened has no text.
WR_MUST_USE wr_status wr_census_check(wr_census *census, wr_sighting *file, const char *home,
                                      const wr_bookmark *bookmark, bool *has_text, wr_error *err);
WR_MUST_USE wr_status wr_census_head(wr_census *census, wr_sighting *file, const char *home,
                                     wr_head *out, wr_error *err);

WR_PRINTF(3, 4)
WR_MUST_USE wr_status wr_census_add_gap(wr_census *census, wr_error *err, const char *format, ...);

// ---- census_between.c

// What a checkpoint says of the files that followed each other at one path.
typedef struct {
    const char *home;
    const char *target;        // where that leads now, if it is a symbolic link
    const wr_sighting *anchor; // the latest of those that had been read from; may be NULL
    int64_t since_ns;          // no later file was last written before this
    bool is_new;               // the checkpoint knew no file there
    bool is_replaced;          // the latest file had been read from, and is no longer there
    bool stays;                // the file there has the identity of the latest
    bool was_truncated;
    bool counts_before_extension; // one of its files has got a name such as app-1.log
} wr_succession;

bool wr_succession_has_name(const wr_succession *succession, const char *path, wr_rotation *out);

// Chooses the files that came to the path after the anchor and have been rotated away, oldest
// first.
WR_MUST_USE wr_status wr_census_choose_between(wr_census *census, const wr_succession *succession,
                                               wr_error *err);

// ---- census_find.c

// Takes a census, and chooses the files that the bookmarks stand for and those that came after
// them, but for the new ones at the path. Close it whatever this returns.
WR_MUST_USE wr_status wr_census_find_all(wr_census *census, wr_follower *follower,
                                         const wr_resumption *resumption, wr_error *err);

// ---- follow_resume.c

// Refuses the gaps, or says what was found.
WR_MUST_USE wr_status wr_census_report(const wr_census *census, const wr_resumption *resumption,
                                       wr_error *err);

#endif
