// What a materialized view's job does with its query's changes. They gather here, cancelling each
// other, and are published to the contents in one commit, at most every 20 ms unless a reader
// waits.
//
// The log may so be ahead of the job's checkpoint. Each checkpoint has a mark in it, and after a
// crash the changes since that mark start here negated. The job gives them again, they cancel, and
// nobody who follows the view sees one twice.
#ifndef WR_VIEW_H
#define WR_VIEW_H

#include "hub/hub.h"

typedef struct wr_view_writer wr_view_writer;

// All of these are for the job's thread. `checkpoint` numbers the one from which it resumes; with
// 0 it starts afresh, and whatever it does not give again is taken back.
WR_MUST_USE wr_status wr_view_writer_open(wr_object *view, uint64_t checkpoint,
                                          wr_view_writer **out, wr_error *err);
void wr_view_writer_close(wr_view_writer *writer); // accepts NULL

// The batch has `_op`, and then the view's columns.
WR_MUST_USE wr_status wr_view_writer_add(wr_view_writer *writer, const wr_batch *changes,
                                         wr_error *err);

// How long until publishing is due: 0 if it is, and INT64_MAX if nothing waits.
int64_t wr_view_writer_patience_us(const wr_view_writer *writer);

// The rest are called only when the query has nothing in flight, has read whole commits, and has
// since it resumed caught up with the commits of that time.
WR_MUST_USE wr_status wr_view_writer_publish(wr_view_writer *writer, wr_error *err);

// Right before the checkpoint of that number, and once it is on disk. The first also publishes.
WR_MUST_USE wr_status wr_view_writer_mark(wr_view_writer *writer, uint64_t checkpoint,
                                          wr_error *err);
WR_MUST_USE wr_status wr_view_writer_compact(wr_view_writer *writer, wr_error *err);

#endif
