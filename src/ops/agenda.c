#include "ops/agenda.h"

#include "base/hash.h"

enum { CHUNK_SIZE = 4096, PREFETCH_AHEAD = 16 };

bool wr_agenda_open(wr_agenda *agenda, const wr_op *op) {
    *agenda = (wr_agenda){.heap = wr_heap_create(op->budget),
                          .waiting.budget = op->budget,
                          .reached = wr_alloc(op->budget, op->input_count * sizeof(int64_t)),
                          .input_count = op->input_count,
                          .passed = WR_NO_WATERMARK,
                          .start = WR_DAWN,
                          .ledger = op->ledger};
    for (uint32_t i = 0; agenda->reached && i < op->input_count; i++)
        agenda->reached[i] = WR_NO_WATERMARK;
    return agenda->heap && agenda->reached;
}

void wr_agenda_close(wr_agenda *agenda) {
    wr_budget *budget = agenda->waiting.budget;
    wr_free(budget, agenda->reached, agenda->input_count * sizeof(int64_t));
    WR_ARRAY_FREE(budget, &agenda->slots);
    WR_ARRAY_FREE(budget, &agenda->later);
    WR_ARRAY_FREE(budget, &agenda->unsaved);
    wr_wheel_destroy(&agenda->waiting);
    wr_heap_destroy(agenda->heap);
}

// ---- Chunks. Each starts with the count of its changes, and of `filling`, if that has it.

// A heap's blocks lie at multiples of their size, and a larger chunk has just one change.
static void let_go(wr_agenda *agenda, wr_handle within) {
    const wr_handle chunk = within - within % CHUNK_SIZE;
    uint64_t *users = wr_heap_edit(agenda->heap, chunk);
    if (--*users == 0) wr_heap_free(agenda->heap, chunk);
}

static wr_handle make_room(wr_agenda *agenda, bool is_loss, size_t size) {
    wr_handle *chunk = &agenda->filling[is_loss].chunk;
    uint32_t *used = &agenda->filling[is_loss].used;
    if (!*chunk || *used + size > CHUNK_SIZE) {
        if (*chunk) let_go(agenda, *chunk);
        *used = sizeof(uint64_t);
        if (!(*chunk = wr_heap_alloc(agenda->heap, WR_MAX(*used + size, CHUNK_SIZE)))) return 0;
        *(uint64_t *)wr_heap_edit(agenda->heap, *chunk) = 1;
    }
    ++*(uint64_t *)wr_heap_edit(agenda->heap, *chunk);
    const wr_handle room = *chunk + *used;
    *used = (uint32_t)WR_MIN(*used + size, CHUNK_SIZE);
    return room;
}

wr_handle wr_agenda_pack(wr_agenda *agenda, uint32_t input, const wr_vector *columns,
                         uint32_t column_count, uint32_t row, int64_t weight) {
    const size_t size = wr_row_size(columns, column_count, row);
    const size_t before = agenda->ledger ? sizeof(uint64_t) : 0;
    const wr_handle room =
        make_room(agenda, weight < 0, before + sizeof(wr_agenda_item) + wr_round_up(size, 8));
    if (!room || size > UINT32_MAX) return 0;
    wr_agenda_item *change = wr_heap_edit(agenda->heap, room + before);
    *change = (wr_agenda_item){weight, input, (uint32_t)size};
    wr_row_encode(columns, column_count, row, change->row);
    return room + before;
}

// ---- Changes come and go

static void close_gaps(wr_agenda *agenda) {
    wr_timer_list *unsaved = &agenda->unsaved;
    size_t kept = 0;
    for (size_t i = 0; i < unsaved->count; i++) {
        if (!unsaved->items[i].payload) continue;
        *wr_agenda_note_of(agenda, unsaved->items[i].payload) = kept;
        unsaved->items[kept++] = unsaved->items[i];
    }
    unsaved->count = kept;
    agenda->unsaved_gone = 0;
}

static bool note_unsaved(wr_agenda *agenda, wr_timer timer) {
    wr_timer_list *unsaved = &agenda->unsaved;
    if (unsaved->count == unsaved->capacity && agenda->unsaved_gone > unsaved->count / 2)
        close_gaps(agenda);
    *wr_agenda_note_of(agenda, timer.payload) = unsaved->count;
    return WR_ARRAY_PUSH(agenda->waiting.budget, unsaved, timer);
}

static void unsave(wr_agenda *agenda, wr_handle change) {
    const uint64_t note = *wr_agenda_note_of(agenda, change);
    if (note < agenda->unsaved.count && agenda->unsaved.items[note].payload == change) {
        agenda->unsaved.items[note].payload = 0;
        agenda->unsaved_gone++;
    } else {
        wr_ledger_drop(agenda->ledger, note);
    }
}

static void remove_change(wr_agenda *agenda, wr_handle change) {
    if (WR_UNLIKELY(agenda->ledger)) unsave(agenda, change);
    let_go(agenda, change);
}

bool wr_agenda_add(wr_agenda *agenda, uint32_t input, const wr_batch *changes,
                   const int64_t *instants) {
    assert(agenda->due == 0 && input <= 1);
    for (uint32_t i = 0; i < changes->count; i++) {
        const uint32_t row = changes->rows[i];
        const wr_timer timer = {instants ? instants[row] : WR_DAWN,
                                wr_agenda_pack(agenda, input, changes->columns,
                                               changes->column_count, row,
                                               changes->weights ? changes->weights[row] : 1)};
        if (!timer.payload || (agenda->ledger && !note_unsaved(agenda, timer)) ||
            !wr_wheel_add(&agenda->waiting, timer))
            return false;
    }
    return true;
}

// ---- Progress

bool wr_agenda_advance(wr_agenda *agenda, uint32_t input, const wr_progress *p) {
    if (p->kind != WR_PROGRESS_INSTANT && p->kind != WR_PROGRESS_END) return false;
    agenda->ended += p->kind == WR_PROGRESS_END;
    agenda->reached[input] = p->kind == WR_PROGRESS_END ? INT64_MAX : p->watermark;
    const int64_t before = agenda->passed;
    agenda->passed = INT64_MAX;
    for (uint32_t i = 0; i < agenda->input_count; i++)
        agenda->passed = WR_MIN(agenda->passed, agenda->reached[i]);
    return agenda->passed > before || wr_agenda_has_ended(agenda);
}

bool wr_agenda_pass(wr_agenda *agenda, wr_op *op, uint32_t column) {
    if (!wr_agenda_release(agenda, wr_agenda_complete(agenda))) return false;
    if (wr_agenda_has_ended(agenda))
        return wr_op_promise(op, (wr_progress){.kind = WR_PROGRESS_END});
    return column == WR_NONE ? wr_op_promise_instant(op, agenda->passed)
                             : wr_op_promise_watermark(op, column, agenda->passed);
}

// ---- The changes of one instant

static const wr_agenda_item *change_of(const wr_agenda *agenda, wr_timer timer) {
    return wr_heap_read(agenda->heap, timer.payload);
}

static bool has_both_signs(const wr_agenda *agenda, const wr_timer *timers, size_t count) {
    const bool loses = change_of(agenda, timers[0])->weight < 0;
    for (size_t i = 1; i < count; i++) {
        if ((change_of(agenda, timers[i])->weight < 0) != loses) return true;
    }
    return false;
}

static bool are_of_one_row(const wr_agenda_item *a, const wr_agenda_item *b) {
    return a->input == b->input && a->size == b->size && memcmp(a->row, b->row, a->size) == 0;
}

// Moves the weight of each repeat to the first change of its row.
static bool merge_repeats(wr_agenda *agenda, const wr_timer *timers, size_t count) {
    size_t slot_count = 4;
    while (slot_count < 2 * count) slot_count *= 2;
    if (count >= UINT32_MAX ||
        !WR_ARRAY_RESERVE(agenda->waiting.budget, &agenda->slots, slot_count))
        return false;
    uint32_t *slots = memset(agenda->slots.items, 0xFF, slot_count * sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++) {
        wr_agenda_item *change = wr_heap_edit(agenda->heap, timers[i].payload);
        size_t at = wr_hash_bytes((wr_str){change->row, change->size}) & (slot_count - 1);
        while (slots[at] != WR_NONE &&
               !are_of_one_row(change, change_of(agenda, timers[slots[at]])))
            at = (at + 1) & (slot_count - 1);
        if (slots[at] == WR_NONE) {
            slots[at] = i;
            continue;
        }
        wr_agenda_item *first = wr_heap_edit(agenda->heap, timers[slots[at]].payload);
        first->weight = wr_add_clamped(first->weight, change->weight);
        change->weight = 0;
    }
    return true;
}

// Losses, then gains, in as few runs of one input as that allows for two inputs.
static uint32_t turn_of(const wr_agenda_item *change) {
    return change->weight < 0 ? change->input != 0 : 2 + (change->input == 0);
}

// A turn's changes stay in the order in which they came, however the inputs were interleaved.
static bool put_in_turns(wr_agenda *agenda, wr_timer *timers, size_t count) {
    if (!WR_ARRAY_RESERVE(agenda->waiting.budget, &agenda->later, count)) return false;
    wr_timer *later = agenda->later.items;
    const wr_timer *left = timers;
    for (uint32_t turn = 0; count > 0; turn++, left = later) {
        size_t later_count = 0;
        for (size_t i = 0; i < count; i++) {
            const bool is_now = turn_of(change_of(agenda, left[i])) == turn;
            *(is_now ? timers++ : &later[later_count++]) = left[i];
        }
        count = later_count;
        if (agenda->input_count == 1) break; // the rest are all gains
    }
    if (count) memcpy(timers, later, count * sizeof *timers);
    return true;
}

// Makes them due. They lie at or after the place where they are put.
static bool settle_instant(wr_agenda *agenda, const wr_timer *timers, size_t count) {
    const bool may_cancel =
        has_both_signs(agenda, timers, count) &&
        (count > 2 || are_of_one_row(change_of(agenda, timers[0]), change_of(agenda, timers[1])));
    if (may_cancel && !merge_repeats(agenda, timers, count)) return false;
    wr_timer *kept = agenda->waiting.fired.items + agenda->due;
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (change_of(agenda, timers[i])->weight != 0) {
            kept[kept_count++] = timers[i];
        } else {
            remove_change(agenda, timers[i].payload);
        }
    }
    agenda->due += kept_count;
    return put_in_turns(agenda, kept, kept_count);
}

bool wr_agenda_release(wr_agenda *agenda, int64_t last) {
    assert(agenda->due == 0);
    if (agenda->awaits_clock || last < agenda->start) return true;
    wr_timer_list *fired = &agenda->waiting.fired;
    if (!wr_wheel_advance(&agenda->waiting, last)) return false;
    for (size_t i = 0; agenda->start != WR_DAWN && i < fired->count; i++)
        fired->items[i].time = WR_MAX(fired->items[i].time, agenda->start);
    if (!wr_wheel_sort_fired(&agenda->waiting)) return false;
    for (size_t start = 0, end = 0; start < fired->count; start = end) {
        for (; end < fired->count && fired->items[end].time == fired->items[start].time; end++) {
            if (end + PREFETCH_AHEAD < fired->count)
                wr_prefetch(change_of(agenda, fired->items[end + PREFETCH_AHEAD]));
        }
        if (end == start + 1) {
            fired->items[agenda->due++] = fired->items[start];
        } else if (!settle_instant(agenda, fired->items + start, end - start)) {
            return false;
        }
    }
    fired->count = agenda->due;
    return true;
}

// ---- Taking them

void wr_agenda_drop_first(wr_agenda *agenda) {
    wr_timer_list *fired = &agenda->waiting.fired;
    if (wr_agenda_due(agenda) > PREFETCH_AHEAD)
        wr_prefetch(wr_agenda_change(agenda, PREFETCH_AHEAD));
    remove_change(agenda, fired->items[agenda->taken++].payload);
    if (agenda->taken == agenda->due) fired->count = agenda->due = agenda->taken = 0;
}

wr_batch *wr_agenda_take(wr_agenda *agenda, wr_pool *pool, wr_schema schema, uint32_t count) {
    wr_batch *batch = wr_batch_create(pool, count, schema.count);
    if (!batch) return NULL;
    int64_t *weights = WR_NEW_RAW(&batch->arena, int64_t, count);
    int64_t *instants = WR_NEW_RAW(&batch->arena, int64_t, count);
    bool ok = weights && instants, has_weights = false;
    for (uint32_t i = 0; ok && i < schema.count; i++)
        ok = wr_vector_init(&batch->columns[i], schema.fields[i].type, count, &batch->arena);
    for (uint32_t row = 0; ok && row < count; row++) {
        const wr_agenda_item *change = wr_agenda_change(agenda, 0);
        weights[row] = change->weight;
        has_weights |= change->weight != 1;
        instants[row] = wr_agenda_instant(agenda, 0);
        ok = wr_row_decode(change->row, batch->columns, schema.count, row, count, &batch->arena);
        wr_agenda_drop_first(agenda);
    }
    batch->weights = has_weights ? weights : NULL;
    batch->instants = instants;
    if (ok) return batch;
    wr_batch_release(batch);
    return NULL;
}

// ---- Operators

wr_status wr_agenda_op_open(wr_op *op, wr_worker *worker, bool has_begun) {
    wr_agenda *agenda = &((wr_agenda_op *)op)->agenda;
    if (!wr_agenda_open(agenda, op)) return wr_error_no_memory(worker->err);
    agenda->awaits_clock = op->input_count > 1 && !has_begun;
    if (agenda->awaits_clock) agenda->start = INT64_MAX;
    return WR_OK;
}

wr_status wr_agenda_op_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    wr_agenda *agenda = &((wr_agenda_op *)op)->agenda;
    if (input == 0) return wr_op_status(worker, wr_agenda_add(agenda, 0, in, in->instants));
    agenda->awaits_clock = false;
    for (uint32_t i = 0; i < in->count; i++)
        agenda->start = WR_MIN(agenda->start, in->instants[in->rows[i]]);
    return WR_OK;
}

void wr_agenda_op_close(wr_op *op) {
    wr_agenda_close(&((wr_agenda_op *)op)->agenda);
}

bool wr_agenda_op_is_waiting(const wr_op *op) {
    const wr_agenda *agenda = &((const wr_agenda_op *)op)->agenda;
    return !agenda->awaits_clock && agenda->waiting.count + agenda->waiting.fired.count > 0;
}
