#include "format/punctuation_survey.h"

#include "format/dialect_parts.h"
#include "format/layout_parts.h"
#include "format/punctuation_text.h"

enum { LINES_SURVEYED_MAX = 1000 }; // in each part of a sample

static bool is_within(const wr_name_set *inner, const wr_name_set *outer) {
    for (uint32_t i = 0; i < inner->count; i++) {
        uint32_t at = 0;
        while (at < outer->count && !wr_name_equal(inner->names[i], outer->names[at])) at++;
        if (at == outer->count) return false;
    }
    return true;
}

static bool add_set(wr_punctuation_survey *survey, wr_name_set added, wr_arena *arena) {
    for (uint32_t i = 0; i < survey->count; i++) {
        if (is_within(&added, &survey->sets[i])) return true;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < survey->count; i++) {
        if (!is_within(&survey->sets[i], &added)) survey->sets[kept++] = survey->sets[i];
    }
    survey->count = kept;
    if (kept == WR_SURVEYED_SETS_MAX) return true;
    for (uint32_t i = 0; i < added.count; i++) {
        if (!(added.names[i].data = wr_arena_text(arena, added.names[i]))) return false;
    }
    survey->sets[survey->count++] = added;
    return true;
}

static bool add_pattern(wr_punctuation_survey *survey, wr_str pattern, wr_arena *arena) {
    wr_arena scratch = {.pool = arena->pool};
    wr_name_set set = {0};
    wr_str key, value;
    bool ok = true;
    for (wr_json_cursor members = wr_json_open(pattern);
         ok && set.count < WR_TERMS_MAX && wr_json_next(&members, &key, &value);) {
        char *name = wr_arena_alloc(&scratch, key.size);
        if (!(ok = name != NULL)) break;
        const wr_name_set one = {1, {wr_str_trim((wr_str){name, wr_json_unquote(key, name)})}};
        if (!is_within(&one, &set)) set.names[set.count++] = one.names[0];
    }
    ok = ok && add_set(survey, set, arena);
    wr_arena_clear(&scratch);
    return ok;
}

// The object that the line has for its pattern, if it is spelled as a punctuation.
static bool find_pattern(const wr_syntax *syntax, wr_str line, wr_str *pattern) {
    const bool is_csv = syntax->format == WR_FORMAT_CSV;
    const size_t prefix = is_csv ? strlen(WR_PUNCTUATION_PREFIX) : 0;
    if (is_csv && !wr_line_is_punctuation(line)) return false;
    *pattern = wr_str_trim((wr_str){line.data + prefix, line.size - prefix});
    if (wr_json_problem(*pattern, syntax->max_nesting) ||
        wr_json_kind_of(*pattern) != WR_JSON_OBJECT)
        return false;
    wr_json_cursor members = wr_json_open(*pattern);
    wr_str key;
    return is_csv || (wr_json_next(&members, &key, pattern) && wr_key_is_punctuation(key) &&
                      wr_json_kind_of(*pattern) == WR_JSON_OBJECT);
}

// Every input is looked through, so it goes by a byte that most text lacks.
static bool survey_text(const wr_syntax *syntax, wr_str text, wr_arena *arena,
                        wr_punctuation_survey **out) {
    const wr_str marker =
        syntax->format == WR_FORMAT_CSV ? WR_STR("#punctuation") : WR_STR("$punctuation");
    if (wr_str_starts_with(text, WR_UTF8_BOM))
        text = (wr_str){text.data + WR_UTF8_BOM.size, text.size - WR_UTF8_BOM.size};
    const char *end = text.data + text.size;
    int tried = 0;
    for (const char *at = text.data; tried < LINES_SURVEYED_MAX && at < end &&
                                     (at = memchr(at, *marker.data, (size_t)(end - at)));) {
        if (!wr_str_starts_with((wr_str){at, (size_t)(end - at)}, marker)) {
            at++;
            continue;
        }
        const char *line_feed = memrchr(text.data, '\n', (size_t)(at - text.data));
        at = line_feed ? line_feed + 1 : text.data;
        const wr_str line = wr_first_line((wr_str){at, (size_t)(end - at)});
        at += line.size;
        tried++;
        wr_str pattern;
        if (!find_pattern(syntax, line, &pattern)) continue;
        if (!*out) *out = WR_NEW(arena, wr_punctuation_survey, 1);
        if (!*out || !add_pattern(*out, pattern, arena)) return false;
    }
    return true;
}

bool wr_punctuation_survey_take(const wr_syntax *syntax, const wr_sample *sample, wr_arena *arena,
                                wr_punctuation_survey **out) {
    *out = NULL;
    if (syntax->is_debezium || syntax->is_untyped || wr_syntax_is_free_text(syntax)) return true;
    const wr_str parts[] = {sample->head, sample->middle, sample->tail};
    for (size_t i = 0; i < WR_COUNT(parts); i++) {
        if (parts[i].size && !survey_text(syntax, parts[i], arena, out)) return false;
    }
    return true;
}

const wr_punctuation_survey *wr_layout_survey(const wr_layout *layout) {
    return layout->survey;
}

void wr_layout_warn_of_punctuations(const wr_layout *layout, const char *name, wr_buffer *out) {
    // Having no quotes, {} alone may be a line of a quoted cell.
    if (!layout->survey || !layout->survey->sets->count || layout->syntax.has_punctuations) return;
    wr_buffer_printf(out,
                     "%s has lines that look like punctuations, and they are read as data. To use "
                     "them, declare the stream PUNCTUATED ON (",
                     wr_quote(wr_str_of(name)).text);
    const wr_name_set *first = layout->survey->sets;
    for (uint32_t i = 0; i < first->count; i++) {
        const wr_quoted column = wr_quote(first->names[i]);
        wr_buffer_printf(out, "%s%.*s", i ? ", " : "", (int)strlen(column.text) - 2,
                         column.text + 1);
    }
    wr_buffer_add_text(out, ").");
}
