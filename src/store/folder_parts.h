// What the files that make up a folder share. Once anything has been handed over, the log and the
// files belong to the writer, and only the queue and `last_number` are shared between threads.
#ifndef WR_FOLDER_PARTS_H
#define WR_FOLDER_PARTS_H

#include "store/folder.h"
#include "store/log.h"

typedef struct {
    pthread_mutex_t lock; // guards all below
    pthread_cond_t changed;
    pthread_t thread;
    bool has_thread, is_closing;
    struct wr_folder_job *first, *last;
    size_t bytes; // of the jobs that are waiting or in hand
    uint32_t unwritten_commits;
    wr_error failure; // the first
    wr_folder_counts counts;
} wr_folder_queue;

struct wr_folder {
    wr_place place;
    wr_arena arena;
    int file;               // the folder's own, which holds the lock; or -1
    bool is_claimed;        // it has a manifest, if only one without a checkpoint
    wr_manifest_file found; // on opening
    wr_str found_bytes;     // of that
    bool is_scanned;
    _Atomic uint64_t last_number;

    wr_log log;
    wr_log_mark committed;
    uint64_t checkpoint_number;
    wr_folder_queue queue;
};

// ---- folder_write.c, for the writer

// The record gives the owner, the kind and the groups.
WR_MUST_USE wr_status wr_folder_write_block(wr_folder *folder, wr_log_record record,
                                            uint64_t number, wr_str entries, wr_error *err);

typedef struct {
    wr_manifest manifest;
    wr_saved_node *nodes; // the manifest's
    const wr_file_to_sync *files;
    size_t file_count;
} wr_queued_commit;

// Brings the counts up to date if it succeeds.
WR_MUST_USE wr_status wr_folder_write_commit(wr_folder *folder, const wr_queued_commit *commit,
                                             wr_folder_counts *counts, wr_error *err);

// ---- folder_queue.c

void wr_folder_stop_writer(wr_folder *folder);

#endif
