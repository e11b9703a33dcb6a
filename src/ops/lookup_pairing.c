#include "ops/lookup_pairing.h"

#include <stdio.h>

// Rows of the batch, by slot, each with a stored row or with 0.
typedef struct {
    uint32_t count;
    uint32_t slots[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
} pairs;

static void add_pair(pairs *to, uint32_t slot, uint32_t id) {
    to->slots[to->count] = slot;
    to->ids[to->count++] = id;
}

static bool yields_unmatched(wr_join_form form) {
    return form != WR_JOIN_INNER && form != WR_JOIN_RIGHT && form != WR_JOIN_SEMI;
}

static uint32_t candidate(const wr_pairing *pairing, wr_candidates found, uint32_t index) {
    return found.count > 1 ? pairing->list[found.first + index] : found.count * found.first;
}

void wr_pairing_start(wr_pairing *pairing, wr_batch *in) {
    pairing->in = in;
    pairing->at = pairing->tried = 0;
    pairing->has_matched = false;
    pairing->failure[0] = '\0';
}

// ---- Pairing

// The usual case: each row's first candidate is its whole answer.
static bool pair_at_a_glance(wr_pairing *pairing, const wr_lookup_spec *spec, pairs *out) {
    const wr_batch *in = pairing->in;
    if (spec->condition || pairing->at || pairing->tried) return false;
    const bool keeps[2] = {yields_unmatched(spec->form), spec->form != WR_JOIN_ANTI};
    uint32_t count = 0, counts = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        const wr_candidates found = pairing->candidates[i];
        out->slots[count] = in->rows[i];
        out->ids[count] = candidate(pairing, found, 0);
        count += keeps[found.count > 0];
        counts |= found.count;
    }
    if (counts > 1 && !wr_lookup_only_tests(spec->form)) return false;
    out->count = count;
    pairing->at = in->count;
    return true;
}

// Lists the next candidates, and leaves the pairing where it is. A row with none gets a pair too.
static void list_candidates(const wr_pairing *pairing, uint32_t most, pairs *out) {
    for (uint32_t at = pairing->at, tried = pairing->tried;
         at < pairing->in->count && out->count < most; at++, tried = 0) {
        const wr_candidates found = pairing->candidates[at];
        do {
            add_pair(out, pairing->in->rows[at], candidate(pairing, found, tried));
        } while (++tried < found.count && out->count < most);
    }
}

static bool gather_stored(const wr_row_store *rows, uint32_t column, const uint32_t *ids,
                          uint32_t count, bool borrows, wr_arena *arena, wr_vector *out) {
    return wr_row_store_gather(rows, wr_row_store_field(rows, column), ids, count, borrows, arena,
                               out);
}

// Sets passes[i] for each pair that meets the condition, and leaves those that fail in `eval`.
static bool test_pairs(const wr_pairing *pairing, const wr_op *op, const pairs *listed,
                       wr_eval *eval, bool *passes) {
    const wr_lookup_spec *spec = op->spec;
    uint32_t real[WR_BATCH_ROWS_MAX], count = 0, kept[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < listed->count; i++) {
        real[count] = i;
        count += listed->ids[i] != 0;
        passes[i] = listed->ids[i] && !spec->condition;
    }
    if (!spec->condition || count == 0) return true;

    wr_vector *columns = WR_NEW(eval->arena, wr_vector, op->input.count + spec->other.count);
    bool ok = columns != NULL;
    for (uint32_t column = 0, at = spec->first_column[0]; ok && column < op->input.count;
         column++, at++) {
        ok = !spec->condition_reads[at] ||
             wr_vector_gather(&pairing->in->columns[column], listed->slots, listed->count,
                              eval->arena, &columns[at]);
    }
    for (uint32_t column = 0, at = spec->first_column[1]; ok && column < spec->other.count;
         column++, at++) {
        ok = !spec->condition_reads[at] ||
             gather_stored(pairing->rows, column, listed->ids, listed->count, true, eval->arena,
                           &columns[at]);
    }
    eval->columns = columns;
    eval->size = listed->count;
    if (!ok || !wr_eval_filter(eval, spec->condition, real, count, kept, &count)) return false;
    for (uint32_t i = 0; i < count; i++) passes[kept[i]] = true;
    return true;
}

// False if that stops the run.
static bool refuse_row(const wr_pairing *pairing, const wr_op *op, wr_worker *worker,
                       const char *why) {
    const wr_batch *in = pairing->in;
    const wr_refusal refusal = {WR_REASON_ERROR, in,  in->rows[pairing->at],
                                op->input,       why, WR_NONE};
    return worker->refuse(worker, &refusal);
}

// Moves on from a row whose candidates have been tried. False if that stops the run.
static bool finish_row(wr_pairing *pairing, const wr_op *op, wr_worker *worker, pairs *out) {
    const wr_lookup_spec *spec = op->spec;
    const bool is_unmatched = !pairing->has_matched, has_failed = pairing->failure[0];
    if (is_unmatched && has_failed && wr_lookup_only_tests(spec->form) &&
        !refuse_row(pairing, op, worker, pairing->failure))
        return false;
    if (is_unmatched && !has_failed && yields_unmatched(spec->form))
        add_pair(out, pairing->in->rows[pairing->at], 0);
    pairing->at++;
    pairing->tried = 0;
    pairing->has_matched = false;
    pairing->failure[0] = '\0';
    return true;
}

// Goes through the listed pairs, each of which gives at most one. False if the run stops.
static bool choose_pairs(wr_pairing *pairing, const wr_op *op, wr_worker *worker,
                         const pairs *listed, const bool *passes, const char *const *failures,
                         pairs *out) {
    const wr_join_form form = ((const wr_lookup_spec *)op->spec)->form;
    for (uint32_t i = 0; i < listed->count; i++) {
        const uint32_t untried = pairing->candidates[pairing->at].count - pairing->tried++;
        if (passes[i]) {
            pairing->has_matched = true;
            if (form != WR_JOIN_ANTI) add_pair(out, listed->slots[i], listed->ids[i]);
        } else if (failures && failures[i]) {
            if (!pairing->failure[0])
                (void)snprintf(pairing->failure, sizeof pairing->failure, "%s", failures[i]);
            if (!wr_lookup_only_tests(form) && !refuse_row(pairing, op, worker, failures[i]))
                return false;
        }
        const bool is_decided = passes[i] && wr_lookup_only_tests(form);
        if (is_decided) i += untried - 1;
        if ((is_decided || untried <= 1) && !finish_row(pairing, op, worker, out)) return false;
    }
    return true;
}

static bool pair_by_trial(wr_pairing *pairing, const wr_op *op, wr_worker *worker, pairs *out) {
    pairs listed;
    listed.count = 0;
    list_candidates(pairing, worker->batch_rows, &listed);
    wr_arena scratch = {.pool = worker->pool};
    wr_eval eval = wr_op_eval(worker, pairing->in, &scratch);
    bool passes[WR_BATCH_ROWS_MAX];
    const bool ok = test_pairs(pairing, op, &listed, &eval, passes);
    if (ok && !choose_pairs(pairing, op, worker, &listed, passes, eval.failures.messages, out))
        pairing->at = pairing->in->count;
    wr_arena_clear(&scratch);
    return ok;
}

// ---- Output

// Slot i of the batch gets row ids[i], in the columns that have not been set.
static bool add_stored_columns(const wr_op *op, const wr_row_store *rows, const uint32_t *ids,
                               wr_batch *out) {
    const wr_lookup_spec *spec = op->spec;
    for (uint32_t at = 0; at < wr_lookup_column_count(op); at++) {
        if (!out->columns[at].values &&
            !gather_stored(rows, spec->columns[at].from[1], ids, out->size, false, &out->arena,
                           &out->columns[at]))
            return false;
    }
    if (spec->form != WR_JOIN_MARK) return true;
    wr_vector *mark = &out->columns[op->output.count - 1];
    if (!wr_vector_init(mark, WR_TYPE(WR_BOOLEAN), out->size, &out->arena)) return false;
    for (uint32_t slot = 0; slot < out->size; slot++) mark->booleans[slot] = ids[slot] != 0;
    return true;
}

// Output that repeats no row, and keeps a fair share of them, is a selection of the input.
static bool can_share_slots(const wr_batch *in, const pairs *chosen) {
    bool repeats = false;
    for (uint32_t i = 1; i < chosen->count; i++)
        repeats |= chosen->slots[i] == chosen->slots[i - 1];
    return !repeats && chosen->count >= in->size / 4;
}

static bool share_slots(const wr_pairing *pairing, const wr_op *op, const pairs *chosen,
                        wr_batch *out) {
    const wr_lookup_spec *spec = op->spec;
    for (uint32_t at = 0; at < wr_lookup_column_count(op); at++) {
        const uint32_t from = spec->columns[at].from[0];
        out->columns[at] = from == WR_NONE ? (wr_vector){0} : pairing->in->columns[from];
    }
    if (chosen->count == out->size) return add_stored_columns(op, pairing->rows, chosen->ids, out);
    uint32_t ids[WR_BATCH_ROWS_MAX] = {0};
    for (uint32_t i = 0; i < chosen->count; i++) ids[chosen->slots[i]] = chosen->ids[i];
    out->count = chosen->count;
    out->rows = wr_arena_copy(&out->arena, chosen->slots, chosen->count * sizeof(uint32_t));
    return out->rows && add_stored_columns(op, pairing->rows, ids, out);
}

static bool copy_slots(const wr_pairing *pairing, const wr_op *op, const pairs *chosen,
                       wr_batch *out) {
    const wr_lookup_spec *spec = op->spec;
    out->column_count = op->output.count;
    if (!(out->columns = WR_NEW(&out->arena, wr_vector, out->column_count))) return false;
    for (uint32_t at = 0; at < wr_lookup_column_count(op); at++) {
        const uint32_t from = spec->columns[at].from[0];
        if (from != WR_NONE && !wr_vector_gather(&pairing->in->columns[from], chosen->slots,
                                                 chosen->count, &out->arena, &out->columns[at]))
            return false;
    }
    return add_stored_columns(op, pairing->rows, chosen->ids, out);
}

// Reading first keeps the threads from fighting over the flags' cache lines.
static void note_matches(atomic_bool *matched, const pairs *chosen) {
    for (uint32_t i = 0; i < chosen->count; i++) {
        if (!atomic_load_explicit(&matched[chosen->ids[i]], memory_order_relaxed))
            atomic_store_explicit(&matched[chosen->ids[i]], true, memory_order_relaxed);
    }
}

wr_status wr_pairing_next(wr_pairing *pairing, const wr_op *op, wr_worker *worker, wr_batch **out) {
    pairs chosen;
    chosen.count = 0;
    wr_batch *in = pairing->in;
    while (in && chosen.count == 0 && pairing->at < in->count) {
        if (!pair_at_a_glance(pairing, op->spec, &chosen) &&
            !pair_by_trial(pairing, op, worker, &chosen))
            return wr_error_no_memory(worker->err);
    }
    if (chosen.count == 0) {
        pairing->in = NULL;
        return WR_OK;
    }
    if (pairing->matched) note_matches(pairing->matched, &chosen);
    if (can_share_slots(in, &chosen)) {
        *out = wr_batch_derive(worker->pool, in, op->output.count);
        return wr_op_status(worker, *out && share_slots(pairing, op, &chosen, *out));
    }
    *out = wr_batch_gather(worker->pool, in, chosen.slots, chosen.count, 0);
    return wr_op_status(worker, *out && copy_slots(pairing, op, &chosen, *out));
}

wr_batch *wr_lookup_unmatched(const wr_op *op, wr_worker *worker, const wr_row_store *rows,
                              const uint32_t *ids, uint32_t count) {
    const wr_lookup_spec *spec = op->spec;
    wr_batch *out = wr_batch_create(worker->pool, count, op->output.count);
    bool ok = out != NULL;
    for (uint32_t at = 0; ok && at < op->output.count; at++) {
        if (spec->columns[at].from[1] != WR_NONE) continue;
        const wr_type type = op->output.fields[at].type;
        wr_vector *nulls = &out->columns[at];
        *nulls =
            (wr_vector){.type = type,
                        .values = wr_arena_zeroed(&out->arena, count * wr_kind_width(type.kind)),
                        .valid = WR_NEW(&out->arena, uint64_t, wr_bitmap_words(count))};
        ok = nulls->values && nulls->valid;
    }
    if (ok && add_stored_columns(op, rows, ids, out)) return out;
    wr_batch_release(out);
    return NULL;
}
