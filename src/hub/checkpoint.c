// CHECKPOINT: returns once every standing query has saved all that was committed before it.
#include "hub/classes.h"
#include "hub/job.h"
#include "hub/statement.h"

static wr_status checkpoint(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                            wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    WR_TRY(wr_session_commit(self->session, err));
    wr_edition *edition = wr_hub_edition(self->session->hub);
    wr_status status = WR_OK;
    for (size_t i = 0; status == WR_OK && i < edition->object_count; i++) {
        if (edition->objects[i]->job) status = wr_job_checkpoint(edition->objects[i], self, err);
    }
    wr_edition_release(edition);
    return status == WR_OK ? wr_statement_finish(self, "CHECKPOINT", is_done) : status;
}

const wr_statement_class wr_checkpoint_class = {.size = sizeof(weir_statement),
                                                .kind = WEIR_CHANGES,
                                                .needs = WR_MAY_ADMINISTER,
                                                .next = checkpoint};
