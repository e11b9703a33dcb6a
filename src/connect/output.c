#include "connect/output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

// Larger writes skip the buffer, since copying them would cost more than the call.
enum { DIRECT_BYTES = 32 * 1024, WAITING_BYTES_MAX = 32 * 1024 };

enum { ARCHIVE_FLUSH_INTERVAL_US = 100 * 1000 };

static const char *advice_for(int code) {
    switch (code) {
    case ENOENT: return "Its folder does not exist. Create that, or correct the path.";
    case EISDIR: return "Give the path of a file in that folder.";
    case EACCES:
    case EPERM:
    case EROFS: return "Check the permissions of the file and its folder, or write elsewhere.";
    case ENOSPC:
    case EDQUOT: return "Make room, or write to another disk.";
    case EFBIG: return "Raise the limit on the size of files (ulimit -f), or write elsewhere.";
    default: return "";
    }
}

wr_status wr_output_check(const char *name, int code, wr_status status, wr_error *err) {
    if (!code) return WR_OK;
    wr_error_system(err, status, code, "write to", name);
    wr_error_hint(err, "%s", advice_for(code));
    return status;
}

// ---- Opening

// Opened a second time, a redirected standard stream would be emptied and then written over.
static int standard_stream(wr_system *system, const char *path, const wr_file_info *info) {
    wr_file_info errors;
    if (strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/fd/1") == 0) return STDOUT_FILENO;
    bool is_stderr =
        strcmp(path, "/dev/stderr") == 0 ||
        (info->regular && system->describe(system, NULL, STDERR_FILENO, &errors) == 0 &&
         wr_same_file(info, &errors));
    return is_stderr ? STDERR_FILENO : -1;
}

static wr_status describe(wr_output *output, wr_error *err) {
    wr_system *system = output->system;
    return wr_output_check(
        output->name, system->describe(system, NULL, output->file, &output->info), WR_FAILED, err);
}

wr_status wr_output_connect(wr_output *output, wr_error *err) {
    wr_system *system = output->system;
    int file;
    const int code = system->open(system, output->name, WR_OPEN_WRITE, &file);
    if (code == ENXIO && output->info.pipe) return WR_OK;
    const bool path_is_good = code == ENOSPC || code == EDQUOT || code == EIO || code == EMFILE;
    WR_TRY(wr_output_check(output->name, code, path_is_good ? WR_FAILED : WR_BAD_SCRIPT, err));
    output->file = file;
    return WR_OK;
}

wr_status wr_output_open(wr_output *output, wr_system *system, const char *path, wr_arena *arena,
                         wr_error *err) {
    wr_file_info info = {0};
    const bool is_new = system->describe(system, path, -1, &info) == ENOENT;
    const int stream = standard_stream(system, path, &info);
    if (stream >= 0) return wr_output_borrow(output, system, stream, arena, err);
    *output = (wr_output){.system = system,
                          .name = path,
                          .file = -1,
                          .info = info,
                          .waiting = {.budget = arena->pool->budget}};
    if (info.pipe) return WR_OK; // its reader would take a refused script for an empty result
    char *real_path = is_new ? wr_arena_alloc(arena, PATH_MAX) : NULL;
    if (is_new && !real_path) return wr_error_no_memory(err);
    WR_TRY(wr_output_connect(output, err));
    if (is_new) output->real_path = realpath(path, real_path) ? real_path : path;
    return describe(output, err);
}

wr_status wr_output_borrow(wr_output *output, wr_system *system, int file, wr_arena *arena,
                           wr_error *err) {
    *output = (wr_output){.system = system,
                          .name = file == STDOUT_FILENO   ? "stdout"
                                  : file == STDERR_FILENO ? "stderr"
                                                          : "the output",
                          .file = file,
                          .borrowed = true,
                          .waiting = {.budget = arena->pool->budget}};
    return describe(output, err);
}

wr_status wr_output_compress(wr_output *output, wr_compression kind, wr_team team, wr_pool *pool,
                             wr_error *err) {
    if (kind == WR_UNCOMPRESSED) return WR_OK;
    output->compressor = wr_compressor_create(kind, team, pool);
    return output->compressor ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_output_begin(wr_output *output, wr_error *err) {
    wr_system *system = output->system;
    int code = 0;
    if (wr_output_is_own_file(output) && output->info.size > output->length)
        code = system->truncate(system, output->file, output->length);
    if (!code && output->length) code = system->seek(system, output->file, output->length);
    WR_TRY(wr_output_check(output->name, code, WR_FAILED, err));
    output->begun = true;
    output->sealed = output->length > 0;
    output->needs_sync = wr_output_is_own_file(output) && output->info.size != output->length;
    return WR_OK;
}

// ---- Writing

static wr_status write_now(wr_output *output, wr_str bytes, wr_error *err) {
    if (bytes.size == 0 || output->closed_downstream) return WR_OK;
    wr_system *system = output->system;
    const int code = system->write(system, output->file, bytes);
    if (!code) output->length += bytes.size;
    output->needs_sync = output->info.regular;
    output->closed_downstream = code != 0;
    if (code && wr_output_is_own_file(output))
        (void)system->truncate(system, output->file, output->length);
    return wr_output_check(output->name, code == EPIPE ? 0 : code, WR_FAILED, err);
}

static wr_status compress(wr_output *output, wr_str text, bool ends, wr_error *err) {
    if (!text.size && !ends) return WR_OK;
    do {
        if (output->closed_downstream) return WR_OK;
        wr_compressed out;
        const wr_status status = wr_compressor_run(output->compressor, &text, ends, &out, err);
        output->closed_downstream = status != WR_OK;
        WR_TRY(status);
        for (uint32_t i = 0; i < out.count; i++) WR_TRY(write_now(output, out.parts[i], err));
    } while (text.size);
    return WR_OK;
}

static wr_str take_waiting(wr_output *output) {
    const wr_str waiting = output->waiting.size ? wr_buffer_str(&output->waiting) : WR_STR("");
    output->waiting.size = 0;
    output->flush_owed = false;
    return waiting;
}

static wr_status pass_on(wr_output *output, wr_str bytes, wr_error *err) {
    return output->compressor ? compress(output, bytes, false, err) : write_now(output, bytes, err);
}

static wr_status drain(wr_output *output, wr_error *err) {
    return pass_on(output, take_waiting(output), err);
}

// Text is best compressed between steps, when all threads are free, but one step may make more
// than there is room for.
static bool may_gather(const wr_output *output) {
    const size_t limit = wr_budget_limit(output->waiting.budget);
    return !limit ||
           output->waiting.size < WR_MAX(limit / 16, wr_compressor_capacity(output->compressor));
}

wr_status wr_output_write(wr_output *output, wr_str bytes, wr_error *err) {
    if (!bytes.size) return WR_OK;
    output->sealed = false;
    const bool waits = output->compressor || bytes.size < DIRECT_BYTES;
    if (!waits || !wr_buffer_reserve(&output->waiting, bytes.size)) {
        WR_TRY(drain(output, err));
        return pass_on(output, bytes, err);
    }
    wr_buffer_add(&output->waiting, bytes);
    if (output->compressor ? may_gather(output) : output->waiting.size < WAITING_BYTES_MAX)
        return WR_OK;
    return drain(output, err);
}

wr_status wr_output_flush(wr_output *output, wr_error *err) {
    if (!output->compressor) return drain(output, err);
    output->flush_owed = output->waiting.size > 0;
    return wr_output_catch_up(output, err);
}

int64_t wr_output_patience_us(const wr_output *output) {
    if (!output->flush_owed) return INT64_MAX;
    const int64_t left_us = output->next_flush_us - output->system->steady_clock_us(output->system);
    return WR_MAX(left_us, 0);
}

wr_status wr_output_catch_up(wr_output *output, wr_error *err) {
    if (!output->compressor) return WR_OK;
    if (output->waiting.size < wr_compressor_capacity(output->compressor) &&
        wr_output_patience_us(output) > 0)
        return WR_OK;
    const wr_status status = drain(output, err);
    output->next_flush_us =
        output->system->steady_clock_us(output->system) + ARCHIVE_FLUSH_INTERVAL_US;
    return status;
}

wr_status wr_output_seal(wr_output *output, wr_error *err) {
    if (!output->compressor || output->sealed) return drain(output, err);
    output->sealed = true;
    return compress(output, take_waiting(output), true, err);
}

wr_status wr_output_pack(wr_output *output, wr_str *text, wr_error *err) {
    if (!output->compressor) return WR_OK;
    wr_compressed out;
    WR_TRY(wr_compressor_run(output->compressor, text, true, &out, err));
    *text = out.parts[0];
    return WR_OK;
}

wr_status wr_output_write_packed(wr_output *output, wr_str bytes, wr_error *err) {
    return write_now(output, bytes, err);
}

wr_status wr_output_close(wr_output *output, wr_error *err) {
    wr_system *system = output->system;
    if (!system) return WR_OK;
    const wr_status status = output->begun ? wr_output_seal(output, err) : WR_OK;
    const bool closes = !output->borrowed && !output->stays_open && output->file >= 0;
    const int code = closes ? system->close(system, output->file) : 0;
    if (!output->begun && output->real_path) (void)system->remove(system, output->real_path);
    wr_compressor_destroy(output->compressor);
    wr_buffer_free(&output->waiting);
    output->compressor = NULL;
    output->system = NULL;
    return status != WR_OK ? status : wr_output_check(output->name, code, WR_FAILED, err);
}
