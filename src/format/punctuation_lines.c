#include "format/punctuation_lines.h"

#include "format/json_rows.h"
#include "format/reader_parts.h"

// Far fewer than a partition remembers, so that none is forgotten before it has been passed on.
enum { BATCH_PUNCTUATIONS_MAX = 4096 };

bool wr_line_is_punctuation(wr_str line) {
    return wr_str_starts_with(line, WR_STR(WR_PUNCTUATION_PREFIX));
}

bool wr_key_is_punctuation(wr_str key) {
    return wr_str_equal(key, WR_STR(WR_PUNCTUATION_KEY));
}

static bool has_punctuation_key(const wr_record *record) {
    const wr_str json = wr_str_trim(record->text), marker = WR_STR(WR_PUNCTUATION_KEY);
    if (!memmem(json.data, json.size, marker.data, marker.size)) return false;
    if (record->state == WR_RECORD_BROKEN_JSON) {
        return json.data[0] == '{' &&
               wr_str_starts_with(wr_str_trim((wr_str){json.data + 1, json.size - 1}), marker);
    }
    if (record->state != WR_RECORD_SOUND) return false;
    wr_str key, value;
    for (wr_json_cursor members = wr_json_open(json); wr_json_next(&members, &key, &value);) {
        if (wr_key_is_punctuation(key)) return true;
    }
    return false;
}

wr_record wr_record_or_punctuation(const wr_syntax *syntax, wr_record record) {
    if (!syntax->has_punctuations || !record.text.size || !has_punctuation_key(&record))
        return record;
    record.state = WR_RECORD_BLANK;
    record.is_punctuation = true;
    return record;
}

// ---- Reading them

bool wr_batch_add_punctuation(wr_batch *batch, uint32_t rows_before, uint32_t line,
                              const wr_parsed_punctuation *parsed) {
    const wr_punctuation_line added = {
        rows_before, line, parsed->pattern_count, parsed->term_count,
        wr_arena_copy(&batch->arena, parsed->terms, parsed->term_count * sizeof *parsed->terms)};
    return added.terms && WR_ARENA_PUSH(&batch->arena, &batch->origin->punctuations, added);
}

bool wr_filling_add_punctuation(wr_filling *fill, const wr_record *record) {
    const wr_layout *layout = fill->layout;
    if (!layout->parser) return true;
    const size_t prefix = wr_syntax_is_json(&layout->syntax) ? 0 : strlen(WR_PUNCTUATION_PREFIX);
    const wr_str text = {record->text.data + prefix, record->text.size - prefix};
    wr_parsed_punctuation parsed;
    wr_error fault;
    const wr_status status =
        record->text.size > layout->max_record_size
            ? WR_FAIL(&fault, WR_BAD_ROW, "the punctuation is longer than max_record_size, %s",
                      wr_size_name(layout->max_record_size).text)
            : wr_punctuation_parse(layout->parser, layout, text, &fill->batch->arena, &parsed,
                                   &fault);
    if (status == WR_BAD_ROW) {
        wr_filling_add_fault(fill, fill->row_count, WR_NONE, &fault);
        return false;
    }
    fill->failed |= status != WR_OK ||
                    !wr_batch_add_punctuation(fill->batch, fill->row_count,
                                              fill->chunk->line + record->breaks_before, &parsed);
    if (fill->batch->origin->punctuations.count == BATCH_PUNCTUATIONS_MAX)
        fill->row_limit = fill->row_count;
    return true;
}

// The first line from `at` on that starts as a punctuation does, if it starts before `stop`.
static const char *find_line(const char *at, const char *stop, const char *end) {
    for (const char *from = at; at < stop && (at = memchr(at, '#', (size_t)(stop - at))); at++) {
        if ((at == from || at[-1] == '\n') &&
            wr_line_is_punctuation((wr_str){at, (size_t)(end - at)}))
            return at;
    }
    return NULL;
}

size_t wr_chunk_find_punctuation(const wr_chunk *chunk) {
    const char *bytes = chunk->bytes;
    const char *found = find_line(bytes + chunk->position, bytes + WR_MIN(chunk->stop, chunk->size),
                                  bytes + chunk->size);
    return found ? (size_t)(found - bytes) : chunk->size;
}

void wr_chunk_pass_punctuations(wr_chunk *chunk, const wr_layout *layout) {
    while (layout->syntax.has_punctuations && chunk->position < chunk->stop) {
        const wr_record record = wr_record_at(&layout->syntax, chunk->bytes + chunk->position,
                                              chunk->bytes + chunk->size);
        if (!record.is_punctuation || !record.terminated) return;
        chunk->position = (size_t)(record.next - chunk->bytes);
        chunk->line += record.line_breaks;
    }
}

// ---- Layouts

void wr_layout_set_parser(wr_layout *layout, const wr_punctuation_parser *parser) {
    layout->parser = parser;
}

bool wr_text_has_punctuation_line(wr_str text) {
    return text.size && find_line(text.data, text.data + text.size, text.data + text.size);
}

bool wr_layout_keep_heading(wr_layout *layout, wr_str head, wr_arena *arena) {
    wr_str heading = {head.data, layout->first_byte};
    if (wr_str_starts_with(heading, WR_UTF8_BOM))
        heading = (wr_str){heading.data + WR_UTF8_BOM.size, heading.size - WR_UTF8_BOM.size};
    if (!layout->syntax.has_punctuations || layout->syntax.format != WR_FORMAT_CSV ||
        !wr_text_has_punctuation_line(heading))
        return true;
    layout->heading = (wr_str){wr_arena_copy(arena, heading.data, heading.size), heading.size};
    return layout->heading.data != NULL;
}

bool wr_layout_next_above_header(const wr_layout *layout, wr_chunk *chunk) {
    const wr_str heading = layout->heading;
    if (!heading.size) return false;
    const char *from = heading.data + chunk->size, *end = heading.data + heading.size;
    const char *line = find_line(from, end, end);
    if (!line) return false;
    const size_t stop = (size_t)(wr_record_at(&layout->syntax, line, end).next - heading.data);
    *chunk = (wr_chunk){.bytes = heading.data,
                        .stop = stop,
                        .size = stop,
                        .at_end = true,
                        .wants_punctuations = true,
                        .position = (size_t)(line - heading.data),
                        .line = chunk->line + wr_count_line_feeds(from, line)};
    return true;
}

wr_str wr_layout_row_alone(const wr_layout *layout, wr_str record) {
    const wr_syntax *syntax = &layout->syntax;
    if (!syntax->has_punctuations || !record.size) return record;
    return syntax->format == WR_FORMAT_JSON
               ? wr_json_row_of(syntax, record).text
               : wr_record_at(syntax, record.data, record.data + record.size).text;
}
