#include "format/evidence.h"

#include "data/parse.h"
#include "format/look.h"

#include <math.h>

enum { VOTES_WANTED = 25 };

static void vote(wr_ballot *ballot, uint32_t choice) {
    if (ballot->total == VOTES_WANTED) return;
    if (++ballot->votes[choice] > ballot->votes[ballot->leader]) ballot->leader = choice;
    ballot->total++;
}

bool wr_evidence_add_number(wr_evidence *evidence, wr_str text) {
    unsigned looks = wr_number_looks(text);
    evidence->looks |= looks;
    evidence->value_count += looks != 0;
    if (looks & WR_SHOWS_MARK)
        vote(&evidence->reading, looks & WR_SHOWS_POINT ? WR_POINT : WR_COMMA);
    bool lone = looks & (WR_LOOKS_LONE_POINT | WR_LOOKS_LONE_COMMA);
    evidence->two_way_count += lone;
    return lone;
}

unsigned wr_evidence_number_looks(const wr_evidence *evidence) {
    unsigned outvoted = evidence->reading.leader == WR_POINT ? WR_SHOWS_COMMA : WR_SHOWS_POINT;
    return evidence->looks & ~outvoted;
}

// 20240301 or 20240301120000, as opposed to a moment in 1970 or in the 27th century.
static bool is_compact_date(wr_str text) {
    return (text.size == 8 || text.size == 12 || text.size == 14) &&
           wr_number_starts_with_date(text);
}

static bool add_epoch(wr_evidence *evidence, wr_str text, double number) {
    if (number == 0 || !(fabs(number) < 1e21)) return false; // zero is the same in every unit
    const bool lookalike = wr_is_likely_serial(number) || wr_number_is_date_and_hour(text);
    number = fabs(number);
    // Each unit takes the times from 1973 to the year 5138.
    vote(&evidence->unit, (number >= 1e11) + (number >= 1e14) + (number >= 1e17));
    evidence->has_large_number |= number >= 1e9 && !lookalike;
    evidence->lookalike_count += lookalike;
    evidence->value_count++;
    return lookalike;
}

static void add_yearless(wr_evidence *evidence, const wr_time_rules *rules, wr_str text) {
    const int64_t disorder_max_us = 31 * WR_US_PER_DAY;
    int64_t time;
    if (wr_time_read(rules, &(wr_time_spelling){0}, WR_TIMESTAMP, text, &time) != WR_TIME_READ)
        return;
    if (rules->zone) time = wr_zone_to_wall(rules->zone, time);
    if (!evidence->yearless_count++) evidence->first_time = evidence->last_time = time;
    if (time < evidence->last_time - disorder_max_us && !evidence->better_start_month) {
        // A row from after New Year may come first, if the rows are a little out of order.
        const bool first_is_old = time < evidence->first_time - disorder_max_us;
        const int64_t start = first_is_old ? evidence->first_time : evidence->last_time;
        evidence->better_start_month = wr_civil_from_days(wr_floor_div(start, WR_US_PER_DAY)).month;
    }
    evidence->last_time = time;
}

static bool add_written_time(wr_evidence *evidence, const wr_written_time *time) {
    wr_date_order shown = wr_time_shown_order(time);
    if (shown) vote(&evidence->reading, shown);
    evidence->written_count++;
    evidence->needs_order |= time->mark != 0;
    evidence->has_short_year |= time->short_year;
    wr_civil date;
    bool two_ways = wr_time_choose_date(time, WR_ORDER_UNKNOWN, &date) == WR_TIME_TWO_WAYS;
    evidence->two_way_count += two_ways;
    return two_ways;
}

bool wr_evidence_add_time(wr_evidence *evidence, const wr_time_rules *rules, wr_kind kind,
                          wr_str text) {
    wr_plain_number room;
    wr_written_time written;
    double number;
    int64_t time;
    bool two_ways = false;
    if (wr_time_matches_pattern(rules, text)) {
        evidence->matched_count++;
        if (!rules->has_year) add_yearless(evidence, rules, text);
    } else if (wr_parse_double(wr_time_as_number(text, &room), &number)) {
        if (!is_compact_date(text))
            return kind == WR_TIMESTAMP && add_epoch(evidence, text, number);
    } else if (!wr_parse_timestamp(text, NULL, &time)) {
        if (!wr_parse_written_time(text, &written)) return false;
        two_ways = add_written_time(evidence, &written);
        if (!written.mark && !written.dates[WR_ORDER_UNKNOWN].year)
            add_yearless(evidence, rules, text);
    }
    evidence->text_count++;
    evidence->value_count++;
    return two_ways;
}

bool wr_evidence_suffices(const wr_evidence *evidence, wr_kind kind) {
    if (evidence->reading.total == VOTES_WANTED) return true;
    return (kind == WR_DATE || kind == WR_TIMESTAMP) && evidence->value_count >= VOTES_WANTED &&
           !evidence->needs_order && !evidence->yearless_count;
}

void wr_evidence_settle_times(const wr_evidence *evidence, const wr_time_rules *rules,
                              wr_time_spelling *spelling) {
    // ISO 8601 must not stand in for a pattern that puts the day between the year and the month.
    spelling->by_pattern = evidence->matched_count || rules->contradicts_iso;
    spelling->is_written = evidence->written_count * 2 > evidence->value_count;
    // Among times in text, a number is a mistake unless it is clearly a recent time.
    if (spelling->unit_is_open && (!evidence->text_count || evidence->has_large_number))
        spelling->epoch_unit_ns = (int64_t)wr_powers_of_ten[9 - 3 * evidence->unit.leader];
    spelling->unit_is_open = false;
}
