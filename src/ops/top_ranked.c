// Top-N over a rank tree for each partition. For row_number, a node is a row: its keys and then its
// values, with a place for each copy. For rank and dense_rank it is an order key, whose members are
// the rows that tie, and it takes a place for each of them or one for all.
//
// A batch first changes the trees. Then one walk of each compares its places before and now, and
// passes over any subtree whose rows are given just as they were. If the input grows, that walk
// also drops the rows past the limit; else they stay, since a deletion can bring them back.
#include "ops/top_ranked.h"
#include "data/row_codec.h"

static wr_status ranked_open(wr_op *op, wr_worker *worker) {
    wr_store *records = &((wr_top_ranked *)op)->records;
    wr_store_init(records, sizeof(wr_top_record), op->budget);
    wr_store_track(records, op->ledger);
    return wr_top_open(op, worker);
}

static void ranked_close(wr_op *op) {
    wr_store_destroy(&((wr_top_ranked *)op)->records);
    WR_ARRAY_FREE(op->budget, &((wr_top_ranked *)op)->gained);
    wr_top_close(op);
}

static const wr_top_spec *spec_of(const wr_top_ranked *self) {
    return self->top.op.spec;
}

static wr_rank_node *edit(wr_top_ranked *self, wr_handle node) {
    return wr_heap_edit(self->top.out.heap, node);
}

static inline void retire(wr_top_ranked *self, wr_handle node, bool is_row) {
    if (is_row && self->top.op.ledger)
        wr_store_remove(&self->records, wr_top_record_of(edit(self, node)));
    self->failed |= !wr_outbox_retire(&self->top.out, node);
}

// ---- Giving rows. A place counts from 0, and a row's number from 1.

static void give(wr_top_ranked *self, const wr_rank_node *row, int64_t weight, int64_t place) {
    wr_outbox *out = &self->top.out;
    const wr_outgoing change = {row->bytes + row->key_size, weight, place + 1, self->instant};
    if (!out->has_weights) {
        for (; weight > 0 && !self->failed; weight--) self->failed = !wr_outbox_add(out, change);
    } else if (weight) {
        wr_outgoings *list = weight < 0 ? &out->rows : &self->gained;
        self->failed |= !WR_ARRAY_PUSH(self->top.op.budget, list, change);
    }
}

typedef struct {
    int64_t from, to;
} span;

static span wanted_part(const wr_top_spec *spec, int64_t from, int64_t count) {
    const int64_t first = WR_MAX(from, spec->skip);
    return (span){first, WR_MAX(first, WR_MIN(from + count, spec->limit))};
}

static bool is_wanted(const wr_top_spec *spec, int64_t place) {
    return place >= spec->skip && place < spec->limit;
}

static void give_places(wr_top_ranked *self, const wr_rank_node *row, int64_t weight, span places,
                        span except) {
    for (int64_t at = places.from; at < WR_MIN(places.to, except.from) && !self->failed; at++)
        give(self, row, weight, at);
    for (int64_t at = WR_MAX(places.from, except.to); at < places.to && !self->failed; at++)
        give(self, row, weight, at);
}

static void move_copies(wr_top_ranked *self, const wr_rank_node *row, span before, span now) {
    if (spec_of(self)->is_numbered) {
        give_places(self, row, -1, before, now);
        give_places(self, row, 1, now, before);
    } else {
        give(self, row, (now.to - now.from) - (before.to - before.from), 0);
    }
}

// ---- The walk after a batch

static inline void settle(wr_top_ranked *self, wr_handle *link, bool is_row) {
    const wr_handle emptied = wr_rank_tree_settle(self->top.out.heap, link);
    if (emptied) retire(self, emptied, is_row);
}

// What has become of the rows that tie.
typedef struct {
    wr_places place;
    bool was_given, is_given;
    bool has_moved; // so that each is taken back, given, or both
    bool is_dropped;
} peers_fate;

static void revise_peers(wr_top_ranked *self, wr_handle *link, const peers_fate *fate) {
    if (!*link) return;
    wr_rank_node *row = edit(self, *link);
    if (!row->touched && !fate->has_moved && !fate->is_dropped) return;
    revise_peers(self, &row->children[0], fate);
    if (fate->has_moved) {
        if (fate->was_given) give(self, row, -row->own.before, fate->place.before);
        if (fate->is_given) give(self, row, row->own.now, fate->place.now);
    } else if (fate->is_given) {
        give(self, row, row->own.now - row->own.before, fate->place.now);
    }
    revise_peers(self, &row->children[1], fate);
    if (fate->is_dropped) row->own.now = 0;
    settle(self, link, true);
}

static void revise_node(wr_top_ranked *self, wr_rank_node *node, wr_places place) {
    const wr_top_spec *spec = spec_of(self);
    const bool is_dropped = !spec->takes_changes && place.now >= spec->limit;
    if (spec->function != WR_OVER_ROW_NUMBER) {
        peers_fate fate = {place, spec->gives_changes && is_wanted(spec, place.before),
                           spec->gives_changes && is_wanted(spec, place.now),
                           .is_dropped = is_dropped};
        fate.has_moved = fate.was_given != fate.is_given ||
                         (fate.is_given && spec->is_numbered && place.before != place.now);
        revise_peers(self, &node->members, &fate);
    } else if (spec->gives_changes) {
        move_copies(self, node, wanted_part(spec, place.before, node->own.before),
                    wanted_part(spec, place.now, node->own.now));
    }
    if (is_dropped) node->own.now = 0;
}

// For a subtree that has not changed itself, whose first place is `first`.
static bool is_unaffected(const wr_top_spec *spec, wr_places first, int64_t count) {
    if (first.before == first.now) return true;
    if (!spec->takes_changes && first.now + count > spec->limit) return false;
    if (!spec->gives_changes) return true;
    const span before = wanted_part(spec, first.before, count);
    const span now = wanted_part(spec, first.now, count);
    const int64_t given = now.to - now.from;
    return given == before.to - before.from &&
           (given == 0 || (given == count && !spec->is_numbered));
}

static void revise(wr_top_ranked *self, wr_handle *link, wr_places first) {
    if (!*link) return;
    const wr_heap *heap = self->top.out.heap;
    const wr_rank_node *seen = wr_rank_node_of(heap, *link);
    if (!seen->touched && is_unaffected(spec_of(self), first, seen->total.now)) return;
    wr_rank_node *node = edit(self, *link);
    const wr_places earlier = wr_rank_tree_total(heap, node->children[0]);
    const wr_places own = {first.now + earlier.now, first.before + earlier.before};
    const wr_places later = {own.now + node->own.now, own.before + node->own.before};
    revise(self, &node->children[0], first);
    revise_node(self, node, own);
    revise(self, &node->children[1], later);
    settle(self, link, spec_of(self)->function == WR_OVER_ROW_NUMBER);
}

static void revise_partition(wr_top_ranked *self, uint32_t id) {
    wr_top_partition *partition = wr_top_partition_of(&self->top, id);
    partition->mark = 0;
    revise(self, &partition->rows, (wr_places){0});
    for (size_t i = 0; i < self->gained.count; i++)
        self->failed |= !wr_outbox_add(&self->top.out, self->gained.items[i]);
    self->gained.count = 0;
    if (spec_of(self)->takes_changes && !partition->rows && !partition->is_open)
        wr_top_forget(&self->top, id);
}

// ---- Changing a tree

typedef struct {
    wr_str peers; // the order key, if rows that tie share a node
    wr_str row;   // the other keys, then the values
    uint32_t key_size;
} encoded;

static WR_ALWAYS_INLINE bool encode(wr_top_ranked *self, const wr_batch *in, uint32_t row,
                                    encoded *out) {
    const wr_top_spec *spec = spec_of(self);
    wr_buffer *bytes = &self->top.bytes;
    const wr_vector *columns = self->top.carried.items;
    out->peers = wr_top_order_key(in, row);
    bytes->size = 0;
    if (spec->function == WR_OVER_ROW_NUMBER) wr_buffer_add(bytes, out->peers);
    wr_buffer_add(bytes, wr_top_tie_key(in, row));
    out->key_size = (uint32_t)bytes->size;
    const size_t size = wr_row_size(columns, spec->carried_count, row);
    char *values = wr_buffer_reserve(bytes, size + 1); // so that there is a buffer at all
    if (!values || bytes->failed) return false;
    wr_row_encode(columns, spec->carried_count, row, values);
    out->row = (wr_str){bytes->data, out->key_size + size};
    return true;
}

static int64_t count_copies(const wr_top_ranked *self, wr_handle root, const encoded *row) {
    const wr_heap *heap = self->top.out.heap;
    if (spec_of(self)->function != WR_OVER_ROW_NUMBER) {
        const wr_handle peers = wr_rank_tree_find(heap, root, row->peers);
        root = peers ? wr_rank_node_of(heap, peers)->members : 0;
    }
    const wr_handle found = wr_rank_tree_find(heap, root, row->row);
    return found ? wr_rank_node_of(heap, found)->own.now : 0;
}

static WR_ALWAYS_INLINE bool add_to_trees(wr_top_ranked *self, const encoded *row, int64_t weight,
                                          wr_top_record *at) {
    wr_heap *heap = self->top.out.heap;
    wr_handle *root = &wr_top_partition_of(&self->top, at->partition)->rows;
    const wr_over_function function = spec_of(self)->function;
    if (function == WR_OVER_ROW_NUMBER)
        return (at->row = wr_rank_tree_add(heap, root, row->row, row->key_size, weight));
    at->peers = wr_rank_tree_add(heap, root, row->peers, 0, function == WR_OVER_RANK ? weight : 0);
    if (!at->peers) return false;
    wr_rank_node *peers = edit(self, at->peers);
    at->row = wr_rank_tree_add(heap, &peers->members, row->row, row->key_size, weight);
    if (!at->row || function == WR_OVER_RANK) return at->row;
    const int64_t gain = (wr_rank_tree_total(heap, peers->members).now > 0) - peers->own.now;
    return gain == 0 || wr_rank_tree_add(heap, root, row->peers, 0, gain);
}

static bool note_change(wr_top_ranked *self, wr_top_record record) {
    wr_rank_node *row = edit(self, record.row);
    const uint32_t id = row->record ? wr_top_record_of(row) : wr_store_add(&self->records);
    if (id == WR_NONE) return false;
    row->record = id + 1;
    *(wr_top_record *)wr_store_edit(&self->records, id) = record;
    return true;
}

// Returns the row's node, or 0.
static WR_ALWAYS_INLINE wr_handle add_copies(wr_top_ranked *self, uint32_t partition,
                                             const wr_batch *in, uint32_t row, const encoded *bytes,
                                             int64_t weight) {
    wr_top_record record = {.partition = partition};
    const bool ok = add_to_trees(self, bytes, weight, &record) &&
                    (!self->top.op.ledger || note_change(self, record)) &&
                    wr_top_hold_watermarks(&self->top, in, row);
    return ok ? record.row : 0;
}

wr_handle wr_top_ranked_add(wr_top_ranked *self, uint32_t partition, const wr_batch *in,
                            uint32_t row, int64_t copies) {
    encoded bytes;
    return encode(self, in, row, &bytes) ? add_copies(self, partition, in, row, &bytes, copies) : 0;
}

// False if the run stops at this row.
static bool take_row(wr_top_ranked *self, wr_worker *worker, const wr_batch *in, uint32_t row,
                     uint32_t partition) {
    const wr_top_spec *spec = spec_of(self);
    const wr_handle root = wr_top_partition_of(&self->top, partition)->rows;
    if (!spec->takes_changes &&
        wr_rank_tree_is_past(self->top.out.heap, root, wr_top_order_key(in, row), spec->limit))
        return true;
    const int64_t weight = in->weights ? in->weights[row] : 1;
    encoded bytes;
    self->failed |= !encode(self, in, row, &bytes);
    if (self->failed) return false;
    if (weight < 0 && count_copies(self, root, &bytes) + weight < 0)
        return wr_op_refuse_deletion(&self->top.op, worker, in, row);
    self->failed |= !add_copies(self, partition, in, row, &bytes, weight);
    return !self->failed;
}

static wr_status ranked_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_top_ranked *self = (wr_top_ranked *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
    if (!wr_top_find_partitions(&self->top, worker, in, ids))
        return wr_error_no_memory(worker->err);
    bool goes_on = true;
    for (uint32_t i = 0; i < in->count; i++) {
        wr_top_partition *partition = wr_top_partition_of(&self->top, ids[i]);
        if (i + WR_TOP_ROWS_AHEAD < in->count)
            wr_top_prefetch_row(&self->top, in->rows[i + WR_TOP_ROWS_AHEAD]);
        if (!partition->mark) ids[count++] = ids[i];
        partition->mark = 1;
        goes_on = goes_on && take_row(self, worker, in, in->rows[i], ids[i]);
    }
    for (uint32_t i = 0; !self->failed && i < count; i++) revise_partition(self, ids[i]);
    return wr_op_status(worker, !self->failed);
}

// ---- Closing a partition

// `peers_place` is that of the node whose members these are, or NULL.
static void close_tree(wr_top_ranked *self, wr_handle root, int64_t first,
                       const int64_t *peers_place) {
    if (!root) return;
    const wr_top_spec *spec = spec_of(self);
    const wr_rank_node *node = wr_rank_node_of(self->top.out.heap, root);
    const int64_t place = first + wr_rank_tree_total(self->top.out.heap, node->children[0]).now;
    close_tree(self, node->children[0], first, peers_place);
    const bool is_row = peers_place || spec->function == WR_OVER_ROW_NUMBER;
    if (!is_row) {
        close_tree(self, node->members, 0, &place);
    } else if (!spec->gives_changes && !peers_place) {
        move_copies(self, node, (span){0}, wanted_part(spec, place, node->own.now));
    } else if (!spec->gives_changes && is_wanted(spec, *peers_place)) {
        give(self, node, node->own.now, *peers_place);
    }
    close_tree(self, node->children[1], place + node->own.now, peers_place);
    retire(self, root, is_row);
}

static wr_status ranked_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_top_ranked *self = (wr_top_ranked *)op;
    wr_top *top = &self->top;
    wr_timer closed;
    while (wr_outbox_count(&top->out) < worker->batch_rows && wr_top_take_closed(top, &closed)) {
        self->instant = closed.time;
        close_tree(self, wr_top_partition_of(top, (uint32_t)closed.payload)->rows, 0, NULL);
        wr_top_forget(top, (uint32_t)closed.payload);
    }
    if (self->failed) return wr_error_no_memory(worker->err);
    return wr_outbox_next(&top->out, op, worker, out);
}

const wr_op_class wr_top_ranked_op = {.size = sizeof(wr_top_ranked),
                                      .key_count = wr_top_key_count,
                                      .open = ranked_open,
                                      .close = ranked_close,
                                      .push = ranked_push,
                                      .progress = wr_top_progress,
                                      .key_table = wr_top_key_table,
                                      .evict = wr_top_evict,
                                      .next = ranked_next,
                                      .save = wr_top_ranked_save,
                                      .restore = wr_top_ranked_restore,
                                      .restored = wr_top_ranked_restored,
                                      .is_waiting = wr_top_is_waiting};
