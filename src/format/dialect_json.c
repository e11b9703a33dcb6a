// Tells how JSON holds its rows: one on each line, one after another, or in an array, which may be
// a member of an object.
#include "data/parse.h"
#include "format/dialect_parts.h"
#include "format/json_rows.h"

// As opposed to a header such as "[id],[name]".
static bool is_array_of_objects(wr_str text) {
    if (!text.size || text.data[0] != '[') return false;
    wr_str rest = wr_str_trim((wr_str){text.data + 1, text.size - 1});
    return !rest.size || rest.data[0] == '{' || rest.data[0] == ']';
}

// No line of a sound CSV is an object with a key, since the quotes of that would be doubled.
static bool has_object_line(wr_str text) {
    enum { LINES_TRIED = 10 };
    for (int tried = 0; text.size && tried < LINES_TRIED; tried++) {
        wr_str json = wr_str_trim(wr_take_line(&text));
        if (wr_str_starts_with(json, WR_STR("{\"")) && !wr_json_problem(json, UINT32_MAX))
            return true;
    }
    return false;
}

// A feed may open with a banner, or in the middle of a line.
bool wr_json_is_likely(const wr_format_options *options, wr_str content, wr_schema expected) {
    if (content.data[0] == '{' || is_array_of_objects(content)) return true;
    const bool is_header = expected.count == 1 && wr_name_equal(wr_str_trim(wr_first_line(content)),
                                                                expected.fields->name);
    return options->header == WR_DETECT && !is_header && has_object_line(content);
}

// ---- An array inside an object

// The members of an object that may be cut off.
typedef struct {
    const char *at, *end; // `at` is the '{', a value, or NULL after the last that is there
    wr_str name;          // of that value, without its quotes
    bool started, closed;
} member_cursor;

static bool next_member(member_cursor *cursor) {
    const char *problem, *at = cursor->at, *end = cursor->end;
    if (!at) return false;
    if (cursor->started) {
        at = wr_json_skip(at, end, UINT32_MAX, &problem);
        if (!at || (at = wr_json_skip_space(at, end)) == end) return false;
        cursor->closed = *at == '}';
    }
    wr_str key;
    cursor->at = *at == (cursor->started ? ',' : '{') ? wr_json_take_key(at + 1, end, &key) : NULL;
    cursor->started = true;
    if (!cursor->at || cursor->at == end) return false;
    cursor->name = (wr_str){key.data + 1, key.size - 2};
    return true;
}

static member_cursor members_of(const char *at, const char *end) {
    return (member_cursor){.at = at, .end = end};
}

// The '[' of the array that a path such as "hits.hits" names, or NULL.
static const char *find_array(wr_str content, wr_str path, uint32_t *depth, bool *is_absent) {
    member_cursor member = members_of(content.data, content.data + content.size);
    for (*depth = 1; next_member(&member);) {
        const size_t size = member.name.size;
        if (*member.at == '[' && wr_name_equal(member.name, path)) return member.at;
        if (*member.at == '{' && size < path.size && path.data[size] == '.' &&
            wr_name_equal(member.name, (wr_str){path.data, size})) {
            path = (wr_str){path.data + size + 1, path.size - size - 1};
            member = members_of(member.at, member.end);
            ++*depth;
        }
    }
    *is_absent = member.closed;
    return NULL;
}

static bool is_expected(wr_schema expected, wr_str name) {
    for (uint32_t at = 0; at < expected.count; at++) {
        if (wr_name_equal(name, expected.fields[at].name)) return true;
    }
    return false;
}

// What the first object shows of being a wrapper.
typedef struct {
    char array[256];   // the path of the array of objects that is likeliest to be its rows, if any
    size_t array_size; // in bytes, as far as it is there
    bool array_has_columns;
    bool hides_columns; // the expected ones are in that array, and not in the object
    bool is_feature_collection;
} wrapper_signs;

static bool has_expected_key(const char *object, const char *end, wr_schema expected) {
    for (member_cursor at = members_of(object, end); expected.count && next_member(&at);) {
        if (is_expected(expected, at.name)) return true;
    }
    return false;
}

// One with expected columns beats one without, and then the longer wins.
static void weigh_array(const member_cursor *member, const char *path, wr_schema expected,
                        wrapper_signs *signs) {
    const char *problem, *element = wr_json_skip_space(member->at + 1, member->end);
    if (element == member->end || *element != '{') return;
    const char *stop = wr_json_skip(member->at, member->end, UINT32_MAX, &problem);
    const size_t size = (size_t)((stop ? stop : member->end) - member->at);
    const bool has_columns = has_expected_key(element, member->end, expected);
    if (has_columns == signs->array_has_columns ? size <= signs->array_size : !has_columns) return;
    memcpy(signs->array, path, sizeof signs->array);
    signs->array_size = size;
    signs->array_has_columns = has_columns;
}

// Visits the members of an object, and of the objects within it.
static void find_likeliest_array(wr_str object, wr_schema expected, wrapper_signs *signs) {
    enum { DEPTH_MAX = 8 };
    member_cursor open[DEPTH_MAX] = {members_of(object.data, object.data + object.size)};
    char path[sizeof signs->array] = "";
    size_t path_sizes[DEPTH_MAX] = {0}; // of each open object, with a dot after it
    for (int depth = 0; depth >= 0;) {
        member_cursor *member = &open[depth];
        if (!next_member(member)) {
            depth--;
            continue;
        }
        const size_t size = path_sizes[depth] + member->name.size;
        if (size >= sizeof path) continue;
        memcpy(path + path_sizes[depth], member->name.data, member->name.size);
        path[size] = '\0';
        if (*member->at == '[') weigh_array(member, path, expected, signs);
        if (*member->at != '{' || depth + 1 == DEPTH_MAX) continue;
        path[size] = '.';
        open[++depth] = members_of(member->at, member->end);
        path_sizes[depth] = size + 1;
    }
}

static wrapper_signs look_for_wrapper(wr_str content, wr_schema expected) {
    const char *problem, *end = content.data + content.size;
    const char *stop = wr_json_skip(content.data, end, UINT32_MAX, &problem);
    wrapper_signs signs = {0};
    if (stop && stop < end) return signs; // it is a row among others
    find_likeliest_array(content, expected, &signs);
    signs.hides_columns = signs.array_has_columns && !has_expected_key(content.data, end, expected);
    for (member_cursor at = members_of(content.data, end); next_member(&at);) {
        signs.is_feature_collection |= wr_is_word(at.name, "type") &&
                                       wr_str_starts_with((wr_str){at.at, (size_t)(end - at.at)},
                                                          WR_STR("\"FeatureCollection\""));
    }
    return signs;
}

// Whether more bytes could make the text a sound object.
static bool is_unfinished_object(wr_str text) {
    const char *problem, *end = text.data + text.size;
    if (*text.data != '{') return false;
    while (!strchr("{}[]\",: \n", end[-1])) end--; // a word or a number may be cut short
    return !wr_json_skip(text.data, end, UINT32_MAX, &problem) && wr_json_is_cut_off(problem);
}

static wr_status refuse_wrapper(const wr_reading *reading, wr_str array, const char *trouble,
                                wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "%s is one JSON object, which %s",
                 wr_quote(wr_str_of(reading->name)).text, trouble);
    wr_error_hint(err, "To read the rows of its array, set format = 'json' and element = %s.",
                  wr_quote(array).text);
    return WR_BAD_ROW;
}

static void start_rows_at(const wr_sample *sample, const char *at, wr_dialect *dialect) {
    const char *end = sample->head.data + sample->head.size;
    wr_syntax *syntax = &dialect->syntax;
    syntax->format = WR_FORMAT_JSON;
    syntax->in_array = *at == '[';
    dialect->first_byte = (uint64_t)(at - sample->head.data);
    dialect->first_line = dialect->table_line + wr_count_line_feeds(dialect->table.data, at);
    dialect->known = true;
    const char *first = wr_json_row_start(syntax, at, end);
    syntax->first_key_hash = first ? wr_json_first_key_hash(first, end) : 0;
}

static wr_status start_in_array(const wr_reading *reading, const wr_sample *sample, wr_str content,
                                wr_str path, wr_dialect *dialect, wr_error *err) {
    bool is_absent;
    const char *array = find_array(content, path, &dialect->syntax.wrapper_count, &is_absent);
    if (array) start_rows_at(sample, array, dialect);
    if (array || (!is_absent && !sample->head_is_all && content.data[0] == '{')) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "%s is not an object with an array named %s",
                 wr_quote(wr_str_of(reading->name)).text, wr_quote(path).text);
    wr_error_hint(err, "In JSON, element is the key of the array of rows, or a path to it such as "
                       "'data.items'.");
    return WR_BAD_ROW;
}

// ---- Objects

// Whether a sound object starts the first line, and spans it or shares it with another.
static bool breaks_line_rule(wr_str text) {
    const char *problem, *end = text.data + text.size;
    const char *line_end = text.data + wr_first_line(text).size;
    const char *stop =
        *text.data == '{' ? wr_json_skip(text.data, end, UINT32_MAX, &problem) : NULL;
    if (!stop || stop > line_end) return stop != NULL;
    stop = wr_json_skip_space(stop, line_end);
    return stop < line_end && (*stop == '{' || *stop == ',');
}

static bool is_free_form(wr_str text, size_t lines_tried) {
    if (wr_str_equal(wr_str_trim(wr_first_line(text)), WR_STR("{")) &&
        wr_str_starts_with(wr_str_trim((wr_str){text.data + 1, text.size - 1}), WR_STR("\"")))
        return true;
    for (; text.size && lines_tried--; (void)wr_take_line(&text)) {
        if (breaks_line_rule(text)) return true;
    }
    return false;
}

// JSON Lines is preferred, since it is faster and a broken line cannot affect the next.
static void detect_objects(const wr_reading *reading, const wr_sample *sample, wr_str content,
                           wr_dialect *dialect) {
    enum { LINES_TRIED = 1000, TELLING_SIZE = 32 * 1024 };
    const bool is_named_json = reading->options->format == WR_FORMAT_JSON;
    const char *end = dialect->table.data + dialect->table.size;
    const wr_str text = {content.data, (size_t)(end - content.data)};
    const bool tells_little = !sample->head_is_all && text.size < TELLING_SIZE; // as on a pipe
    if (is_named_json ? tells_little || is_free_form(text, LINES_TRIED) : is_free_form(text, 1)) {
        start_rows_at(sample, content.data, dialect);
    } else {
        dialect->syntax.format = WR_FORMAT_JSONL;
        dialect->known = sample->head_is_all || wr_line_is_whole(wr_first_line(text));
    }
}

wr_status wr_json_detect(const wr_reading *reading, const wr_sample *sample, wr_schema expected,
                         wr_arena *arena, wr_dialect *dialect, wr_error *err) {
    const wr_format_options *options = reading->options;
    const wr_str content = wr_str_trim(dialect->table);
    if (options->format == WR_FORMAT_XML) {
        dialect->syntax.is_untyped = true;
        start_rows_at(sample, content.data, dialect);
        return WR_OK;
    }
    if (options->element.data)
        return start_in_array(reading, sample, content, options->element, dialect, err);
    // Any other array is read too, for its elements to be refused; but "[INFO] Ready" is a banner.
    if (is_array_of_objects(content) || (content.data[0] == '[' && !has_object_line(content) &&
                                         options->format == WR_FORMAT_JSON)) {
        start_rows_at(sample, content.data, dialect);
        return WR_OK;
    }

    const bool may_wrap = options->format != WR_FORMAT_JSONL;
    const wrapper_signs signs = may_wrap ? look_for_wrapper(content, expected) : (wrapper_signs){0};
    const wr_str array = wr_str_of(signs.array);
    if (signs.is_feature_collection && !is_expected(expected, WR_STR("features")))
        return start_in_array(reading, sample, content, WR_STR("features"), dialect, err);
    if (array.size && content.size > reading->limits.max_record_size)
        return refuse_wrapper(reading, array, "is too long for one row", err);
    // No row could be read yet, and the rest of the object may change what it is taken for.
    if (!sample->head_is_all && is_unfinished_object(content) &&
        (array.size || !has_object_line(content)))
        return WR_OK;
    if (signs.hides_columns)
        return refuse_wrapper(reading, array, "has none of the declared columns", err);
    if (array.size && sample->head_is_all) {
        dialect->syntax.inner_rows = wr_arena_text(arena, array);
        if (!dialect->syntax.inner_rows) return wr_error_no_memory(err);
    }
    detect_objects(reading, sample, content, dialect);
    return WR_OK;
}
