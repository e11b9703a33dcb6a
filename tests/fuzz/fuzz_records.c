// A record of a stream's log, read as each kind. It is refused with a message, or else holds only
// values of its types, and reads the same once it has been written again.
#include "format/punctuation_lines.h"
#include "fuzz.h"
#include "hub/records.h"
#include "json/json.h"

static const wr_field fields[] = {
    {{"b", 1}, {.kind = WR_BOOLEAN}},  {{"n", 1}, {.kind = WR_BIGINT}},
    {{"f", 1}, {.kind = WR_DOUBLE}},   {{"m", 1}, {WR_DECIMAL, 18, 2}},
    {{"t", 1}, {.kind = WR_TEXT}},     {{"s", 1}, {.kind = WR_TIMESTAMP}},
    {{"i", 1}, {.kind = WR_INTERVAL}}, {{"j", 1}, {.kind = WR_JSON}},
};
static const wr_schema schema = {fields, WR_COUNT(fields)};

static bool is_refused(wr_status status, const wr_error *err) {
    REQUIRE(status == WR_OK || strstr(err->message, "damaged") ||
            strstr(err->message, "stored as"));
    return status != WR_OK;
}

static void check_value(wr_value value) {
    if (value.null) return;
    if (value.type.kind == WR_BOOLEAN) REQUIRE(value.as.boolean <= 1);
    if (wr_kind_is_text(value.type.kind)) REQUIRE(is_utf8(wr_text_str(&value.as.text)));
    if (value.type.kind == WR_JSON)
        REQUIRE(!wr_json_problem(wr_text_str(&value.as.text), UINT32_MAX));
}

static void try_rows(wr_str input, wr_pool *pool) {
    wr_error err;
    wr_batch *rows, *again;
    if (is_refused(wr_rows_record_get(input, schema, NULL, pool, &rows, &err), &err)) return;
    REQUIRE(rows->count == wr_rows_record_count(input));
    wr_buffer bytes = {.budget = pool->budget};
    wr_rows_record_put(&bytes, schema, rows);
    const wr_str both[] = {wr_buffer_str(&bytes), input};
    const size_t copies = rows->count <= WR_BATCH_ROWS_MAX / 2 ? 2 : 1;
    REQUIRE(wr_rows_records_get(both, copies, schema, NULL, pool, &again, &err) == WR_OK);
    REQUIRE(again->count == copies * rows->count && !again->weights == !rows->weights);
    for (uint32_t row = 0; rows->count && row < again->count; row++) {
        const uint32_t original = row % rows->count;
        REQUIRE(!rows->weights || again->weights[row] == rows->weights[original]);
        for (uint32_t i = 0; i < schema.count; i++) {
            check_value(wr_vector_get(&again->columns[i], row));
            REQUIRE(wr_vector_same(&again->columns[i], row, &rows->columns[i], original));
        }
    }
    wr_batch_release(again);
    wr_batch_release(rows);
    wr_buffer_free(&bytes);
}

static void try_punctuation(wr_str input, wr_pool *pool) {
    wr_error err;
    wr_batch *batch, *again;
    if (is_refused(wr_punctuation_record_get(input, schema, pool, &batch, &err), &err) || !batch)
        return;
    wr_buffer bytes = {.budget = pool->budget};
    for (size_t i = 0; i < batch->origin->punctuations.count; i++) {
        const wr_punctuation_line *line = &batch->origin->punctuations.items[i];
        for (uint32_t at = 0; line->pattern_count && at < line->term_count; at++) {
            const wr_parsed_term *term = &line->terms[at];
            REQUIRE(term->column < schema.count && (!at || term[-1].column < term->column));
            if (!term->is_range) check_value(*wr_parsed_constant(term, line->pattern_count - 1));
        }
        wr_punctuation_record_put(&bytes, schema, line->terms, line->term_count,
                                  line->pattern_count);
        REQUIRE(wr_punctuation_record_get(wr_buffer_str(&bytes), schema, pool, &again, &err) ==
                WR_OK);
        wr_batch_release(again);
    }
    wr_batch_release(batch);
    wr_buffer_free(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const wr_str input = {size ? (const char *)data : "", size};
    wr_budget budget = {0};
    wr_pool pool;
    wr_pool_init(&pool, &budget);
    try_rows(input, &pool);
    try_punctuation(input, &pool);
    wr_pool_destroy(&pool);
    REQUIRE(budget.used == 0);
    return 0;
}
