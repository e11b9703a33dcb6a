// Stopping a statement from another thread: for its client, the clock, or a DROP.
#include "hub/interrupt.h"

#include "hub/session_settings.h"

void wr_statement_interrupt(weir_statement *statement, wr_interruption cause) {
    weir_session *session = statement->session;
    if (statement->interruption) return;
    statement->interruption = cause;
    atomic_store(&statement->is_cancelled, true);
    if (statement->query) wr_waker_abandon(&statement->query->waker);
    if (statement->methods->wake) statement->methods->wake(statement);
    wr_turn_wake(session->hub->changing);
    if (session->on_ready) session->on_ready(session->ready_context);
}

void weir_session_cancel(weir_session *session) {
    pthread_mutex_lock(&session->lock);
    if (session->running) wr_statement_interrupt(session->running, WR_BY_CLIENT);
    pthread_mutex_unlock(&session->lock);
}

void wr_statement_set_query(weir_statement *statement, weir_query *query) {
    pthread_mutex_lock(&statement->session->lock);
    statement->query = query;
    if (query && statement->interruption) wr_waker_abandon(&query->waker);
    pthread_mutex_unlock(&statement->session->lock);
}

wr_status wr_statement_check_cancelled(weir_statement *statement, wr_error *err) {
    if (!atomic_load(&statement->is_cancelled)) return WR_OK;
    switch (statement->interruption) { // which was set before the flag, and stays
    case WR_BY_TIMEOUT:
        wr_error_set(err, WR_CANCELLED, "the statement was cancelled by statement_timeout");
        wr_error_hint(err, "Allow it longer with SET statement_timeout, or 0 for no limit.");
        return WR_CANCELLED;
    case WR_BY_DROP:
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42P01",
                          "something that the statement reads has been dropped or rebuilt");
    case WR_BY_LOSS_OF_RIGHTS:
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42501",
                          "permission denied: the session lost its rights as the statement ran");
    default: return WR_FAIL(err, WR_CANCELLED, "the statement was cancelled");
    }
}

void wr_statement_enter(weir_statement *statement) {
    weir_session *session = statement->session;
    wr_system *system = &session->hub->engine->system;
    // However short the limit is, SET can still lift it.
    const int64_t timeout_us =
        statement->methods->kind == WEIR_CONTROLS ? 0 : session->settings->statement_timeout_us;
    if (session->running == statement) return; // only this thread sets it
    pthread_mutex_lock(&session->lock);
    session->running = statement;
    statement->deadline_us = timeout_us ? system->steady_clock_us(system) + timeout_us : 0;
    pthread_mutex_unlock(&session->lock);
    if (timeout_us) wr_alarm_expect(session->hub->alarm, statement->deadline_us);
}

void wr_statement_leave(weir_statement *statement) {
    weir_session *session = statement->session;
    if (session->running != statement) return;
    pthread_mutex_lock(&session->lock);
    session->running = NULL;
    pthread_mutex_unlock(&session->lock);
}

void wr_statement_detach(weir_statement *statement) {
    weir_session *session = statement->session;
    pthread_mutex_lock(&session->lock);
    if (session->running == statement) session->running = NULL;
    if (statement->dependencies.count) {
        weir_statement **link = &session->statements;
        while (*link != statement) link = &(*link)->next;
        *link = statement->next;
    }
    WR_ARRAY_FREE(&session->budget, &statement->dependencies);
    statement->interruption = 0;
    atomic_store(&statement->is_cancelled, false);
    pthread_mutex_unlock(&session->lock);
}

bool wr_statement_depend(weir_statement *statement, const wr_object *object) {
    weir_session *session = statement->session;
    wr_hub *hub = session->hub;
    // Allocating may evict a query, so no lock is held meanwhile.
    const size_t count = statement->dependencies.count;
    __typeof__(statement->dependencies) ids = {0}, old = statement->dependencies;
    bool ok = WR_ARRAY_PUSH(&session->budget, &ids, object->id);
    for (size_t i = 0; ok && i < count; i++)
        ok = WR_ARRAY_PUSH(&session->budget, &ids, old.items[i]);
    if (!ok) {
        WR_ARRAY_FREE(&session->budget, &ids);
        return false;
    }

    pthread_mutex_lock(&hub->lock);
    pthread_mutex_lock(&session->lock);
    statement->dependencies = ids;
    if (!count) {
        statement->next = session->statements;
        session->statements = statement;
    }
    if (!wr_edition_find_id(session->draft ? session->draft : hub->edition, object->id))
        wr_statement_interrupt(statement, WR_BY_DROP);
    pthread_mutex_unlock(&session->lock);
    pthread_mutex_unlock(&hub->lock);
    WR_ARRAY_FREE(&session->budget, &old);
    return true;
}

void wr_hub_interrupt_orphans(wr_hub *hub, const wr_edition *edition) {
    pthread_mutex_lock(&hub->lock);
    for (weir_session *session = hub->sessions; session; session = session->next) {
        pthread_mutex_lock(&session->lock);
        for (weir_statement *each = session->statements; each; each = each->next) {
            for (size_t i = 0; i < each->dependencies.count; i++) {
                if (!wr_edition_find_id(edition, each->dependencies.items[i]))
                    wr_statement_interrupt(each, WR_BY_DROP);
            }
        }
        pthread_mutex_unlock(&session->lock);
    }
    pthread_mutex_unlock(&hub->lock);
}
