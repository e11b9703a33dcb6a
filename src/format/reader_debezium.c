// Finds the wanted cells of Debezium's change events. A value that is encoded is rewritten as plain
// JSON, and then converted like any other.
#include "format/reader_parts.h"

void wr_layout_link_debezium(wr_layout *layout) {
    const wr_str prefix = WR_STR(WR_DEBEZIUM_BEFORE);
    layout->weight_column = wr_names_find(&layout->keys, WR_STR(WR_DEBEZIUM_WEIGHT));
    for (uint32_t at = 0; at < layout->column_count; at++) layout->columns[at].before = WR_NONE;
    for (uint32_t at = 0; at < layout->column_count; at++) {
        const wr_str name = layout->columns[at].name;
        if (!wr_str_starts_with(name, prefix)) continue;
        const uint32_t own = wr_names_find(
            &layout->keys, (wr_str){name.data + prefix.size, name.size - prefix.size});
        if (own != WR_NONE) layout->columns[own].before = at;
    }
}

void wr_layout_share_debezium_spellings(wr_layout *layout) {
    for (uint32_t at = 0; at < layout->column_count; at++) {
        const wr_layout_column *own = &layout->columns[at];
        if (own->before == WR_NONE) continue;
        wr_layout_column *before = &layout->columns[own->before];
        layout->unsettled_count -= before->unsettled;
        before->unsettled = false;
        before->number = own->number;
        before->time = own->time;
    }
    if (layout->weight_column == WR_NONE) return;
    layout->unsettled_count -= layout->columns[layout->weight_column].unsettled;
    layout->columns[layout->weight_column].unsettled = false;
}

// Events nearly always repeat the schema of the one before.
static bool learn_types(wr_filling *fill, wr_str schema) {
    const wr_layout *layout = fill->layout;
    if (fill->debezium_types && wr_str_equal(schema, fill->debezium_schema)) return true;
    if (!fill->debezium_types)
        fill->debezium_types = WR_NEW(&fill->batch->arena, wr_debezium_type, layout->column_count);
    if (!fill->debezium_types) return false;
    fill->debezium_schema = schema;
    for (uint32_t at = 0; at < layout->column_count; at++)
        fill->debezium_types[at] = (wr_debezium_type){.type = WR_TYPE(WR_NULL)};
    wr_str key;
    wr_debezium_type type;
    for (wr_json_cursor at = wr_debezium_open_fields(schema);
         wr_debezium_next_field(&at, &key, &type);) {
        const wr_str name = wr_key_name(&layout->syntax, key, &fill->reader->text);
        const uint32_t column = wr_layout_find_key(layout, name).column;
        if (column != WR_NONE) fill->debezium_types[column] = type;
    }
    return true;
}

static void place_plain_value(wr_filling *fill, uint32_t column, wr_str value) {
    const wr_str kept = {wr_arena_text(&fill->batch->arena, value), value.size};
    fill->failed |= !kept.data;
    if (kept.data) wr_filling_defer(fill, column, fill->row_count, kept);
}

static void refuse_value(wr_filling *fill, uint32_t column, wr_str value, wr_debezium_cell why) {
    wr_error fault;
    if (why == WR_DEBEZIUM_LEFT_OUT) {
        wr_error_set(&fault, WR_BAD_ROW, "the connector left out this value, which did not change");
        wr_error_hint(&fault, "In PostgreSQL, give the table REPLICA IDENTITY FULL.");
    } else {
        wr_error_set(&fault, WR_BAD_ROW, "%s could be a number or a decimal in base64",
                     wr_quote(wr_cell_inside(&fill->layout->syntax, value)).text);
        wr_error_hint(&fault, "Keep each event's schema, or set the connector's "
                              "decimal.handling.mode to string.");
    }
    wr_filling_add_fault(fill, fill->row_count, column, &fault);
}

static void place_members(wr_filling *fill, wr_str object, bool is_before) {
    const wr_layout *layout = fill->layout;
    wr_str key, value;
    for (wr_json_cursor at = wr_json_open(object); wr_json_next(&at, &key, &value);) {
        const wr_key_target target = wr_filling_find_key(fill, key);
        if (target.column == WR_NONE || target.column == layout->weight_column) continue;
        const wr_layout_column *own = &layout->columns[target.column];
        const uint32_t column = is_before ? own->before : target.column;
        if (column == WR_NONE) continue;
        wr_bounds *cell = &fill->table[column * fill->table_stride + fill->row_count];
        if (!target.exact && cell->end) continue;

        char room[WR_PRINT_MAX + 2];
        wr_str plain;
        const wr_debezium_cell form =
            wr_debezium_decode(value, fill->debezium_types[target.column], own->type, room, &plain);
        *cell = form == WR_DEBEZIUM_PLAIN ? wr_bounds_of(value, fill->chunk->bytes) : WR_EMPTY_CELL;
        if (form == WR_DEBEZIUM_DECODED) {
            place_plain_value(fill, column, plain);
        } else if (form != WR_DEBEZIUM_PLAIN) {
            refuse_value(fill, column, value, form);
        }
    }
}

bool wr_place_debezium_cells(wr_filling *fill, wr_str json) {
    static const char *const weights[] = {"-1", "0", "1"};
    const wr_debezium_event event = wr_debezium_event_of(json);
    if (event.is_tombstone) return false;
    int64_t weight;
    wr_error fault;
    if (wr_debezium_weight(&event, &weight, &fault) != WR_OK) {
        wr_filling_add_fault(fill, fill->row_count, WR_NONE, &fault);
        return true;
    }
    fill->failed |= !learn_types(fill, event.schema);
    if (fill->failed) return true;
    if (fill->layout->weight_column != WR_NONE)
        wr_filling_defer(fill, fill->layout->weight_column, fill->row_count,
                         wr_str_of(weights[weight + 1]));
    place_members(fill, wr_debezium_row(&event), false);
    if (weight == 0 && event.before.size && wr_json_kind_of(event.before) == WR_JSON_OBJECT)
        place_members(fill, event.before, true);
    return true;
}
