// Drives the join operator with random rows and progress, and after every call compares all that it
// has yielded with what nested loops say is due by then: no row early, and none late.
#include "expr_workbench.h"
#include "ops/join_parts.h"

#include <stdio.h>

enum { KEY, TIME, UNTIL, ID, LABEL, COLUMNS };
enum { ROWS = 48, NO_ROW = ROWS, NIL = -1000, TRIALS = 1500, LABEL_SIZE = 40 };
enum { OUT_LEFT_ID, OUT_LEFT_LABEL, OUT_LEFT_TIME, OUT_LEFT_UNTIL, OUT_RIGHT_ID, OUT_RIGHT_LABEL };
enum { OUT_RIGHT_TIME = OUT_RIGHT_LABEL + 1, OUT_EITHER_TIME, OUTPUTS };

typedef enum { PLAIN, INTERVAL, UNTIL_COLUMN, WINDOW, SHAPES } shape;

typedef struct {
    int64_t values[LABEL]; // NIL for NULL
    int64_t weight;
} model_row;

typedef struct {
    uint64_t seed, random;
    wr_join_spec spec;
    wr_join_column columns[OUTPUTS];
    wr_field fields[OUTPUTS + 1];
    bool null_safe[2];
    wr_worker worker;
    wr_joiner *joiner;

    model_row rows[2][ROWS];
    uint32_t row_count[2];
    int64_t watermarks[2]; // INT64_MAX after the end
    int64_t promised[OUTPUTS];

    // By left row and right row. A mark is a right row of 0 or 1.
    int64_t yielded[ROWS + 1][ROWS + 1];
} trial;

static const wr_field input_fields[COLUMNS] = {{.type.kind = WR_BIGINT},
                                               {.type.kind = WR_BIGINT},
                                               {.type.kind = WR_BIGINT},
                                               {.type.kind = WR_BIGINT},
                                               {.type.kind = WR_TEXT}};

static int64_t draw(trial *t, int64_t below) {
    t->random = t->random * 6364136223846793005 + 1442695040888963407;
    return (int64_t)(t->random >> 33) % below;
}

static wr_str label_of(int64_t id, char buffer[LABEL_SIZE]) {
    return (wr_str){buffer, (size_t)snprintf(buffer, LABEL_SIZE, "%0*d", (int)id % 30, (int)id)};
}

static bool pairs_up(const trial *t) {
    return t->spec.form <= WR_JOIN_FULL;
}

// ---- Random joins

static void draw_limits(trial *t, shape kind) {
    const wr_join_limit none = {WR_NONE, 0};
    int64_t least = draw(t, 9) - 6, most = least + draw(t, 9);
    if (kind == WINDOW) least = most = 0;
    wr_join_input *left = &t->spec.inputs[0], *right = &t->spec.inputs[1];
    left->time = right->time = kind == PLAIN ? WR_NONE : TIME;
    left->earliest = left->latest = right->earliest = right->latest = none;
    if (kind == PLAIN) return;
    if (kind != INTERVAL || draw(t, 5)) {
        left->earliest = (wr_join_limit){TIME, least};
        right->latest = (wr_join_limit){TIME, -least};
    }
    if (kind == UNTIL_COLUMN) {
        left->latest = (wr_join_limit){UNTIL, most};
    } else if (kind == WINDOW || draw(t, 5)) {
        left->latest = (wr_join_limit){TIME, most};
        right->earliest = (wr_join_limit){TIME, -most};
    }
    left->watermarked = draw(t, 6);
    right->watermarked = draw(t, 6);
}

static bool is_freed(const trial *t, uint32_t input) {
    return t->spec.inputs[input].latest.column != WR_NONE && t->spec.inputs[!input].watermarked;
}

static void lay_out_output(trial *t) {
    const bool left = is_freed(t, 0), right = is_freed(t, 1);
    const wr_join_column columns[OUTPUTS] = {
        {{ID, WR_NONE}, .watermarked = false},   {{LABEL, WR_NONE}, .watermarked = false},
        {{TIME, WR_NONE}, .watermarked = left},  {{UNTIL, WR_NONE}, .watermarked = left},
        {{WR_NONE, ID}, .watermarked = false},   {{WR_NONE, LABEL}, .watermarked = false},
        {{WR_NONE, TIME}, .watermarked = right}, {{TIME, TIME}, .watermarked = left && right}};
    memcpy(t->columns, columns, sizeof columns);
    t->spec.columns = t->columns;
    for (uint32_t i = 0; i < OUTPUTS; i++) {
        t->fields[i] = input_fields[WR_MIN(columns[i].from[0], columns[i].from[1])];
        t->promised[i] = WR_NO_WATERMARK;
    }
    if (t->spec.form == WR_JOIN_MARK) t->fields[OUT_RIGHT_ID].type = WR_TYPE(WR_BOOLEAN);
}

static const wr_expr *ids_condition(void) {
    wr_expr_builder *b = &bench.builder;
    const wr_expr *ids[] = {wr_expr_column(b, ID, WR_TYPE(WR_BIGINT)),
                            wr_expr_column(b, COLUMNS + ID, WR_TYPE(WR_BIGINT))};
    const wr_expr *rest[] = {wr_expr_call(b, wr_str_of("+"), ids, 2),
                             wr_expr_number(b, wr_str_of("3"))};
    const wr_expr *test[] = {wr_expr_call(b, wr_str_of("%"), rest, 2),
                             wr_expr_number(b, wr_str_of("0"))};
    return wr_expr_call(b, wr_str_of("="), test, 2);
}

static void draw_join(trial *t, const wr_expr *condition) {
    const shape kind = (shape)draw(t, SHAPES);
    t->spec.form = (wr_join_form)draw(t, WR_JOIN_MARK + 1);
    t->spec.key_count = kind == WINDOW ? 2 : draw(t, 3) > 0;
    t->spec.condition = draw(t, 2) ? condition : NULL;
    t->spec.eager = draw(t, 3) == 0;
    t->spec.null_safe = t->null_safe;
    t->null_safe[KEY] = draw(t, 2);
    draw_limits(t, kind);
    for (uint32_t input = 0; input < 2; input++) {
        t->spec.inputs[input].schema = (wr_schema){input_fields, COLUMNS};
        t->spec.inputs[input].changes = draw(t, 4) == 0;
        t->watermarks[input] = 0;
    }
    lay_out_output(t);
}

// ---- What is due

static int64_t limit_of(wr_join_limit limit, const model_row *row, int64_t absent) {
    return limit.column == WR_NONE ? absent : row->values[limit.column] + limit.offset;
}

static bool can_match(const trial *t, uint32_t input, const model_row *row) {
    const wr_join_input *spec = &t->spec.inputs[input];
    return (row->values[KEY] != NIL || t->spec.key_count == 0 || t->null_safe[KEY]) &&
           (row->values[UNTIL] != NIL || spec->latest.column != UNTIL);
}

static bool reaches(const trial *t, uint32_t input, const model_row *row, const model_row *other) {
    const wr_join_input *spec = &t->spec.inputs[input];
    return can_match(t, input, row) &&
           limit_of(spec->earliest, row, INT64_MIN) <= other->values[TIME] &&
           limit_of(spec->latest, row, INT64_MAX) >= other->values[TIME];
}

static bool match(const trial *t, const model_row *left, const model_row *right) {
    return left->weight && right->weight &&
           (t->spec.key_count == 0 || left->values[KEY] == right->values[KEY]) &&
           reaches(t, 0, left, right) && reaches(t, 1, right, left) &&
           (!t->spec.condition || (left->values[ID] + right->values[ID]) % 3 == 0);
}

static bool is_eager(const trial *t) {
    return t->spec.eager || t->spec.inputs[0].changes || t->spec.inputs[1].changes;
}

static bool is_settled(const trial *t, uint32_t input, const model_row *row) {
    const int64_t watermark = t->watermarks[!input];
    return !can_match(t, input, row) || watermark == INT64_MAX ||
           (is_freed(t, input) && limit_of(t->spec.inputs[input].latest, row, 0) < watermark);
}

static int64_t due_unmatched(const trial *t, uint32_t input, const model_row *row) {
    return is_eager(t) || is_settled(t, input, row) ? row->weight : 0;
}

static void check_all_due(const trial *t) {
    static int64_t due[ROWS + 1][ROWS + 1];
    const wr_join_form form = t->spec.form;
    bool matched[2][ROWS] = {0};
    memset(due, 0, sizeof due);
    for (uint32_t l = 0; l < t->row_count[0]; l++) {
        const model_row *left = &t->rows[0][l];
        for (uint32_t r = 0; r < t->row_count[1]; r++) {
            if (!match(t, left, &t->rows[1][r])) continue;
            matched[0][l] = matched[1][r] = true;
            if (pairs_up(t)) due[l][r] = left->weight * t->rows[1][r].weight;
        }
        const int64_t weight = matched[0][l] ? left->weight : due_unmatched(t, 0, left);
        if (form == WR_JOIN_MARK) {
            due[l][matched[0][l]] = weight;
        } else if (form != WR_JOIN_INNER && form != WR_JOIN_RIGHT) {
            due[l][NO_ROW] = matched[0][l] == (form == WR_JOIN_SEMI) ? weight : 0;
        }
    }
    for (uint32_t r = 0; (form == WR_JOIN_RIGHT || form == WR_JOIN_FULL) && r < t->row_count[1];
         r++)
        due[NO_ROW][r] = matched[1][r] ? 0 : due_unmatched(t, 1, &t->rows[1][r]);
    if (memcmp(due, t->yielded, sizeof due) != 0)
        fail_msg("seed %" PRIu64 ": form %d yielded the wrong rows", t->seed, form);
}

static void check_nothing_settled_is_kept(trial *t) {
    uint32_t live = 0;
    for (uint32_t input = 0; input < 2; input++) {
        uint32_t unsettled = 0, kept = 0;
        wr_join_side *side = &t->joiner->sides[input];
        for (uint32_t i = 0; i < t->row_count[input]; i++) {
            const model_row *row = &t->rows[input][i];
            const bool awaits_deletion = side->spec->changes && !is_freed(t, input);
            unsettled += row->weight && (awaits_deletion || !is_settled(t, input, row));
        }
        for (uint32_t id = 1; id < side->rows.records.end; id++)
            kept += wr_join_row_at(side, id)->live;
        assert_true(kept <= unsettled);
        assert_true(side->rows.records.count - 1 <= kept + side->timers.count);
        live += kept;
    }
    assert_true(t->joiner->keys.entries.count <= live);
}

// ---- Running

static int64_t value_at(const wr_batch *batch, uint32_t column, uint32_t row, int64_t null) {
    return wr_vector_has(&batch->columns[column], row) ? batch->columns[column].i64[row] : null;
}

// Checks one side's columns of an output row, and returns which row they are.
static int64_t identify(const wr_batch *batch, uint32_t id_column, uint32_t row) {
    const int64_t id = value_at(batch, id_column, row, NO_ROW);
    const wr_vector *labels = &batch->columns[id_column + 1];
    char buffer[LABEL_SIZE];
    assert_int_equal(wr_vector_has(labels, row), id != NO_ROW);
    if (id != NO_ROW)
        assert_true(wr_str_equal(wr_text_str(&labels->texts[row]), label_of(id, buffer)));
    return id;
}

static void take_output(trial *t, const wr_batch *batch) {
    assert_true(batch->count <= t->worker.batch_rows);
    for (uint32_t row = 0; row < batch->count; row++) {
        const int64_t left = identify(batch, OUT_LEFT_ID, row);
        int64_t right = pairs_up(t) ? identify(batch, OUT_RIGHT_ID, row) : NO_ROW;
        if (t->spec.form == WR_JOIN_MARK) right = batch->columns[OUT_RIGHT_ID].booleans[row];
        t->yielded[left][right] += batch->weights ? batch->weights[row] : 1;
        assert_true(t->yielded[left][right] >= 0);
        for (uint32_t column = 0; column < batch->column_count; column++) {
            if (t->promised[column] != WR_NO_WATERMARK)
                assert_true(value_at(batch, column, row, INT64_MAX) >= t->promised[column]);
        }
        if (!pairs_up(t)) continue;
        const model_row *either = left == NO_ROW ? &t->rows[1][right] : &t->rows[0][left];
        assert_int_equal(value_at(batch, OUT_EITHER_TIME, row, NIL), either->values[TIME]);
    }
}

static wr_status drain(trial *t) {
    wr_op *op = &t->joiner->op;
    for (wr_batch *batch;;) {
        batch = NULL;
        WR_TRY(wr_join_op.next(op, &t->worker, &batch));
        if (!batch) break;
        take_output(t, batch);
        wr_batch_release(batch);
    }
    for (size_t i = 0; i < op->promises.count; i++) {
        const wr_progress *promise = &op->promises.items[i];
        if (promise->kind == WR_PROGRESS_END) {
            assert_true(t->watermarks[0] == INT64_MAX && t->watermarks[1] == INT64_MAX);
        } else {
            t->promised[promise->column] = WR_MAX(t->promised[promise->column], promise->watermark);
        }
    }
    op->promises.count = 0;
    return WR_OK;
}

// A new row or, if the input changes, perhaps more or fewer copies of an earlier one.
static const model_row *draw_change(trial *t, uint32_t input, int64_t *weight) {
    const bool changes = t->spec.inputs[input].changes;
    model_row *row = &t->rows[input][draw(t, t->row_count[input] + 1) % ROWS];
    if (changes && row->weight && row->values[TIME] >= t->watermarks[input] && draw(t, 3)) {
        *weight = draw(t, 4) ? -1 - draw(t, row->weight) : 1;
        row->weight += *weight;
        return row;
    }
    if (t->row_count[input] == ROWS) return NULL;
    const int64_t time = t->watermarks[input] + draw(t, 6), id = t->row_count[input]++;
    *weight = changes ? 1 + draw(t, 2) : 1;
    row = &t->rows[input][id];
    *row = (model_row){
        {draw(t, 6) ? draw(t, 3) : NIL, time, draw(t, 8) ? time + draw(t, 6) : NIL, id}, *weight};
    return row;
}

// Odd slots are left out of the selection.
static wr_status push_rows(trial *t, uint32_t input) {
    enum { SIZE = 16 };
    int64_t values[LABEL][SIZE] = {0}, weights[SIZE];
    uint64_t valid[LABEL] = {0};
    wr_text labels[SIZE];
    char buffers[SIZE][LABEL_SIZE];
    uint32_t rows[SIZE], count = 0;
    for (uint32_t slot = 0, end = 1 + (uint32_t)draw(t, SIZE); slot < end; slot += 2) {
        const model_row *row = draw_change(t, input, &weights[slot]);
        if (!row) continue;
        for (uint32_t column = 0; column < LABEL; column++) {
            values[column][slot] = row->values[column];
            if (row->values[column] != NIL) wr_bit_set(&valid[column], slot);
        }
        labels[slot] = wr_text_of(label_of(row->values[ID], buffers[slot]));
        rows[count++] = slot;
    }
    wr_batch *batch = wr_batch_create(&bench.pool, SIZE, COLUMNS);
    if (!batch) return WR_NO_MEMORY;
    for (uint32_t column = 0; column < LABEL; column++) {
        batch->columns[column] =
            (wr_vector){.type.kind = WR_BIGINT, .i64 = values[column], .valid = &valid[column]};
    }
    batch->columns[LABEL] = (wr_vector){.type.kind = WR_TEXT, .texts = labels};
    batch->rows = rows;
    batch->count = count;
    batch->weights = t->spec.inputs[input].changes ? weights : NULL;
    wr_status status = wr_join_op.push(&t->joiner->op, &t->worker, input, batch);
    if (status == WR_OK) status = drain(t);
    wr_batch_release(batch);
    return status;
}

static wr_status promise(trial *t, uint32_t input, wr_progress progress) {
    WR_TRY(wr_join_op.progress(&t->joiner->op, &t->worker, input, &progress));
    return drain(t);
}

static wr_status advance(trial *t, uint32_t input) {
    if (draw(t, 12) == 0) {
        t->watermarks[input] = INT64_MAX;
        return promise(t, input, (wr_progress){.kind = WR_PROGRESS_END});
    }
    const int64_t watermark = t->watermarks[input] += draw(t, 4);
    if (!t->spec.inputs[input].watermarked) return WR_OK;
    WR_TRY(promise(t, input, (wr_progress){WR_PROGRESS_WATERMARK, UNTIL, watermark}));
    return promise(t, input, (wr_progress){WR_PROGRESS_WATERMARK, TIME, watermark});
}

static void check_left_time_keeps_up(const trial *t) {
    const wr_join_input *left = &t->spec.inputs[0];
    if (!is_freed(t, 0) || !left->watermarked || left->latest.column != TIME) return;
    const int64_t behind = t->watermarks[1] == INT64_MAX ? 0 : left->latest.offset;
    assert_int_equal(t->promised[OUT_LEFT_TIME],
                     WR_MIN(t->watermarks[0], t->watermarks[1] - behind));
}

static wr_status play(trial *t) {
    WR_TRY(wr_join_op.open(&t->joiner->op, &t->worker));
    for (uint32_t input = 0; input < 2; input++) {
        if (t->spec.inputs[input].watermarked)
            WR_TRY(promise(t, input, (wr_progress){WR_PROGRESS_WATERMARK, TIME, 0}));
    }
    while (t->watermarks[0] != INT64_MAX || t->watermarks[1] != INT64_MAX) {
        check_nothing_settled_is_kept(t);
        check_left_time_keeps_up(t);
        const uint32_t input = (uint32_t)draw(t, 2);
        if (t->watermarks[input] == INT64_MAX) continue;
        WR_TRY(draw(t, 2) ? push_rows(t, input) : advance(t, input));
        check_all_due(t);
    }
    return WR_OK;
}

// With a countdown, that allocation of state fails.
static wr_status run_trial(uint64_t seed, const wr_expr *condition, size_t fail_countdown) {
    static trial t;
    wr_budget budget = {.fail_countdown = fail_countdown};
    t = (trial){.seed = seed, .random = seed, .joiner = calloc(1, sizeof(wr_joiner))};
    draw_join(&t, condition);
    t.worker = (wr_worker){&bench.pool, bench.evaluator, &bench.err,
                           .batch_rows = draw(&t, 2) ? 3 : WR_BATCH_ROWS_MAX};
    const uint32_t outputs = pairs_up(&t) ? OUTPUTS : OUT_RIGHT_ID + (t.spec.form == WR_JOIN_MARK);
    wr_op *op = &t.joiner->op;
    *op = (wr_op){&t.spec, t.spec.inputs[0].schema, {t.fields, outputs}, 2, .budget = &budget};
    const wr_status status = play(&t);
    wr_join_op.close(op);
    WR_ARRAY_FREE(&budget, &op->promises);
    free(t.joiner);
    assert_int_equal(budget.used, 0);
    return status;
}

static void rows_come_out_just_when_they_are_due(void **state) {
    (void)state;
    const wr_expr *condition = ids_condition();
    for (uint64_t seed = 0; seed < TRIALS; seed++) assert_ok(run_trial(seed, condition, 0));
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    const wr_expr *condition = ids_condition();
    for (uint64_t seed = 0; seed < 12; seed++) {
        wr_status status = WR_NO_MEMORY;
        for (size_t n = 1; status == WR_NO_MEMORY; n++) status = run_trial(seed, condition, n);
        assert_ok(status);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BENCH_TEST(rows_come_out_just_when_they_are_due),
        BENCH_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
