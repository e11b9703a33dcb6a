// A session's draft of the definitions, and how it becomes the hub's edition.
#include "hub/definitions.h"
#include "hub/interrupt.h"
#include "hub/statement.h"

// Rights are checked again, since they may have been lost while it waited. The objects last while
// the session has its turn and its draft.
wr_status wr_draft_start(weir_statement *statement, wr_arena *arena, wr_objects *objects,
                         wr_error *err) {
    const weir_session *session = statement->session;
    WR_TRY(wr_session_start_changing(statement, err));
    WR_TRY(wr_statement_check_rights(statement, err));
    const wr_edition *edition = session->draft ? session->draft : session->hub->edition;
    *objects = (wr_objects){0};
    for (size_t i = 0; i < edition->object_count; i++) {
        if (!WR_ARENA_PUSH(arena, objects, edition->objects[i])) return wr_error_no_memory(err);
    }
    return WR_OK;
}

wr_status wr_draft_set(weir_session *session, const wr_objects *objects, wr_error *err) {
    wr_edition *draft = wr_edition_create(session->hub, objects->items, objects->count);
    if (!draft) return wr_error_no_memory(err);
    wr_edition_release(session->draft);
    session->draft = draft;
    return WR_OK;
}

typedef struct {
    wr_effect effect;
    wr_object *object;
} loss;

static void forget_loss(wr_effect *effect) {
    wr_object *object = ((loss *)effect)->object;
    wr_free(&object->hub->engine->budget, effect, sizeof(loss));
    wr_object_release(object);
}

static void apply_loss(wr_effect *effect, uint64_t commit) {
    (void)commit;
    wr_object_discard(((loss *)effect)->object);
    forget_loss(effect);
}

bool wr_draft_lose(weir_session *session, wr_object *object) {
    if (wr_edition_find_id(session->hub->edition, object->id)) return true;
    loss *lost = wr_alloc(&session->hub->engine->budget, sizeof *lost);
    if (!lost) return false;
    *lost = (loss){{.apply = apply_loss, .discard = forget_loss}, wr_object_retain(object)};
    wr_session_add_effect(session, &lost->effect);
    return true;
}

void wr_definitions_fence(wr_hub *hub, const wr_edition *draft, bool is_up) {
    for (size_t i = 0; i < hub->edition->object_count; i++) {
        wr_object *object = hub->edition->objects[i];
        if (object->job && wr_edition_find_id(draft, object->id) != object)
            wr_job_fence(object, is_up);
    }
}

void wr_definitions_publish(wr_hub *hub, wr_edition *draft) {
    pthread_mutex_lock(&hub->lock);
    wr_edition *old = hub->edition;
    hub->edition = wr_edition_retain(draft);
    pthread_mutex_unlock(&hub->lock);
    wr_hub_interrupt_orphans(hub, draft);

    for (size_t i = old->object_count; i-- > 0;) {
        wr_object *object = old->objects[i];
        const wr_object *successor = wr_edition_find_id(draft, object->id);
        if (successor == object) continue;
        if (object->job) wr_job_stop(object, successor ? WR_STOP_REPLACED : WR_STOP_DROPPED);
        if (!successor) wr_object_discard(object);
    }
    for (size_t i = 0; i < draft->object_count; i++) {
        wr_object *object = draft->objects[i];
        if (object->job && wr_edition_find_id(old, object->id) != object) wr_job_start(object);
    }
    wr_edition_release(old);
}

void wr_definitions_start(wr_hub *hub) {
    for (size_t i = 0; i < hub->edition->object_count; i++) {
        if (hub->edition->objects[i]->job) wr_job_start(hub->edition->objects[i]);
    }
    hub->has_started = true;
}

void wr_definitions_stop(wr_hub *hub) {
    for (size_t i = hub->has_started ? hub->edition->object_count : 0; i-- > 0;) {
        if (hub->edition->objects[i]->job) wr_job_stop(hub->edition->objects[i], WR_STOP_CLOSING);
    }
}
