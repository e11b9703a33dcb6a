// Debezium's change events: JSON objects with `op`, `before` and `after`, which may be the
// `payload` of an envelope whose `schema` says how dates, times and decimals are encoded.
//
// One event is read as one row, so that a bad value spoils all of it. A column has the value that
// is in `after`, or for a deletion in `before`. Two kinds of name are special.
#ifndef WR_DEBEZIUM_H
#define WR_DEBEZIUM_H

#include "base/error.h"
#include "data/print.h"
#include "json/json.h"

#define WR_DEBEZIUM_WEIGHT "_op"     // a BIGINT: 1 inserts, -1 deletes, and 0 updates
#define WR_DEBEZIUM_BEFORE "before." // and a column's name: its value before an update

// A part that is missing or null is empty.
typedef struct {
    wr_str op, before, after, schema;
    bool is_tombstone; // it follows a deletion, so that Kafka can forget the key
} wr_debezium_event;

// These take JSON that has been checked.
wr_debezium_event wr_debezium_event_of(wr_str json);

// The object that has the event's columns, which may have no members.
wr_str wr_debezium_row(const wr_debezium_event *event);

// Fails, as a bad row, unless the event is one that inserts, updates or deletes a row.
WR_MUST_USE wr_status wr_debezium_weight(const wr_debezium_event *event, int64_t *out,
                                         wr_error *err);

// ---- Values

typedef struct {
    wr_type type;    // that holds its values; WR_NULL if the schema does not tell
    int64_t unit_ns; // what a TIMESTAMP's number counts, or 0
} wr_debezium_type;

// Walks what a schema says of the columns.
wr_json_cursor wr_debezium_open_fields(wr_str schema);

// *name is a JSON string.
bool wr_debezium_next_field(wr_json_cursor *fields, wr_str *name, wr_debezium_type *type);

typedef enum {
    WR_DEBEZIUM_PLAIN,    // it is as in any JSON
    WR_DEBEZIUM_DECODED,  // *out is the plain value, in `room`
    WR_DEBEZIUM_TWO_WAYS, // digits that are base64 too
    WR_DEBEZIUM_LEFT_OUT, // the connector did not have the value
} wr_debezium_cell;

// How a value is to be read into a column of the type `wanted`.
wr_debezium_cell wr_debezium_decode(wr_str value, wr_debezium_type given, wr_type wanted,
                                    char room[WR_PRINT_MAX + 2], wr_str *out);

#endif
