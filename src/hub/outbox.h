// How the results of a job get into its object's log exactly once. They wait here until a
// checkpoint, which holds them, is on disk, and are then committed. After a crash, the checkpoint
// gives back those that the log lacks. So no reader sees a row that could come again.
#ifndef WR_OUTBOX_H
#define WR_OUTBOX_H

#include "hub/hub.h"

typedef struct wr_outbox wr_outbox;

// `note` is that of the checkpoint from which the job resumes; empty if there is none.
WR_MUST_USE wr_status wr_outbox_open(wr_object *object, weir_query *query, wr_str note,
                                     wr_outbox **out, wr_error *err);
void wr_outbox_close(wr_outbox *outbox); // accepts NULL

// After each step: its batches, and then the watermarks that the query has reached.
WR_MUST_USE wr_status wr_outbox_add(wr_outbox *outbox, const wr_batch *rows, wr_error *err);
WR_MUST_USE wr_status wr_outbox_add_watermarks(wr_outbox *outbox, wr_error *err);

// How long until a checkpoint is due: 0 if it is, and INT64_MAX if nothing waits.
int64_t wr_outbox_patience_us(const wr_outbox *outbox);

// As a keeper's. The note lasts until the second.
WR_MUST_USE wr_status wr_outbox_prepare(wr_outbox *outbox, wr_str *note, wr_error *err);
WR_MUST_USE wr_status wr_outbox_confirm(wr_outbox *outbox, wr_error *err);

#endif
