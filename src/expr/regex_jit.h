// PCRE2 maps its machine code, and the stacks that run it, without asking its allocator. These
// charge them to a budget.
#ifndef WR_REGEX_JIT_H
#define WR_REGEX_JIT_H

#include "base/arena.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { WR_JIT_STACK_MAX = 8 << 20 };

typedef struct {
    pcre2_code *code;
    wr_budget *budget;
    size_t machine_code_size; // with 0, the pattern is interpreted
} wr_program;

// Takes the code, even in failing.
WR_MUST_USE bool wr_program_make(pcre2_code *code, wr_budget *budget, wr_program *out);
void wr_program_free(void *program); // also takes one that is all zeros

// What one thread needs for matching. It starts with no stack but the thread's own.
typedef struct {
    wr_budget *budget;
    pcre2_general_context *memory;
    pcre2_match_context *limits;
    pcre2_match_data *match;
    pcre2_jit_stack *stack;
    size_t stack_size;
} wr_match_room;

// As pcre2_match(), on valid UTF-8. The stack grows as needed.
int wr_program_match(const wr_program *program, wr_str text, size_t from, wr_match_room *room);

void wr_match_room_free_stack(wr_match_room *room);

#endif
