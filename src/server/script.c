#include "server/script.h"

#include <ctype.h>
#include <strings.h>

wr_str wr_sql_skip_comments(weir_engine *engine, wr_str sql) {
    for (;;) {
        while (sql.size && (isspace((unsigned char)*sql.data) || *sql.data == ';'))
            sql.data++, sql.size--;
        if (!sql.size || isalpha((unsigned char)*sql.data)) return sql;
        size_t start = 0, end;
        if (weir_find_statement(engine, sql.data, sql.size, &start, &end, NULL) < 0 || !start)
            return sql;
        sql = (wr_str){sql.data + start, sql.size - start};
    }
}

bool wr_sql_starts_with(wr_str sql, const char *keyword) {
    const size_t size = strlen(keyword);
    if (sql.size < size || strncasecmp(sql.data, keyword, size) != 0) return false;
    return sql.size == size || !(isalnum((unsigned char)sql.data[size]) || sql.data[size] == '_');
}

weir_status wr_server_script_prepare(wr_server_script *script, weir_engine *engine,
                                     weir_session *session, wr_str sql, weir_error **error) {
    for (size_t offset = 0; offset < sql.size;) {
        if (!WR_ARRAY_RESERVE(script->budget, &script->steps, 1)) return WEIR_NO_MEMORY;
        const size_t start = offset;
        weir_statement *statement = NULL;
        const weir_status status =
            weir_session_prepare(session, sql.data, sql.size, &offset, &statement, error);
        if (status < 0 || !statement) return status;
        const wr_str text = {sql.data + start, offset - start};
        script->steps.items[script->steps.count++] =
            (wr_script_step){statement, wr_sql_skip_comments(engine, text)};
    }
    return WEIR_OK;
}

void wr_server_script_close(wr_server_script *script) {
    for (size_t i = 0; i < script->steps.count; i++)
        weir_statement_close(script->steps.items[i].statement);
    WR_ARRAY_FREE(script->budget, &script->steps);
}
