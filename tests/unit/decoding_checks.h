// Assertions that hold however the input is cut, with the least room, and when memory runs out.
#ifndef WR_TESTS_DECODING_CHECKS_H
#define WR_TESTS_DECODING_CHECKS_H

#include "check.h"
#include "decoding.h"

#include <stdio.h>

#define PIPE(...) ((decoding_plan){.is_file = false, __VA_ARGS__})
#define STORED(...) ((decoding_plan){.is_file = true, __VA_ARGS__})

static inline void check_every_cut(decoding_plan plan, wr_str input, const decoded *whole) {
    plan.room = WR_DECODING_ROOM_MIN;
    for (plan.first_cut = 0; plan.first_cut <= input.size; plan.first_cut++) {
        plan.step_size = !plan.first_cut; // first a byte at a time, and then each single cut
        decoded cut = decode(&plan, input);
        if (!decoded_alike(whole, &cut)) fail_msg("it differs when cut at %zu", plan.first_cut);
        wr_buffer_free(&cut.text);
    }
}

static inline void check_every_allocation(decoding_plan plan, wr_str input, const decoded *whole) {
    for (bool refused = true; refused;) {
        plan.failing_allocation++;
        decoded result = decode(&plan, input);
        refused = !decoded_alike(whole, &result);
        if (refused) assert_int_equal(result.status, WR_NO_MEMORY);
        wr_buffer_free(&result.text);
    }
}

// `fault` is a part of "message; place; hint", or NULL if there is to be none.
static inline wr_decoder_facts check_outcome(decoding_plan plan, wr_str input, wr_str text,
                                             const char *fault) {
    decoded whole = decode(&plan, input);
    char said[sizeof whole.err];
    (void)snprintf(said, sizeof said, "%s; %s; %s", whole.err.message, whole.err.where,
                   whole.err.hint);
    if (fault ? !strstr(said, fault) : whole.status != WR_OK)
        fail_msg("%s gives: %s", wr_quote(input).text, said);
    assert_int_equal(whole.status, fault ? WR_BAD_ROW : WR_OK);
    if (!wr_str_equal(wr_buffer_str(&whole.text), text))
        fail_msg("%s gives %s", wr_quote(input).text, wr_quote(wr_buffer_str(&whole.text)).text);
    check_every_cut(plan, input, &whole);
    check_every_allocation(plan, input, &whole);
    wr_buffer_free(&whole.text);
    return whole.facts;
}

// These take string literals.
#define GIVES(plan, input, text) check_outcome(plan, WR_STR(input), WR_STR(text), NULL)
#define KEEPS(plan, input) GIVES(plan, input, input)
#define FAILS(plan, input, text, fault) check_outcome(plan, WR_STR(input), WR_STR(text), fault)

#endif
