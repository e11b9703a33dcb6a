// The people, auctions and bids of the Nexmark benchmark, in its proportions, sizes and skew. An
// event's values follow from the seed and its number alone, so the three streams agree even when
// they are made by separate runs.
#ifndef WR_CLI_GEN_NEXMARK_H
#define WR_CLI_GEN_NEXMARK_H

#include "cli/gen_output.h"

typedef enum {
    WR_NEXMARK_PERSON,
    WR_NEXMARK_AUCTION,
    WR_NEXMARK_BID,
    WR_NEXMARK_SIDE_INPUT, // a table, and no event
    WR_NEXMARK_STREAMS
} wr_nexmark_stream;

enum { WR_NEXMARK_SIDE_ROWS = 10000, WR_NEXMARK_FILLER = 16 * 1024 };

extern const char *const wr_nexmark_names[WR_NEXMARK_STREAMS];

typedef struct {
    uint64_t seed;
    int64_t longest_auction_ms;
    bool jsonl;
    double price_factors[24];
    char filler[WR_NEXMARK_FILLER];
} wr_nexmark;

void wr_nexmark_init(wr_nexmark *nexmark, uint64_t seed, double events_per_second, bool jsonl);

wr_nexmark_stream wr_nexmark_stream_of(int64_t event);

void wr_nexmark_write_header(const wr_nexmark *nexmark, wr_nexmark_stream stream,
                             wr_gen_output *output);
void wr_nexmark_write_event(const wr_nexmark *nexmark, int64_t event, int64_t time_us,
                            wr_gen_output *output);
void wr_nexmark_write_side_row(const wr_nexmark *nexmark, int64_t key, wr_gen_output *output);

#endif
