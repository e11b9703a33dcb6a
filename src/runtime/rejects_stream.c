// The stream weir.rejects. Its rows are read a round after they are refused, so a checkpoint holds
// those that are still on their way.
#include "runtime/rejects.h"

void wr_rejects_attach(wr_source *source) {
    if (!source->input || !source->input->options.takes_rejects) return;
    const wr_saved_node *saved = source->node->plan.saved;
    wr_rejects *rejects = &source->network->rejects;
    rejects->stream = source;
    rejects->unread.budget = wr_network_budget(source->network);
    rejects->rows_before_unread = saved ? saved->counts.rows_in : 0;
    source->node->reads_rejects = true;
}

static void forget_read_lines(wr_rejects *rejects) {
    wr_buffer *lines = &rejects->unread;
    size_t read = 0;
    for (; rejects->rows_before_unread < rejects->stream->rows_in && read < lines->size;
         rejects->rows_before_unread++) {
        const char *end = memchr(lines->data + read, '\n', lines->size - read);
        read = end ? (size_t)(end + 1 - lines->data) : lines->size;
    }
    lines->size -= read;
    if (read) memmove(lines->data, lines->data + read, lines->size);
}

wr_status wr_rejects_stream(wr_rejects *rejects, wr_str lines, wr_error *err) {
    if (!lines.size) return WR_OK;
    if (rejects->stream->network->config.folder) {
        forget_read_lines(rejects);
        wr_buffer_add(&rejects->unread, lines);
        if (rejects->unread.failed) return wr_error_no_memory(err);
    }
    return wr_input_push_text(rejects->stream->input, lines, err);
}

wr_str wr_rejects_unread(wr_rejects *rejects) {
    if (!rejects->stream || !rejects->stream->node->live) return WR_STR("");
    forget_read_lines(rejects);
    return wr_buffer_str(&rejects->unread);
}

void wr_rejects_end_stream_if_last(wr_network *network) {
    const wr_source *stream = network->rejects.stream;
    if (!stream || !stream->node->live) return;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_node *node = network->nodes.items[i];
        if (node->live && !node->reads_rejects) return;
    }
    wr_input_push_end(stream->input);
}
