#include "engine/settings.h"

#include "base/machine.h"
#include "data/parse.h"
#include "data/vector.h"

enum {
    THREADS_MAX = 256,
    NESTING_MAX = 2048, // the deepest recursion that a thread's stack is known to hold
    COLUMNS_MAX = 1 << 20,
};

// Offsets into a record or a script take 32 bits.
#define TEXT_SIZE_MAX (UINT64_C(1) << 30)
#define AMOUNT_MAX (UINT64_C(1) << 60)

typedef enum {
    THREADS,
    BATCH_ROWS,
    ON_ERROR,
    REJECTS,
    SECRETS,
    STATS,
    PUNCTUATE,
    MEMORY_LIMIT,
    WHOLE_PROCESS,
    STATE,
    CHECKPOINT_EVERY,
    AT_END,
    STOP_AFTER,
    RESET_CHANGED,
    SIMD,
    PUSHED_STREAMS,
    STANDARD_INPUT,
    TABLE_WIDTH,
    TABLE_COLOR,
    MAX_RECORD_SIZE,
    MAX_SCRIPT_SIZE,
    MAX_COLUMNS,
    MAX_NESTING,
    MAX_WINDOWS_PER_ROW,
    MAX_SUBSCRIBER_LAG,
    MAX_WRITE_SIZE,
} setting;

// One with a `most` is a number from 1 to that.
static const struct {
    const char *name;
    uint64_t most;
    bool is_size;
} known[] = {
    [THREADS] = {"threads", THREADS_MAX, false},
    [BATCH_ROWS] = {"batch_rows", AMOUNT_MAX, false},
    [ON_ERROR] = {.name = "on_error"},
    [REJECTS] = {.name = "rejects"},
    [SECRETS] = {.name = "secrets"},
    [STATS] = {.name = "stats"},
    [PUNCTUATE] = {.name = "punctuate"},
    [MEMORY_LIMIT] = {"memory_limit", AMOUNT_MAX, true},
    [WHOLE_PROCESS] = {.name = "whole_process"},
    [STATE] = {.name = "state"},
    [CHECKPOINT_EVERY] = {.name = "checkpoint_every"},
    [AT_END] = {.name = "at_end"},
    [STOP_AFTER] = {.name = "stop_after"},
    [RESET_CHANGED] = {.name = "reset_changed"},
    [SIMD] = {.name = "simd"},
    [PUSHED_STREAMS] = {.name = "pushed_streams"},
    [STANDARD_INPUT] = {.name = "standard_input"},
    [TABLE_WIDTH] = {"table_width", UINT16_MAX, false},
    [TABLE_COLOR] = {.name = "table_color"},
    [MAX_RECORD_SIZE] = {"max_record_size", TEXT_SIZE_MAX, true},
    [MAX_SCRIPT_SIZE] = {"max_script_size", TEXT_SIZE_MAX, true},
    [MAX_COLUMNS] = {"max_columns", COLUMNS_MAX, false},
    [MAX_NESTING] = {"max_nesting", NESTING_MAX, false},
    [MAX_WINDOWS_PER_ROW] = {"max_windows_per_row", AMOUNT_MAX, false},
    [MAX_SUBSCRIBER_LAG] = {"max_subscriber_lag", AMOUNT_MAX, true},
    [MAX_WRITE_SIZE] = {"max_write_size", AMOUNT_MAX, true},
};

wr_settings wr_settings_default(void) {
    const uint32_t cores = wr_machine_cores();
    const size_t memory = wr_machine_memory();
    return (wr_settings){
        .threads = WR_MIN(cores, THREADS_MAX),
        .batch_rows = WR_BATCH_ROWS_MAX,
        .pushed_streams = true,
        .standard_input = true,
        .machine_memory = memory,
        .memory_limit = memory / 5 * 4,
        .restarts = {.checkpoint_every_us = WR_US_PER_SECOND, .stop_after_rows = UINT64_MAX},
        .max_subscriber_lag = 64 << 20,
        .max_write_size = (size_t)1 << 30,
        .simd = wr_simd_best(),
        .limits = WR_DEFAULT_LIMITS};
}

// 0 if it is no unit. A letter alone is a power of two, as in Docker and systemd, and so is Gi, as
// in Kubernetes.
static uint64_t unit_bytes(wr_str unit) {
    if (unit.size == 0 || wr_name_equal(unit, WR_STR("B"))) return 1;
    wr_str rest = {unit.data + 1, unit.size - 1};
    bool decimal = wr_name_equal(rest, WR_STR("B"));
    if (!decimal && rest.size && !wr_name_equal(rest, WR_STR("iB")) &&
        !wr_name_equal(rest, WR_STR("i")))
        return 0;
    uint64_t bytes = 1;
    for (const char *prefix = "KMGT"; *prefix; prefix++) {
        bytes *= decimal ? 1000 : 1024;
        if (wr_name_equal((wr_str){unit.data, 1}, (wr_str){prefix, 1})) return bytes;
    }
    return 0;
}

// 0 if it cannot be read. A size may have a fraction and a unit.
static wr_u128 read_amount(wr_str text, bool is_size) {
    wr_u128 digits = 0, divisor = 1;
    bool in_fraction = false;
    size_t at = 0;
    for (; at < text.size && at < 20; at++) {
        char c = text.data[at];
        if (c == '.' && is_size && !in_fraction) {
            in_fraction = true;
        } else if (c >= '0' && c <= '9') {
            digits = digits * 10 + (unsigned)(c - '0');
            if (in_fraction) divisor *= 10;
        } else {
            break;
        }
    }
    wr_str unit = wr_str_trim((wr_str){text.data + at, text.size - at});
    return !is_size && unit.size ? 0 : digits * unit_bytes(unit) / divisor;
}

static wr_status parse_amount(setting which, wr_str value, uint64_t *out, wr_error *err) {
    const char *name = known[which].name;
    wr_u128 amount = read_amount(wr_str_trim(value), known[which].is_size);
    if (amount > known[which].most) {
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s can be at most %" PRIu64 ", not %s", name,
                       known[which].most, wr_quote(value).text);
    }
    *out = (uint64_t)amount;
    if (amount) return WR_OK;
    return WR_FAIL(err, WR_BAD_SCRIPT, "%s must be %s, not %s", name,
                   known[which].is_size ? "a size such as 512MB or 2GiB"
                                        : "a whole number of at least 1",
                   wr_quote(value).text);
}

static wr_status parse_choice(setting which, wr_str value, const char *yes, const char *no,
                              bool *out, wr_error *err) {
    bool chosen = wr_name_equal(value, wr_str_of(yes));
    if (!chosen && !wr_name_equal(value, wr_str_of(no))) {
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s must be %s or %s, not %s", known[which].name, no,
                       yes, wr_quote(value).text);
    }
    *out = chosen;
    return WR_OK;
}

// A whole number, perhaps with the word after it.
static bool read_rows(wr_str text, bool needs_word, int64_t *rows) {
    size_t digits = 0;
    text = wr_str_trim(text);
    while (digits < text.size && text.data[digits] >= '0' && text.data[digits] <= '9') digits++;
    const wr_str word = wr_str_trim((wr_str){text.data + digits, text.size - digits});
    return (word.size ? wr_name_equal(word, WR_STR("rows")) || wr_name_equal(word, WR_STR("row"))
                      : !needs_word) &&
           wr_parse_bigint((wr_str){text.data, digits}, rows);
}

// An interval would take it for seconds, but here it could as well be rows. Zero is the same in
// both.
static bool is_bare_number(wr_str text) {
    double number;
    return wr_parse_double(wr_str_trim(text), &number) && number != 0;
}

static wr_status parse_checkpoint_every(wr_str value, wr_restart_policy *restarts, wr_error *err) {
    int64_t rows, us;
    wr_interval every;
    if (read_rows(value, true, &rows) && rows > 0) {
        restarts->checkpoint_every_rows = (uint64_t)rows;
        return WR_OK;
    }
    if (is_bare_number(value) || !wr_parse_interval(value, &every) || every.months ||
        __builtin_mul_overflow(every.days, WR_US_PER_DAY, &us) ||
        (us = wr_add_clamped(us, every.micros)) < 0) {
        return WR_FAIL(err, WR_BAD_SCRIPT,
                       "checkpoint_every must be a duration such as 500ms or '5 minutes', or a "
                       "count such as '1000 rows', not %s",
                       wr_quote(value).text);
    }
    restarts->checkpoint_every_rows = 0;
    restarts->checkpoint_every_us = us;
    return WR_OK;
}

// Nothing means never.
static wr_status parse_stop_after(wr_str value, wr_restart_policy *restarts, wr_error *err) {
    int64_t rows = -1;
    if (value.size && !read_rows(value, false, &rows)) {
        return WR_FAIL(err, WR_BAD_SCRIPT, "stop_after must be a number of rows, not %s",
                       wr_quote(value).text);
    }
    restarts->stop_after_rows = (uint64_t)rows;
    return WR_OK;
}

// An empty path means none.
static wr_status copy_path(setting which, wr_str value, wr_arena *arena, const char **out,
                           wr_error *err) {
    if (wr_str_equal(value, WR_STR("-"))) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s cannot be '-'", known[which].name);
        wr_error_hint(err,
                      which == STATE
                          ? "Name a folder."
                          : "Standard output holds only results. Name a file, or /dev/stderr.");
        return WR_BAD_SCRIPT;
    }
    const char *path = value.size ? wr_arena_text(arena, value) : NULL;
    if (value.size && !path) return wr_error_no_memory(err);
    *out = path;
    return WR_OK;
}

static wr_status apply(wr_settings *settings, setting which, wr_str value, wr_arena *arena,
                       wr_error *err) {
    uint64_t amount = 0;
    if (known[which].most) WR_TRY(parse_amount(which, value, &amount, err));
    switch (which) {
    case ON_ERROR: {
        bool skips;
        WR_TRY(parse_choice(which, value, "skip", "stop", &skips, err));
        settings->skip_errors = skips ? WR_YES : WR_NO;
        break;
    }
    case PUSHED_STREAMS:
        return parse_choice(which, value, "true", "false", &settings->pushed_streams, err);
    case STANDARD_INPUT:
        return parse_choice(which, value, "true", "false", &settings->standard_input, err);
    case PUNCTUATE: return parse_choice(which, value, "true", "false", &settings->punctuate, err);
    case WHOLE_PROCESS:
        return parse_choice(which, value, "true", "false", &settings->is_whole_process, err);
    case TABLE_COLOR:
        return parse_choice(which, value, "true", "false", &settings->table_style.color, err);
    case REJECTS: return copy_path(which, value, arena, &settings->rejects_path, err);
    case SECRETS: return copy_path(which, value, arena, &settings->secrets_path, err);
    case STATS: return copy_path(which, value, arena, &settings->stats_path, err);
    case STATE: return copy_path(which, value, arena, &settings->state_path, err);
    case CHECKPOINT_EVERY: return parse_checkpoint_every(value, &settings->restarts, err);
    case STOP_AFTER: return parse_stop_after(value, &settings->restarts, err);
    case AT_END:
        return parse_choice(which, value, "hold", "close", &settings->restarts.holds_at_end, err);
    case RESET_CHANGED:
        return parse_choice(which, value, "true", "false", &settings->restarts.resets_changed, err);
    case SIMD: return wr_simd_parse(value, &settings->simd, err);
    case THREADS: settings->threads = (uint32_t)amount; break;
    case BATCH_ROWS: settings->batch_rows = (uint32_t)WR_MIN(amount, WR_BATCH_ROWS_MAX); break;
    case TABLE_WIDTH: settings->table_style.width = (uint32_t)amount; break;
    case MEMORY_LIMIT: settings->memory_limit = amount; break;
    case MAX_RECORD_SIZE: settings->limits.max_record_size = amount; break;
    case MAX_SCRIPT_SIZE: settings->limits.max_script_size = amount; break;
    case MAX_SUBSCRIBER_LAG: settings->max_subscriber_lag = amount; break;
    case MAX_WRITE_SIZE: settings->max_write_size = amount; break;
    case MAX_COLUMNS: settings->limits.max_columns = (uint32_t)amount; break;
    case MAX_NESTING: settings->limits.max_nesting = (uint32_t)amount; break;
    case MAX_WINDOWS_PER_ROW: settings->limits.max_windows_per_row = amount; break;
    }
    return WR_OK;
}

wr_status wr_settings_set(wr_settings *settings, const char *name, const char *value,
                          wr_arena *arena, wr_error *err) {
    wr_suggestion suggestion = {.wanted = wr_str_of(name)};
    for (setting which = 0; which < WR_COUNT(known); which++) {
        wr_str candidate = wr_str_of(known[which].name);
        if (wr_name_equal(suggestion.wanted, candidate))
            return apply(settings, which, wr_str_of(value ? value : ""), arena, err);
        wr_suggestion_offer(&suggestion, candidate);
    }
    wr_error_set(err, WR_BAD_SCRIPT, "there is no setting %s", wr_quote(suggestion.wanted).text);
    wr_error_suggest(err, &suggestion);
    return WR_BAD_SCRIPT;
}
