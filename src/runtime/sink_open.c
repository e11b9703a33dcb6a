// A sink up to its first row: its format, its file, and its header.
#include "runtime/output_state.h"
#include "runtime/sink.h"

static const wr_connect_options *options_of(const wr_node *node) {
    return ((const wr_sink_spec *)node->plan.spec)->options;
}

// NULL for the query's own output.
static const char *path_of(const wr_node *node) {
    const wr_connect_options *options = options_of(node);
    return options && strcmp(options->path, "-") != 0 ? options->path : NULL;
}

// A terminal gets a table only if the sink's options leave that possible.
static void follow_query_format(const wr_network *network, const wr_node *node,
                                wr_format_options *format) {
    const wr_format_options *usual = &network->config.output_format;
    if (format->format != WR_FORMAT_UNKNOWN) return;
    format->format = usual->format;
    if (!format->delimiter) format->delimiter = usual->delimiter;
    wr_error err;
    if (usual->format == WR_FORMAT_TABLE &&
        wr_writer_check_options(format, node->plan.schema, &err) != WR_OK)
        format->format = WR_FORMAT_CSV;
}

static wr_status make_header(wr_sink *sink, wr_error *err) {
    if (sink->format.excel && (!sink->encoder || wr_encoder_takes_bom(sink->encoder)))
        wr_buffer_add(&sink->text, WR_BOM);
    wr_writer_header(sink->writer, &sink->text);
    sink->separator_to_drop = wr_writer_separator_size(sink->writer);
    return sink->text.failed ? wr_error_no_memory(err) : WR_OK;
}

// Values are checked as they come. This is the rest of what a sink writes.
static wr_status check_encoding(wr_sink *sink, wr_schema schema, wr_error *err) {
    const wr_format format = sink->format.format;
    WR_TRY(wr_encoder_check(sink->encoder, wr_buffer_str(&sink->text), err));
    WR_TRY(wr_encoder_check(sink->encoder, sink->format.null, err));
    WR_TRY(wr_encoder_check(sink->encoder, sink->format.time_pattern, err));
    if (format != WR_FORMAT_JSONL && format != WR_FORMAT_JSON) return WR_OK;
    for (uint32_t i = 0; i < schema.count; i++)
        WR_TRY(wr_encoder_check(sink->encoder, schema.fields[i].name, err));
    return WR_OK;
}

static wr_status set_up_format(wr_network *network, wr_node *node, wr_error *err) {
    const wr_schema schema = node->plan.schema;
    wr_sink *sink = node->sink;
    if (options_of(node)) sink->format = options_of(node)->format;
    if (path_of(node)) {
        WR_TRY(wr_format_options_from_path(&sink->format, path_of(node), err));
    } else {
        follow_query_format(network, node, &sink->format);
    }
    sink->format.punctuate = sink->punctuation.watermarked != NULL;
    WR_TRY(wr_writer_check_options(&sink->format, schema, err));
    if (sink->format.format == WR_FORMAT_TABLE) {
        if (!path_of(node) && wr_live_sink_applies(network, node))
            return wr_live_sink_create(network, node, err);
        const wr_table_style style =
            path_of(node) ? (wr_table_style){0} : network->config.table_style;
        sink->table = wr_terminal_table_create(schema, style, wr_network_budget(network));
        return sink->table ? WR_OK : wr_error_no_memory(err);
    }
    sink->writer = wr_writer_create(&sink->format, schema, &network->arena);
    if (!sink->writer) return wr_error_no_memory(err);
    WR_TRY(wr_encoder_create(sink->format.encoding, &network->arena, &sink->encoder, err));
    WR_TRY(make_header(sink, err));
    if (!sink->encoder || check_encoding(sink, schema, err) == WR_OK) return WR_OK;
    wr_error_hint(err, "It is in a column's name or in an option. Change that, or write UTF-8.");
    return err->status = WR_BAD_SCRIPT;
}

wr_status wr_sink_create(wr_network *network, wr_node *node, wr_error *err) {
    wr_sink *sink = WR_NEW(&network->arena, wr_sink, 1);
    if (sink) sink->queues = WR_NEW(&network->arena, wr_piece_queue, wr_sink_lanes(network));
    if (!sink || !sink->queues) return wr_error_no_memory(err);
    sink->text.budget = wr_network_budget(network);
    node->sink = sink;
    if (!wr_sink_punctuation_open(network, node)) return wr_error_no_memory(err);
    if (!path_of(node) && network->config.output_file < 0) {
        if (!options_of(node)) return WR_OK;
        wr_error_set(err, WR_BAD_SCRIPT,
                     "a sink has the path '-', and the query has no output file");
        wr_error_hint(err, "Give it one with weir_query_write_to().");
        return WR_BAD_SCRIPT;
    }
    const wr_status status = set_up_format(network, node, err);
    if (status == WR_BAD_SCRIPT && options_of(node)) wr_error_where(err, "%s", node->plan.name);
    return status;
}

wr_status wr_sink_open(wr_network *network, wr_node *node, wr_error *err) {
    wr_sink *sink = node->sink;
    if (path_of(node))
        return wr_kept_file_open(network, node, path_of(node), sink->format.compression, err);
    if (network->config.output_file < 0) return WR_OK;
    return wr_output_borrow(&sink->output, network->system, network->config.output_file,
                            &network->arena, err);
}

bool wr_sink_go_on(wr_sink *sink, wr_str widths) {
    sink->text.size = sink->separator_to_drop = 0;
    sink->has_text = sink->has_rows = true;
    if (sink->encoder) wr_encoder_go_on(sink->encoder);
    wr_cursor in = wr_cursor_of(widths);
    if (sink->table) wr_terminal_table_restore(sink->table, &in);
    return wr_cursor_is_done(&in);
}
