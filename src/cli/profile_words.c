#include "cli/profile_show.h"

#include <stdio.h>

wr_label wr_profile_count(uint64_t count) {
    char digits[WR_PRINT_MAX];
    const int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    wr_label label;
    char *out = label.text;
    for (int i = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0) *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return label;
}

wr_label wr_profile_share(uint64_t part, uint64_t whole) {
    const double percent = 100 * (double)part / (double)whole;
    if (part && percent < 0.001) return (wr_label){"<0.001%"};
    if (part < whole && percent > 99.9) return (wr_label){">99.9%"};
    const int decimals = part == 0 || part == whole ? 0 : 1 + (percent < 1) + (percent < 0.1);
    wr_label label;
    (void)snprintf(label.text, sizeof label.text, "%.*f%%", decimals, percent);
    return label;
}

void wr_profile_add_subject(const wr_profile *profile, wr_buffer *out) {
    wr_buffer_add(out, profile->subject.path);
    wr_buffer_add_text(out, ", by ");
    wr_buffer_add(out, profile->subject.name);
}

void wr_profile_add_trails(wr_scale scale, const wr_disorder *disorder, wr_buffer *out) {
    const bool one = disorder->behind == 1;
    wr_buffer_printf(out, "%s %s (%s) %s an earlier one, by up to %s and %s%s %s.",
                     wr_profile_count(disorder->behind).text, one ? "row" : "rows",
                     wr_profile_share(disorder->behind, disorder->rows).text,
                     one ? "trails" : "trail", wr_scale_brief(scale, disorder->worst_trail).text,
                     disorder->deeper ? "at least " : "",
                     wr_profile_count((uint64_t)disorder->worst_depth).text,
                     disorder->worst_depth == 1 ? "row" : "rows");
}

void wr_profile_add_verdict(const wr_profile *profile, wr_buffer *out) {
    static const char *const shapes[WR_SHAPE_COUNT] = {
        [WR_SHAPE_IN_ORDER] = "In order",
        [WR_SHAPE_BAND] = "Band disorder",
        [WR_SHAPE_BLOCK_SORTED] = "Block-sorted",
        [WR_SHAPE_REVERSED] = "Reversed",
    };
    const wr_disorder *disorder = &profile->disorder;
    const uint64_t jumps = profile->wild.count;
    wr_buffer_add_text(out, shapes[disorder->shape]);
    if (disorder->shape == WR_SHAPE_BLOCK_SORTED) {
        wr_buffer_printf(out, ", in %s sorted runs",
                         wr_profile_count(disorder->steps_back - jumps + profile->files).text);
    }
    if (jumps) {
        wr_buffer_printf(out, ", apart from %s wild jump%s ahead", wr_profile_count(jumps).text,
                         jumps == 1 ? "" : "s");
    }
    wr_buffer_add_text(out, ": ");
    if (disorder->behind) {
        wr_profile_add_trails(profile->scale, disorder, out);
    } else {
        wr_buffer_printf(out, "no row trails an earlier one%s.",
                         profile->files > 1 ? " of its file" : "");
    }
}

void wr_profile_add_clause(const wr_profile *profile, wr_buffer *out) {
    const int64_t slack = wr_profile_advised(profile)->enough.slack;
    wr_buffer_add_text(out, "WATERMARK FOR ");
    wr_buffer_add(out, profile->subject.column);
    wr_buffer_printf(out, " SLACK %s", wr_scale_sql(profile->scale, slack).text);
    if (profile->wild.count)
        wr_buffer_printf(out, " MAX JUMP %s",
                         wr_scale_sql(profile->scale, profile->wild.max_jump).text);
}

int64_t wr_profile_delay_of_rows(const wr_profile *profile, int64_t rows) {
    const bool reversed = profile->disorder.shape == WR_SHAPE_REVERSED;
    const int64_t span = reversed ? profile->disorder.worst_trail : profile->advance;
    return (int64_t)((wr_i128)span * WR_MIN((uint64_t)rows, profile->disorder.rows) /
                     profile->disorder.rows);
}

double wr_profile_trace_at(const wr_profile *profile, size_t part, size_t count) {
    const size_t first = part * profile->trace.count / count;
    const size_t end = WR_MAX((part + 1) * profile->trace.count / count, first + 1);
    int64_t worst = 0;
    for (size_t i = first; i < end; i++) worst = WR_MAX(worst, profile->trace.items[i]);
    return worst ? (double)worst / (double)profile->disorder.worst_trail : 0;
}
