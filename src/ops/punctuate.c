#include "ops/punctuate.h"

// Only a query that repeats its columns many times over has more. Leaving some out is safe.
enum { WAYS_MAX = 64 };

bool wr_op_punctuate(wr_op *op, wr_batch *patterns) {
    if (patterns && WR_ARRAY_PUSH(op->budget, &op->punctuations, patterns)) return true;
    wr_batch_release(patterns);
    return false;
}

static bool drop_empty(wr_batch *patterns, wr_kind kind, const wr_range *ranges) {
    uint32_t *rows = WR_NEW_RAW(&patterns->arena, uint32_t, patterns->count), count = 0;
    for (uint32_t i = 0; rows && i < patterns->count; i++) {
        rows[count] = patterns->rows[i];
        count += !wr_range_is_empty(kind, &ranges[rows[count]]);
    }
    patterns->rows = rows;
    patterns->count = count;
    return rows != NULL;
}

static bool punctuate_one_way(wr_op *op, wr_worker *worker, wr_batch *in,
                              const wr_alias *const *chosen) {
    wr_punctuation *shape;
    wr_batch *out = wr_punctuation_derive(worker->pool, in, op->output.count, &shape);
    if (!wr_op_punctuate(op, out)) return false;
    for (uint32_t i = 0; i < in->punctuation->term_count; i++) {
        const wr_alias *alias = chosen[i];
        assert(alias);
        const wr_range *ranges = alias->ranges ? alias->ranges : in->punctuation->terms[i].ranges;
        shape->terms[shape->term_count++] = (wr_term){alias->to, ranges};
        out->columns[alias->to] = in->columns[alias->from];
        if (alias->ranges && !drop_empty(out, op->output.fields[alias->to].type.kind, ranges))
            return false;
    }
    return true;
}

static const wr_alias *find_alias(const wr_alias *from, const wr_alias *end, uint32_t column) {
    while (from < end && from->from != column) from++;
    return from < end ? from : NULL;
}

bool wr_op_punctuate_as(wr_op *op, wr_worker *worker, wr_batch *patterns, const wr_alias *aliases,
                        uint32_t alias_count) {
    const wr_punctuation *shape = patterns->punctuation;
    const wr_alias *chosen[WR_TERMS_MAX] = {0},
                   *end = alias_count ? aliases + alias_count : aliases;
    for (uint32_t i = 0; i < shape->term_count; i++) {
        if (!(chosen[i] = find_alias(aliases, end, shape->terms[i].column))) return true;
    }
    for (int way = 0; way < WAYS_MAX; way++) {
        if (!punctuate_one_way(op, worker, patterns, chosen)) return false;
        uint32_t i = 0; // the choices turn like the wheels of a counter
        for (; i < shape->term_count; i++) {
            if ((chosen[i] = find_alias(chosen[i] + 1, end, shape->terms[i].column))) break;
            chosen[i] = find_alias(aliases, end, shape->terms[i].column);
        }
        if (i == shape->term_count) break;
    }
    return true;
}

bool wr_op_repeat_punctuation(wr_op *op, wr_worker *worker, wr_batch *patterns,
                              const wr_alias *more, uint32_t more_count) {
    wr_arena scratch = {.pool = worker->pool};
    wr_alias *aliases = WR_NEW_RAW(&scratch, wr_alias, op->output.count + more_count + 1);
    uint32_t count = 0;
    for (uint32_t column = 0; aliases && op->repeats && column < op->output.count; column++) {
        if (op->repeats[column] != WR_NONE)
            aliases[count++] = (wr_alias){op->repeats[column], column, NULL};
    }
    for (uint32_t i = 0; aliases && i < more_count; i++) aliases[count++] = more[i];
    const bool ok = aliases && wr_op_punctuate_as(op, worker, patterns, aliases, count);
    wr_arena_clear(&scratch);
    return ok;
}

wr_status wr_op_pass_punctuation(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    (void)input;
    return wr_op_status(worker, wr_op_repeat_punctuation(op, worker, patterns, NULL, 0));
}
