#include "connect/options.h"

#include "data/parse.h"

#include <math.h>

static wr_status not_yet(const char *what, wr_str name, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "the %s %s is not supported yet", what, wr_quote(name).text);
    wr_error_hint(err, "Weir reads and writes files and pipes.");
    return WR_BAD_SCRIPT;
}

static wr_status refuse_retain(bool writing, wr_error *err) {
    if (writing) {
        wr_error_set(err, WR_BAD_SCRIPT, "a sink has no option 'retain'");
        wr_error_hint(err, "In a server, a stream or a view can retain its rows.");
    } else {
        wr_error_set(err, WR_BAD_SCRIPT, "the option 'retain' is not supported outside a server");
        wr_error_hint(err, "It keeps history for queries that are added later. Remove it, or run "
                           "the script with weir serve --init.");
    }
    return WR_BAD_SCRIPT;
}

static bool is_planned(wr_str name) {
    static const char *const planned[] = {"listen", "broker",  "topic",     "url",
                                          "table",  "headers", "batch_rows"};
    for (size_t i = 0; i < WR_COUNT(planned); i++) {
        if (wr_name_equal(name, wr_str_of(planned[i]))) return true;
    }
    return false;
}

static wr_status set_follow(wr_connect_options *options, wr_str value, wr_error *err) {
    uint8_t follow;
    if (!wr_parse_boolean(value, &follow))
        return WR_FAIL(err, WR_BAD_SCRIPT, "follow must be true or false, not %s",
                       wr_quote(value).text);
    options->follow = follow;
    return WR_OK;
}

static wr_status set_mode(wr_connect_options *options, wr_str value, wr_error *err) {
    static const char *const names[] = {
        [WR_MODE_UNIQUE] = "unique", [WR_MODE_DELTA] = "delta", [WR_MODE_SNAPSHOTS] = "snapshots"};
    for (size_t mode = WR_MODE_UNIQUE; mode < WR_COUNT(names); mode++) {
        if (!wr_name_equal(value, wr_str_of(names[mode]))) continue;
        options->mode = (wr_input_mode)mode;
        return WR_OK;
    }
    wr_error_set(err, WR_BAD_SCRIPT, "there is no mode %s", wr_quote(value).text);
    wr_error_hint(err, "The modes are unique, delta and snapshots. For rows that replace earlier "
                       "ones, declare a PRIMARY KEY.");
    return WR_BAD_SCRIPT;
}

static wr_status set_reload(wr_connect_options *options, wr_str value, wr_error *err) {
    wr_interval every;
    if (wr_parse_interval(value, &every) && every.months == 0 &&
        !__builtin_mul_overflow(every.days, WR_US_PER_DAY, &options->reload_us) &&
        (options->reload_us = wr_add_clamped(options->reload_us, every.micros)) >= 1000)
        return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "reload cannot be %s", wr_quote(value).text);
    wr_error_hint(err, "Give a duration from a millisecond to weeks, such as '1 minute'.");
    return WR_BAD_SCRIPT;
}

static wr_status set_pace(wr_connect_options *options, double *pace, wr_str name, wr_str value,
                          const char *unit, wr_error *err) {
    if (!wr_parse_double(value, pace) || !isfinite(*pace) || *pace <= 0) {
        wr_error_set(err, WR_BAD_SCRIPT, "%.*s cannot be %s", (int)name.size, name.data,
                     wr_quote(value).text);
        wr_error_hint(err, "Give a number above 0: %s.", unit);
        return WR_BAD_SCRIPT;
    }
    if (options->rate == 0 || options->replay == 0) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "rate and replay cannot both set the pace");
    wr_error_hint(err, "Remove one of them.");
    return WR_BAD_SCRIPT;
}

wr_status wr_connect_options_set(wr_connect_options *options, bool writing, wr_str name,
                                 wr_str value, wr_arena *arena, wr_error *err) {
    if (wr_name_equal(name, WR_STR("path"))) {
        if (value.size == 0 || memchr(value.data, '\0', value.size))
            return WR_FAIL(err, WR_BAD_SCRIPT, "%s is not a path", wr_quote(value).text);
        options->path = wr_arena_text(arena, value);
        return options->path ? WR_OK : wr_error_no_memory(err);
    }
    if (wr_name_equal(name, WR_STR("connector")))
        return wr_name_equal(value, WR_STR("file")) ? WR_OK : not_yet("connector", value, err);
    if (!writing && wr_name_equal(name, WR_STR("follow"))) return set_follow(options, value, err);
    if (!writing && wr_name_equal(name, WR_STR("mode"))) return set_mode(options, value, err);
    if (!writing && wr_name_equal(name, WR_STR("reload"))) return set_reload(options, value, err);
    if (!writing && wr_name_equal(name, WR_STR("rate")))
        return set_pace(options, &options->rate, name, value, "rows a second", err);
    if (!writing && wr_name_equal(name, WR_STR("replay")))
        return set_pace(options, &options->replay, name, value,
                        "seconds of the stream's time for each real one", err);
    if (wr_name_equal(name, WR_STR("retain"))) return refuse_retain(writing, err);
    if (is_planned(name)) return not_yet("option", name, err);

    bool known;
    wr_suggestion suggestion = {.wanted = name};
    WR_TRY(wr_format_options_set(&options->format, writing, name, value, arena, &known, &suggestion,
                                 err));
    if (known) return WR_OK;
    static const char *const own[] = {"path", "connector", "mode",  "follow",
                                      "rate", "replay",    "reload"};
    for (size_t i = 0; i < (writing ? 2 : WR_COUNT(own)); i++)
        wr_suggestion_offer(&suggestion, wr_str_of(own[i]));
    wr_error_set(err, WR_BAD_SCRIPT, "a %s has no option %s", writing ? "sink" : "source",
                 wr_quote(name).text);
    if (!wr_error_suggest(err, &suggestion))
        wr_error_hint(err, "The usual ones are path, format, delimiter, header and null.");
    return WR_BAD_SCRIPT;
}
