// A profile as JSON. docs/profile.md fixes the shape, and gen_like.c reads it back.
#include "cli/profile_promises.h"
#include "cli/profile_show.h"
#include "json/json.h"

static void add_text_or_null(wr_buffer *out, wr_str text) {
    if (text.size) {
        wr_json_quote(out, text);
    } else {
        wr_buffer_add_text(out, "null");
    }
}

static void add_time(wr_buffer *out, wr_scale scale, int64_t time) {
    wr_print_json(out, &(wr_value){WR_TYPE(scale.kind), .as.i64 = time});
}

// The members, each after `space`.
static void add_disorder(wr_buffer *out, const wr_disorder *disorder, const char *space) {
    wr_buffer_printf(out, "%s\"rows\": %" PRIu64 ",", space, disorder->rows);
    wr_buffer_printf(out, "%s\"shape\": \"%s\",", space, wr_shape_name(disorder->shape));
    wr_buffer_printf(out, "%s\"behind\": %" PRIu64 ",", space, disorder->behind);
    wr_buffer_printf(out, "%s\"steps_back\": %" PRIu64 ",", space, disorder->steps_back);
    wr_buffer_printf(out, "%s\"worst_trail\": %" PRId64 ",", space, disorder->worst_trail);
    wr_buffer_printf(out, "%s\"worst_depth\": %" PRId64 ",", space, disorder->worst_depth);
    wr_buffer_printf(out, "%s\"depth_is_exact\": %s", space, disorder->deeper ? "false" : "true");
}

static void add_leap(wr_buffer *out, wr_scale scale, const wr_leap *leap) {
    if (!leap->length) {
        wr_buffer_add_text(out, "null");
        return;
    }
    wr_buffer_printf(out, "{\"length\": %" PRId64 ", \"time\": ", leap->length);
    add_time(out, scale, leap->time);
    wr_buffer_add_text(out, ", \"file\": ");
    wr_json_quote(out, wr_str_of(leap->file));
    wr_buffer_printf(out, ", \"line\": %" PRIu64 "}", leap->line);
}

static void add_curve(wr_buffer *out, const wr_profile *profile, const wr_curve *curve) {
    const bool by_gaps = curve == &profile->clusters.curve;
    const bool by_rows = by_gaps || curve == &profile->by_rows;
    const wr_scale scale = by_rows ? WR_PLAIN_SCALE : profile->scale;
    wr_buffer_add_text(out, "\n    \"table\": [");
    for (size_t i = 0; i < curve->table.count; i++) {
        const wr_loss *loss = &curve->table.items[i];
        wr_buffer_printf(out, "%s\n      {\"slack\": %" PRId64 ", \"sql\": \"%s%s\"", i ? "," : "",
                         loss->slack, wr_scale_sql(scale, loss->slack).text,
                         by_rows ? " ROWS" : "");
        if (!by_gaps)
            wr_buffer_printf(out, ", \"delay\": %" PRId64,
                             by_rows ? wr_profile_delay_of_rows(profile, loss->slack)
                                     : loss->slack);
        wr_buffer_printf(out, ", \"lost\": %" PRIu64 "}", loss->lost);
    }
    wr_buffer_add_text(out, "\n    ],\n    \"curve\": [");
    for (size_t i = 0; i < curve->points.count; i++) {
        const wr_loss *loss = &curve->points.items[i];
        wr_buffer_printf(out, "%s[%" PRId64 ", %" PRIu64 "]", i ? ", " : "", loss->slack,
                         loss->lost);
    }
    wr_buffer_add_text(out, "]\n  }");
}

// A member of an inner object, and the comma after it.
static void add_promise(wr_buffer *out, const wr_profile *profile, const char *name,
                        wr_clause kind) {
    wr_buffer clause = {.budget = out->budget};
    wr_profile_add_promise(profile, kind, &clause);
    wr_buffer_printf(out, "\n    \"%s\": ", name);
    add_text_or_null(out, wr_buffer_str(&clause));
    wr_buffer_add_char(out, ',');
    out->failed |= clause.failed;
    wr_buffer_free(&clause);
}

static void add_wild_jumps(wr_buffer *out, const wr_profile *profile) {
    const wr_wild_jumps *wild = &profile->wild;
    if (!wild->count) {
        wr_buffer_add_text(out, "null");
        return;
    }
    wr_buffer_printf(out, "{\n    \"count\": %" PRIu64 ",\n    \"first\": ", wild->count);
    add_leap(out, profile->scale, &wild->first);
    wr_buffer_printf(out, ",\n    \"max_jump\": %" PRId64 ",", wild->max_jump);
    add_curve(out, profile, &wild->curve);
}

// Starts an object about the keys, if there are any.
static bool open_keyed(wr_buffer *out, const wr_profile *profile) {
    const wr_schema columns = profile->keys.columns;
    wr_buffer_add_text(out, columns.count ? "{\n    \"columns\": [" : "null");
    if (!columns.count) return false;
    for (uint32_t column = 0; column < columns.count; column++) {
        wr_buffer_add_text(out, column ? ", " : "");
        wr_json_quote(out, columns.fields[column].name);
    }
    wr_buffer_add_text(out, "],\n    \"declaration\": ");
    add_text_or_null(out, profile->subject.key_declarations);
    return true;
}

static void add_clusters(wr_buffer *out, const wr_profile *profile) {
    const wr_clusters *clusters = &profile->clusters;
    wr_buffer_add_text(out, ",\n  \"clusters\": ");
    if (!open_keyed(out, profile)) return;
    wr_buffer_printf(
        out,
        ",\n    \"rows\": %" PRIu64 ",\n    \"keys\": %" PRIu64 ",\n    \"repeats\": %" PRIu64
        ",\n    \"open_keys\": %" PRIu64 ",\n    \"worst_gap\": %" PRId64
        ",\n    \"spans_files\": %s,\n    \"is_exact\": %s,",
        clusters->rows, clusters->keys, clusters->repeats, clusters->open_keys, clusters->worst_gap,
        clusters->strays ? "true" : "false", clusters->forgot_keys ? "false" : "true");
    add_promise(out, profile, "unique", WR_CLAUSE_UNIQUE);
    add_promise(out, profile, "clustered", WR_CLAUSE_CLUSTERED);
    add_curve(out, profile, &clusters->curve);
}

static void add_keys(wr_buffer *out, const wr_profile *profile) {
    const wr_keys_disorder *keys = &profile->keys;
    if (!open_keyed(out, profile)) return;
    wr_buffer_printf(out,
                     ",\n    \"count\": %zu,\n    \"out_of_order\": %" PRIu64
                     ",\n    \"unmeasured_rows\": %" PRIu64 ",",
                     keys->each.count, keys->out_of_order, keys->rows_past);
    add_disorder(out, &keys->all, "\n    ");
    wr_buffer_add_text(out, ",\n    \"each\": [");
    for (size_t i = 0; i < keys->each.count; i++) {
        wr_buffer_printf(out, "%s\n      {\"key\": [", i ? "," : "");
        for (uint32_t column = 0; column < keys->columns.count; column++) {
            wr_buffer_add_text(out, column ? ", " : "");
            wr_print_json(out, &keys->each.items[i].values[column]);
        }
        wr_buffer_add_text(out, "],");
        add_disorder(out, &keys->each.items[i].disorder, " ");
        wr_buffer_add_char(out, '}');
    }
    wr_buffer_add_text(out, "\n    ],");
    add_promise(out, profile, "watermark", WR_CLAUSE_PER);
    add_curve(out, profile, &keys->by_time);
}

static void add_input(wr_buffer *out, const wr_profile *profile) {
    const char *tick = wr_scale_tick_name(profile->scale);
    wr_buffer_printf(out, ",\n  \"type\": \"%s\",\n  \"tick\": ",
                     wr_type_name(WR_TYPE(profile->scale.kind)).text);
    add_text_or_null(out, wr_str_of(tick ? tick : ""));
    wr_buffer_add_text(out, ",\n  \"earliest\": ");
    add_time(out, profile->scale, profile->earliest);
    wr_buffer_add_text(out, ",\n  \"latest\": ");
    add_time(out, profile->scale, profile->latest);
    wr_buffer_printf(out,
                     ",\n  \"advance\": %" PRId64 ",\n  \"no_time\": %" PRIu64
                     ",\n  \"malformed\": %" PRIu64 ",",
                     profile->advance, profile->no_time, profile->malformed);
}

static void add_advice(wr_buffer *out, const wr_profile *profile) {
    wr_buffer clause = {.budget = out->budget};
    wr_profile_add_clause(profile, &clause);
    wr_buffer_add_text(out, ",\n  \"declaration\": ");
    add_text_or_null(out, profile->subject.declaration);
    wr_buffer_add_text(out, ",\n  \"watermark\": ");
    wr_json_quote(out, wr_buffer_str(&clause));
    out->failed |= clause.failed;
    wr_buffer_free(&clause);
}

static void add_timed_members(wr_buffer *out, const wr_profile *profile) {
    add_input(out, profile);
    add_disorder(out, &profile->disorder, "\n  ");
    wr_buffer_add_text(out, ",\n  \"longest_leap\": ");
    add_leap(out, profile->scale, &profile->longest_leap);
    wr_buffer_add_text(out, ",\n  \"by_time\": {");
    add_curve(out, profile, &profile->by_time);
    wr_buffer_add_text(out, ",\n  \"by_rows\": {");
    add_promise(out, profile, "watermark", WR_CLAUSE_ROWS);
    add_curve(out, profile, &profile->by_rows);
    wr_buffer_add_text(out, ",\n  \"wild_jumps\": ");
    add_wild_jumps(out, profile);
    wr_buffer_printf(out, ",\n  \"trace\": {\"stretch_rows\": %" PRIu64 ", \"worst_trails\": [",
                     profile->stretch_rows);
    for (size_t i = 0; i < profile->trace.count; i++)
        wr_buffer_printf(out, "%s%" PRId64, i ? ", " : "", profile->trace.items[i]);
    wr_buffer_add_text(out, "]},\n  \"keys\": ");
    add_keys(out, profile);
    add_advice(out, profile);
}

void wr_profile_show_json(const wr_profile *profile, wr_buffer *out) {
    wr_buffer_printf(out, "{\n  \"weir_profile\": %d,\n  \"path\": ", WR_PROFILE_VERSION);
    wr_json_quote(out, profile->subject.path);
    wr_buffer_printf(out, ",\n  \"files\": %" PRIu32 ",\n  \"time\": ", profile->files);
    add_text_or_null(out, profile->subject.name);
    if (wr_profile_has_time(profile)) {
        add_timed_members(out, profile);
    } else {
        wr_buffer_printf(out, ",\n  \"malformed\": %" PRIu64, profile->malformed);
    }
    add_clusters(out, profile);
    wr_buffer_add_text(out, "\n}\n");
}
