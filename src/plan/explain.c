// The network as text: a numbered paragraph for each node, then the worst of their state bounds.
#include "plan/lower.h"

// Names and literals come from scripts and files, and must not break a line or drive a terminal.
static void add_safely(wr_buffer *out, wr_str text) {
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c == 0x7F) {
            wr_buffer_printf(out, "\\x%02X", c);
        } else {
            wr_buffer_add_char(out, (char)c);
        }
    }
}

static void add_fact(wr_buffer *out, const char *label, const char *text) {
    if (!text || !*text) return;
    wr_buffer_printf(out, "     %s", label);
    add_safely(out, wr_str_of(text));
    wr_buffer_add_char(out, '\n');
}

static void explain_node(wr_buffer *out, size_t at, const wr_node_plan *node, const wr_step *step) {
    wr_buffer_printf(out, "%3zu  ", at + 1);
    add_safely(out, wr_str_of(node->name));
    for (uint32_t i = 0; i < node->input_count; i++)
        wr_buffer_printf(out, "%s%" PRIu32, i ? ", " : " <- ", node->inputs[i] + 1);
    wr_buffer_add_char(out, '\n');

    add_fact(out, "", step->definition);
    wr_buffer_add_text(out, node->schema.count ? "     columns: " : "     columns: none");
    for (uint32_t i = 0; i < node->schema.count; i++) {
        if (i) wr_buffer_add_text(out, ", ");
        add_safely(out, node->schema.fields[i].name);
    }
    wr_buffer_add_char(out, '\n');
    add_fact(out, "watermarks: ", step->watermarks);

    const wr_state_report *state = &step->state;
    if (state->order_varies)
        add_fact(out,
                 "order: ", "does not repeat, as no watermark orders the rows of its partitions");
    if (!state->holds) return;
    wr_buffer_printf(out, "     holds: %s (%s)\n", state->holds, wr_state_bound_name(state->bound));
    add_fact(out, "freed by: ", state->freed_by);
    add_fact(out, "to bound it: ", state->would_bound);
}

void wr_explain_text(const wr_lowered *network, wr_buffer *out) {
    wr_state_bound worst = WR_BOUNDED;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_step *step = &network->steps.items[i];
        explain_node(out, i, &network->nodes.items[i], step);
        worst = WR_MAX(worst, step->state.bound);
    }
    wr_buffer_printf(out, "state: %s\n", wr_state_bound_name(worst));
}
