// Finds what an input's path leads to.
#include "base/glob.h"
#include "connect/follow.h"
#include "connect/puller.h"

#include <errno.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };

// Files such as those in /proc claim to be empty and are not, so they are read like pipes.
static wr_status hides_its_size(wr_part *part, bool *hides, wr_error *err) {
    wr_system *system = part->input->context->system;
    WR_TRY(wr_part_open(part, err));
    char byte;
    size_t got;
    wr_file_info now;
    *hides = (system->read(system, part->file, 0, &byte, 1, &got) != 0 || got > 0) &&
             system->describe(system, NULL, part->file, &now) == 0 && now.size == 0;
    return WR_OK;
}

static wr_status choose_kind(wr_input *input, wr_error *err) {
    wr_system *system = input->context->system;
    wr_part *first = input->parts.items[0];
    bool is_pipe = !first->info.regular || first->info.position > 0;
    if (!is_pipe && input->parts.count == 1 && first->info.size == 0)
        WR_TRY(hides_its_size(first, &is_pipe, err));
    input->kind = is_pipe ? WR_INPUT_PIPE : WR_INPUT_FILES;
    if (!is_pipe) return WR_OK;
    WR_TRY(wr_part_open(first, err));
    system->widen_pipe(system, first->file, PIPE_BYTES);
    return wr_part_start_inflow(first, err);
}

static wr_status refuse_to_follow(const char *name, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "%s cannot be followed, as it is not a file or a named pipe",
                 name);
    wr_error_hint(err, "Remove follow. Its rows are read as they come, until it ends.");
    return WR_BAD_SCRIPT;
}

static wr_status open_stdin(wr_input *input, wr_error *err) {
    wr_system *system = input->context->system;
    if (input->context->no_stdin || input->context->only_files) {
        wr_error_set(err, WR_BAD_SCRIPT, "standard input is in use, so a query cannot read it");
        wr_error_hint(err, "Read a file, or pipe the rows into: weir run -c SQL");
        return WR_BAD_SCRIPT;
    }
    if (input->options.follow) return refuse_to_follow("standard input", err);
    wr_part *part;
    WR_TRY(wr_part_add(input, "stdin", 0, &part, err));
    input->is_stdin = true;
    part->file = STDIN_FILENO;
    int code = system->describe(system, NULL, STDIN_FILENO, &part->info);
    if (!code) return choose_kind(input, err);
    wr_error_system(err, WR_BAD_SCRIPT, code, "read", "stdin");
    return WR_BAD_SCRIPT;
}

static bool seems_to_have_parameter(const char *path) {
    return strstr(path, "${") != NULL;
}

static wr_status missing(wr_input *input, const char *path, int code, wr_arena *scratch,
                         wr_error *err) {
    wr_system *system = input->context->system;
    if (code == ENOMEM) return wr_error_no_memory(err);
    if (code == ENOENT && seems_to_have_parameter(path)) {
        wr_error_system(err, WR_BAD_SCRIPT, code, "read", path);
        wr_error_hint(err, "A parameter is not expanded inside quotes. Let it stand for the whole "
                           "path, as in path = ${file}.");
        return WR_BAD_SCRIPT;
    }
    if (code == ENOENT && strpbrk(path, "*?["))
        return WR_FAIL(err, WR_BAD_SCRIPT, "no file matches %s", wr_quote(wr_str_of(path)).text);
    wr_error_system(err, WR_BAD_SCRIPT, code, "read", path);
    const char *slash = strrchr(path, '/');
    int folder = slash ? (int)(slash - path) + 1 : 0;
    const char *pattern = wr_arena_printf(scratch, "%.*s*", folder, path);
    wr_paths beside = {0};
    wr_suggestion suggestion = {.wanted = wr_str_of(path + folder)};
    if (code == ENOENT && pattern && system->glob(system, pattern, scratch, &beside) == 0) {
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

static wr_status check_part(const wr_part *part, bool is_alone, wr_error *err) {
    const wr_input *input = part->input;
    wr_quoted name = wr_quote(wr_str_of(part->name));
    if (part->info.directory) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s is a folder", name.text);
        wr_error_hint(err, "Name the files in it with a glob, such as 'logs/*.csv'.");
        return WR_BAD_SCRIPT;
    }
    if (input->context->only_files && !part->info.regular)
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s is not a regular file", name.text);
    if (input->options.follow && !part->info.pipe) return refuse_to_follow(name.text, err);
    if (part->info.regular || is_alone) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "%s is not a regular file, as a glob's must be", name.text);
    wr_error_hint(err, "Declare a stream for each pipe, and join them with UNION ALL.");
    return WR_BAD_SCRIPT;
}

// A file that is yet to come is waited for. A missing folder is more likely a mistake.
static wr_status open_followed(wr_input *input, bool exists, wr_arena *scratch, wr_error *err) {
    wr_system *system = input->context->system;
    const char *path = input->options.path;
    const size_t plain = exists ? 0 : wr_glob_plain_size(path), size = wr_folder_size(path, plain);
    input->is_glob = !exists && path[plain] != '\0';
    if (!exists && seems_to_have_parameter(path)) return missing(input, path, ENOENT, scratch, err);
    const char *folder = wr_arena_text(scratch, (wr_str){path, size});
    if (!folder) return wr_error_no_memory(err);
    wr_file_info info;
    const int code = size ? system->describe(system, folder, -1, &info) : 0;
    if (code) {
        wr_error_system(err, WR_BAD_SCRIPT, code, "follow files in", folder);
        return WR_BAD_SCRIPT;
    }
    return wr_follower_open(input, err);
}

static wr_status add_files(wr_input *input, const wr_paths *paths, wr_arena *scratch,
                           wr_error *err) {
    wr_system *system = input->context->system;
    for (size_t i = 0; i < paths->count; i++) {
        wr_file_info info;
        const int code = system->describe(system, paths->items[i], -1, &info);
        if (code) return missing(input, paths->items[i], code, scratch, err);
        if (info.directory && input->is_glob) continue;
        wr_part *part;
        WR_TRY(wr_part_add(input, paths->items[i], input->parts.count, &part, err));
        part->info = info;
    }
    if (input->parts.count == 0 && input->options.may_be_missing) {
        input->is_glob = strpbrk(input->options.path, "*?[{") != NULL;
        return WR_OK;
    }
    if (input->parts.count == 0) return missing(input, input->options.path, ENOENT, scratch, err);
    for (size_t i = 0; i < input->parts.count; i++)
        WR_TRY(check_part(input->parts.items[i], input->parts.count == 1, err));
    return choose_kind(input, err);
}

// A path that exists is taken as it is, even if it has a glob's characters in it.
static wr_status open_paths(wr_input *input, wr_arena *scratch, wr_error *err) {
    wr_system *system = input->context->system;
    const char *path = input->options.path;
    wr_paths paths = {0};
    wr_file_info info;
    int code = system->describe(system, path, -1, &info);
    if (input->options.follow && (code == ENOENT || (!code && info.regular)))
        return open_followed(input, !code, scratch, err);
    if (!code && !WR_ARENA_PUSH(scratch, &paths, path)) code = ENOMEM;
    input->is_glob = code == ENOENT || code == ENOTDIR;
    if (input->is_glob) code = system->glob(system, path, scratch, &paths);
    return code ? missing(input, path, code, scratch, err) : add_files(input, &paths, scratch, err);
}

static wr_status open_pushed(wr_input *input, wr_str stream, wr_arena *scratch, wr_error *err) {
    const wr_connect_options *options = &input->options;
    if (options->follow || options->rate > 0 || options->replay > 0)
        return WR_FAIL(err, WR_BAD_SCRIPT, "follow, rate and replay need a path");
    const char *name = wr_arena_text(scratch, stream);
    if (!name) return wr_error_no_memory(err);
    input->kind = WR_INPUT_PUSHED;
    wr_part *part;
    WR_TRY(wr_part_add(input, name, 0, &part, err));
    return wr_part_start_inflow(part, err);
}

wr_status wr_input_open(const wr_connect_context *context, const wr_connect_options *options,
                        wr_str stream, wr_input **out, wr_error *err) {
    *out = NULL;
    wr_input *input = wr_alloc(context->pool->budget, sizeof *input);
    if (!input) return wr_error_no_memory(err);
    *input = (wr_input){.context = context, .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER};
    wr_arena scratch = {.pool = context->pool};
    wr_status status = !options->path                    ? open_pushed(input, stream, &scratch, err)
                       : strcmp(options->path, "-") == 0 ? open_stdin(input, err)
                                                         : open_paths(input, &scratch, err);
    wr_arena_clear(&scratch);
    if (status == WR_OK) {
        *out = input;
    } else {
        wr_input_close(input);
    }
    return status;
}

void wr_input_close(wr_input *input) {
    if (!input) return;
    while (input->parts.count) wr_part_remove(input->parts.items[input->parts.count - 1]);
    wr_follower_close(input->follower);
    wr_puller_destroy(input->puller);
    wr_input_drop_pushed(input);
    WR_ARRAY_FREE(wr_input_budget(input), &input->parts);
    wr_free(wr_input_budget(input), input, sizeof *input);
}

wr_status wr_input_refuse_missing(wr_input *input, bool allows_empty_glob, wr_error *err) {
    wr_system *system = input->context->system;
    const char *path = input->options.path;
    wr_arena scratch = {.pool = input->context->pool};
    const size_t size = wr_folder_size(path, wr_glob_plain_size(path));
    const char *folder = size ? wr_arena_text(&scratch, (wr_str){path, size}) : ".";
    wr_file_info info;
    const bool is_allowed = allows_empty_glob && input->is_glob && folder &&
                            !seems_to_have_parameter(path) &&
                            !system->describe(system, folder, -1, &info);
    const wr_status status =
        is_allowed ? WR_OK : missing(input, path, folder ? ENOENT : ENOMEM, &scratch, err);
    wr_arena_clear(&scratch);
    return status;
}

void wr_input_leave_out(wr_input *input, const char *path) {
    wr_system *system = input->context->system;
    wr_file_info file;
    if (!input->is_glob || input->kind != WR_INPUT_FILES || input->follower ||
        system->describe(system, path, -1, &file))
        return;
    for (size_t i = input->parts.count; i--;) {
        if (wr_same_file(&input->parts.items[i]->info, &file))
            wr_part_remove(input->parts.items[i]);
    }
}

wr_input_kind wr_input_kind_of(const wr_input *input) {
    return input->kind;
}

bool wr_input_is_partitioned(const wr_input *input) {
    return input->is_glob;
}

bool wr_input_is_endless(const wr_input *input) {
    return input->options.follow || wr_connector_is_endless(&input->options);
}

bool wr_input_reads(const wr_input *input, const wr_file_info *file) {
    for (size_t i = 0; input->kind != WR_INPUT_PUSHED && i < input->parts.count; i++) {
        if (wr_same_file(&input->parts.items[i]->info, file)) return true;
    }
    return input->follower && wr_follower_matches(input->follower, file);
}

bool wr_input_shares_pipe(const wr_input *a, const wr_input *b) {
    if (a->is_stdin && b->is_stdin) return true; // whatever it happens to be in this run
    return a->kind == WR_INPUT_PIPE && b->kind == WR_INPUT_PIPE &&
           wr_same_file(&wr_input_only_part(a)->info, &wr_input_only_part(b)->info);
}

int wr_input_hold_pipe(const wr_connect_context *context, const char *path) {
    wr_system *system = context->system;
    wr_file_info info;
    int file;
    if (context->only_files || system->describe(system, path, -1, &info) || !info.pipe) return -1;
    return system->open(system, path, WR_OPEN_READ, &file) ? -1 : file;
}

void wr_input_take_held_pipe(wr_input *input, int *file) {
    wr_system *system = input->context->system;
    wr_part *part = wr_input_only_part(input);
    wr_file_info info;
    if (*file < 0 || input->is_stdin || system->describe(system, NULL, *file, &info) ||
        !wr_same_file(&info, &part->info))
        return;
    wr_part_take_file(part, *file);
    *file = -1;
}
