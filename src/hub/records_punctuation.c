// Records of punctuations, which also carry a view's watermarks.
#include "format/punctuation_lines.h"
#include "hub/records_parts.h"

// A side is stored as its place here.
static const int stored_sides[] = {WR_CUT_BELOW_ALL, WR_CUT_BEFORE, WR_CUT_AFTER, WR_CUT_ABOVE_ALL};

static void put_cut(wr_buffer *out, wr_kind kind, const wr_cut *cut) {
    size_t code = 0;
    while (code + 1 < WR_COUNT(stored_sides) && stored_sides[code] != (int)cut->side) code++;
    wr_put_uint(out, code);
    if (wr_cut_has_value(cut)) wr_put_slot(out, kind, &cut->value);
}

static wr_cut get_cut(wr_cursor *in, wr_type type) {
    wr_cut cut = {.side = stored_sides[wr_get_at_most(in, WR_COUNT(stored_sides) - 1)]};
    if (wr_cut_has_value(&cut)) cut.value = wr_get_scalar(in, type);
    wr_cursor_check(in, cut.side != WR_CUT_AFTER || !wr_kind_is_i64(type.kind));
    return cut;
}

void wr_punctuation_record_put(wr_buffer *out, wr_schema schema, const wr_parsed_term *terms,
                               uint32_t term_count, uint32_t pattern_count) {
    wr_put_uint(out, pattern_count);
    wr_put_uint(out, pattern_count ? term_count : 0);
    for (const wr_parsed_term *term = terms; pattern_count && term < terms + term_count; term++) {
        const wr_field *field = &schema.fields[term->column];
        wr_record_put_field(out, field);
        wr_put_uint(out, term->is_range ? 0 : term->constant_count);
        if (term->is_range) {
            put_cut(out, field->type.kind, &term->range.low);
            put_cut(out, field->type.kind, &term->range.high);
            continue;
        }
        wr_put_uint(out, term->stride);
        for (uint32_t i = 0; i < term->constant_count; i++) wr_put_value(out, &term->constants[i]);
    }
}

void wr_pattern_record_put(wr_buffer *out, wr_schema schema, const wr_batch *patterns,
                           uint32_t slot) {
    const wr_punctuation *shape = patterns->punctuation;
    wr_parsed_term terms[WR_TERMS_MAX];
    wr_value constants[WR_TERMS_MAX];
    for (uint32_t i = 0; i < shape->term_count; i++) {
        const wr_term *term = &shape->terms[i];
        terms[i] = (wr_parsed_term){.column = term->column,
                                    .is_range = term->ranges != NULL,
                                    .constants = &constants[i],
                                    .constant_count = 1,
                                    .stride = 1};
        if (term->ranges) {
            terms[i].range = term->ranges[slot];
        } else {
            constants[i] = wr_vector_get(&patterns->columns[term->column], slot);
        }
    }
    wr_punctuation_record_put(out, schema, terms, shape->term_count, 1);
}

static wr_status get_term(wr_cursor *in, wr_schema schema, wr_arena *arena, wr_parsed_term *term,
                          wr_error *err) {
    const wr_field field = wr_record_get_field(in);
    const size_t count = wr_get_count(in);
    if (!wr_cursor_check(in, count <= WR_PATTERNS_MAX)) return wr_record_refuse(err);
    *term = (wr_parsed_term){.is_range = !count, .constant_count = (uint32_t)count, .stride = 1};
    WR_TRY(wr_record_find_field(schema, field, 0, &term->column, err));
    if (term->is_range) {
        term->range.low = get_cut(in, field.type);
        term->range.high = get_cut(in, field.type);
        wr_cursor_check(in, !wr_range_is_empty(field.type.kind, &term->range));
        return WR_OK;
    }
    term->stride = (uint32_t)wr_get_at_most(in, WR_PATTERNS_MAX);
    wr_cursor_check(in, term->stride > 0);
    wr_value *constants = WR_NEW_RAW(arena, wr_value, count);
    if (!constants) return wr_error_no_memory(err);
    for (size_t i = 0; i < count; i++) constants[i] = wr_get_value(in, field.type);
    term->constants = constants;
    return WR_OK;
}

// Puts the terms in the order of their columns, so any that the schema lacks come last.
static wr_status get_punctuation(wr_str bytes, wr_schema schema, wr_arena *arena,
                                 wr_parsed_punctuation *out, wr_error *err) {
    const char *copy = wr_arena_copy(arena, bytes.data, bytes.size);
    if (!copy) return wr_error_no_memory(err);
    wr_cursor in = wr_cursor_of((wr_str){copy, bytes.size});
    out->pattern_count = (uint32_t)wr_get_at_most(&in, WR_PATTERNS_MAX);
    out->term_count = (uint32_t)wr_get_at_most(&in, WR_TERMS_MAX);
    for (uint32_t i = 0; i < out->term_count; i++) {
        wr_parsed_term term;
        WR_TRY(get_term(&in, schema, arena, &term, err));
        uint32_t at = i;
        for (; at && out->terms[at - 1].column > term.column; at--)
            out->terms[at] = out->terms[at - 1];
        out->terms[at] = term;
        wr_cursor_check(&in,
                        !at || term.column == WR_NONE || out->terms[at - 1].column != term.column);
    }
    return wr_cursor_is_done(&in) ? WR_OK : wr_record_refuse(err);
}

wr_status wr_punctuation_record_get(wr_str bytes, wr_schema schema, wr_pool *pool, wr_batch **out,
                                    wr_error *err) {
    *out = NULL;
    wr_batch *batch = wr_batch_create(pool, 0, 0);
    if (batch) batch->origin = WR_NEW(&batch->arena, wr_origin, 1);
    wr_parsed_punctuation parsed;
    wr_status status = batch && batch->origin
                           ? get_punctuation(bytes, schema, &batch->arena, &parsed, err)
                           : wr_error_no_memory(err);
    if (status == WR_OK &&
        (!parsed.term_count || parsed.terms[parsed.term_count - 1].column != WR_NONE)) {
        if (wr_batch_add_punctuation(batch, 0, 0, &parsed)) {
            *out = batch;
            return WR_OK;
        }
        status = wr_error_no_memory(err);
    }
    wr_batch_release(batch);
    return status;
}
