#include "cli/gen_like.h"

#include "cli/profile_result.h"
#include "data/parse.h"
#include "json/json.h"

#include <errno.h>
#include <stdio.h>

enum { READ_SIZE = 64 * 1024, PROFILE_SIZE_MAX = 256 << 20, NESTING_MAX = 16 };

#define COUNT_MAX (INT64_C(1) << 52) // which a double holds exactly

typedef struct {
    const char *path;
    wr_error *err;
    double tick_us;
} source;

static wr_status refuse(const source *from, const char *problem, const char *name) {
    wr_error_set(from->err, WR_BAD_SCRIPT, "%s is not a profile: %s%s",
                 wr_quote(wr_str_of(from->path)).text, problem, name);
    wr_error_hint(from->err, "Make one with 'weir profile FILE --time COLUMN -f json'.");
    return WR_BAD_SCRIPT;
}

static wr_status refuse_member(const source *from, const char *name) {
    return refuse(from, "it lacks a valid member ", wr_quote(wr_str_of(name)).text);
}

static wr_status load(const source *from, wr_buffer *text) {
    FILE *file = strcmp(from->path, "-") == 0 ? stdin : fopen(from->path, "re");
    for (char *room; file && !feof(file) && !ferror(file) && text->size <= PROFILE_SIZE_MAX &&
                     (room = wr_buffer_reserve(text, READ_SIZE));) {
        text->size += fread(room, 1, READ_SIZE, file);
    }
    const int code = !file || ferror(file) ? errno : 0;
    if (file && file != stdin) (void)fclose(file);
    if (code) {
        wr_error_system(from->err, WR_BAD_SCRIPT, code, "read the profile", from->path);
        return WR_BAD_SCRIPT;
    }
    if (text->failed) return wr_error_no_memory(from->err);
    if (text->size <= PROFILE_SIZE_MAX) return WR_OK;
    return refuse(from, "it is larger than ", wr_size_name(PROFILE_SIZE_MAX).text);
}

// Empty if it is missing or of another kind.
static wr_str member(wr_str object, const char *name, wr_json_kind kind) {
    wr_str value;
    const bool found = object.size && wr_json_member(object, wr_str_of(name), false, &value);
    return found && wr_json_kind_of(value) == kind ? value : (wr_str){0};
}

// No word in a profile needs escapes.
static wr_str word(wr_str object, const char *name) {
    const wr_str string = member(object, name, WR_JSON_STRING);
    return string.size ? (wr_str){string.data + 1, string.size - 2} : string;
}

static wr_status read_whole(const source *from, wr_str object, const char *name, int64_t least,
                            int64_t most, int64_t *out) {
    const wr_str number = member(object, name, WR_JSON_NUMBER);
    const bool fits = number.size && wr_parse_bigint(number, out) && *out >= least && *out <= most;
    return fits ? WR_OK : refuse_member(from, name);
}

static bool read_element(wr_str array, int64_t index, int64_t *out) {
    wr_str number;
    return wr_json_element(array, index, &number) && wr_parse_bigint(number, out) && *out >= 0;
}

static wr_status read_curve(const source *from, wr_str losses, wr_gen_model *model) {
    const wr_str points = member(losses, "curve", WR_JSON_ARRAY);
    if (!points.size) return refuse_member(from, "curve");
    wr_loss last = {-1, (uint64_t)model->rows - 1};
    wr_str unnamed, point;
    for (wr_json_cursor at = wr_json_open(points); wr_json_next(&at, &unnamed, &point);) {
        int64_t slack, lost;
        if (!read_element(point, 0, &slack) || !read_element(point, 1, &lost) ||
            (last.slack < 0 ? slack != 0 : slack <= last.slack) || (uint64_t)lost > last.lost)
            return refuse(from, "its curve cannot have the point ", wr_quote(point).text);
        last = (wr_loss){slack, (uint64_t)lost};
        const wr_gen_loss loss = {(double)slack * from->tick_us, (double)lost};
        if (!WR_ARRAY_PUSH(NULL, &model->curve, loss)) return wr_error_no_memory(from->err);
    }
    if (last.slack < 0 || last.lost) return refuse(from, "its curve must end with no loss", "");
    if ((double)last.slack * from->tick_us <= (double)WR_TIMESTAMP_MAX) return WR_OK;
    return WR_FAIL(from->err, WR_BAD_SCRIPT, "the rows of %s trail too far for the calendar",
                   wr_quote(wr_str_of(from->path)).text);
}

static wr_status read_version(const source *from, wr_str profile) {
    const char *problem = wr_json_problem(profile, NESTING_MAX);
    if (problem) return refuse(from, "it is not valid JSON: ", problem);
    int64_t version;
    WR_TRY(read_whole(from, profile, "weir_profile", 1, INT64_MAX, &version));
    if (version == WR_PROFILE_VERSION) return WR_OK;
    return WR_FAIL(from->err, WR_BAD_SCRIPT,
                   "%s is a profile of version %" PRId64 ", and this Weir reads version %d",
                   wr_quote(wr_str_of(from->path)).text, version, WR_PROFILE_VERSION);
}

// Plain numbers are taken for milliseconds.
static wr_status read_tick(source *from, wr_str profile) {
    const bool plain = member(profile, "tick", WR_JSON_NULL).size;
    from->tick_us = plain ? 1000 : (double)wr_scale_tick_named(word(profile, "tick")) / 1000;
    return from->tick_us > 0 ? WR_OK : refuse_member(from, "tick");
}

// Wild jumps are not imitated.
static wr_status read_disorder(const source *from, wr_str profile, wr_gen_model *model) {
    if (!wr_shape_named(word(profile, "shape"), &model->shape)) return refuse_member(from, "shape");
    WR_TRY(read_whole(from, profile, "rows", 1, COUNT_MAX, &model->rows));
    WR_TRY(read_whole(from, profile, "steps_back", 0, model->rows, &model->steps_back));
    const wr_str wild = member(profile, "wild_jumps", WR_JSON_OBJECT);
    const wr_str losses = wild.size ? wild : member(profile, "by_time", WR_JSON_OBJECT);
    if (!losses.size) return refuse_member(from, "by_time");
    int64_t jumps = 0;
    if (wild.size) WR_TRY(read_whole(from, wild, "count", 0, model->steps_back, &jumps));
    model->steps_back = WR_MAX(model->steps_back - jumps, 1);
    WR_TRY(read_curve(from, losses, model));
    if (model->curve.items[0].lost == 0) model->curve.count = 1;
    return WR_OK;
}

static wr_status read_profile(source *from, wr_str profile, wr_gen_model *model,
                              wr_gen_likeness *out) {
    WR_TRY(read_version(from, profile));
    WR_TRY(read_tick(from, profile));
    WR_TRY(read_disorder(from, profile, model));
    int64_t advance;
    WR_TRY(read_whole(from, profile, "advance", 0, INT64_MAX, &advance));
    const double span_us = model->shape == WR_SHAPE_REVERSED
                               ? model->curve.items[model->curve.count - 1].slack_us
                               : (double)advance * from->tick_us;
    if (span_us > 0) out->rate = (double)(model->rows - 1) * WR_US_PER_SECOND / span_us;

    const wr_str keys = member(profile, "keys", WR_JSON_OBJECT);
    if (!keys.size) return WR_OK;
    int64_t out_of_order;
    WR_TRY(read_whole(from, keys, "count", 1, WR_GEN_KEYS_MAX, &out->keys));
    WR_TRY(read_whole(from, keys, "out_of_order", 0, out->keys, &out_of_order));
    model->keys_in_order = out_of_order == 0;
    return WR_OK;
}

wr_status wr_gen_like(const char *path, wr_gen_model *model, wr_gen_likeness *out, wr_error *err) {
    source from = {.path = path, .err = err};
    wr_buffer text = {0};
    *out = (wr_gen_likeness){0};
    wr_status status = load(&from, &text);
    if (status == WR_OK)
        status = read_profile(&from, wr_str_trim(wr_buffer_str(&text)), model, out);
    wr_buffer_free(&text);
    return status;
}
