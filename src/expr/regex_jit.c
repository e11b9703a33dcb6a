#include "expr/regex_jit.h"

enum { FIRST_STACK = 128 << 10, GROWTH = 4 };

bool wr_program_make(pcre2_code *code, wr_budget *budget, wr_program *out) {
    *out = (wr_program){.code = code, .budget = budget};
    size_t size = 0;
    if (pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0)
        pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &size);
    if (!wr_budget_charge(budget, size)) {
        wr_program_free(out);
        return false;
    }
    out->machine_code_size = size;
    return true;
}

void wr_program_free(void *program) {
    wr_program *own = program;
    pcre2_code_free(own->code);
    wr_budget_refund(own->budget, own->machine_code_size);
    *own = (wr_program){0};
}

void wr_match_room_free_stack(wr_match_room *room) {
    pcre2_jit_stack_free(room->stack);
    wr_budget_refund(room->budget, room->stack_size);
    room->stack = NULL;
    room->stack_size = 0;
}

static bool grow_stack(wr_match_room *room) {
    const size_t size = WR_MAX(room->stack_size * GROWTH, FIRST_STACK);
    wr_match_room_free_stack(room);
    if (wr_budget_charge(room->budget, size)) {
        room->stack_size = size;
        room->stack = pcre2_jit_stack_create(size, size, room->memory);
    }
    if (!room->stack) wr_match_room_free_stack(room);
    pcre2_jit_stack_assign(room->limits, NULL, room->stack);
    return room->stack != NULL;
}

int wr_program_match(const wr_program *program, wr_str text, size_t from, wr_match_room *room) {
    for (;;) {
        const int result = (program->machine_code_size ? pcre2_jit_match : pcre2_match)(
            program->code, (PCRE2_SPTR)text.data, text.size, from, PCRE2_NO_UTF_CHECK, room->match,
            room->limits);
        if (WR_LIKELY(result != PCRE2_ERROR_JIT_STACKLIMIT) || room->stack_size >= WR_JIT_STACK_MAX)
            return result;
        if (!grow_stack(room)) return PCRE2_ERROR_NOMEMORY;
    }
}
