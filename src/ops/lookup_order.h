// Narrows a key's rows in a table by comparisons: to the nearest one for ASOF, or else to those
// whose ranges could hold a value, as in `s.x BETWEEN t.low AND t.high`.
//
// Beside each place in a key's stretch are the least low from there on and the greatest high up to
// there. Both ascend, so bisection cuts off the rows at either end that cannot match. That leaves
// exactly the matches if the ranges are in order, and loses none if they are not.
#ifndef WR_LOOKUP_ORDER_H
#define WR_LOOKUP_ORDER_H

#include "ops/lookup_pairing.h"

// Whole numbers that sort as the values do, by place in the index's list. Empty if all zeros.
typedef struct {
    WR_ARRAY(wr_i128) lows, highs;
} wr_lookup_order;

static inline bool wr_lookup_has_order(const wr_lookup_spec *spec) {
    return spec->asof || spec->limits[0].comparison || spec->limits[1].comparison;
}

// Takes the next stretch of the list, which it may sort or shorten.
WR_MUST_USE bool wr_lookup_order_add(wr_lookup_order *order, const wr_lookup_spec *spec,
                                     const wr_row_store *rows, uint32_t *list,
                                     wr_candidates *stretch);
void wr_lookup_order_destroy(wr_lookup_order *order, wr_budget *budget);

// Turns the stretch that was found for each live row into its candidates.
void wr_lookup_order_narrow(const wr_lookup_order *order, const wr_lookup_spec *spec,
                            const uint32_t *list, const wr_batch *in, wr_candidates *found);

#endif
