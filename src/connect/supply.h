// Rows that come as batches from elsewhere in the library: what a database stores. A puller reads
// one, on the thread that steps the query.
#ifndef WR_SUPPLY_H
#define WR_SUPPLY_H

#include "base/buffer.h"
#include "connect/input.h"

typedef enum {
    WR_SUPPLY_HAS_MORE,
    WR_SUPPLY_WAITS, // and wakes the input's waker when it has more
    WR_SUPPLY_HAS_ENDED,
} wr_supply_state;

typedef struct {
    wr_input *input;
    struct wr_puller *puller;
    wr_schema columns;
    wr_schema named;        // that punctuations may name; none if it takes no punctuations
    const bool *is_wanted;  // for each; the others may be NULL
    const wr_str *position; // what `save` wrote in an earlier run, or NULL
} wr_supply_request;

// The rows of a stream that came before the first that a query reads. {0} if there were none.
typedef struct {
    uint64_t rows;
    int64_t arrival_us; // none arrived later
    int64_t time;       // nor had a later value in the stream's time column; INT64_MIN if unknown
} wr_missed;

typedef struct wr_supply wr_supply;

typedef struct {
    // What the request points to lasts as long as the reading, but for the position.
    wr_status (*open)(wr_supply *self, const wr_supply_request *request, wr_error *err);

    // Gives a few batches to wr_puller_take(), and never waits. From a saved position it gives the
    // same rows again, though perhaps cut otherwise.
    wr_status (*read)(wr_supply *self, wr_supply_state *state, wr_error *err);

    // Writes the position of the next row, when all that it has given has been taken.
    void (*save)(wr_supply *self, wr_buffer *out);

    void (*close)(wr_supply *self); // nothing more will be read
} wr_supply_class;

// Of a table that changes while joins look it up. They reload it by opening its supply again.
typedef struct wr_table_watch {
    void (*look)(struct wr_table_watch *self); // sets `is_stale` unless it is the latest version
    bool is_refused;                           // by the planner, for a join that cannot reload it
    bool is_heeded;                            // a network reloads it
    bool is_stale; // until that is done, which is once every batch that was supplied has been read
} wr_table_watch;

struct wr_supply {
    const wr_supply_class *methods;
    uint64_t identity;       // in checkpoints
    const char *description; // for a plan: "reads the stream's log"
    bool is_endless;
    wr_table_watch *watch; // or NULL

    int64_t clock_us; // no row that it has yet to give arrived before this
    wr_missed missed; // set before planning, and the same in every run
};

#endif
