// DROP, of definitions.
#include "hub/classes.h"
#include "hub/definitions.h"

#include <stdio.h>

static wr_status list_named(weir_statement *self, wr_arena *arena, wr_objects *named,
                            wr_error *err) {
    weir_session *session = self->session;
    const wr_ast_command *command = self->ast->command;
    const wr_edition *edition = session->draft ? session->draft : session->hub->edition;
    for (size_t i = 0; i < command->names.count; i++) {
        const wr_ast_name name = command->names.items[i];
        wr_object *object;
        const wr_status status = wr_edition_require(edition, command->object, name, &object, err);
        if (status != WR_OK && (object || !command->if_exists)) return status;
        if (!object) {
            wr_session_notify(session, WR_NOTE, "There is no %s %s to drop.",
                              wr_object_kind_name(command->object), wr_quote(name.text).text);
        } else if (!WR_ARENA_PUSH(arena, named, object)) {
            return wr_error_no_memory(err);
        }
    }
    return WR_OK;
}

static wr_status refuse_dependent(const wr_objects *dropped, size_t named_count, wr_error *err) {
    const wr_object *dependent = dropped->items[named_count];
    size_t used = 0;
    while (used + 1 < named_count && !wr_object_uses(dependent, dropped->items[used])) used++;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "2BP01", "cannot drop %s, as the %s %s depends on it",
                     wr_quote(dropped->items[used]->statement->name.text).text,
                     wr_object_kind_name(wr_object_kind_of(dependent)),
                     wr_quote(dependent->statement->name.text).text);
    wr_error_hint(err, "Drop that first, or add CASCADE to drop all that depends on it.");
    return WR_BAD_SCRIPT;
}

static wr_status drop_all(weir_statement *self, wr_arena *arena, wr_error *err) {
    wr_objects objects, dropped = {0};
    WR_TRY(wr_draft_start(self, arena, &objects, err));
    WR_TRY(list_named(self, arena, &dropped, err));
    const size_t named_count = dropped.count;
    if (!named_count) return WR_OK;
    if (!wr_objects_take_dependents(&objects, &dropped, arena)) return wr_error_no_memory(err);
    if (dropped.count > named_count && !self->ast->command->cascade)
        return refuse_dependent(&dropped, named_count, err);
    for (size_t i = 0; i < dropped.count; i++) {
        wr_object *object = dropped.items[i];
        if (!wr_draft_lose(self->session, object)) return wr_error_no_memory(err);
        if (i >= named_count)
            wr_session_notify(self->session, WR_NOTE, "The %s %s is dropped too.",
                              wr_object_kind_name(wr_object_kind_of(object)),
                              wr_quote(object->statement->name.text).text);
    }
    return wr_draft_set(self->session, &objects, err);
}

static wr_status drop(weir_statement *self, int64_t timeout_us, wr_batch **rows, wr_schema *columns,
                      bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    wr_arena arena = {.pool = &self->session->pool};
    const wr_status status = drop_all(self, &arena, err);
    wr_arena_clear(&arena);
    WR_TRY(status);
    (void)snprintf(self->tag, sizeof self->tag, "DROP %s",
                   wr_object_kind_keyword(self->ast->command->object));
    *is_done = true;
    return WR_OK;
}

const wr_statement_class wr_drop_class = {
    .size = sizeof(weir_statement), .kind = WEIR_CHANGES, .needs = WR_MAY_ADMINISTER, .next = drop};
