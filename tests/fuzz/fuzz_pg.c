// What a client of PostgreSQL's protocol sends: a start-up message if the input starts with a zero,
// and then typed messages. A Bind's values take the types of the Parse before it, and the CopyData
// together are a binary COPY with a column of every type.
#include "data/arrow.h"
#include "data/parse.h"
#include "fuzz.h"
#include "server/pg_rows.h"

static const weir_column columns[] = {{"a", "BOOLEAN"},       {"b", "BIGINT"}, {"c", "DOUBLE"},
                                      {"d", "DECIMAL(20,3)"}, {"e", "TEXT"},   {"f", "JSON"},
                                      {"g", "TIMESTAMP"},     {"h", "DATE"},   {"i", "INTERVAL"}};
enum { COLUMNS = WR_COUNT(columns) };

// ---- Values

static void check_numeric(wr_str text, wr_budget *budget) {
    wr_value value = {.type = wr_pg_numeric_type(text)}, again;
    bool is_rounded;
    if (value.type.kind != WR_DECIMAL) return;
    REQUIRE(wr_parse_decimal(text, value.type, &value.as.i128, &is_rounded) && !is_rounded);

    char bytes[WR_PRINT_MAX], printed[WR_PRINT_MAX];
    wr_buffer scratch = {.budget = budget};
    wr_error err;
    const wr_str binary = {bytes, (size_t)(wr_pg_write_binary(bytes, &value) - bytes)};
    REQUIRE(wr_pg_read_binary(WR_PG_NUMERIC, binary, &scratch, &again, &err) == WR_OK);
    REQUIRE(wr_str_equal(wr_text_str(&again.as.text),
                         (wr_str){printed, (size_t)(wr_print_fixed(printed, &value) - printed)}));
    wr_buffer_free(&scratch);
}

static void check_value(uint32_t oid, wr_str bytes, wr_budget *budget) {
    wr_buffer scratch = {.budget = budget};
    wr_value value;
    wr_error err;
    wr_pg_numeric_type(bytes);
    if (wr_pg_is_array(oid)) {
        REQUIRE(wr_pg_read_array(bytes, &scratch, &err) == WR_OK || err.code);
    } else if (wr_pg_read_binary(oid, bytes, &scratch, &value, &err) != WR_OK) {
        REQUIRE(is_utf8(wr_str_of(err.message)));
    } else if (oid == WR_PG_NUMERIC) {
        check_numeric(wr_text_str(&value.as.text), budget);
    } else if (!wr_kind_is_text(value.type.kind)) {
        char out[WR_PRINT_MAX];
        const wr_str again = {out, (size_t)(wr_pg_write_binary(out, &value) - out)};
        REQUIRE(again.size != bytes.size || oid == WR_PG_BOOL || wr_str_equal(again, bytes));
        wr_print_postgres(out, &value, &(wr_postgres_style){0});
        wr_print_postgres(out, &value,
                          &(wr_postgres_style){.has_iso_intervals = true, .float_digits = 15});
    }
    wr_buffer_free(&scratch);
}

// ---- COPY

static wr_status write_rows(void *context, const struct ArrowSchema *schema,
                            const struct ArrowArray *rows, wr_error *err) {
    wr_buffer *out = context;
    wr_field fields[COLUMNS];
    wr_pg_column written[COLUMNS];
    for (size_t at = 0; at < COLUMNS; at++) {
        fields[at] = (wr_field){wr_str_of(columns[at].name), wr_pg_type_named(columns[at].type)};
        written[at] = (wr_pg_column){fields[at].type, true};
    }
    wr_pool pool;
    wr_pool_init(&pool, out->budget);
    wr_batch *batch = NULL;
    const wr_status status =
        wr_arrow_import(schema, rows, 0, (uint32_t)rows->length, (wr_schema){fields, COLUMNS},
                        WR_BAD_VALUES_FAIL, &pool, &batch, err);
    if (status == WR_OK) wr_batch_release(batch);
    wr_pool_destroy(&pool);
    for (int64_t row = 0; row < rows->length; row++)
        wr_pg_put_row(out, written, COLUMNS, rows, row, NULL);
    return status;
}

static wr_status copy(wr_str data, size_t step, wr_buffer *out) {
    wr_buffer_add(out, WR_PG_COPY_HEADER);
    wr_pg_copy_reader *reader =
        wr_pg_copy_reader_create(out->budget, columns, COLUMNS, SIZE_MAX, write_rows, out);
    REQUIRE(reader);
    wr_error err;
    wr_status status = WR_OK;
    for (size_t at = 0; status == WR_OK && at < data.size; at += step) {
        const wr_str piece = {data.data + at, WR_MIN(step, data.size - at)};
        status = wr_pg_copy_reader_add(reader, piece, &err);
    }
    if (status == WR_OK) status = wr_pg_copy_reader_finish(reader, &err);
    wr_pg_copy_reader_destroy(reader);
    return status;
}

// The rows are the same however they are cut, and read back from what Weir writes.
static void check_copy(wr_str data, wr_budget *budget) {
    wr_buffer whole = {.budget = budget}, pieces = whole, again = whole;
    const wr_status status = copy(data, data.size, &whole);
    REQUIRE(copy(data, 3, &pieces) == status);
    REQUIRE(wr_str_equal(wr_buffer_str(&whole), wr_buffer_str(&pieces)));
    if (status == WR_OK) {
        REQUIRE(copy(wr_buffer_str(&whole), whole.size, &again) == WR_OK);
        REQUIRE(wr_str_equal(wr_buffer_str(&whole), wr_buffer_str(&again)));
    }
    wr_buffer_free(&whole);
    wr_buffer_free(&pieces);
    wr_buffer_free(&again);
}

// ---- Messages

// A body that is cut short is parsed as far as it goes.
static wr_str take_body(wr_cursor *in) {
    const uint32_t size = (uint32_t)wr_pg_get(in, 4) - 4;
    return wr_get_span(in, WR_MIN(size, wr_cursor_left(in)));
}

static void check_startup(wr_str body) {
    wr_pg_startup startup;
    wr_error err;
    if (wr_pg_parse_startup(body, &startup, &err) != WR_OK) return;
    while (wr_cursor_left(&startup.settings)) REQUIRE(is_utf8(wr_pg_get_string(&startup.settings)));
    REQUIRE(!startup.settings.is_bad);
}

static void check_bind(wr_pg_message *message, wr_cursor oids, wr_budget *budget) {
    for (uint32_t at = 0; at < message->count; at++) {
        const uint32_t oid = (uint32_t)wr_pg_get(&oids, 4);
        const wr_str value = wr_pg_get_value(&message->items);
        REQUIRE(!message->items.is_bad);
        if (value.data && wr_pg_is_binary(message->item_formats, at))
            check_value(oid, value, budget);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    wr_budget budget = {0};
    wr_buffer copied = {.budget = &budget};
    wr_cursor in = wr_cursor_of((wr_str){(const char *)data, size}), oids = {0};
    if (size && !data[0]) check_startup(take_body(&in));
    while (wr_cursor_left(&in)) {
        const char type = (char)wr_pg_get(&in, 1);
        wr_pg_message message;
        wr_error err;
        if (wr_pg_parse_message(type, take_body(&in), &message, &err) != WR_OK) {
            REQUIRE(err.code && is_utf8(wr_str_of(err.message)));
            continue;
        }
        if (type == 'Q' || type == 'P')
            REQUIRE(is_utf8(message.text) && strlen(message.text.data) == message.text.size);
        if (type == 'P') oids = message.items;
        if (type == 'B') check_bind(&message, oids, &budget);
        if (type == 'd') wr_buffer_add(&copied, message.text);
    }
    if (copied.size) check_copy(wr_buffer_str(&copied), &budget);
    wr_buffer_free(&copied);
    REQUIRE(budget.used == 0);
    return 0;
}
