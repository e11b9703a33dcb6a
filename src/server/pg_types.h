// PostgreSQL's types beside Weir's, and their binary forms.
#ifndef WR_PG_TYPES_H
#define WR_PG_TYPES_H

#include "data/type.h"
#include "server/pg_message.h"

// The ids that PostgreSQL gives its types, which drivers know by heart.
enum {
    WR_PG_BOOL = 16,
    WR_PG_CHAR = 18,
    WR_PG_NAME = 19,
    WR_PG_INT8 = 20,
    WR_PG_INT2 = 21,
    WR_PG_INT4 = 23,
    WR_PG_TEXT = 25,
    WR_PG_OID = 26,
    WR_PG_JSON = 114,
    WR_PG_FLOAT4 = 700,
    WR_PG_FLOAT8 = 701,
    WR_PG_UNKNOWN = 705,
    WR_PG_BPCHAR = 1042,
    WR_PG_VARCHAR = 1043,
    WR_PG_DATE = 1082,
    WR_PG_TIMESTAMP = 1114,
    WR_PG_TIMESTAMPTZ = 1184,
    WR_PG_INTERVAL = 1186,
    WR_PG_NUMERIC = 1700,
    WR_PG_UUID = 2950,
    WR_PG_JSONB = 3802,
};

// Reads a type's name as weir_column has it. Anything unknown is WR_NULL.
wr_type wr_pg_type_named(const char *name);

uint32_t wr_pg_oid_of(wr_kind kind);
wr_kind wr_pg_kind_of(uint32_t oid); // WR_NULL if Weir has none like it

// The type id, size and modifier of a field in a RowDescription.
void wr_pg_put_type(wr_buffer *out, wr_type type);

// Any value that is neither NULL nor held as text. It needs WR_PRINT_MAX, and returns the end.
char *wr_pg_write_binary(char *out, const wr_value *value);

// Gives a value of the type's kind; but a numeric, whose scale is its own, comes as TEXT. Text is
// borrowed from `bytes` or from `scratch`, and has not been checked.
WR_MUST_USE wr_status wr_pg_read_binary(uint32_t oid, wr_str bytes, wr_buffer *scratch,
                                        wr_value *out, wr_error *err);

// Of a type that Weir has.
bool wr_pg_is_array(uint32_t oid);

// Spells a binary array of one dimension as PostgreSQL would read it: {"1",NULL}.
WR_MUST_USE wr_status wr_pg_read_array(wr_str bytes, wr_buffer *out, wr_error *err);

// The least DECIMAL that holds the number exactly, or else DOUBLE.
wr_type wr_pg_numeric_type(wr_str text);

#endif
