// What the values of one column show of how it spells numbers or times. They vote, so that one
// wrong value does not decide for all the rest.
#ifndef WR_EVIDENCE_H
#define WR_EVIDENCE_H

#include "format/number_spelling.h"
#include "format/time_spelling.h"

typedef struct {
    uint32_t votes[4];
    uint32_t leader; // of equals, the first to get there
    uint32_t total;
} wr_ballot;

// Start from {0}.
typedef struct {
    uint32_t value_count;
    uint32_t two_way_count; // values such as 1,234 and 03/04/2024
    wr_ballot reading;      // of those: by wr_decimal_mark or by wr_date_order

    unsigned looks; // of numbers

    // Of times.
    wr_ballot unit; // from seconds down
    uint32_t text_count, written_count, matched_count;
    uint32_t lookalike_count; // numbers that may be no epoch times: 45352 and 2024030112
    bool has_large_number, needs_order, has_short_year;

    // Of times that have no year, as the option `year` places them.
    uint32_t yearless_count;
    int64_t first_time, last_time;
    int32_t better_start_month; // if they jump back, as at New Year; else 0
} wr_evidence;

// These take a value that is not NULL, and say whether it could be read in two ways.
bool wr_evidence_add_number(wr_evidence *evidence, wr_str text);
bool wr_evidence_add_time(wr_evidence *evidence, const wr_time_rules *rules, wr_kind kind,
                          wr_str text);

// Whether more values would not change the votes.
bool wr_evidence_suffices(const wr_evidence *evidence, wr_kind kind);

// The looks of the numbers, with only the decimal mark that most of them show.
unsigned wr_evidence_number_looks(const wr_evidence *evidence);

// Settles all but the order. There is at least one value.
void wr_evidence_settle_times(const wr_evidence *evidence, const wr_time_rules *rules,
                              wr_time_spelling *spelling);

#endif
