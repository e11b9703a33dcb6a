// CREATE and ROUTE. A definition that is replaced goes to the end of the list, with new objects for
// all that depend on it after it, so each still finds what it names among those before it.
#include "hub/charter.h"
#include "hub/classes.h"
#include "hub/definitions.h"
#include "hub/job.h"
#include "hub/statement.h"

#include <stdio.h>

typedef struct {
    weir_statement *statement;
    wr_arena arena;     // also holds a reference to each new object
    wr_objects objects; // of the draft to be
} creation;

static void release_object(void *object) {
    wr_object_release(object);
}

static wr_status make_object(creation *c, const wr_object_text *text, wr_object **out,
                             wr_error *err) {
    WR_TRY(wr_object_parse(c->statement->session->hub, text, out, err));
    if (wr_arena_own(&c->arena, *out, release_object) &&
        wr_object_find_uses(*out, c->objects.items, c->objects.count))
        return WR_OK;
    return wr_error_no_memory(err);
}

// ---- What may replace what

static const wr_ast_column *find_stored(const wr_ast_statement *ast, wr_str name) {
    for (size_t i = 0; i < ast->columns.count; i++) {
        const wr_ast_column *column = &ast->columns.items[i];
        if (!column->computed && wr_name_equal(column->name.text, name)) return column;
    }
    return NULL;
}

// Why the rows of `old` could not be kept, or NULL.
static const char *find_misfit(const wr_object *object, const wr_object *old) {
    if (!wr_object_takes_writes(object)) return "it would no longer take writes";
    if (old->statement->kind == WR_AST_TABLE && !wr_columns_are_same(object->stored, old->stored))
        return "its stored columns would change";
    for (uint32_t i = 0; i < old->stored.count; i++) {
        const wr_field *field = &old->stored.fields[i];
        const wr_ast_column *column = find_stored(object->statement, field->name);
        if (!column) return "it would lose a column";
        if (!wr_type_equal(column->type, field->type)) return "a column's type would change";
    }
    for (uint32_t i = 0; i < object->stored.count; i++) {
        const wr_str name = object->stored.fields[i].name;
        const wr_ast_column *was = find_stored(old->statement, name);
        if (find_stored(object->statement, name)->not_null && !(was && was->not_null))
            return "a column would become NOT NULL";
    }
    return NULL;
}

// `affected` starts with the one that is replaced.
static wr_status check_replaceable(const wr_object *object, const wr_objects *affected,
                                   wr_error *err) {
    const wr_object *old = affected->items[0];
    const wr_quoted name = wr_quote(old->statement->name.text);
    const wr_object_kind kind = wr_object_kind_of(old);
    const char *misfit = wr_object_takes_writes(old) ? find_misfit(object, old) : NULL;
    const wr_object *circular = NULL;
    for (size_t i = 0; i < affected->count; i++) {
        if (wr_object_uses(object, affected->items[i])) circular = affected->items[i];
    }
    if (kind != wr_object_kind_of(object)) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42809", "%s is a %s, and cannot be replaced by a %s",
                         name.text, wr_object_kind_name(kind),
                         wr_object_kind_name(wr_object_kind_of(object)));
        wr_error_hint(err, "Drop it first.");
    } else if (misfit) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42P16", "the %s %s cannot keep its rows, as %s",
                         wr_object_kind_name(kind), name.text, misfit);
        wr_error_hint(err, "To start again with no rows, drop it first.");
    } else if (circular) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42P17", "%s would depend on itself, by naming %s",
                         name.text, wr_quote(circular->statement->name.text).text);
    } else {
        return WR_OK;
    }
    err->at = object->statement->name.at;
    return WR_BAD_SCRIPT;
}

static bool takes_over(const wr_opening *opening) {
    const wr_object *object = opening->object, *old = opening->replaced;
    if (wr_object_takes_writes(old)) return true;
    if (opening->starts_over || wr_object_has_job(object) != wr_object_has_job(old) ||
        wr_object_takes_writes(object))
        return false;
    return !wr_object_has_log(object) || wr_columns_are_same(object->columns, old->columns);
}

// ---- Adding

static wr_status add(creation *c, wr_object *object, wr_object *old, wr_error *err) {
    weir_session *session = c->statement->session;
    WR_TRY(wr_statement_check_cancelled(c->statement, err));
    if (!WR_ARENA_PUSH(&c->arena, &c->objects, object)) return wr_error_no_memory(err);
    wr_opening opening = {.object = object, .statement = c->statement, .replaced = old};
    opening.edition = wr_edition_create(session->hub, c->objects.items, c->objects.count);
    const wr_status status =
        opening.edition ? wr_job_check(&opening, err) : wr_error_no_memory(err);
    wr_edition_release(opening.edition);
    WR_TRY(status);

    if (old && takes_over(&opening)) {
        object->id = old->id;
        return wr_object_open(&c->objects, c->statement, old, err);
    }
    if (old && !wr_draft_lose(session, old)) return wr_error_no_memory(err);
    object->id = wr_charter_new_id(session->hub);
    WR_TRY(wr_object_open(&c->objects, c->statement, NULL, err));
    if (old && old->log)
        wr_session_notify(session, WR_NOTE, "The %s %s starts over, from what its inputs hold now.",
                          wr_object_kind_name(wr_object_kind_of(old)),
                          wr_quote(old->statement->name.text).text);
    return WR_OK;
}

static wr_status add_again(creation *c, wr_object *old, wr_error *err) {
    const wr_object_text text = wr_object_text_of(old);
    wr_object *object;
    wr_status status = make_object(c, &text, &object, err);
    if (status == WR_OK) status = add(c, object, old, err);
    if (status != WR_BAD_SCRIPT) return status;
    err->at = (wr_str){0};
    wr_error_where(err, "the %s %s, which depends on what is replaced",
                   wr_object_kind_name(wr_object_kind_of(old)),
                   wr_quote(old->statement->name.text).text);
    wr_error_hint(err, "Replace or drop that first.");
    return status;
}

static bool has_failed(const wr_object *object) {
    if (!object->job) return object->fault != NULL;
    wr_job_figures figures;
    wr_job_figures_of(object, &figures);
    return figures.state == WR_JOB_FAILED;
}

static wr_status replace(creation *c, wr_object *object, wr_object *old, bool *has_changed,
                         wr_error *err) {
    // A client may so try a failed query again. The program's script runs at every start, which has
    // just tried it, and must not fail for its sake.
    if (wr_object_is_same(object, old) && (object->is_trusted || !has_failed(old))) return WR_OK;
    wr_objects affected = {0};
    if (!WR_ARENA_PUSH(&c->arena, &affected, old) ||
        !wr_objects_take_dependents(&c->objects, &affected, &c->arena))
        return wr_error_no_memory(err);
    WR_TRY(check_replaceable(object, &affected, err));
    WR_TRY(add(c, object, old, err));
    for (size_t i = 1; i < affected.count; i++) WR_TRY(add_again(c, affected.items[i], err));
    *has_changed = true;
    return WR_OK;
}

static wr_status place(creation *c, wr_object *object, bool *has_changed, wr_error *err) {
    static const char *const codes[] = {[WR_CATALOG_RELATIONS] = "42P07",
                                        [WR_CATALOG_SINKS] = "42710",
                                        [WR_CATALOG_FUNCTIONS] = "42723"};
    weir_session *session = c->statement->session;
    const wr_ast_statement *ast = object->statement;
    const wr_catalog_space space = wr_object_space(wr_object_kind_of(object));
    wr_object *old = wr_edition_find(session->draft ? session->draft : session->hub->edition, space,
                                     ast->name.text);
    if (!old) {
        *has_changed = true;
        return add(c, object, NULL, err);
    }
    if (ast->or_replace) return replace(c, object, old, has_changed, err);
    const char *kind = wr_object_kind_name(wr_object_kind_of(old));
    const wr_quoted name = wr_quote(old->statement->name.text);
    if (ast->if_not_exists) {
        wr_session_notify(session, WR_NOTE, "A %s named %s already exists, and stays as it is.",
                          kind, name.text);
        return WR_OK;
    }
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, codes[space], "a %s named %s already exists", kind,
                     name.text);
    wr_error_hint(err, ast->route ? "Choose another name, or drop it first."
                                  : "Choose another name, or write CREATE OR REPLACE.");
    err->at = ast->name.at;
    return WR_BAD_SCRIPT;
}

static wr_status create_all(creation *c, wr_error *err) {
    weir_session *session = c->statement->session;
    const wr_ast_script *tree = &c->statement->script->tree;
    wr_catalog settings;
    WR_TRY(wr_draft_start(c->statement, &c->arena, &c->objects, err));
    if (!wr_session_state_ttl(session, &c->arena, &settings)) return wr_error_no_memory(err);
    wr_object_text text = {.sql = c->statement->ast->at,
                           .parameters = tree->parameters.items,
                           .parameter_count = tree->parameters.count,
                           .state_ttl = settings.state_ttl ? settings.state_ttl->text : WR_STR(""),
                           .is_trusted = !session->user};
    bool has_changed = false;
    for (; text.branch < tree->statements.count; text.branch++) {
        wr_object *object;
        WR_TRY(make_object(c, &text, &object, err));
        const wr_status status = place(c, object, &has_changed, err);
        if (status != WR_OK && wr_script_holds(object->script, err->at))
            err->at.data = text.sql.data + (err->at.data - object->script->text.data);
        WR_TRY(status);
    }
    return has_changed ? wr_draft_set(session, &c->objects, err) : WR_OK;
}

static wr_status create(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                        wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    creation c = {.statement = self, .arena.pool = &self->session->pool};
    const wr_status status = create_all(&c, err);
    wr_arena_clear(&c.arena);
    WR_TRY(status);
    (void)snprintf(self->tag, sizeof self->tag, "CREATE %s",
                   wr_object_kind_keyword(wr_object_kind_of(&(wr_object){.statement = self->ast})));
    *is_done = true;
    return WR_OK;
}

const wr_statement_class wr_create_class = {.size = sizeof(weir_statement),
                                            .kind = WEIR_CHANGES,
                                            .needs = WR_MAY_ADMINISTER,
                                            .next = create};
