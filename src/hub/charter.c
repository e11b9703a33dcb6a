// Writing log 0.
#include "hub/charter.h"

#include "hub/definitions.h"
#include "hub/records_parts.h"
#include "hub/users.h"

// A new copy is made when the changes outweigh the last one by this much.
enum { SLACK_BYTES = 32 * 1024 };

typedef struct {
    weir_session *session;
    wr_buffer bytes; // of the next record
    size_t size;     // of those before it
    bool has_failed;
} writing;

static void end_record(writing *w, wr_charter_record kind) {
    const wr_journal_record record = {.kind = kind, .bytes = wr_buffer_str(&w->bytes)};
    w->has_failed |= w->bytes.failed ||
                     !wr_commit_add(&w->session->pending, w->session->hub->definitions, record);
    w->size += w->bytes.size;
    w->bytes.size = 0;
}

static void put_definition(writing *w, const wr_object *object) {
    const wr_object_text text = wr_object_text_of(object);
    wr_buffer *out = &w->bytes;
    wr_put_uint(out, object->id);
    wr_put_bool(out, text.is_trusted);
    wr_put_bytes(out, text.sql);
    wr_put_uint(out, text.branch);
    wr_put_bytes(out, text.state_ttl);
    wr_put_uint(out, text.parameter_count);
    for (size_t i = 0; i < text.parameter_count; i++) wr_put_bytes(out, text.parameters[i]->value);
    wr_put_uint(out, object->columns.count);
    for (uint32_t i = 0; i < object->columns.count; i++)
        wr_record_put_field(out, &object->columns.fields[i]);
    wr_put_bytes(out, object->origin);
    end_record(w, WR_CHARTER_DEFINE);
}

// The new objects of a draft all come after those that it keeps. `old` is NULL for none.
static void put_changes(writing *w, const wr_edition *old, const wr_edition *draft) {
    for (size_t i = 0; old && i < old->object_count; i++) {
        if (wr_edition_find_id(draft, old->objects[i]->id) == old->objects[i]) continue;
        wr_put_uint(&w->bytes, old->objects[i]->id);
        end_record(w, WR_CHARTER_FORGET);
    }
    for (size_t i = 0; i < draft->object_count; i++) {
        if (!old || wr_edition_find_id(old, draft->objects[i]->id) != draft->objects[i])
            put_definition(w, draft->objects[i]);
    }
}

wr_status wr_charter_prepare(weir_session *session, wr_error *err) {
    wr_hub *hub = session->hub;
    wr_charter *charter = hub->charter;
    wr_charter_sizes sizes = charter->sizes;
    const bool copies = !sizes.copy_size || sizes.later_size > sizes.copy_size + SLACK_BYTES;
    writing w = {.session = session, .bytes.budget = &session->budget};
    const wr_users *users = session->draft_users;
    if (copies) {
        wr_put_uint(&w.bytes, WR_CHARTER_VERSION);
        wr_put_uint(&w.bytes, charter->last_id);
        end_record(&w, WR_CHARTER_START);
        put_changes(&w, NULL, session->draft ? session->draft : hub->edition);
        if (!users) users = hub->users;
    } else if (session->draft) {
        put_changes(&w, hub->edition, session->draft);
    }
    if (users) {
        wr_users_save(users, &w.bytes);
        end_record(&w, WR_CHARTER_USERS);
    }
    wr_buffer_free(&w.bytes);
    sizes.later_size += w.size;
    charter->pending_sizes =
        copies ? (wr_charter_sizes){wr_journal_extent_of(hub->definitions).end, w.size, 0} : sizes;
    return w.has_failed ? wr_error_no_memory(err) : WR_OK;
}

void wr_charter_confirm(wr_hub *hub) {
    wr_charter *charter = hub->charter;
    const bool has_moved = charter->pending_sizes.place != charter->sizes.place;
    charter->sizes = charter->pending_sizes;
    wr_error err;
    if (has_moved && wr_journal_trim(hub->definitions, charter->sizes.place, &err) != WR_OK)
        wr_hub_notify(hub, WR_WARNING, "Old definitions stay on disk for now: %s.", err.message);
}

uint64_t wr_charter_new_id(wr_hub *hub) {
    return ++hub->charter->last_id;
}

void wr_charter_close(wr_hub *hub) {
    wr_journal_release_log(hub->definitions);
    wr_free(&hub->engine->budget, hub->charter, sizeof *hub->charter);
}
