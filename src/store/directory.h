// What a log holds, in memory: where its records of entries lie, and which entries are still live.
// It takes half a byte for each entry of a full block, and 32 for an entry that is alone.
#ifndef WR_DIRECTORY_H
#define WR_DIRECTORY_H

#include "store/manifest.h"
#include "store/record.h"

// One owner's records of one kind, linked in the log's order.
typedef struct {
    uint64_t owner;
    uint8_t kind;
    bool is_gone; // with its owner
    uint32_t first_record, last_record;
    uint64_t live_entries, live_bytes, live_strips;
} wr_series;

typedef struct {
    uint64_t offset, size;
    uint32_t series, next;
    uint32_t live_entries;
    uint8_t least_group, greatest_group;
    atomic_bool is_checked; // its body has been found to match its checksum
} wr_listed_record;

typedef struct {
    wr_receipt first;
    uint64_t live, newly_dropped; // as a strip's members
    uint32_t record;
    uint32_t bytes_each;
} wr_listed_strip;

// Start with {.budget = budget}.
typedef struct {
    wr_budget *budget;
    WR_ARRAY(wr_series) series;
    WR_ARRAY(wr_listed_record) records;
    WR_ARRAY(wr_listed_strip) strips;
    size_t sorted_strips;                          // only these can be found by receipt
    size_t found_strip;                            // last, which is likely to be wanted again
    size_t first_newly_dropped, end_newly_dropped; // the strips outside have none
} wr_directory;

void wr_directory_free(wr_directory *directory);

// For a sound record of entries. False for want of memory.
WR_MUST_USE bool wr_directory_add(wr_directory *directory, const wr_log_record *record,
                                  uint64_t offset);

// Lets what has been added be found. False if strips overlap, or a block's number is too great.
WR_MUST_USE bool wr_directory_sort(wr_directory *directory, uint64_t last_number);

// Which members of the strip that starts with this receipt are live.
uint64_t wr_directory_live_members(const wr_directory *directory, wr_receipt first);

// Says whether it was live.
bool wr_directory_drop(wr_directory *directory, wr_receipt receipt);

// Adds newly dropped receipts as a record's body, until that has about `size` bytes. They are then
// no longer new.
void wr_directory_take_drops(wr_directory *directory, size_t size, wr_buffer *body);

// Drops such a body's receipts, not as new. False if it is malformed, or one was not live.
WR_MUST_USE bool wr_directory_replay_drops(wr_directory *directory, wr_str body);

// Drops the entries of every owner that the manifest does not name.
void wr_directory_keep_owners(wr_directory *directory, const wr_manifest *manifest);

typedef struct {
    uint64_t entries;
    uint64_t bytes; // about as many as they would take in a new log
} wr_live_size;

// Of one owner, which may be 0.
wr_live_size wr_directory_live_size(const wr_directory *directory, uint64_t owner);

#endif
