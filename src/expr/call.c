#include "expr/call.h"

#include "data/print.h"
#include "expr/function.h"
#include "json/json.h"

#include <stdarg.h>
#include <stdio.h>

void *wr_call_alloc(wr_call *call, size_t size) {
    void *memory = wr_arena_alloc(call->eval->arena, size);
    call->out_of_memory |= !memory;
    return memory;
}

void wr_return_null(wr_call *call, uint32_t row) {
    if (!call->owns_valid) {
        call->owns_valid = wr_vector_own_valid(&call->out, call->eval->size, call->eval->arena);
        call->out_of_memory |= !call->owns_valid;
    }
    if (call->owns_valid) wr_bit_clear(call->out.valid, row);
}

wr_quoted wr_call_shown(const wr_call *call, uint32_t at, uint32_t row) {
    wr_quoted shown;
    static_assert(sizeof shown.text > WR_PRINT_MAX, "any value fits");
    wr_value value = wr_value_arg(call, at, row);
    *wr_print_fixed(shown.text, &value) = '\0';
    return shown;
}

void wr_call_fail(wr_call *call, uint32_t row, const char *format, ...) {
    wr_return_null(call, row);
    if (call->expr->function->flags & WR_LENIENT) return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    wr_eval *eval = call->eval;
    const char *copy = wr_arena_text(eval->arena, wr_str_of(message));
    call->out_of_memory |=
        !copy || !wr_failures_add(&eval->failures, row, copy, eval->size, eval->arena);
}

void wr_call_out_of_range(wr_call *call, uint32_t row) {
    wr_type type = call->expr->type;
    wr_str name = wr_function_name(call->expr->function);
    if (type.kind == WR_TIMESTAMP || type.kind == WR_DATE) {
        wr_call_fail(call, row, "the result of %s is out of range: a %s is in the years 1 to 9999",
                     wr_quote(name).text, wr_type_name(type).text);
    } else {
        wr_call_fail(call, row, "overflow: the result of %s is out of range for %s",
                     wr_quote(name).text, wr_type_name(type).text);
    }
}

void wr_call_too_long(wr_call *call, uint32_t row) {
    call->eval->evaluator->met_text_limit = true;
    wr_call_fail(call, row, "the result of %s is longer than max_record_size, %zu bytes",
                 wr_quote(wr_function_name(call->expr->function)).text, wr_call_text_max(call));
}

void wr_return_copy(wr_call *call, uint32_t row, wr_str text) {
    call->out_of_memory |= !wr_text_copy(call->eval->arena, text, &call->out.texts[row]);
}

wr_buffer *wr_call_scratch(wr_call *call) {
    wr_buffer *scratch = &call->eval->evaluator->scratch;
    scratch->size = 0;
    return scratch;
}

void wr_return_scratch(wr_call *call, uint32_t row) {
    const wr_buffer *scratch = &call->eval->evaluator->scratch;
    if (wr_call_scratch_full(call)) {
        wr_call_too_long(call, row); // the evaluator notices if it is memory that ran out
    } else {
        wr_return_copy(call, row, wr_buffer_str(scratch));
    }
}

void wr_call_add_element(wr_call *call, const wr_str *text) {
    wr_buffer *scratch = &call->eval->evaluator->scratch;
    if (wr_call_scratch_full(call)) return;
    wr_buffer_add_char(scratch, scratch->size ? ',' : '[');
    if (text) {
        wr_json_quote(scratch, *text);
    } else {
        wr_buffer_add_text(scratch, "null");
    }
}

void wr_return_array(wr_call *call, uint32_t row) {
    wr_buffer *scratch = &call->eval->evaluator->scratch;
    wr_buffer_add_text(scratch, scratch->size ? "]" : "[]");
    wr_return_scratch(call, row);
}

static WR_ALWAYS_INLINE void copy_rows(size_t width, wr_operand from, const uint32_t *rows,
                                       uint32_t count, char *restrict out) {
    for (uint32_t at = 0; at < count; at++)
        memcpy(out + rows[at] * width, wr_operand_slot(&from, rows[at], width), width);
}

void wr_return_rows(wr_call *call, const wr_operand *from, const uint32_t *rows, uint32_t count) {
    switch (wr_kind_width(call->out.type.kind)) {
    case 1: copy_rows(1, *from, rows, count, call->out.values); break;
    case 8: copy_rows(8, *from, rows, count, call->out.values); break;
    default: copy_rows(16, *from, rows, count, call->out.values); break;
    }
    for (uint32_t at = 0; from->vector.valid && at < count; at++) {
        if (!wr_operand_has(from, rows[at])) wr_return_null(call, rows[at]);
    }
}
