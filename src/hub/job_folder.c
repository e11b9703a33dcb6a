// What a job needs of the system: a thread, and a state folder under queries/.
#include "hub/job_parts.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

wr_status wr_start_thread(pthread_t *thread, void *(*run)(void *), void *context, wr_error *err) {
    enum { STACK_BYTES = 8 << 20 };
    pthread_attr_t attributes;
    int code = pthread_attr_init(&attributes);
    if (!code) {
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        code = pthread_attr_setstacksize(&attributes, STACK_BYTES);
        if (!code) code = pthread_create(thread, &attributes, run, context);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        pthread_attr_destroy(&attributes);
    }
    if (!code) return WR_OK;
    wr_error_system(err, WR_FAILED, code, "start", "thread");
    return WR_FAILED;
}

const char *wr_job_folder(const wr_object *object, wr_arena *arena) {
    return wr_arena_printf(arena, "%s/queries/%" PRIu64, object->hub->options.path, object->id);
}

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

wr_status wr_make_room_for_folders(wr_hub *hub, wr_error *err) {
    wr_system *system = &hub->engine->system;
    char path[PATH_MAX];
    int code =
        join(path, hub->options.path, "queries") ? system->make_folder(system, path) : ENAMETOOLONG;
    if (code == 0 || code == EEXIST) code = wr_sync_parent(system, path);
    if (!code) return WR_OK;
    wr_error_system(err, WR_FAILED, code, "make the folder", path);
    return WR_FAILED;
}

static void remove_folder(wr_hub *hub, uint64_t id) {
    wr_system *system = &hub->engine->system;
    char folder[PATH_MAX], path[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/queries/%" PRIu64, hub->options.path, id) >= PATH_MAX)
        return;
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' && join(path, folder, entry->d_name))
            (void)system->remove(system, path);
    }
    closedir(listing);
    (void)system->remove_folder(system, folder);
}

void wr_remove_job_folder(const wr_object *object) {
    remove_folder(object->hub, object->id);
}

static bool has_id(const wr_edition *edition, uint64_t id) {
    for (size_t i = 0; i < edition->object_count; i++) {
        if (edition->objects[i]->id == id) return true;
    }
    return false;
}

void wr_remove_stray_folders(wr_hub *hub) {
    char path[PATH_MAX];
    DIR *listing = join(path, hub->options.path, "queries") ? opendir(path) : NULL;
    if (!listing) return;
    wr_edition *edition = wr_hub_edition(hub);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char *end;
        const uint64_t id = strtoull(entry->d_name, &end, 10);
        if (id && !*end && !has_id(edition, id)) remove_folder(hub, id);
    }
    wr_edition_release(edition);
    closedir(listing);
}
