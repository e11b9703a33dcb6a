// A session, and what it has pending.
#include "hub/begin.h"
#include "hub/charter.h"
#include "hub/cursor.h"
#include "hub/definitions.h"
#include "hub/interrupt.h"
#include "hub/session_settings.h"
#include "hub/users.h"

typedef struct {
    weir_session session;
    wr_session_settings settings, default_settings;
    size_t size;
    char user[];
} whole_session;

static void destroy(weir_session *session) {
    whole_session *whole = (whole_session *)session;
    wr_pool_destroy(&session->pool);
    pthread_mutex_destroy(&session->lock);
    wr_free(session->budget.parent, whole, whole->size);
}

static wr_status join_hub(weir_session *session, wr_error *err) {
    wr_hub *hub = session->hub;
    pthread_mutex_lock(&hub->lock);
    const wr_status status = wr_users_admit(hub->users, session, err);
    if (status == WR_OK) {
        session->id = ++hub->last_session_id;
        session->next = hub->sessions;
        if (session->next) session->next->previous = session;
        hub->sessions = session;
    }
    pthread_mutex_unlock(&hub->lock);
    return status;
}

static wr_status open_session(weir_engine *engine, const char *user, weir_session **out,
                              wr_error *err) {
    if (!engine->hub) {
        wr_error_set(err, WR_BAD_SCRIPT, "the engine has no database");
        wr_error_hint(err, "Call weir_attach() first.");
        return WR_BAD_SCRIPT;
    }
    const wr_str name = wr_str_of(user ? user : "");
    if (wr_utf8_valid_prefix(name) < name.size)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "28000", "the user's name is not UTF-8 text");
    const size_t size = sizeof(whole_session) + name.size + 1;
    whole_session *whole = wr_alloc_zeroed(&engine->budget, size);
    if (!whole) return wr_error_no_memory(err);
    whole->size = size;
    memcpy(whole->user, name.data, name.size);
    wr_session_settings_init(&whole->default_settings);
    whole->settings = whole->default_settings;

    weir_session *session = &whole->session;
    session->hub = engine->hub;
    session->user = user ? whole->user : NULL;
    session->settings = &whole->settings;
    session->default_settings = &whole->default_settings;
    session->budget.parent = &engine->budget;
    session->pending.budget = &session->budget;
    wr_pool_init(&session->pool, &session->budget);
    pthread_mutex_init(&session->lock, NULL);
    const wr_status status = join_hub(session, err);
    if (status == WR_OK) *out = session;
    if (status != WR_OK) destroy(session);
    return status;
}

weir_status weir_session_open(weir_engine *engine, const char *user, weir_session **session,
                              weir_error **error) {
    *session = NULL;
    wr_error err;
    return wr_report(engine, NULL, open_session(engine, user, session, &err), &err, error);
}

void weir_session_close(weir_session *session) {
    if (!session) return;
    wr_hub *hub = session->hub;
    wr_cursors_close(session, true);
    wr_session_end_block(session);
    weir_session_abandon(session);
    pthread_mutex_lock(&hub->lock);
    *(session->previous ? &session->previous->next : &hub->sessions) = session->next;
    if (session->next) session->next->previous = session->previous;
    pthread_mutex_unlock(&hub->lock);
    destroy(session);
}

void weir_session_on_message(weir_session *session, weir_message_callback *callback,
                             void *context) {
    session->on_message = callback;
    session->message_context = context;
}

void weir_session_on_ready(weir_session *session, void (*callback)(void *context), void *context) {
    pthread_mutex_lock(&session->lock);
    session->on_ready = callback;
    session->ready_context = context;
    pthread_mutex_unlock(&session->lock);
}

void wr_session_notify(weir_session *session, wr_severity severity, const char *format, ...) {
    const wr_session_settings *settings = session->settings;
    if (severity == WR_NOTE ? settings->hides_notes : settings->hides_warnings) return;
    va_list arguments;
    va_start(arguments, format);
    wr_send_message(session->on_message, session->message_context, severity, format, arguments);
    va_end(arguments);
}

// ---- What is pending

wr_edition *wr_session_edition(weir_session *session) {
    return session->draft ? wr_edition_retain(session->draft) : wr_hub_edition(session->hub);
}

wr_status wr_session_start_changing(weir_statement *statement, wr_error *err) {
    weir_session *session = statement->session;
    if (!session->is_changing)
        session->is_changing = wr_turn_take(session->hub->changing, &statement->is_cancelled);
    return session->is_changing ? WR_OK : wr_statement_check_cancelled(statement, err);
}

int weir_session_is_changing(weir_session *session) {
    return session->is_changing;
}

// They are kept newest first.
void wr_session_add_effect(weir_session *session, wr_effect *effect) {
    effect->next = session->effects;
    session->effects = effect;
}

void weir_session_abandon(weir_session *session) {
    wr_commit_clear(&session->pending);
    while (session->effects) {
        wr_effect *effect = session->effects;
        session->effects = effect->next;
        effect->discard(effect);
    }
    wr_edition_release(session->draft);
    wr_users_free(session->draft_users);
    session->draft = NULL;
    session->draft_users = NULL;
    if (session->is_changing) wr_turn_give(session->hub->changing);
    session->is_changing = false;
}

static void apply_effects(weir_session *session, uint64_t commit) {
    wr_effect *oldest = NULL;
    while (session->effects) {
        wr_effect *effect = session->effects;
        session->effects = effect->next;
        effect->next = oldest;
        oldest = effect;
    }
    while (oldest) {
        wr_effect *effect = oldest;
        oldest = effect->next;
        effect->apply(effect, commit);
    }
}

static wr_status commit(weir_session *session, wr_error *err) {
    wr_hub *hub = session->hub;
    const bool defines = session->draft || session->draft_users;
    if (defines) WR_TRY(wr_charter_prepare(session, err));
    uint64_t number = 0;
    if (session->pending.records) {
        if (session->draft) wr_definitions_fence(hub, session->draft, true);
        const wr_status status = wr_journal_commit(hub->journal, &session->pending, &number, err);
        if (session->draft && status != WR_OK) wr_definitions_fence(hub, session->draft, false);
        WR_TRY(status);
        session->commit_count++;
    } else if (session->effects) {
        number = wr_journal_last_commit(hub->journal);
    }
    apply_effects(session, number);
    if (session->draft) wr_definitions_publish(hub, session->draft);
    if (session->draft_users) wr_users_publish(session);
    if (defines) wr_charter_confirm(hub);
    return WR_OK;
}

wr_status wr_session_commit(weir_session *session, wr_error *err) {
    const wr_status status = commit(session, err);
    weir_session_abandon(session);
    return status;
}

weir_status weir_session_commit(weir_session *session, weir_error **error) {
    wr_error err;
    return wr_report(session->hub->engine, NULL, wr_session_commit(session, &err), &err, error);
}
