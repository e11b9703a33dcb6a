// Writes a pattern so that punctuation_text.c reads it back.
#include "data/print.h"
#include "format/punctuation_text.h"
#include "format/time_spelling.h"
#include "format/writer_parts.h"

static void add_value(const wr_writer *writer, const wr_value *value, wr_buffer *out) {
    if (writer && !value->null && wr_kind_is_time(value->type.kind)) {
        wr_writer_json_time(writer, value, out);
    } else {
        wr_print_json(out, value);
    }
}

static void add_range(const wr_writer *writer, wr_type type, const wr_range *range,
                      wr_buffer *out) {
    wr_buffer_add_char(out, '{');
    if (wr_cut_has_value(&range->low)) {
        wr_buffer_add_text(out, range->low.side == WR_CUT_BEFORE ? "\"ge\":" : "\"gt\":");
        add_value(writer, &(wr_value){type, false, range->low.value}, out);
        if (wr_cut_has_value(&range->high)) wr_buffer_add_char(out, ',');
    }
    if (wr_cut_has_value(&range->high)) {
        wr_buffer_add_text(out, range->high.side == WR_CUT_BEFORE ? "\"lt\":" : "\"le\":");
        add_value(writer, &(wr_value){type, false, range->high.value}, out);
    }
    wr_buffer_add_char(out, '}');
}

// Alone, a JSON value might be taken for a list or a range.
static void add_constant(const wr_writer *writer, wr_value value, wr_buffer *out) {
    if (value.type.kind == WR_JSON) wr_buffer_add_char(out, '[');
    add_value(writer, &value, out);
    if (value.type.kind == WR_JSON) wr_buffer_add_char(out, ']');
}

void wr_punctuation_print(const wr_writer *writer, wr_schema schema, const wr_batch *patterns,
                          uint32_t slot, wr_buffer *out) {
    const wr_punctuation *shape = patterns->punctuation;
    wr_buffer_add_char(out, '{');
    for (uint32_t at = 0; at < shape->term_count; at++) {
        const wr_term *term = &shape->terms[at];
        const wr_field *field = &schema.fields[term->column];
        if (at) wr_buffer_add_char(out, ',');
        wr_writer_json_key(field->name, out);
        if (term->ranges) {
            add_range(writer, field->type, &term->ranges[slot], out);
        } else {
            add_constant(writer, wr_vector_get(&patterns->columns[term->column], slot), out);
        }
    }
    wr_buffer_add_char(out, '}');
}
