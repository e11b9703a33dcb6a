// PostgreSQL's functions about the session and the catalog. Most are written in SQL, and inlined
// as a user's are.
#include "plan/bind_session.h"

#include "sql/parser.h"

typedef const wr_expr *native_function(wr_planner *p, const wr_exprs *args, wr_str at);

static const wr_expr *text_of(wr_planner *p, const char *text) {
    return wr_expr_cast(&p->builder, wr_expr_quoted(&p->builder, wr_str_of(text)), WR_TYPE(WR_TEXT),
                        false);
}

static const wr_expr *user(wr_planner *p, const wr_exprs *args, wr_str at) {
    (void)args, (void)at;
    return text_of(p, p->options->session->user);
}

static const wr_expr *process_id(wr_planner *p, const wr_exprs *args, wr_str at) {
    (void)args, (void)at;
    return wr_planner_bigint(p, p->options->session->process_id);
}

static bool is_true(const wr_expr *expr) {
    return expr->kind == WR_EXPR_CONSTANT && expr->type.kind == WR_BOOLEAN &&
           !expr->constant.null && expr->constant.as.boolean;
}

static const wr_expr *lookup(wr_planner *p, const wr_exprs *args, wr_str at) {
    (void)at;
    return wr_bind_catalog_lookup(p, args->items);
}

// "$found"(value, what, name): the value, unless a name that is known gave none.
static const wr_expr *found(wr_planner *p, const wr_exprs *args, wr_str at) {
    const wr_expr *value = args->items[0], *name = args->items[2];
    if (value->kind != WR_EXPR_CONSTANT || !value->constant.null || name->constant.null ||
        name->kind != WR_EXPR_CONSTANT || name->type.kind != WR_TEXT)
        return value;
    const wr_str what = wr_text_str(&args->items[1]->constant.as.text);
    return WR_REFUSE(p, at, NULL, "there is no %.*s %s", (int)what.size, what.data,
                     wr_quote(wr_text_str(&name->constant.as.text)).text);
}

static const wr_expr *setting(wr_planner *p, const wr_exprs *args, wr_str at) {
    const wr_expr *name = wr_expr_coerce(&p->builder, args->items[0], WR_TYPE(WR_TEXT));
    if (!name) return NULL;
    if (name->kind != WR_EXPR_CONSTANT)
        return WR_REFUSE(p, at, "Select from pg_settings.", "a setting's name must be a constant");
    if (name->constant.null) return name;
    const wr_plan_session *session = p->options->session;
    const char *value = session->setting(session, wr_text_str(&name->constant.as.text));
    if (value) return text_of(p, value);
    if (args->count == 2 && is_true(args->items[1])) return wr_planner_null(p, WR_TYPE(WR_TEXT));
    wr_planner_refuse(p, at, "SHOW ALL lists them.", "there is no setting %s",
                      wr_quote(wr_text_str(&name->constant.as.text)).text);
    p->err->code = "42704";
    return NULL;
}

static const wr_expr *type_name(wr_planner *p, const wr_exprs *args, wr_str at) {
    static const char *const names[WR_BYTES + 1] = {
        [WR_NULL] = "unknown",      [WR_BOOLEAN] = "boolean",
        [WR_BIGINT] = "bigint",     [WR_DOUBLE] = "double precision",
        [WR_DECIMAL] = "numeric",   [WR_TEXT] = "text",
        [WR_DATE] = "date",         [WR_TIMESTAMP] = "timestamp with time zone",
        [WR_INTERVAL] = "interval", [WR_JSON] = "json",
        [WR_BYTES] = "bytea"};
    (void)at;
    return text_of(p, names[args->items[0]->type.kind]);
}

// A name as SQL writes it, such as public."Trades", as the catalog holds it.
#define BARE(name) "btrim(regexp_replace(" name ", '^\"?(public|pg_catalog)\"?\\.', ''), '\"')"
#define LOOKUP(table, key, value, x) "\"$lookup\"('" table "', '" key "', '" value "', " x ")"
#define IS_ADMIN "current_setting('is_superuser') = 'on'"
#define NO_TEXT "NULL::TEXT"

typedef struct {
    const char *name;
    uint8_t least, most; // arguments, which are a, b and c; those not given are NULL
    const char *body;
    native_function *native;
    const char *body_for_oid; // where `a` is a BIGINT, if that differs
    bool is_bare;             // it can stand without parentheses
} session_function;

static const session_function functions[] = {
    {"$lookup", 4, 4, .native = lookup},
    {"$found", 3, 3, .native = found},
    {"current_user", 0, 0, .native = user, .is_bare = true},
    {"current_role", 0, 0, .native = user, .is_bare = true},
    {"session_user", 0, 0, .native = user, .is_bare = true},
    {"user", 0, 0, .native = user, .is_bare = true},
    {"pg_backend_pid", 0, 0, .native = process_id},
    {"current_setting", 1, 2, .native = setting},
    {"pg_typeof", 1, 1, .native = type_name},
    {"version", 0, 0, .body = "'PostgreSQL ' || current_setting('server_version')"},
    {"current_schema", 0, 0, .body = "'public'::TEXT", .is_bare = true},
    {"current_schemas", 1, 1, .body = "CASE WHEN a THEN '{pg_catalog,public}' ELSE '{public}' END"},
    {"current_database", 0, 0, .body = "'" WR_DATABASE_NAME "'::TEXT"},
    {"current_catalog", 0, 0, .body = "current_database()", .is_bare = true},
    {"pg_is_in_recovery", 0, 0, .body = "false"},
    {"pg_client_encoding", 0, 0, .body = "current_setting('client_encoding')"},
    {"getdatabaseencoding", 0, 0, .body = "current_setting('server_encoding')"},
    {"pg_encoding_to_char", 1, 1, .body = "CASE WHEN a = 6 THEN 'UTF8' ELSE '' END"},
    {"quote_ident", 1, 1,
     .body = "CASE WHEN a ~ '^[a-z_][a-z0-9_]*$' AND a !~ '^(all|and|as|case|default|distinct|else|"
             "except|false|from|group|having|intersect|limit|not|null|or|order|select|table|then|"
             "true|union|user|when|where|current_date|current_timestamp|localtimestamp)$' "
             "THEN a::TEXT ELSE '\"' || replace(a, '\"', '\"\"') || '\"' END"},
    {"quote_literal", 1, 1, .body = "'''' || replace(a::TEXT, '''', '''''') || ''''"},

    // A cast to regclass or its kin turns a name into its oid, and an oid into its name.
    {"to_regclass", 1, 1, .body = LOOKUP("pg_class", "relname", "oid", BARE("a"))},
    {"regclass", 1, 1,
     .body = "\"$found\"(coalesce(to_regclass(a), try_cast(a AS BIGINT)), 'table', a)",
     .body_for_oid = "quote_ident(" LOOKUP("pg_class", "oid", "relname", "a") ")"},
    {"to_regtype", 1, 1,
     .body = "coalesce(" LOOKUP("pg_type", "typname", "oid",
                                BARE("a")) ", " LOOKUP("pg_type", "typspelling", "oid", "a") ")"},
    {"regtype", 1, 1, .body = "\"$found\"(to_regtype(a), 'type', a)",
     .body_for_oid = "format_type(a, NULL)"},
    {"to_regnamespace", 1, 1, .body = LOOKUP("pg_namespace", "nspname", "oid", "btrim(a, '\"')")},
    {"regnamespace", 1, 1, .body = "\"$found\"(to_regnamespace(a), 'schema', a)",
     .body_for_oid = LOOKUP("pg_namespace", "oid", "nspname", "a")},

    {"format_type", 2, 2,
     .body = LOOKUP(
         "pg_type", "oid", "typspelling",
         "a") " || CASE WHEN a = 1700 AND b >= 4 "
              "THEN '(' || ((b - 4) / 65536) || ',' || ((b - 4) % 65536) || ')' ELSE '' END"},
    {"pg_table_is_visible", 1, 1,
     .body = LOOKUP("pg_class", "oid", "relnamespace", "a") " IN (11, 2200)"},
    {"pg_type_is_visible", 1, 1, .body = LOOKUP("pg_type", "oid", "typisdefined", "a")},
    {"pg_function_is_visible", 1, 1,
     .body = LOOKUP("pg_proc", "oid", "pronamespace", "a") " = 2200"},
    {"pg_get_userbyid", 1, 1,
     .body = "CASE WHEN a = 10 THEN current_database() ELSE " LOOKUP("pg_roles", "oid", "rolname",
                                                                     "a") " END"},
    {"pg_get_expr", 2, 3, .body = "a::TEXT"},
    {"pg_get_viewdef", 1, 2, .body = LOOKUP("pg_rewrite", "ev_class", "ev_action", "regclass(a)"),
     .body_for_oid = LOOKUP("pg_rewrite", "ev_class", "ev_action", "a")},
    {"pg_get_constraintdef", 1, 2, .body = LOOKUP("pg_constraint", "oid", "condefinition", "a")},
    {"pg_get_indexdef", 1, 3,
     .body = "CASE WHEN b > 0 THEN split_part(" LOOKUP(
         "pg_index", "indexrelid", "indcolumns",
         "a") ", chr(10), greatest(b, 1)) ELSE " LOOKUP("pg_index", "indexrelid", "inddefinition",
                                                        "a") " END"},
    {"pg_get_function_arguments", 1, 1, .body = LOOKUP("pg_proc", "oid", "proarguments", "a")},
    {"pg_get_function_result", 1, 1, .body = LOOKUP("pg_proc", "oid", "proresult", "a")},
    {"pg_get_function_sqlbody", 1, 1, .body = LOOKUP("pg_proc", "oid", "prosrc", "a")},
    {"has_database_privilege", 2, 2, .body = "b ILIKE 'connect' OR " IS_ADMIN},
    {"has_schema_privilege", 2, 2, .body = "b ILIKE 'usage' OR " IS_ADMIN},
    {"pg_size_pretty", 1, 1,
     .body = "CASE WHEN abs(a) < 10240 THEN a || ' bytes' "
             "WHEN abs(a) < 10240 * 1024 THEN ((a + 512) / 1024) || ' kB' "
             "WHEN abs(a) < 10240 * 1048576 THEN ((a / 524288 + 1) / 2) || ' MB' "
             "ELSE ((a / 536870912 + 1) / 2) || ' GB' END"},
    {"obj_description", 1, 2, .body = LOOKUP("pg_description", "objoid", "description", "a")},

    // The catalog does not know sizes.
    {"pg_table_size", 1, 1, .body = "NULL::BIGINT"},
    {"pg_relation_size", 1, 1, .body = "NULL::BIGINT"},
    {"pg_total_relation_size", 1, 1, .body = "NULL::BIGINT"},
    {"pg_database_size", 1, 1, .body = "NULL::BIGINT"},

    // Weir has none of what these ask about.
    {"pg_collation_is_visible", 1, 1, .body = "NULL::BOOLEAN"},
    {"pg_advisory_unlock_all", 0, 0, .body = NO_TEXT},
    {"col_description", 2, 2, .body = NO_TEXT},
    {"shobj_description", 2, 2, .body = NO_TEXT},
    {"pg_get_serial_sequence", 2, 2, .body = NO_TEXT},
    {"pg_get_partkeydef", 1, 1, .body = NO_TEXT},
};

static const session_function *find(const wr_ast_expr *ast) {
    const bool is_name = ast->kind == WR_AST_NAME;
    if (is_name && (ast->parts.count > 1 || ast->at.data[0] == '"')) return NULL;
    const wr_str name = is_name ? ast->parts.items[0].text : ast->name.text;
    for (size_t i = 0; i < WR_COUNT(functions); i++) {
        if ((functions[i].is_bare || !is_name) && wr_name_equal(name, wr_str_of(functions[i].name)))
            return &functions[i];
    }
    return NULL;
}

// The definitions that are made here have no name.
static bool is_in_session_function(const wr_scope *scope) {
    return scope->function && !scope->function->name.text.size;
}

bool wr_is_session_function(const wr_scope *scope, const wr_ast_expr *ast) {
    const session_function *function = scope->binder->p->options->session ? find(ast) : NULL;
    return function && (function->name[0] != '$' || is_in_session_function(scope));
}

bool wr_needs_session(const wr_ast_expr *call) {
    const session_function *function = find(call);
    return function && function->name[0] != '$';
}

static const wr_expr *bind_body(const wr_scope *scope, const char *body, const wr_exprs *args,
                                wr_str at) {
    wr_planner *p = scope->binder->p;
    const char *text = wr_planner_text(p, "CREATE FUNCTION f(a, b, c) AS %s", body);
    const wr_expr **arguments = WR_MAKE(p, const wr_expr *, 3);
    wr_ast_script script;
    if (!text || !arguments ||
        wr_parse_script(wr_str_of(text), &WR_DEFAULT_LIMITS, &p->arena, &script, p->err) != WR_OK)
        return NULL;
    for (size_t i = 0; i < 3; i++) {
        arguments[i] = i < args->count ? args->items[i] : wr_planner_null(p, WR_TYPE(WR_NULL));
        if (!arguments[i]) return NULL;
    }
    wr_ast_statement definition = *script.statements.items[0];
    definition.name.text.size = 0;
    wr_scope inner = *scope;
    inner.catalog = (wr_catalog){0};
    inner.function = &definition;
    inner.arguments = arguments;
    const wr_expr *value = wr_bind_expr(&inner, definition.body);
    if (!value && p->err->at.size) p->err->at = at; // the body is in no script
    return value;
}

const wr_expr *wr_bind_session_function(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_planner *p = scope->binder->p;
    const session_function *function = find(ast);
    if (ast->args.count < function->least || ast->args.count > function->most)
        return WR_REFUSE(p, ast->at, NULL, "the function %s does not take %zu argument%s",
                         wr_quote(wr_str_of(function->name)).text, ast->args.count,
                         ast->args.count == 1 ? "" : "s");
    wr_exprs args = {0};
    if (!wr_bind_arguments(scope, ast, &args)) return NULL;
    if (function->native) return function->native(p, &args, ast->at);
    const bool takes_oid = function->body_for_oid && args.items[0]->type.kind == WR_BIGINT;
    return bind_body(scope, takes_oid ? function->body_for_oid : function->body, &args, ast->at);
}
