// Attaching a folder to an engine, and letting it go.
#include "connect/confine.h"
#include "hub/charter.h"
#include "hub/definitions.h"
#include "hub/interrupt.h"
#include "hub/upkeep.h"
#include "hub/users.h"

#include <errno.h>
#include <stdio.h>

void wr_send_message(weir_message_callback *callback, void *context, wr_severity severity,
                     const char *format, va_list arguments) {
    if (!callback) return;
    char text[2048];
    (void)vsnprintf(text, sizeof text, format, arguments);
    text[wr_utf8_valid_prefix(wr_str_of(text))] = '\0';
    callback(context, severity == WR_NOTE ? WEIR_NOTE : WEIR_WARNING, text);
}

void wr_hub_notify(wr_hub *hub, wr_severity severity, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wr_send_message(hub->options.on_message, hub->options.context, severity, format, arguments);
    va_end(arguments);
}

static void detach(wr_hub *hub) {
    wr_budget *budget = &hub->engine->budget;
    wr_upkeep_stop(hub);
    wr_definitions_stop(hub);
    wr_alarm_stop(hub);
    wr_edition_release(hub->edition);
    wr_users_free(hub->users);
    wr_charter_close(hub);
    wr_journal_close(hub->journal);
    wr_turn_destroy(hub->changing);
    pthread_mutex_destroy(&hub->lock);
    hub->engine->hub = NULL;
    wr_free(budget, hub, sizeof *hub);
}

static bool keep_path(wr_arena *arena, const char **path) {
    return !*path || (*path = wr_arena_text(arena, wr_str_of(*path)));
}

static wr_status open_journal(wr_hub *hub, wr_error *err) {
    weir_engine *engine = hub->engine;
    weir_database *options = &hub->options;
    pthread_mutex_lock(&engine->lock);
    const char *path = wr_arena_printf(&engine->arena, "%s/journal", options->path);
    const bool ok = path && keep_path(&engine->arena, &options->path) &&
                    keep_path(&engine->arena, &options->files) &&
                    keep_path(&engine->arena, &options->secrets);
    engine->settings.files_path = options->files;
    if (options->secrets) engine->settings.secrets_path = options->secrets;
    pthread_mutex_unlock(&engine->lock);
    if (!ok) return wr_error_no_memory(err);

    int code = engine->system.make_folder(&engine->system, options->path);
    if (code == 0) code = wr_sync_parent(&engine->system, options->path);
    if (code && code != EEXIST) {
        wr_error_system(err, WR_FAILED, code, "make the folder", options->path);
        return WR_FAILED;
    }
    return wr_journal_open(&engine->system, path, &engine->budget, &hub->journal, err);
}

static wr_status check_files(const wr_hub *hub, wr_error *err) {
    const weir_database *options = &hub->options;
    wr_system *system = &hub->engine->system;
    if (!options->files) return WR_OK;
    wr_file_info info;
    const int code = system->describe(system, options->files, -1, &info);
    if (code || !info.directory) {
        wr_error_system(err, WR_BAD_SCRIPT, code ? code : ENOTDIR, "use the files in",
                        options->files);
        return WR_BAD_SCRIPT;
    }
    const char *const hidden[] = {options->path, options->secrets};
    for (size_t i = 0; i < WR_COUNT(hidden); i++) {
        if (!hidden[i] || (!wr_path_is_within(options->files, hidden[i]) &&
                           !wr_path_is_within(hidden[i], options->files)))
            continue;
        wr_error_set(err, WR_BAD_SCRIPT, "the clients' files in %s overlap the %s in %s",
                     wr_quote(wr_str_of(options->files)).text, i ? "secrets" : "state",
                     wr_quote(wr_str_of(hidden[i])).text);
        wr_error_hint(err, "Use two folders of which neither is inside the other.");
        return WR_BAD_SCRIPT;
    }
    return WR_OK;
}

static wr_status open_hub(wr_hub *hub, wr_error *err) {
    WR_TRY(check_files(hub, err));
    hub->changing = wr_turn_create(&hub->engine->budget);
    hub->edition = wr_edition_create(hub, NULL, 0);
    if (!hub->changing || !hub->edition) return wr_error_no_memory(err);
    WR_TRY(open_journal(hub, err));
    WR_TRY(wr_alarm_start(hub, err));
    WR_TRY(wr_charter_open(hub, err));
    wr_journal_drop_strays(hub->journal);
    wr_definitions_start(hub);
    return wr_upkeep_start(hub, err);
}

static wr_status attach(weir_engine *engine, const weir_database *database, wr_error *err) {
    if (engine->hub) return WR_FAIL(err, WR_BAD_SCRIPT, "the engine already has a database");
    weir_database options = {0};
    if (database && database->size >= offsetof(weir_database, files))
        memcpy(&options, database, WR_MIN(database->size, sizeof options));
    if (!options.path || !*options.path) {
        wr_error_set(err, WR_BAD_SCRIPT, "a database needs the path of its folder");
        wr_error_hint(err, "Set `path`, and set `size` to sizeof(weir_database).");
        return WR_BAD_SCRIPT;
    }
    wr_hub *hub = wr_alloc_zeroed(&engine->budget, sizeof *hub);
    if (!hub) return wr_error_no_memory(err);
    hub->engine = engine;
    hub->options = options;
    hub->contents_budget.parent = &engine->budget;
    pthread_mutex_init(&hub->lock, NULL);
    engine->hub = hub;
    engine->detach = detach;
    const wr_status status = open_hub(hub, err);
    if (status != WR_OK) detach(hub);
    return status;
}

weir_status weir_attach(weir_engine *engine, const weir_database *database, weir_error **error) {
    wr_error err;
    return wr_report(engine, NULL, attach(engine, database, &err), &err, error);
}

wr_limits wr_hub_limits(wr_hub *hub) {
    pthread_mutex_lock(&hub->engine->lock);
    const wr_limits limits = hub->engine->settings.limits;
    pthread_mutex_unlock(&hub->engine->lock);
    return limits;
}
