#include "cli/gen_output.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

static wr_status fail(const wr_gen_output *output, const char *action, wr_error *err) {
    wr_error_system(err, WR_FAILED, output->failure, action,
                    output->path ? output->path : "standard output");
    return WR_FAILED;
}

wr_status wr_gen_output_open(wr_gen_output *output, wr_system *system, const char *path,
                             wr_error *err) {
    *output = (wr_gen_output){.system = system, .path = path, .file = STDOUT_FILENO};
    if (path && (output->failure = system->open(system, path, WR_OPEN_WRITE, &output->file)))
        return fail(output, "create", err);
    wr_file_info info;
    const bool regular = !system->describe(system, NULL, output->file, &info) && info.regular;
    output->write_size = regular ? WR_GEN_WRITE_MAX : PIPE_BUF;
    if (path && regular) output->failure = system->truncate(system, output->file, 0);
    return WR_OK;
}

// Writes the first `size` bytes, and keeps the rest.
static void write_first(wr_gen_output *output, size_t size) {
    if (size && !output->failure)
        output->failure =
            output->system->write(output->system, output->file, (wr_str){output->text, size});
    output->size -= size;
    memmove(output->text, output->text + size, output->size);
}

void wr_gen_row_end(wr_gen_output *output, const char *end) {
    const size_t earlier_rows = output->size;
    output->size = (size_t)(end - output->text);
    if (output->size > output->write_size) write_first(output, earlier_rows);
}

void wr_gen_output_flush(wr_gen_output *output) {
    write_first(output, output->size);
}

wr_status wr_gen_output_close(wr_gen_output *output, wr_error *err) {
    wr_gen_output_flush(output);
    const int closing = output->path ? output->system->close(output->system, output->file) : 0;
    if (!output->failure) output->failure = closing;
    return !output->failure || output->failure == EPIPE ? WR_OK : fail(output, "write to", err);
}
