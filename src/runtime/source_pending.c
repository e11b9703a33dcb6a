// Until source_state.c exists. DELETE THIS FILE then.
#include "runtime/checkpoint.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
wr_status wr_source_save(struct wr_source *source, wr_saver *saver, wr_error *err) { return WR_FAIL(err, WR_FAILED, "sources cannot be saved yet"); }
void wr_source_resume(struct wr_source *source) {}
