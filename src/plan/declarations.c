// Declarations after binding.
#include "plan/declarations.h"

#include "base/hash.h"
#include "plan/identity.h"
#include "plan/promises.h"

bool wr_source_promises_ranges(const wr_planner *p, const wr_rel *source, const wr_column *column) {
    for (size_t i = 0; i < source->promises.count; i++) {
        const wr_promise *promise = &source->promises.items[i];
        if (promise->ranged & wr_promise_part(p, promise, column)) return true;
    }
    return false;
}

wr_column *wr_source_stand_in(wr_planner *p, wr_rel *source, wr_column *column,
                              wr_column *projected) {
    if (!projected) return NULL;
    const bool is_taken = projected->home == source || projected->declared_as;
    for (size_t i = 0; i < source->promises.count; i++) {
        wr_promise *promise = &source->promises.items[i];
        const wr_parts part = wr_promise_part(p, promise, column);
        if (!part) continue;
        if (is_taken || promise->time) return column;
        projected->declared_as = column;
        if (!WR_ADD(p, &promise->columns, (wr_promised_column){projected, part})) return NULL;
    }
    return projected;
}

bool wr_set_add_declared(wr_planner *p, wr_columns *set, const wr_rel *source,
                         const wr_column *column) {
    if (column->source.kind != WR_COLUMN_BREAKS) return true;
    const wr_declaration *declaration = &source->source->spec.declarations[column->source.field];
    for (uint32_t part = 0; part < declaration->column_count; part++) {
        if (!wr_set_add(p, set, source->made.items[declaration->fields[part]])) return false;
    }
    return true;
}

static uint64_t identify_alone(const wr_rel *source, const wr_declaration *declaration) {
    static const char *const tags[] = {
        [WR_PUNCTUATED_ON] = "punctuated", [WR_CLUSTERED_ON] = "clustered", [WR_UNIQUE] = "unique"};
    wr_column *columns[WR_TERMS_MAX];
    for (uint32_t part = 0; part < declaration->column_count; part++)
        columns[part] = source->made.items[declaration->fields[part]];
    const wr_columns set = {.items = columns, .count = declaration->column_count};
    return WR_DIGEST(tags[declaration->kind], wr_identify_set(&set, wr_print_of),
                     declaration->slack);
}

// Each has its own entries in a checkpoint, even if another says the same.
uint64_t wr_identify_declaration(const wr_rel *source, uint32_t index) {
    const wr_declaration *declarations = source->source->spec.declarations;
    const uint64_t own = identify_alone(source, &declarations[index]);
    uint64_t alike = 0;
    for (uint32_t i = 0; i < index; i++) alike += identify_alone(source, &declarations[i]) == own;
    return WR_DIGEST("breaks", own, alike);
}

// Saved keys must not depend on the order in which the script lists the columns.
static void sort_by_fingerprint(const wr_rel *source, wr_declaration *declaration) {
    wr_column *const *made = source->made.items;
    uint32_t *fields = declaration->fields;
    for (uint32_t next = 1; next < declaration->column_count; next++) {
        const uint32_t field = fields[next];
        uint32_t at = next;
        for (; at && made[fields[at - 1]]->fingerprint > made[field]->fingerprint; at--)
            fields[at] = fields[at - 1];
        fields[at] = field;
    }
}

bool wr_lower_declarations(wr_planner *p, const wr_rel *source) {
    wr_source_spec *spec = &source->source->spec;
    if (!spec->declaration_count) return true;
    wr_declaration *lowered =
        wr_planner_copy(p, spec->declarations, spec->declaration_count * sizeof *lowered);
    if (!lowered) return false;
    for (size_t i = 0; i < source->needed.count; i++) {
        const wr_column *column = source->needed.items[i];
        if (column->source.kind != WR_COLUMN_BREAKS) continue;
        wr_declaration *declaration = &lowered[column->source.field];
        declaration->id = column->fingerprint;
        sort_by_fingerprint(source, declaration);
        for (uint32_t part = 0; part < declaration->column_count; part++) {
            const wr_column *own = source->made.items[declaration->fields[part]];
            declaration->columns[part] = own->position;
            if (own->needs_ranges && wr_kind_is_i64(own->type.kind))
                declaration->spans |= 1U << part;
        }
    }
    spec->declarations = lowered;
    return true;
}

bool wr_analyse_declarations(wr_planner *p, const wr_rel *source, wr_state_report *out) {
    const wr_source_spec *spec = &source->source->spec;
    wr_buffer text = wr_planner_buffer(p);
    for (size_t i = 0; i < source->needed.count; i++) {
        const wr_source_column *column = &source->needed.items[i]->source;
        if (column->kind != WR_COLUMN_BREAKS) continue;
        wr_buffer_add_text(&text, text.size ? " and of " : "the latest 65,536 promises of ");
        wr_buffer_add_text(&text, spec->declarations[column->field].name);
    }
    if (!text.size && !text.failed) return true;
    if (wr_input_is_partitioned(spec->input)) wr_buffer_add_text(&text, ", for each open file");
    out->freed_by = "later promises";
    return (out->holds = wr_planner_keep(p, &text));
}
