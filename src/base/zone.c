// A TZif file (RFC 8536) lists a zone's past changes of offset, and ends with a POSIX rule that
// gives those after the last.
#include "base/zone.h"

#include "base/calendar.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_MAX_SIZE = 128, FILE_MAX_SIZE = 1 << 20, FOLDER_DEPTH_MAX = 3, HEADER_SIZE = 44 };

// How far outside its year a rule's change can fall: its time of day may be 167 hours either way.
enum { RULE_DRIFT_DAYS = 10 };

#define OFFSET_MAX (26 * WR_US_PER_HOUR)
#define FAR_AWAY (INT64_MAX / 2) // times past this are not given to the calendar

// The day and wall time of a yearly change.
typedef struct {
    char form; // 'M': a weekday of a month; 'J': a day, never counting 29 February; 'D': a day
    int32_t month, week, day;
    int64_t time;
} rule_date;

typedef struct {
    int64_t standard, summer;
    rule_date start, end; // of summer time
} yearly_rule;

struct wr_zone {
    const char *name;
    size_t count;
    int64_t *changes; // ascending instants
    int64_t *offsets; // offsets[i] holds before changes[i]; one more follows the last
    bool has_rule;
    yearly_rule rule;
};

static int64_t rule_wall_time(const rule_date *date, int32_t year) {
    int64_t day = wr_days_from_civil((wr_civil){year, date->form == 'M' ? date->month : 1, 1});
    if (date->form == 'M') {
        int64_t into = wr_floor_mod(date->day - (day + 4), 7) + INT64_C(7) * (date->week - 1);
        day += into < wr_days_in_month(year, date->month) ? into : into - 7;
    } else if (date->form == 'J') {
        day += date->day - 1 + (date->day >= 60 && wr_days_in_month(year, 2) == 29);
    } else {
        day += date->day;
    }
    return day * WR_US_PER_DAY + date->time;
}

static void narrow_period(wr_zone_period *period, int64_t instant, int64_t change, int64_t offset) {
    if (change > instant) {
        period->end = WR_MIN(period->end, change);
    } else if (change >= period->start) {
        period->start = change;
        period->offset = offset;
    }
}

// Narrows the period that follows a zone's last listed change.
static void apply_rule(const yearly_rule *rule, int64_t instant, wr_zone_period *period) {
    if (instant < -FAR_AWAY || instant > FAR_AWAY) return;
    const int64_t today = wr_floor_div(instant, WR_US_PER_DAY);
    const int32_t first = wr_civil_from_days(today - RULE_DRIFT_DAYS).year - 1;
    const int32_t last = wr_civil_from_days(today + RULE_DRIFT_DAYS).year + 1;
    for (int32_t year = first; year <= last; year++) {
        narrow_period(period, instant, rule_wall_time(&rule->end, year) - rule->summer,
                      rule->standard);
        narrow_period(period, instant, rule_wall_time(&rule->start, year) - rule->standard,
                      rule->summer);
    }
}

wr_zone_period wr_zone_period_at(const wr_zone *zone, int64_t instant) {
    if (!zone) return (wr_zone_period){INT64_MIN, INT64_MAX, 0};
    size_t passed = 0;
    for (size_t end = zone->count; passed < end;) {
        size_t middle = (passed + end) / 2;
        if (zone->changes[middle] <= instant) {
            passed = middle + 1;
        } else {
            end = middle;
        }
    }
    wr_zone_period period = {.start = passed ? zone->changes[passed - 1] : INT64_MIN,
                             .end = passed < zone->count ? zone->changes[passed] : INT64_MAX,
                             .offset = zone->offsets[passed]};
    if (passed == zone->count && zone->has_rule) apply_rule(&zone->rule, instant, &period);
    return period;
}

const char *wr_zone_name(const wr_zone *zone) {
    return zone ? zone->name : "UTC";
}

int64_t wr_zone_to_wall(const wr_zone *zone, int64_t instant) {
    return wr_add_clamped(instant, wr_zone_period_at(zone, instant).offset);
}

int64_t wr_zone_from_wall(const wr_zone *zone, int64_t wall) {
    const int64_t latest = wr_add_clamped(wall, OFFSET_MAX);
    int64_t before_jump = wall;
    for (int64_t from = wr_subtract_clamped(wall, OFFSET_MAX);;) {
        const wr_zone_period period = wr_zone_period_at(zone, from);
        const int64_t instant = wr_subtract_clamped(wall, period.offset);
        if (instant >= period.start) {
            if (instant < period.end) return instant;
            before_jump = instant; // unless the clocks go back over it soon after
        }
        if (period.end >= latest) return before_jump;
        from = period.end;
    }
}

// Reading offsets and rules. Each function consumes the front of *text.

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static void advance(wr_str *text, size_t size) {
    text->data += size;
    text->size -= size;
}

static bool take(wr_str *text, char c) {
    if (!text->size || text->data[0] != c) return false;
    advance(text, 1);
    return true;
}

static bool take_number(wr_str *text, size_t digits_max, int32_t least, int32_t most,
                        int32_t *out) {
    size_t digits = 0;
    for (*out = 0; digits < WR_MIN(digits_max, text->size) && is_digit(text->data[digits]);)
        *out = *out * 10 + (text->data[digits++] - '0');
    advance(text, digits);
    return digits && *out >= least && *out <= most;
}

// [+-]hours[:minutes[:seconds]]
static bool take_time(wr_str *text, int32_t hours_max, int64_t *out) {
    bool negative = !take(text, '+') && take(text, '-');
    int32_t hours, minutes = 0, seconds = 0;
    if (!take_number(text, 3, 0, hours_max, &hours)) return false;
    if (take(text, ':') && !take_number(text, 2, 0, 59, &minutes)) return false;
    if (take(text, ':') && !take_number(text, 2, 0, 59, &seconds)) return false;
    *out = ((hours * 60 + minutes) * 60 + seconds) * (negative ? -1 : 1) * WR_US_PER_SECOND;
    return true;
}

static bool take_abbreviation(wr_str *text) {
    bool bracketed = take(text, '<');
    size_t size = 0;
    while (size < text->size && (bracketed ? text->data[size] != '>' : is_letter(text->data[size])))
        size++;
    advance(text, size);
    return size && (!bracketed || take(text, '>'));
}

static bool take_rule_date(wr_str *text, rule_date *date) {
    if (!take(text, ',')) return false;
    *date = (rule_date){.form = 'D', .time = 2 * WR_US_PER_HOUR};
    bool ok;
    if (take(text, 'M')) {
        date->form = 'M';
        ok = take_number(text, 2, 1, 12, &date->month) && take(text, '.') &&
             take_number(text, 1, 1, 5, &date->week) && take(text, '.') &&
             take_number(text, 1, 0, 6, &date->day);
    } else {
        if (take(text, 'J')) date->form = 'J';
        ok = take_number(text, 3, date->form == 'J', 365, &date->day);
    }
    return ok && (!take(text, '/') || take_time(text, 167, &date->time));
}

// "\nCET-1CEST,M3.5.0,M10.5.0/3\n", whose offsets count westward.
static bool read_footer(wr_str text, wr_zone *zone) {
    yearly_rule *rule = &zone->rule;
    int64_t west;
    if (!take(&text, '\n')) return false;
    if (take(&text, '\n')) return true;
    if (!take_abbreviation(&text) || !take_time(&text, 24, &west)) return false;
    rule->standard = -west;
    if (take(&text, '\n')) return true;
    if (!take_abbreviation(&text)) return false;
    west -= WR_US_PER_HOUR;
    if (text.size && text.data[0] != ',' && !take_time(&text, 24, &west)) return false;
    rule->summer = -west;
    zone->has_rule = true;
    return take_rule_date(&text, &rule->start) && take_rule_date(&text, &rule->end) &&
           take(&text, '\n');
}

// '+05:30', '-8', '+0530'
static bool read_offset(wr_str text, int64_t *out) {
    bool negative = take(&text, '-');
    if (!negative && !take(&text, '+')) return false;
    int32_t hours, minutes = 0;
    if (!take_number(&text, 2, 0, 23, &hours)) return false;
    if (take(&text, ':') || text.size) {
        if (text.size != 2 || !take_number(&text, 2, 0, 59, &minutes)) return false;
    }
    *out = (hours * WR_US_PER_HOUR + minutes * WR_US_PER_MINUTE) * (negative ? -1 : 1);
    return text.size == 0;
}

// Reading TZif.

static int64_t big_endian(const char *at, size_t size) {
    if (size == 4) return (int32_t)__builtin_bswap32(wr_load_u32(at));
    return (int64_t)__builtin_bswap64(wr_load_u64(at));
}

typedef struct {
    size_t time_size, change_count, type_count, leap_count;
    const char *data;
} tzif_block;

static bool take_block(wr_str *file, size_t time_size, tzif_block *block) {
    if (file->size < HEADER_SIZE || memcmp(file->data, "TZif", 4) != 0) return false;
    uint64_t counts[6];
    for (size_t i = 0; i < WR_COUNT(counts); i++)
        counts[i] = (uint32_t)big_endian(file->data + 20 + 4 * i, 4);
    uint64_t size = HEADER_SIZE + counts[0] + counts[1] + counts[2] * (time_size + 4) +
                    counts[3] * (time_size + 1) + counts[4] * 6 + counts[5];
    if (size > file->size) return false;
    *block = (tzif_block){time_size, counts[3], counts[4], counts[2], file->data + HEADER_SIZE};
    advance(file, size);
    return true;
}

static bool read_changes(const tzif_block *block, wr_zone *zone) {
    const char *type_of = block->data + block->change_count * block->time_size;
    const char *types = type_of + block->change_count;
    int64_t previous = INT64_MIN;
    for (size_t i = 0; i <= block->change_count; i++) {
        size_t type = i ? (uint8_t)type_of[i - 1] : 0;
        if (type >= block->type_count) return false;
        zone->offsets[i] = big_endian(types + 6 * type, 4) * WR_US_PER_SECOND;
        if (zone->offsets[i] <= -OFFSET_MAX || zone->offsets[i] >= OFFSET_MAX) return false;
        if (i == block->change_count) break;
        int64_t seconds = big_endian(block->data + i * block->time_size, block->time_size);
        if (seconds < previous) return false;
        previous = seconds;
        const int64_t far = FAR_AWAY / WR_US_PER_SECOND;
        zone->changes[i] = WR_MAX(WR_MIN(seconds, far), -far) * WR_US_PER_SECOND;
    }
    return true;
}

static wr_zone *zone_create(wr_str name, size_t count, wr_arena *arena) {
    wr_zone *zone = WR_NEW(arena, wr_zone, 1);
    if (!zone) return NULL;
    zone->name = wr_arena_text(arena, name);
    zone->count = count;
    zone->changes = WR_NEW(arena, int64_t, count);
    zone->offsets = WR_NEW(arena, int64_t, count + 1);
    return zone->name && zone->changes && zone->offsets ? zone : NULL;
}

wr_status wr_zone_from_tzif(wr_str file, wr_str name, wr_arena *arena, const wr_zone **out,
                            wr_error *err) {
    bool has_second_block = file.size > 4 && file.data[4] >= '2';
    tzif_block block;
    if (take_block(&file, 4, &block) && (!has_second_block || take_block(&file, 8, &block)) &&
        block.leap_count == 0) {
        wr_zone *zone = zone_create(name, block.change_count, arena);
        if (!zone) return wr_error_no_memory(err);
        if (read_changes(&block, zone) && (!has_second_block || read_footer(file, zone))) {
            *out = zone;
            return WR_OK;
        }
    }
    wr_error_set(err, WR_BAD_SCRIPT, "the file of time zone %s is damaged", wr_quote(name).text);
    wr_error_hint(err, "Install the tzdata package again.");
    return WR_BAD_SCRIPT;
}

// Finding the file. A user's name is only ever compared with the names that the folder lists,
// and never becomes a path, so it cannot lead elsewhere.

typedef struct {
    wr_str wanted;
    char path[NAME_MAX_SIZE]; // of the entry in view, from the zone folder
    char nearest[NAME_MAX_SIZE];
    wr_suggestion suggestion;
    bool suggesting; // visit every folder, not only those on the way to `wanted`
} zone_search;

// Leaves out tables, the machine's own zone, and the copies that count leap seconds.
static bool may_name_a_zone(const char *entry) {
    static const char *const others[] = {"localtime", "posix", "posixrules", "right",
                                         "leapseconds"};
    for (size_t i = 0; i < WR_COUNT(others); i++) {
        if (strcmp(entry, others[i]) == 0) return false;
    }
    return strchr(entry, '.') == NULL;
}

static void offer_zone(zone_search *search, const char *city) {
    wr_suggestion *suggestion = &search->suggestion;
    wr_suggestion before = *suggestion;
    wr_suggestion_offer(suggestion, wr_str_of(search->path));
    wr_suggestion_offer(suggestion, wr_str_of(city));
    if (suggestion->best.data == before.best.data) return;
    memcpy(search->nearest, search->path, sizeof search->nearest);
    suggestion->best = wr_str_of(search->nearest);
}

static bool leads_to(wr_str path, wr_str wanted) {
    return path.size <= wanted.size && wr_name_equal(path, (wr_str){wanted.data, path.size}) &&
           (path.size == wanted.size || wanted.data[path.size] == '/');
}

// Returns the open file, or -1. Closes `folder`.
static int search_folder(zone_search *search, int folder, size_t prefix, int depth) {
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);
    if (!entries) {
        if (folder >= 0) (void)close(folder);
        return -1;
    }
    int found = -1;
    for (const struct dirent *entry; found < 0 && (entry = readdir(entries));) {
        const char *name = entry->d_name;
        size_t size = prefix + strlen(name);
        if (size + 1 >= sizeof search->path || !may_name_a_zone(name)) continue;
        memcpy(search->path + prefix, name, size - prefix + 1);
        bool on_the_way = leads_to((wr_str){search->path, size}, search->wanted);
        struct stat about;
        if (!(on_the_way || search->suggesting) || fstatat(folder, name, &about, 0) != 0) continue;
        if (S_ISDIR(about.st_mode) && depth < FOLDER_DEPTH_MAX) {
            search->path[size] = '/';
            found = search_folder(search, openat(folder, name, O_RDONLY | O_CLOEXEC), size + 1,
                                  depth + 1);
        } else if (S_ISREG(about.st_mode) && search->suggesting) {
            offer_zone(search, name);
        } else if (S_ISREG(about.st_mode) && size == search->wanted.size) {
            found = openat(folder, name, O_RDONLY | O_CLOEXEC);
        }
    }
    (void)closedir(entries);
    return found;
}

static const char *zone_folder(void) {
    const char *folder = getenv("TZDIR");
    return folder && *folder ? folder : "/usr/share/zoneinfo";
}

static int search_zones(zone_search *search) {
    return search_folder(search, open(zone_folder(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), 0, 1);
}

static wr_status unknown_zone(wr_str name, wr_error *err) {
    zone_search search = {.wanted = name, .suggestion.wanted = name, .suggesting = true};
    (void)search_zones(&search);
    wr_error_set(err, WR_BAD_SCRIPT, "unknown time zone %s", wr_quote(name).text);
    if (!search.path[0]) {
        wr_error_hint(err, "There are no zones in %s. Install the tzdata package, or set TZDIR.",
                      wr_quote(wr_str_of(zone_folder())).text);
    } else if (!wr_error_suggest(err, &search.suggestion)) {
        wr_error_hint(err, "Write a name such as 'Europe/Berlin', or an offset such as '+05:30'.");
    }
    return WR_BAD_SCRIPT;
}

static wr_status load_file(int file, const char *name, wr_arena *arena, const wr_zone **out,
                           wr_error *err) {
    struct stat about;
    size_t room = fstat(file, &about) == 0 ? WR_MIN((size_t)about.st_size, FILE_MAX_SIZE) : 0;
    char *bytes = wr_arena_alloc(arena, room);
    if (!bytes) return wr_error_no_memory(err);
    size_t size = 0;
    while (size < room) {
        ssize_t got = read(file, bytes + size, room - size);
        if (got == 0) break;
        if (got > 0) {
            size += (size_t)got;
        } else if (errno != EINTR) {
            wr_error_system(err, WR_FAILED, errno, "read time zone", name);
            return WR_FAILED;
        }
    }
    return wr_zone_from_tzif((wr_str){bytes, size}, wr_str_of(name), arena, out, err);
}

wr_status wr_zone_load(wr_str name, wr_arena *arena, const wr_zone **out, wr_error *err) {
    *out = NULL;
    int64_t offset = 0;
    bool utc = wr_name_equal(name, WR_STR("UTC")) || wr_name_equal(name, WR_STR("Z"));
    if (utc || read_offset(name, &offset)) {
        wr_zone *zone = zone_create(utc ? WR_STR("UTC") : name, 0, arena);
        if (!zone) return wr_error_no_memory(err);
        zone->offsets[0] = offset;
        *out = zone;
        return WR_OK;
    }
    zone_search search = {.wanted = name};
    int file = search_zones(&search);
    if (file < 0) return unknown_zone(name, err);
    wr_status status = load_file(file, search.path, arena, out, err);
    (void)close(file);
    return status;
}
