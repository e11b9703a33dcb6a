// The definitions as boxes and arrows, and inside each standing query, its operators.
#include "hub/figures.h"
#include "json/json.h"

static void add_uses(wr_buffer *out, const wr_edition *edition, const wr_object *object) {
    const char *separator = "";
    wr_buffer_add_text(out, ", \"inputs\": [");
    for (size_t i = 0; i < object->uses.count; i++) {
        const wr_object_name *name = &object->uses.items[i];
        const wr_object *input = wr_edition_find(edition, name->space, name->name);
        if (!input) continue;
        wr_buffer_printf(out, "%s%" PRIu64, separator, input->id);
        separator = ", ";
    }
    wr_buffer_add_char(out, ']');
}

static void add_job(wr_buffer *out, const wr_object *object) {
    const wr_job_figures job = wr_standing_figures(object);
    wr_buffer_printf(out, ", \"state\": \"%s\"", wr_job_state_name(job.state));
    if (job.state == WR_JOB_FAILED) {
        wr_buffer_add_text(out, ", \"error\": ");
        wr_json_quote(out, wr_str_of(job.failure.message));
    }
    if (!object->job) return;
    wr_buffer_add_text(out, ", \"plan\": ");
    wr_job_write_plan(object, out);
    wr_buffer_add_text(out, ", \"stats\": ");
    wr_job_write_stats(object, out);
}

static void add_object(wr_buffer *out, const wr_edition *edition, const wr_object *object) {
    wr_buffer_printf(out, "{\"id\": %" PRIu64 ", \"kind\": \"%s\", \"name\": ", object->id,
                     wr_object_kind_name(wr_object_kind_of(object)));
    wr_json_quote(out, object->statement->name.text);
    add_uses(out, edition, object);
    if (object->job || object->fault) add_job(out, object);
    wr_buffer_add_char(out, '}');
}

weir_status weir_network(weir_engine *engine, char **json, weir_error **error) {
    wr_buffer out = {0};
    wr_edition *edition = engine->hub ? wr_hub_edition(engine->hub) : NULL;
    wr_buffer_add_text(&out, "{\"objects\": [");
    for (size_t i = 0; edition && i < edition->object_count; i++) {
        wr_buffer_add_text(&out, i ? ",\n" : "\n");
        add_object(&out, edition, edition->objects[i]);
    }
    wr_buffer_add_text(&out, "]}\n");
    wr_edition_release(edition);
    return wr_report_text(&out, json, error);
}
