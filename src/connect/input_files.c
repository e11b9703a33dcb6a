#include "connect/intake.h"

enum { SAMPLE_BYTES = 64 * 1024 };

wr_status wr_input_open_part(wr_input *input, uint32_t partition, wr_error *err) {
    wr_system *system = input->context->system;
    wr_input_part *part = &input->parts[partition];
    if (part->file >= 0) return WR_OK;
    wr_file_info now;
    int code = system->open(system, part->name, WR_OPEN_READ, &part->file);
    if (!code) code = system->describe(system, NULL, part->file, &now);
    if (code) {
        wr_error_system(err, WR_FAILED, code, "read", part->name);
        return WR_FAILED;
    }
    if (wr_same_file(&now, &part->info)) return WR_OK;
    return WR_FAIL(err, WR_FAILED, "%s was replaced by another file during the run",
                   wr_quote(wr_str_of(part->name)).text);
}

void wr_input_close_part(wr_input *input, uint32_t partition) {
    wr_system *system = input->context->system;
    wr_input_part *part = &input->parts[partition];
    if (part->file < 0 || input->is_stdin) return;
    (void)system->close(system, part->file);
    part->file = -1;
}

wr_status wr_input_read_at(const wr_input *input, uint32_t partition, uint64_t offset, char *into,
                           size_t size, wr_error *err) {
    wr_system *system = input->context->system;
    const wr_input_part *part = &input->parts[partition];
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

static wr_status read_sample(const wr_input *input, uint32_t partition, uint64_t offset,
                             size_t size, wr_arena *arena, wr_str *out, wr_error *err) {
    char *bytes = wr_arena_alloc(arena, size);
    if (!bytes) return wr_error_no_memory(err);
    *out = (wr_str){bytes, size};
    return wr_input_read_at(input, partition, offset, bytes, size, err);
}

wr_status wr_input_sample(const wr_input *input, uint32_t partition, uint32_t attempt,
                          wr_arena *arena, wr_sample *out, wr_error *err) {
    const uint64_t size = input->parts[partition].info.size;
    uint64_t head = (uint64_t)SAMPLE_BYTES << attempt;
    if (attempt && head / 4 > input->context->limits.max_record_size) // the header, and one row
        return wr_input_record_too_long(input, partition, 1, err);
    if (size <= head + UINT64_C(2) * SAMPLE_BYTES) head = size;
    *out = (wr_sample){.head_is_all = head == size};
    WR_TRY(read_sample(input, partition, 0, head, arena, &out->head, err));
    if (out->head_is_all) return WR_OK;
    uint64_t tail = size - SAMPLE_BYTES, middle = (head + tail - SAMPLE_BYTES) / 2;
    WR_TRY(read_sample(input, partition, middle, SAMPLE_BYTES, arena, &out->middle, err));
    return read_sample(input, partition, tail, SAMPLE_BYTES, arena, &out->tail, err);
}
