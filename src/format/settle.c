// Settles how each column of an input spells its numbers or times: from the sample of a file, and
// from the first rows of a pipe. Once a value has been read in one way, no later one is read in
// the other. A column that could be read in two ways is refused as a whole.
#include "format/layout_parts.h"
#include "format/look.h"

enum { PIPE_BYTES_STUDIED = 256 * 1024 }; // for decimal marks, which a column may never show
enum { PART_SIZE = 64 * 1024 };

// One walk over some records.
typedef struct {
    wr_layout *layout;
    bool with_numbers, with_groups; // whether the records may show anything of those
    uint64_t record_count;
    bool mark_was_shown; // by any cell
    struct example {
        wr_str cell; // the first that could be read in two ways
        const char *record;
    } * examples;
    wr_buffer scratch;
} study;

static bool shows_groups(unsigned looks, wr_decimal_mark mark) {
    const unsigned lone = mark == WR_COMMA ? WR_LOOKS_LONE_POINT : WR_LOOKS_LONE_COMMA;
    return looks & (WR_HAS_GROUPS | WR_MAY_BE_CODE | lone);
}

// An inferred column is held to what inference asks of numbers, which may not have seen these rows.
static bool is_unproven(const wr_layout *layout, unsigned looks, wr_decimal_mark mark) {
    return layout->inferred &&
           (wr_looks_may_be_lists(&layout->syntax, looks, mark) || wr_looks_may_be_codes(looks));
}

static bool wants_more(const study *work, const wr_layout_column *column) {
    enum { RECORDS_FOR_INTEGERS = 200 }; // then such a column follows the others
    const wr_evidence *evidence = &column->evidence;
    const wr_kind kind = column->type.kind;
    if (!column->unsettled) return false;
    if (wr_kind_is_time(kind)) return !wr_evidence_suffices(evidence, kind);
    if (!work->with_numbers) return false;
    if (work->with_groups && !(evidence->looks & WR_HAS_GROUPS)) return true;
    if (is_unproven(work->layout, evidence->looks, (wr_decimal_mark)evidence->reading.leader))
        return true;
    return !wr_evidence_suffices(evidence, kind) &&
           (evidence->two_way_count || !work->mark_was_shown ||
            work->record_count < RECORDS_FOR_INTEGERS);
}

static bool any_wants_more(const study *work) {
    for (uint32_t at = 0; at < work->layout->column_count; at++) {
        if (wants_more(work, &work->layout->columns[at])) return true;
    }
    return false;
}

static void add_value(study *work, uint32_t index, const wr_record *record, wr_str cell) {
    const wr_syntax *syntax = &work->layout->syntax;
    wr_layout_column *column = &work->layout->columns[index];
    if (!wants_more(work, column) || wr_cell_is_absent(syntax, cell)) return;
    wr_short_text room;
    wr_str text = wr_cell_short_text(syntax, cell, &room);
    bool two_ways;
    if (wr_kind_is_time(column->type.kind)) {
        two_ways = wr_evidence_add_time(&column->evidence, &work->layout->time_rules,
                                        column->type.kind, text);
    } else if (wr_cell_is_bare_json(syntax, cell)) { // no need to look for numbers in strings
        two_ways = false;
        column->unsettled = column->evidence.value_count > 0;
    } else {
        two_ways = wr_evidence_add_number(&column->evidence, text);
    }
    if (two_ways && !work->examples[index].record)
        work->examples[index] = (struct example){cell, record->text.data};
}

uint32_t wr_layout_column_of(const wr_layout *layout, const wr_cell_cursor *at,
                             wr_buffer *scratch) {
    if (!wr_syntax_has_keys(&layout->syntax)) return layout->cell_columns[at->index];
    return wr_layout_find_key(layout, wr_key_name(&layout->syntax, at->key, scratch)).column;
}

// Every cell is looked at, so that the result does not depend on which columns are read.
static void add_record(study *work, const wr_record *record) {
    wr_layout *layout = work->layout;
    const wr_syntax *syntax = &layout->syntax;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);) {
        work->scratch.failed |= at.lacks_memory;
        uint32_t column = wr_layout_column_of(layout, &at, &work->scratch);
        if (column != WR_NONE) add_value(work, column, record, at.cell);
        if (!work->with_numbers || wr_syntax_has_keys(syntax)) continue;
        unsigned *looks = &layout->cell_looks[at.index];
        if (wr_looks_are_numeric(*looks)) *looks |= wr_cell_looks(syntax, at.cell);
        work->mark_was_shown |= wr_looks_shown_to_others(syntax, *looks) != 0;
    }
    work->record_count++;
}

static uint32_t placed_cell_count(const wr_layout *layout) {
    return wr_syntax_has_keys(&layout->syntax) ? 0 : layout->syntax.cell_count;
}

// Most inputs have no number that could show a decimal comma, and then a point is a point.
static bool may_be_local(const wr_syntax *syntax, const wr_sample_cursor *rows) {
    const bool csv = syntax->format == WR_FORMAT_CSV;
    if (csv && syntax->delimiter == ';') return true;
    const bool needs_quotes = wr_syntax_is_json(syntax) || (csv && syntax->delimiter == ',');
    for (size_t at = 0; at < WR_COUNT(rows->parts); at++) {
        if (wr_text_may_hold_local_number(rows->parts[at], needs_quotes)) return true;
    }
    return false;
}

static bool may_have_groups(const wr_sample_cursor *rows) {
    for (size_t at = 0; at < WR_COUNT(rows->parts); at++) {
        if (wr_text_may_hold_groups(rows->parts[at])) return true;
    }
    return false;
}

static bool wants_numbers(const wr_layout *layout) {
    for (uint32_t at = 0; at < layout->column_count; at++) {
        if (layout->columns[at].unsettled && !wr_kind_is_time(layout->columns[at].type.kind))
            return true;
    }
    return false;
}

// A value or two among many are malformed rows, and no reason to refuse the rest.
static bool is_more_than_stray(const wr_evidence *evidence) {
    return (uint64_t)evidence->two_way_count * 10 >= evidence->value_count;
}

// These two say whether the column can be read.
static bool settle_number(const wr_layout *layout, wr_layout_column *column, unsigned others) {
    unsigned looks = wr_evidence_number_looks(&column->evidence);
    wr_decimal_mark mark = wr_mark_for_looks(&layout->syntax, 0, looks, others);
    unsigned refused = mark == WR_MARK_IN_DOUBT   ? WR_LOOKS_LONE_COMMA | WR_LOOKS_LONE_POINT
                       : mark == WR_POINT_ASSUMED ? WR_LOOKS_LONE_COMMA
                                                  : 0;
    const bool unproven = is_unproven(layout, looks, mark);
    column->number.mark = unproven ? WR_POINT_ASSUMED : mark;
    if (!layout->has_seen_rows) column->number.has_groups = !unproven && shows_groups(looks, mark);
    column->unsettled = column->number.mark == WR_MARK_IN_DOUBT &&
                        !column->evidence.two_way_count &&
                        layout->bytes_studied < PIPE_BYTES_STUDIED;
    return !(looks & refused) || !is_more_than_stray(&column->evidence);
}

static bool settle_time(const wr_layout *layout, wr_layout_column *column) {
    const wr_evidence *evidence = &column->evidence;
    wr_time_spelling *spelling = &column->time;
    if (!evidence->value_count) return true;
    bool lookalikes = spelling->unit_is_open && evidence->lookalike_count == evidence->value_count;
    wr_evidence_settle_times(evidence, &layout->time_rules, spelling);
    if (!spelling->order) spelling->order = (wr_date_order)evidence->reading.leader;
    column->unsettled = evidence->needs_order && !spelling->order;
    return !lookalikes && (spelling->order || !is_more_than_stray(evidence));
}

// Returns the first column that cannot be read, or WR_NONE.
static uint32_t settle_columns(const study *work) {
    wr_layout *layout = work->layout;
    unsigned others = 0;
    for (uint32_t cell = 0; cell < placed_cell_count(layout); cell++)
        others |= wr_looks_shown_to_others(&layout->syntax, layout->cell_looks[cell]);
    uint32_t refused = WR_NONE;
    layout->unsettled_count = 0;
    for (uint32_t at = 0; at < layout->column_count; at++) {
        wr_layout_column *column = &layout->columns[at];
        if (!column->unsettled) continue;
        bool readable = wr_kind_is_time(column->type.kind) ? settle_time(layout, column)
                                                           : settle_number(layout, column, others);
        if (!readable && work->examples[at].record && refused == WR_NONE) refused = at;
        layout->unsettled_count += column->unsettled;
    }
    return refused;
}

// `first_rows` start at the layout's first line, unless there are none.
static wr_status refuse_column(const study *work, uint32_t index, wr_str first_rows,
                               wr_error *err) {
    const wr_layout *layout = work->layout;
    const wr_layout_column *column = &layout->columns[index];
    const struct example *example = &work->examples[index];
    wr_short_text room;
    wr_explain_two_ways(column->type.kind,
                        wr_cell_short_text(&layout->syntax, example->cell, &room), err);
    wr_quoted input = wr_quote(wr_str_of(layout->name)), name = wr_quote(column->name);
    if ((uintptr_t)example->record - (uintptr_t)first_rows.data < first_rows.size) {
        wr_error_where(err, "%s, line %" PRIu64 ", column %s", input.text,
                       layout->first_line + wr_count_line_feeds(first_rows.data, example->record),
                       name.text);
    } else {
        wr_error_where(err, "%s, column %s", input.text, name.text);
    }
    return WR_BAD_ROW;
}

static wr_status walk(study *work, wr_sample_cursor rows, bool from_start, wr_error *err) {
    wr_layout *layout = work->layout;
    const wr_str first_rows = from_start ? rows.parts[0] : (wr_str){0};
    wr_sample_cursor probe = rows;
    wr_record first;
    if (!wr_sample_next(&probe, &first)) return WR_OK;
    if (first.match == WR_MATCH_NO_MEMORY) return wr_error_no_memory(err);
    for (size_t at = 0; at < WR_COUNT(rows.parts); at++)
        layout->bytes_studied += rows.parts[at].size;
    // After the first rows, only a decimal mark that they left in doubt is still open.
    work->with_numbers =
        wants_numbers(layout) && (layout->has_seen_rows || may_be_local(&layout->syntax, &rows));
    work->with_groups = work->with_numbers && !layout->has_seen_rows && may_have_groups(&rows);
    for (wr_record record; any_wants_more(work) && wr_sample_next(&rows, &record);) {
        if (record.match == WR_MATCH_NO_MEMORY) return wr_error_no_memory(err);
        if (record.state == WR_RECORD_SOUND) add_record(work, &record);
    }
    if (work->scratch.failed) return wr_error_no_memory(err);
    uint32_t refused = settle_columns(work);
    layout->has_seen_rows = true;
    return refused == WR_NONE ? WR_OK : refuse_column(work, refused, first_rows, err);
}

static wr_status settle(wr_layout *layout, wr_sample_cursor rows, bool from_start, wr_pool *pool,
                        wr_error *err) {
    if (!layout->unsettled_count) return WR_OK;
    wr_arena arena = {.pool = pool};
    study work = {.layout = layout,
                  .examples = WR_NEW(&arena, struct example, layout->column_count),
                  .scratch = {.budget = pool->budget}};
    wr_status status = work.examples ? walk(&work, rows, from_start, err) : wr_error_no_memory(err);
    if (layout->syntax.is_debezium) wr_layout_share_debezium_spellings(layout);
    wr_buffer_free(&work.scratch);
    wr_arena_clear(&arena);
    return status;
}

static void apply_options(const wr_layout *layout, const wr_format_options *options,
                          wr_layout_column *column) {
    wr_kind kind = column->type.kind;
    if (kind == WR_BIGINT || kind == WR_DOUBLE || kind == WR_DECIMAL) {
        column->number.mark = wr_mark_for_looks(&layout->syntax, options->decimal, 0, 0);
        column->number.has_groups = options->decimal;
        column->unsettled = !options->decimal;
    } else if (wr_kind_is_time(kind)) {
        bool counts = kind == WR_TIMESTAMP && !options->serial_days;
        column->time = (wr_time_spelling){.epoch_unit_ns = counts ? options->epoch_unit_ns : 0,
                                          .unit_is_open = counts && !options->epoch_unit_ns,
                                          .serial_days = options->serial_days,
                                          .by_pattern = layout->time_rules.pattern != NULL,
                                          .order = layout->time_rules.order};
        column->unsettled = true;
    }
}

static bool index_cells(wr_layout *layout, wr_arena *arena) {
    const uint32_t count = placed_cell_count(layout);
    layout->cell_looks = WR_NEW(arena, unsigned, count);
    layout->cell_columns = WR_NEW_RAW(arena, uint32_t, count);
    if (!layout->cell_looks || !layout->cell_columns) return false;
    for (uint32_t cell = 0; cell < count; cell++) layout->cell_columns[cell] = WR_NONE;
    for (uint32_t at = 0; count && at < layout->column_count; at++)
        layout->cell_columns[layout->columns[at].cell] = at;
    return true;
}

// The start, middle and end of a long head. Inference needs all of it, but declared columns do not.
static wr_sample shortened(const wr_sample *sample, wr_sample_cursor rows) {
    wr_record first;
    if (sample->tail.size || !wr_sample_next(&rows, &first)) return *sample;
    const wr_str rest = rows.parts[0];
    if (rest.size <= (size_t)3 * PART_SIZE) return *sample;
    return (wr_sample){.head = {sample->head.data, sample->head.size - rest.size + PART_SIZE},
                       .middle = {rest.data + (rest.size - PART_SIZE) / 2, PART_SIZE},
                       .tail = {rest.data + rest.size - PART_SIZE, PART_SIZE}};
}

wr_status wr_layout_study(wr_layout *layout, const wr_reading *reading, const wr_sample *sample,
                          const wr_dialect *dialect, const wr_settled *settled, wr_arena *arena,
                          wr_error *err) {
    layout->name = wr_arena_text(arena, wr_str_of(reading->name));
    layout->decimal = reading->options->decimal;
    if (!layout->name || !index_cells(layout, arena)) return wr_error_no_memory(err);
    if (layout->syntax.is_debezium) wr_layout_link_debezium(layout);
    WR_TRY(wr_time_rules_init(&layout->time_rules, reading->options, arena, err));
    for (uint32_t at = 0; at < layout->column_count; at++)
        apply_options(layout, reading->options, &layout->columns[at]);
    if (settled) wr_layout_recall_spellings(layout, settled);
    for (uint32_t at = 0; at < layout->column_count; at++)
        layout->unsettled_count += layout->columns[at].unsettled;
    const wr_sample_cursor rows = wr_sample_open(dialect, sample);
    if (!wr_layout_keep_remarks(layout, dialect, rows, arena)) return wr_error_no_memory(err);
    const wr_sample studied = layout->inferred ? *sample : shortened(sample, rows);
    WR_TRY(settle(layout, wr_sample_open(dialect, &studied), true, arena->pool, err));
    // Later rows of a long file settle nothing: how many come at once depends on the threads.
    if (sample->tail.size) layout->unsettled_count = 0;
    return WR_OK;
}

bool wr_layout_is_settled(const wr_layout *layout) {
    return layout->unsettled_count == 0;
}

wr_status wr_layout_settle(wr_layout *layout, wr_str rows, wr_pool *pool, wr_error *err) {
    return settle(layout, (wr_sample_cursor){.syntax = &layout->syntax, .parts = {rows}}, false,
                  pool, err);
}
