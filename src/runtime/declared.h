// What a source's declarations (data/declaration.h) and punctuations do to its batches.
//
// Each batch is looked at in its chunk's second turn. A row is marked if it breaks a promise that
// came before it in its partition, and the batch's own promises become patterns, which go on
// behind all its rows. None of those can be forgotten within the batch, so a row that is not marked
// matches no pattern that might have come sooner, had the batch ended elsewhere.
#ifndef WR_DECLARED_H
#define WR_DECLARED_H

#include "format/punctuation_lines.h"
#include "runtime/source.h"
#include "state/completions.h"
#include "state/patterns.h"

// A declaration that a query uses.
typedef struct {
    const wr_declaration *spec;
    uint32_t breaks;      // its hidden column
    wr_key_layout layout; // of its parts
    const bool *is_read;  // by column: it is a part, or one is computed from it
} wr_used_declaration;

typedef struct wr_declared {
    const wr_punctuation_parser *parser; // NULL if the input has no punctuations
    WR_ARRAY(wr_used_declaration) used;
    wr_error uncovered; // the first punctuation that was passed over, if it has a message
    wr_error stranded;  // likewise, for leaving a gap above a watermark
    bool warned_of_uncovered, warned_of_stranded;
} wr_declared;

// What a partition remembers for one declaration.
typedef struct {
    wr_completions keys;  // of UNIQUE and CLUSTERED ON
    wr_patterns patterns; // of PUNCTUATED ON, aged by ...
    int64_t lines;        // ... how many punctuations have counted for it
} wr_remembered;

typedef struct wr_promise_memory {
    wr_heap *heap;
    bool is_closed; // by {}
    wr_receipt receipt;
    bool is_unsaved;
    wr_remembered of[]; // for each used declaration
} wr_promise_memory;

// Patterns that are to follow a batch of rows.
typedef struct {
    size_t after; // that batch, among the chunk's
    wr_batch *patterns;

    // By slot: how many rows of that batch came before the promise. NULL if each is its own row's.
    const uint32_t *rows_before;
} wr_trailer;

typedef struct {
    wr_arena *arena;
    WR_ARRAY(wr_trailer) list;
    size_t sent;
} wr_trailers;

// Sets source->declared, if there is anything to do.
WR_MUST_USE wr_status wr_declared_open(wr_source *source, wr_error *err);
void wr_declared_warn(wr_source *source); // between rounds

// Takes the chunk's batch number `index`, after wr_source_mark() unless it is empty.
WR_MUST_USE bool wr_declared_apply(wr_partition *partition, wr_batch *batch, size_t index,
                                   wr_trailers *trailers);

// Once that batch has gone on, or stopped the task.
WR_MUST_USE wr_status wr_trailers_send(wr_trailers *trailers, wr_task *task, wr_node *source,
                                       size_t index);
void wr_trailers_release(wr_trailers *trailers);

// Whether its partitions have a memory. A watermark PER key needs one only for {}.
bool wr_declared_remembers(const wr_source *source);

// Creates it on first use; NULL for want of memory.
WR_MUST_USE wr_promise_memory *wr_partition_memory(wr_partition *partition);
void wr_partition_forget(wr_partition *partition); // and drops its entries

// ---- For the files below

// One batch, for one declaration.
typedef struct {
    const wr_source *source;
    const wr_used_declaration *used;
    wr_remembered *remembered;
    wr_batch *batch;
    size_t index;
    wr_trailers *trailers;
} wr_declared_batch;

// Takes over the patterns; a NULL is a failure.
WR_MUST_USE bool wr_trailers_add(wr_trailers *trailers, wr_trailer trailer);

// For a punctuation that should have raised a watermark.
void wr_declared_note_gap(const wr_partition *partition, const wr_origin *origin,
                          const wr_punctuation_line *line);

// ---- declared_lines.c

bool wr_declaration_covers(const wr_declaration *declaration, const wr_punctuation_line *line);
WR_MUST_USE bool wr_declared_read_lines(const wr_declared_batch *self);

// ---- declared_watermarks.c

// Raises the watermarks that take the batch's punctuations, and the stamps of the rows after them.
WR_MUST_USE bool wr_declared_raise_watermarks(wr_partition *partition, wr_batch *batch);

// The rows from slot `end` on have come after {}, and so are behind the watermark of every key.
void wr_declared_end_keyed_times(const wr_source *source, wr_batch *batch, uint32_t end);

// ---- declared_state.c

void wr_declared_save(wr_source *source, wr_saver *saver, wr_buffer *scratch);

// The open partition of that id, or NULL; and then whether its entries are to stay all the same.
typedef wr_partition *wr_find_saved_partition(void *context, uint64_t id, bool *keeps);

// Reads the source's entries again, for those that are its own, once its partitions are open.
WR_MUST_USE wr_status wr_declared_restore(wr_source *source, wr_find_saved_partition *find,
                                          void *context, wr_error *err);

#endif
