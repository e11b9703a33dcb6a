// Time zones, read from the system's TZif files because libc's zone belongs to the whole
// process. A zone is immutable once loaded. "Wall" times are what the zone's clocks show,
// counted in microseconds as if they were UTC.
#ifndef WR_ZONE_H
#define WR_ZONE_H

#include "base/arena.h"
#include "base/error.h"

typedef struct wr_zone wr_zone;

// Takes an IANA name in any letter case, 'UTC', or an offset east of UTC such as '+05:30'.
// Files are looked for under $TZDIR, else /usr/share/zoneinfo.
WR_MUST_USE wr_status wr_zone_load(wr_str name, wr_arena *arena, const wr_zone **out,
                                   wr_error *err);

// The same from the contents of a file.
WR_MUST_USE wr_status wr_zone_from_tzif(wr_str file, wr_str name, wr_arena *arena,
                                        const wr_zone **out, wr_error *err);

// In these, a NULL zone is UTC.
const char *wr_zone_name(const wr_zone *zone);

// A stretch of time, [start, end), in which the zone's offset does not change. The first starts
// at INT64_MIN and the last ends at INT64_MAX.
typedef struct {
    int64_t start, end, offset;
} wr_zone_period;

wr_zone_period wr_zone_period_at(const wr_zone *zone, int64_t instant);
int64_t wr_zone_to_wall(const wr_zone *zone, int64_t instant);

// A wall time that happens twice is the first. One that is skipped is read with the offset
// from before the jump.
int64_t wr_zone_from_wall(const wr_zone *zone, int64_t wall);

#endif
