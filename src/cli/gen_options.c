#include "cli/gen_options.h"

#include "data/parse.h"

const char wr_gen_help[] =
    "Usage: weir gen KIND [OPTIONS]\n"
    "\n"
    "Writes a test stream to standard output. The same options give the same bytes.\n"
    "\n"
    "Kinds:\n"
    "  trades    ts, symbol, price, qty\n"
    "  sensors   ts, sensor, site, temperature, humidity\n"
    "\n"
    "Options:\n"
    "  --rows N              stop after N rows (default: never)\n"
    "  --rate N              rows in each second of event time (default: 100)\n"
    "  --realtime            write each row when it is due, not as fast as possible\n"
    "  --keys N              how many symbols or sensors (default: 10)\n"
    "  --skew S              the k-th key gets a share of 1/k^S (default: 0, all alike)\n"
    "  --disorder DURATION   the most that a row trails an earlier one (default: 0s);\n"
    "                        with that much SLACK, no row is late\n"
    "  --start TIME          the first row's time, or 'now' (default: 2024-03-01T00:00:00Z)\n"
    "  --seed N              picks another stream (default: 1)\n"
    "  -f, --format FORMAT   csv or jsonl (default: csv)\n"
    "  -h, --help            show this\n"
    "\n"
    "Examples:\n"
    "  weir gen trades --rows 1000000 --keys 500 --skew 1 > trades.csv\n"
    "  weir gen sensors --realtime --rate 5 --start now -f jsonl\n"
    "  weir gen trades --realtime --disorder 2s | weir run -c \"\n"
    "      SELECT window_end, symbol, avg(price)\n"
    "      FROM stdin [RANGE 5 SECONDS SLIDE 1 SECOND WATTR ts SLACK 2 SECONDS]\n"
    "      GROUP BY symbol\"\n";

typedef enum { ROWS, RATE, KEYS, SKEW, DISORDER, START, SEED, FORMAT, OPTION_COUNT } option;

static const struct {
    const char *name, *takes;
} options[OPTION_COUNT] = {
    [ROWS] = {"--rows", "a whole number, 0 or more"},
    [RATE] = {"--rate", "a number from 0.000001 to 1000000000"},
    [KEYS] = {"--keys", "a whole number from 1 to 10000000"},
    [SKEW] = {"--skew", "a number from 0 to 10"},
    [DISORDER] = {"--disorder", "a duration from microseconds to weeks, such as 2s or '5 minutes'"},
    [START] = {"--start", "a time such as 2024-03-01T09:30:00Z, or 'now'"},
    [SEED] = {"--seed", "a whole number"},
    [FORMAT] = {"--format", "csv or jsonl"},
};

static bool read_whole(wr_str text, int64_t least, int64_t most, int64_t *out) {
    return wr_parse_bigint(text, out) && *out >= least && *out <= most;
}

static bool read_number(wr_str text, double least, double most, double *out) {
    return wr_parse_double(text, out) && *out >= least && *out <= most;
}

static bool read_duration(wr_str text, int64_t *out_us) {
    wr_interval interval = {0};
    if (!wr_str_equal(text, WR_STR("0"))) {
        // A bare number would leave its unit to be guessed.
        double bare;
        if (wr_parse_double(text, &bare) || !wr_parse_interval(text, &interval)) return false;
    }
    wr_i128 span = wr_interval_span(interval);
    if (interval.months || span < 0 || span > WR_TIMESTAMP_MAX) return false;
    *out_us = (int64_t)span;
    return true;
}

static bool read_value(option which, wr_str text, int64_t now_us, wr_gen_options *out) {
    switch (which) {
    case ROWS: return read_whole(text, 0, INT64_MAX, &out->rows);
    case RATE: return read_number(text, 1e-6, 1e9, &out->rate);
    case KEYS: return read_whole(text, 1, WR_GEN_KEYS_MAX, &out->keys);
    case SKEW: return read_number(text, 0, 10, &out->skew);
    case DISORDER: return read_duration(text, &out->disorder_us);
    case SEED: return wr_parse_bigint(text, &out->seed);
    case START:
        out->start_us = now_us - now_us % 1000;
        return wr_name_equal(text, WR_STR("now")) || wr_parse_timestamp(text, NULL, &out->start_us);
    default:
        out->jsonl = wr_str_equal(text, WR_STR("jsonl"));
        return out->jsonl || wr_str_equal(text, WR_STR("csv"));
    }
}

static wr_status find_option(wr_str name, option *out, wr_error *err) {
    if (wr_str_equal(name, WR_STR("-f"))) name = wr_str_of(options[FORMAT].name);
    wr_suggestion near = {.wanted = name};
    for (option which = 0; which < OPTION_COUNT; which++) {
        *out = which;
        if (wr_str_equal(name, wr_str_of(options[which].name))) return WR_OK;
        wr_suggestion_offer(&near, wr_str_of(options[which].name));
    }
    wr_suggestion_offer(&near, WR_STR("--realtime"));
    wr_error_set(err, WR_BAD_SCRIPT, "unknown option %s", wr_quote(name).text);
    if (!wr_error_suggest(err, &near)) wr_error_hint(err, "'weir gen --help' lists the options.");
    return WR_BAD_SCRIPT;
}

// Takes `--name=value` or `--name value`, and leaves *at on the last word that it used.
static wr_status read_option(int argc, char **argv, int *at, int64_t now_us, wr_gen_options *out,
                             wr_error *err) {
    const char *word = argv[*at];
    size_t name_size = strcspn(word, "=");
    option which;
    WR_TRY(find_option((wr_str){word, name_size}, &which, err));

    const char *name = options[which].name, *takes = options[which].takes;
    if (!word[name_size] && *at + 1 == argc)
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s needs a value: %s", name, takes);
    wr_str value = wr_str_of(word[name_size] ? word + name_size + 1 : argv[++*at]);
    if (read_value(which, wr_str_trim(value), now_us, out)) return WR_OK;
    return WR_FAIL(err, WR_BAD_SCRIPT, "%s takes %s, not %s", name, takes, wr_quote(value).text);
}

static wr_status read_kind(const char *word, wr_gen_options *out, wr_error *err) {
    wr_quoted quoted = wr_quote(wr_str_of(word));
    if (out->kind) return WR_FAIL(err, WR_BAD_SCRIPT, "unexpected argument %s", quoted.text);
    out->kind = wr_gen_kind_named(word);
    if (out->kind) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "unknown kind of stream %s", quoted.text);
    wr_error_hint(err, "The kinds are trades and sensors.");
    return WR_BAD_SCRIPT;
}

wr_status wr_gen_options_parse(int argc, char **argv, int64_t now_us, wr_gen_options *out,
                               wr_error *err) {
    *out = (wr_gen_options){
        .rows = INT64_MAX,
        .seed = 1,
        .keys = 10,
        .rate = 100,
        .start_us = wr_days_from_civil((wr_civil){2024, 3, 1}) * WR_US_PER_DAY,
    };
    for (int at = 1; at < argc && !out->help; at++) {
        const char *word = argv[at];
        if (strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0) {
            out->help = true;
        } else if (strcmp(word, "--realtime") == 0) {
            out->realtime = true;
        } else if (word[0] == '-') {
            WR_TRY(read_option(argc, argv, &at, now_us, out, err));
        } else {
            WR_TRY(read_kind(word, out, err));
        }
    }
    if (out->kind || out->help) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "gen needs a kind of stream: trades or sensors");
    wr_error_hint(err, "Try 'weir gen trades --rows 10', or 'weir gen --help'.");
    return WR_BAD_SCRIPT;
}
