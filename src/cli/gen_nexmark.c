#include "cli/gen_nexmark.h"

#include "cli/gen_kinds.h"
#include "data/print.h"

#include <math.h>

// Events come in cycles: a person, three auctions, and then bids.
enum { CYCLE = 50, AUCTIONS_IN_CYCLE = 3 };

enum {
    FIRST_ID = 1000,
    FIRST_CATEGORY = 10,
    CATEGORIES = 5,
    OPEN_AUCTIONS = 100,
    ACTIVE_PEOPLE = 1000,
    IDS_AHEAD = 10,  // a few events name a person or an auction that is yet to come
    HOT_EVERY = 100, // one id in so many is the hot one until the next
    CHANNELS = 10000,
    PERSON_BYTES = 200,
    AUCTION_BYTES = 500,
    BID_BYTES = 100,
};

const char *const wr_nexmark_names[] = {"person", "auction", "bid", "side_input"};

// Each list ends with NULL.
static const char *const columns[WR_NEXMARK_STREAMS][11] = {
    {"id", "name", "emailAddress", "creditCard", "city", "state", "dateTime", "extra"},
    {"id", "itemName", "description", "initialBid", "reserve", "dateTime", "expires", "seller",
     "category", "extra"},
    {"auction", "bidder", "price", "channel", "url", "dateTime", "extra"},
    {"key", "value"},
};

// ---- A row in the making. No generated text needs escapes, or quotes in CSV.

typedef struct {
    const wr_nexmark *nexmark;
    wr_gen_random random;
    const char *const *column; // the next
    char *at;
    bool started, quoted;
} row;

static wr_gen_random random_for(const wr_nexmark *nexmark, uint64_t number) {
    wr_gen_random mixer = {nexmark->seed ^ (number * 0xD1342543DE82EF95)};
    return (wr_gen_random){wr_gen_next(&mixer)};
}

static row start_row(const wr_nexmark *nexmark, wr_nexmark_stream stream, int64_t number,
                     wr_gen_output *output) {
    return (row){.nexmark = nexmark,
                 .random = random_for(nexmark, (uint64_t)number),
                 .column = columns[stream],
                 .at = wr_gen_row_start(output)};
}

static void put(row *r, const char *text) {
    r->at = stpcpy(r->at, text);
}

static void start_value(row *r, bool quoted) {
    if (r->nexmark->jsonl) {
        put(r, !r->started ? "{\"" : r->quoted ? "\",\"" : ",\"");
        put(r, *r->column);
        put(r, quoted ? "\":\"" : "\":");
    } else if (r->started) {
        *r->at++ = ',';
    }
    r->column++;
    r->started = true;
    r->quoted = quoted;
}

static void end_row(row *r, wr_gen_output *output) {
    put(r, !r->nexmark->jsonl ? "\n" : r->quoted ? "\"}\n" : "}\n");
    wr_gen_row_end(output, r->at);
}

static int64_t pick(row *r, int64_t count) {
    return wr_gen_between(&r->random, 0, count - 1);
}

static void add_number(row *r, int64_t value) {
    start_value(r, false);
    r->at = wr_print_bigint(r->at, value);
}

static void add_text(row *r, const char *text) {
    start_value(r, true);
    put(r, text);
}

// In milliseconds, with a space and no zone: the form that other engines read too.
static void add_time(row *r, int64_t time_us) {
    start_value(r, true);
    const int64_t time_ms = wr_floor_div(WR_MIN(time_us, WR_TIMESTAMP_MAX), 1000);
    char *end = wr_print_timestamp(r->at, time_ms * 1000);
    r->at[sizeof "2024-03-01" - 1] = ' ';
    r->at = end - 1;
}

static void put_letters(row *r, wr_gen_random *random, int64_t count) {
    const int64_t from = wr_gen_between(random, 0, WR_NEXMARK_FILLER - count);
    memcpy(r->at, r->nexmark->filler + from, (size_t)count);
    r->at += count;
}

// Returns how many characters it wrote: from 3 to one less than `limit`.
static int64_t put_words(row *r, wr_gen_random *random, int64_t limit, char space) {
    const int64_t count = wr_gen_between(random, 3, limit - 1);
    char *start = r->at;
    put_letters(r, random, count);
    for (int64_t at = wr_gen_between(random, 1, 24); at < count - 1;
         at += wr_gen_between(random, 2, 24))
        start[at] = space;
    return count;
}

// Pads an event to its usual size, give or take a fifth of the padding.
static void add_padding(row *r, int64_t size) {
    start_value(r, true);
    put_letters(r, &r->random, wr_gen_between(&r->random, size - size / 5, size + size / 5));
}

// ---- Values

// In cents, spread evenly over the six decades from one dollar. Products and square roots are
// exact to the last bit on every CPU, which pow() is not.
static int64_t pick_price(row *r) {
    uint64_t bits = wr_gen_next(&r->random);
    double price = 100;
    for (size_t i = 0; i < WR_COUNT(r->nexmark->price_factors); i++, bits >>= 1)
        price *= bits & 1 ? r->nexmark->price_factors[i] : 1;
    return llround(price);
}

// Three times in four it is the hot one, which is `hot_offset` into its hundred.
static int64_t pick_person(row *r, int64_t latest, int64_t hot_offset) {
    if (pick(r, 4)) return FIRST_ID + latest / HOT_EVERY * HOT_EVERY + hot_offset;
    const int64_t least = WR_MAX(latest + 1 - ACTIVE_PEOPLE, 0);
    return FIRST_ID + wr_gen_between(&r->random, least, latest + IDS_AHEAD);
}

static int64_t pick_auction(row *r, int64_t latest) {
    if (pick(r, 2)) return FIRST_ID + latest / HOT_EVERY * HOT_EVERY;
    const int64_t least = WR_MAX(latest - OPEN_AUCTIONS, 0);
    return FIRST_ID + wr_gen_between(&r->random, least, latest + IDS_AHEAD);
}

#define PICK_FROM(r, list) ((list)[pick((r), WR_COUNT(list))])

static void add_person(row *r, int64_t cycle, int64_t time_us) {
    static const char *const given[] = {"Ada",  "Bram", "Cleo", "Dev",  "Edda", "Farid",
                                        "Gwen", "Hugo", "Ines", "Joon", "Kaia"};
    static const char *const family[] = {"Alder", "Birch", "Cedar",  "Hazel", "Larch",
                                         "Maple", "Rowan", "Spruce", "Willow"};
    static const char *const places[][2] = {
        {"Phoenix", "AZ"}, {"Tucson", "AZ"},  {"Fresno", "CA"},   {"Oakland", "CA"},
        {"Boise", "ID"},   {"Nampa", "ID"},   {"Portland", "OR"}, {"Salem", "OR"},
        {"Seattle", "WA"}, {"Spokane", "WA"}, {"Casper", "WY"},   {"Cheyenne", "WY"}};
    add_number(r, FIRST_ID + cycle);
    add_text(r, PICK_FROM(r, given));
    put(r, " ");
    put(r, PICK_FROM(r, family));
    start_value(r, true);
    put_words(r, &r->random, 7, '.');
    put(r, "@example.com");
    start_value(r, true);
    for (int at = 0; at < 19; at++) *r->at++ = (char)(at % 5 == 4 ? ' ' : '0' + pick(r, 10));
    const char *const *place = PICK_FROM(r, places);
    add_text(r, place[0]);
    add_text(r, place[1]);
    add_time(r, time_us);
    add_padding(r, PERSON_BYTES - 64);
}

static void add_auction(row *r, int64_t cycle, int64_t number, int64_t time_us) {
    add_number(r, FIRST_ID + number);
    start_value(r, true);
    int64_t size = put_words(r, &r->random, 20, ' ');
    start_value(r, true);
    size += put_words(r, &r->random, 100, ' ');
    const int64_t initial_bid = pick_price(r);
    add_number(r, initial_bid);
    add_number(r, initial_bid + pick_price(r));
    add_time(r, time_us);
    add_time(r, time_us + 1000 * (1 + pick(r, r->nexmark->longest_auction_ms)));
    add_number(r, pick_person(r, cycle, 0));
    add_number(r, FIRST_CATEGORY + pick(r, CATEGORIES));
    add_padding(r, AUCTION_BYTES - 48 - size);
}

// Half the bids come through four big channels. A channel has one address, and nine in ten of the
// small ones name themselves in it.
static void add_channel(row *r) {
    static const char *const big[] = {"Apple", "Google", "Facebook", "Baidu"};
    const bool is_big = pick(r, 2);
    const int64_t number = pick(r, is_big ? (int64_t)WR_COUNT(big) : CHANNELS);
    add_text(r, is_big ? big[number] : "channel-");
    if (!is_big) r->at = wr_print_bigint(r->at, number);

    wr_gen_random own = random_for(r->nexmark, ~(uint64_t)(2 * number + is_big));
    add_text(r, "https://www.example.com/");
    for (int folder = 0; folder < 3; folder++) {
        put_words(r, &own, 5, '_');
        put(r, "/");
    }
    put(r, "item.htm?query=1");
    if (is_big || wr_gen_between(&own, 0, 9) == 0) return;
    put(r, "&channel_id=");
    r->at = wr_print_bigint(r->at, wr_gen_between(&own, 0, INT32_MAX));
}

static void add_bid(row *r, int64_t cycle, int64_t time_us) {
    add_number(r, pick_auction(r, (cycle + 1) * AUCTIONS_IN_CYCLE - 1));
    add_number(r, pick_person(r, cycle, 1));
    add_number(r, pick_price(r));
    add_channel(r);
    add_time(r, time_us);
    add_padding(r, BID_BYTES - 32);
}

// ---- The streams

void wr_nexmark_init(wr_nexmark *nexmark, uint64_t seed, double events_per_second, bool jsonl) {
    // On average, an auction lasts until OPEN_AUCTIONS more have opened.
    const double usual_ms = 1000.0 * OPEN_AUCTIONS * CYCLE / AUCTIONS_IN_CYCLE / events_per_second;
    *nexmark = (wr_nexmark){
        .seed = seed, .longest_auction_ms = WR_MAX((int64_t)(2 * usual_ms), 1), .jsonl = jsonl};
    double factor = 1e6;
    for (size_t i = 0; i < WR_COUNT(nexmark->price_factors); i++)
        nexmark->price_factors[i] = factor = sqrt(factor);
    wr_gen_random random = {seed};
    for (size_t i = 0; i < WR_NEXMARK_FILLER; i++)
        nexmark->filler[i] = (char)wr_gen_between(&random, 'a', 'z');
}

wr_nexmark_stream wr_nexmark_stream_of(int64_t event) {
    const int64_t place = event % CYCLE;
    return place == 0                   ? WR_NEXMARK_PERSON
           : place <= AUCTIONS_IN_CYCLE ? WR_NEXMARK_AUCTION
                                        : WR_NEXMARK_BID;
}

void wr_nexmark_write_header(const wr_nexmark *nexmark, wr_nexmark_stream stream,
                             wr_gen_output *output) {
    if (nexmark->jsonl) return;
    row r = start_row(nexmark, stream, 0, output);
    while (*r.column) add_text(&r, *r.column);
    end_row(&r, output);
}

void wr_nexmark_write_event(const wr_nexmark *nexmark, int64_t event, int64_t time_us,
                            wr_gen_output *output) {
    const wr_nexmark_stream stream = wr_nexmark_stream_of(event);
    const int64_t cycle = event / CYCLE;
    row r = start_row(nexmark, stream, event, output);
    if (stream == WR_NEXMARK_PERSON) {
        add_person(&r, cycle, time_us);
    } else if (stream == WR_NEXMARK_AUCTION) {
        add_auction(&r, cycle, cycle * AUCTIONS_IN_CYCLE + event % CYCLE - 1, time_us);
    } else {
        add_bid(&r, cycle, time_us);
    }
    end_row(&r, output);
}

void wr_nexmark_write_side_row(const wr_nexmark *nexmark, int64_t key, wr_gen_output *output) {
    row r = start_row(nexmark, WR_NEXMARK_SIDE_INPUT, key, output);
    add_number(&r, key);
    add_text(&r, "lot-");
    r.at = wr_print_bigint(r.at, key);
    end_row(&r, output);
}
