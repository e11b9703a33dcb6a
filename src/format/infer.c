// Columns and their types, from the sound records of samples.
#include "format/csv_header.h"
#include "format/look.h"

// One exact spelling of a name. Spellings that differ only in letter case are one column, unless
// a record has two of them, as some feeds have both "e" and "E".
typedef struct {
    wr_str name;
    unsigned looks;
    uint32_t first, next; // among the spellings of the same name
    uint32_t suffix;

    // Kept in the first spelling only.
    bool apart;
    uint32_t last_spelling;
    uint64_t last_record;
} spelling;

typedef struct {
    wr_arena arena;
    wr_buffer scratch;
    WR_ARRAY(spelling) spellings; // in order of appearance
    wr_names firsts;
    uint64_t record_count;
    const wr_reading *broken_in; // the input with the first broken record, if there is one
    wr_error broken;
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

// `places` holds the spelling of each CSV cell.
static wr_status add_record(inference *work, const wr_reading *reading, const wr_syntax *syntax,
                            const wr_record *record, const uint32_t *places, wr_error *err) {
    work->record_count++;
    uint32_t place = WR_NONE;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);) {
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
        if (!(own->looks & WR_LOOKS_TEXT) || wr_syntax_is_json(syntax))
            own->looks |= wr_cell_looks(syntax, at.cell);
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

    *enough = sample->head_is_all;
    wr_record record;
    for (wr_sample_cursor at = wr_sample_open(&dialect, sample); wr_sample_next(&at, &record);) {
        if (record.state == WR_RECORD_SOUND) {
            WR_TRY(add_record(work, reading, &dialect.syntax, &record, places, err));
        } else if (!work->broken_in) {
            work->broken_in = reading;
            wr_record_explain(&dialect.syntax, &record, &work->broken);
        }
        // Broken JSON tells no names, but a pipe may yet bring some.
        *enough |= work->spellings.count > 0 || sample->tail.size > 0;
    }
    if (!*enough || dialect.syntax.format != WR_FORMAT_CSV) return WR_OK;
    return wr_csv_check_header(reading, sample, &dialect, err);
}

static wr_status make_schema(inference *work, wr_arena *arena, wr_schema *out, wr_error *err) {
    spelling *spellings = work->spellings.items;
    wr_field *fields = WR_NEW(arena, wr_field, work->spellings.count);
    if (!fields) return wr_error_no_memory(err);
    for (size_t at = 0; at < work->spellings.count; at++) {
        spelling *first = &spellings[spellings[at].first];
        if (!first->apart) first->looks |= spellings[at].looks;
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
        fields[count++] = (wr_field){name, WR_TYPE(wr_kind_for_looks(spellings[at].looks))};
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

wr_status wr_infer_schema(const wr_reading *readings, const wr_sample *samples, size_t count,
                          wr_arena *arena, wr_schema *out, wr_error *err) {
    inference work = {.arena = {.pool = arena->pool}, .scratch = {.budget = arena->pool->budget}};
    wr_status status = WR_OK;
    bool enough = true;
    *out = (wr_schema){0};
    for (size_t at = 0; status == WR_OK && enough && at < count; at++)
        status = add_sample(&work, &readings[at], &samples[at], &enough, err);
    if (status == WR_OK && enough) {
        status = work.spellings.count ? make_schema(&work, arena, out, err)
                                      : refuse_unknown(&work, readings, err);
    }
    wr_buffer_free(&work.scratch);
    wr_arena_clear(&work.arena);
    return status;
}
