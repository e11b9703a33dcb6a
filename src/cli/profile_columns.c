#include "cli/profile_columns.h"

#include "engine/quoting.h"

enum { LISTS_SIZE = 360 }; // in bytes, past which a list is cut short so that the hint fits

static bool is_of_kinds(wr_field field, unsigned kinds) {
    return kinds >> field.type.kind & 1;
}

// Appends a line that names the columns of these kinds, which are bits, if there are any.
static void list_columns(wr_buffer *out, const char *heading, wr_schema schema, unsigned kinds) {
    const size_t start = out->size;
    uint32_t unlisted = 0;
    for (uint32_t i = 0; i < schema.count; i++) {
        if (!is_of_kinds(schema.fields[i], kinds)) continue;
        if (out->size > start && out->size > LISTS_SIZE) {
            unlisted++;
        } else {
            wr_buffer_printf(out, "%s %s", out->size == start ? heading : ",",
                             wr_quote(schema.fields[i].name).text);
        }
    }
    if (unlisted) wr_buffer_printf(out, " and %" PRIu32 " more", unlisted);
    if (out->size > start) wr_buffer_add_text(out, ".\n");
}

// Adds the lists, which it frees, to any hint that there is.
static void hint_lists(wr_buffer *lists, wr_error *err) {
    const wr_error before = *err;
    wr_error_hint(err, "%s%s%.*s", before.hint, before.hint[0] ? "\n" : "", (int)lists->size,
                  lists->size ? lists->data : "");
    wr_buffer_free(lists);
}

void wr_profile_hint_times(wr_schema inferred, const char *advice, wr_error *err) {
    wr_buffer lists = {0};
    list_columns(&lists, "Columns of times:", inferred, 1U << WR_TIMESTAMP | 1U << WR_DATE);
    list_columns(&lists, "Whole numbers:", inferred, 1U << WR_BIGINT);
    if (!lists.size)
        list_columns(&lists, "Numbers and text:", inferred, 1U << WR_DOUBLE | 1U << WR_TEXT);
    list_columns(&lists, "JSON, for a path such as a.time:", inferred, 1U << WR_JSON);
    wr_buffer_add_text(&lists, advice);
    hint_lists(&lists, err);
}

static bool are_members(wr_str text) {
    return text.data[0] == '.' && text.data[text.size - 1] != '.' &&
           !memmem(text.data, text.size, "..", 2);
}

// A column whose own name has dots comes before any path, as it does in SQL.
static bool find_column(wr_schema schema, wr_str name, wr_profile_column *out) {
    for (size_t size = name.size; size > 0; size--) {
        const wr_str members = {name.data + size, name.size - size};
        if (members.size && !are_members(members)) continue;
        for (uint32_t i = 0; i < schema.count; i++) {
            const wr_field *field = &schema.fields[i];
            if (members.size && field->type.kind != WR_JSON) continue;
            if (!wr_name_equal(field->name, (wr_str){name.data, size})) continue;
            *out = (wr_profile_column){i, members, members.size ? name : field->name, {0}};
            return true;
        }
    }
    return false;
}

static wr_status refuse_name(wr_schema schema, const char *option, wr_str name, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "there is no column %s for %s", wr_quote(name).text, option);
    wr_suggestion near = {.wanted = name};
    for (uint32_t i = 0; i < schema.count; i++) wr_suggestion_offer(&near, schema.fields[i].name);
    wr_error_suggest(err, &near);
    return WR_BAD_SCRIPT;
}

static void add_reference(wr_buffer *sql, wr_schema schema, const wr_profile_column *column) {
    wr_sql_add_name(sql, schema.fields[column->field].name);
    for (wr_str rest = column->members; rest.size;) {
        size_t size = 1;
        while (size < rest.size && rest.data[size] != '.') size++;
        wr_buffer_add_char(sql, '.');
        wr_sql_add_name(sql, (wr_str){rest.data + 1, size - 1});
        rest = (wr_str){rest.data + size, rest.size - size};
    }
}

void wr_profile_add_path_name(wr_buffer *out, wr_str path, wr_arena *arena) {
    char *name = wr_arena_text(arena, path);
    out->failed |= !name;
    for (char *dot = name; dot && (dot = strchr(dot, '.'));) *dot = '_';
    if (name) wr_sql_add_name(out, (wr_str){name, path.size});
}

typedef struct {
    wr_profile_columns *out;
    wr_arena *arena;
    wr_field *read_as;
    WR_ARRAY(wr_field) keys;
    wr_buffer sql, key_list, key_declarations;
} finder;

static wr_status find_time(finder *f, wr_column_request request, wr_error *err) {
    const wr_schema inferred = f->out->inferred;
    wr_profile_column *time = &f->out->time;
    time->field = WR_NONE;
    if (!request.time && request.key_count) return WR_OK;
    if (!request.time) return WR_FAIL(err, WR_BAD_SCRIPT, "profile needs --time COLUMN");
    if (!find_column(inferred, wr_str_of(request.time), time))
        return refuse_name(inferred, "--time", wr_str_of(request.time), err);
    if (time->members.size) return WR_OK;

    wr_type *type = &f->read_as[time->field].type;
    if (type->kind == WR_TEXT || type->kind == WR_DOUBLE ||
        (type->kind == WR_BIGINT && request.has_time_format))
        *type = WR_TYPE(WR_TIMESTAMP);
    if (wr_kind_is_i64(type->kind)) return WR_OK;
    return WR_FAIL(err, WR_BAD_SCRIPT, "%s is %s, but a time must be TIMESTAMP, DATE or BIGINT",
                   wr_quote(time->name).text, wr_type_name(*type).text);
}

// A clause can name only columns, so a path gets a computed one.
static void list_key(finder *f, const wr_profile_column *key) {
    if (f->keys.count) wr_buffer_add_text(&f->key_list, ", ");
    f->out->time_is_key |= wr_name_equal(key->name, f->out->time.name);
    if (!key->members.size) {
        wr_sql_add_name(&f->key_list, key->name);
        return;
    }
    wr_buffer *declarations = &f->key_declarations;
    wr_profile_add_path_name(&f->key_list, key->name, f->arena);
    if (declarations->size) wr_buffer_add_text(declarations, ", ");
    wr_profile_add_path_name(declarations, key->name, f->arena);
    wr_buffer_add_text(declarations, " AS ");
    add_reference(declarations, f->out->inferred, key);
    wr_buffer_add_text(declarations, "::TEXT");
}

static wr_status add_key(finder *f, wr_str name, wr_error *err) {
    const wr_schema inferred = f->out->inferred;
    wr_profile_column key;
    if (!find_column(inferred, name, &key)) {
        wr_buffer list = {0};
        refuse_name(inferred, "--key", name, err);
        list_columns(&list, "The columns are", inferred, ~0U);
        hint_lists(&list, err);
        return WR_BAD_SCRIPT;
    }
    for (size_t i = 0; i < f->keys.count; i++) {
        if (wr_name_equal(f->keys.items[i].name, key.name))
            return WR_FAIL(err, WR_BAD_SCRIPT, "--key names %s twice", wr_quote(key.name).text);
    }
    if (key.field != f->out->time.field && inferred.fields[key.field].type.kind != WR_JSON)
        f->read_as[key.field].type = WR_TYPE(WR_TEXT);
    list_key(f, &key);
    wr_buffer_add_text(&f->sql, ", ");
    add_reference(&f->sql, inferred, &key);
    wr_buffer_add_text(&f->sql, "::TEXT");
    const bool added = WR_ARENA_PUSH(f->arena, &f->keys, (wr_field){key.name, WR_TYPE(WR_TEXT)});
    return added ? WR_OK : wr_error_no_memory(err);
}

// A name with commas in it is one column, if there is such a column.
static wr_status add_keys(finder *f, const char *list, wr_error *err) {
    wr_profile_column whole;
    if (find_column(f->out->inferred, wr_str_of(list), &whole) && !whole.members.size)
        return add_key(f, whole.name, err);
    for (;; list++) {
        const size_t size = strcspn(list, ",");
        WR_TRY(add_key(f, wr_str_trim((wr_str){list, size}), err));
        list += size;
        if (!*list) return WR_OK;
    }
}

static bool keep(finder *f, const wr_buffer *text, wr_str *out) {
    *out = (wr_str){wr_arena_text(f->arena, wr_buffer_str(text)), text->size};
    return out->data && !text->failed;
}

static wr_status write_query(finder *f, wr_column_request request, wr_error *err) {
    wr_profile_columns *out = f->out;
    wr_buffer_add_text(&f->sql, "SELECT ");
    const size_t time_from = f->sql.size;
    if (request.time) {
        add_reference(&f->sql, out->inferred, &out->time);
    } else {
        wr_buffer_add_text(&f->sql, "0");
    }
    const size_t time_size = f->sql.size - time_from;
    if (out->time.members.size) wr_buffer_add_text(&f->sql, "::TEXT");
    for (size_t i = 0; i < request.key_count; i++) WR_TRY(add_keys(f, request.keys[i], err));
    wr_buffer_add_text(&f->sql, " FROM stdin"); // which stands for the sampled input

    if (!keep(f, &f->sql, &out->query) || !keep(f, &f->key_list, &out->key_list) ||
        !keep(f, &f->key_declarations, &out->key_declarations))
        return wr_error_no_memory(err);
    out->time.sql = (wr_str){out->query.data + time_from, time_size};
    out->keys = (wr_schema){f->keys.items, (uint32_t)f->keys.count};
    return WR_OK;
}

wr_status wr_profile_columns_find(wr_schema inferred, wr_column_request request, wr_arena *arena,
                                  wr_profile_columns *out, wr_error *err) {
    finder f = {.out = out,
                .arena = arena,
                .read_as = wr_arena_copy(arena, inferred.fields, inferred.count * sizeof(wr_field)),
                .sql.budget = arena->pool->budget,
                .key_list.budget = arena->pool->budget,
                .key_declarations.budget = arena->pool->budget};
    if (!f.read_as) return wr_error_no_memory(err);
    *out = (wr_profile_columns){.inferred = inferred, .read_as = {f.read_as, inferred.count}};
    wr_status status = find_time(&f, request, err);
    if (status != WR_OK)
        wr_profile_hint_times(inferred, request.time ? "" : "To measure keys alone, give --key.",
                              err);
    if (status == WR_OK) status = write_query(&f, request, err);
    wr_buffer_free(&f.sql);
    wr_buffer_free(&f.key_list);
    wr_buffer_free(&f.key_declarations);
    return status;
}
