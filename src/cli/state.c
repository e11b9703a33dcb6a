#include "cli/state.h"

#include "cli/commands.h"
#include "cli/job.h"
#include "cli/screen.h"

static bool check_folder_given(const wr_cli_arguments *arguments) {
    if (!arguments->operand)
        return wr_screen_error("state needs a folder\n  Use 'weir state DIR'.");
    if (arguments->surplus) {
        return wr_screen_error("state takes one folder, so '%s' is one argument too many",
                               arguments->surplus);
    }
    return !arguments->sql ||
           wr_screen_error("state takes a folder, not -c SQL\n  'weir explain --state DIR' shows "
                           "which state a script would keep.");
}

int wr_cli_state(weir_engine *engine, const wr_cli_arguments *arguments) {
    if (!check_folder_given(arguments)) return WR_EXIT_USAGE;
    wr_job job = {0};
    char *text;
    job.status =
        weir_describe_state(engine, arguments->operand, arguments->format, &text, &job.error);
    const int exit_status = text ? wr_cli_print(text) : 0;
    weir_text_free(text);
    return wr_job_finish(&job, exit_status);
}
