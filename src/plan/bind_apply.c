#include "plan/bind_apply.h"

#include "format/debezium.h"
#include "plan/apply.h"
#include "plan/bind_cql.h"

#define OP_COLUMN WR_STR("_op")

static wr_str place_of_mode(const wr_ast_statement *statement) {
    for (size_t i = 0; i < statement->options.count; i++) {
        const wr_ast_option *option = &statement->options.items[i];
        if (wr_name_equal(option->name.text, WR_STR("mode"))) return option->value->at;
    }
    return statement->name.at;
}

static bool check_declaration(wr_planner *p, const wr_ast_statement *statement,
                              const wr_connect_options *options) {
    const wr_input_mode mode = options->mode;
    if (options->format.is_debezium && mode != WR_MODE_NONE)
        return WR_REFUSE(p, place_of_mode(statement), "Remove the mode.",
                         "Debezium's records say for themselves what they change");
    if (statement->primary_key.count && (mode == WR_MODE_UNIQUE || mode == WR_MODE_SNAPSHOTS))
        return WR_REFUSE(p, place_of_mode(statement),
                         "Remove one. With a PRIMARY KEY, each row replaces the one with its key.",
                         "this mode does not go with a PRIMARY KEY");
    return true;
}

// ---- The fields of a record

static uint32_t find_field(wr_schema stored, wr_str name) {
    for (uint32_t i = 0; i < stored.count; i++) {
        if (wr_name_equal(stored.fields[i].name, name)) return i;
    }
    return WR_NONE;
}

// The caller fills the new fields.
static wr_field *make_room_in_front(wr_planner *p, wr_schema *stored, uint32_t count) {
    wr_field *fields = WR_MAKE(p, wr_field, (size_t)stored->count + count);
    if (!fields) return NULL;
    memcpy(fields + count, stored->fields, stored->count * sizeof *fields);
    *stored = (wr_schema){fields, stored->count + count};
    return fields;
}

// Unless it is declared elsewhere, _op comes first, as EMIT CHANGES writes it.
static bool add_op_field(wr_planner *p, const wr_ast_statement *statement, wr_rel_source *source) {
    const uint32_t op = find_field(source->spec.stored, OP_COLUMN);
    if (op == WR_NONE && source->spec.inferred)
        return WR_REFUSE(p, place_of_mode(statement),
                         "Each row needs + or - there, as EMIT CHANGES writes it.",
                         "mode = 'delta' needs a column _op, and %s has none", source->label);
    wr_field *fields = make_room_in_front(p, &source->spec.stored, op == WR_NONE);
    if (fields) fields[op == WR_NONE ? 0 : op] = (wr_field){OP_COLUMN, WR_TYPE(WR_TEXT)};
    return fields;
}

// An update needs the old values of the key or, with no key, of every column.
static bool add_debezium_fields(wr_planner *p, const wr_ast_statement *statement,
                                wr_rel_source *source) {
    const wr_schema own = source->spec.stored;
    const wr_ast_names *key = &statement->primary_key;
    const uint32_t count = key->count ? (uint32_t)key->count : own.count;
    if (find_field(own, WR_STR(WR_DEBEZIUM_WEIGHT)) != WR_NONE)
        return WR_REFUSE(p, statement->name.at, "Declare the other columns only.",
                         "the rows in Debezium's records cannot have a column %s",
                         WR_DEBEZIUM_WEIGHT);
    wr_field *fields = make_room_in_front(p, &source->spec.stored, 1 + count);
    if (!fields || !wr_planner_spend(p, key->count * own.count)) return false;
    fields[0] = (wr_field){WR_STR(WR_DEBEZIUM_WEIGHT), WR_TYPE(WR_BIGINT)};
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t at = key->count ? find_field(own, key->items[i].text) : i;
        if (at == WR_NONE)
            return WR_REFUSE(p, key->items[i].at, "Name the columns of the table's own key.",
                             "Debezium's records have no column %s",
                             wr_quote(key->items[i].text).text);
        const wr_str name = own.fields[at].name;
        const char *before =
            wr_planner_text(p, WR_DEBEZIUM_BEFORE "%.*s", (int)name.size, name.data);
        if (!before) return false;
        fields[1 + i] = (wr_field){wr_str_of(before), own.fields[at].type};
    }
    return true;
}

bool wr_bind_record_fields(wr_planner *p, const wr_ast_statement *statement,
                           wr_rel_source *source) {
    if (!check_declaration(p, statement, source->options)) return false;
    if (source->options->format.is_debezium) return add_debezium_fields(p, statement, source);
    return source->options->mode != WR_MODE_DELTA || add_op_field(p, statement, source);
}

// ---- Records

static wr_column *stored_column(const wr_rel *source, wr_str name) {
    return source->made.items[find_field(source->source->spec.stored, name)];
}

// Takes the columns that only records have out of the stream.
static bool hide(wr_planner *p, const wr_ast_statement *statement, const wr_columns *hidden,
                 wr_relation *rows) {
    wr_columns set;
    wr_set_start(p, &set);
    if (!wr_set_add_all(p, &set, hidden)) return false;
    size_t kept = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        const wr_named_column named = rows->columns.items[i];
        const wr_expr *definition = named.column->definition;
        const wr_column *read = definition ? wr_columns_find_in(p, hidden, definition) : NULL;
        if (read)
            return WR_REFUSE(p, statement->name.at,
                             "To read each record as a row of its own, leave out the mode.",
                             "%s cannot read %s, which is not a column of the rows",
                             wr_quote(named.name).text, wr_quote(wr_column_name(p, read)).text);
        if (!wr_set_has(p, named.column)) rows->columns.items[kept++] = named;
    }
    rows->columns.count = kept;
    wr_forget_searched_names(p);
    return true;
}

// A CQL relation writes the instant of each change before its _op. A deletion has another instant
// than its row had, so that is no column of the rows either.
static bool starts_with_instant(const wr_rel *source) {
    const wr_schema stored = source->source->spec.stored;
    return source->source->spec.inferred && find_field(stored, WR_STR("_time")) == 0 &&
           find_field(stored, OP_COLUMN) == 1;
}

static bool bind_op(wr_planner *p, const wr_ast_statement *statement, wr_rel *source,
                    wr_relation *rows, wr_records *records) {
    wr_column *op = stored_column(source, OP_COLUMN);
    records->weight = wr_column_create(p, WR_STR("weight"), WR_TYPE(WR_BIGINT));
    if (!wr_rel_make(p, source, records->weight)) return false;
    records->weight->source.kind = WR_COLUMN_WEIGHT;
    records->weight->definition = op->ref;
    wr_column *hidden[] = {op, source->made.items[0]};
    const size_t count = !records->is_primary && starts_with_instant(source) ? 2 : 1;
    return hide(p, statement, &(wr_columns){.items = hidden, .count = count}, rows);
}

static bool bind_debezium(wr_planner *p, const wr_ast_statement *statement, const wr_rel *source,
                          wr_relation *rows, wr_records *records) {
    const size_t keys = statement->primary_key.count;
    const size_t count = keys ? keys : source->source->spec.stored.count / 2;
    records->weight = source->made.items[0];
    return wr_columns_append(p, &records->old_key,
                             &(wr_columns){.items = source->made.items + 1, .count = count}) &&
           hide(p, statement, &(wr_columns){.items = source->made.items, .count = 1 + count}, rows);
}

static bool bind_key_column(wr_planner *p, wr_ast_name name, const wr_rel *source,
                            const wr_relation *rows, wr_records *records) {
    if (!wr_planner_spend(p, source->made.count)) return false;
    for (size_t i = 0; i < source->made.count; i++) {
        wr_column *column = source->made.items[i];
        if (column != records->weight && wr_name_equal(wr_column_name(p, column), name.text))
            column->source.is_key = true;
    }
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (wr_name_equal(rows->columns.items[i].name, name.text))
            return WR_ADD(p, &records->key, rows->columns.items[i].column);
    }
    wr_refuse_column(p, rows, NULL, name);
    return false;
}

static bool differs_for_each_record(const wr_column *column) {
    return column->definition ? wr_expr_is_volatile(column->definition)
                              : column->source.kind != WR_COLUMN_STORED;
}

static bool take_row_as_key(wr_planner *p, const wr_ast_statement *statement,
                            const wr_relation *rows, wr_records *records) {
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_column *column = rows->columns.items[i].column;
        if (records->weight && differs_for_each_record(column))
            return WR_REFUSE(p, statement->name.at, "Remove the column, or declare a PRIMARY KEY.",
                             "a deletion could not find its row, since %s differs for each record",
                             wr_quote(rows->columns.items[i].name).text);
        if (!column->definition && column->source.kind == WR_COLUMN_STORED &&
            !WR_ADD(p, &records->key, column))
            return false;
    }
    return true;
}

bool wr_bind_apply(wr_planner *p, const wr_ast_statement *statement, wr_rel *source,
                   wr_relation *rows) {
    const wr_input_mode mode = source->source->options->mode;
    const wr_ast_names *key = &statement->primary_key;
    const bool is_debezium = source->source->options->format.is_debezium;
    if (mode == WR_MODE_NONE && !key->count && !is_debezium) return true;
    if (mode == WR_MODE_SNAPSHOTS) return wr_bind_snapshots(p, statement, rows);

    wr_records records = {
        .is_primary = key->count > 0, .is_table = source->source->is_table, .time = rows->time};
    if (mode == WR_MODE_DELTA && !bind_op(p, statement, source, rows, &records)) return false;
    if (is_debezium && !bind_debezium(p, statement, source, rows, &records)) return false;
    for (size_t i = 0; i < key->count; i++) {
        if (!bind_key_column(p, key->items[i], source, rows, &records)) return false;
    }
    return (key->count || take_row_as_key(p, statement, rows, &records)) &&
           (rows->node = wr_rel_apply(p, rows->node, &records));
}
