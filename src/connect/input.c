#include "connect/intake.h"

#include <errno.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };

static wr_status add_parts(wr_input *input, const wr_connect_options *options,
                           const char *const *names, size_t count, wr_error *err) {
    input->parts = WR_NEW(&input->arena, wr_input_part, count);
    if (!input->parts) return wr_error_no_memory(err);
    for (; input->part_count < count; input->part_count++) {
        wr_input_part *part = &input->parts[input->part_count];
        *part = (wr_input_part){
            .name = names[input->part_count], .file = -1, .format = options->format};
        if (options->path) WR_TRY(wr_format_options_from_path(&part->format, part->name, err));
    }
    return WR_OK;
}

// Files such as those in /proc claim to be empty and are not, so they are read like pipes.
static wr_status hides_its_size(wr_input *input, bool *hides, wr_error *err) {
    wr_system *system = input->context->system;
    WR_TRY(wr_input_open_part(input, 0, err));
    char byte;
    size_t got;
    *hides = system->read(system, input->parts[0].file, 0, &byte, 1, &got) != 0 || got > 0;
    return WR_OK;
}

static wr_status choose_kind(wr_input *input, wr_error *err) {
    wr_system *system = input->context->system;
    const wr_input_part *first = &input->parts[0];
    bool is_pipe = !first->info.regular || first->info.position > 0;
    if (!is_pipe && input->part_count == 1 && first->info.size == 0)
        WR_TRY(hides_its_size(input, &is_pipe, err));
    input->kind = is_pipe ? WR_INPUT_PIPE : WR_INPUT_FILES;
    if (!is_pipe) return WR_OK;
    WR_TRY(wr_input_open_part(input, 0, err));
    system->widen_pipe(system, first->file, PIPE_BYTES);
    return WR_OK;
}

static wr_status open_stdin(wr_input *input, const wr_connect_options *options, wr_error *err) {
    wr_system *system = input->context->system;
    if (input->context->no_stdin || input->context->only_files) {
        wr_error_set(err, WR_BAD_SCRIPT, "standard input is in use, so a query cannot read it");
        wr_error_hint(err, "Read a file, or pipe the rows into: weir run -c SQL");
        return WR_BAD_SCRIPT;
    }
    WR_TRY(add_parts(input, options, &(const char *){"stdin"}, 1, err));
    input->is_stdin = true;
    input->parts[0].file = STDIN_FILENO;
    int code = system->describe(system, NULL, STDIN_FILENO, &input->parts[0].info);
    if (!code) return choose_kind(input, err);
    wr_error_system(err, WR_BAD_SCRIPT, code, "read", "stdin");
    return WR_BAD_SCRIPT;
}

static wr_status missing(wr_input *input, const char *path, int code, wr_error *err) {
    wr_system *system = input->context->system;
    if (code == ENOMEM) return wr_error_no_memory(err);
    if (code == ENOENT && strpbrk(path, "*?["))
        return WR_FAIL(err, WR_BAD_SCRIPT, "no file matches %s", wr_quote(wr_str_of(path)).text);
    wr_error_system(err, WR_BAD_SCRIPT, code, "read", path);
    const char *slash = strrchr(path, '/');
    int folder = slash ? (int)(slash - path) + 1 : 0;
    const char *pattern = wr_arena_printf(&input->arena, "%.*s*", folder, path);
    wr_paths beside = {0};
    wr_suggestion suggestion = {.wanted = wr_str_of(path + folder)};
    if (code == ENOENT && pattern && system->glob(system, pattern, &input->arena, &beside) == 0) {
        for (size_t i = 0; i < beside.count; i++) {
            slash = strrchr(beside.items[i], '/');
            wr_suggestion_offer(&suggestion, wr_str_of(slash ? slash + 1 : beside.items[i]));
        }
    }
    if (wr_str_equal(suggestion.best, suggestion.wanted)) {
        wr_error_hint(err, "It is a link to something that does not exist.");
    } else if (!wr_error_suggest(err, &suggestion) && code == ENOENT && path[0] != '/')
        wr_error_hint(err, "A path is relative to the working directory.");
    return WR_BAD_SCRIPT;
}

static wr_status check_part(const wr_input *input, const wr_input_part *part, wr_error *err) {
    wr_quoted name = wr_quote(wr_str_of(part->name));
    if (part->info.directory) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s is a folder", name.text);
        wr_error_hint(err, "Name the files in it with a glob, such as 'logs/*.csv'.");
        return WR_BAD_SCRIPT;
    }
    if (input->context->only_files && !part->info.regular)
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s is not a regular file", name.text);
    if (part->info.regular || input->part_count == 1) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "%s is not a regular file, as a glob's must be", name.text);
    wr_error_hint(err, "Declare a stream for each pipe, and join them with UNION ALL.");
    return WR_BAD_SCRIPT;
}

// A path that exists is taken as it is, even if it has a glob's characters in it.
static wr_status open_paths(wr_input *input, const wr_connect_options *options, wr_error *err) {
    wr_system *system = input->context->system;
    wr_paths matches = {0}, paths = {0};
    wr_file_info info;
    int code = system->describe(system, options->path, -1, &info);
    if (!code && !WR_ARENA_PUSH(&input->arena, &paths, options->path)) code = ENOMEM;
    if (code == ENOENT || code == ENOTDIR)
        code = system->glob(system, options->path, &input->arena, &matches);
    for (size_t i = 0; !code && i < matches.count; i++) {
        if (!system->describe(system, matches.items[i], -1, &info) && info.directory) continue;
        if (!WR_ARENA_PUSH(&input->arena, &paths, matches.items[i])) code = ENOMEM;
    }
    if (code || paths.count == 0) return missing(input, options->path, code ? code : ENOENT, err);

    WR_TRY(add_parts(input, options, paths.items, paths.count, err));
    for (uint32_t i = 0; i < input->part_count; i++) {
        wr_input_part *part = &input->parts[i];
        code = system->describe(system, part->name, -1, &part->info);
        if (code) return missing(input, part->name, code, err);
        WR_TRY(check_part(input, part, err));
    }
    return choose_kind(input, err);
}

static wr_status open_pushed(wr_input *input, const wr_connect_options *options, wr_str stream,
                             wr_error *err) {
    const char *name = wr_arena_text(&input->arena, stream);
    input->kind = WR_INPUT_PUSHED;
    return name ? add_parts(input, options, &name, 1, err) : wr_error_no_memory(err);
}

wr_status wr_input_open(const wr_connect_context *context, const wr_connect_options *options,
                        wr_str stream, wr_input **out, wr_error *err) {
    *out = NULL;
    wr_input *input = wr_alloc(context->pool->budget, sizeof *input);
    if (!input) return wr_error_no_memory(err);
    *input = (wr_input){
        .context = context, .arena = {.pool = context->pool}, .lock = PTHREAD_MUTEX_INITIALIZER};
    wr_status status = !options->path                    ? open_pushed(input, options, stream, err)
                       : strcmp(options->path, "-") == 0 ? open_stdin(input, options, err)
                                                         : open_paths(input, options, err);
    if (status == WR_OK) {
        *out = input;
    } else {
        wr_input_close(input);
    }
    return status;
}

void wr_input_close(wr_input *input) {
    if (!input) return;
    for (uint32_t i = 0; i < input->part_count; i++) wr_input_close_part(input, i);
    wr_input_drop_pushed(input);
    wr_block_release(input->block);
    wr_arena_clear(&input->arena);
    wr_free(input->context->pool->budget, input, sizeof *input);
}

wr_input_kind wr_input_kind_of(const wr_input *input) {
    return input->kind;
}

uint32_t wr_input_partition_count(const wr_input *input) {
    return input->part_count;
}

const char *wr_input_name(const wr_input *input, uint32_t partition) {
    return input->parts[partition].name;
}

bool wr_input_reads(const wr_input *input, const wr_file_info *file) {
    for (uint32_t i = 0; input->kind != WR_INPUT_PUSHED && i < input->part_count; i++) {
        if (wr_same_file(&input->parts[i].info, file)) return true;
    }
    return false;
}

bool wr_input_shares_pipe(const wr_input *a, const wr_input *b) {
    if (a->is_stdin && b->is_stdin) return true; // whatever it happens to be in this run
    return a->kind == WR_INPUT_PIPE && b->kind == WR_INPUT_PIPE &&
           wr_same_file(&a->parts[0].info, &b->parts[0].info);
}

wr_reading wr_input_reading(const wr_input *input, uint32_t partition) {
    const wr_input_part *part = &input->parts[partition];
    return (wr_reading){part->name, &part->format, input->context->limits, input->context->simd};
}

wr_status wr_input_record_too_long(const wr_input *input, uint32_t partition, uint64_t line,
                                   wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "a record is longer than the limit of %s",
                 wr_size_name(input->context->limits.max_record_size).text);
    wr_error_where(err, "%s, line %" PRIu64, wr_quote(wr_str_of(input->parts[partition].name)).text,
                   line);
    wr_error_hint(err, "Look there for a quote that is never closed. If the record is meant to be "
                       "so long, raise max_record_size (--max-record-size).");
    return WR_BAD_ROW;
}
