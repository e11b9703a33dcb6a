// How each kind of object is read: as it is defined, or from what the database stores for it.
#include "hub/history.h"
#include "hub/job.h"
#include "hub/log_supply.h"
#include "hub/origin.h"

// ---- Declarations

static const wr_ast_column *find_computed(const wr_ast_statement *statement, wr_str name) {
    for (size_t i = 0; i < statement->columns.count; i++) {
        const wr_ast_column *column = &statement->columns.items[i];
        if (column->computed && wr_name_equal(column->name.text, name)) return column;
    }
    return NULL;
}

static bool add_watermark(wr_ast_statement *declared, wr_str column, wr_arena *arena) {
    const wr_ast_watermark watermark = {
        .at = declared->name.at, .column = {column, declared->name.at}, .is_punctuated = true};
    return WR_ARENA_PUSH(arena, &declared->watermarks, watermark);
}

// An input keeps its own watermarks, so its rows are as late as they were. The first is the time.
const wr_ast_statement *wr_declare_results(wr_object *object, const bool *watermarked,
                                           uint32_t time) {
    wr_arena *arena = &object->script->arena;
    const wr_ast_statement *own = object->statement;
    wr_ast_statement *declared = WR_NEW(arena, wr_ast_statement, 1);
    if (!declared) return NULL;
    *declared = (wr_ast_statement){
        .kind = WR_AST_STREAM, .at = own->at, .name = own->name, .watermarks = own->watermarks};
    bool ok = true;
    for (uint32_t i = 0; ok && i < object->columns.count; i++) {
        const wr_field *field = &object->columns.fields[i];
        const wr_ast_column *computed = find_computed(own, field->name);
        const wr_ast_column plain = {.name = {field->name, own->name.at}, .type = field->type};
        ok = WR_ARENA_PUSH(arena, &declared->columns, computed ? *computed : plain);
    }
    if (ok && watermarked && time != WR_NONE && watermarked[time])
        ok = add_watermark(declared, object->columns.fields[time].name, arena);
    for (uint32_t i = 0; ok && watermarked && i < object->columns.count; i++) {
        if (watermarked[i] && i != time)
            ok = add_watermark(declared, object->columns.fields[i].name, arena);
    }
    return ok ? declared : NULL;
}

// No row meets a version from before the query was created, which may have been in the same commit.
static void look_up(wr_log_supply *self) {
    wr_hub_query *query = self->owner;
    wr_contents *contents = self->object->contents;
    wr_lookups_add(&query->lookups, &self->lookup, contents);
    self->supply.watch = &self->lookup.watch;
    self->supply.is_endless = false;
    uint64_t created = wr_journal_last_commit(query->hub->journal);
    if (query->spec.object && !query->spec.only_plans) {
        const wr_str origin = query->spec.object->origin;
        wr_starting_point pending;
        created = wr_origin_commit(origin);
        if (wr_origin_find(origin, self->object->id, &pending))
            created = wr_contents_change_after(contents, created);
    }
    query->lookups.commit = WR_MAX(query->lookups.commit, created);
}

static wr_status check_no_op_column(const wr_object *object, wr_error *err) {
    for (uint32_t i = 0; i < object->columns.count; i++) {
        if (!wr_name_equal(object->columns.fields[i].name, WR_STR("_op"))) continue;
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42701",
                         "the changes of %s cannot be followed, as it has a column _op of its own",
                         wr_quote(object->statement->name.text).text);
        wr_error_hint(err, "Give that column another name.");
        return WR_BAD_SCRIPT;
    }
    return WR_OK;
}

// A snapshot has one row for each key already. A standing query takes the changes that follow it,
// unless it can look a table up.
static wr_status read_contents(wr_log_supply *self, wr_stored *out, wr_error *err) {
    wr_hub_query *query = self->owner;
    wr_ast_statement *declared =
        wr_arena_copy(&query->query->arena, out->declaration, sizeof *declared);
    if (!declared) return wr_error_no_memory(err);
    if (self->supply.is_endless && !self->object->statement->is_materialized &&
        !query->follows_tables)
        look_up(self);
    self->gives_changes = self->supply.is_endless;
    if (self->gives_changes) WR_TRY(check_no_op_column(self->object, err));
    declared->kind = self->gives_changes ? WR_AST_STREAM : WR_AST_TABLE;
    declared->primary_key.count = declared->options.count = 0;
    out->declaration = declared;
    out->mode = self->gives_changes ? WR_MODE_DELTA : WR_MODE_NONE;
    self->supply.description = self->gives_changes ? "reads its rows, and then their changes"
                               : self->supply.watch
                                   ? "reads its rows, and again when they have changed"
                                   : "reads its rows";
    if (self->gives_changes && query->spec.reading == WR_READ_ON) query->ast.emits_changes = true;
    return WR_OK;
}

// ---- Logs of rows

static wr_status refuse_for_no_history(const wr_object *stream, wr_error *err) {
    const wr_str name = stream->statement->name.text;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "55000",
                     "the stream %s retains no history for a SELECT to read", wr_quote(name).text);
    wr_error_hint(err,
                  "Use SUBSCRIBE for the rows to come, keep an answer in a MATERIALIZED VIEW, or "
                  "declare the stream WITH (retain = '1 hour').");
    return WR_BAD_SCRIPT;
}

static wr_status start_from_origin(wr_log_supply *self, wr_error *err) {
    const wr_object *job = self->owner->spec.object;
    wr_starting_point point;
    if (!wr_origin_find(job->origin, self->object->id, &point))
        return WR_FAIL_AS(err, WR_FAILED, "XX001",
                          "its definition does not say where it began in %s",
                          wr_quote(self->object->statement->name.text).text);
    self->start = point.place;
    self->supply.missed = point.missed;
    return WR_OK;
}

static wr_status read_rows(wr_log_supply *self, wr_error *err) {
    wr_hub_query *query = self->owner;
    const wr_query_spec *spec = &query->spec;
    wr_object *object = self->object;
    self->supply.description = !self->supply.is_endless ? "reads its history"
                               : object->retain_us && !spec->skips_stored
                                   ? "reads its history, and then the rows that come"
                                   : "reads the rows that come";
    if (spec->reading == WR_READ_ONCE && !spec->object && !object->retain_us)
        return refuse_for_no_history(object, err);
    if (spec->only_plans) return WR_OK;
    if (spec->reading == WR_READ_KEPT) return start_from_origin(self, err);

    wr_missed *told = &self->supply.missed;
    if (spec->skips_stored)
        return wr_history_read_from_now(object, wr_wake_hub_query, query, &self->reader, told, err);
    return wr_history_read(object, wr_wake_hub_query, query, &self->reader, told, err);
}

// ---- Finding

static bool keep(wr_hub_query *query, wr_object *object) {
    if (!WR_ARRAY_PUSH(&query->hub->engine->budget, &query->objects, object)) return false;
    wr_object_retain(object);
    const wr_query_spec *spec = &query->spec;
    return spec->reading != WR_READ_ON || spec->only_plans ||
           wr_statement_depend(spec->statement, object);
}

static wr_status refuse_faulty(const wr_object *object, wr_error *err) {
    (void)WR_FAIL_AS(err, WR_FAILED, "55000", "%s could not be restored: %.500s",
                     wr_quote(object->statement->name.text).text, object->fault->message);
    wr_error_hint(err, "Mend the cause and start again, or replace it.");
    return WR_FAILED;
}

// A statement that writes commits nothing first, so a query that is only pending has no results.
static wr_status check_has_run(const wr_object *object, wr_error *err) {
    wr_edition *committed = wr_hub_edition(object->hub);
    bool has_run = false;
    for (size_t i = 0; i < committed->object_count; i++)
        has_run |= committed->objects[i]->id == object->id;
    wr_edition_release(committed);
    if (has_run) return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "55000",
                     "%s has no rows until the request that creates it has ended",
                     wr_quote(object->statement->name.text).text);
    wr_error_hint(err, "Put COMMIT before this statement, or send it by itself.");
    return WR_BAD_SCRIPT;
}

wr_status wr_find_stored(wr_stores *stores, const wr_definition *definition, wr_stored *out,
                         wr_error *err) {
    wr_hub_query *query = (wr_hub_query *)stores;
    const wr_query_spec *spec = &query->spec;
    const wr_ast_statement *statement = definition->statement;
    wr_object *object = wr_edition_object_of(spec->edition, statement);
    if (!object || object == spec->object) return WR_OK;
    if (object->fault) return refuse_faulty(object, err);
    if (!keep(query, object)) return wr_error_no_memory(err);
    if (!object->log) return WR_OK;
    if (object->job && spec->sees_pending && !spec->only_plans) WR_TRY(check_has_run(object, err));
    if (object->job && spec->statement && !spec->only_plans)
        WR_TRY(wr_job_catch_up(object, spec->statement, err));

    wr_log_supply *self = WR_NEW(&query->query->arena, wr_log_supply, 1);
    pthread_mutex_lock(&query->lock);
    const bool is_listed = self && WR_ARENA_PUSH(&query->query->arena, &query->supplies, self);
    pthread_mutex_unlock(&query->lock);
    if (!is_listed) return wr_error_no_memory(err);
    self->owner = query;
    self->object = object;
    self->supply = (wr_supply){.methods = &wr_log_supply_class,
                               .identity = object->id,
                               .is_endless = spec->reading != WR_READ_ONCE};
    *out = (wr_stored){.supply = &self->supply,
                       .declaration = object->declaration ? object->declaration : statement,
                       .kind = statement->is_materialized ? "materialized view"
                                                          : wr_catalog_kind_name(statement->kind)};
    return object->contents ? read_contents(self, out, err) : read_rows(self, err);
}
