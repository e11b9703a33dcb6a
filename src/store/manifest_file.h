// The file that holds a manifest, and says which log goes with it. docs/state-format.md gives its
// bytes.
#ifndef WR_MANIFEST_FILE_H
#define WR_MANIFEST_FILE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "store/manifest.h"

enum { WR_STATE_FORMAT = 1 };

#define WR_MANIFEST_MAGIC WR_STR("WEIRCKPT")

// Far beyond what any job reaches, and low enough that counting on cannot overflow a receipt.
#define WR_FOLDER_NUMBER_MAX (UINT64_C(1) << 52)

// How far a log has been written. What follows in its file does not count.
typedef struct {
    uint64_t generation; // is in its name; 0: there is no log yet
    uint64_t size;
    uint64_t checksum; // of its records' checksums, in order
} wr_log_mark;

typedef struct {
    uint64_t format;
    const char *written_by; // Weir's version
    wr_log_mark log;
    uint64_t last_number; // that has been given to a block or an owner
    wr_manifest manifest; // its number is 0 in a folder that has only been claimed
} wr_manifest_file;

// In this version's format, whatever `format` and `written_by` say.
void wr_manifest_encode(const wr_manifest_file *file, wr_buffer *out);

typedef enum {
    WR_MANIFEST_SOUND,
    WR_MANIFEST_BAD_CHECKSUM, // `format` is set, for what that is worth
    WR_MANIFEST_NEWER,        // `format` and `written_by` are set
    WR_MANIFEST_MALFORMED,
    WR_MANIFEST_NO_MEMORY,
} wr_manifest_verdict;

// The bytes start with the magic. The result borrows them.
WR_MUST_USE wr_manifest_verdict wr_manifest_decode(wr_str bytes, wr_arena *arena,
                                                   wr_manifest_file *out);

// The manifest's nodes, with all that they point to; or NULL.
WR_MUST_USE wr_saved_node *wr_manifest_copy_nodes(const wr_manifest *manifest, wr_arena *arena);

#endif
