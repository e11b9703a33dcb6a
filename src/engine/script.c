#include "engine/script.h"

#include <errno.h>
#include <stdlib.h>

wr_script *wr_script_create(wr_budget *parent) {
    wr_script *script = wr_alloc_zeroed(parent, sizeof *script);
    if (!script) return NULL;
    script->budget.parent = parent;
    wr_pool_init(&script->pool, &script->budget);
    script->arena.pool = &script->pool;
    script->text.budget = &script->budget;
    return script;
}

void wr_script_destroy(wr_script *script) {
    if (!script) return;
    wr_buffer_free(&script->text);
    wr_arena_clear(&script->arena);
    wr_pool_destroy(&script->pool);
    wr_free(script->budget.parent, script, sizeof *script);
}

wr_status wr_script_check_size(size_t size, const wr_limits *limits, wr_error *err) {
    if (size <= limits->max_script_size) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "the script is larger than the limit of %s",
                 wr_size_name(limits->max_script_size).text);
    wr_error_hint(err, "Raise the limit with the setting max_script_size.");
    return WR_BAD_SCRIPT;
}

wr_status wr_script_place(wr_script *script, const char *path, uint64_t line, wr_error *err) {
    script->is_part = true;
    script->lines_before = line ? line - 1 : 0;
    script->path = path ? wr_arena_text(&script->arena, wr_str_of(path)) : NULL;
    return path && !script->path ? wr_error_no_memory(err) : WR_OK;
}

static wr_status parse(wr_script *script, const wr_limits *limits, wr_error *err) {
    if (script->text.failed) return wr_error_no_memory(err);
    return wr_parse_script(wr_buffer_str(&script->text), limits, &script->arena, &script->tree,
                           err);
}

wr_status wr_script_parse(wr_script *script, wr_str text, const wr_limits *limits, wr_error *err) {
    WR_TRY(wr_script_check_size(text.size, limits, err));
    wr_buffer_add(&script->text, text);
    return parse(script, limits, err);
}

// Stops once it has more than `most` bytes. Returns 0 or an errno value.
static int read_text(wr_buffer *text, wr_system *system, int file, size_t most) {
    enum { STEP = 16 * 1024 };
    while (text->size <= most) {
        char *room = wr_buffer_reserve(text, STEP);
        size_t got = 0;
        if (!room) return 0; // the buffer remembers
        bool ready = false;
        system->wait(system, &file, &ready, 1, -1);
        int code = ready ? system->read(system, file, -1, room, STEP, &got) : EAGAIN;
        if (code == EAGAIN) continue;
        if (code || got == 0) return code;
        text->size += got;
    }
    return 0;
}

wr_status wr_script_load(wr_script *script, wr_system *system, const char *path,
                         const wr_limits *limits, wr_error *err) {
    script->path = wr_arena_text(&script->arena, wr_str_of(path));
    if (!script->path) return wr_error_no_memory(err);
    int file, code = system->open(system, path, WR_OPEN_READ, &file);
    if (code == 0) {
        code = read_text(&script->text, system, file, limits->max_script_size);
        system->close(system, file);
    }
    if (code) {
        wr_error_system(err, WR_BAD_SCRIPT, code, "read the script", path);
        return WR_BAD_SCRIPT;
    }
    WR_TRY(wr_script_check_size(script->text.size, limits, err));
    return parse(script, limits, err);
}

static wr_status find_value(wr_script *script, wr_ast_parameter *parameter,
                            const wr_ast_parameter *bindings, size_t count, wr_error *err) {
    wr_suggestion suggestion = {.wanted = parameter->name.text};
    for (size_t i = count; i-- > 0;) {
        if (wr_name_equal(bindings[i].name.text, parameter->name.text)) {
            parameter->null = bindings[i].null;
            parameter->value = bindings[i].value;
            return WR_OK;
        }
        wr_suggestion_offer(&suggestion, bindings[i].name.text);
    }
    const char *name = wr_arena_text(&script->arena, parameter->name.text);
    if (!name) return wr_error_no_memory(err);
    const char *value = getenv(name);
    if (value) {
        parameter->value = wr_str_of(value);
        return WR_OK;
    }
    wr_error_set(err, WR_BAD_SCRIPT, "the parameter %s has no value",
                 wr_quote(parameter->name.text).text);
    if (!wr_error_suggest(err, &suggestion))
        wr_error_hint(err, "Give it one with --set %s=VALUE, or in the environment.", name);
    err->at = parameter->name.at;
    return WR_BAD_SCRIPT;
}

wr_status wr_script_bind(wr_script *script, const wr_ast_parameter *bindings, size_t count,
                         wr_error *err) {
    for (size_t i = 0; i < script->tree.parameters.count; i++) {
        wr_ast_parameter *parameter = script->tree.parameters.items[i];
        WR_TRY(find_value(script, parameter, bindings, count, err));
        if (wr_utf8_valid_prefix(parameter->value) < parameter->value.size) {
            wr_error_set(err, WR_BAD_SCRIPT, "the value of this parameter is not UTF-8 text: %s",
                         wr_quote(parameter->value).text);
            err->at = parameter->name.at;
            return WR_BAD_SCRIPT;
        }
        parameter->value.data = wr_arena_text(&script->arena, parameter->value);
        if (!parameter->value.data) return wr_error_no_memory(err);
    }
    return WR_OK;
}

void wr_script_trust(wr_script *script) {
    const wr_ast_script *tree = &script->tree;
    for (size_t i = 0; i < tree->paths.count; i++)
        ((wr_ast_expr *)tree->paths.items[i])->is_trusted = true;
    for (size_t i = 0; i < tree->option_values.count; i++)
        ((wr_ast_expr *)tree->option_values.items[i])->is_trusted = true;
}

bool wr_script_holds(const wr_script *script, wr_str at) {
    return script->text.data &&
           (uintptr_t)at.data - (uintptr_t)script->text.data <= script->text.size;
}
