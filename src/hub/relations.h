// The definitions as PostgreSQL's catalog would list them, for pg_catalog and information_schema.
// A stream passes for a table, so that tools offer it, and a primary key has an index.
#ifndef WR_RELATIONS_H
#define WR_RELATIONS_H

#include "hub/system_table.h"

// Those that PostgreSQL fixes are the same here.
enum {
    WR_OID_OWNER = 10,
    WR_OID_PG_CATALOG = 11,
    WR_OID_BTREE = 403,
    WR_OID_PUBLIC = 2200,
    WR_OID_PG_CLASS = 1259,
    WR_OID_SYSTEM_TABLES = 12000, // and on
    WR_OID_INFORMATION_SCHEMA = 13000,
    WR_OID_WEIR = 13001,
    WR_OID_OBJECTS = 16384, // and on
};

// A part of a schema.
typedef struct {
    const char *name;
    int64_t oid;
    const wr_system_table *tables;
} wr_system_schema;

extern const wr_system_schema wr_system_schemas[]; // ends with one that has no name
extern const wr_system_table wr_pg_relation_tables[];

// Sets rows->table->columns and the constants. False if memory ran out.
WR_MUST_USE bool wr_system_columns(const wr_system_table *table, wr_system_rows *rows);

typedef struct {
    wr_str name;
    wr_type type;
    bool not_null;
    wr_str default_value, computed; // as written; or empty
    uint32_t key_position;          // from 1; or 0
} wr_listed_column;

typedef struct {
    int64_t oid, schema_oid; // a key's index, and its constraint, have the next oid
    const char *schema;
    wr_str name;
    char kind;               // as relkind: r, v, m or i
    const wr_object *object; // NULL for a system table
    WR_ARRAY(wr_listed_column) columns;
    uint32_t key_count;
} wr_listed_relation;

// Users' objects first, and last one that has no kind. An index follows its table, and has the
// key's columns.
const wr_listed_relation *wr_list_relations(wr_system_rows *rows);

int64_t wr_oid_of(const wr_object *object);

// A name that was not quoted is in lower case, which is how clients look for it.
wr_str wr_listed_name(wr_system_rows *rows, wr_ast_name name);

wr_str wr_view_text(const wr_object *view); // its query

typedef struct {
    int64_t oid, array_oid, size;
    const char *name, *spelling; // "int8", "bigint"
    const char *category;
} wr_listed_type;

extern const wr_listed_type wr_listed_types[]; // ends with one that has no name
const wr_listed_type *wr_listed_type_of(wr_kind kind);

// Each adds a value to the row.
void wr_system_str_or_null(wr_system_rows *rows, wr_str text); // empty is NULL
void wr_system_bigint_if(wr_system_rows *rows, bool is_known, int64_t value);
void wr_system_buffer(wr_system_rows *rows, wr_buffer *text); // frees it

// Appends it as SQL writes it.
void wr_add_sql_name(wr_buffer *out, wr_str name);

#endif
