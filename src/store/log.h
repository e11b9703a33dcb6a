// A log of records, open for reading or for adding to, and its directory.
#ifndef WR_LOG_H
#define WR_LOG_H

#include "store/directory.h"
#include "store/manifest_file.h"
#include "store/place.h"

typedef struct {
    const wr_place *place;
    wr_place_path path;
    wr_log_mark mark; // counts what is still in `unwritten`
    wr_directory directory;
    int reading, writing; // files, or -1
    wr_buffer unwritten;
    wr_strip_list strips; // for the next record
} wr_log;

// Touches no file.
void wr_log_init(wr_log *log, const wr_place *place, wr_log_mark mark);
void wr_log_close(wr_log *log);

// ---- log_read.c

// Sets *is_missing if that is why it fails.
WR_MUST_USE wr_status wr_log_open(wr_log *log, bool *is_missing, wr_error *err);

// Fills the directory, checking all but the entries' bodies.
WR_MUST_USE wr_status wr_log_scan(wr_log *log, uint64_t last_number, wr_error *err);

// One thread's view of a part of the log. Start with {.log = log, .pool = pool}, and end by
// releasing `block`.
typedef struct {
    wr_log *log;
    wr_pool *pool;
    wr_block *block;
    uint64_t offset, size;
} wr_log_window;

// Reads and checks a record of entries. The results last until the window's next use.
WR_MUST_USE wr_status wr_log_load(wr_log_window *window, wr_listed_record *listed,
                                  wr_log_record *record, wr_str *body, wr_error *err);

// Checks the bodies that have not been loaded.
WR_MUST_USE wr_status wr_log_verify(wr_log *log, wr_error *err);

WR_MUST_USE wr_status wr_log_bad_record(const wr_log *log, uint64_t offset, wr_error *err);

// ---- log_write.c

// Makes the file if the mark's size is 0, and otherwise cuts it back to that.
WR_MUST_USE wr_status wr_log_start_writing(wr_log *log, wr_error *err);

// Adds entries as `log->strips` lists them, and clears those. The record gives the rest of the
// head.
WR_MUST_USE wr_status wr_log_add_entries(wr_log *log, wr_log_record record, wr_str body,
                                         wr_error *err);

// Adds the receipts that are newly dropped in the directory.
WR_MUST_USE wr_status wr_log_add_drops(wr_log *log, wr_error *err);

WR_MUST_USE wr_status wr_log_flush(wr_log *log, wr_error *err);
WR_MUST_USE wr_status wr_log_sync(wr_log *log, wr_error *err); // flushes first

// ---- log_copy.c

// Adds the live entries of a flushed log to another, with the same receipts and in the same order.
WR_MUST_USE wr_status wr_log_copy_live(wr_log *from, wr_log *to, wr_error *err);

#endif
