// A profile as one picture, with no script and no reference to anything outside it. It paints its
// own background, so it can be read on any page, and turns dark where the viewer prefers that.
#include "cli/profile_show.h"
#include "format/display.h"

#include <math.h>

enum {
    WIDTH = 760,
    HEIGHT = 580,
    MARGIN = 24,
    LEFT = 72,
    RIGHT = WIDTH - 40,
    CURVE_TOP = 140,
    CURVE_BOTTOM = 360,
    TRACE_TOP = 440,
    TRACE_BOTTOM = 490,
    LINE_HEIGHT = 18,
    TICK_ROOM = 56,   // between labels along an axis
    LINE_CELLS = 96,  // of ordinary text that fit across
    TITLE_CELLS = 64, // and of the title
    CODE_CELLS = 88,
    LONG_TAIL = 20,
};

// Each rule starts at the root's class, so that none can reach a page that the picture is put in.
static const char style[] = "<style>\n"
                            ".weir-profile { color: #1f2328; font: 13px sans-serif }\n"
                            ".weir-profile text { fill: currentColor }\n"
                            ".weir-profile .card { fill: #fff; stroke: #8c959f }\n"
                            ".weir-profile .title { font-size: 17px; font-weight: bold }\n"
                            ".weir-profile .head { font-weight: bold }\n"
                            ".weir-profile .code { font-family: monospace; white-space: pre }\n"
                            ".weir-profile .tick { font-size: 11px; opacity: .8 }\n"
                            ".weir-profile .grid { stroke: #8c959f; opacity: .35 }\n"
                            ".weir-profile .loss { fill: #e5534b }\n"
                            ".weir-profile .line { fill: none; stroke: #e5534b; stroke-width: 2 }\n"
                            ".weir-profile .safe { fill: #2da44e }\n"
                            ".weir-profile .trace { fill: #4184e4 }\n"
                            "@media (prefers-color-scheme: dark) {\n"
                            "  .weir-profile { color: #e6edf3 }\n"
                            "  .weir-profile .card { fill: #161b22 }\n"
                            "}\n"
                            "</style>\n";

typedef struct {
    const wr_profile *profile;
    const wr_curve *curve;
    wr_buffer *out;
    wr_buffer draft, safe;
    double longest_slack;
    double knee;      // the axis of slacks is logarithmic above this; 0 if it is linear
    double top_share; // of rows lost, at the top of the chart
    double share_step;
} picture;

// ---- Text

static wr_str take_draft(picture *p) {
    p->safe.size = 0;
    wr_display_escape(&p->safe, wr_buffer_str(&p->draft));
    p->draft.size = 0;
    return wr_buffer_str(&p->safe);
}

static bool starts_noncharacter(wr_str text, size_t at) {
    return text.size - at >= 3 && memcmp(text.data + at, "\xEF\xBF", 2) == 0 &&
           (uint8_t)text.data[at + 2] >= 0xBE;
}

// The text is UTF-8 with no control characters. That leaves U+FFFE and U+FFFF, which XML forbids.
static void add_escaped(wr_buffer *out, wr_str text) {
    for (size_t at = 0; at < text.size; at++) {
        const char c = text.data[at];
        if (starts_noncharacter(text, at)) {
            wr_buffer_add_text(out, "&#xFFFD;");
            at += 2;
        } else if (c == '&' || c == '<' || c == '>') {
            wr_buffer_add_text(out, c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;");
        } else {
            wr_buffer_add_char(out, c);
        }
    }
}

// Writes the draft at the margin, on up to `lines` lines, and cuts short what is left.
static void add_lines(picture *p, const char *class, int y, size_t cells, int lines) {
    for (wr_str rest = take_draft(p); rest.size && lines--; y += LINE_HEIGHT) {
        size_t size = wr_display_fit(rest, cells).size;
        const bool more = size < rest.size;
        const char *space = more && lines ? memrchr(rest.data, ' ', size) : NULL;
        if (space) size = (size_t)(space - rest.data) + 1;
        wr_buffer_printf(p->out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, MARGIN, y);
        add_escaped(p->out, (wr_str){rest.data, size});
        wr_buffer_printf(p->out, "%s</text>\n", more && !lines ? "…" : "");
        rest = (wr_str){rest.data + size, rest.size - size};
    }
}

static void add_tick(picture *p, double x, double y, const char *anchor) {
    wr_buffer_printf(p->out, "<text class=\"tick\" x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y,
                     anchor);
    add_escaped(p->out, take_draft(p));
    wr_buffer_add_text(p->out, "</text>\n");
}

static void add_rule(picture *p, double x, double y, char direction, int end) {
    wr_buffer_printf(p->out, "<path class=\"grid\" d=\"M%.1f %.1f%c%d\"/>\n", x, y, direction, end);
}

// ---- Rows lost against delay added

static double share_of(const picture *p, uint64_t lost) {
    return (double)lost / (double)p->profile->disorder.rows;
}

// A long tail would squeeze all else against the edge, so it gets a logarithmic axis.
static void choose_axes(picture *p) {
    const wr_losses *points = &p->curve->points;
    const wr_loss *median = points->items, *last = &points->items[points->count - 1];
    while (median < last && median->lost > points->items[0].lost / 2) median++;
    p->longest_slack = (double)WR_MAX(last->slack, 1);
    p->knee = median->slack < last->slack / LONG_TAIL ? (double)median->slack / 2 : 0;

    const double most = points->items[0].lost ? share_of(p, points->items[0].lost) : 1;
    const double power = pow(10, floor(log10(most / 5)));
    p->share_step = power * (most <= 5 * power    ? 1
                             : most <= 10 * power ? 2
                             : most <= 25 * power ? 5
                                                  : 10);
    p->top_share = ceil(most / p->share_step) * p->share_step;
}

static double x_of(const picture *p, int64_t slack) {
    const double along = p->knee > 0
                             ? log1p((double)slack / p->knee) / log1p(p->longest_slack / p->knee)
                             : (double)slack / p->longest_slack;
    return LEFT + along * (RIGHT - LEFT);
}

static double y_of(const picture *p, double share) {
    return CURVE_BOTTOM - share / p->top_share * (CURVE_BOTTOM - CURVE_TOP);
}

static void add_grid(picture *p) {
    for (long step = 0; step <= lround(p->top_share / p->share_step); step++) {
        const double share = (double)step * p->share_step, y = y_of(p, share);
        add_rule(p, LEFT, y, 'H', RIGHT);
        wr_buffer_printf(&p->draft, "%g%%", 100 * share);
        add_tick(p, LEFT - 8, y + 4, "end");
    }
    const wr_scale scale = p->profile->scale;
    const int64_t longest = p->curve->points.items[p->curve->points.count - 1].slack;
    double last_x = -TICK_ROOM;
    for (int64_t slack = 0; slack <= longest; slack = wr_scale_next_round(scale, slack)) {
        const double x = x_of(p, slack);
        const int wanted = p->knee > 0 ? 2 : 1;
        if (slack && (x - last_x < TICK_ROOM || wr_scale_roundness(scale, slack) < wanted))
            continue;
        add_rule(p, x, CURVE_TOP, 'V', CURVE_BOTTOM);
        wr_buffer_add_text(&p->draft, wr_scale_brief(scale, slack).text);
        add_tick(p, x, CURVE_BOTTOM + 16, "middle");
        last_x = x;
    }
    wr_buffer_printf(&p->draft, "slack, which is the delay added%s",
                     p->knee > 0 ? " (logarithmic)" : "");
    add_tick(p, (LEFT + RIGHT) / 2.0, CURVE_BOTTOM + 34, "middle");
}

static void add_curve(picture *p) {
    wr_buffer_add_text(p->out, "<polyline class=\"line\" points=\"");
    for (size_t i = 0; i < p->curve->points.count; i++) {
        const wr_loss point = p->curve->points.items[i];
        wr_buffer_printf(p->out, "%s%.1f,%.1f", i ? " " : "", x_of(p, point.slack),
                         y_of(p, share_of(p, point.lost)));
    }
    wr_buffer_add_text(p->out, "\"/>\n");
}

// A dot for each slack of the table, with the rows lost wherever there is room to say so.
static void add_dots(picture *p) {
    double last_x = -TICK_ROOM, last_y = 0;
    for (size_t i = 0; i < p->curve->table.count; i++) {
        const wr_loss loss = p->curve->table.items[i];
        if ((double)loss.slack > p->longest_slack) break;
        const double x = x_of(p, loss.slack), y = y_of(p, share_of(p, loss.lost));
        const wr_label lost = wr_profile_count(loss.lost);
        wr_buffer_printf(p->out,
                         "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\">"
                         "<title>SLACK %s loses %s</title></circle>\n",
                         loss.lost ? "loss" : "safe", x, y,
                         wr_scale_sql(p->profile->scale, loss.slack).text, lost.text);
        if (x - last_x < 8.0 * (double)strlen(lost.text) + 16 && y - last_y < 14) continue;
        wr_buffer_add_text(&p->draft, lost.text);
        add_tick(p, x + 4, y - 7, "start");
        last_x = x;
        last_y = y;
    }
}

// ---- The whole

static void add_trace(picture *p) {
    const wr_profile *profile = p->profile;
    wr_buffer_add_text(&p->draft, "How far rows trail, from the first to the last");
    add_lines(p, "head", TRACE_TOP - 16, LINE_CELLS, 1);
    wr_buffer_printf(p->out, "<path class=\"trace\" d=\"M%d %d", LEFT, TRACE_BOTTOM);
    for (size_t i = 0, count = profile->trace.count; i < count; i++) {
        const double height = wr_profile_trace_at(profile, i, count) * (TRACE_BOTTOM - TRACE_TOP);
        wr_buffer_printf(p->out, "V%.1fH%.1f", TRACE_BOTTOM - height,
                         LEFT + (double)((i + 1) * (RIGHT - LEFT)) / (double)count);
    }
    wr_buffer_printf(p->out, "V%dZ\"/>\n", TRACE_BOTTOM);
    add_rule(p, LEFT, TRACE_BOTTOM, 'H', RIGHT);
    wr_buffer_add_text(&p->draft,
                       wr_scale_brief(profile->scale, profile->disorder.worst_trail).text);
    add_tick(p, LEFT - 8, TRACE_TOP + 4, "end");
    wr_buffer_add_text(&p->draft, "row 1");
    add_tick(p, LEFT, TRACE_BOTTOM + 16, "start");
    wr_buffer_printf(&p->draft, "row %s", wr_profile_count(profile->disorder.rows).text);
    add_tick(p, RIGHT, TRACE_BOTTOM + 16, "end");
}

static void add_heading(picture *p) {
    const wr_profile *profile = p->profile;
    wr_buffer_add_text(p->out, "<title>Disorder of ");
    wr_profile_add_subject(profile, &p->draft);
    add_escaped(p->out, take_draft(p));
    wr_buffer_printf(p->out,
                     "</title>\n%s<rect class=\"card\" x=\".5\" y=\".5\" width=\"%d\" "
                     "height=\"%d\" rx=\"6\"/>\n",
                     style, WIDTH - 1, HEIGHT - 1);
    wr_profile_add_subject(profile, &p->draft);
    add_lines(p, "title", 36, TITLE_CELLS, 1);
    wr_profile_add_verdict(profile, &p->draft);
    if (profile->keys.columns.count && !profile->keys.out_of_order && !profile->keys.rows_past)
        wr_buffer_add_text(&p->draft, " Each key is in order by itself.");
    add_lines(p, "verdict", 60, LINE_CELLS, 2);
    wr_buffer_add_text(&p->draft, "Rows lost");
    if (profile->wild.count)
        wr_buffer_printf(&p->draft, ", with MAX JUMP %s",
                         wr_scale_sql(profile->scale, profile->wild.max_jump).text);
    add_lines(p, "head", CURVE_TOP - 28, LINE_CELLS, 1);
}

void wr_profile_show_svg(const wr_profile *profile, wr_buffer *out) {
    picture p = {.profile = profile, .curve = wr_profile_advised(profile), .out = out};
    wr_buffer_printf(out,
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"weir-profile\" "
                     "role=\"img\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n",
                     WIDTH, HEIGHT, WIDTH, HEIGHT);
    add_heading(&p);
    choose_axes(&p);
    add_grid(&p);
    add_curve(&p);
    add_dots(&p);
    add_trace(&p);
    wr_buffer_add(&p.draft, profile->subject.declaration);
    wr_buffer_add_text(&p.draft, p.draft.size ? ", " : "");
    wr_profile_add_clause(profile, &p.draft);
    add_lines(&p, "code", HEIGHT - 38, CODE_CELLS, 2);
    wr_buffer_add_text(out, "</svg>\n");
    out->failed |= p.draft.failed || p.safe.failed;
    wr_buffer_free(&p.draft);
    wr_buffer_free(&p.safe);
}
