// Reading log 0 when a folder is attached. Each definition has its columns
// saved, so an input that is missing for now fails only the queries that read it.
#include "hub/charter.h"
#include "hub/definitions.h"
#include "hub/records_parts.h"
#include "hub/users.h"

#define ID_MAX (UINT64_C(1) << 60) // the higher bits name an object's other logs

typedef struct {
    uint64_t id;
    wr_str bytes; // the rest of its record
} saved_definition;

typedef struct {
    wr_hub *hub;
    wr_arena arena; // also holds a reference to each object
    WR_ARRAY(saved_definition) saved;
    wr_objects objects;
    bool has_start;
} reading;

static wr_status refuse_damage(const reading *r, wr_error *err) {
    (void)WR_FAIL_AS(err, WR_FAILED, "XX001", "the definitions in %s are damaged",
                     wr_quote(wr_str_of(r->hub->options.path)).text);
    wr_error_hint(err, "Start from a backup.");
    return WR_FAILED;
}

static void forget(reading *r, uint64_t id) {
    size_t kept = 0;
    for (size_t i = 0; i < r->saved.count; i++) {
        if (r->saved.items[i].id != id) r->saved.items[kept++] = r->saved.items[i];
    }
    r->saved.count = kept;
}

static wr_status take_start(reading *r, wr_cursor *in, uint64_t place, wr_error *err) {
    wr_hub *hub = r->hub;
    const uint64_t version = wr_get_uint(in);
    if (version > WR_CHARTER_VERSION) {
        wr_error_set(err, WR_FAILED, "the definitions in %s have the newer format %" PRIu64,
                     wr_quote(wr_str_of(hub->options.path)).text, version);
        wr_error_hint(err, "Use the version of Weir that wrote them, or a later one.");
        return WR_FAILED;
    }
    *hub->charter = (wr_charter){.last_id = wr_get_at_most(in, ID_MAX), .sizes.place = place};
    wr_users_free(hub->users);
    hub->users = NULL;
    r->saved.count = 0;
    r->has_start = wr_cursor_check(in, version > 0);
    return WR_OK;
}

static bool take_definition(reading *r, wr_cursor *in) {
    const uint64_t id = wr_get_at_most(in, ID_MAX);
    const wr_str rest = wr_get_span(in, wr_cursor_left(in));
    const size_t count = r->saved.count;
    forget(r, id);
    wr_cursor_check(in, id > 0 && r->saved.count == count);
    r->hub->charter->last_id = WR_MAX(r->hub->charter->last_id, id);
    const saved_definition saved = {id, {wr_arena_text(&r->arena, rest), rest.size}};
    return saved.bytes.data && WR_ARENA_PUSH(&r->arena, &r->saved, saved);
}

static wr_status take_record(reading *r, const wr_journal_record *record, wr_error *err) {
    wr_hub *hub = r->hub;
    wr_cursor in = wr_cursor_of(record->bytes);
    if (record->kind == WR_CHARTER_START) {
        WR_TRY(take_start(r, &in, record->place, err));
    } else if (record->kind == WR_CHARTER_DEFINE) {
        if (!take_definition(r, &in)) return wr_error_no_memory(err);
    } else if (record->kind == WR_CHARTER_FORGET) {
        forget(r, wr_get_uint(&in));
    } else if (wr_cursor_check(&in, record->kind == WR_CHARTER_USERS)) {
        wr_users_free(hub->users);
        if (!(hub->users = wr_users_load(&in, &hub->engine->budget)))
            return wr_error_no_memory(err);
    }
    return wr_cursor_is_done(&in) ? WR_OK : refuse_damage(r, err);
}

static wr_status read_log(reading *r, wr_error *err) {
    wr_journal_log *log = r->hub->definitions;
    wr_charter_sizes *sizes = &r->hub->charter->sizes;
    const wr_journal_extent extent = wr_journal_extent_of(log);
    wr_journal_reader *reader;
    WR_TRY(wr_journal_reader_open(log, extent.first, NULL, NULL, &reader, err));
    wr_journal_record record;
    wr_status status;
    uint64_t copy_commit = 0;
    for (bool found; (status = wr_journal_read(reader, &record, &found, err)) == WR_OK && found;) {
        if ((status = take_record(r, &record, err)) != WR_OK) break;
        if (record.kind == WR_CHARTER_START) copy_commit = record.commit;
        *(record.commit == copy_commit ? &sizes->copy_size : &sizes->later_size) +=
            record.bytes.size;
    }
    wr_journal_reader_close(reader);
    WR_TRY(status);

    // Without this, a folder that had lost the log would have all its other logs dropped as strays.
    const bool is_new = !extent.end && !wr_journal_last_commit(r->hub->journal);
    return r->has_start || is_new ? WR_OK : refuse_damage(r, err);
}

// ---- Rebuilding the objects

static wr_str get_text(wr_cursor *in) {
    const wr_str text = wr_get_bytes(in);
    return wr_cursor_check(in, wr_utf8_valid_prefix(text) == text.size) ? text : WR_STR("");
}

static bool get_object_text(wr_cursor *in, wr_arena *arena, wr_object_text *text) {
    text->is_trusted = wr_get_bool(in);
    text->sql = get_text(in);
    text->branch = (uint32_t)wr_get_at_most(in, UINT32_MAX);
    text->state_ttl = get_text(in);
    text->parameter_count = wr_get_count(in);
    wr_ast_parameter **each = WR_NEW(arena, wr_ast_parameter *, text->parameter_count);
    wr_ast_parameter *values = WR_NEW(arena, wr_ast_parameter, text->parameter_count);
    if (!each || !values) return false;
    for (size_t i = 0; i < text->parameter_count; i++) {
        values[i].value = get_text(in);
        each[i] = &values[i];
    }
    text->parameters = each;
    return true;
}

// The columns and the origin, which borrow a copy of the bytes.
static wr_status get_rest(const reading *r, wr_cursor *saved, wr_object *object, wr_error *err) {
    wr_arena *arena = &object->script->arena;
    const wr_str rest = wr_get_span(saved, wr_cursor_left(saved));
    const char *copy = wr_arena_text(arena, rest);
    if (!copy) return wr_error_no_memory(err);
    wr_cursor in = wr_cursor_of((wr_str){copy, rest.size});
    const size_t count = wr_get_count(&in);
    wr_field *fields = WR_NEW(arena, wr_field, count);
    if (!fields) return wr_error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        fields[i] = wr_record_get_field(&in);
        wr_cursor_check(&in, wr_utf8_valid_prefix(fields[i].name) == fields[i].name.size);
    }
    object->columns = (wr_schema){fields, (uint32_t)count};
    object->origin = wr_get_bytes(&in);
    return wr_cursor_is_done(&in) ? WR_OK : refuse_damage(r, err);
}

static void release_object(void *object) {
    wr_object_release(object);
}

static wr_status rebuild(reading *r, const saved_definition *saved, wr_catalog *names,
                         wr_error *err) {
    wr_cursor in = wr_cursor_of(saved->bytes);
    wr_object_text text;
    wr_object *object;
    if (!get_object_text(&in, &r->arena, &text)) return wr_error_no_memory(err);
    wr_status status = in.is_bad ? WR_BAD_SCRIPT : wr_object_parse(r->hub, &text, &object, err);
    if (status == WR_OK && !wr_arena_own(&r->arena, object, release_object))
        return wr_error_no_memory(err);
    if (status == WR_OK) status = wr_catalog_add(names, object->statement, &r->arena, err);
    if (status != WR_OK) return status == WR_NO_MEMORY ? status : refuse_damage(r, err);
    object->id = saved->id;
    WR_TRY(get_rest(r, &in, object, err));
    if (!wr_object_find_uses(object, r->objects.items, r->objects.count) ||
        !WR_ARENA_PUSH(&r->arena, &r->objects, object))
        return wr_error_no_memory(err);

    wr_error fault;
    if (wr_object_open(&r->objects, NULL, NULL, &fault) == WR_OK) return WR_OK;
    if (fault.status == WR_NO_MEMORY || (wr_object_has_log(object) && !object->log)) {
        *err = fault; // it would not be the definition's fault, or its log would pass for a stray
        return fault.status;
    }
    wr_hub_notify(r->hub, WR_WARNING,
                  "The %s %s is set aside until the next start, or until it is replaced: %s.",
                  wr_object_kind_name(wr_object_kind_of(object)),
                  wr_quote(object->statement->name.text).text, fault.message);
    return wr_object_set_aside(&r->objects, &fault, err);
}

static wr_status restore(reading *r, wr_error *err) {
    wr_hub *hub = r->hub;
    WR_TRY(read_log(r, err));
    wr_catalog names = {0};
    for (size_t i = 0; i < r->saved.count; i++) WR_TRY(rebuild(r, &r->saved.items[i], &names, err));
    wr_edition *edition = wr_edition_create(hub, r->objects.items, r->objects.count);
    if (!edition) return wr_error_no_memory(err);
    wr_edition_release(hub->edition);
    hub->edition = edition;
    return WR_OK;
}

wr_status wr_charter_open(wr_hub *hub, wr_error *err) {
    hub->charter = wr_alloc_zeroed(&hub->engine->budget, sizeof *hub->charter);
    if (!hub->charter) return wr_error_no_memory(err);
    WR_TRY(wr_journal_take_log(hub->journal, 0, &hub->definitions, err));
    reading r = {.hub = hub, .arena.pool = &hub->engine->pool};
    const wr_status status = restore(&r, err);
    wr_arena_clear(&r.arena);
    return status;
}
