#include "plan/bind_apply.h"

#include "plan/apply.h"

#define OP_COLUMN WR_STR("_op")

static uint32_t find_op_field(wr_schema stored) {
    for (uint32_t i = 0; i < stored.count; i++) {
        if (wr_name_equal(stored.fields[i].name, OP_COLUMN)) return i;
    }
    return WR_NONE;
}

// Unless it is declared elsewhere, _op comes first, as EMIT CHANGES writes it.
bool wr_bind_record_fields(wr_planner *p, const wr_ast_statement *statement,
                           wr_rel_source *source) {
    if (source->options->mode != WR_MODE_DELTA) return true;
    wr_schema *stored = &source->spec.stored;
    const uint32_t op = find_op_field(*stored), added = op == WR_NONE;
    if (added && source->spec.inferred)
        return WR_REFUSE(p, statement->name.at,
                         "Each row needs + or - there, as EMIT CHANGES writes it.",
                         "mode = 'delta' needs a column _op, and %s has none", source->label);
    wr_field *fields = WR_MAKE(p, wr_field, stored->count + added);
    if (!fields) return false;
    memcpy(fields + added, stored->fields, stored->count * sizeof *fields);
    fields[added ? 0 : op] = (wr_field){OP_COLUMN, WR_TYPE(WR_TEXT)};
    *stored = (wr_schema){fields, stored->count + added};
    return true;
}

// Takes _op out of the stream's columns.
static wr_column *make_weight(wr_planner *p, wr_rel *source, wr_relation *rows) {
    const wr_column *op = source->made.items[find_op_field(source->source->spec.stored)];
    size_t kept = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (rows->columns.items[i].column != op)
            rows->columns.items[kept++] = rows->columns.items[i];
    }
    rows->columns.count = kept;
    wr_forget_searched_names(p);

    wr_column *weight = wr_column_create(p, WR_STR("weight"), WR_TYPE(WR_BIGINT));
    if (!wr_rel_make(p, source, weight)) return NULL;
    weight->source.kind = WR_COLUMN_WEIGHT;
    weight->definition = op->ref;
    return weight;
}

// A deletion is computed as its insertion was, and must come out the same.
static bool check_repeatable(wr_planner *p, const wr_ast_statement *statement,
                             const wr_relation *rows) {
    for (size_t i = 0; i < rows->columns.count; i++) {
        const wr_column *column = rows->columns.items[i].column;
        if (column->definition ? !wr_expr_is_volatile(column->definition)
                               : column->source.kind == WR_COLUMN_STORED)
            continue;
        return WR_REFUSE(p, statement->name.at, "Remove the column, or declare a PRIMARY KEY.",
                         "a deletion could not find its row, since %s differs for each record",
                         wr_quote(rows->columns.items[i].name).text);
    }
    return true;
}

bool wr_bind_apply(wr_planner *p, const wr_ast_statement *statement, wr_rel *source,
                   wr_relation *rows) {
    const wr_input_mode mode = source->source->options->mode;
    if (mode == WR_MODE_NONE) return true;
    if (mode != WR_MODE_DELTA)
        return WR_REFUSE(p, statement->name.at, NULL, "this mode is not supported yet");
    wr_records records = {.weight = make_weight(p, source, rows)};
    if (!records.weight || !check_repeatable(p, statement, rows)) return false;
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_column *column = rows->columns.items[i].column;
        if (!column->definition && !WR_ADD(p, &records.row, column)) return false;
    }
    return (rows->node = wr_rel_apply(p, rows->node, &records));
}
