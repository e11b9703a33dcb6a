// Until output_state.c exists. DELETE THIS FILE then.
#include "runtime/checkpoint.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
wr_status wr_output_save(wr_network *network, wr_node *sink, wr_buffer *summary, wr_files_to_sync *files, wr_error *err) { return WR_FAIL(err, WR_FAILED, "outputs cannot be saved yet"); }
