// Loading a shared library of extensions.
#include "engine/engine.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

typedef struct wr_library {
    struct wr_library *next;
    void *handle;
    bool has_failed;
} wr_library;

typedef weir_status entry_point(weir_engine *engine, weir_error **error);

static wr_status open_library(weir_engine *engine, const char *path, void **handle, wr_error *err) {
    wr_file_info info;
    const int code = engine->system.describe(&engine->system, path, -1, &info);
    if (code) {
        wr_error_system(err, WR_BAD_SCRIPT, code, "load", path);
        if (path[0] != '/') wr_error_hint(err, "A path is relative to the working directory.");
        return WR_BAD_SCRIPT;
    }
    // A bare name would be looked for among the system's libraries.
    char located[PATH_MAX + 2];
    (void)snprintf(located, sizeof located, "%s%s", strchr(path, '/') ? "" : "./", path);
    *handle = info.regular ? dlopen(located, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (*handle) return WR_OK;
    const char *reason = info.regular ? dlerror() : NULL;
    if (reason && wr_str_starts_with(wr_str_of(reason), wr_str_of(located)))
        reason += strlen(located) + strspn(reason + strlen(located), ": ");
    wr_error_set(err, WR_BAD_SCRIPT, "cannot load %s: %s", wr_quote(wr_str_of(path)).text,
                 reason ? reason : "it is not a file");
    wr_error_hint(err, "An extension is a shared library for this version of Weir or an earlier "
                       "one: cc -shared -fPIC extension.c -o extension.so");
    return WR_BAD_SCRIPT;
}

// Sets *added to NULL if the library has been loaded already.
static wr_status enrol(weir_engine *engine, const char *path, void *handle, wr_library **added,
                       wr_error *err) {
    for (const wr_library *at = engine->registry.libraries; at; at = at->next) {
        if (at->handle != handle) continue;
        if (!at->has_failed) return WR_OK;
        return WR_FAIL(err, WR_BAD_SCRIPT, "cannot load %s: it has failed to start once already",
                       wr_quote(wr_str_of(path)).text);
    }
    if (!(*added = WR_NEW(&engine->arena, wr_library, 1))) return wr_error_no_memory(err);
    **added = (wr_library){.next = engine->registry.libraries, .handle = handle};
    engine->registry.libraries = *added;
    return WR_OK;
}

// What it added before it failed stays, so the library does too.
static weir_status start(weir_engine *engine, const char *path, wr_library *library,
                         entry_point *entry, weir_error **error) {
    weir_error *cause = NULL;
    const weir_status status = entry(engine, &cause);
    if (status < 0) {
        pthread_mutex_lock(&engine->lock);
        library->has_failed = true;
        pthread_mutex_unlock(&engine->lock);
        wr_buffer text = {0};
        wr_buffer_printf(&text, "cannot load %s: %s", wr_quote(wr_str_of(path)).text,
                         cause ? weir_error_message(cause) : "its weir_extension_init() failed");
        const char *message = wr_buffer_text(&text);
        if (error) *error = weir_error_create(message ? message : "out of memory");
        wr_buffer_free(&text);
    }
    weir_error_free(cause);
    return status < 0 ? status : WEIR_OK;
}

static wr_status find_entry(void *handle, const char *path, entry_point **entry, wr_error *err) {
    *entry = (entry_point *)dlsym(handle, "weir_extension_init");
    if (*entry) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "cannot load %s: it has no function weir_extension_init",
                 wr_quote(wr_str_of(path)).text);
    wr_error_hint(err, "An extension includes weir.h, and defines that function as it is declared "
                       "there.");
    return WR_BAD_SCRIPT;
}

weir_status weir_load(weir_engine *engine, const char *path, weir_error **error) {
    wr_error err;
    void *handle = NULL;
    entry_point *entry = NULL;
    wr_library *library = NULL;
    if (!path) path = "";
    wr_status status = open_library(engine, path, &handle, &err);
    if (status == WR_OK) status = find_entry(handle, path, &entry, &err);
    if (status == WR_OK) {
        pthread_mutex_lock(&engine->lock);
        status = enrol(engine, path, handle, &library, &err);
        pthread_mutex_unlock(&engine->lock);
    }
    if (library) return start(engine, path, library, entry, error);
    if (handle) dlclose(handle);
    return wr_report(NULL, NULL, status, &err, error);
}

void wr_libraries_close(wr_library *libraries) {
    for (; libraries; libraries = libraries->next) dlclose(libraries->handle);
}
