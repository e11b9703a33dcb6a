// Checkpoints of a ranked top-N. Each distinct row is an entry. Its number is not saved, so a row
// that moves a million others costs only itself.
#include "ops/top_ranked.h"

// Far more than can have come, and far from overflowing.
#define COPIES_MAX (INT64_MAX / 2)

wr_status wr_top_ranked_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_top_ranked *self = (wr_top_ranked *)op;
    const wr_heap *heap = self->top.out.heap;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(&self->records, id)) != WR_NONE; id++) {
        const wr_top_record *record = wr_store_read(&self->records, id);
        const wr_rank_node *row = wr_rank_node_of(heap, record->row);
        wr_buffer *out =
            wr_top_begin_entry(&self->top, saver, record->partition, row->bytes + row->key_size);
        if (record->peers) {
            const wr_rank_node *peers = wr_rank_node_of(heap, record->peers);
            wr_put_bytes(out, (wr_str){peers->bytes, peers->size});
        }
        wr_put_bytes(out, (wr_str){row->bytes, row->key_size});
        wr_put_uint(out, (uint64_t)row->own.now);
        wr_store_saved(&self->records, id, wr_entry_end(saver));
    }
    return WR_OK;
}

static bool restore_row(wr_top_ranked *self, uint32_t partition, wr_batch *in, uint32_t row,
                        const wr_entries *entries) {
    const wr_top_spec *spec = self->top.op.spec;
    wr_cursor *entry = &entries->cursors[row];
    const wr_str order = wr_get_bytes(entry);
    wr_top_set_keys(in, row, order,
                    spec->function == WR_OVER_ROW_NUMBER ? WR_STR("") : wr_get_bytes(entry));
    const int64_t copies =
        (int64_t)wr_get_at_most(entry, (uint64_t)(COPIES_MAX - self->copies_restored));
    if (!wr_cursor_check(entry, copies > 0)) return true;
    self->copies_restored += copies;

    const wr_handle added = wr_top_ranked_add(self, partition, in, row, copies);
    if (!added) return false;
    const wr_rank_node *node = wr_rank_node_of(self->top.out.heap, added);
    if (wr_cursor_check(entry, node->own.now == copies))
        wr_store_saved(&self->records, wr_top_record_of(node), entries->receipts[row]);
    return true;
}

wr_status wr_top_ranked_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_top_ranked *self = (wr_top_ranked *)op;
    if (!wr_cursor_check(entries->cursors, entries->kind == WR_TOP_ROW_ENTRY)) return WR_OK;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_batch *in = wr_top_read_entries(&self->top, worker, entries, ids);
    bool ok = in;
    for (uint32_t i = 0; ok && i < entries->count; i++)
        ok = restore_row(self, ids[i], in, i, entries);
    wr_batch_release(in);
    return wr_op_status(worker, ok);
}

// What the rows' places called for was given before they were saved.
static void settle_tree(wr_heap *heap, wr_handle *link, bool has_members) {
    if (!*link) return;
    wr_rank_node *node = wr_heap_edit(heap, *link);
    settle_tree(heap, &node->children[0], has_members);
    settle_tree(heap, &node->children[1], has_members);
    if (has_members) settle_tree(heap, &node->members, false);
    wr_rank_tree_settle(heap, link);
}

wr_status wr_top_ranked_restored(wr_op *op, wr_worker *worker) {
    (void)worker;
    wr_top *top = (wr_top *)op;
    const wr_top_spec *spec = op->spec;
    for (uint32_t id = 0; id < top->partitions.entries.end; id++)
        settle_tree(top->out.heap, &wr_top_partition_of(top, id)->rows,
                    spec->function != WR_OVER_ROW_NUMBER);
    return WR_OK;
}
