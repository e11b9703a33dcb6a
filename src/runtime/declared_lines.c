// PUNCTUATED ON: a batch's rows are matched in runs, from one of its punctuations to the next.
#include "runtime/declared.h"

// The patterns of one shape, whose columns are the declaration's parts.
typedef struct {
    uint32_t shape;
    wr_batch *patterns; // its count grows to its size
    wr_range *ranges[WR_TERMS_MAX];
    uint32_t *rows_before;
} group;

typedef struct {
    const wr_declared_batch *of;
    const wr_punctuation_line *end; // of the batch's
    wr_arena scratch;
    WR_ARRAY(group) open;
    wr_vector parts[WR_TERMS_MAX];
    uint32_t matched; // of the batch's live rows
} reading;

bool wr_declaration_covers(const wr_declaration *declaration, const wr_punctuation_line *line) {
    bool covers = declaration->kind == WR_PUNCTUATED_ON;
    for (uint32_t i = 0; covers && i < line->term_count; i++)
        covers = wr_declaration_part(declaration, line->terms[i].column) != WR_NONE;
    return covers;
}

static bool has_null(const wr_parsed_term *term) {
    for (uint32_t i = 0; i < term->constant_count; i++) {
        if (term->constants[i].null) return true;
    }
    return false;
}

// The term whose constants are read as ranges of one tick, so that days add up to a month; or NULL.
// Patterns merge only if they have a single range.
static const wr_parsed_term *spanned_term(const wr_declaration *declaration,
                                          const wr_punctuation_line *line) {
    const wr_parsed_term *found = NULL;
    for (uint32_t i = 0; declaration->spans && i < line->term_count; i++) {
        const wr_parsed_term *term = &line->terms[i];
        const uint32_t part = wr_declaration_part(declaration, term->column);
        if (term->is_range || part == WR_NONE) return NULL;
        if (!found && (declaration->spans >> part & 1) && !has_null(term)) found = term;
    }
    return found;
}

// A bit for each part that has constants, and above those, one for each that has a range.
static uint32_t shape_of(const wr_declaration *declaration, const wr_punctuation_line *line) {
    const wr_parsed_term *spanned = spanned_term(declaration, line);
    uint32_t shape = 0;
    for (const wr_parsed_term *term = line->terms; term < line->terms + line->term_count; term++) {
        const uint32_t part = wr_declaration_part(declaration, term->column);
        if (part == WR_NONE) return 0;
        shape |= 1U << (part + (term->is_range || term == spanned) * WR_TERMS_MAX);
    }
    return shape;
}

// How many patterns of its shape are still to come, from this one of a line on, up to a batchful.
static uint32_t count_alike(const reading *self, const wr_punctuation_line *line, uint32_t pattern,
                            uint32_t shape) {
    uint32_t count = line->pattern_count - pattern;
    while (++line < self->end && count < WR_BATCH_ROWS_MAX) {
        if (shape_of(self->of->used->spec, line) == shape) count += line->pattern_count;
    }
    return WR_MIN(count, WR_BATCH_ROWS_MAX);
}

// The trailer has the same patterns, in the columns of the source.
static bool trail(const reading *self, const group *full) {
    const wr_declared_batch *of = self->of;
    wr_batch *own = full->patterns;
    wr_punctuation *shape;
    wr_batch *out = wr_punctuation_derive(own->arena.pool, own, of->batch->column_count, &shape);
    for (uint32_t i = 0; out && i < own->punctuation->term_count; i++) {
        const wr_term *term = &own->punctuation->terms[i];
        const uint32_t column = of->used->spec->columns[term->column];
        shape->terms[shape->term_count++] = (wr_term){column, term->ranges};
        out->columns[column] = own->columns[term->column];
    }
    return wr_trailers_add(of->trailers, (wr_trailer){of->index, out, full->rows_before});
}

static bool start_group(const reading *self, const wr_punctuation_line *line, uint32_t size,
                        group *out) {
    const wr_used_declaration *used = self->of->used;
    wr_punctuation *shape;
    wr_batch *patterns = out->patterns =
        wr_punctuation_create(self->scratch.pool, size, used->spec->column_count, &shape);
    if (!patterns) return false;
    patterns->count = 0;
    for (uint32_t i = 0; i < line->term_count; i++) {
        const uint32_t part = wr_declaration_part(used->spec, line->terms[i].column);
        const wr_type type = used->layout.columns.fields[part].type;
        patterns->columns[part].type = type;
        const bool is_range = out->shape >> (part + WR_TERMS_MAX) & 1;
        out->ranges[i] = is_range ? WR_NEW_RAW(&patterns->arena, wr_range, size) : NULL;
        if (is_range ? !out->ranges[i]
                     : !wr_vector_init(&patterns->columns[part], type, size, &patterns->arena))
            return false;
        shape->terms[shape->term_count++] = (wr_term){part, out->ranges[i]};
    }
    return (out->rows_before = WR_NEW_RAW(&patterns->arena, uint32_t, size)) != NULL;
}

// One that has room for this pattern of the line, or NULL.
static group *group_for(reading *self, const wr_punctuation_line *line, uint32_t pattern) {
    const uint32_t shape = shape_of(self->of->used->spec, line);
    size_t at = 0;
    while (at < self->open.count && self->open.items[at].shape != shape) at++;
    if (at == self->open.count &&
        !WR_ARENA_PUSH(&self->scratch, &self->open, (group){.shape = shape}))
        return NULL;
    group *found = &self->open.items[at];
    return found->patterns ||
                   start_group(self, line, count_alike(self, line, pattern, shape), found)
               ? found
               : NULL;
}

// The line's text goes with the batch of rows, which the patterns may outlive.
static bool keep_text(wr_kind kind, wr_scalar *value, wr_arena *arena) {
    const wr_text text = value->text;
    return !wr_kind_is_text(kind) || wr_text_copy(arena, wr_text_str(&text), &value->text);
}

static wr_range one_tick(wr_kind kind, const wr_value *constant) {
    return (wr_range){wr_cut_before(constant->as), wr_cut_after(kind, constant->as)};
}

static bool set_term(const group *to, uint32_t index, const wr_parsed_term *term,
                     uint32_t pattern) {
    wr_batch *patterns = to->patterns;
    wr_vector *column = &patterns->columns[patterns->punctuation->terms[index].column];
    const wr_kind kind = column->type.kind;
    const uint32_t slot = patterns->count;
    if (to->ranges[index]) {
        wr_range *range = &to->ranges[index][slot];
        *range = term->is_range ? term->range : one_tick(kind, wr_parsed_constant(term, pattern));
        return (!wr_cut_has_value(&range->low) ||
                keep_text(kind, &range->low.value, &patterns->arena)) &&
               (!wr_cut_has_value(&range->high) ||
                keep_text(kind, &range->high.value, &patterns->arena));
    }
    const wr_value *constant = wr_parsed_constant(term, pattern);
    wr_scalar value = constant->null ? (wr_scalar){.i128 = 0} : constant->as;
    if (!keep_text(kind, &value, &patterns->arena)) return false;
    const size_t width = wr_kind_width(kind);
    memcpy((char *)column->values + slot * width, &value, width);
    return !constant->null || wr_vector_set_null(column, slot, patterns->size, &patterns->arena);
}

// What goes on is the merged range, which is then also what is remembered as promised.
static bool remember(const reading *self, const group *added, uint32_t first) {
    wr_remembered *remembered = self->of->remembered;
    wr_batch *patterns = added->patterns;
    wr_range *only = NULL;
    uint32_t range_count = 0;
    for (uint32_t i = 0; i < patterns->punctuation->term_count; i++) {
        range_count += added->ranges[i] != NULL;
        if (added->ranges[i]) only = added->ranges[i];
    }
    return wr_patterns_add(&remembered->patterns, patterns, wr_all_rows + first,
                           patterns->count - first, remembered->lines, &patterns->arena,
                           range_count == 1 ? only : NULL);
}

static bool add_patterns(reading *self, const wr_punctuation_line *line) {
    for (uint32_t pattern = 0; pattern < line->pattern_count;) {
        group *to = group_for(self, line, pattern);
        if (!to) return false;
        wr_batch *patterns = to->patterns;
        const uint32_t first = patterns->count;
        for (; pattern < line->pattern_count && patterns->count < patterns->size; pattern++) {
            for (uint32_t i = 0; i < line->term_count; i++) {
                if (!set_term(to, i, &line->terms[i], pattern)) return false;
            }
            to->rows_before[patterns->count++] = line->rows_before;
        }
        if (!remember(self, to, first)) return false;
        if (patterns->count < patterns->size) continue;
        if (!trail(self, to)) return false;
        wr_batch_release(patterns);
        to->patterns = NULL;
    }
    return true;
}

static bool match_rows_before(reading *self, uint32_t end) {
    const wr_declared_batch *of = self->of;
    const wr_batch *batch = of->batch;
    const uint32_t first = self->matched;
    while (self->matched < batch->count && batch->rows[self->matched] < end) self->matched++;
    return self->matched == first ||
           wr_patterns_match(&of->remembered->patterns, self->parts, batch->rows + first,
                             self->matched - first, self->scratch.pool,
                             (bool *)batch->columns[of->used->breaks].booleans);
}

static bool read_line(reading *self, const wr_punctuation_line *line) {
    wr_remembered *remembered = self->of->remembered;
    if (!line->term_count || !wr_declaration_covers(self->of->used->spec, line)) return true;
    if (!match_rows_before(self, line->rows_before)) return false;
    if (++remembered->lines > WR_PROMISES_KEPT)
        wr_patterns_forget_before(&remembered->patterns, remembered->lines - WR_PROMISES_KEPT + 1);
    return add_patterns(self, line);
}

bool wr_declared_read_lines(const wr_declared_batch *of) {
    const wr_declaration *spec = of->used->spec;
    const wr_origin *origin = of->batch->origin;
    reading self = {.of = of, .scratch = {.pool = of->batch->arena.pool}};
    if (origin->punctuations.count)
        self.end = origin->punctuations.items + origin->punctuations.count;
    for (uint32_t part = 0; part < spec->column_count; part++)
        self.parts[part] = of->batch->columns[spec->columns[part]];
    bool ok = true;
    for (size_t i = 0; ok && i < origin->punctuations.count; i++)
        ok = read_line(&self, &origin->punctuations.items[i]);
    ok = ok && match_rows_before(&self, of->batch->size);
    for (size_t i = 0; i < self.open.count; i++) wr_batch_release(self.open.items[i].patterns);
    wr_arena_clear(&self.scratch);
    return ok;
}
