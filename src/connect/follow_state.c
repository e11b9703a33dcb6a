// The heads of files that are no longer followed, by which a later run knows their archives.
#include "connect/follow.h"

void wr_follower_save_heads(wr_follower *follower, wr_saver *saver, uint8_t kind,
                            wr_ledger *ledger) {
    const size_t count = follower->former_count;
    for (size_t i = WR_MAX(follower->former_saved, count - WR_MIN(count, WR_HEADS_KEPT)); i < count;
         i++) {
        const wr_head *head = &follower->former_heads[i % WR_HEADS_KEPT];
        wr_receipt *receipt = &follower->former_receipts[i % WR_HEADS_KEPT];
        wr_ledger_drop(ledger, *receipt);
        wr_buffer *out = wr_entry_begin(saver, kind, 0);
        wr_put_bool(out, head->is_cut_short);
        wr_put_bytes(out, (wr_str){head->text, head->size});
        *receipt = wr_entry_end(saver);
    }
    follower->former_saved = count;
}

void wr_follower_restore_head(wr_follower *follower, wr_cursor *in, wr_receipt receipt,
                              wr_ledger *ledger) {
    const bool is_cut_short = wr_get_bool(in);
    const wr_str text = wr_get_bytes(in);
    if (!wr_cursor_check(in, text.size <= WR_TRACE_HEAD_BYTES)) return;
    if (!follower) {
        wr_ledger_drop(ledger, receipt);
        return;
    }
    const size_t at = follower->former_count++ % WR_HEADS_KEPT;
    wr_ledger_drop(ledger, follower->former_receipts[at]);
    follower->former_receipts[at] = receipt;
    follower->former_heads[at] = (wr_head){.size = text.size, .is_cut_short = is_cut_short};
    memcpy(follower->former_heads[at].text, text.data, text.size);
    follower->former_saved = follower->former_count;
}
