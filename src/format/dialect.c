#include "format/dialect.h"

#include "format/csv_asides.h"
#include "format/csv_header.h"
#include "format/dialect_parts.h"

wr_status wr_reading_blame(const wr_reading *reading, uint64_t line, wr_error *err) {
    wr_error_where(err, "%s, line %" PRIu64, wr_quote(wr_str_of(reading->name)).text, line);
    return WR_BAD_ROW;
}

wr_status wr_reading_check_width(const wr_reading *reading, size_t column_count, wr_error *err) {
    if (column_count <= reading->limits.max_columns) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "%s has more than %" PRIu32 " columns",
                 wr_quote(wr_str_of(reading->name)).text, reading->limits.max_columns);
    wr_error_hint(err, "The setting max_columns raises this limit.");
    return WR_BAD_ROW;
}

wr_status wr_offer_lines(const wr_syntax *syntax, wr_status status, wr_error *err) {
    if (status != WR_BAD_ROW || !syntax->may_be_lines) return status;
    const wr_error cause = *err;
    wr_error_hint(err, "%s%sIf the input is not CSV but a log or other text, set format = 'lines'.",
                  cause.hint, cause.hint[0] ? " " : "");
    return status;
}

// The decoder lets XML through only under the name of another format.
static wr_status check_not_xml(const wr_reading *reading, wr_str content, wr_error *err) {
    if (!wr_str_starts_with(content, WR_STR("<?xml"))) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "%s is XML", wr_quote(wr_str_of(reading->name)).text);
    wr_error_hint(err, "Set format = 'xml'.");
    return WR_BAD_ROW;
}

static void pass_line(wr_dialect *dialect, wr_str line) {
    dialect->table = (wr_str){line.data + line.size, dialect->table.size - line.size};
    dialect->table_line++;
}

// Between tabs a quote may be an ordinary character, which changes what the header says.
static wr_status detect_csv(const wr_reading *reading, const wr_sample *sample, wr_schema expected,
                            wr_arena *arena, wr_dialect *dialect, wr_error *err) {
    const wr_format_options *options = reading->options;
    if (options->quoting == WR_NO) dialect->syntax.quoting = WR_QUOTES_NONE;
    const bool may_be_tabbed =
        options->delimiter ? options->delimiter == '\t'
                           : memchr(dialect->table.data, '\t', dialect->table.size) &&
                                 !wr_csv_is_table_without_tabs(dialect, sample->head_is_all);
    if (options->quoting != WR_DETECT || !may_be_tabbed)
        return wr_csv_detect(reading, sample, expected, arena, dialect, err);

    if (options->tabs_by_extension && !expected.count)
        WR_TRY(wr_tsv_check_name(reading, dialect, err));
    wr_dialect tabbed = *dialect;
    const wr_tsv_quotes quotes = wr_tsv_weigh_quotes(sample, dialect->table);
    tabbed.syntax.quoting = quotes.quoting;
    const wr_status status = wr_csv_detect(reading, sample, expected, arena, &tabbed, err);
    if (tabbed.syntax.delimiter != '\t' && tabbed.syntax.quoting != WR_QUOTES_USUAL &&
        status != WR_NO_MEMORY)
        return wr_csv_detect(reading, sample, expected, arena, dialect, err);
    if (tabbed.syntax.delimiter == '\t' && quotes.doubtful.size && status == WR_OK)
        return wr_tsv_refuse_doubt(reading, dialect, quotes.doubtful, err);
    *dialect = tabbed;
    return status;
}

wr_status wr_dialect_detect(const wr_reading *reading, const wr_sample *sample, wr_schema expected,
                            wr_arena *arena, wr_dialect *out, wr_error *err) {
    const wr_format_options *options = reading->options;
    wr_str head = sample->head.size ? sample->head : WR_STR("");
    *out = (wr_dialect){.table = head, .table_line = 1};
    out->syntax = (wr_syntax){.format = options->format,
                              .max_nesting = reading->limits.max_nesting,
                              .null = options->null,
                              .pattern = options->pattern,
                              .is_debezium = options->is_debezium,
                              .has_punctuations = options->has_punctuations};
    WR_TRY(wr_format_options_check_reading(options, err));
    if (wr_str_starts_with(head, WR_STR("\xEF\xBB\xBF")))
        out->table = (wr_str){head.data + 3, head.size - 3};

    for (uint64_t skipped = 0; skipped < options->skip && out->table.size; skipped++)
        pass_line(out, wr_first_line(out->table));
    out->first_byte = (uint64_t)(out->table.data - head.data);
    out->first_line = out->table_line;
    if (wr_syntax_is_free_text(&out->syntax)) return wr_lines_detect(sample, arena, out, err);
    const bool is_punctuated_csv = options->has_punctuations &&
                                   options->format != WR_FORMAT_JSONL &&
                                   wr_text_has_punctuation_line(out->table);
    while (out->table.size && (!wr_str_trim(wr_first_line(out->table)).size ||
                               (is_punctuated_csv && wr_line_is_punctuation(out->table))))
        pass_line(out, wr_first_line(out->table));

    wr_str content = wr_str_trim(out->table);
    if (!content.size) {
        // Blank lines are NULLs in one column with no header, and nothing in any other input.
        bool nulls = options->header == WR_NO && expected.count == 1;
        out->known = out->empty = sample->head_is_all;
        out->syntax.format = (nulls && options->format != WR_FORMAT_JSONL) || is_punctuated_csv
                                 ? WR_FORMAT_CSV
                                 : WR_FORMAT_JSONL;
        out->syntax.delimiter = ',';
        out->syntax.cell_count = 1;
        return WR_OK;
    }
    WR_TRY(check_not_xml(reading, content, err));
    if (options->format == WR_FORMAT_UNKNOWN) {
        bool json = !options->delimiter && wr_json_is_likely(options, content, expected);
        if (content.size == 1 && !sample->head_is_all &&
            !wr_line_is_whole(wr_first_line(out->table)))
            return WR_OK;
        const bool may_be_log =
            !json && !is_punctuated_csv && !options->delimiter && options->header == WR_DETECT;
        if (may_be_log) WR_TRY(wr_log_recognise(reading, sample, expected, out, err));
        if (wr_syntax_is_free_text(&out->syntax)) return wr_lines_detect(sample, arena, out, err);
        out->syntax.may_be_lines = may_be_log && wr_may_be_free_text(wr_first_line(content));
        out->syntax.format = json ? WR_FORMAT_JSONL : WR_FORMAT_CSV;
    }
    if (out->syntax.format != WR_FORMAT_CSV)
        return wr_json_detect(reading, sample, expected, arena, out, err);
    const wr_status status = detect_csv(reading, sample, expected, arena, out, err);
    return wr_offer_lines(&out->syntax, status, err);
}

static bool is_mostly_sound(const wr_syntax *syntax, wr_str text) {
    enum { RECORDS_TRIED = 100 };
    int tried = 0, sound = 0;
    for (wr_record record; tried < RECORDS_TRIED && wr_record_take(syntax, &text, false, &record);
         tried++)
        sound += record.state == WR_RECORD_SOUND;
    return sound * 4 >= tried * 3;
}

// A part of a CSV may lie wholly inside one long quoted cell. Then few of its lines pass for rows.
static wr_str from_first_record(const wr_syntax *syntax, wr_str part) {
    size_t start = wr_record_safe_start(syntax, part.data, part.size);
    if (start == part.size) return (wr_str){0};
    wr_str rows = {part.data + start, part.size - start};
    return syntax->format != WR_FORMAT_CSV || is_mostly_sound(syntax, rows) ? rows : (wr_str){0};
}

wr_sample_cursor wr_sample_open(const wr_dialect *dialect, const wr_sample *sample) {
    wr_sample_cursor cursor = {.syntax = &dialect->syntax, .head_is_all = sample->head_is_all};
    if (dialect->empty) return cursor;
    cursor.parts[0] =
        (wr_str){sample->head.data + dialect->first_byte, sample->head.size - dialect->first_byte};
    cursor.parts[1] = from_first_record(cursor.syntax, sample->middle);
    cursor.parts[2] = from_first_record(cursor.syntax, sample->tail);
    wr_str *last = &cursor.parts[sample->tail.size ? 2 : 0];
    last->size = wr_csv_size_before_ending(cursor.syntax, *last);
    return cursor;
}

bool wr_sample_next(wr_sample_cursor *cursor, wr_record *out) {
    for (; cursor->part < WR_COUNT(cursor->parts); cursor->part++) {
        if (wr_record_take(cursor->syntax, &cursor->parts[cursor->part], cursor->head_is_all, out))
            return true;
    }
    return false;
}
