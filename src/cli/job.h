// One query on its way to the screen, for `weir run` and the shell alike.
#ifndef WR_CLI_JOB_H
#define WR_CLI_JOB_H

#include "cli/arguments.h"

// Once the status is not WEIR_OK, every step but the last does nothing.
typedef struct {
    weir_query *query;
    weir_status status;
    weir_error *error;
    bool quiet, started;
    bool in_shell; // so advice is about its commands, not about options
} wr_job;

// Puts a query that has just been prepared in reach of signals, and gives it its parameters.
void wr_job_bind(wr_job *job, const wr_cli_list *bindings);

// A weir_message_callback, whose context is the job.
void wr_job_show_message(void *context, weir_severity severity, const char *message);

// Each writes to standard output. A NULL format is the default.
void wr_job_run(wr_job *job, const char *format);
int wr_job_explain(wr_job *job, const char *format);

// Says what went wrong, and closes the query. Gives the exit status, which is `otherwise` if
// there was neither a failure nor a signal.
int wr_job_finish(wr_job *job, int otherwise);

#endif
