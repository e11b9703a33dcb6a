#include "connect/output.h"

#include <errno.h>
#include <unistd.h>

// Larger writes skip the buffer, since copying them would cost more than the call.
enum { DIRECT_BYTES = 32 * 1024, WAITING_BYTES_MAX = 32 * 1024 };

static wr_status check(const wr_output *output, int code, wr_status status, wr_error *err) {
    if (!code) return WR_OK;
    wr_error_system(err, status, code, "write to", output->name);
    return status;
}

// Opened a second time, a redirected standard stream would be emptied and then written over.
static int standard_stream(wr_system *system, const char *path, const wr_file_info *info) {
    wr_file_info errors;
    if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    bool is_stderr =
        strcmp(path, "/dev/stderr") == 0 ||
        (info->regular && system->describe(system, NULL, STDERR_FILENO, &errors) == 0 &&
         wr_same_file(info, &errors));
    return is_stderr ? STDERR_FILENO : -1;
}

wr_status wr_output_open(wr_output *output, wr_system *system, const char *path, wr_budget *budget,
                         wr_error *err) {
    *output = (wr_output){.name = path, .waiting = {.budget = budget}};
    output->created = system->describe(system, path, -1, &output->info) == ENOENT;
    const int stream = standard_stream(system, path, &output->info);
    if (stream >= 0) return wr_output_borrow(output, system, stream, budget, err);
    WR_TRY(check(output, system->open(system, path, WR_OPEN_WRITE, &output->file), WR_BAD_SCRIPT,
                 err));
    output->system = system;
    return check(output, system->describe(system, NULL, output->file, &output->info), WR_FAILED,
                 err);
}

wr_status wr_output_borrow(wr_output *output, wr_system *system, int file, wr_budget *budget,
                           wr_error *err) {
    *output = (wr_output){.system = system,
                          .name = file == STDOUT_FILENO   ? "stdout"
                                  : file == STDERR_FILENO ? "stderr"
                                                          : "the output",
                          .file = file,
                          .borrowed = true,
                          .waiting = {.budget = budget}};
    return check(output, system->describe(system, NULL, file, &output->info), WR_FAILED, err);
}

wr_status wr_output_begin(wr_output *output, wr_error *err) {
    output->created = false;
    if (output->borrowed || !output->info.regular || output->info.size == 0) return WR_OK;
    return check(output, output->system->truncate(output->system, output->file, 0), WR_FAILED, err);
}

static wr_status write_now(wr_output *output, wr_str bytes, wr_error *err) {
    if (bytes.size == 0 || output->closed_downstream) return WR_OK;
    int code = output->system->write(output->system, output->file, bytes);
    output->closed_downstream = code != 0; // after a failure, more would leave a hole
    return check(output, code == EPIPE ? 0 : code, WR_FAILED, err);
}

wr_status wr_output_flush(wr_output *output, wr_error *err) {
    wr_str waiting = wr_buffer_str(&output->waiting);
    output->waiting.size = 0;
    return write_now(output, waiting, err);
}

wr_status wr_output_write(wr_output *output, wr_str bytes, wr_error *err) {
    if (bytes.size >= DIRECT_BYTES) {
        WR_TRY(wr_output_flush(output, err));
        return write_now(output, bytes, err);
    }
    wr_buffer_add(&output->waiting, bytes);
    if (output->waiting.failed) return wr_error_no_memory(err);
    return output->waiting.size < WAITING_BYTES_MAX ? WR_OK : wr_output_flush(output, err);
}

wr_status wr_output_close(wr_output *output, wr_error *err) {
    wr_system *system = output->system;
    if (!system) return WR_OK;
    wr_status status = wr_output_flush(output, err);
    int code = output->borrowed ? 0 : system->close(system, output->file);
    if (output->created) (void)system->remove(system, output->name);
    wr_buffer_free(&output->waiting);
    output->system = NULL;
    return status != WR_OK ? status : check(output, code, WR_FAILED, err);
}
