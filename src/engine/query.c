// A query up to its plan: preparing it, giving it values and settings, and describing it.
#include "data/arrow.h"
#include "engine/engine.h"

wr_status wr_query_create(weir_engine *engine, weir_query **out, wr_error *err) {
    weir_query *query = wr_alloc_zeroed(&engine->budget, sizeof *query);
    if (!query) return wr_error_no_memory(err);
    wr_status status = wr_waker_open(&query->waker, err);
    if (status != WR_OK) {
        wr_free(&engine->budget, query, sizeof *query);
        return status;
    }
    *out = query;
    query->engine = engine;
    query->system = &engine->system;
    pthread_mutex_lock(&engine->lock);
    query->settings = engine->settings;
    pthread_mutex_unlock(&engine->lock);
    query->settings.memory_limit = 0;
    query->budget.parent = &engine->budget;
    wr_pool_init(&query->pool, &query->budget);
    query->arena.pool = &query->pool;
    query->output_file = -1;
    query->punctuations.budget = &query->budget;
    query->script = wr_script_create(&engine->budget);
    return query->script ? WR_OK : wr_error_no_memory(err);
}

// Hands over a query whose script has been read, or else closes it.
static weir_status hand_over(weir_engine *engine, weir_query *query, wr_status status,
                             const wr_error *err, weir_query **out, weir_error **error) {
    weir_status result = wr_report(engine, query ? query->script : NULL, status, err, error);
    *out = status == WR_OK ? query : NULL;
    if (status != WR_OK) weir_query_close(query);
    return result;
}

weir_status weir_prepare(weir_engine *engine, const char *sql, size_t size, weir_query **query,
                         weir_error **error) {
    wr_error err;
    weir_query *made = NULL;
    wr_status status = wr_query_create(engine, &made, &err);
    if (status == WR_OK)
        status = wr_script_parse(made->script, (wr_str){sql, size}, &made->settings.limits, &err);
    return hand_over(engine, made, status, &err, query, error);
}

weir_status weir_prepare_file(weir_engine *engine, const char *path, weir_query **query,
                              weir_error **error) {
    wr_error err;
    weir_query *made = NULL;
    wr_status status = wr_query_create(engine, &made, &err);
    if (status == WR_OK)
        status = wr_script_load(made->script, &engine->system, path, &made->settings.limits, &err);
    return hand_over(engine, made, status, &err, query, error);
}

weir_status weir_prepare_part(weir_engine *engine, const char *sql, size_t size, const char *path,
                              uint64_t line, weir_query **query, weir_error **error) {
    wr_error err;
    weir_query *made = NULL;
    wr_status status = wr_query_create(engine, &made, &err);
    if (status == WR_OK) status = wr_script_place(made->script, path, line, &err);
    if (status == WR_OK)
        status = wr_script_parse(made->script, (wr_str){sql, size}, &made->settings.limits, &err);
    return hand_over(engine, made, status, &err, query, error);
}

void weir_query_close(weir_query *query) {
    if (!query) return;
    wr_engine_dismiss(query->engine, query);
    wr_network_destroy(query->network);
    for (uint32_t i = 0; query->feeds && i < query->plan->pushed_count; i++)
        wr_buffer_free(&query->feeds[i].kept);
    wr_buffer_free(&query->punctuations);
    wr_plan_destroy(query->plan);
    wr_extensions_close(query->extensions);
    wr_folder_close(query->folder);
    wr_folder_close(query->inspected);
    wr_input_close(query->sampled);
    if (query->script && !query->script->in_catalog) wr_script_destroy(query->script);
    wr_arena_clear(&query->arena);
    wr_pool_destroy(&query->pool);
    wr_waker_close(&query->waker);
    wr_free(&query->engine->budget, query, sizeof *query);
}

static wr_status check_unplanned(const weir_query *query, const char *what, wr_error *err) {
    if (!query->plan) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "%s cannot change once the query is planned", what);
    wr_error_hint(err, "Give it before the query is described, explained or started.");
    return WR_BAD_SCRIPT;
}

static wr_status bind_value(weir_query *query, wr_str name, const char *value, wr_error *err) {
    WR_TRY(check_unplanned(query, "a parameter", err));
    wr_str text = wr_str_of(value ? value : "");
    wr_ast_parameter binding = {.name.text = {wr_arena_text(&query->arena, name), name.size},
                                .null = !value,
                                .value = {wr_arena_text(&query->arena, text), text.size}};
    if (!binding.name.text.data || !binding.value.data ||
        !WR_ARENA_PUSH(&query->arena, &query->bindings, binding))
        return wr_error_no_memory(err);
    return WR_OK;
}

weir_status weir_query_bind(weir_query *query, const char *name, const char *value,
                            weir_error **error) {
    wr_error err;
    return wr_report(NULL, NULL, bind_value(query, wr_str_of(name), value, &err), &err, error);
}

weir_status weir_query_set(weir_query *query, const char *name, const char *value,
                           weir_error **error) {
    wr_error err;
    wr_status status = check_unplanned(query, "a setting", &err);
    if (status == WR_OK)
        status = wr_settings_set(&query->settings, name, value, &query->arena, &err);
    return wr_report(NULL, NULL, status, &err, error);
}

static wr_status set_output(weir_query *query, int fd, wr_str format, wr_error *err) {
    if (query->network)
        return WR_FAIL(err, WR_BAD_SCRIPT, "the output cannot change once the query has started");
    if (fd < 0) return WR_FAIL(err, WR_BAD_SCRIPT, "%d is not a file descriptor", fd);
    wr_format_options options = {0};
    bool known;
    if (wr_format_options_set(&options, true, WR_STR("format"), format, &query->arena, &known,
                              &(wr_suggestion){0}, err) != WR_OK) {
        return WR_FAIL(err, WR_BAD_SCRIPT,
                       "the format must be csv, tsv, jsonl, json, lines or table, not %s",
                       wr_quote(format).text);
    }
    query->output_file = fd;
    query->output_format = options;
    return WR_OK;
}

weir_status weir_query_write_to(weir_query *query, int fd, const char *format, weir_error **error) {
    wr_error err;
    return wr_report(NULL, NULL, set_output(query, fd, wr_str_of(format), &err), &err, error);
}

void weir_query_on_message(weir_query *query, weir_message_callback *callback, void *context) {
    query->on_message = callback;
    query->message_context = context;
}

weir_status weir_query_on_punctuation(weir_query *query, weir_punctuation_callback *callback,
                                      void *context, weir_error **error) {
    const weir_status status =
        weir_query_set(query, "punctuate", callback ? "true" : "false", error);
    if (status != WEIR_OK) return status;
    query->on_punctuation = callback;
    query->punctuation_context = context;
    return WEIR_OK;
}

static void notify(void *context, wr_severity severity, const char *message) {
    weir_query *query = context;
    if (!query->on_message) return;
    if (query->network) wr_network_clear_screen(query->network);
    query->on_message(query->message_context, severity == WR_NOTE ? WEIR_NOTE : WEIR_WARNING,
                      message);
}

void wr_query_apply_settings(weir_query *query) {
    query->budget.limit = query->settings.memory_limit;
    query->connect = (wr_connect_context){.system = query->system,
                                          .pool = &query->pool,
                                          .waker = &query->waker,
                                          .notify = notify,
                                          .notify_context = query,
                                          .limits = query->settings.limits,
                                          .simd = query->settings.simd,
                                          .no_stdin = !query->settings.standard_input,
                                          .only_files = query->only_files};
}

static wr_status plan(weir_query *query, wr_error *err) {
    WR_TRY(wr_script_bind(query->script, query->bindings.items, query->bindings.count, err));
    wr_query_apply_settings(query);
    WR_TRY(wr_query_inspect_state(query, err));
    query->extensions =
        wr_registry_snapshot(query->engine, &query->arena, query->settings.state_path != NULL);
    if (!query->extensions) return wr_error_no_memory(err);
    wr_plan_options options = {
        .catalog = query->stores ? query->catalog : wr_engine_catalog(query->engine),
        .stores = query->stores,
        .session = query->session,
        .extensions = query->extensions,
        .connect = &query->connect,
        .limits = query->settings.limits,
        .files = query->settings.files_path,
        .secrets = query->settings.secrets_path,
        .allow_pushed = query->settings.pushed_streams,
        .punctuates = query->settings.punctuate,
        .opened = query->sampled,
        .opened_columns = query->sampled_columns,
        .keeps_state = query->settings.state_path != NULL,
        .saved = query->inspected ? wr_folder_manifest(query->inspected) : NULL,
        .restarts = query->settings.restarts};
    return wr_plan_create(&query->script->tree, &options, &query->plan, err);
}

wr_status wr_query_plan(weir_query *query) {
    if (query->plan) return WR_OK;
    if (query->failure.status == WR_OK) query->failure.status = plan(query, &query->failure);
    return query->failure.status;
}

weir_status weir_query_describe(weir_query *query, struct ArrowSchema *schema, weir_error **error) {
    *schema = (struct ArrowSchema){0};
    if (wr_query_plan(query) != WR_OK) return wr_report_query(query, error);
    wr_error err;
    wr_status status = wr_arrow_export_schema(query->plan->select, schema, &err);
    return wr_report(NULL, NULL, status, &err, error);
}

static wr_status find_plan_format(wr_str name, wr_explain_format *format, wr_error *err) {
    static const char *const names[] = {
        [WR_EXPLAIN_TEXT] = "text", [WR_EXPLAIN_JSON] = "json", [WR_EXPLAIN_DOT] = "dot"};
    for (*format = 0; *format < WR_COUNT(names); ++*format) {
        if (wr_name_equal(name, wr_str_of(names[*format]))) return WR_OK;
    }
    wr_error_set(err, WR_BAD_SCRIPT, "%s is not a format for a plan", wr_quote(name).text);
    wr_error_hint(err, "The formats are text, json and dot.");
    return WR_BAD_SCRIPT;
}

weir_status weir_query_explain(weir_query *query, const char *format, char **text,
                               weir_error **error) {
    *text = NULL;
    wr_error err;
    wr_explain_format found;
    wr_status status = find_plan_format(wr_str_of(format), &found, &err);
    if (status != WR_OK) return wr_report(NULL, NULL, status, &err, error);
    if (wr_query_plan(query) != WR_OK) return wr_report_query(query, error);
    wr_buffer out = {0};
    wr_plan_explain(query->plan, found, &out);
    return wr_report_text(&out, text, error);
}
