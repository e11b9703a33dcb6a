// State as a checkpoint holds it: a set of entries, each some bytes that say what one small part of
// the state means, such as a group, a session or a stored row. They name no id, handle or lane, so
// they can be restored on any number of threads, and into containers that a later version lays out
// in another way.
//
// An entry never changes. Saving one yields a receipt; when what it stands for changes or goes, its
// owner drops the receipt in a ledger, and saves a new entry if need be. So a checkpoint costs what
// has changed, and a restore sees each entry that is left exactly once.
#ifndef WR_ENTRIES_H
#define WR_ENTRIES_H

#include "base/codec.h"

// A block's number, then the entry's place in it. 0 names none.
typedef uint64_t wr_receipt;

enum { WR_ENTRY_INDEX_BITS = 11, WR_BLOCK_ENTRIES_MAX = 1 << WR_ENTRY_INDEX_BITS };

// The receipts that have been dropped since the last checkpoint. Start with {.budget = budget}.
typedef struct {
    wr_budget *budget;
    WR_ARRAY(wr_receipt) dropped;
    bool failed;    // for want of memory, and so will the next checkpoint
    bool is_closed; // all its owner's entries are going, so none need be listed
} wr_ledger;

// With a receipt of 0, the ledger may be NULL.
static inline void wr_ledger_drop(wr_ledger *ledger, wr_receipt receipt) {
    if (receipt && !ledger->is_closed && !WR_ARRAY_PUSH(ledger->budget, &ledger->dropped, receipt))
        ledger->failed = true;
}

// Entries of one kind. Each is its key group in a byte, and then its bytes as wr_put_bytes() has
// them.
typedef struct {
    uint64_t number; // from 1, rising, and never used again in its folder
    uint32_t count;
    uint8_t kind, least_group, greatest_group;
    wr_buffer bytes;
} wr_entry_block;

// Gathers entries into blocks. A change of kind starts a block, so save one kind at a time.
typedef struct wr_saver {
    uint64_t (*number_block)(struct wr_saver *saver);
    bool (*ship)(struct wr_saver *saver, wr_entry_block *block); // takes its bytes, even in failing

    wr_buffer summary; // the little that belongs to no key, which is saved afresh each time
    wr_entry_block block;
    size_t entry_at;
    bool failed;
} wr_saver;

// The caller writes the entry to the buffer, and then ends it. Kinds are the owner's to number.
wr_buffer *wr_entry_begin(wr_saver *saver, uint8_t kind, uint32_t key_group);
wr_receipt wr_entry_end(wr_saver *saver);

// Ships the last block, and says whether all has gone well.
WR_MUST_USE bool wr_saver_finish(wr_saver *saver);

// Up to WR_BLOCK_ENTRIES_MAX that are being restored. Their bytes are followed by WR_PADDING more,
// and last for the call. Whoever reads one leaves its cursor at the end, or bad.
typedef struct {
    uint8_t kind;
    uint32_t count;
    wr_cursor *cursors;
    const wr_receipt *receipts;
    const uint8_t *groups;
    uint64_t expected; // roughly how many of this kind will come in all, and never far more
} wr_entries;

// Whether no cursor is bad so far.
bool wr_entries_are_sound(const wr_entries *entries);

#endif
