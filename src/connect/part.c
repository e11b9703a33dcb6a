#include "connect/confine.h"
#include "connect/follow.h"

#include <errno.h>

enum { FINISHED_FILES_KEPT_OPEN = 8 };

wr_status wr_part_add(wr_input *input, const char *name, uint64_t partition, wr_part **out,
                      wr_error *err) {
    const wr_connect_options *options = &input->options;
    if (options->within && !wr_path_is_within(options->within, name))
        return wr_refuse_outside(wr_str_of(options->path), err);
    wr_arena arena = {.pool = input->context->pool};
    wr_part *part = WR_NEW(&arena, wr_part, 1);
    name = part ? wr_arena_text(&arena, wr_str_of(name)) : NULL;
    if (!name || !WR_ARRAY_PUSH(wr_input_budget(input), &input->parts, part)) {
        wr_arena_clear(&arena);
        return wr_error_no_memory(err);
    }
    *part = (wr_part){.input = input,
                      .arena = arena,
                      .name = name,
                      .partition = partition,
                      .file = -1,
                      .sample_arena = {.pool = input->context->pool},
                      .digest.rest.budget = wr_input_budget(input),
                      .format = input->options.format};
    *out = part;
    return input->options.path ? wr_format_options_from_path(&part->format, name, err) : WR_OK;
}

void wr_part_remove(wr_part *part) {
    wr_input *input = part->input;
    wr_part **parts = input->parts.items;
    size_t at = --input->parts.count;
    while (parts[at] != part) at--;
    memmove((void *)(parts + at), (void *)(parts + at + 1),
            (input->parts.count - at) * sizeof(wr_part *));
    if (part->trace) wr_follower_forget(input->follower, part);
    wr_part_finish(part);
    wr_arena_clear(&part->arena);
}

wr_reading wr_part_reading(const wr_part *part) {
    const wr_connect_context *context = part->input->context;
    return (wr_reading){part->name, &part->format, context->limits, context->simd,
                        part->facts.took_bom_or_return};
}

void wr_part_take_file(wr_part *part, int file) {
    wr_part_close(part);
    part->file = file;
    part->input->open_files++;
}

int wr_part_try_open(wr_part *part) {
    wr_system *system = part->input->context->system;
    if (part->file >= 0) return 0;
    int file, code = system->open(system, part->name, WR_OPEN_READ, &file);
    if (code) return code;
    wr_part_take_file(part, file);
    wr_file_info now;
    code = system->describe(system, NULL, file, &now);
    if (!code && !wr_same_file(&now, &part->info)) code = ESTALE;
    if (code) wr_part_close(part);
    return code;
}

wr_status wr_part_open(wr_part *part, wr_error *err) {
    const int code = wr_part_try_open(part);
    if (!code) return WR_OK;
    if (code == ESTALE) {
        return WR_FAIL(err, WR_FAILED, "%s was replaced by another file during the run",
                       wr_quote(wr_str_of(part->name)).text);
    }
    wr_error_system(err, WR_FAILED, code, "read", part->name);
    return WR_FAILED;
}

void wr_part_close(wr_part *part) {
    wr_system *system = part->input->context->system;
    if (part->file < 0 || part->input->is_stdin) return;
    (void)system->close(system, part->file);
    part->file = -1;
    part->input->open_files--;
}

void wr_part_rest(wr_part *part) {
    if (part->input->parts.count == 1) return;
    if (part->inflow) wr_inflow_shrink(part->inflow);
    if (part->trace ? wr_trace_may_close(part) : part->input->open_files > FINISHED_FILES_KEPT_OPEN)
        wr_part_close(part);
}

void wr_part_finish(wr_part *part) {
    wr_part_close(part);
    wr_part_drop_sample(part);
    wr_digest_clear(&part->digest);
    wr_inflow_destroy(part->inflow);
    part->inflow = NULL;
}

wr_status wr_part_read_at(const wr_part *part, uint64_t offset, char *into, size_t size,
                          wr_error *err) {
    wr_system *system = part->input->context->system;
    size_t got;
    int code = system->read(system, part->file, (int64_t)offset, into, size, &got);
    if (code) {
        wr_error_system(err, WR_FAILED, code, "read", part->name);
        return WR_FAILED;
    }
    if (got == size) return WR_OK;
    return WR_FAIL(err, WR_FAILED, "%s became shorter during the run",
                   wr_quote(wr_str_of(part->name)).text);
}

wr_status wr_part_record_too_long(const wr_part *part, uint64_t line, wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "a record is longer than the limit of %s",
                 wr_size_name(part->input->context->limits.max_record_size).text);
    wr_error_where(err, "%s, line %" PRIu64, wr_quote(wr_str_of(part->name)).text, line);
    wr_error_hint(err, "Look there for a quote that is never closed. If the record is meant to be "
                       "so long, raise max_record_size (--max-record-size).");
    return WR_BAD_ROW;
}
