// Planning a definition when it is made, which finds its faults and its columns.
#include "base/glob.h"
#include "base/hash.h"
#include "format/writer.h"
#include "hub/definitions.h"
#include "hub/job_parts.h"
#include "hub/log_supply.h"

static bool is_materialized(const wr_object *object) {
    return object->statement->is_materialized;
}

// SELECT * FROM it, which reads it as it is defined.
static wr_status select_all(wr_hub_query *self, wr_error *err) {
    wr_arena *arena = &self->query->arena;
    const wr_ast_statement *own = self->spec.object->statement;
    wr_ast_query *query = WR_NEW(arena, wr_ast_query, 1);
    wr_ast_from *from = WR_NEW(arena, wr_ast_from, 1);
    wr_ast_expr *star = WR_NEW(arena, wr_ast_expr, 1);
    if (!query || !from || !star ||
        !WR_ARENA_PUSH(arena, &query->items, (wr_ast_item){.expr = star}))
        return wr_error_no_memory(err);
    *star = (wr_ast_expr){.kind = WR_AST_STAR, .at = own->name.at};
    *from = (wr_ast_from){.kind = WR_AST_FROM_NAME, .at = own->name.at, .name = own->name};
    query->at = own->name.at;
    query->from = from;
    self->ast.query = query;
    return wr_catalog_add(&self->query->catalog, own, arena, err);
}

wr_status wr_job_create_query(wr_query_spec spec, wr_hub_query **out, wr_error *err) {
    const wr_object *object = spec.object;
    const wr_ast_statement *own = object->statement;
    const wr_job_kind kind = wr_job_kind_of(object);
    const wr_ast_statement select = {
        .kind = WR_AST_QUERY, .at = own->at, .emits_changes = kind == WR_FILLS_CONTENTS};
    spec.reading = WR_READ_KEPT;
    spec.ast = kind == WR_FILLS_FILE ? own : &select;
    WR_TRY(wr_hub_query_create(&spec, out, err));
    wr_settings *settings = &(*out)->query->settings;
    // A view whose state was lost could never take back the rows that it has.
    settings->restarts.resets_changed = kind != WR_FILLS_CONTENTS;
    settings->punctuate = kind == WR_FILLS_LOG && own->kind == WR_AST_VIEW;
    if (settings->skip_errors == WR_DETECT) settings->skip_errors = WR_YES;
    wr_status status = kind == WR_FILLS_FILE ? WR_OK : select_all(*out, err);
    if (status == WR_OK && !spec.only_plans &&
        !(settings->state_path = wr_job_folder(object, &(*out)->query->arena)))
        status = wr_error_no_memory(err);
    if (status == WR_OK) return WR_OK;
    wr_hub_query_close(*out);
    *out = NULL;
    return status;
}

static wr_query_spec spec_of(const wr_opening *opening) {
    return (wr_query_spec){.edition = opening->edition,
                           .ast = opening->object->statement,
                           .statement = opening->statement,
                           .object = opening->object,
                           .only_plans = true};
}

static uint32_t find_column(wr_schema columns, wr_str name) {
    for (uint32_t i = 0; i < columns.count; i++) {
        if (wr_name_equal(columns.fields[i].name, name)) return i;
    }
    return WR_NONE;
}

static wr_status check_definition(const wr_opening *opening, wr_error *err) {
    wr_object *object = opening->object;
    const wr_query_spec spec = spec_of(opening);
    wr_hub_query *query;
    WR_TRY(wr_hub_query_create(&spec, &query, err));
    wr_status status = wr_hub_query_plan(query, err);
    if (status == WR_OK) {
        const wr_plan *made = query->query->plan;
        object->time_column = find_column(made->defined, made->defined_time);
        status = wr_copy_columns(made->defined, &object->script->arena, &object->columns, err);
    }
    wr_hub_query_close(query);
    return status;
}

// ---- Standing queries

const wr_node_plan *wr_sink_of_plan(const wr_plan *plan) {
    const wr_node_plan *node = plan->network.nodes;
    while (node->kind != WR_NODE_SINK) node++;
    return node;
}

static wr_status refuse_path(const wr_object *sink, const char *fault, const char *hint,
                             wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "the sink cannot write to %s: %s",
                 wr_quote(wr_str_of(atomic_load(&sink->output_path))).text, fault);
    wr_error_hint(err, "%s", hint);
    err->at = sink->statement->name.at;
    return WR_BAD_SCRIPT;
}

static bool is_same_output(wr_system *system, const char *a, const char *b) {
    wr_file_info first, second;
    if (system->describe(system, a, -1, &first) || system->describe(system, b, -1, &second))
        return strcmp(a, b) == 0;
    return (first.regular || first.pipe) && wr_same_file(&first, &second);
}

// Its file is opened only once the definition is on disk, which is too late to refuse it.
static wr_status check_output(const wr_opening *opening, const wr_plan *made, wr_error *err) {
    wr_object *sink = opening->object;
    wr_system *system = &sink->hub->engine->system;
    wr_arena *arena = &sink->script->arena;
    const wr_sink_spec *spec = wr_sink_of_plan(made)->spec;
    const char *path = wr_arena_text(arena, wr_str_of(spec->options->path));
    atomic_store(&sink->output_path, path);
    const size_t size = path ? wr_folder_size(path, strlen(path)) : 0;
    const char *folder = size ? wr_arena_text(arena, (wr_str){path, size}) : ".";
    if (!path || !folder) return wr_error_no_memory(err);

    wr_file_info info;
    if (strcmp(path, "-") == 0)
        return refuse_path(sink, "a database has no standard output",
                           "Name a file, or use SUBSCRIBE.", err);
    if (system->describe(system, folder, -1, &info) || !info.directory)
        return refuse_path(sink, "its folder does not exist", "Create that, or correct the path.",
                           err);
    const bool exists = !system->describe(system, path, -1, &info);
    if (exists && info.directory)
        return refuse_path(sink, "it is a folder", "Give the path of a file in that folder.", err);
    for (size_t i = 0; exists && i < made->network.input_count; i++) {
        const wr_input *input = made->network.inputs[i];
        if (input && (info.regular || info.pipe) && wr_input_reads(input, &info))
            return refuse_path(sink, "it is an input, and would be overwritten",
                               "Give the sink a path of its own.", err);
    }
    for (size_t i = 0; i < opening->edition->object_count; i++) {
        const wr_object *other = opening->edition->objects[i];
        const char *theirs = atomic_load(&other->output_path);
        if (other != sink && theirs && is_same_output(system, path, theirs))
            return refuse_path(sink, "another sink does", "Give each sink a path of its own.", err);
    }
    wr_format_options format = spec->options->format;
    WR_TRY(wr_format_options_from_path(&format, path, err));
    return wr_writer_check_options(&format, wr_sink_of_plan(made)->schema, err);
}

static uint64_t identify_results(const wr_plan *made) {
    const wr_node_plan *sink = wr_sink_of_plan(made);
    return wr_hash_word(sink->id, made->network.nodes[sink->inputs[0]].id);
}

// The instant of a CQL relation's change comes before `_op`.
wr_schema wr_job_columns(const wr_object *object, const wr_plan *plan) {
    const wr_schema all = wr_sink_of_plan(plan)->schema;
    const uint32_t extra = !is_materialized(object)                           ? 0
                           : wr_name_equal(all.fields[0].name, WR_STR("_op")) ? 1
                                                                              : 2;
    return (wr_schema){all.fields + extra, all.count - extra};
}

// For a view that has no time of its own, as when it leaves out window_time.
static uint32_t choose_time(wr_schema columns, const bool *watermarked) {
    const uint32_t end = find_column(columns, WR_STR("window_end"));
    if (end != WR_NONE && watermarked[end]) return end;
    for (uint32_t i = 0; i < columns.count; i++) {
        if (watermarked[i]) return i;
    }
    return WR_NONE;
}

static wr_status take_results(wr_opening *opening, const wr_plan *made, wr_error *err) {
    wr_object *object = opening->object;
    if (wr_job_kind_of(object) == WR_FILLS_LOG && object->columns.count &&
        object->columns.count != made->select.count) {
        (void)WR_FAIL_AS(
            err, WR_BAD_SCRIPT, "0A000",
            "this view is a relation that changes with time, so it has no rows to retain");
        wr_error_hint(err, "Make it a MATERIALIZED VIEW, or a stream with ISTREAM.");
        err->at = object->statement->name.at;
        return WR_BAD_SCRIPT;
    }
    WR_TRY(wr_copy_columns(wr_job_columns(object, made), &object->script->arena, &object->columns,
                           err));
    if (wr_job_kind_of(object) == WR_FILLS_FILE) return check_output(opening, made, err);

    object->results_id = identify_results(made);
    opening->starts_over = is_materialized(object) && opening->replaced &&
                           opening->replaced->results_id != object->results_id;
    const wr_sink_spec *spec = wr_sink_of_plan(made)->spec;
    if (spec->watermarked && object->time_column == WR_NONE)
        object->time_column = choose_time(object->columns, spec->watermarked);
    object->declaration = wr_declare_results(object, spec->watermarked, object->time_column);
    return object->declaration ? WR_OK : wr_error_no_memory(err);
}

static wr_status check_job(wr_opening *opening, wr_error *err) {
    wr_hub_query *query;
    WR_TRY(wr_job_create_query(spec_of(opening), &query, err));
    wr_status status = wr_hub_query_plan(query, err);
    if (status == WR_OK) status = take_results(opening, query->query->plan, err);
    const wr_plan *made = query->query->plan;
    for (uint32_t i = 0; status == WR_OK && i < made->message_count; i++)
        wr_session_notify(opening->statement->session, made->messages[i].severity, "%s",
                          made->messages[i].text);
    wr_hub_query_close(query);
    return status;
}

// Its log has only rows, so what else its records or lines would say is lost.
static wr_status check_retained_input(const wr_ast_statement *input, wr_error *err) {
    bool says_more = input->kind == WR_AST_TABLE || input->primary_key.count;
    for (size_t i = 0; i < input->options.count; i++) {
        const wr_ast_option *option = &input->options.items[i];
        says_more |= wr_name_equal(option->name.text, WR_STR("mode")) ||
                     (wr_name_equal(option->name.text, WR_STR("format")) &&
                      wr_name_equal(option->value->text, WR_STR("debezium")));
    }
    for (size_t i = 0; i < input->watermarks.count; i++)
        says_more |= input->watermarks.items[i].is_punctuated;
    if (!says_more && !input->promises.count) return WR_OK;
    (void)WR_FAIL_AS(
        err, WR_BAD_SCRIPT, "0A000",
        "retain is not supported yet on an input with a path that has changes or promises");
    wr_error_hint(err, "Put it on a view of the input.");
    err->at = input->name.at;
    return WR_BAD_SCRIPT;
}

wr_status wr_job_check(wr_opening *opening, wr_error *err) {
    wr_object *object = opening->object;
    const wr_ast_statement *own = object->statement;
    object->time_column = WR_NONE;
    if (own->kind == WR_AST_SINK || own->is_materialized) return check_job(opening, err);
    WR_TRY(check_definition(opening, err));
    if (!object->retain_us || wr_object_takes_writes(object)) return WR_OK;
    if (own->kind != WR_AST_VIEW) WR_TRY(check_retained_input(own, err));
    return check_job(opening, err);
}
