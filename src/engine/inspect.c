// The catalog, and a query's columns and statistics, as JSON.
#include "engine/engine.h"
#include "expr/extension_parts.h"
#include "json/json.h"

static void add_column(wr_buffer *out, size_t index, wr_str name, wr_type type) {
    wr_buffer_printf(out, "%s{\"name\": ", index ? ", " : "");
    wr_json_quote(out, name);
    if (type.kind != WR_NULL) wr_buffer_printf(out, ", \"type\": \"%s\"", wr_type_name(type).text);
    wr_buffer_add_char(out, '}');
}

static void add_columns(wr_buffer *out, const wr_ast_statement *statement) {
    wr_buffer_printf(out, ", \"%s\": [",
                     statement->kind == WR_AST_FUNCTION ? "arguments" : "columns");
    for (size_t i = 0; i < statement->columns.count; i++) {
        const wr_ast_column *column = &statement->columns.items[i];
        add_column(out, i, column->name.text, column->type);
    }
    wr_buffer_add_char(out, ']');
}

static void add_definition(wr_buffer *out, const wr_ast_statement *statement) {
    wr_buffer_add_text(out, "{\"name\": ");
    wr_json_quote(out, statement->name.text);
    wr_buffer_printf(out, ", \"kind\": \"%s\"", wr_catalog_kind_name(statement->kind));
    if (statement->kind != WR_AST_VIEW) add_columns(out, statement);
    wr_buffer_add_text(out, ", \"sql\": ");
    wr_json_quote(out, statement->at);
    wr_buffer_add_char(out, '}');
}

// Its names and types need no escapes.
static void add_extension(wr_buffer *out, const wr_extension *extension) {
    const char *name = extension->function.names;
    const bool is_source = extension->kind == WR_EXTENSION_SOURCE;
    wr_buffer_printf(out, "{\"name\": \"%s\", \"kind\": \"extension %s\", \"version\": ", name,
                     wr_extension_kind_name(extension->kind));
    wr_json_quote(out, wr_str_of(extension->version));
    wr_buffer_printf(out, ", \"signature\": \"%s(", name);
    for (uint32_t i = 0; i < extension->arguments.count; i++) {
        const wr_field *argument = &extension->arguments.fields[i];
        wr_buffer_add_text(out, i ? ", " : "");
        wr_buffer_add(out,
                      is_source ? argument->name : wr_str_of(wr_type_name(argument->type).text));
    }
    wr_buffer_add_char(out, ')');
    if (!is_source) wr_buffer_printf(out, " -> %s", wr_type_name(extension->result).text);
    wr_buffer_add_text(out, "\"}");
}

weir_status weir_catalog(weir_engine *engine, char **json, weir_error **error) {
    WR_ARRAY(const wr_ast_statement *) newest_first = {0};
    wr_buffer out = {0};
    for (const wr_definition *entry = wr_engine_catalog(engine).newest; entry && !out.failed;
         entry = entry->before.newest) {
        if (entry->statement->kind != WR_AST_SET)
            out.failed = !WR_ARRAY_PUSH(&engine->budget, &newest_first, entry->statement);
    }

    wr_buffer_add_char(&out, '[');
    pthread_mutex_lock(&engine->lock);
    const wr_registry *registry = &engine->registry;
    for (size_t i = 0; i < registry->extensions.count; i++) {
        wr_buffer_add_text(&out, "\n  ");
        add_extension(&out, registry->extensions.items[i]);
        wr_buffer_add_char(&out,
                           i + 1 < registry->extensions.count || newest_first.count ? ',' : '\n');
    }
    pthread_mutex_unlock(&engine->lock);
    for (size_t i = newest_first.count; i-- > 0;) {
        wr_buffer_add_text(&out, "\n  ");
        add_definition(&out, newest_first.items[i]);
        wr_buffer_add_char(&out, i ? ',' : '\n');
    }
    wr_buffer_add_text(&out, "]\n");
    WR_ARRAY_FREE(&engine->budget, &newest_first);
    return wr_report_text(&out, json, error);
}

weir_status weir_query_columns(weir_query *query, char **json, weir_error **error) {
    *json = NULL;
    if (wr_query_plan(query) != WR_OK) return wr_report_query(query, error);
    const wr_schema select = query->plan->select;
    wr_buffer out = {0};
    wr_buffer_add_char(&out, '[');
    for (uint32_t i = 0; i < select.count; i++)
        add_column(&out, i, select.fields[i].name, select.fields[i].type);
    wr_buffer_add_text(&out, "]\n");
    return wr_report_text(&out, json, error);
}

static void add_counts(wr_buffer *out, wr_counts counts, const char *space) {
    wr_buffer_printf(out, "\"rows_in\": %" PRIu64 ",%s\"rows_out\": %" PRIu64 ",%s\"rejected\": {",
                     counts.rows_in, space, counts.rows_out, space);
    for (wr_reason reason = 0; reason < WR_REASON_COUNT; reason++) {
        wr_buffer_printf(out, "%s\"%s\": %" PRIu64, reason ? ", " : "", wr_reason_name(reason),
                         counts.rejected[reason]);
    }
    wr_buffer_printf(out, "},%s\"evicted\": %" PRIu64, space, counts.evicted);
    wr_buffer_printf(out, ",%s\"peak_state_bytes\": %" PRIu64, space, counts.peak_state_bytes);
}

static void add_operator(wr_buffer *out, const weir_query *query, uint32_t index) {
    const wr_node_plan *nodes = query->plan->network.nodes, *node = &nodes[index];
    wr_buffer_printf(out, "{\"id\": \"%016" PRIx64 "\", \"name\": ", node->id);
    wr_json_quote(out, wr_str_of(node->name));
    wr_buffer_add_text(out, ", \"inputs\": [");
    for (uint32_t i = 0; i < node->input_count; i++)
        wr_buffer_printf(out, "%s\"%016" PRIx64 "\"", i ? ", " : "", nodes[node->inputs[i]].id);
    wr_buffer_add_text(out, "], ");
    add_counts(out, wr_network_node_counts(query->network, index), " ");
    wr_buffer_add_char(out, '}');
}

static void add_checkpoints(wr_buffer *out, wr_folder_counts counts) {
    wr_buffer_printf(out,
                     ",\n  \"checkpoints\": {\"count\": %" PRIu64 ", \"last_bytes\": %" PRIu64
                     ", \"written_bytes\": %" PRIu64 ", \"state_bytes\": %" PRIu64 "}",
                     counts.checkpoints, counts.last_bytes, counts.written_bytes,
                     counts.live_bytes);
}

weir_status weir_query_stats(weir_query *query, char **json, weir_error **error) {
    wr_buffer out = {0};
    wr_buffer_add_text(&out, "{\n  ");
    add_counts(&out, query->network ? wr_network_counts(query->network) : (wr_counts){0}, "\n  ");
    if (query->folder) add_checkpoints(&out, wr_folder_counts_of(query->folder));
    wr_buffer_add_text(&out, ",\n  \"operators\": [");
    uint32_t count = query->network ? query->plan->network.node_count : 0;
    for (uint32_t i = 0; i < count; i++) {
        wr_buffer_add_text(&out, "\n    ");
        add_operator(&out, query, i);
        wr_buffer_add_text(&out, i + 1 < count ? "," : "\n  ");
    }
    wr_buffer_add_text(&out, "]\n}\n");
    return wr_report_text(&out, json, error);
}

void weir_query_counts(weir_query *query, uint64_t *rows_in, uint64_t *rows_out) {
    const wr_counts counts = query->network ? wr_network_counts(query->network) : (wr_counts){0};
    *rows_in = counts.rows_in;
    *rows_out = counts.rows_out;
}

void weir_query_progress(weir_query *query, uint64_t *bytes_read, uint64_t *bytes_total) {
    *bytes_read = *bytes_total = 0;
    if (query->network) wr_network_progress(query->network, bytes_read, bytes_total);
}
