// A source that an extension or a supply reads. It is a pushed input, which fills itself when it is
// empty.
//
// A checkpoint may come in the middle of the rows that were pulled. So it holds the reader's
// position from before them, and how many to pass over from there.
#ifndef WR_PULLER_H
#define WR_PULLER_H

#include "connect/supply.h"
#include "state/entries.h"

typedef struct wr_puller wr_puller;

// Whether the name is kept for one of Weir's own.
bool wr_connector_is_built_in(wr_str name);

// Gives an option of WITH to options->connector, or refuses it.
WR_MUST_USE wr_status wr_puller_set_option(wr_connect_options *options, wr_str name, wr_str value,
                                           wr_arena *arena, wr_error *err);

const char *wr_connector_name(const wr_connect_options *options);

// Of a connector or a supply.
bool wr_connector_is_endless(const wr_connect_options *options);

// Gives the input its puller, which borrows the columns and calls nothing yet.
WR_MUST_USE wr_status wr_puller_create(wr_input *input, wr_schema columns, uint32_t batch_rows,
                                       wr_error *err);
void wr_puller_destroy(wr_puller *puller); // accepts NULL

// Takes its entry, before it is opened. False means that memory ran out.
WR_MUST_USE bool wr_puller_restore(wr_puller *puller, wr_cursor *in, wr_receipt receipt);
bool wr_puller_has_position(const wr_puller *puller);

// See wr_supply_request for the two that it borrows.
WR_MUST_USE wr_status wr_puller_open(wr_puller *puller, wr_schema named, const bool *is_wanted,
                                     wr_error *err);

// Tells a supply that nothing more will be read. Repeatable.
void wr_puller_retire(wr_puller *puller);

// For a supply's `read`: rows that are all live, or a punctuation. Releases the batch.
WR_MUST_USE wr_status wr_puller_take(wr_puller *puller, wr_batch *batch, wr_error *err);

// Reads more, unless rows are still waiting in the input.
WR_MUST_USE wr_status wr_puller_pull(wr_puller *puller, wr_error *err);

// How long to wait before pulling again, or INT64_MAX after the end or until it is woken.
int64_t wr_puller_pause_us(const wr_puller *puller);

WR_MUST_USE wr_status wr_puller_save(wr_puller *puller, wr_saver *saver, uint8_t kind,
                                     wr_ledger *ledger, wr_error *err);

#endif
