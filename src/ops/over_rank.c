// The functions of a row's place in its partition. The frame of cume_dist ends with the row's
// peers.
#include "ops/over_call.h"

// Of the last row that was answered.
typedef struct {
    int64_t rank, dense_rank;
    uint32_t group;
} ranks;

static bool needs_ranks(wr_over_function function) {
    return function == WR_OVER_RANK || function == WR_OVER_DENSE_RANK ||
           function == WR_OVER_PERCENT_RANK;
}

static bool rank_open(wr_over_caller *caller, wr_schema input) {
    (void)input;
    caller->state_size = needs_ranks(caller->spec->function) ? sizeof(ranks) : 0;
    return true;
}

static const ranks *rank_next(wr_over_caller *caller, const wr_over_request *request, uint32_t i) {
    ranks *last = wr_over_state(caller, request->rows.partitions[i]);
    const int64_t number = request->rows.numbers[i];
    if (number == 0 || request->groups[i] != last->group)
        *last = (ranks){number + 1, last->dense_rank + 1, request->groups[i]};
    return last;
}

// The first tiles take one more row each, if the rows do not divide evenly.
static int64_t tile_of(int64_t number, int64_t total, int64_t tiles) {
    const int64_t size = total / tiles, larger = total % tiles, in_larger = larger * (size + 1);
    return 1 + (number < in_larger ? number / (size + 1) : larger + (number - in_larger) / size);
}

static bool rank_answer(wr_over_caller *caller, const wr_over_request *request, wr_vector *out) {
    const wr_over_rows *rows = &request->rows;
    if (!wr_vector_init(out, caller->result, rows->count, request->arena)) return false;
    for (uint32_t i = 0; i < rows->count; i++) {
        const int64_t total = request->totals[i];
        switch (caller->spec->function) {
        case WR_OVER_RANK: out->i64[i] = rank_next(caller, request, i)->rank; break;
        case WR_OVER_DENSE_RANK: out->i64[i] = rank_next(caller, request, i)->dense_rank; break;
        case WR_OVER_PERCENT_RANK:
            out->f64[i] =
                (double)(rank_next(caller, request, i)->rank - 1) / (double)WR_MAX(total - 1, 1);
            break;
        case WR_OVER_CUME_DIST: out->f64[i] = (double)request->frames[i].end / (double)total; break;
        case WR_OVER_NTILE:
            out->i64[i] = tile_of(rows->numbers[i], total, caller->spec->count);
            break;
        default: out->i64[i] = rows->numbers[i] + 1; break;
        }
    }
    return true;
}

static void rank_put(const wr_over_caller *caller, char *partition,
                     const wr_over_standing *standing, wr_buffer *out) {
    if (!needs_ranks(caller->spec->function)) return;
    const ranks *last = wr_over_state(caller, partition);
    wr_put_uint(out, (uint64_t)last->rank);
    wr_put_uint(out, (uint64_t)last->dense_rank);
    wr_put_bool(out, standing->answered && last->group != standing->group);
}

static bool rank_get(wr_over_caller *caller, char *partition, const wr_over_standing *standing,
                     wr_cursor *in, wr_arena *scratch) {
    (void)scratch;
    if (!needs_ranks(caller->spec->function)) return true;
    ranks *last = wr_over_state(caller, partition);
    last->rank = (int64_t)wr_get_at_most(in, (uint64_t)standing->answered);
    last->dense_rank = (int64_t)wr_get_at_most(in, (uint64_t)last->rank);
    last->group = standing->group - wr_get_bool(in);
    return true;
}

const wr_over_call_class wr_over_rank_class = {.size = sizeof(wr_over_caller),
                                               .open = rank_open,
                                               .answer = rank_answer,
                                               .put_rest = rank_put,
                                               .get_rest = rank_get};
