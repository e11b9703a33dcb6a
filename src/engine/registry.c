// Adding extensions to an engine: checking their definitions, and keeping them.
#include "connect/puller.h"
#include "engine/engine.h"
#include "expr/extension_parts.h"
#include "plan/built_in.h"
#include "sql/parser.h"

enum { NAME_MAX_BYTES = 128, STATE_MAX_BYTES = 1 << 20, OPTIONS_MAX = 256 };

// A definition, whose strings are still the caller's.
typedef struct {
    wr_extension extension;
    const char *name, *list, *result; // the list is of argument types, or of options
    const char *missing;              // a callback that it needs, or NULL
    uint64_t allowed_flags;
} draft;

static wr_status refuse(const draft *d, const char *problem, const char *hint, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "cannot add the %s %s: %s",
                 wr_extension_kind_name(d->extension.kind),
                 wr_quote(wr_str_of(d->name ? d->name : "")).text, problem);
    if (hint) wr_error_hint(err, "%s", hint);
    return WR_BAD_SCRIPT;
}

// ---- Names

static bool is_plain_name(wr_str name) {
    for (size_t i = 0; i < name.size; i++) {
        const char c = name.data[i];
        const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        if (!is_letter && (i == 0 || (c != '_' && (c < '0' || c > '9')))) return false;
    }
    return name.size > 0 && name.size <= NAME_MAX_BYTES;
}

static bool is_one_of(wr_str name, const char *const *names) {
    while (*names && !wr_name_equal(name, wr_str_of(*names))) names++;
    return *names;
}

static wr_status check_name(const draft *d, wr_error *err) {
    const wr_str name = wr_str_of(d->name ? d->name : "");
    if (!is_plain_name(name))
        return refuse(d, "that is not a name",
                      "Start it with a letter, and use at most 128 letters, digits and _.", err);
    if (d->extension.kind == WR_EXTENSION_SOURCE ? wr_connector_is_built_in(name)
                                                 : wr_function_is_built_in(name))
        return refuse(d, "the name is one of Weir's own", "Choose another name.", err);
    return WR_OK;
}

static bool same_arguments(const wr_extension *a, const wr_extension *b) {
    return strcmp(a->function.signature, b->function.signature) == 0;
}

static wr_status check_clash(const wr_registry *registry, const draft *d, wr_error *err) {
    const wr_extension *added = &d->extension;
    for (size_t i = 0; i < registry->extensions.count; i++) {
        const wr_extension *other = registry->extensions.items[i];
        if ((other->kind == WR_EXTENSION_SOURCE) != (added->kind == WR_EXTENSION_SOURCE) ||
            !wr_function_is_named(&other->function, wr_str_of(d->name)))
            continue;
        if (other->kind != added->kind || added->kind == WR_EXTENSION_SOURCE)
            return refuse(d, "an extension already has that name", "Choose another name.", err);
        if (same_arguments(other, added))
            return refuse(d, "there is already one with that name and those argument types",
                          "Choose another name, or load only one of the two.", err);
    }
    return WR_OK;
}

static char *keep_name(wr_arena *arena, const char *name) {
    char *copy = wr_arena_text(arena, wr_str_of(name));
    for (char *c = copy; c && *c; c++) {
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    }
    return copy;
}

// ---- Types and options

static wr_status parse_types(const draft *d, const char *text, const char *field, wr_type *types,
                             uint32_t most, uint32_t *count, wr_error *err) {
    wr_error cause;
    if (wr_parse_types(wr_str_of(text ? text : ""), types, most, count, &cause) == WR_OK)
        return WR_OK;
    refuse(d, field, cause.hint, err);
    wr_error_where(err, "%s: %s", wr_quote(wr_str_of(text ? text : "")).text, cause.message);
    return WR_BAD_SCRIPT;
}

static wr_status keep_types(draft *d, wr_arena *arena, wr_error *err) {
    wr_extension *extension = &d->extension;
    wr_type types[WR_EXTENSION_ARGUMENTS_MAX];
    uint32_t count;
    WR_TRY(
        parse_types(d, d->result, "its result_type is wrong", &extension->result, 1, &count, err));
    if (count == 0) return refuse(d, "it has no result_type", NULL, err);
    WR_TRY(parse_types(d, d->list, "its argument_types are wrong", types, WR_COUNT(types), &count,
                       err));
    wr_field *fields = WR_NEW(arena, wr_field, count);
    char *signature = WR_NEW(arena, char, (size_t)count + 1);
    if (!fields || !signature) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        const char *name = wr_arena_printf(arena, "argument%" PRIu32, i + 1);
        if (!name) return wr_error_no_memory(err);
        fields[i] = (wr_field){wr_str_of(name), types[i]};
        signature[i] = wr_signature_letter(types[i].kind);
    }
    extension->arguments = (wr_schema){fields, count};
    extension->function.signature = signature;
    return WR_OK;
}

static wr_status keep_options(draft *d, wr_arena *arena, wr_error *err) {
    static const char *const reserved[] = {"connector", "mode", NULL};
    const char *list = wr_arena_text(arena, wr_str_trim(wr_str_of(d->list ? d->list : "")));
    if (!list) return wr_error_no_memory(err);
    d->extension.source.option_names = list;
    WR_ARRAY(wr_field) fields = {0};
    for (const char *next = *list ? list : NULL; next;) {
        const size_t size = strcspn(next, ",");
        const wr_str name = wr_str_trim((wr_str){next, size});
        if (!is_plain_name(name) || is_one_of(name, reserved) || fields.count == OPTIONS_MAX)
            return refuse(d, "its option_names are wrong",
                          "List up to 256 names with commas between them, but not connector or "
                          "mode.",
                          err);
        if (!WR_ARENA_PUSH(arena, &fields, (wr_field){.name = name}))
            return wr_error_no_memory(err);
        next = next[size] ? next + size + 1 : NULL;
    }
    d->extension.arguments = (wr_schema){fields.items, (uint32_t)fields.count};
    return WR_OK;
}

// ---- Adding

static wr_status check_callbacks(const draft *d, wr_error *err) {
    const wr_state_callbacks *state = &d->extension.state;
    if (d->missing) return refuse(d, d->missing, NULL, err);
    if (d->extension.flags & ~(d->allowed_flags | WEIR_SERIAL))
        return refuse(d, "it has a flag that is unknown, or for another kind of definition", NULL,
                      err);
    if (!state->save != !state->restore)
        return refuse(d, "it needs both save and restore, or neither", NULL, err);
    if (state->size > STATE_MAX_BYTES)
        return refuse(d, "its state_size is more than 1 MiB",
                      "Allocate the rest in init, and free it in destroy.", err);
    return WR_OK;
}

// It is recursive, since a callback that meets the memory limit may destroy another query's states.
static void init_serial(pthread_mutex_t *mutex) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static wr_status keep(wr_registry *registry, draft *d, wr_arena *arena, wr_error *err) {
    wr_extension *extension = &d->extension;
    WR_TRY(check_name(d, err));
    WR_TRY(check_callbacks(d, err));
    WR_TRY((extension->kind == WR_EXTENSION_SOURCE ? keep_options : keep_types)(d, arena, err));
    WR_TRY(check_clash(registry, d, err));
    extension->function.names = keep_name(arena, d->name);
    const bool is_volatile = extension->flags & WEIR_VOLATILE;
    extension->function.kernel = is_volatile ? wr_extension_apply_volatile : wr_extension_apply;
    extension->function.prepare = is_volatile ? wr_extension_prepare_volatile : NULL;
    extension->function.flags = WR_EXTENSION |
                                (extension->flags & WEIR_TAKES_NULLS ? WR_TAKES_NULLS : 0) |
                                (is_volatile ? WR_VOLATILE : 0);
    extension->version =
        wr_arena_text(arena, wr_str_of(extension->version ? extension->version : ""));
    const bool is_serial = extension->flags & WEIR_SERIAL;
    if (is_serial) extension->serial = WR_NEW(arena, pthread_mutex_t, 1);
    const wr_extension *kept = wr_arena_copy(arena, extension, sizeof *extension);
    if (!extension->function.names || !extension->version || (is_serial && !extension->serial) ||
        !kept || !WR_ARENA_PUSH(arena, &registry->extensions, kept))
        return wr_error_no_memory(err);
    if (is_serial) init_serial(extension->serial);
    return WR_OK;
}

static bool is_zero(const char *bytes, size_t size) {
    while (size && !bytes[size - 1]) size--;
    return size == 0;
}

// `known` is this version's size of the definition, which is `given` bytes long.
static weir_status add(weir_engine *engine, draft *d, const void *definition, size_t known,
                       size_t given, weir_error **error) {
    wr_error err;
    wr_status status;
    if (!is_zero((const char *)definition + known, given - known)) {
        status = refuse(d, "it uses fields that this version of Weir lacks",
                        "Build it against the weir.h of this version, or use a later Weir.", &err);
    } else {
        pthread_mutex_lock(&engine->lock);
        const wr_arena before = engine->arena;
        status = keep(&engine->registry, d, &engine->arena, &err);
        if (status != WR_OK) wr_arena_rewind(&engine->arena, before);
        pthread_mutex_unlock(&engine->lock);
    }
    if (status != WR_OK && d->extension.free_context)
        d->extension.free_context(d->extension.context);
    return wr_report(NULL, NULL, status, &err, error);
}

static weir_status refuse_size(weir_error **error) {
    wr_error err;
    wr_error_set(&err, WR_BAD_SCRIPT, "a definition is missing, or its size is too small");
    wr_error_hint(&err, "Set its field size to the sizeof of its struct.");
    return wr_report(NULL, NULL, err.status, &err, error);
}

// The fields that every kind of definition has, and those of the two that have states.
#define DRAFT_OF(definition, its_kind)                                                             \
    ((draft){.name = (definition)->name,                                                           \
             .extension = {.kind = (its_kind),                                                     \
                           .version = (definition)->version,                                       \
                           .flags = (definition)->flags,                                           \
                           .context = (definition)->context,                                       \
                           .free_context = (definition)->free_context}})
#define STATE_OF(definition)                                                                       \
    ((wr_state_callbacks){(definition)->state_size, (definition)->init, (definition)->destroy,     \
                          (definition)->save, (definition)->restore})

weir_status weir_add_function(weir_engine *engine, const weir_function *definition,
                              weir_error **error) {
    if (!definition || definition->size < sizeof *definition) return refuse_size(error);
    draft d = DRAFT_OF(definition, WR_EXTENSION_FUNCTION);
    d.extension.scalar = *definition;
    d.list = definition->argument_types;
    d.result = definition->result_type;
    d.allowed_flags = WEIR_TAKES_NULLS | WEIR_VOLATILE;
    if (!definition->apply) d.missing = "it needs the callback apply";
    return add(engine, &d, definition, sizeof *definition, definition->size, error);
}

weir_status weir_add_aggregate(weir_engine *engine, const weir_aggregate *definition,
                               weir_error **error) {
    if (!definition || definition->size < sizeof *definition) return refuse_size(error);
    draft d = DRAFT_OF(definition, WR_EXTENSION_AGGREGATE);
    d.extension.aggregate = *definition;
    d.extension.state = STATE_OF(definition);
    d.list = definition->argument_types;
    d.result = definition->result_type;
    d.allowed_flags = WEIR_TAKES_NULLS | WEIR_BOUNDED;
    if (!definition->update || !definition->merge || !definition->finish)
        d.missing = "it needs the callbacks update, merge and finish";
    return add(engine, &d, definition, sizeof *definition, definition->size, error);
}

weir_status weir_add_stateful_function(weir_engine *engine,
                                       const weir_stateful_function *definition,
                                       weir_error **error) {
    if (!definition || definition->size < sizeof *definition) return refuse_size(error);
    draft d = DRAFT_OF(definition, WR_EXTENSION_STATEFUL);
    d.extension.stateful = *definition;
    d.extension.state = STATE_OF(definition);
    d.list = definition->argument_types;
    d.result = definition->result_type;
    d.allowed_flags = WEIR_TAKES_NULLS | WEIR_BOUNDED;
    if (!definition->step) d.missing = "it needs the callback step";
    return add(engine, &d, definition, sizeof *definition, definition->size, error);
}

weir_status weir_add_source(weir_engine *engine, const weir_source *definition,
                            weir_error **error) {
    if (!definition || definition->size < sizeof *definition) return refuse_size(error);
    draft d = DRAFT_OF(definition, WR_EXTENSION_SOURCE);
    d.extension.source = *definition;
    d.list = definition->option_names;
    d.allowed_flags = WEIR_ENDLESS;
    if (!definition->open || !definition->read) d.missing = "it needs the callbacks open and read";
    return add(engine, &d, definition, sizeof *definition, definition->size, error);
}

bool wr_registry_has(const wr_registry *registry, wr_str name) {
    for (size_t i = 0; i < registry->extensions.count; i++) {
        if (wr_function_is_named(&registry->extensions.items[i]->function, name)) return true;
    }
    return false;
}

wr_extensions *wr_registry_snapshot(weir_engine *engine, wr_arena *arena, bool keeps_state) {
    pthread_mutex_lock(&engine->lock);
    const wr_registry registry = engine->registry; // an arena's array stays where it was
    pthread_mutex_unlock(&engine->lock);
    return wr_extensions_create(registry.extensions.items, registry.extensions.count, keeps_state,
                                arena);
}

void wr_registry_close(wr_registry *registry) {
    for (size_t i = registry->extensions.count; i--;) {
        const wr_extension *extension = registry->extensions.items[i];
        if (extension->free_context) extension->free_context(extension->context);
        if (extension->serial) pthread_mutex_destroy(extension->serial);
    }
    wr_libraries_close(registry->libraries);
}
