// Regular expressions as patterns, on PCRE2.
#include "format/pattern.h"

#include "expr/regex_jit.h"
#include "expr/utf8.h"

enum {
    MATCH_STEPS = 1000000, // for any line, and ...
    MATCH_STEPS_FOR_EACH_BYTE = 16,
};

typedef struct {
    uint32_t group, cell;
} named_group;

typedef struct wr_pattern_code {
    wr_pool *pool;
    wr_program unicode;
    wr_program ascii; // the same, but faster, for lines of ASCII; or else a copy of `unicode`
    WR_ARRAY(named_group) groups;
} wr_pattern_code;

typedef struct wr_match_scratch {
    wr_arena arena; // holds this struct, and all that PCRE2 allocates
    wr_match_room room;
    const size_t *offsets;
} wr_match_scratch;

static void *allocate(size_t size, void *arena) {
    return wr_arena_alloc(arena, size);
}

static void leave_to_arena(void *memory, void *arena) {
    (void)memory, (void)arena;
}

static bool is_ascii(wr_str text) {
    uint8_t bits = 0;
    for (size_t at = 0; at < text.size; at++) bits |= (uint8_t)text.data[at];
    return bits < 0x80;
}

// ---- Compiling

static wr_status compile(wr_str expression, uint32_t options, wr_arena *arena, wr_program *out,
                         wr_error *err) {
    pcre2_general_context *memory = pcre2_general_context_create(allocate, leave_to_arena, arena);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    int problem = PCRE2_ERROR_HEAP_FAILED;
    size_t offset = 0;
    options |= PCRE2_DUPNAMES | PCRE2_DOTALL | PCRE2_NEVER_BACKSLASH_C;
    pcre2_code *code = context ? pcre2_compile((PCRE2_SPTR)expression.data, expression.size,
                                               options, &problem, &offset, context)
                               : NULL;
    if (!code && problem != PCRE2_ERROR_HEAP_FAILED) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(problem, reason, sizeof reason);
        const wr_str before = wr_str_slice(expression, 0, WR_MIN(offset, expression.size));
        return WR_FAIL(err, WR_BAD_SCRIPT,
                       "the pattern is not a regular expression: %s, at character %" PRId64,
                       (const char *)reason, wr_utf8_length(before));
    }
    const bool ok = code && wr_program_make(code, arena->pool->budget, out) &&
                    wr_arena_own(arena, out, wr_program_free);
    return ok ? WR_OK : wr_error_no_memory(err);
}

// The name of a group, or NULL. Each entry of the table is a number of two bytes, and a name.
static const char *group_name(const pcre2_code *code, uint32_t group) {
    uint32_t count, entry_size;
    const uint8_t *entry;
    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, (void *)&entry);
    for (; count; count--, entry += entry_size) {
        if ((uint32_t)(entry[0] << 8 | entry[1]) == group) return (const char *)entry + 2;
    }
    return NULL;
}

// Groups of one name, as in different branches, are one cell.
static wr_status name_cells(wr_pattern *pattern, wr_pattern_code *code, wr_arena *arena,
                            wr_error *err) {
    uint32_t group_count;
    pcre2_pattern_info(code->unicode.code, PCRE2_INFO_CAPTURECOUNT, &group_count);
    wr_field *fields = WR_NEW(arena, wr_field, WR_PATTERN_CELLS_MAX);
    if (!fields) return wr_error_no_memory(err);
    pattern->fields.fields = fields;
    for (uint32_t group = 1; group <= group_count; group++) {
        const char *name = group_name(code->unicode.code, group);
        if (!name) continue;
        uint32_t cell = 0;
        while (cell < pattern->fields.count && !wr_name_equal(fields[cell].name, wr_str_of(name)))
            cell++;
        if (cell == WR_PATTERN_CELLS_MAX) {
            return WR_FAIL(err, WR_BAD_SCRIPT, "the pattern names more than %d groups",
                           WR_PATTERN_CELLS_MAX);
        }
        if (cell == pattern->fields.count) fields[pattern->fields.count++].name = wr_str_of(name);
        if (!WR_ARENA_PUSH(arena, &code->groups, (named_group){group, cell}))
            return wr_error_no_memory(err);
    }
    if (pattern->fields.count) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "the pattern has no named group, so it gives no columns");
    wr_error_hint(err, "Name each column, as in '(?<level>\\w+) (?<message>.*)', or use a ready "
                       "pattern: 'nginx', 'apache', 'syslog' or 'logfmt'.");
    return WR_BAD_SCRIPT;
}

wr_status wr_pattern_compile(wr_str expression, wr_arena *arena, const wr_pattern **out,
                             wr_error *err) {
    wr_pattern *pattern = WR_NEW(arena, wr_pattern, 1);
    wr_pattern_code *code = WR_NEW(arena, wr_pattern_code, 1);
    if (!pattern || !code) return wr_error_no_memory(err);
    *pattern = (wr_pattern){.title = "the pattern", .code = code};
    code->pool = arena->pool;
    if (!expression.size) expression = WR_STR("");
    WR_TRY(compile(expression, PCRE2_UTF | PCRE2_UCP, arena, &code->unicode, err));
    WR_TRY(name_cells(pattern, code, arena, err));
    code->ascii = code->unicode;
    if (is_ascii(expression) && compile(expression, 0, arena, &code->ascii, err) == WR_NO_MEMORY)
        return WR_NO_MEMORY;
    *out = pattern;
    return WR_OK;
}

// ---- Matching

static bool add_scratch(wr_matcher *matcher) {
    const wr_pattern_code *code = matcher->pattern->code;
    wr_arena arena = {.pool = code->pool};
    wr_match_scratch *own = matcher->scratch = WR_NEW(&arena, wr_match_scratch, 1);
    if (!own) return false;
    own->arena = arena;
    own->room.budget = code->pool->budget;
    own->room.memory = pcre2_general_context_create(allocate, leave_to_arena, &own->arena);
    if (own->room.memory) own->room.limits = pcre2_match_context_create(own->room.memory);
    if (own->room.limits)
        own->room.match =
            pcre2_match_data_create_from_pattern(code->unicode.code, own->room.memory);
    if (!own->room.match) {
        wr_matcher_finish(matcher);
        return false;
    }
    own->offsets = pcre2_get_ovector_pointer(own->room.match);
    pcre2_set_heap_limit(own->room.limits, WR_JIT_STACK_MAX / 1024);
    return true;
}

void wr_matcher_finish(wr_matcher *matcher) {
    if (!matcher->scratch) return;
    wr_match_room_free_stack(&matcher->scratch->room);
    wr_arena_clear(&matcher->scratch->arena);
    matcher->scratch = NULL;
}

static int run(const wr_program *chosen, wr_match_scratch *own, wr_str line) {
    pcre2_set_match_limit(
        own->room.limits,
        (uint32_t)WR_MIN(MATCH_STEPS + MATCH_STEPS_FOR_EACH_BYTE * line.size, UINT32_MAX));
    return wr_program_match(chosen, line, 0, &own->room);
}

wr_match wr_matcher_run(wr_matcher *matcher, wr_str line, wr_str *cells) {
    const wr_pattern *pattern = matcher->pattern;
    memset(cells, 0, pattern->fields.count * sizeof *cells);
    if (pattern->split) return pattern->split(line, cells) ? WR_MATCHED : WR_UNMATCHED;

    const wr_pattern_code *code = pattern->code;
    const bool is_plain = matcher->is_ascii || is_ascii(line);
    if (!is_plain && wr_utf8_valid_prefix(line) < line.size) return WR_MATCH_NOT_UTF8;
    if (!matcher->scratch && !add_scratch(matcher)) return WR_MATCH_NO_MEMORY;
    const int groups_set = run(is_plain ? &code->ascii : &code->unicode, matcher->scratch, line);
    if (groups_set < 0) {
        return groups_set == PCRE2_ERROR_NOMATCH    ? WR_UNMATCHED
               : groups_set == PCRE2_ERROR_NOMEMORY ? WR_MATCH_NO_MEMORY
                                                    : WR_MATCH_TOO_COSTLY;
    }
    for (size_t at = code->groups.count; at--;) { // so that the first of a name wins
        const named_group named = code->groups.items[at];
        const size_t *offsets = matcher->scratch->offsets + 2 * (size_t)named.group;
        if (named.group < (uint32_t)groups_set && offsets[0] != PCRE2_UNSET &&
            offsets[0] <= offsets[1])
            cells[named.cell] = wr_str_slice(line, offsets[0], offsets[1]);
    }
    return WR_MATCHED;
}

wr_match wr_pattern_match(const wr_pattern *pattern, wr_str line, wr_str *cells) {
    wr_matcher matcher = {.pattern = pattern};
    const wr_match outcome = wr_matcher_run(&matcher, line, cells);
    wr_matcher_finish(&matcher);
    return outcome;
}

void wr_match_explain(const wr_pattern *pattern, wr_match outcome, wr_str line, wr_error *err) {
    const wr_quoted text = wr_quote(line);
    if (outcome == WR_UNMATCHED) {
        wr_error_set(err, WR_BAD_ROW, "the line does not match %s: %s", pattern->title, text.text);
        if (pattern->split) {
            wr_error_hint(err, "For another layout, set pattern to a regular expression with named "
                               "groups, or format = 'lines'.");
        }
    } else if (outcome == WR_MATCH_NOT_UTF8) {
        wr_error_set(err, WR_BAD_ROW, "the line is not UTF-8: %s", text.text);
        wr_error_hint(err, "Name the input's encoding, as in: encoding = 'windows-1252'");
    } else {
        wr_error_set(err, WR_BAD_ROW, "the pattern passes its match limit on the line %s",
                     text.text);
        wr_error_hint(err, "Avoid repeats within repeats, and start the pattern with ^.");
    }
}
