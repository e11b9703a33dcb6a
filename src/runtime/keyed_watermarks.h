// A watermark for each key: WATERMARK FOR t ... PER (keys). A key lives in one partition, so a
// source has one table for them all, and a key outlasts the file that it came in.
#ifndef WR_KEYED_WATERMARKS_H
#define WR_KEYED_WATERMARKS_H

#include "data/punctuation.h"
#include "runtime/watermark.h"
#include "state/table.h"

typedef struct wr_keyed_watermarks wr_keyed_watermarks;

// For `column` of the schema. Borrows that, the spec, `is_read` (keyless.h), and the ledger, which
// may be NULL.
WR_MUST_USE wr_keyed_watermarks *wr_keyed_watermarks_create(wr_schema schema, uint32_t column,
                                                            const wr_watermark_spec *spec,
                                                            const bool *is_read, wr_budget *budget,
                                                            wr_ledger *ledger);
void wr_keyed_watermarks_destroy(wr_keyed_watermarks *keyed); // accepts NULL

// Moves the watermarks past the live rows, as wr_tracker_advance() does, and fills the trail's
// `moves` too.
WR_MUST_USE bool wr_keyed_watermarks_advance(wr_keyed_watermarks *keyed, wr_batch *batch,
                                             wr_trail *trail);

// What the batch's rows before slot `end` have promised, with a pattern for each key that they
// moved; or NULL. It changes nothing, so it need not wait its turn.
WR_MUST_USE wr_batch *wr_keyed_watermarks_patterns(const wr_keyed_watermarks *keyed,
                                                   wr_batch *batch, const wr_trail *trail,
                                                   uint32_t end, wr_pool *pool);

// An entry is `id`, a key and its tracker. Restoring takes one whose id has been read.
void wr_keyed_watermarks_save(wr_keyed_watermarks *keyed, wr_saver *saver, uint8_t kind,
                              uint64_t id);
WR_MUST_USE bool wr_keyed_watermarks_restore(wr_keyed_watermarks *keyed, wr_cursor *entry,
                                             wr_receipt receipt, wr_pool *pool);

#endif
