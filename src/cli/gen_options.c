#include "cli/gen_options.h"

#include "cli/gen_like.h"
#include "data/parse.h"

#include <math.h>

#define RATE_MIN 1e-6
#define RATE_MAX 1e9

enum { NEXMARK_RATE = 10000 };
enum { BLOCK_ROWS_MIN = 8 }; // a shorter overlap cannot be told from a band

const char wr_gen_help[] =
    "Usage: weir gen KIND [OPTIONS]\n"
    "\n"
    "Writes a test stream to standard output. The same options give the same bytes.\n"
    "\n"
    "Kinds:\n"
    "  trades       ts, symbol, price, qty\n"
    "  sensors      ts, sensor, site, temperature, humidity\n"
    "  nexmark      the bids, auctions and people of the Nexmark benchmark\n"
    "  linear-road  the position reports and requests of the Linear Road benchmark\n"
    "\n"
    "Options:\n"
    "  --rows N              stop after N rows (default: never)\n"
    "  --rate N              rows in each second of event time (default: 100;\n"
    "                        for nexmark, 10000 of its three streams together)\n"
    "  --realtime            write each row when it is due, not as fast as possible\n"
    "  --keys N              how many symbols or sensors (default: 10)\n"
    "  --skew S              the k-th key gets a share of 1/k^S (default: 0, all alike)\n"
    "  --disorder DURATION   the most that a row trails an earlier one (default: 0s);\n"
    "                        with that much SLACK, no row is late\n"
    "  --shape SHAPE         of that disorder (default: band):\n"
    "                          band          each row is delayed at random\n"
    "                          block_sorted  sorted runs, each overlapping the last\n"
    "                          per_key       each key is in order, and lags by its own length\n"
    "                          reversed      newest first; takes no --disorder\n"
    "  --like FILE           imitate what 'weir profile -f json' wrote there: its disorder,\n"
    "                        and by default its rows, rate and keys; KIND may be left out\n"
    "  --punctuate DURATION  at each multiple of that, as soon as it is true, write the\n"
    "                        punctuation that no earlier time will come\n"
    "  --stream NAME         of nexmark: bid, auction, person or side_input (default: bid)\n"
    "  --out FOLDER          write all four there, a file each; --rows counts all events\n"
    "  --start TIME          the first row's time, or 'now' (default: 2024-03-01T00:00:00Z)\n"
    "  --seed N              picks another stream (default: 1)\n"
    "  -f, --format FORMAT   csv or jsonl (default: csv)\n"
    "  -h, --help            show this\n"
    "\n"
    "Options of linear-road, besides --rows, --realtime and --seed:\n"
    "  --expressways N       how many (default: 1)\n"
    "  --from DURATION       start that far into the run, amid its traffic (default: 0s)\n"
    "  --until DURATION      stop that far into it (default: 3h, its end)\n"
    "  --traffic SHARE       of the usual number of cars (default: 1)\n"
    "  --accidents N         in an hour on each expressway (default: 3)\n"
    "  --history FILE        write there the past tolls that the requests ask for\n"
    "  --history-rows N      pad that file to N rows\n"
    "\n"
    "Examples:\n"
    "  weir gen trades --rows 1000000 --keys 500 --skew 1 > trades.csv\n"
    "  weir gen sensors --realtime --rate 5 --start now -f jsonl\n"
    "  weir gen nexmark --rows 1000000 --out nexmark\n"
    "  weir gen linear-road --from 175m --history history.csv > road.csv\n"
    "  weir profile real.csv --time ts -f json | weir gen --like - > alike.csv\n"
    "  weir gen trades --realtime --disorder 2s | weir run -c \"\n"
    "      SELECT window_end, symbol, avg(price)\n"
    "      FROM stdin [RANGE 5 SECONDS SLIDE 1 SECOND WATTR ts SLACK 2 SECONDS]\n"
    "      GROUP BY symbol\"\n";

typedef enum {
    ROWS,
    RATE,
    KEYS,
    SKEW,
    DISORDER,
    SHAPE,
    LIKE,
    PUNCTUATE,
    STREAM,
    OUT,
    START,
    SEED,
    FORMAT,
    EXPRESSWAYS, // this and the rest are Linear Road's
    FROM,
    UNTIL,
    TRAFFIC,
    ACCIDENTS,
    HISTORY,
    HISTORY_ROWS,
    OPTION_COUNT
} option;

// Each option's value as it was typed, or NULL.
typedef const char *typed_values[OPTION_COUNT];

static const struct {
    const char *name, *takes;
} options[OPTION_COUNT] = {
    [ROWS] = {"--rows", "a whole number, 0 or more"},
    [RATE] = {"--rate", "a number from 0.000001 to 1000000000"},
    [KEYS] = {"--keys", "a whole number from 1 to 10000000"},
    [SKEW] = {"--skew", "a number from 0 to 10"},
    [DISORDER] = {"--disorder", "a duration from microseconds to weeks, such as 2s or '5 minutes'"},
    [SHAPE] = {"--shape", "band, block_sorted, per_key, reversed or in_order"},
    [LIKE] = {"--like", "the path of a profile"},
    [PUNCTUATE] = {"--punctuate", "a duration above 0, such as 1s"},
    [STREAM] = {"--stream", "bid, auction, person or side_input"},
    [OUT] = {"--out", "the path of a folder"},
    [START] = {"--start", "a time such as 2024-03-01T09:30:00Z, or 'now'"},
    [SEED] = {"--seed", "a whole number"},
    [FORMAT] = {"--format", "csv or jsonl"},
    [EXPRESSWAYS] = {"--expressways", "a whole number from 1 to 1024"},
    [FROM] = {"--from", "whole seconds up to 3 hours, with a unit, such as 90s or 175m"},
    [UNTIL] = {"--until", "whole seconds up to 3 hours, with a unit, such as 90s or 175m"},
    [TRAFFIC] = {"--traffic", "a number from 0.001 to 2"},
    [ACCIDENTS] = {"--accidents", "a whole number from 0 to 60"},
    [HISTORY] = {"--history", "the path of a file"},
    [HISTORY_ROWS] = {"--history-rows", "a whole number, 0 or more"},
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

static bool read_second(wr_str text, int64_t *out) {
    int64_t us;
    if (!read_duration(text, &us)) return false;
    *out = us / WR_US_PER_SECOND;
    return us % WR_US_PER_SECOND == 0 && *out <= WR_TRAFFIC_SECONDS;
}

static bool read_shape(wr_str text, wr_gen_model *out) {
    char name[16] = {0};
    if (text.size >= sizeof name) return false;
    for (size_t i = 0; i < text.size; i++)
        name[i] = (char)(text.data[i] == '-' ? '_' : text.data[i]);
    out->keys_in_order = strcmp(name, "per_key") == 0;
    return wr_shape_named(wr_str_of(out->keys_in_order ? "band" : name), &out->shape);
}

static bool read_stream(wr_str text, wr_nexmark_stream *out) {
    for (*out = 0; *out < WR_NEXMARK_STREAMS; ++*out) {
        if (wr_name_equal(text, wr_str_of(wr_nexmark_names[*out]))) return true;
    }
    return false;
}

static bool read_value(option which, wr_str text, int64_t now_us, wr_gen_options *out) {
    switch (which) {
    case ROWS: return read_whole(text, 0, INT64_MAX, &out->rows);
    case RATE: return read_number(text, RATE_MIN, RATE_MAX, &out->rate);
    case KEYS: return read_whole(text, 1, WR_GEN_KEYS_MAX, &out->keys);
    case SKEW: return read_number(text, 0, 10, &out->skew);
    case DISORDER: return read_duration(text, &out->disorder_us);
    case PUNCTUATE: return read_duration(text, &out->punctuate_us) && out->punctuate_us;
    case SHAPE: return read_shape(text, &out->model);
    case EXPRESSWAYS: return read_whole(text, 1, 1024, &out->road.traffic.expressways);
    case FROM: return read_second(text, &out->road.from);
    case UNTIL: return read_second(text, &out->road.until);
    case TRAFFIC: return read_number(text, 0.001, 2, &out->road.traffic.scale);
    case ACCIDENTS: return read_whole(text, 0, 60, &out->road.traffic.accidents);
    case HISTORY_ROWS: return read_whole(text, 0, INT64_MAX, &out->road.history_rows);
    case HISTORY:
    case LIKE:
    case OUT: return text.size > 0;
    case STREAM: return read_stream(text, &out->stream);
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
static wr_status read_option(int argc, char **argv, int *at, int64_t now_us, typed_values typed,
                             wr_gen_options *out, wr_error *err) {
    const char *word = argv[*at];
    size_t name_size = strcspn(word, "=");
    option which;
    WR_TRY(find_option((wr_str){word, name_size}, &which, err));

    const char *name = options[which].name, *takes = options[which].takes;
    if (!word[name_size] && *at + 1 == argc)
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s needs a value: %s", name, takes);
    wr_str value = wr_str_of(word[name_size] ? word + name_size + 1 : argv[++*at]);
    typed[which] = value.data;
    if (read_value(which, wr_str_trim(value), now_us, out)) return WR_OK;
    return WR_FAIL(err, WR_BAD_SCRIPT, "%s takes %s, not %s", name, takes, wr_quote(value).text);
}

static wr_status read_kind(const char *word, const char **kind, wr_gen_options *out,
                           wr_error *err) {
    wr_quoted quoted = wr_quote(wr_str_of(word));
    if (*kind) return WR_FAIL(err, WR_BAD_SCRIPT, "unexpected argument %s", quoted.text);
    *kind = word;
    out->kind = wr_gen_kind_named(word);
    out->linear_road = strcmp(word, "linear-road") == 0;
    if (out->kind || out->linear_road || strcmp(word, "nexmark") == 0) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "unknown kind of stream %s", quoted.text);
    wr_error_hint(err, "The kinds are linear-road, trades, sensors and nexmark.");
    return WR_BAD_SCRIPT;
}

static wr_status take_nexmark(const typed_values typed, wr_gen_options *out, wr_error *err) {
    static const option not_its[] = {KEYS, SKEW, SHAPE, LIKE, PUNCTUATE};
    for (size_t i = 0; i < WR_COUNT(not_its); i++) {
        if (typed[not_its[i]])
            return WR_FAIL(err, WR_BAD_SCRIPT, "nexmark takes no %s", options[not_its[i]].name);
    }
    if (typed[OUT] && typed[STREAM])
        return WR_FAIL(err, WR_BAD_SCRIPT, "--out writes every stream, so it takes no --stream");
    if (typed[OUT] && !typed[ROWS] && !out->realtime)
        return WR_FAIL(err, WR_BAD_SCRIPT,
                       "--out needs --rows or --realtime, or would fill the disk");
    out->folder = typed[OUT];
    if (!typed[RATE]) out->rate = NEXMARK_RATE;
    return WR_OK;
}

static wr_status take_linear_road(const typed_values typed, wr_gen_options *out, wr_error *err) {
    for (option which = 0; which < EXPRESSWAYS; which++) {
        if (typed[which] && which != ROWS && which != SEED && which != FORMAT)
            return WR_FAIL(err, WR_BAD_SCRIPT, "linear-road takes no %s", options[which].name);
    }
    if (out->jsonl) return WR_FAIL(err, WR_BAD_SCRIPT, "linear-road is only written as csv");
    if (out->road.from >= out->road.until)
        return WR_FAIL(err, WR_BAD_SCRIPT, "--from must be before --until, which is 3h by default");
    if (typed[HISTORY_ROWS] && !typed[HISTORY])
        return WR_FAIL(err, WR_BAD_SCRIPT, "--history-rows needs --history, the file to pad");
    out->road.history = typed[HISTORY];
    return WR_OK;
}

static wr_status take_likeness(const typed_values typed, wr_gen_options *out, wr_error *err) {
    if (typed[SHAPE] || typed[DISORDER])
        return WR_FAIL(err, WR_BAD_SCRIPT, "--like sets the disorder, so %s cannot be given too",
                       options[typed[SHAPE] ? SHAPE : DISORDER].name);
    wr_gen_likeness like;
    WR_TRY(wr_gen_like(typed[LIKE], &out->model, &like, err));
    if (!out->kind) out->kind = wr_gen_kind_named("trades");
    if (!typed[ROWS]) out->rows = out->model.rows;
    if (!typed[RATE] && like.rate > 0) out->rate = fmin(like.rate, RATE_MAX);
    if (!typed[KEYS] && like.keys) out->keys = like.keys;
    if (typed[SKEW]) out->model.keys_in_order = false; // which would take the choice of keys
    return WR_OK;
}

static wr_status take_shape(const char *name, wr_gen_options *out, wr_error *err) {
    wr_gen_model *model = &out->model;
    const bool trails = model->shape == WR_SHAPE_BAND || model->shape == WR_SHAPE_BLOCK_SORTED;
    if (trails != (out->disorder_us > 0))
        return WR_FAIL(err, WR_BAD_SCRIPT, "--shape %s %s", name,
                       trails ? "needs a --disorder, such as 2s" : "takes no --disorder");
    if (model->keys_in_order && (out->keys == 1 || out->skew > 0))
        return WR_FAIL(err, WR_BAD_SCRIPT, "--shape %s needs two or more --keys, and no --skew",
                       name);
    if (model->shape == WR_SHAPE_BLOCK_SORTED &&
        (double)out->disorder_us * fmin(out->rate / WR_US_PER_SECOND, 1) < BLOCK_ROWS_MIN) {
        wr_error_set(err, WR_BAD_SCRIPT, "--shape %s needs a --disorder that spans %d rows or more",
                     name, BLOCK_ROWS_MIN);
        wr_error_hint(err, "Give a longer one, or a higher --rate.");
        return WR_BAD_SCRIPT;
    }
    bool made = true;
    if (model->keys_in_order) made = wr_gen_model_lagging_keys(model, out->disorder_us, out->keys);
    if (model->shape == WR_SHAPE_BLOCK_SORTED)
        made = wr_gen_model_blocks(model, out->disorder_us, out->rate);
    return made ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_gen_options_parse(int argc, char **argv, int64_t now_us, wr_gen_options *out,
                               wr_error *err) {
    *out = (wr_gen_options){
        .rows = INT64_MAX,
        .seed = 1,
        .keys = 10,
        .rate = 100,
        .stream = WR_NEXMARK_BID,
        .road = {.traffic = {.expressways = 1, .accidents = 3, .scale = 1},
                 .until = WR_TRAFFIC_SECONDS},
        .start_us = wr_days_from_civil((wr_civil){2024, 3, 1}) * WR_US_PER_DAY,
    };
    typed_values typed = {0};
    const char *kind = NULL;
    for (int at = 1; at < argc && !out->help; at++) {
        const char *word = argv[at];
        if (strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0) {
            out->help = true;
        } else if (strcmp(word, "--realtime") == 0) {
            out->realtime = true;
        } else if (word[0] == '-') {
            WR_TRY(read_option(argc, argv, &at, now_us, typed, out, err));
        } else {
            WR_TRY(read_kind(word, &kind, out, err));
        }
    }
    if (out->help) return WR_OK;
    if (out->linear_road) return take_linear_road(typed, out, err);
    for (option which = EXPRESSWAYS; which < OPTION_COUNT; which++) {
        if (typed[which])
            return WR_FAIL(err, WR_BAD_SCRIPT, "%s is only for linear-road", options[which].name);
    }
    if (kind && !out->kind) return take_nexmark(typed, out, err);
    if (typed[STREAM] || typed[OUT])
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s is only for nexmark",
                       options[typed[OUT] ? OUT : STREAM].name);
    if (typed[LIKE]) return take_likeness(typed, out, err);
    if (out->kind) return typed[SHAPE] ? take_shape(typed[SHAPE], out, err) : WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT,
                 "gen needs a kind of stream: linear-road, trades, sensors or nexmark");
    wr_error_hint(err, "Try 'weir gen trades --rows 10', or 'weir gen --help'.");
    return WR_BAD_SCRIPT;
}
