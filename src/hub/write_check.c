// Gives written rows their defaults and computed columns, and finds the first that is bad.
#include "expr/cast.h"
#include "hub/write.h"
#include "runtime/rejects.h"
#include "json/json.h"

typedef struct {
    wr_write *write;
    wr_batch *rows;
    wr_fault first; // its row is WR_NONE until there is one; its column is among the rules'
    const char *code;
} checking;

// Of two faults in one row, the one found first is the cause.
static bool note(checking *c, wr_fault fault, const char *code) {
    if (fault.row < c->first.row) {
        c->first = fault;
        c->code = code;
    }
    return fault.message != NULL;
}

wr_eval wr_write_eval(const wr_write *write, wr_batch *rows) {
    return (wr_eval){.evaluator = write->evaluator,
                     .columns = rows->columns,
                     .size = rows->size,
                     .arena = &rows->arena,
                     .now_us = write->now_us};
}

bool wr_write_parse(const wr_write *write, wr_str text, wr_type type, wr_scalar *out) {
    if (!wr_kind_is_text(type.kind)) return wr_cast_text(text, type, out);
    if (type.kind == WR_JSON) text = wr_str_trim(text);
    out->text = wr_text_of(text);
    return wr_utf8_valid_prefix(text) == text.size &&
           (type.kind != WR_JSON || !wr_json_problem(text, write->limits.max_nesting));
}

// ---- Values

static bool evaluate(checking *c, const wr_expr *expr, uint32_t column, const uint32_t *rows,
                     uint32_t count, wr_vector *out) {
    wr_eval eval = wr_write_eval(c->write, c->rows);
    wr_vector result;
    if (!wr_eval_vector(&eval, expr, rows, count, &result)) return false;
    *out = result;
    for (uint32_t row = 0; eval.failures.count && row < c->rows->size; row++) {
        const char *message = eval.failures.messages[row];
        if (message) return note(c, (wr_fault){row, column, WR_REASON_ERROR, message, NULL}, NULL);
    }
    return true;
}

static bool fill(checking *c, uint32_t column, int64_t first, int64_t step) {
    wr_batch *rows = c->rows;
    wr_vector *out = &rows->columns[column];
    if (!wr_vector_init(out, c->write->rules->all.fields[column].type, rows->size, &rows->arena))
        return false;
    for (uint32_t row = 0; row < rows->size; row++) out->i64[row] = first + step * row;
    return true;
}

static bool fill_with_nulls(checking *c, uint32_t column) {
    wr_batch *rows = c->rows;
    const wr_type type = c->write->rules->all.fields[column].type;
    rows->columns[column] =
        (wr_vector){.type = type,
                    .values = wr_arena_zeroed(&rows->arena, rows->size * wr_kind_width(type.kind)),
                    .valid = WR_NEW(&rows->arena, uint64_t, rows->size / 64 + 1)};
    return rows->columns[column].values && rows->columns[column].valid;
}

static bool default_nulls(checking *c, uint32_t column, const wr_expr *fallback) {
    wr_batch *rows = c->rows;
    const wr_vector given = rows->columns[column];
    uint32_t nulls[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (!wr_vector_has(&given, rows->rows[i])) nulls[count++] = rows->rows[i];
    }
    wr_vector values, *out = &rows->columns[column];
    if (!count) return true;
    if (!evaluate(c, fallback, column, nulls, count, &values) ||
        !wr_vector_gather(&given, wr_all_rows, rows->size, &rows->arena, out) ||
        !wr_vector_own_valid(out, rows->size, &rows->arena))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const wr_value value = wr_vector_get(&values, nulls[i]);
        if (value.null) continue;
        wr_vector_set(out, nulls[i], &value.as);
        wr_bit_set(out->valid, nulls[i]);
    }
    return true;
}

// The commit will settle a row's number and arrival. These are near enough to check it by.
static bool complete_column(checking *c, uint32_t column) {
    const wr_write *write = c->write;
    const wr_admitted_column *rule = &write->rules->columns[column];
    wr_batch *rows = c->rows;
    wr_vector *out = &rows->columns[column];
    if (rule->source.kind == WR_COLUMN_ARRIVAL_TIME) return fill(c, column, write->now_us, 0);
    if (rule->source.kind == WR_COLUMN_ROW_SEQ)
        return fill(c, column,
                    (int64_t)(wr_journal_extent_of(write->object->log).rows + write->rows_seen), 1);
    if (out->values)
        return !write->defaults_nulls || !rule->fallback || !out->valid ||
               default_nulls(c, column, rule->fallback);
    const wr_expr *expr = rule->source.expr ? rule->source.expr : rule->fallback;
    return expr ? evaluate(c, expr, column, rows->rows, rows->count, out)
                : fill_with_nulls(c, column);
}

// ---- Rules

// Such a row need hold only its key.
static bool is_deletion(const checking *c, uint32_t row) {
    const wr_admission *rules = c->write->rules;
    if (rules->options->format.is_debezium) return c->rows->columns[0].i64[row] < 0;
    if (rules->op == WR_NONE || !c->write->object->statement->primary_key.count) return false;
    const wr_vector *ops = &c->rows->columns[rules->op];
    return ops->values && wr_vector_has(ops, row) &&
           wr_str_equal(wr_text_str(&ops->texts[row]), WR_STR("-"));
}

static void find_null(checking *c, uint32_t column, const char *message) {
    const bool is_key = c->write->rules->columns[column].source.is_key;
    const wr_vector *values = &c->rows->columns[column];
    for (uint32_t i = 0; values->valid && i < c->rows->count; i++) {
        const uint32_t row = c->rows->rows[i];
        if (wr_vector_has(values, row) || (!is_key && is_deletion(c, row))) continue;
        note(c, (wr_fault){row, column, WR_REASON_MALFORMED, message, NULL}, "23502");
        return;
    }
}

static bool find_bad_op(checking *c, uint32_t column) {
    const wr_vector *ops = &c->rows->columns[column];
    for (uint32_t i = 0; i < c->rows->count; i++) {
        const uint32_t row = c->rows->rows[i];
        const bool has = wr_vector_has(ops, row);
        const wr_str op = has ? wr_text_str(&ops->texts[row]) : WR_STR("");
        if (op.size == 1 && (op.data[0] == '+' || op.data[0] == '-')) continue;
        const char *message = wr_arena_printf(&c->rows->arena, "_op must be + or -, not %s",
                                              has ? wr_quote(op).text : "NULL");
        return note(c,
                    (wr_fault){row, column, WR_REASON_MALFORMED, message,
                               "With mode = 'delta', + inserts a row and - deletes one."},
                    "23514");
    }
    return true;
}

static bool find_future(checking *c, uint32_t column, int64_t max_ahead_us) {
    const wr_vector *times = &c->rows->columns[column];
    wr_system *system = &c->write->object->hub->engine->system;
    int64_t latest = wr_add_clamped(system->wall_clock_us(system), max_ahead_us);
    if (times->type.kind == WR_DATE) latest = wr_floor_div(latest, WR_US_PER_DAY);
    for (uint32_t i = 0; i < c->rows->count; i++) {
        const uint32_t row = c->rows->rows[i];
        if (!wr_vector_has(times, row) || times->i64[row] <= latest) continue;
        const char *message =
            wr_arena_printf(&c->rows->arena, "the time %s is past the clock by more than MAX AHEAD",
                            wr_time_name(times->type, times->i64[row]).text);
        return note(c, (wr_fault){row, column, WR_REASON_FUTURE, message, NULL}, "23514");
    }
    return true;
}

static bool check_column(checking *c, uint32_t column) {
    const wr_admitted_column *rule = &c->write->rules->columns[column];
    if (rule->source.is_key) find_null(c, column, "a PRIMARY KEY cannot be NULL");
    if (rule->not_null) find_null(c, column, "the value is NULL, but the column is NOT NULL");
    const int64_t max_ahead_us = wr_column_max_ahead_us(&rule->source);
    return (column != c->write->rules->op || find_bad_op(c, column)) &&
           (max_ahead_us < 0 || find_future(c, column, max_ahead_us));
}

static wr_status refuse(const checking *c, const wr_origin *origin, wr_error *err) {
    const wr_write *write = c->write;
    const wr_fault *fault = &c->first;
    wr_error_set(err, WR_BAD_ROW, "%s", fault->message);
    if (fault->hint) wr_error_hint(err, "%s", fault->hint);
    err->code = c->code;
    uint32_t before = 0;
    while (before < c->rows->count && c->rows->rows[before] < fault->row) before++;
    const bool has_lines = origin && origin->first_line;
    const bool has_column = fault->column != WR_NONE;
    wr_error_where(err, "%s, %s %" PRIu64 "%s%s",
                   wr_quote(write->object->statement->name.text).text, has_lines ? "line" : "row",
                   has_lines ? origin->first_line + origin->lines[fault->row]
                             : write->rows_seen + before + 1,
                   has_column ? ", column " : "",
                   has_column ? wr_quote(write->rules->all.fields[fault->column].name).text : "");
    return WR_BAD_ROW;
}

wr_status wr_write_complete(wr_write *write, wr_batch *rows, wr_batch **out, wr_error *err) {
    const uint32_t count = write->rules->all.count;
    checking c = {write, wr_batch_derive(write->arena.pool, rows, count), .first.row = WR_NONE};
    if (!(*out = c.rows)) return wr_error_no_memory(err);
    memset(c.rows->columns, 0, count * sizeof *c.rows->columns);
    for (uint32_t i = 0; i < write->given.count; i++)
        c.rows->columns[write->targets[i]] = rows->columns[i];
    for (size_t i = 0; rows->origin && i < rows->origin->faults.count; i++) {
        wr_fault fault = rows->origin->faults.items[i];
        if (fault.column != WR_NONE) fault.column = write->targets[fault.column];
        note(&c, fault, fault.column == WR_NONE ? "22P04" : NULL);
    }
    for (uint32_t column = 0; column < count; column++) {
        if (!complete_column(&c, column) || !check_column(&c, column))
            return wr_error_no_memory(err);
    }
    return c.first.row == WR_NONE ? WR_OK : refuse(&c, rows->origin, err);
}
