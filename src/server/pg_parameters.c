// A statement takes its parameters as text, so binary ones are spelled out first.
#include "data/parse.h"
#include "server/pg_prepared.h"

bool wr_pg_declare(wr_pg_client *client, weir_statement *statement, size_t index, uint32_t oid,
                   wr_str value) {
    wr_type type = WR_TYPE(wr_pg_kind_of(oid));
    if (type.kind == WR_NULL) return true;
    if (type.kind == WR_DECIMAL) type = wr_pg_numeric_type(value);
    const weir_status status =
        weir_statement_declare(statement, index, wr_type_name(type).text, &client->failure);
    return wr_pg_check(client, status, WR_STR(""));
}

// JDBC sends a date as "2024-03-01 +01", and node-postgres as midnight.
static wr_str without_time(wr_str date) {
    enum { DATE_SIZE = 10 };
    int64_t ignored;
    if (date.size <= DATE_SIZE) return date;
    const wr_str rest = {date.data + DATE_SIZE, date.size - DATE_SIZE};
    if (wr_parse_utc_offset(rest, &ignored) ||
        ((*rest.data == ' ' || *rest.data == 'T') && wr_parse_timestamp(date, NULL, &ignored)))
        date.size = DATE_SIZE;
    return date;
}

static bool name_parameter(wr_pg_client *client, size_t index) {
    wr_error_where(&client->err, "parameter $%zu", index + 1);
    return false;
}

bool wr_pg_bind_value(wr_pg_client *client, weir_statement *statement, size_t index,
                      wr_pg_parameter parameter, bool is_binary, wr_str bytes) {
    const uint32_t oid = parameter.oid;
    wr_value value;
    char spelled[WR_PRINT_MAX];
    if (bytes.data && is_binary && wr_pg_is_array(oid)) {
        if (wr_pg_read_array(bytes, &client->scratch, &client->err) != WR_OK)
            return name_parameter(client, index);
        bytes = wr_buffer_str(&client->scratch);
    } else if (bytes.data && is_binary) {
        if (wr_pg_read_binary(oid, bytes, &client->scratch, &value, &client->err) != WR_OK)
            return name_parameter(client, index);
        if (wr_kind_is_text(value.type.kind)) {
            bytes = wr_text_str(&value.as.text);
        } else {
            bytes = (wr_str){spelled, (size_t)(wr_print_fixed(spelled, &value) - spelled)};
        }
    }
    if (wr_pg_check_text(bytes, &client->err) != WR_OK) return name_parameter(client, index);
    if (bytes.data && oid == WR_PG_DATE) bytes = without_time(bytes);
    if (oid == WR_PG_NUMERIC && parameter.is_declared &&
        !wr_pg_declare(client, statement, index, oid, bytes))
        return false;
    const weir_status status =
        weir_statement_bind(statement, index, bytes.data, bytes.size, &client->failure);
    return wr_pg_check(client, status, WR_STR(""));
}
