// What the files that take checkpoints and resume from them share.
#ifndef WR_CHECKPOINT_PARTS_H
#define WR_CHECKPOINT_PARTS_H

#include "runtime/checkpoint.h"

typedef struct wr_checkpoints {
    int64_t due_us;                     // on the steady clock
    uint64_t due_at_rows;               // if they go by rows
    uint64_t steps_saved;               // the network's `steps` at the last one
    bool is_first;                      // of the run, which is due at once
    bool is_writing;                    // as far as is known
    bool owes_keeper;                   // word that the last one is on disk
    bool are_forgone;                   // results were thrown away, and must come again
    wr_buffer summaries[WR_KEY_GROUPS]; // of the lanes that are being saved
} wr_checkpoints;

enum { WR_RECENCY_KIND = WR_OP_KINDS };

// Below this much state, waking the other threads costs more than it gains.
enum { WR_STATE_WORTH_THREADS = 256 * 1024 };

// Between rounds, once the last has been written. It is left to the folder's thread.
WR_MUST_USE wr_status wr_checkpoint_take(wr_network *network, bool is_last, wr_error *err);

#endif
