// What PostgreSQL's clients ask of its catalog that Weir's SQL cannot say: mostly arrays. Each such
// part is replaced by one that means the same of Weir's catalog, and the rest runs as it was sent.
// No shape here is itself valid in Weir's SQL, so no query that works is changed.
#include "sql/lexer.h"
#include "sql/rewrite.h"

// Of policies, statistics, publications and rules. Clients look only at the count of rows.
#define NONE "SELECT NULL WHERE false"

static const wr_sql_rewrite rewrites[] = {
    // psql
    {"pg_policy", "SELECT pol.polname, pol.polpermissive, ${a} FROM pg_policy pol ${b}", NONE},
    {"pg_statistic_ext", "SELECT oid, stxrelid::regclass, ${a} FROM pg_statistic_ext ${b}", NONE},
    {"pg_publication", "SELECT pubname ${a} FROM pg_publication p JOIN ${b}", NONE},
    {"pg_rewrite", "SELECT r.rulename, trim(trailing ';' FROM pg_get_ruledef(${a})) ${b}", NONE},
    {"reloptions", "array_to_string(c.reloptions || array(${a}), ', ')", "''"},
    {"\"Access privileges\"", "array_length(${a}, 1) = 0", "false"},
    {"\"Access privileges\"", "array_to_string(${a}, E'\\n')", "NULL"},
    {"pg_auth_members", "ARRAY(SELECT b.rolname FROM pg_auth_members ${a})", "'{}'"},

    // The search path is always the same.
    {"current_schemas", "= ANY (current_schemas(true))", "IN ('pg_catalog', 'public')"},
    {"current_schemas", "= ANY (current_schemas(false))", "IN ('public')"},
    {"current_schemas", "(current_schemas(true))[1]", "'pg_catalog'"},
    {"current_schemas", "(current_schemas(false))[1]", "'public'"},

    // JDBC
    {"current_schemas", "SELECT s.r, (current_schemas(false))[s.r] AS nspname FROM ${a} AS s(r)",
     "SELECT 1 AS r, 'public' AS nspname"},
    {"array_in", "typinput = 'pg_catalog.array_in'::regproc", "false"},
    {"array_in", "typinput = 'array_in'::regproc", "false"},
    {"_pg_expandarray",
     "(information_schema._pg_expandarray(i.indkey)).n AS ORDINAL_POSITION, ${a} "
     "JOIN pg_index i ON (ct.oid = i.indrelid)",
     "a.attkeyposition AS ORDINAL_POSITION, ${a} JOIN pg_index i ON ct.oid = i.indrelid "
     "JOIN pg_attribute a ON a.attrelid = ct.oid AND a.attkeyposition IS NOT NULL"},
    {"_pg_expandarray", "(information_schema._pg_expandarray(i.indkey)).n AS KEY_SEQ",
     "a.attkeyposition AS KEY_SEQ"},
    {"_pg_expandarray", "information_schema._pg_expandarray(i.indkey) AS KEYS",
     "CASE WHEN a.attkeyposition IS NOT NULL THEN json_build_object('x', a.attnum) END AS KEYS"},
    {"I_INDOPTION", "tmp.I_INDOPTION[${a}] & 1::smallint", "0"},
    {"confkey", "generate_series(1, ${a}) pos(n), ${b} con.confkey[pos.n] ${c} con.conkey[pos.n]",
     "(SELECT 1 AS n) pos, ${b} 0 ${c} 0"}, // there are no foreign keys
    {"pg_get_keywords",
     "SELECT string_agg(word, ',') FROM pg_get_keywords() WHERE word <> ALL ${a}",
     "SELECT '' AS string_agg"}, // no word is reserved beyond the standard's

    // SQLAlchemy. Every index is a primary key's.
    {"generate_subscripts",
     "unnest(pg_index.indkey) AS attnum, generate_subscripts(${a}) AS ord, ${b} "
     "FROM pg_constraint JOIN pg_index ON ${c} LEFT OUTER JOIN",
     "k.attnum AS attnum, k.attkeyposition AS ord, ${b} FROM pg_constraint JOIN pg_index ON ${c} "
     "JOIN pg_attribute k ON k.attrelid = pg_index.indrelid AND k.attkeyposition IS NOT NULL "
     "LEFT OUTER JOIN"},
    {"generate_subscripts",
     "unnest(pg_index.indkey) AS attnum, unnest(pg_index.indclass) AS att_opclass, "
     "generate_subscripts(${a}) AS ord FROM pg_index WHERE NOT pg_index.indisprimary",
     "0 AS attnum, 0 AS att_opclass, 0 AS ord FROM pg_index WHERE NOT pg_index.indisprimary"},

    // pgbench asks whether its table is partitioned.
    {"pg_partitioned_table",
     "SELECT o.n, p.partstrat, count(i.inhparent) FROM pg_class AS c ${a} WHERE c.relname = ${b} "
     "AND ${c}",
     "SELECT 1, NULL, 0 FROM pg_class WHERE relname = ${b}"},

    // Grafana
    {"search_path", "(SELECT CASE WHEN trim(s[i]) = '\"$user\"' ${a} FROM generate_series ${b})",
     "('public')"},
    {"parse_ident", "CASE WHEN array_length(parse_ident(${a}), 1) = 2 THEN ${b} ELSE ${c} END",
     "(quote_ident(table_schema) || '.' || quote_ident(table_name) = ${a} OR ${c})"},
};

static bool mentions(wr_str text, const char *word) {
    return memmem(text.data, text.size, word, strlen(word));
}

void wr_rewrite_client_query(wr_buffer *text) {
    const wr_str sql = wr_buffer_str(text);
    if (sql.size && wr_spells(wr_lex(sql).text, "SELECT") &&
        (mentions(sql, "pg_") || mentions(sql, "information_schema")))
        wr_sql_apply_rewrites(text, rewrites, WR_COUNT(rewrites));
}
