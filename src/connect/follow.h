// Follows the files at a path or glob as they grow, are rotated and appear.
//
// A file is known by its identity, so a rename never makes it be read twice. Reports of changes
// only make things prompt, and tell where a file went that was rotated before it could be opened;
// without them, polling finds the rest.
//
// Invariants:
//   F1. A file that appears at a path joins the partition of the files that were there before, and
//       comes after them among the input's parts.
//   F2. A file is read only up to its measured size, and is measured before those that it follows.
//       So whatever a writer put in the old file before it moved on is read first.
//   F3. Bytes are taken only if those just before them are still as they were read.
#ifndef WR_FOLLOW_H
#define WR_FOLLOW_H

#include "connect/intake.h"
#include "state/entries.h"

// An open file can be neither lost nor mislaid, so files stay open between reads. With more open
// than these, one of each kind is closed, or ended, to spare descriptors.
enum {
    WR_OPEN_FILES_IF_STILL = 64,
    WR_OPEN_FILES_IF_ROTATED = 128,
    WR_OPEN_FILES_IF_GROWING = 192,
};

// How long a file that has left its path must be still before it is taken to have ended.
enum { WR_LINGER_US = 5 * 1000 * 1000 };

enum { WR_TRACE_HEAD_BYTES = 1024, WR_TRACE_TAIL_BYTES = 256 };

// The start of a file's text, by which a copy of it is recognised.
typedef struct {
    size_t size;
    bool is_cut_short; // the file had more, or may have had, which a truncation took
    char text[WR_TRACE_HEAD_BYTES];
} wr_head;

// What is known of one followed file.
typedef struct wr_trace {
    const char *home;   // the path at which it was found
    const char *target; // where that leads, if it is a symbolic link
    uint64_t offset;    // of the next byte to read
    wr_head head;
    uint64_t headed_size; // that the file had when its head was read ahead, if it was
    size_t tail_size;
    char tail[WR_TRACE_TAIL_BYTES]; // the bytes before `offset`; while that is 0, the first

    int watch;       // or -1
    uint32_t rename; // that has taken it from its name, if the other half is yet to come
    int64_t grew_us;
    int64_t left_us; // when a scan first missed it, or 0
    bool is_named;   // the part's name leads to it
    bool is_at_path; // and that name is one that is followed
    bool has_successor;
    bool is_written;     // since it was measured
    bool is_blocked;     // reading has failed, and waits for the next measuring
    bool is_overwritten; // reading has found that F3 does not hold
    bool is_over;        // it ends at its measured size
    bool follows_truncation;
    bool may_have_hole; // a writer that does not append leaves zeros where it was truncated
} wr_trace;

// A file that left a followed path before it could be opened.
typedef struct {
    const char *home, *name; // `name` is NULL while it is between the halves of a rename
    uint32_t rename;
    int64_t left_us;
} wr_stray;

typedef struct {
    int watch;
    char *path; // empty, or ends in a slash
} wr_watched_folder;

// A file that matches and is not read: a copy of one that is, or one that cannot be opened.
typedef struct {
    wr_file_info info;
    int64_t seen_us;
    bool is_copy;
} wr_passed_over;

enum { WR_HEADS_KEPT = 64 };

typedef struct wr_follower {
    wr_input *input;
    int watcher; // or -1
    WR_ARRAY(wr_watched_folder) folders;
    WR_ARRAY(wr_stray) strays; // oldest first
    wr_arena stray_names;
    WR_ARRAY(wr_passed_over) passed_over;
    wr_head former_heads[WR_HEADS_KEPT]; // a ring, of files that are gone
    size_t former_count, former_saved;
    wr_receipt former_receipts[WR_HEADS_KEPT];

    uint64_t partitions; // so far
    uint64_t departures; // of names from the watched folders, so far
    int64_t now_us;
    int64_t poll_at_us, scan_at_us; // the second is the earliest for a scan that a change asks for
    bool wants_scan, has_lost_changes, has_news, is_out_of_memory;
    bool has_started;
} wr_follower;

// Adds the files that are there as the input's parts. There may be none.
WR_MUST_USE wr_status wr_follower_open(wr_input *input, wr_error *err);
void wr_follower_close(wr_follower *follower); // accepts NULL; after its parts are removed

// When to look again, at the latest, unless the watcher becomes ready first.
int64_t wr_follower_due_us(const wr_follower *follower);

// Adds parts, and marks those that have news. Sets the follower's `has_news` if it did either.
WR_MUST_USE wr_status wr_follower_look(wr_follower *follower, wr_error *err);

// Whether the path or glob leads to this file now.
bool wr_follower_matches(const wr_follower *follower, const wr_file_info *file);

// The path, or the matches of the glob. Returns 0 or an errno value.
int wr_follower_list(const wr_follower *follower, wr_arena *arena, wr_paths *paths);

// `code` says why it cannot be opened, or is 0 for a copy.
WR_MUST_USE wr_status wr_follower_pass_over(wr_follower *follower, const char *path,
                                            const wr_file_info *info, int code, wr_error *err);

// ---- census_between.c

// Keeps the heads of the files that were rotated before the job began, so that a later run does not
// take them for new ones.
WR_MUST_USE wr_status wr_follower_note_old_files(wr_follower *follower, wr_error *err);

// ---- follow_trace.c

// Sets *target to where a symbolic link leads in the end, or to NULL if the path is none.
WR_MUST_USE bool wr_link_target(wr_system *system, const char *path, wr_arena *arena,
                                const char **target);

// Adds a part for a file that was found at `home` and is now at `name`. Takes `file`, or -1.
WR_MUST_USE wr_status wr_follower_adopt(wr_follower *follower, int file, const wr_file_info *info,
                                        const char *home, const char *name, wr_part **out,
                                        wr_error *err);
void wr_follower_forget(wr_follower *follower, wr_part *part);
void wr_follower_keep_former_head(wr_follower *follower, const wr_head *head);

// The followed part that is this file, or NULL.
wr_part *wr_follower_find(const wr_follower *follower, const wr_file_info *file);
bool wr_trace_is_of(const wr_part *part, const wr_file_info *file);

WR_MUST_USE bool wr_trace_rename(wr_part *part, const char *name);

// Finds out how far a file has grown, or that it was truncated.
WR_MUST_USE wr_status wr_trace_measure(wr_part *part, wr_error *err);

// Ends a file that has left its path, once its writer has moved on.
void wr_trace_end_if_left(wr_part *part);

static inline bool wr_trace_has_left(const wr_part *part) {
    return part->trace->has_successor || part->info.deleted;
}

bool wr_trace_is_still(const wr_part *part); // it has not grown lately
bool wr_trace_may_close(const wr_part *part);
bool wr_trace_has_bytes(const wr_part *part);
void wr_trace_read(wr_part *part, size_t most);
void wr_trace_keep_head(wr_part *part);
WR_MUST_USE wr_status wr_trace_read_head(wr_part *part, wr_error *err); // ahead of the reading
bool wr_trace_has_written_successor(const wr_part *part);
bool wr_trace_tail_is_in(const wr_part *part, int file);

// ---- follow_changes.c

void wr_follower_watch_folder_of(wr_follower *follower, const char *path);

// Applies the reported changes to the names of parts and strays.
void wr_follower_take_changes(wr_follower *follower);

void wr_follower_warn_of_lost(const wr_follower *follower, const char *home);
void wr_follower_drop_stray(wr_follower *follower, size_t index);
void wr_follower_drop_folder(wr_follower *follower, size_t index);

// ---- follow_state.c

// The former heads, as entries of that kind. With no follower, one that is restored is dropped.
void wr_follower_save_heads(wr_follower *follower, wr_saver *saver, uint8_t kind,
                            wr_ledger *ledger);
void wr_follower_restore_head(wr_follower *follower, wr_cursor *in, wr_receipt receipt,
                              wr_ledger *ledger);

// ---- follow_copies.c

bool wr_name_extends(const char *name, const char *original);

// Files that have nothing in common may share a header.
bool wr_has_two_lines(wr_str text);

typedef enum {
    WR_ORIGINAL,
    WR_COPY,
    WR_LIKELY_COPY, // its name says less
    WR_LONGER_COPY, // of a truncated file, with rows that were never read
    WR_TOO_SOON_TO_TELL,
} wr_likeness;

// Whether a new part is what rotation makes of a followed file, by copying or compressing it.
wr_likeness wr_follower_compare(const wr_follower *follower, wr_part *part);

// Whether it is the head of a file that is no longer followed.
bool wr_follower_has_had(const wr_follower *follower, const wr_head *head);

void wr_follower_tell_of_copy(const wr_follower *follower, const char *path, wr_likeness likeness);

// Warns if a new part has replaced a file whose rows it still holds, as an editor's saving does.
void wr_follower_warn_of_repeat(const wr_follower *follower, const wr_part *part);

// Moves a part whose file was truncated to the copy that was made first, if there is one.
bool wr_follower_move_to_copy(const wr_follower *follower, wr_part *part);

#endif
