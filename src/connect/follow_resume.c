#include "connect/resume.h"

wr_status wr_follower_resume(wr_resumption *resumption, wr_error *err) {
    return WR_FAIL(err, WR_FAILED, "%s is followed, and cannot be resumed",
                   wr_quote(wr_str_of(resumption->input->options.path)).text);
}
