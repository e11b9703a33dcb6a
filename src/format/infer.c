// Columns and their types, from the sound records of samples.
#include "format/csv_asides.h"
#include "format/csv_header.h"
#include "format/debezium.h"
#include "format/look.h"
#include "format/time_spelling.h"

// One exact spelling of a name. Spellings that differ only in letter case are one column, unless
// a record has two of them, as some feeds have both "e" and "E".
typedef struct {
    wr_str name;
    wr_type fixed;           // by the format; else WR_NULL
    unsigned looks;          // in the inputs that are done
    unsigned looks_here;     // in this one, which may have another decimal mark
    bool matched, unmatched; // some value does, and some does not, match time_format
    uint32_t first, next;    // among the spellings of the same name
    uint32_t suffix;

    // Kept in the first spelling only.
    bool apart;
    uint32_t last_spelling;
    uint64_t last_record;
    wr_str last_key; // as that record has it
} spelling;

typedef struct {
    wr_arena arena;
    wr_buffer scratch;
    wr_time_rules time_rules;
    WR_ARRAY(spelling) spellings; // in order of appearance
    wr_names firsts;
    uint64_t record_count;
    wr_str debezium_schema;      // the latest
    const wr_reading *broken_in; // the input with the first broken record, if there is one
    wr_error broken;

    // Inputs that have decimal commas, and the likes of 1.234 with nothing to show what they mean.
    const wr_reading *commas_in, *lone_points_in;
} inference;

static wr_status find_spelling(inference *work, const wr_reading *reading, wr_str name,
                               uint32_t *out, wr_error *err) {
    uint32_t first = wr_names_find(&work->firsts, name), last = WR_NONE;
    for (*out = first; *out != WR_NONE; *out = work->spellings.items[last].next) {
        if (wr_str_equal(work->spellings.items[*out].name, name)) return WR_OK;
        last = *out;
    }
    WR_TRY(wr_reading_check_width(reading, work->spellings.count + 1, err));
    *out = (uint32_t)work->spellings.count;
    spelling added = {.name = {wr_arena_text(&work->arena, name), name.size},
                      .first = first == WR_NONE ? *out : first,
                      .next = WR_NONE};
    if (!added.name.data || !WR_ARENA_PUSH(&work->arena, &work->spellings, added) ||
        !wr_names_add(&work->firsts, added.name, *out, &work->arena))
        return wr_error_no_memory(err);
    if (last != WR_NONE) work->spellings.items[last].next = *out;
    return WR_OK;
}

// A pattern such as %Y%m%d would also match a short number, by reading one digit for two.
static bool matches_time_format(const inference *work, const wr_syntax *syntax, wr_str cell) {
    enum { TIME_SIZE_MIN = 6 };
    wr_short_text room;
    wr_str text = wr_cell_short_text(syntax, cell, &room);
    return text.size >= TIME_SIZE_MIN && (wr_time_matches_pattern(&work->time_rules, text) ||
                                          wr_time_is_likely_epoch(&work->time_rules, text));
}

static void add_value(const inference *work, const wr_syntax *syntax, wr_str cell, spelling *own) {
    if (!(own->looks_here & WR_LOOKS_TEXT) || wr_syntax_is_json(syntax))
        own->looks_here |= wr_cell_looks(syntax, cell);
    const bool has_format = work->time_rules.pattern || work->time_rules.epoch_unit_ns;
    if (!has_format || own->unmatched || wr_cell_is_absent(syntax, cell)) return;
    *(matches_time_format(work, syntax, cell) ? &own->matched : &own->unmatched) = true;
}

// Adds what one input has shown to what the others have.
static void merge_looks(inference *work, const wr_reading *reading, const wr_syntax *syntax) {
    const wr_format_options *options = reading->options;
    spelling *spellings = work->spellings.items;
    unsigned others = 0;
    for (size_t at = 0; at < work->spellings.count; at++)
        others |= wr_looks_shown_to_others(syntax, spellings[at].looks_here);
    const unsigned ruled_out = !options->decimal         ? 0
                               : options->decimal == ',' ? WR_SHOWS_POINT
                                                         : WR_SHOWS_COMMA;
    for (size_t at = 0; at < work->spellings.count; at++) {
        unsigned looks = spellings[at].looks_here;
        if (ruled_out && (looks & WR_SHOWS_MARK) == ruled_out) looks |= WR_LOOKS_TEXT;
        if (options->year_start.year && (looks & WR_LOOKS_YEARLESS))
            looks = (looks & ~(unsigned)WR_LOOKS_YEARLESS) | WR_LOOKS_TIMESTAMP;
        const wr_decimal_mark mark = wr_mark_for_looks(syntax, options->decimal, looks, others);
        if (wr_looks_may_be_codes(looks) ||
            (!options->decimal && wr_looks_may_be_lists(syntax, looks, mark)))
            looks |= WR_LOOKS_TEXT;
        if (wr_syntax_suits_commas(syntax) && wr_looks_are_numeric(looks)) {
            if (mark == WR_COMMA) work->commas_in = reading;
            if (mark == WR_POINT_ASSUMED && !others && (looks & WR_LOOKS_LONE_POINT))
                work->lone_points_in = reading;
        }
        spellings[at].looks |= wr_looks_with_mark(looks, mark);
        spellings[at].looks_here = 0;
    }
}

static wr_type type_of(const inference *work, const spelling *own) {
    if (own->fixed.kind != WR_NULL) return own->fixed;
    const wr_time_rules *rules = &work->time_rules;
    if (own->matched && !own->unmatched)
        return WR_TYPE(rules->has_clock || rules->epoch_unit_ns ? WR_TIMESTAMP : WR_DATE);
    return WR_TYPE(wr_kind_for_looks(own->looks));
}

static bool has_spaces_around(const wr_syntax *syntax, wr_str key) {
    const wr_str inside = wr_cell_inside(syntax, key);
    return wr_str_trim(inside).size < inside.size;
}

// Keys match columns whatever their spaces, so one of these two would hide the other.
static wr_status check_repeated_key(const wr_reading *reading, const wr_syntax *syntax, wr_str one,
                                    wr_str other, wr_error *err) {
    if (wr_str_equal(one, other) ||
        (!has_spaces_around(syntax, one) && !has_spaces_around(syntax, other)))
        return WR_OK;
    wr_error_set(
        err, WR_BAD_ROW, "%s has a record with the keys %s and %s, which name the same column",
        wr_quote(wr_str_of(reading->name)).text, wr_quote(wr_cell_inside(syntax, one)).text,
        wr_quote(wr_cell_inside(syntax, other)).text);
    wr_error_hint(err, "Rename one of them, or declare the other columns.");
    return WR_BAD_ROW;
}

// An event's schema gives the columns their order and their types.
static wr_status add_debezium_schema(inference *work, const wr_reading *reading,
                                     const wr_syntax *syntax, wr_str json, wr_error *err) {
    const wr_str schema = wr_debezium_event_of(json).schema;
    if (!schema.size || wr_str_equal(schema, work->debezium_schema)) return WR_OK;
    work->debezium_schema = schema;
    wr_str key;
    wr_debezium_type type;
    for (wr_json_cursor at = wr_debezium_open_fields(schema);
         wr_debezium_next_field(&at, &key, &type);) {
        uint32_t place;
        WR_TRY(find_spelling(work, reading, wr_key_name(syntax, key, &work->scratch), &place, err));
        work->spellings.items[place].fixed = type.type;
    }
    return WR_OK;
}

// `places` holds the spelling of each CSV cell.
static wr_status add_record(inference *work, const wr_reading *reading, const wr_syntax *syntax,
                            const wr_record *record, const uint32_t *places, wr_error *err) {
    work->record_count++;
    if (syntax->is_debezium)
        WR_TRY(add_debezium_schema(work, reading, syntax, wr_str_trim(record->text), err));
    uint32_t place = WR_NONE;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);) {
        if (at.lacks_memory) return wr_error_no_memory(err);
        if (!wr_syntax_has_keys(syntax)) {
            place = places[at.index];
        } else {
            wr_str name = wr_key_name(syntax, at.key, &work->scratch);
            if (work->scratch.failed) return wr_error_no_memory(err);
            if (++place >= work->spellings.count ||
                !wr_str_equal(work->spellings.items[place].name, name))
                WR_TRY(find_spelling(work, reading, name, &place, err));
        }
        spelling *own = &work->spellings.items[place], *first = &work->spellings.items[own->first];
        add_value(work, syntax, at.cell, own);
        if (at.key.data && first->last_record == work->record_count &&
            first->last_spelling == place)
            WR_TRY(check_repeated_key(reading, syntax, first->last_key, at.key, err));
        first->last_key = at.key;
        first->apart |= first->last_record == work->record_count && first->last_spelling != place;
        first->last_record = work->record_count;
        first->last_spelling = place;
    }
    return WR_OK;
}

static wr_status add_sample(inference *work, const wr_reading *reading, const wr_sample *sample,
                            bool *enough, wr_error *err) {
    wr_dialect dialect;
    WR_TRY(wr_dialect_detect(reading, sample, (wr_schema){0}, &work->arena, &dialect, err));
    *enough = dialect.known;
    if (!dialect.known || dialect.empty) return WR_OK;

    uint32_t *places = WR_NEW(&work->arena, uint32_t, dialect.syntax.cell_count);
    if (!places) return wr_error_no_memory(err);
    for (uint32_t cell = 0; cell < dialect.syntax.cell_count; cell++)
        WR_TRY(find_spelling(work, reading, dialect.names[cell], &places[cell], err));
    for (uint32_t cell = 0; dialect.fields && cell < dialect.syntax.cell_count; cell++)
        work->spellings.items[places[cell]].fixed = dialect.fields[cell].type;

    *enough = sample->head_is_all;
    wr_record record;
    for (wr_sample_cursor at = wr_sample_open(&dialect, sample); wr_sample_next(&at, &record);) {
        if (record.match == WR_MATCH_NO_MEMORY) return wr_error_no_memory(err);
        if (record.state == WR_RECORD_SOUND) {
            WR_TRY(add_record(work, reading, &dialect.syntax, &record, places, err));
        } else if (!work->broken_in) {
            work->broken_in = reading;
            wr_record_explain(&dialect.syntax, &record, &work->broken);
        }
        // Broken JSON tells no names, but a pipe may yet bring some.
        *enough |= work->spellings.count > 0 || sample->tail.size > 0;
    }
    merge_looks(work, reading, &dialect.syntax);
    if (!*enough || dialect.syntax.format != WR_FORMAT_CSV) return WR_OK;
    WR_TRY(wr_csv_check_suspects(reading, &dialect, (wr_schema){0}, err));
    return wr_offer_lines(&dialect.syntax, wr_csv_check_header(reading, sample, &dialect, err),
                          err);
}

static wr_status make_schema(inference *work, wr_arena *arena, wr_schema *out, wr_error *err) {
    spelling *spellings = work->spellings.items;
    wr_field *fields = WR_NEW(arena, wr_field, work->spellings.count);
    if (!fields) return wr_error_no_memory(err);
    for (size_t at = 0; at < work->spellings.count; at++) {
        spelling *first = &spellings[spellings[at].first];
        if (first->apart) continue;
        first->looks |= spellings[at].looks;
        first->matched |= spellings[at].matched;
        first->unmatched |= spellings[at].unmatched;
    }
    uint32_t count = 0;
    for (uint32_t at = 0; at < work->spellings.count; at++) {
        spelling *first = &spellings[spellings[at].first];
        wr_str name = spellings[at].name;
        if (first != &spellings[at]) {
            if (!first->apart) continue;
            name = wr_names_add_numbered(&work->firsts, name, &first->suffix, at, &work->arena);
        }
        if (!name.data || !(name.data = wr_arena_text(arena, name))) return wr_error_no_memory(err);
        fields[count++] = (wr_field){name, type_of(work, &spellings[at])};
    }
    *out = (wr_schema){fields, count};
    return WR_OK;
}

static wr_status refuse_unknown(const inference *work, const wr_reading *first, wr_error *err) {
    wr_quoted name = wr_quote(wr_str_of((work->broken_in ? work->broken_in : first)->name));
    if (work->broken_in) {
        *err = work->broken;
        wr_error_where(err, "%s, first row", name.text);
        return WR_BAD_ROW;
    }
    wr_error_set(err, WR_BAD_ROW, "%s is empty or has no keys, so its columns are unknown",
                 name.text);
    wr_error_hint(err,
                  "Declare them, as in: CREATE STREAM s (id BIGINT, name TEXT) WITH (path = ...)");
    return WR_BAD_ROW;
}

static wr_status check_marks_agree(const inference *work, wr_error *err) {
    if (!work->commas_in || !work->lone_points_in) return WR_OK;
    wr_error_set(err, WR_BAD_ROW,
                 "the points in the numbers of %s could mark decimals or thousands, since %s has "
                 "decimal commas",
                 wr_quote(wr_str_of(work->lone_points_in->name)).text,
                 wr_quote(wr_str_of(work->commas_in->name)).text);
    wr_error_hint(err, "Set decimal = ',', or read each kind of file as a stream of its own.");
    return WR_BAD_ROW;
}

wr_status wr_infer_schema(const wr_reading *readings, const wr_sample *samples, size_t count,
                          wr_arena *arena, wr_schema *out, wr_error *err) {
    inference work = {.arena = {.pool = arena->pool}, .scratch = {.budget = arena->pool->budget}};
    wr_status status = wr_time_rules_init(&work.time_rules, readings->options, &work.arena, err);
    bool enough = true;
    *out = (wr_schema){0};
    for (size_t at = 0; status == WR_OK && enough && at < count; at++)
        status = add_sample(&work, &readings[at], &samples[at], &enough, err);
    if (status == WR_OK && enough) status = check_marks_agree(&work, err);
    if (status == WR_OK && enough) {
        status = work.spellings.count ? make_schema(&work, arena, out, err)
                                      : refuse_unknown(&work, readings, err);
    }
    wr_buffer_free(&work.scratch);
    wr_arena_clear(&work.arena);
    return status;
}
