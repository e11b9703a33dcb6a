// The network for people and for programs: each node, then the worst of their state bounds.
#include "plan/resume.h"
#include "json/json.h"

#include <stdio.h>

static const char order_varies[] =
    "does not repeat, as no watermark orders the rows of its partitions";

static const char *verdict_on(const wr_lowered *network) {
    wr_state_bound worst = WR_BOUNDED;
    for (size_t i = 0; i < network->steps.count; i++)
        worst = WR_MAX(worst, network->steps.items[i].state.bound);
    return wr_state_bound_name(worst);
}

static bool is_control(unsigned char c) {
    return c < ' ' || c == 0x7F;
}

// ---- Saved state

typedef struct {
    char text[64];
} phrase;

static size_t count_losses(const wr_edits *edits) {
    return edits ? edits->losses.count + edits->files.count : 0;
}

static const wr_loss *loss_at(const wr_edits *edits, size_t at) {
    const size_t count = edits->losses.count;
    return at < count ? &edits->losses.items[at] : &edits->files.items[at - count];
}

static bool needs_reset(const wr_edits *edits) {
    return edits && (count_losses(edits) || edits->unanswered);
}

// Empty for a step that saves nothing.
static phrase say_fate(const wr_node_plan *node, const wr_step *step) {
    phrase said = {""};
    const wr_saved_node *saved = node->saved;
    if (step->memo && !saved) snprintf(said.text, sizeof said.text, "new");
    if (step->memo && saved)
        snprintf(said.text, sizeof said.text, "kept (%s%s)",
                 wr_size_name(wr_saved_size(saved)).text, saved->ended ? ", finished" : "");
    return said;
}

// ---- Text

// Names and literals come from scripts and files, and must not break a line or drive a terminal.
static void add_safely(wr_buffer *out, wr_str text) {
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char c = (unsigned char)text.data[i];
        if (is_control(c)) {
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

static void add_paragraph(wr_buffer *out, size_t at, const wr_node_plan *node,
                          const wr_step *step) {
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
    add_fact(out, "saved state: ", say_fate(node, step).text);

    const wr_state_report *state = &step->state;
    if (state->order_varies) add_fact(out, "order: ", order_varies);
    if (!state->holds) return;
    wr_buffer_printf(out, "     holds: %s (%s)\n", state->holds, wr_state_bound_name(state->bound));
    add_fact(out, "freed by: ", state->freed_by);
    add_fact(out, "to bound it: ", state->would_bound);
}

static void add_losses(wr_buffer *out, const wr_edits *edits) {
    for (size_t i = 0; i < count_losses(edits); i++) {
        const wr_loss *loss = loss_at(edits, i);
        wr_buffer_add_text(out, "discarded: ");
        add_safely(out, wr_str_of(loss->saved->name));
        wr_buffer_printf(out, " (%s)\n", wr_size_name(loss->bytes).text);
        add_fact(out, "held: ", loss->holds);
        add_fact(out, "because ", loss->reason);
    }
    if (needs_reset(edits)) wr_buffer_add_text(out, "a run needs --reset-changed\n");
    add_fact(out, "input has ended for: ", edits->unanswered);
}

static void explain_as_text(const wr_lowered *network, const wr_edits *edits, wr_buffer *out) {
    for (size_t i = 0; i < network->nodes.count; i++)
        add_paragraph(out, i, &network->nodes.items[i], &network->steps.items[i]);
    if (edits) add_losses(out, edits);
    wr_buffer_printf(out, "state: %s\n", verdict_on(network));
}

// ---- JSON

static void add_member(wr_buffer *out, const char *name, const char *text) {
    wr_buffer_printf(out, ", \"%s\": ", name);
    if (text && *text) {
        wr_json_quote(out, wr_str_of(text));
    } else {
        wr_buffer_add_text(out, "null");
    }
}

static void add_json_columns(wr_buffer *out, wr_schema schema, const bool *watermarked) {
    wr_buffer_add_text(out, ", \"columns\": [");
    for (uint32_t i = 0; i < schema.count; i++) {
        wr_buffer_add_text(out, i ? ", {\"name\": " : "{\"name\": ");
        wr_json_quote(out, schema.fields[i].name);
        add_member(out, "type", wr_type_name(schema.fields[i].type).text);
        wr_buffer_printf(out, ", \"watermark\": %s}",
                         watermarked && watermarked[i] ? "true" : "false");
    }
    wr_buffer_add_char(out, ']');
}

static void add_object(wr_buffer *out, const wr_lowered *network, size_t at) {
    static const char *const kinds[] = {
        [WR_NODE_SOURCE] = "source", [WR_NODE_OP] = "operator", [WR_NODE_SINK] = "sink"};
    const wr_node_plan *nodes = network->nodes.items, *node = &nodes[at];
    const wr_step *step = &network->steps.items[at];
    wr_buffer_printf(out, "{\"id\": \"%016" PRIx64 "\"", node->id);
    add_member(out, "name", node->name);
    add_member(out, "kind", kinds[node->kind]);
    wr_buffer_add_text(out, ", \"inputs\": [");
    for (uint32_t i = 0; i < node->input_count; i++)
        wr_buffer_printf(out, "%s\"%016" PRIx64 "\"", i ? ", " : "", nodes[node->inputs[i]].id);
    wr_buffer_add_char(out, ']');
    add_member(out, "definition", step->definition);
    add_json_columns(out, node->schema, step->columns.count ? step->watermarked : NULL);
    wr_buffer_printf(out, ", \"order_repeats\": %s", step->state.order_varies ? "false" : "true");
    add_member(out, "state", wr_state_bound_name(step->state.bound));
    add_member(out, "holds", step->state.holds);
    add_member(out, "freed_by", step->state.freed_by);
    add_member(out, "would_bound", step->state.would_bound);
    if (step->memo) add_member(out, "saved", node->saved ? "kept" : "new");
    if (step->memo && node->saved)
        wr_buffer_printf(out, ", \"saved_bytes\": %" PRIu64, wr_saved_size(node->saved));
    wr_buffer_add_char(out, '}');
}

static void add_json_losses(wr_buffer *out, const wr_edits *edits) {
    wr_buffer_add_text(out, ",\n  \"discarded\": [");
    for (size_t i = 0; i < count_losses(edits); i++) {
        const wr_loss *loss = loss_at(edits, i);
        const wr_saved_node *saved = loss->saved;
        wr_buffer_printf(out, "%s\n    {\"id\": \"%016" PRIx64 "\"", i ? "," : "", saved->id);
        add_member(out, "name", saved->name);
        add_member(out, "holds", loss->holds);
        add_member(out, "reason", loss->reason);
        wr_buffer_printf(out, ", \"saved_bytes\": %" PRIu64 "}", loss->bytes);
    }
    wr_buffer_printf(out, "%s],\n  \"needs_reset\": %s", count_losses(edits) ? "\n  " : "",
                     needs_reset(edits) ? "true" : "false");
}

static void explain_as_json(const wr_lowered *network, const wr_edits *edits, wr_buffer *out) {
    wr_buffer_add_text(out, "{\n  \"operators\": [");
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_buffer_add_text(out, i ? ",\n    " : "\n    ");
        add_object(out, network, i);
    }
    wr_buffer_add_text(out, "\n  ]");
    if (edits) add_json_losses(out, edits);
    wr_buffer_printf(out, ",\n  \"state\": \"%s\"\n}\n", verdict_on(network));
}

// ---- Graphviz

enum { LABEL_WIDTH = 48, LABEL_BYTES_MAX = 480 };

// Appends left-aligned lines to a quoted label. Graphviz reads backslashes and entities there.
static void add_label_lines(wr_buffer *out, const char *label, const char *text) {
    if (!text || !*text) return;
    wr_buffer_add_text(out, label);
    size_t width = strlen(label);
    for (const char *at = text; *at; at++, width++) {
        const unsigned char c = (unsigned char)*at;
        if (at - text >= LABEL_BYTES_MAX && (c & 0xC0) != 0x80) {
            wr_buffer_add_text(out, "...");
            break;
        }
        if (c == ' ' && width >= LABEL_WIDTH) {
            wr_buffer_add_text(out, "\\l  ");
            width = 0;
        } else if (is_control(c)) {
            wr_buffer_printf(out, "\\\\x%02X", c);
        } else if (c == '&') {
            wr_buffer_add_text(out, "&amp;");
        } else {
            wr_buffer_printf(out, "%s%c", c == '"' || c == '\\' ? "\\" : "", c);
        }
    }
    wr_buffer_add_text(out, "\\l");
}

static void add_box(wr_buffer *out, size_t at, const wr_node_plan *node, const wr_step *step) {
    static const char *const fills[] = {
        [WR_BOUNDED] = "#d9f0d3", [WR_BOUNDED_PER_KEY] = "#fee8b0", [WR_UNBOUNDED] = "#f9c6c0"};
    const wr_state_report *state = &step->state;
    wr_buffer_printf(out, "  n%zu [label=\"", at + 1);
    add_label_lines(out, "", node->name);
    add_label_lines(out, "", step->definition);
    add_label_lines(out, "watermarks: ", step->watermarks);
    add_label_lines(out, "saved state: ", say_fate(node, step).text);
    if (state->holds) {
        add_label_lines(out, "holds: ", state->holds);
        add_label_lines(out, "freed by: ", state->freed_by);
        add_label_lines(out, "state: ", wr_state_bound_name(state->bound));
        add_label_lines(out, "to bound it: ", state->would_bound);
        wr_buffer_printf(out, "\", style=filled, fillcolor=\"%s", fills[state->bound]);
    }
    wr_buffer_add_text(out, node->kind == WR_NODE_OP ? "\"];\n" : "\", style=rounded];\n");
    for (uint32_t i = 0; i < node->input_count; i++)
        wr_buffer_printf(out, "  n%" PRIu32 " -> n%zu;\n", node->inputs[i] + 1, at + 1);
}

static void add_lost_box(wr_buffer *out, size_t at, const wr_loss *loss) {
    wr_buffer_printf(out, "  d%zu [label=\"", at + 1);
    add_label_lines(out, "discarded: ", loss->saved->name);
    add_label_lines(out, "held: ", loss->holds);
    add_label_lines(out, "because ", loss->reason);
    wr_buffer_add_text(out, "\", style=dashed];\n");
}

static void explain_as_dot(const wr_lowered *network, const wr_edits *edits, wr_buffer *out) {
    wr_buffer_printf(out,
                     "digraph plan {\n  label=\"state: %s%s\";\n"
                     "  node [shape=box, fontname=\"sans-serif\", fontsize=10];\n",
                     verdict_on(network),
                     needs_reset(edits) ? "; a run needs --reset-changed" : "");
    for (size_t i = 0; i < network->nodes.count; i++)
        add_box(out, i, &network->nodes.items[i], &network->steps.items[i]);
    for (size_t i = 0; i < count_losses(edits); i++) add_lost_box(out, i, loss_at(edits, i));
    wr_buffer_add_text(out, "}\n");
}

void wr_explain(const wr_lowered *network, const wr_edits *edits, wr_explain_format format,
                wr_buffer *out) {
    switch (format) {
    case WR_EXPLAIN_TEXT: explain_as_text(network, edits, out); break;
    case WR_EXPLAIN_JSON: explain_as_json(network, edits, out); break;
    case WR_EXPLAIN_DOT: explain_as_dot(network, edits, out); break;
    }
}
