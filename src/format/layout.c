// Matches the columns of a schema with the cells or keys of one input.
#include "data/parse.h"
#include "format/csv_asides.h"
#include "format/csv_header.h"
#include "format/json_rows.h"
#include "format/layout_parts.h"
#include "format/punctuation_survey.h"
#include "format/reader.h"

#include <stdio.h>

static uint32_t find_cell(const wr_dialect *dialect, wr_str name) {
    name = wr_str_trim(name);
    uint32_t cell = wr_names_find(&dialect->cells, name);
    if (cell == WR_NONE || wr_str_equal(dialect->names[cell], name)) return cell;
    for (uint32_t other = cell; other < dialect->syntax.cell_count; other++) {
        if (wr_str_equal(dialect->headers[other], name)) return other; // "a" and "A" both exist
    }
    return cell;
}

// The format itself names the cells.
static wr_status refuse_unnamed(const wr_reading *reading, const wr_dialect *dialect, wr_str name,
                                wr_error *err) {
    const wr_syntax *syntax = &dialect->syntax;
    wr_error_set(err, WR_BAD_SCRIPT, "%s is read as %s, with no column %s",
                 wr_quote(wr_str_of(reading->name)).text, wr_syntax_name(syntax),
                 wr_quote(name).text);
    char names[sizeof err->hint / 2] = "";
    for (size_t cell = 0, size = 0; cell < syntax->cell_count && size < sizeof names; cell++) {
        size += (size_t)snprintf(names + size, sizeof names - size, "%s%.*s", cell ? ", " : "",
                                 (int)dialect->names[cell].size, dialect->names[cell].data);
    }
    wr_error_hint(err, "The columns are: %s.", names);
    return WR_BAD_SCRIPT;
}

static wr_status refuse_missing(const wr_reading *reading, const wr_sample *sample,
                                const wr_dialect *dialect, wr_schema schema, bool inferred,
                                wr_str name, wr_error *err) {
    if (dialect->fields) return refuse_unnamed(reading, dialect, name, err);
    bool any_found = false;
    for (uint32_t at = 0; at < schema.count; at++)
        any_found |= find_cell(dialect, schema.fields[at].name) != WR_NONE;
    if (!any_found && wr_csv_check_header(reading, sample, dialect, err) != WR_OK) {
        wr_error cause = *err;
        wr_error_set(err, WR_BAD_ROW, "the column %s is missing: %s", wr_quote(name).text,
                     cause.message);
        wr_error_hint(err, "%s", cause.hint);
        return wr_reading_blame(reading, dialect->table_line, err);
    }

    wr_error_set(err, WR_BAD_ROW, "the header of %s has no column %s",
                 wr_quote(wr_str_of(reading->name)).text, wr_quote(name).text);
    if (inferred) {
        wr_error_hint(err, "Another file of the glob has it. Select the columns that all files "
                           "share, or read each kind of file as a stream of its own.");
        return WR_BAD_ROW;
    }
    wr_suggestion suggestion = {.wanted = name};
    for (uint32_t cell = 0; cell < dialect->syntax.cell_count; cell++)
        wr_suggestion_offer(&suggestion, dialect->names[cell]);
    if (wr_error_suggest(err, &suggestion)) return WR_BAD_ROW;
    size_t size = (size_t)(sample->head.data + dialect->first_byte - dialect->table.data);
    wr_error_hint(err, "The header is %s.%s",
                  wr_quote(wr_str_trim((wr_str){dialect->table.data, size})).text,
                  any_found ? ""
                            : " If that is a row, set header = false; if a title, set skip; if it "
                              "has another separator, set delimiter.");
    return WR_BAD_ROW;
}

static wr_str first_unread_header(const wr_dialect *dialect, const wr_layout *layout) {
    if (!layout->wants_all || layout->column_count == dialect->syntax.cell_count)
        return (wr_str){0};
    for (uint32_t cell = 0; cell < dialect->syntax.cell_count; cell++) {
        uint32_t at = 0;
        while (at < layout->column_count && layout->columns[at].cell != cell) at++;
        if (at == layout->column_count) return dialect->names[cell];
    }
    return (wr_str){0};
}

static wr_status match_cells(const wr_reading *reading, const wr_sample *sample,
                             const wr_dialect *dialect, wr_schema schema, wr_layout *layout,
                             wr_error *err) {
    for (uint32_t at = 0; !layout->inferred && at < schema.count; at++) {
        if (find_cell(dialect, schema.fields[at].name) == WR_NONE)
            return refuse_missing(reading, sample, dialect, schema, false, schema.fields[at].name,
                                  err);
    }
    for (uint32_t at = 0; at < layout->column_count; at++) {
        wr_layout_column *column = &layout->columns[at];
        column->cell = find_cell(dialect, column->name);
        if (column->cell == WR_NONE)
            return refuse_missing(reading, sample, dialect, schema, layout->inferred, column->name,
                                  err);
    }
    layout->unread_header = first_unread_header(dialect, layout);
    return WR_OK;
}

// "E" of "E_2"; else nothing.
static wr_str numbered_stem(wr_str name) {
    size_t size = name.size;
    while (size && wr_is_digit(name.data[size - 1])) size--;
    bool numbered = size > 1 && size < name.size && name.data[size - 1] == '_';
    return (wr_str){name.data, numbered ? size - 1 : 0};
}

// Where records have both "e" and "E", inference has named the second "E_2".
static bool bind_renamed_keys(wr_layout *layout, wr_schema schema, wr_arena *arena) {
    wr_names fields = {0};
    for (uint32_t at = 0; at < schema.count; at++) {
        wr_str name = schema.fields[at].name, stem = numbered_stem(name);
        uint32_t first = stem.size ? wr_names_find(&fields, stem) : WR_NONE;
        if (!wr_names_add(&fields, name, at, arena)) return false;
        if (first == WR_NONE || wr_str_equal(schema.fields[first].name, stem)) continue;
        wr_key_binding binding = {{wr_arena_text(arena, stem), stem.size},
                                  wr_names_find(&layout->keys, name)};
        if (!binding.key.data || !WR_ARENA_PUSH(arena, &layout->renamed, binding)) return false;
    }
    return true;
}

static bool match_keys(wr_layout *layout, wr_schema schema, wr_arena *arena) {
    for (uint32_t at = 0; at < layout->column_count; at++) {
        if (!wr_names_add(&layout->keys, layout->columns[at].name, at, arena)) return false;
    }
    return bind_renamed_keys(layout, schema, arena);
}

wr_key_target wr_layout_find_key(const wr_layout *layout, wr_str name) {
    uint32_t column = wr_names_find(&layout->keys, name);
    if (column != WR_NONE && wr_str_equal(layout->columns[column].name, name))
        return (wr_key_target){column, true};
    for (size_t at = 0; at < layout->renamed.count; at++) {
        if (wr_str_equal(layout->renamed.items[at].key, name))
            return (wr_key_target){layout->renamed.items[at].column, false};
    }
    return (wr_key_target){column, column == WR_NONE};
}

static bool has_unread_times(wr_schema schema, const uint32_t *wanted, uint32_t wanted_count) {
    uint32_t count = 0;
    for (uint32_t at = 0; at < schema.count; at++)
        count += wr_kind_is_time(schema.fields[at].type.kind);
    for (uint32_t at = 0; at < wanted_count; at++)
        count -= wr_kind_is_time(schema.fields[wanted[at]].type.kind);
    return count > 0;
}

static bool add_columns(wr_layout *layout, wr_schema schema, const uint32_t *wanted,
                        wr_arena *arena) {
    layout->columns = WR_NEW(arena, wr_layout_column, layout->column_count);
    if (!layout->columns) return false;
    for (uint32_t at = 0; at < layout->column_count; at++) {
        const wr_field *field = &schema.fields[wanted[at]];
        wr_str name = wr_str_trim(field->name);
        layout->columns[at] = (wr_layout_column){.name = {wr_arena_text(arena, name), name.size},
                                                 .type = field->type,
                                                 .cell = wanted[at]};
        if (!layout->columns[at].name.data) return false;
    }
    return true;
}

// With no header, the cells are the schema's columns.
static bool name_cells_by_schema(wr_layout *layout, wr_schema schema, wr_arena *arena) {
    wr_str *names = WR_NEW(arena, wr_str, schema.count);
    layout->cell_names = names;
    for (uint32_t at = 0; names && at < schema.count; at++) {
        wr_str name = schema.fields[at].name;
        names[at] = (wr_str){wr_arena_text(arena, name), name.size};
        if (!names[at].data) return false;
    }
    return names != NULL;
}

static wr_status check_punctuations(const wr_reading *reading, const wr_syntax *syntax,
                                    wr_error *err) {
    wr_format_options found = *reading->options;
    found.format = syntax->is_untyped ? WR_FORMAT_XML : syntax->format;
    const wr_status status = wr_format_options_check_punctuations(&found, err);
    if (status != WR_OK) wr_error_where(err, "%s", wr_quote(wr_str_of(reading->name)).text);
    return status;
}

wr_status wr_layout_detect(const wr_reading *reading, const wr_sample *sample, wr_schema schema,
                           bool inferred, const uint32_t *wanted, uint32_t wanted_count,
                           wr_arena *arena, wr_layout **out, wr_error *err) {
    return wr_layout_detect_as(NULL, reading, sample, schema, inferred, wanted, wanted_count, arena,
                               out, err);
}

wr_status wr_layout_detect_as(const wr_settled *settled, const wr_reading *reading,
                              const wr_sample *sample, wr_schema schema, bool inferred,
                              const uint32_t *wanted, uint32_t wanted_count, wr_arena *arena,
                              wr_layout **out, wr_error *err) {
    *out = NULL;
    wr_dialect dialect;
    WR_TRY(settled ? wr_dialect_detect_as(settled, reading, sample, schema, arena, &dialect, err)
                   : wr_dialect_detect(reading, sample, schema, arena, &dialect, err));
    if (!dialect.known) return WR_OK;
    WR_TRY(check_punctuations(reading, &dialect.syntax, err));
    wr_layout *layout = WR_NEW(arena, wr_layout, 1);
    if (!layout) return wr_error_no_memory(err);
    *layout = (wr_layout){.syntax = dialect.syntax,
                          .simd = reading->simd,
                          .inferred = inferred,
                          .wants_all = inferred && wanted_count == schema.count,
                          .first_byte = dialect.first_byte,
                          .first_line = dialect.first_line,
                          .column_count = wanted_count,
                          .field_count = schema.count,
                          .max_record_size = reading->limits.max_record_size,
                          .cell_names = dialect.names};
    layout->remarks.has_unread_times = has_unread_times(schema, wanted, wanted_count);
    bool ok = add_columns(layout, schema, wanted, arena) &&
              wr_layout_keep_heading(layout, sample->head, arena);
    if (ok && wr_syntax_has_keys(&layout->syntax)) {
        ok = match_keys(layout, schema, arena);
    } else if (ok && (dialect.fields || (dialect.has_header && !dialect.empty))) {
        const wr_status status = match_cells(reading, sample, &dialect, schema, layout, err);
        WR_TRY(wr_offer_lines(&dialect.syntax, status, err));
    } else if (ok && schema.count) {
        layout->syntax.cell_count = schema.count;
        ok = name_cells_by_schema(layout, schema, arena);
    }
    if (ok && (!dialect.syntax.has_punctuations || reading->options->is_undeclared))
        ok = wr_punctuation_survey_take(&dialect.syntax, sample, arena, &layout->survey);
    if (!ok) return wr_error_no_memory(err);
    WR_TRY(wr_csv_check_suspects(reading, &dialect, inferred ? (wr_schema){0} : schema, err));
    WR_TRY(wr_layout_study(layout, reading, sample, &dialect, settled, arena, err));
    *out = layout;
    return WR_OK;
}

uint64_t wr_layout_first_byte(const wr_layout *layout) {
    return layout->first_byte;
}

uint64_t wr_layout_first_line(const wr_layout *layout) {
    return layout->first_line;
}

size_t wr_layout_guess_start(const wr_layout *layout, const char *bytes, size_t size) {
    return wr_record_guess_start(&layout->syntax, bytes, size);
}

static void add_cells(const wr_layout *layout, const wr_record *record, wr_buffer *out) {
    wr_buffer scratch = {.budget = out->budget};
    const wr_syntax *syntax = &layout->syntax;
    wr_buffer_add_char(out, '{');
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);) {
        wr_buffer_add_text(out, at.index ? "," : "");
        wr_json_quote(out, wr_syntax_has_keys(syntax) ? at.key : layout->cell_names[at.index]);
        wr_buffer_add_text(out, at.is_missing ? ":null" : ":");
        if (!at.is_missing) wr_json_quote(out, wr_cell_text(syntax, at.cell, &scratch));
    }
    wr_buffer_add_char(out, '}');
    out->failed |= scratch.failed;
    wr_buffer_free(&scratch);
}

void wr_layout_record_json(const wr_layout *layout, wr_str record, wr_buffer *out) {
    if (!record.size) record = WR_STR("\n");
    wr_record found = layout->syntax.format == WR_FORMAT_JSON
                          ? wr_json_row_of(&layout->syntax, record)
                          : wr_record_at(&layout->syntax, record.data, record.data + record.size);
    if (found.state != WR_RECORD_SOUND) {
        wr_json_quote(out, found.text);
    } else if (!wr_syntax_is_json(&layout->syntax)) {
        add_cells(layout, &found, out);
    } else {
        wr_json_compact(out, wr_str_trim(found.text));
    }
}
