#include "hub/query.h"

#include "hub/log_supply.h"
#include "hub/system_table.h"
#include "hub/upkeep.h"

static void tell(void *context, weir_severity severity, const char *message) {
    const wr_hub_query *self = context;
    const wr_severity ours = severity == WEIR_NOTE ? WR_NOTE : WR_WARNING;
    if (self->spec.statement) {
        wr_session_notify(self->spec.statement->session, ours, "%s", message);
    } else if (!self->spec.only_plans) {
        wr_hub_notify(self->hub, ours, "%s: %s",
                      wr_quote(self->spec.object->statement->name.text).text, message);
    }
}

// A definition sees what stood before it.
static wr_catalog catalog_for(const wr_query_spec *spec) {
    const wr_definition *newest = spec->edition->catalog.newest;
    if (!spec->object) return spec->edition->catalog;
    while (newest && newest->statement != spec->object->statement) newest = newest->before.newest;
    return newest ? newest->before : spec->edition->catalog;
}

static void configure(wr_hub_query *self) {
    weir_query *query = self->query;
    wr_settings *settings = &query->settings;
    settings->state_path = settings->rejects_path = settings->stats_path = NULL;
    settings->standard_input = settings->punctuate = false;
    settings->pushed_streams = true;
    settings->restarts.stop_after_rows = UINT64_MAX;
    settings->restarts.holds_at_end = false;
    if (self->spec.reading == WR_READ_ON) settings->threads = 1; // there may be hundreds
    query->stores = &self->stores;
    query->catalog = catalog_for(&self->spec);
    query->script->is_part = true;
    weir_query_on_message(query, tell, self);
}

wr_status wr_hub_query_create(const wr_query_spec *spec, wr_hub_query **out, wr_error *err) {
    wr_hub *hub = spec->edition->hub;
    wr_hub_query *self = *out = wr_alloc(&hub->engine->budget, sizeof *self);
    if (!self) return wr_error_no_memory(err);
    *self = (wr_hub_query){.stores.find = wr_find_stored,
                           .spec = *spec,
                           .hub = hub,
                           .ast = *spec->ast,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .least_lag = UINT64_MAX};
    wr_status status = wr_query_create(hub->engine, &self->query, err);
    const bool is_definition = spec->ast->kind != WR_AST_QUERY; // which is known by its address
    if (status == WR_OK &&
        !WR_ARENA_PUSH(&self->query->script->arena, &self->query->script->tree.statements,
                       is_definition ? spec->ast : &self->ast))
        status = wr_error_no_memory(err);
    if (status != WR_OK) {
        wr_hub_query_close(self);
        *out = NULL;
        return status;
    }
    configure(self);
    if (spec->statement) wr_statement_set_query(spec->statement, self->query);
    return WR_OK;
}

// Their names are not looked up through the stores, and the plan may point into their text.
static bool keep_functions(wr_hub_query *self) {
    const wr_edition *edition = self->spec.edition;
    for (size_t i = 0; i < edition->object_count; i++) {
        wr_object *object = edition->objects[i];
        if (object->statement->kind != WR_AST_FUNCTION) continue;
        if (!WR_ARRAY_PUSH(&self->hub->engine->budget, &self->objects, object)) return false;
        wr_object_retain(object);
    }
    return true;
}

static wr_status refuse_endless(const wr_hub_query *self, wr_error *err) {
    const wr_network_plan *plan = &self->query->plan->network;
    for (uint32_t i = 0; i < plan->node_count; i++) {
        const wr_node_plan *node = &plan->nodes[i];
        const wr_input *input =
            node->kind == WR_NODE_SOURCE ? ((const wr_source_spec *)node->spec)->input : NULL;
        if (!input || !wr_input_is_endless(input)) continue;
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "55000", "a SELECT must end, and %s never does",
                         node->name);
        wr_error_hint(err, "Use SUBSCRIBE, keep an answer in a MATERIALIZED VIEW, or declare the "
                           "stream WITH (retain = '1 hour').");
        err->at = self->ast.query->at;
        return WR_BAD_SCRIPT;
    }
    return WR_OK;
}

// The statement knows better why it was cancelled.
static wr_status fail(const wr_hub_query *self, wr_error *err) {
    *err = self->query->failure;
    if (err->status == WR_CANCELLED && self->spec.statement)
        WR_TRY(wr_statement_check_cancelled(self->spec.statement, err));
    return err->status;
}

static void forget_plan(wr_hub_query *self) {
    weir_query *query = self->query;
    for (size_t i = 0; i < self->supplies.count; i++)
        wr_log_supply_class.close(&self->supplies.items[i]->supply);
    pthread_mutex_lock(&self->lock);
    self->supplies.count = 0;
    pthread_mutex_unlock(&self->lock);
    self->lookups = (wr_lookups){0};
    wr_plan_destroy(query->plan);
    query->plan = NULL;
    query->failure.status = WR_OK;
}

// The planner's advice on changing inputs is about options that these do not have.
static void advise_on_changes(const wr_hub_query *self, wr_error *err) {
    for (size_t i = 0; i < self->supplies.count && strstr(err->hint, "PRIMARY KEY or mode"); i++) {
        const wr_log_supply *supply = self->supplies.items[i];
        if (supply->gives_changes)
            wr_error_hint(err,
                          "A standing query follows the changes of %s. Read the stream or a plain "
                          "view instead, or use a SELECT.",
                          wr_quote(supply->object->statement->name.text).text);
    }
}

// Only a plan tells whether the tables of a standing query are just looked up.
static wr_status plan(wr_hub_query *self) {
    weir_query *query = self->query;
    const wr_status status = wr_query_plan(query);
    bool suffice;
    WR_TRY(wr_lookups_suffice(&self->lookups, query->plan ? &query->plan->network : NULL,
                              &query->arena, &suffice, &query->failure));
    if (suffice) return status;
    forget_plan(self);
    self->follows_tables = true;
    return wr_query_plan(query);
}

wr_status wr_hub_query_plan(wr_hub_query *self, wr_error *err) {
    const wr_query_spec *spec = &self->spec;
    const bool is_for_session = spec->statement && !spec->object;
    // A plain view may ask about the session that uses it.
    const bool has_session = is_for_session || (spec->statement && self->ast.kind != WR_AST_SINK &&
                                                self->ast.kind != WR_AST_QUERY);
    if (is_for_session &&
        !wr_session_state_ttl(spec->statement->session, &self->query->arena, &self->query->catalog))
        return wr_error_no_memory(err);
    wr_session_view view;
    if (has_session) view = wr_session_view_of(spec->statement->session, spec->edition);
    self->query->session = has_session ? &view.plan : NULL;
    const wr_status status = plan(self);
    self->query->session = NULL;
    if (status != WR_OK) advise_on_changes(self, &self->query->failure);
    if (status != WR_OK) return fail(self, err);
    if (!keep_functions(self)) return wr_error_no_memory(err);
    self->spec.edition = NULL;
    return spec->reading == WR_READ_ONCE && is_for_session ? refuse_endless(self, err) : WR_OK;
}

wr_status wr_hub_query_open(const wr_query_spec *spec, wr_hub_query **out, wr_error *err) {
    WR_TRY(wr_hub_query_create(spec, out, err));
    const wr_status status = wr_hub_query_plan(*out, err);
    if (status == WR_OK) return WR_OK;
    wr_hub_query_close(*out);
    *out = NULL;
    return status;
}

static void drop_batches(wr_hub_query *self) {
    while (self->batches_given < self->batches.count)
        wr_batch_release(self->batches.items[self->batches_given++]);
    self->batches_given = self->batches.count = 0;
}

void wr_hub_query_close(wr_hub_query *self) {
    if (!self) return;
    wr_budget *budget = &self->hub->engine->budget;
    if (self->spec.reading == WR_READ_ON) wr_upkeep_forget(self->hub->upkeep, self);
    weir_statement *statement = self->spec.statement;
    if (statement && statement->query == self->query) wr_statement_set_query(statement, NULL);
    if (self->query) wr_engine_dismiss(self->hub->engine, self->query);
    drop_batches(self);
    WR_ARRAY_FREE(budget, &self->batches);
    for (size_t i = 0; i < self->supplies.count; i++)
        wr_log_supply_class.close(&self->supplies.items[i]->supply);
    weir_query_close(self->query);
    for (size_t i = 0; i < self->objects.count; i++) wr_object_release(self->objects.items[i]);
    WR_ARRAY_FREE(budget, &self->objects);
    pthread_mutex_destroy(&self->lock);
    wr_free(budget, self, sizeof *self);
}

// ---- Running

// In this order, a commit that came after the fence is never seen without it.
uint64_t wr_hub_query_last_commit(const wr_hub_query *self) {
    const uint64_t last = wr_journal_last_commit(self->hub->journal);
    const uint64_t fence = self->fence ? atomic_load(self->fence) : UINT64_MAX;
    return WR_MIN(last, fence);
}

wr_status wr_hub_query_start(wr_hub_query *self, wr_error *err) {
    if (self->query->network) return WR_OK;
    for (size_t i = 0; self->spec.skips_stored && i < self->supplies.count; i++)
        self->drops_results |= self->supplies.items[i]->gives_changes;
    self->horizon = self->drops_results                ? 0
                    : self->spec.reading == WR_READ_ON ? UINT64_MAX
                                                       : wr_hub_query_last_commit(self);
    if (wr_query_start(self->query) != WR_OK) return fail(self, err);
    // One that the plan does not read must not hold its log.
    for (size_t i = 0; i < self->supplies.count; i++) {
        if (!self->supplies.items[i]->is_open)
            wr_log_supply_class.close(&self->supplies.items[i]->supply);
    }
    if (self->spec.reading != WR_READ_ON) return WR_OK;
    wr_subscriber_mind_lag(self);
    wr_upkeep_watch(self->hub->upkeep, self);
    return WR_OK;
}

bool wr_hub_query_is_at_horizon(const wr_hub_query *self) {
    for (size_t i = 0; i < self->supplies.count; i++) {
        const wr_log_supply *supply = self->supplies.items[i];
        if (supply->is_open && !(supply->is_waiting && supply->reached == self->horizon))
            return false;
    }
    return wr_network_is_quiet(self->query->network);
}

static bool take_batches(wr_hub_query *self) {
    wr_batch *const *batches;
    const size_t count = wr_network_take(self->query->network, &batches);
    if (self->drops_results) {
        self->drops_results = !wr_hub_query_is_at_horizon(self);
        if (!self->drops_results) self->horizon = UINT64_MAX;
        return true;
    }
    if (!WR_ARRAY_RESERVE(&self->hub->engine->budget, &self->batches, count)) return false;
    for (size_t i = 0; i < count; i++)
        self->batches.items[self->batches.count++] = wr_batch_retain(batches[i]);
    return true;
}

wr_status wr_hub_query_step(wr_hub_query *self, int64_t timeout_us, wr_network_state *state,
                            wr_error *err) {
    weir_query *query = self->query;
    wr_governor *governor = &query->engine->governor;
    const bool was_dropping = self->drops_results;
    drop_batches(self);
    wr_tenant_enter(governor, &query->tenant);
    query->failure.status =
        wr_network_step(query->network, was_dropping ? 0 : timeout_us, state, &query->failure);
    if (!take_batches(self)) {
        wr_network_forgo_checkpoints(query->network);
        (void)wr_error_no_memory(&query->failure);
    }
    wr_tenant_leave(governor, &query->tenant);
    if (was_dropping && *state == WR_NETWORK_WAITING) *state = WR_NETWORK_BUSY;
    self->has_ended = *state == WR_NETWORK_DONE || query->failure.status != WR_OK;
    return query->failure.status == WR_OK ? WR_OK : fail(self, err);
}

wr_status wr_hub_query_next(wr_hub_query *self, int64_t timeout_us, wr_batch **rows, bool *is_done,
                            wr_error *err) {
    wr_system *system = self->query->system;
    const int64_t deadline_us =
        timeout_us < 0 ? INT64_MAX : wr_add_clamped(system->steady_clock_us(system), timeout_us);
    *rows = NULL;
    *is_done = false;
    WR_TRY(wr_hub_query_start(self, err));
    wr_network_state state = WR_NETWORK_WAITING;
    for (bool is_first = true; self->batches_given == self->batches.count; is_first = false) {
        if (self->query->failure.status != WR_OK) return fail(self, err);
        if ((*is_done = self->has_ended)) return WR_OK;
        WR_TRY(wr_subscriber_check_lag(self, err));
        const int64_t left_us = deadline_us - system->steady_clock_us(system);
        if (left_us <= 0 && !is_first) {
            if (state == WR_NETWORK_BUSY) wr_wake_hub_query(self);
            return WR_OK;
        }
        // The rows that were final before a failure come first.
        wr_error later;
        (void)!wr_hub_query_step(self, timeout_us < 0 ? -1 : WR_MAX(left_us, 0), &state, &later);
    }
    *rows = self->batches.items[self->batches_given++];
    return WR_OK;
}

wr_status wr_copy_columns(wr_schema columns, wr_arena *arena, wr_schema *out, wr_error *err) {
    wr_field *fields = WR_NEW(arena, wr_field, columns.count);
    if (!fields) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < columns.count; i++) {
        fields[i] = columns.fields[i];
        if (!(fields[i].name.data = wr_arena_text(arena, fields[i].name)))
            return wr_error_no_memory(err);
    }
    *out = (wr_schema){fields, columns.count};
    return WR_OK;
}
