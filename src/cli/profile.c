#include "cli/profile.h"

#include "cli/commands.h"
#include "cli/job.h"
#include "cli/profile_input.h"
#include "cli/profile_show.h"
#include "cli/screen.h"
#include "cli/signals.h"
#include "engine/engine.h"

#include <unistd.h>

static bool wants(const wr_cli_arguments *arguments, const char *format) {
    return strcmp(arguments->format ? arguments->format : "table", format) == 0;
}

static bool check_usage(const wr_cli_arguments *arguments) {
    if (!arguments->operand) {
        return wr_screen_error("profile needs a file\n"
                               "  Use 'weir profile FILE --time COLUMN', or - for a pipe.");
    }
    if (arguments->surplus) {
        return wr_screen_error("profile takes one path, so %s is one argument too many\n"
                               "  Put a glob in quotes: weir profile 'logs/*.csv' --time ts",
                               wr_quote(wr_str_of(arguments->surplus)).text);
    }
    if (!wants(arguments, "table") && !wants(arguments, "json") && !wants(arguments, "svg")) {
        return wr_screen_error("a profile's format is table, json or svg, not %s\n"
                               "  For the file's format, use --with format=NAME.",
                               wr_quote(wr_str_of(arguments->format)).text);
    }
    if (wants(arguments, "svg") && arguments->keys.count && !arguments->time) {
        return wr_screen_error("the picture is of a time's disorder, so -f svg needs --time\n"
                               "  Keys alone are shown as a table or as json.");
    }
    const char *foreign = arguments->sql              ? "-c"
                          : arguments->name           ? "--name"
                          : arguments->punctuates     ? "--punctuate"
                          : arguments->stats_path     ? "--stats"
                          : arguments->bindings.count ? "--set"
                                                      : NULL;
    return !foreign || wr_screen_error("%s is not an option of profile", foreign);
}

static int show(const wr_profile *profile, const wr_cli_arguments *arguments) {
    wr_buffer out = {0};
    if (wants(arguments, "json")) {
        wr_profile_show_json(profile, &out);
    } else if (wants(arguments, "svg")) {
        wr_profile_show_svg(profile, &out);
    } else {
        const wr_table_style style = {wr_screen_width(STDOUT_FILENO),
                                      wr_screen_has_color(STDOUT_FILENO)};
        wr_profile_show_text(profile, style, &out);
    }
    const char *text = wr_buffer_text(&out);
    if (!text) wr_screen_error("out of memory");
    const int exit_status = text ? wr_cli_print(text) : WR_EXIT_FAILED;
    wr_buffer_free(&out);
    return exit_status;
}

int wr_cli_profile(weir_engine *engine, const wr_cli_arguments *arguments) {
    if (!check_usage(arguments)) return WR_EXIT_USAGE;
    wr_job job = {.quiet = arguments->quiet};
    job.status = weir_prepare(engine, "", 0, &job.query, &job.error);
    if (job.status != WEIR_OK) return wr_job_finish(&job, 0);
    wr_signals_cancel(job.query);
    weir_query_on_message(job.query, wr_job_show_message, &job);
    if (!job.quiet) wr_screen_open();
    wr_profile profile;
    const wr_status status = wr_profile_input(job.query, arguments, &profile);
    wr_screen_close();
    if (status != WR_OK) {
        job.status = wr_report_query(job.query, &job.error);
        return wr_job_finish(&job, 0);
    }
    if (wr_signals_caught())
        wr_screen_message("warning", "Interrupted, so the profile is of the rows read so far.");
    return wr_job_finish(&job, show(&profile, arguments));
}
