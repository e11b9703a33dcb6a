#include "hub/upkeep.h"

#include "hub/history.h"
#include "hub/job_parts.h"
#include "hub/log_supply.h"

struct wr_upkeep {
    wr_hub *hub;
    wr_waker stopper;
    pthread_t thread;
    bool has_warned; // and trimming has not succeeded since

    pthread_mutex_t lock;
    wr_hub_query *subscribers;
};

void wr_upkeep_watch(wr_upkeep *upkeep, wr_hub_query *subscriber) {
    pthread_mutex_lock(&upkeep->lock);
    subscriber->next_subscriber = upkeep->subscribers;
    upkeep->subscribers = subscriber;
    pthread_mutex_unlock(&upkeep->lock);
}

void wr_upkeep_forget(wr_upkeep *upkeep, wr_hub_query *subscriber) {
    pthread_mutex_lock(&upkeep->lock);
    wr_hub_query **link = &upkeep->subscribers;
    while (*link && *link != subscriber) link = &(*link)->next_subscriber;
    if (*link) *link = subscriber->next_subscriber;
    pthread_mutex_unlock(&upkeep->lock);
}

static void mind_subscribers(wr_upkeep *upkeep) {
    pthread_mutex_lock(&upkeep->lock);
    for (wr_hub_query *each = upkeep->subscribers; each; each = each->next_subscriber)
        wr_subscriber_mind_lag(each);
    pthread_mutex_unlock(&upkeep->lock);
}

static bool names(const wr_object *user, const wr_object *used) {
    for (size_t i = 0; i < user->uses.count; i++) {
        if (wr_name_equal(user->uses.items[i].name, used->statement->name.text)) return true;
    }
    return false;
}

// An object that could not be restored holds no place, but will want it at the next start. It uses
// only older ones, so each is decided by those that come after it.
static wr_status trim_logs(const wr_edition *edition, wr_error *err) {
    wr_budget *budget = &edition->hub->engine->budget;
    WR_ARRAY(const wr_object *) spared = {0};
    wr_status status = WR_OK;
    for (size_t i = edition->object_count; i-- && status != WR_NO_MEMORY;) {
        wr_object *object = edition->objects[i];
        bool is_spared = object->fault != NULL;
        for (size_t j = 0; j < spared.count; j++) is_spared |= names(spared.items[j], object);
        wr_error why;
        if (is_spared && (object->fault || !object->log) && !WR_ARRAY_PUSH(budget, &spared, object))
            status = wr_error_no_memory(err);
        if (is_spared || !object->log) continue;
        if ((object->contents ? wr_contents_trim(object->contents, &why)
                              : wr_history_trim(object, &why)) != WR_OK)
            status = (*err = why).status;
    }
    WR_ARRAY_FREE(budget, &spared);
    return status;
}

static void *serve(void *context) {
    wr_upkeep *upkeep = context;
    wr_system *system = &upkeep->hub->engine->system;
    for (;;) {
        bool is_woken;
        system->wait(system, &upkeep->stopper.file, &is_woken, 1, WR_US_PER_SECOND);
        if (atomic_load(&upkeep->stopper.cancelled)) return NULL;
        mind_subscribers(upkeep);
        wr_edition *edition = wr_hub_edition(upkeep->hub);
        wr_error err;
        const bool has_failed = trim_logs(edition, &err) != WR_OK;
        wr_edition_release(edition);
        if (has_failed && !upkeep->has_warned)
            wr_hub_notify(upkeep->hub, WR_WARNING, "Old rows could not be freed: %s.", err.message);
        upkeep->has_warned = has_failed;
    }
}

static void destroy(wr_upkeep *upkeep) {
    wr_waker_close(&upkeep->stopper);
    pthread_mutex_destroy(&upkeep->lock);
    wr_free(&upkeep->hub->engine->budget, upkeep, sizeof *upkeep);
}

wr_status wr_upkeep_start(wr_hub *hub, wr_error *err) {
    wr_remove_stray_folders(hub);
    wr_upkeep *upkeep = wr_alloc(&hub->engine->budget, sizeof *upkeep);
    if (!upkeep) return wr_error_no_memory(err);
    *upkeep = (wr_upkeep){.hub = hub, .lock = PTHREAD_MUTEX_INITIALIZER};
    wr_status status = wr_waker_open(&upkeep->stopper, err);
    if (status == WR_OK) status = wr_start_thread(&upkeep->thread, serve, upkeep, err);
    if (status == WR_OK) {
        hub->upkeep = upkeep;
    } else {
        destroy(upkeep);
    }
    return status;
}

void wr_upkeep_stop(wr_hub *hub) {
    if (!hub->upkeep) return;
    wr_waker_cancel(&hub->upkeep->stopper);
    pthread_join(hub->upkeep->thread, NULL);
    destroy(hub->upkeep);
    hub->upkeep = NULL;
}
