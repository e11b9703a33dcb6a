// A state folder: the latest checkpoint's manifest, and a log of entries that is rewritten when it
// is twice its live size. A thread of its own does all the writing.
//
// Invariants:
//   F1. A crash at any moment leaves a whole checkpoint: the last that was reported written, or
//       the one after it.
//   F2. Nothing in the folder changes before it is claimed, or is handed a block or a checkpoint.
//   F3. After a failed write or sync, nothing more is written.
#ifndef WR_FOLDER_H
#define WR_FOLDER_H

#include "base/system.h"
#include "state/entries.h"
#include "store/manifest.h"

typedef struct wr_folder wr_folder;

typedef enum {
    WR_FOLDER_INSPECT, // takes no lock, so a job may be running; a missing folder has no checkpoint
    WR_FOLDER_RUN,     // locks it, and makes it if need be
} wr_folder_mode;

// Reads the manifest. A folder that is locked, damaged or of a newer format is WR_FAILED.
WR_MUST_USE wr_status wr_folder_open(wr_system *system, wr_pool *pool, const char *path,
                                     wr_folder_mode mode, wr_folder **out, wr_error *err);

// Lets a checkpoint that has been committed finish. Accepts NULL.
void wr_folder_close(wr_folder *folder);

// The one that was found on opening, or NULL. It lasts as long as the folder.
const wr_manifest *wr_folder_manifest(const wr_folder *folder);

// For one that was inspected, whose open log would hold its disk space long after a run replaced
// it.
void wr_folder_keep_only_manifest(wr_folder *folder);

// Whether the path, however it is spelt, is one of the folder's files or could become one.
bool wr_folder_owns(const wr_folder *folder, const char *path);

// Of the checkpoint that was found.
typedef struct {
    uint64_t format;
    const char *written_by; // Weir's version
    uint64_t file_bytes;
} wr_folder_facts;

wr_folder_facts wr_folder_facts_of(const wr_folder *folder);

// Sets the error that refuses the folder, for a fault that is found in the named node's bytes.
WR_MUST_USE wr_status wr_folder_damaged(const wr_folder *folder, const char *node, wr_error *err);

// ---- Restoring, before anything is handed over

// Finds the log's blocks, and which of their entries have been dropped. Comes before all below.
WR_MUST_USE wr_status wr_folder_scan(wr_folder *folder, wr_error *err);

typedef wr_status wr_on_entries(void *context, const wr_entries *entries, wr_error *err);

// Gives a node's entries in the key groups from `first_group` up to `end_group`, checking each
// block. Kinds come in rising order; within one, a group's entries come in the order in which they
// were saved. A cursor that is not left done is damage. Threads may read at once.
WR_MUST_USE wr_status wr_folder_read(wr_folder *folder, const wr_saved_node *node,
                                     uint32_t first_group, uint32_t end_group, wr_pool *pool,
                                     wr_on_entries *take, void *context, wr_error *err);

// Checks whatever has not been read, so that damage anywhere is found before anything is changed.
WR_MUST_USE wr_status wr_folder_verify(wr_folder *folder, wr_error *err);

// Writes to a folder that has no checkpoint, so that a new job which could not take one fails
// before it has read a row or replaced an output.
WR_MUST_USE wr_status wr_folder_claim(wr_folder *folder, wr_error *err);

// ---- Taking a checkpoint, once the last one has been written. Threads may call the first three at
// once.

// For a block, or for the owner of entries.
uint64_t wr_folder_new_number(wr_folder *folder);

// Takes the block's bytes, even in failing. Waits while too many are queued.
WR_MUST_USE wr_status wr_folder_append(wr_folder *folder, uint64_t owner, wr_entry_block *block,
                                       wr_error *err);

// Takes the ledger's receipts, all of earlier checkpoints, and leaves it empty.
WR_MUST_USE wr_status wr_folder_drop(wr_folder *folder, wr_ledger *ledger, wr_error *err);

// An output whose bytes the checkpoint counts on. It stays open until that has been written.
typedef struct {
    int file;
    const char *name;
} wr_file_to_sync;

// Copies what it is given, and returns at once. The files are synced first. The entries of an owner
// that the manifest does not name are all dropped.
WR_MUST_USE wr_status wr_folder_commit(wr_folder *folder, const wr_manifest *manifest,
                                       const wr_file_to_sync *files, size_t file_count,
                                       wr_error *err);

// Whether the last commit is still being written.
bool wr_folder_is_writing(wr_folder *folder);

// Waits until it is not, and gives the first failure that there has been.
WR_MUST_USE wr_status wr_folder_wait(wr_folder *folder, wr_error *err);

typedef struct {
    uint64_t checkpoints;   // written since it was opened
    uint64_t last_bytes;    // that the last of them wrote
    uint64_t written_bytes; // that all of them did, with any rewriting
    uint64_t live_bytes;    // of the state
} wr_folder_counts;

wr_folder_counts wr_folder_counts_of(wr_folder *folder);

#endif
