// The tables of pg_catalog that describe types, functions, users and settings; and those that
// clients join, which list what Weir has none of.
#include "hub/relations.h"
#include "hub/session_settings.h"
#include "hub/users.h"

static void fill_namespace(wr_system_rows *rows) {
    wr_system_bigint(rows, WR_OID_PUBLIC);
    wr_system_text(rows, "public");
    for (const wr_system_schema *schema = wr_system_schemas; schema->name; schema++) {
        if (schema->oid == schema[1].oid) continue;
        wr_system_bigint(rows, schema->oid);
        wr_system_text(rows, schema->name);
    }
}

static void fill_type(wr_system_rows *rows) {
    for (const wr_listed_type *type = wr_listed_types; type->name; type++) {
        wr_system_bigint(rows, type->oid);
        wr_system_text(rows, type->name);
        wr_system_bigint(rows, type->size);
        wr_system_text(rows, type->category);
        wr_system_bigint(rows, type->array_oid);
        wr_system_text(rows, type->spelling);
    }
}

static void give_arguments(wr_system_rows *rows, const wr_ast_statement *function) {
    wr_buffer text = {.budget = &rows->session->budget};
    for (size_t i = 0; i < function->columns.count; i++) {
        const wr_ast_column *argument = &function->columns.items[i];
        if (i) wr_buffer_add_text(&text, ", ");
        wr_add_sql_name(&text, argument->name.text);
        const wr_kind kind = argument->type.kind;
        wr_buffer_printf(&text, " %s", kind == WR_NULL ? "any" : wr_listed_type_of(kind)->spelling);
    }
    wr_system_buffer(rows, &text);
}

// Unless its body ends in a cast, a function's result depends on what it is given.
static void fill_proc(wr_system_rows *rows) {
    for (size_t i = 0; i < rows->edition->object_count; i++) {
        const wr_object *object = rows->edition->objects[i];
        const wr_ast_statement *function = object->statement;
        if (function->kind != WR_AST_FUNCTION) continue;
        const bool is_typed = function->body->kind == WR_AST_CAST;
        const wr_listed_type *result =
            wr_listed_type_of(is_typed ? function->body->type.kind : WR_NULL);
        wr_system_bigint(rows, wr_oid_of(object));
        wr_system_str(rows, wr_listed_name(rows, function->name));
        wr_system_bigint(rows, (int64_t)function->columns.count);
        wr_system_bigint(rows, result->oid);
        wr_system_str(rows, function->body->at);
        give_arguments(rows, function);
        wr_system_text(rows, is_typed ? result->spelling : "any");
    }
}

static void give_role(wr_system_rows *rows, uint64_t user_id, const char *name, bool is_admin) {
    wr_system_bigint(rows, WR_OID_OWNER + 1 + (int64_t)user_id);
    wr_system_text(rows, name);
    wr_system_boolean(rows, is_admin);
    wr_system_boolean(rows, is_admin);
}

// Only an administrator sees the other users.
static void fill_roles(wr_system_rows *rows) {
    weir_session *session = rows->session;
    const bool is_admin = atomic_load(&session->rights) & WR_MAY_ADMINISTER;
    pthread_mutex_lock(&session->hub->lock);
    const wr_users *users = session->hub->users;
    for (size_t i = 0; users && i < users->accounts.count; i++) {
        const wr_account *account = &users->accounts.items[i];
        if (account->role != WR_ROLE_ABSENT && (is_admin || account->user_id == session->user_id))
            give_role(rows, account->user_id, account->name, account->role == WR_ROLE_ADMIN);
    }
    pthread_mutex_unlock(&session->hub->lock);
    if (!rows->table->values.count)
        give_role(rows, 0, session->user ? session->user : WR_DATABASE_NAME, is_admin);
}

static void fill_settings(wr_system_rows *rows) {
    for (uint32_t i = 0; i < wr_setting_count(); i++) {
        wr_system_text(rows, wr_setting_name(i));
        wr_system_text(rows, wr_setting_value(rows->session, i));
        wr_system_text(rows, wr_setting_purpose(i));
    }
}

static void fill_one_row(wr_system_rows *rows) {
    wr_system_bigint(rows, 1);
}

static void fill_am(wr_system_rows *rows) {
    wr_system_bigint(rows, WR_OID_BTREE);
}

const wr_system_table wr_pg_catalog_tables[] = {
    {"pg_namespace", "oid BIGINT, nspname TEXT, nspowner AS 10, nspacl AS NULL::TEXT",
     fill_namespace},
    {"pg_type",
     "oid BIGINT, typname TEXT, typlen BIGINT, typcategory TEXT, typarray BIGINT, "
     "typspelling TEXT, typnamespace AS 11, typowner AS 10, typtype AS 'b', typisdefined AS true, "
     "typdelim AS ',', typrelid AS 0, typelem AS 0, typnotnull AS false, typbasetype AS 0, "
     "typtypmod AS -1, typndims AS 0, typcollation AS 0, typdefault AS NULL::TEXT",
     fill_type},
    {"pg_proc",
     "oid BIGINT, proname TEXT, pronargs BIGINT, prorettype BIGINT, prosrc TEXT, "
     "proarguments TEXT, proresult TEXT, pronamespace AS 2200, proowner AS 10, prolang AS 1, "
     "prokind AS 'f', prosecdef AS false, proretset AS false, provolatile AS 'v', "
     "proparallel AS 's', proacl AS NULL::TEXT",
     fill_proc},
    {"pg_roles",
     "oid BIGINT, rolname TEXT, rolsuper BOOL, rolcreaterole BOOL, rolinherit AS true, "
     "rolcreatedb AS false, rolcanlogin AS true, rolreplication AS false, rolbypassrls AS false, "
     "rolconnlimit AS -1, rolvaliduntil AS NULL::TIMESTAMP",
     fill_roles},
    {"pg_user",
     "usesysid BIGINT, usename TEXT, usesuper BOOL, usecreaterole BOOL, usecreatedb AS false, "
     "userepl AS false, usebypassrls AS false, valuntil AS NULL::TIMESTAMP",
     fill_roles},
    {"pg_settings", "name TEXT, setting TEXT, short_desc TEXT, unit AS NULL::TEXT", fill_settings},
    {"pg_database",
     "oid BIGINT, datname AS '" WR_DATABASE_NAME "', datdba AS 10, encoding AS 6, "
     "datlocprovider AS 'c', datistemplate AS false, datallowconn AS true, datconnlimit AS -1, "
     "dattablespace AS 1, datcollate AS 'C', datctype AS 'C', daticulocale AS NULL::TEXT, "
     "datacl AS NULL::TEXT",
     fill_one_row},
    {"pg_tablespace", "oid BIGINT, spcname AS 'pg_default', spcowner AS 10", fill_one_row},
    {"pg_language", "oid BIGINT, lanname AS 'sql'", fill_one_row},
    {"pg_am", "oid BIGINT, amname AS 'btree', amtype AS 'i'", fill_am},

    {"pg_collation", "oid BIGINT, collname TEXT, collnamespace BIGINT", NULL},
    {"pg_enum", "oid BIGINT, enumtypid BIGINT, enumsortorder DOUBLE, enumlabel TEXT", NULL},
    {"pg_extension", "oid BIGINT, extname TEXT, extnamespace BIGINT, extversion TEXT", NULL},
    {"pg_inherits", "inhrelid BIGINT, inhparent BIGINT, inhseqno BIGINT, inhdetachpending BOOL",
     NULL},
    {"pg_opclass", "oid BIGINT, opcname TEXT, opcdefault BOOL", NULL},
    {"pg_range", "rngtypid BIGINT, rngsubtype BIGINT, rngmultitypid BIGINT", NULL},
    {"pg_sequence",
     "seqrelid BIGINT, seqstart BIGINT, seqincrement BIGINT, seqmax BIGINT, seqmin BIGINT, "
     "seqcache BIGINT, seqcycle BOOL",
     NULL},
    {0},
};
