#include "cli/serve.h"

#include "cli/commands.h"
#include "cli/job.h"
#include "cli/screen.h"
#include "cli/serve_options.h"
#include "cli/signals.h"

#ifdef WR_HAS_SERVER

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

static void show_message(void *context, weir_severity severity, const char *message) {
    const wr_serve_arguments *arguments = context;
    wr_job_show_message(&(wr_job){.quiet = arguments->shared.quiet}, severity, message);
}

// Until now a signal exits at once, which loses no more than a crash would.
static void announce(void *context, const char *pg, const char *http) {
    const wr_server_options *options = &((const wr_serve_arguments *)context)->server;
    wr_signals_notify(options->stop_file);
    printf("weir is ready:");
    if (pg) printf(" postgresql://%s", pg);
    if (http) printf(" %s://%s", options->tls_cert ? "https" : "http", http);
    printf("\n");
    fflush(stdout);
}

// The program's own definitions read ${name} again whenever they are planned, so it is kept where
// they look last. Clients' SQL cannot read the environment.
static bool export_bindings(const wr_cli_list *bindings) {
    for (size_t i = 0; i < bindings->count; i++) {
        if (putenv((char *)bindings->items[i]) != 0) return wr_screen_error("out of memory");
    }
    return true;
}

// The usual soft limit is for programs that use select().
static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static int serve(weir_engine *engine, wr_serve_arguments *arguments) {
    if (!export_bindings(&arguments->shared.bindings)) return WR_EXIT_FAILED;
    allow_all_descriptors();
    wr_server_options *options = &arguments->server;
    options->context = arguments;
    options->on_message = show_message;
    options->on_ready = announce;
    options->stop_file = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); // open for as long as signals come
    if (options->stop_file < 0) {
        wr_screen_error("cannot start the server: %s", strerror(errno));
        return WR_EXIT_FAILED;
    }
    wr_job job = {0};
    const wr_cli_list *libraries = &arguments->shared.libraries;
    for (size_t i = 0; i < libraries->count && job.status == WEIR_OK; i++)
        job.status = weir_load(engine, libraries->items[i], &job.error);
    if (job.status == WEIR_OK) job.status = wr_serve(engine, options, &job.error);
    return wr_job_finish(&job, 0);
}

#else

static int serve(weir_engine *engine, wr_serve_arguments *arguments) {
    (void)engine, (void)arguments;
    wr_screen_error("this weir was built without the server\n  Build it with -DWEIR_SERVER=ON.");
    return WR_EXIT_USAGE;
}

#endif

int wr_cli_serve(weir_engine *engine, char **words) {
    wr_serve_arguments arguments = {0};
    int exit_status = WR_EXIT_USAGE;
    if (wr_serve_parse(words, engine, &arguments)) {
        exit_status =
            arguments.shared.help ? wr_cli_print(wr_cli_help("serve")) : serve(engine, &arguments);
    }
    weir_close(engine); // here, since standing queries may send messages until it returns
    wr_serve_arguments_free(&arguments);
    return exit_status;
}
