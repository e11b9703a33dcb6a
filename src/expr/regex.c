#include "expr/regex.h"

#include "base/hash.h"
#include "expr/function.h"
#include "expr/regex_jit.h"
#include "expr/utf8.h"

enum {
    CACHE_SLOTS = 64,
    MATCH_STEPS_MAX = 10000000,
};

typedef struct wr_regex {
    wr_program program;
    uint32_t group_count;
    bool global;
} wr_regex;

typedef struct {
    wr_regex regex;
    uint32_t options;
    wr_buffer pattern;
} cached_regex;

typedef struct wr_regex_scratch {
    wr_match_room room;
    cached_regex cache[CACHE_SLOTS];
} wr_regex_scratch;

// PCRE2 does not say how large a block is when it frees one, so each starts with its size.

static void *allocate(size_t size, void *budget) {
    size += sizeof(max_align_t);
    char *block = wr_alloc(budget, size);
    if (!block) return NULL;
    memcpy(block, &size, sizeof size);
    return block + sizeof(max_align_t);
}

static void release(void *memory, void *budget) {
    if (!memory) return;
    char *block = (char *)memory - sizeof(max_align_t);
    size_t size;
    memcpy(&size, block, sizeof size);
    wr_free(budget, block, size);
}

// As in PostgreSQL, a line break is an ordinary character unless a flag says otherwise.
static wr_status read_flags(wr_str flags, int variant, uint32_t *options, bool *global,
                            wr_error *err) {
    *options =
        PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
    if (variant & WR_REGEX_ANY_CASE) *options |= PCRE2_CASELESS;
    *global = false;
    for (size_t at = 0; at < flags.size; at++) {
        char flag = flags.data[at];
        if (flag == 'g' && variant & WR_REGEX_TAKES_G) {
            *global = true;
            continue;
        }
        switch (flag) {
        case 'i': *options |= PCRE2_CASELESS; break;
        case 'c': *options &= ~PCRE2_CASELESS; break;
        case 'm':
        case 'n': *options = (*options | PCRE2_MULTILINE) & ~PCRE2_DOTALL; break;
        case 's': *options = (*options | PCRE2_DOTALL) & ~PCRE2_MULTILINE; break;
        case 'x': *options |= PCRE2_EXTENDED; break;
        case 'q': *options |= PCRE2_LITERAL; break;
        default:
            wr_error_set(err, WR_BAD_SCRIPT, "%s are not flags of this regular expression",
                         wr_quote(flags).text);
            wr_error_hint(err, "The flags are i, c, m, n, s, x and q, and in regexp_replace, g.");
            return WR_BAD_SCRIPT;
        }
    }
    if (*options & PCRE2_LITERAL) *options &= PCRE2_LITERAL | PCRE2_UTF | PCRE2_CASELESS;
    return WR_OK;
}

static wr_status compile(wr_budget *budget, wr_str pattern, uint32_t options, wr_regex *out,
                         wr_error *err) {
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, budget);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    int code = PCRE2_ERROR_HEAP_FAILED;
    size_t offset = 0;
    pcre2_code *compiled = context ? pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, options,
                                                   &code, &offset, context)
                                   : NULL;
    pcre2_compile_context_free(context);
    pcre2_general_context_free(memory);
    if (!compiled && code == PCRE2_ERROR_HEAP_FAILED) return wr_error_no_memory(err);
    if (!compiled) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(code, reason, sizeof reason);
        return WR_FAIL(err, WR_BAD_SCRIPT,
                       "%s is not a regular expression: %s, at character %" PRId64,
                       wr_quote(pattern).text, (const char *)reason,
                       wr_utf8_length(wr_str_slice(pattern, 0, WR_MIN(offset, pattern.size))));
    }
    pcre2_pattern_info(compiled, PCRE2_INFO_CAPTURECOUNT, &out->group_count);
    return wr_program_make(compiled, budget, &out->program) ? WR_OK : wr_error_no_memory(err);
}

bool wr_regex_prepare(wr_expr_builder *builder, wr_expr *call) {
    int variant = call->function->variant;
    uint32_t flags_at = variant & WR_REGEX_FLAGS_AT, options;
    const wr_expr *flags = flags_at < call->arg_count ? call->args[flags_at] : NULL;
    if (!wr_expr_is_known(call->args[1]) || (flags && !wr_expr_is_known(flags))) return true;
    wr_regex *regex = wr_expr_alloc(builder, sizeof *regex);
    call->prepared = regex;
    return regex &&
           read_flags(flags ? wr_expr_text(flags) : WR_STR(""), variant, &options, &regex->global,
                      builder->err) == WR_OK &&
           compile(builder->arena->pool->budget, wr_expr_text(call->args[1]), options, regex,
                   builder->err) == WR_OK &&
           wr_expr_own(builder, &regex->program, wr_program_free);
}

void wr_regex_scratch_destroy(wr_regex_scratch *scratch) {
    if (!scratch) return;
    for (size_t at = 0; at < CACHE_SLOTS; at++) {
        wr_program_free(&scratch->cache[at].regex.program);
        wr_buffer_free(&scratch->cache[at].pattern);
    }
    pcre2_match_data_free(scratch->room.match);
    wr_match_room_free_stack(&scratch->room);
    pcre2_match_context_free(scratch->room.limits);
    pcre2_general_context_free(scratch->room.memory);
    wr_free(scratch->room.budget, scratch, sizeof *scratch);
}

static wr_regex_scratch *scratch_of(wr_evaluator *evaluator) {
    if (evaluator->regex) return evaluator->regex;
    wr_regex_scratch *scratch = wr_alloc_zeroed(evaluator->budget, sizeof *scratch);
    if (!scratch) return NULL;
    scratch->room.budget = evaluator->budget;
    scratch->room.memory = pcre2_general_context_create(allocate, release, evaluator->budget);
    if (scratch->room.memory)
        scratch->room.limits = pcre2_match_context_create(scratch->room.memory);
    if (!scratch->room.limits) {
        wr_regex_scratch_destroy(scratch);
        return NULL;
    }
    pcre2_set_match_limit(scratch->room.limits, MATCH_STEPS_MAX);
    pcre2_set_heap_limit(scratch->room.limits, 8 * WR_JIT_STACK_MAX / 1024);
    return evaluator->regex = scratch;
}

static bool make_room(wr_regex_scratch *scratch, const wr_regex *regex) {
    if (scratch->room.match && pcre2_get_ovector_count(scratch->room.match) > regex->group_count)
        return true;
    pcre2_match_data_free(scratch->room.match);
    scratch->room.match = pcre2_match_data_create(regex->group_count + 1, scratch->room.memory);
    return scratch->room.match != NULL;
}

static wr_status find_cached(wr_regex_scratch *scratch, wr_str pattern, wr_str flags, int variant,
                             const wr_regex **out, wr_error *err) {
    uint32_t options;
    bool global;
    WR_TRY(read_flags(flags, variant, &options, &global, err));
    cached_regex *slot =
        &scratch->cache[wr_hash_word(wr_hash_bytes(pattern), options) % CACHE_SLOTS];
    if (!slot->regex.program.code || slot->options != options ||
        !wr_str_equal(wr_buffer_str(&slot->pattern), pattern)) {
        wr_program_free(&slot->regex.program);
        wr_buffer_free(&slot->pattern);
        *slot = (cached_regex){.options = options, .pattern.budget = scratch->room.budget};
        wr_buffer_add(&slot->pattern, pattern);
        if (slot->pattern.failed) return wr_error_no_memory(err);
        WR_TRY(compile(scratch->room.budget, pattern, options, &slot->regex, err));
    }
    slot->regex.global = global;
    *out = &slot->regex;
    return WR_OK;
}

void wr_regex_start(wr_regex_search *search, wr_call *call, uint32_t row) {
    *search = (wr_regex_search){call, row, call->expr->prepared, wr_text_arg(call, 0, row),
                                .failed = true};
    wr_regex_scratch *scratch = scratch_of(call->eval->evaluator);
    wr_status status = scratch ? WR_OK : WR_NO_MEMORY;
    if (scratch && !search->regex) {
        int variant = call->expr->function->variant;
        wr_str flags = wr_text_arg_or(call, variant & WR_REGEX_FLAGS_AT, row, WR_STR(""));
        wr_error err;
        status =
            find_cached(scratch, wr_text_arg(call, 1, row), flags, variant, &search->regex, &err);
        if (status == WR_BAD_SCRIPT) {
            wr_call_fail(call, row, "%s", err.message);
            return;
        }
    }
    if (status != WR_OK || !make_room(scratch, search->regex)) {
        call->out_of_memory = true;
    } else if (wr_utf8_valid_prefix(search->text) < search->text.size) { // matching relies on it
        wr_call_fail(call, row, "%s is not valid UTF-8", wr_quote(search->text).text);
    } else {
        search->failed = false;
        search->group_count = search->regex->group_count;
        search->global = search->regex->global;
    }
}

bool wr_regex_next(wr_regex_search *search) {
    if (search->failed || search->next > search->text.size) return false;
    wr_regex_scratch *scratch = search->call->eval->evaluator->regex;
    int result =
        wr_program_match(&search->regex->program, search->text, search->next, &scratch->room);
    if (result == PCRE2_ERROR_NOMATCH) return false;
    if (result < 0) {
        search->failed = true;
        search->call->out_of_memory |= result == PCRE2_ERROR_NOMEMORY;
        wr_call_fail(
            search->call, search->row,
            "the regular expression %s passes its match limit on %s; avoid repeats within repeats",
            wr_quote(wr_text_arg(search->call, 1, search->row)).text, wr_quote(search->text).text);
        return false;
    }
    search->offsets = pcre2_get_ovector_pointer(scratch->room.match);
    search->end = WR_MAX(search->offsets[1], search->next);
    search->start = WR_MIN(WR_MAX(search->offsets[0], search->next), search->end);
    search->next =
        search->start < search->end ? search->end : wr_utf8_next(search->text, search->end);
    return true;
}

bool wr_regex_group(const wr_regex_search *search, int64_t group, wr_str *out) {
    if (group < 0 || group > search->group_count) return false;
    size_t start = search->offsets[2 * group], end = search->offsets[2 * group + 1];
    if (start == PCRE2_UNSET || start > end) return false;
    *out = wr_str_slice(search->text, start, end);
    return true;
}
