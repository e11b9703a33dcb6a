// The figures in Prometheus' text format.
#include "hub/figures.h"

typedef struct {
    const wr_object *object; // NULL for the server
    int64_t values[WR_FIGURES_MAX];
} measured;

static void add_label(wr_buffer *out, const char *label, wr_str value) {
    wr_buffer_printf(out, "%s=\"", label);
    for (size_t i = 0; i < value.size; i++) {
        const char c = value.data[i];
        if (c == '\\' || c == '"' || c == '\n') wr_buffer_add_char(out, '\\');
        wr_buffer_add_char(out, c == '\n' ? 'n' : c);
    }
    wr_buffer_add_char(out, '"');
}

// A sink may have the name of a view, so the kind is a label too.
static void add_sample(wr_buffer *out, const wr_figure_set *set, size_t index,
                       const measured *row) {
    const wr_figure *figure = &set->figures[index];
    const int64_t value = row->values[index];
    if (value == WR_NO_FIGURE) return;
    wr_buffer_add_text(out, figure->metric);
    if (row->object) {
        wr_buffer_add_char(out, strchr(figure->metric, '{') ? ',' : '{');
        add_label(out, set->label, row->object->statement->name.text);
        wr_buffer_printf(out, ",kind=\"%s\"}", wr_object_kind_name(wr_object_kind_of(row->object)));
    }
    if (figure->is_seconds) {
        const uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
        wr_buffer_printf(out, " %s%" PRIu64 ".%06" PRIu64 "\n", value < 0 ? "-" : "",
                         size / WR_US_PER_SECOND, size % WR_US_PER_SECOND);
    } else {
        wr_buffer_printf(out, " %" PRId64 "\n", value);
    }
}

static void add_set(wr_buffer *out, wr_hub *hub, const wr_edition *edition,
                    const wr_figure_set *set) {
    WR_ARRAY(measured) rows = {0};
    for (size_t i = 0; i < (set->label ? edition->object_count : 1); i++) {
        measured row = {.object = set->label ? edition->objects[i] : NULL};
        if (set->measure(hub, row.object, row.values) &&
            !WR_ARRAY_PUSH(&hub->engine->budget, &rows, row))
            out->failed = true;
    }
    for (size_t index = 0; rows.count && index < set->count; index++) {
        const wr_figure *figure = &set->figures[index];
        const int size = (int)strcspn(figure->metric, "{");
        if (figure->help) {
            wr_buffer_printf(out, "# HELP %.*s %s\n", size, figure->metric, figure->help);
            wr_buffer_printf(out, "# TYPE %.*s %s\n", size, figure->metric,
                             strstr(figure->metric, "_total") ? "counter" : "gauge");
        }
        for (size_t i = 0; i < rows.count; i++) add_sample(out, set, index, &rows.items[i]);
    }
    WR_ARRAY_FREE(&hub->engine->budget, &rows);
}

weir_status weir_metrics(weir_engine *engine, char **text, weir_error **error) {
    wr_buffer out = {0};
    if (engine->hub) {
        wr_edition *edition = wr_hub_edition(engine->hub);
        add_set(&out, engine->hub, edition, &wr_server_figures);
        add_set(&out, engine->hub, edition, &wr_storage_figures);
        add_set(&out, engine->hub, edition, &wr_query_figures);
        wr_edition_release(edition);
    }
    return wr_report_text(&out, text, error);
}
