// What the user is told of refused rows: the first at once, then now and again, then the totals.
#include "runtime/rejects.h"

#include <stdio.h>

static const int64_t warning_interval_us = 10 * WR_US_PER_SECOND;

typedef struct {
    char text[256];
} phrase;

static uint64_t total_of(const wr_rejects *rejects) {
    uint64_t total = 0;
    for (int reason = 0; reason < WR_REASON_COUNT; reason++) total += rejects->counts[reason];
    return total;
}

// "3 rows (2 late, 1 malformed)"
static phrase count_by_reason(const wr_rejects *rejects) {
    phrase out;
    const uint64_t total = total_of(rejects);
    int size =
        snprintf(out.text, sizeof out.text, "%" PRIu64 " row%s", total, total == 1 ? "" : "s");
    const char *separator = " (";
    for (int reason = 0; reason < WR_REASON_COUNT; reason++) {
        if (!rejects->counts[reason]) continue;
        size += snprintf(out.text + size, sizeof out.text - (size_t)size, "%s%" PRIu64 " %s",
                         separator, rejects->counts[reason], wr_reason_name(reason));
        separator = ", ";
    }
    (void)snprintf(out.text + size, sizeof out.text - (size_t)size, ")");
    return out;
}

void wr_rejects_warn(wr_network *network) {
    wr_rejects *rejects = &network->rejects;
    if (!rejects->has_example) return;
    const int64_t now_us = wr_network_clock_us(network);
    if (rejects->warned && now_us - rejects->warned_at_us < warning_interval_us) return;
    const wr_error *example = &rejects->example;
    const char *reason = wr_reason_name(rejects->example_reason);
    if (rejects->warned) {
        WR_NETWORK_WARN(network, "Refused %s so far. A recent one (%s): %s: %s.",
                        count_by_reason(rejects).text, reason, example->where, example->message);
    } else {
        WR_NETWORK_WARN(network, "Refused a row (%s): %s: %s.%s%s", reason, example->where,
                        example->message, example->hint[0] ? " " : "", example->hint);
    }
    rejects->warned = true;
    rejects->warned_at_us = now_us;
    rejects->has_example = false;
}

// Rounded up to a unit that leaves two or three digits, and spelled as SLACK takes it.
static phrase slack_name(wr_kind kind, int64_t ticks) {
    static const struct {
        int64_t micros, from;
        const char *name;
    } units[] = {{WR_US_PER_DAY, 10, "DAY"},      {WR_US_PER_HOUR, 3, "HOUR"},
                 {WR_US_PER_MINUTE, 3, "MINUTE"}, {WR_US_PER_SECOND, 1, "SECOND"},
                 {1000, 1, "MILLISECOND"},        {1, 0, "MICROSECOND"}};
    const char *unit = kind == WR_DATE ? "DAY" : "";
    for (size_t i = 0; kind == WR_TIMESTAMP && !*unit && i < WR_COUNT(units); i++) {
        if (ticks / units[i].micros < units[i].from) continue;
        ticks = ticks / units[i].micros + (ticks % units[i].micros != 0);
        unit = units[i].name;
    }
    phrase out;
    (void)snprintf(out.text, sizeof out.text, "%" PRId64 "%s%s%s", ticks, *unit ? " " : "", unit,
                   *unit && ticks != 1 ? "S" : "");
    return out;
}

// The counts are the whole job's. They are no warning if earlier runs have refused them all.
void wr_rejects_sum_up(wr_network *network) {
    const wr_rejects *rejects = &network->rejects;
    wr_rejects_warn(network);
    if (!total_of(rejects)) return;
    const bool all_are_new = rejects->refused_in_run == total_of(rejects);
    wr_buffer advice = {.budget = wr_network_budget(network)};
    if (!all_are_new)
        wr_buffer_printf(&advice, " This run refused %" PRIu64 " of them.",
                         rejects->refused_in_run);
    bool reads_database = false; // which has no file of rejects
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_source *source = network->nodes.items[i]->source;
        if (source && source->input && source->input->options.supply) reads_database = true;
        for (uint32_t m = 0; source && m < source->all_mark_count; m++) {
            const wr_mark *mark = &source->marks[m];
            const wr_field *field = &source->node->plan.schema.fields[mark->column];
            if (mark->slack_needed < 0 || mark->spec->takes_punctuations) continue;
            wr_buffer_printf(&advice, " SLACK %s on %s would have kept the late ones.",
                             slack_name(field->type.kind, mark->slack_needed).text,
                             wr_quote(field->name).text);
        }
    }
    if (rejects->file.closed_downstream) {
        wr_buffer_add_text(&advice, " Not all of them could be written to the rejects.");
    } else if (network->config.rejects_path) {
        wr_buffer_printf(&advice, all_are_new ? " They are in %s." : " See %s.",
                         wr_quote(wr_str_of(network->config.rejects_path)).text);
    } else if (!reads_database) {
        wr_buffer_add_text(&advice, " To keep refused rows, add --rejects FILE.");
    }
    const char *text = wr_buffer_text(&advice);
    wr_notify(network->config.connect, rejects->refused_in_run ? WR_WARNING : WR_NOTE,
              "Refused %s in all.%s", count_by_reason(rejects).text, text ? text : "");
    wr_buffer_free(&advice);
}
