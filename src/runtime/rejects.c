#include "runtime/rejects.h"

#include "data/print.h"
#include "format/punctuation_lines.h"
#include "json/json.h"

const char *wr_reason_name(wr_reason reason) {
    static const char *const names[WR_REASON_COUNT] = {"late", "no_time", "future", "malformed",
                                                       "error"};
    return names[reason];
}

wr_time_label wr_time_name(wr_type type, int64_t time) {
    static_assert(sizeof(wr_time_label) > WR_PRINT_MAX, "room for any value");
    wr_time_label label;
    char *end = type.kind == WR_TIMESTAMP ? wr_print_timestamp(label.text, time)
                : type.kind == WR_DATE    ? wr_print_date(label.text, time)
                                          : wr_print_bigint(label.text, time);
    *end = '\0';
    return label;
}

typedef struct {
    wr_refusal refusal;
    wr_node *node;
    const wr_origin *origin; // or NULL
    uint32_t origin_row;
    uint64_t line; // 0 without an origin
    wr_str column; // whose value is at fault, if one is
    const char *hint;
    uint32_t mark; // that a late row is behind, or WR_NONE
} reject;

static void add_columns(wr_buffer *out, const wr_batch *batch, wr_schema schema, uint32_t row) {
    const char *separator = "";
    wr_buffer_add_char(out, '{');
    for (uint32_t column = 0; column < schema.count; column++) {
        const wr_field *field = &schema.fields[column];
        if (field->type.kind == WR_BYTES || (field->name.size && field->name.data[0] == '$'))
            continue; // the plan's own
        wr_value value = wr_vector_get(&batch->columns[column], row);
        wr_buffer_add_text(out, separator);
        wr_json_quote(out, field->name);
        wr_buffer_add_char(out, ':');
        wr_print_json(out, &value);
        separator = ",";
    }
    wr_buffer_add_char(out, '}');
}

static const char *name_of(const wr_origin *origin) {
    return origin->segment ? origin->segment->part->name : wr_partition_name(origin->partition);
}

// The order of weir.rejects depends on how the input was cut into batches, so a place in it would
// mean nothing.
static bool has_line(const reject *refused) {
    return refused->origin && !refused->origin->partition->source->node->reads_rejects;
}

static wr_str record_of(const reject *refused) {
    const uint32_t *starts = refused->origin->starts + refused->origin_row;
    return wr_layout_row_alone(refused->origin->segment->shared->layout,
                               (wr_str){refused->origin->text + starts[0], starts[1] - starts[0]});
}

static void add_row(wr_buffer *out, const reject *refused) {
    const wr_origin *origin = refused->origin;
    if (origin && origin->text) {
        wr_layout_record_json(origin->segment->shared->layout, record_of(refused), out);
    } else if (origin && origin->marks->whole) {
        add_columns(out, origin->marks->whole, origin->partition->source->spec->stored,
                    refused->origin_row);
    } else {
        add_columns(out, refused->refusal.batch, refused->refusal.schema, refused->refusal.row);
    }
}

// No slack would have kept a row that is late for any other reason.
static bool is_behind_stamp(const reject *refused) {
    return refused->refusal.reason == WR_REASON_LATE && !refused->refusal.detail;
}

// The watermark that a late row is behind: the one whose stamps it shows, or else the first.
static uint32_t find_mark(const reject *refused) {
    const wr_source *source = refused->origin->partition->source;
    const wr_marks *marks = refused->origin->marks;
    const int64_t *stamps = refused->refusal.batch->columns[refused->refusal.time_column].stamps;
    uint32_t found = WR_NONE;
    for (uint32_t i = source->all_mark_count; i--;) {
        const wr_vector *time = &marks->batch->columns[source->marks[i].column];
        const int64_t *watermarks = marks->trails[i].watermarks;
        if (watermarks == stamps) return i;
        if (wr_vector_has(time, refused->origin_row) &&
            time->i64[refused->origin_row] < watermarks[refused->origin_row])
            found = i;
    }
    return found;
}

static void word_lateness(const reject *refused, wr_error *out) {
    const wr_vector *time = &refused->refusal.batch->columns[refused->refusal.time_column];
    int64_t value = time->i64[refused->refusal.row], watermark = time->stamps[refused->refusal.row];
    wr_str name = refused->refusal.schema.fields[refused->refusal.time_column].name;
    if (refused->mark != WR_NONE) {
        const wr_source *source = refused->origin->partition->source;
        const wr_marks *marks = refused->origin->marks;
        time = &marks->batch->columns[source->marks[refused->mark].column];
        value = time->i64[refused->origin_row];
        watermark = marks->trails[refused->mark].watermarks[refused->origin_row];
        name = source->node->plan.schema.fields[source->marks[refused->mark].column].name;
    }
    if (watermark == wr_watermark_past_all(time->type.kind)) {
        wr_error_set(out, WR_BAD_ROW, "%s is %s, and no more times were to come",
                     wr_quote(name).text, wr_time_name(time->type, value).text);
        return;
    }
    wr_error_set(out, WR_BAD_ROW, "%s is %s, and the watermark was already at %s",
                 wr_quote(name).text, wr_time_name(time->type, value).text,
                 wr_time_name(time->type, watermark).text);
}

static void word(const reject *refused, wr_error *out) {
    if (is_behind_stamp(refused)) {
        word_lateness(refused, out);
    } else {
        wr_error_set(out, WR_BAD_ROW, "%s", refused->refusal.detail);
    }
}

static void describe(wr_task *task, const reject *refused, wr_error *out) {
    word(refused, out);
    if (refused->hint) wr_error_hint(out, "%s", refused->hint);
    wr_buffer place = {.budget = wr_network_budget(task->network)}, row = place;
    if (refused->origin) {
        wr_buffer_add_text(&place, wr_quote(wr_str_of(name_of(refused->origin))).text);
    } else {
        wr_buffer_add_text(&place, refused->node->plan.name);
    }
    if (has_line(refused))
        wr_buffer_printf(&place, ", %s %" PRIu64, refused->origin->text ? "line" : "row",
                         refused->line);
    if (refused->column.size)
        wr_buffer_printf(&place, ", column %s", wr_quote(refused->column).text);
    // A fault in reading quotes its value. One in computing does not, so the row is shown.
    if (refused->refusal.reason == WR_REASON_ERROR) {
        const bool is_text = refused->origin && refused->origin->text;
        if (!is_text) add_row(&row, refused);
        wr_str shown = is_text ? wr_str_trim(record_of(refused)) : wr_buffer_str(&row);
        if (shown.size > 2) wr_buffer_printf(&place, ", in the row %s", wr_quote(shown).text);
    }
    wr_error_where(out, "%.*s", (int)place.size, place.size ? place.data : "");
    wr_buffer_free(&place);
    wr_buffer_free(&row);
}

static void write_line(wr_buffer *out, const reject *refused) {
    wr_error detail;
    word(refused, &detail);
    wr_buffer_add_text(out, "{\"source\":");
    wr_json_quote(out,
                  wr_str_of(refused->origin ? name_of(refused->origin) : refused->node->plan.name));
    if (has_line(refused)) {
        wr_buffer_printf(out, ",\"line\":%" PRIu64, refused->line);
    } else {
        wr_buffer_add_text(out, ",\"line\":null");
    }
    if (refused->column.size) {
        wr_buffer_add_text(out, ",\"column\":");
        wr_json_quote(out, refused->column);
    }
    wr_buffer_printf(out,
                     ",\"reason\":\"%s\",\"detail\":", wr_reason_name(refused->refusal.reason));
    wr_json_quote(out, wr_str_of(detail.message));
    wr_buffer_add_text(out, ",\"row\":");
    add_row(out, refused);
    wr_buffer_add_text(out, "}\n");
}

static bool tally(wr_task *task, const reject *refused) {
    wr_tally entry = {.node = refused->node, .reason = refused->refusal.reason, .count = 1};
    if (refused->mark != WR_NONE) {
        const wr_trail *trail = &refused->origin->marks->trails[refused->mark];
        const uint32_t row = refused->origin_row;
        entry.mark = &refused->origin->partition->source->marks[refused->mark];
        int64_t largest = trail->largest
                              ? trail->largest[row]
                              : wr_add_clamped(trail->watermarks[row], entry.mark->spec->slack);
        const wr_vector *time = &refused->origin->marks->batch->columns[entry.mark->column];
        entry.slack_needed = trail->watermarks[row] == wr_watermark_past_all(time->type.kind)
                                 ? -1
                                 : wr_subtract_clamped(largest, time->i64[row]);
    }
    for (size_t i = 0; i < task->tallies.count; i++) {
        wr_tally *known = &task->tallies.items[i];
        if (known->node != entry.node || known->reason != entry.reason || known->mark != entry.mark)
            continue;
        known->count++;
        known->slack_needed = WR_MAX(known->slack_needed, entry.slack_needed);
        return true;
    }
    return WR_ARRAY_PUSH(wr_network_budget(task->network), &task->tallies, entry);
}

// Operators further down see only the rows before a bad one, so an error there is an earlier one.
static void stop_at(wr_task *task, const reject *refused) {
    if (task->error.status != WR_OK && task->error.status != WR_BAD_ROW) return;
    if (task->stop_origin && task->stop_origin == refused->origin &&
        task->stop_row <= refused->origin_row)
        return;
    describe(task, refused, &task->error);
    wr_error_hint(&task->error,
                  "%s%sTo count such rows and go on, use --on-error skip; --rejects keeps them.",
                  refused->hint ? refused->hint : "", refused->hint ? "\n" : "");
    task->stop_origin = refused->origin;
    task->stop_row = refused->origin_row;
    const int64_t *instants = refused->refusal.batch->instants;
    // Of the bad rows that several lanes meet, the earliest is reported.
    task->stop_instant = instants          ? instants[refused->refusal.row]
                         : refused->origin ? (int64_t)refused->line
                                           : INT64_MAX;
}

// An endless job should outlive one bad row.
static bool skips_errors(const wr_network *network, const wr_node *node) {
    const wr_choice chosen = network->config.skip_errors;
    return chosen == WR_DETECT ? node->is_endless : chosen == WR_YES;
}

// A network that reloads a table has none of its own.
static wr_rejects *rejects_of(const wr_task *task) {
    return &(task->network->owner ? task->network->owner : task->network)->rejects;
}

static bool refuse(wr_task *task, reject *refused) {
    if (refused->node->repeats_refusals) return true;
    const wr_network *network = task->network;
    const wr_reason reason = refused->refusal.reason;
    const wr_origin *origin = refused->origin = refused->refusal.batch->origin;
    refused->mark = WR_NONE;
    if (origin) {
        refused->origin_row = wr_batch_origin_row(refused->refusal.batch, refused->refusal.row);
        refused->line = origin->first_line + origin->lines[refused->origin_row];
        if (is_behind_stamp(refused)) refused->mark = find_mark(refused);
    }
    if (!skips_errors(network, refused->node) &&
        (reason == WR_REASON_MALFORMED || reason == WR_REASON_ERROR)) {
        task->stops++;
        stop_at(task, refused);
        return false;
    }
    if (refused->line < task->example_line) {
        task->example_line = refused->line;
        task->example_reason = reason;
        describe(task, refused, &task->example);
    }
    if (network->config.rejects_path) write_line(&task->reject_lines, refused);
    const wr_source *stream = rejects_of(task)->stream;
    if (stream && stream->node->live && !refused->node->reads_rejects)
        write_line(&task->streamed_lines, refused);
    if (tally(task, refused) && !task->reject_lines.failed && !task->streamed_lines.failed)
        return true;
    (void)wr_error_no_memory(&task->error);
    return false;
}

bool wr_rejects_refuse(wr_worker *worker, const wr_refusal *refusal) {
    wr_task *task = (wr_task *)worker;
    reject refused = {.refusal = *refusal, .node = task->running};
    if (refusal->reason == WR_REASON_NO_TIME)
        refused.column = refusal->schema.fields[refusal->time_column].name;
    return refuse(task, &refused);
}

bool wr_rejects_refuse_fault(wr_task *task, wr_node *node, const wr_batch *batch,
                             const wr_fault *fault) {
    const wr_schema schema = node->plan.schema;
    reject refused = {
        .refusal = {fault->reason, batch, fault->row, schema, fault->message, WR_NONE},
        .node = node,
        .hint = fault->hint};
    if (fault->column != WR_NONE) refused.column = schema.fields[fault->column].name;
    return refuse(task, &refused);
}

wr_status wr_rejects_commit(wr_task *task, wr_error *err) {
    wr_rejects *rejects = rejects_of(task);
    if (task->tallies.count == 0) return WR_OK;
    for (size_t i = 0; i < task->tallies.count; i++) {
        const wr_tally *entry = &task->tallies.items[i];
        rejects->counts[entry->reason] += entry->count;
        rejects->refused_in_run += entry->count;
        entry->node->rejected[entry->reason] += entry->count;
        if (entry->mark)
            entry->mark->slack_needed = WR_MAX(entry->mark->slack_needed, entry->slack_needed);
    }
    if (!rejects->has_example) {
        rejects->has_example = true;
        rejects->example_reason = task->example_reason;
        rejects->example = task->example;
    }
    WR_TRY(wr_rejects_stream(rejects, wr_buffer_str(&task->streamed_lines), err));
    if (!rejects->file.system) return WR_OK;
    return wr_output_write(&rejects->file, wr_buffer_str(&task->reject_lines), err);
}
