// The bytes of a journal's files. docs/state-format/journal.md describes them. The structs here are
// stored as they are.
#ifndef WR_JOURNAL_FORMAT_H
#define WR_JOURNAL_FORMAT_H

#include "base/codec.h"
#include "base/hash.h"

#define WR_SEGMENT_MAGIC "WEIR-SEG"
#define WR_MARKER_MAGIC "WEIR-JNL"

enum {
    WR_JOURNAL_VERSION = 1,
    WR_JOURNAL_ALIGNMENT = 8,
    WR_FRAME_TAG = 0xF7A3,
    WR_MARKER_SPACING = 4096, // so that tearing one slot leaves the other
};

// What a log's records come to, up to some point.
typedef struct {
    uint64_t place, rows;
    int64_t largest_time;
} wr_log_totals;

// A segment is one file of a log: this, then a frame for each commit, then perhaps zeros.
typedef struct {
    uint64_t checksum;
    char magic[8];
    uint64_t version, log;
    wr_log_totals before;
    uint64_t settled; // every commit up to this one was on disk
    int64_t settled_at_us;
    uint64_t previous_place,
        previous_size; // of the segment before; its size is 0 if there was none
} wr_segment_head;

enum {
    WR_FRAME_STARTS_GROUP = 1, // all before it in the file had been synced
    WR_FRAME_AWAITS_MARKER = 2,
};

// Its records follow.
typedef struct {
    uint64_t checksum;
    uint16_t tag, flags;
    uint32_t count;
    uint64_t commit, settled;
    int64_t committed_at_us;
    uint64_t size, rows;
    uint64_t chain; // of its records' checksums, so that no others can stand in for them
} wr_frame_head;

// Its bytes follow, then zeros up to the alignment. It says nothing of its commit or its place, so
// it can be made, and even written, before they are known.
typedef struct {
    uint64_t checksum;
    int64_t time;
    uint32_t size, rows;
    uint64_t kind;
} wr_record_head;

// The marker file has two slots, which are overwritten in turn.
typedef struct {
    uint64_t checksum;
    char magic[8];
    uint64_t version, turn;
    uint64_t settled;
    int64_t settled_at_us;
    uint64_t is_closed; // so nothing is torn
} wr_journal_marker;

_Static_assert(sizeof(wr_segment_head) == 88 && sizeof(wr_frame_head) == 64 &&
                   sizeof(wr_record_head) == 32 && sizeof(wr_journal_marker) == 56,
               "stored structs have no padding");

// Of all but the first word, which is where it is kept.
static inline uint64_t wr_journal_checksum(const void *bytes, size_t size) {
    return wr_hash_bytes((wr_str){(const char *)bytes + sizeof(uint64_t), size - sizeof(uint64_t)});
}

static inline uint64_t wr_journal_chain(uint64_t chain, uint64_t word) {
    const uint64_t words[] = {chain, word};
    return wr_hash_bytes((wr_str){(const char *)words, sizeof words});
}

// It covers the frame's offset, so that a copy of a frame inside a record is not taken for one.
static inline uint64_t wr_frame_checksum(const wr_frame_head *frame, uint64_t offset) {
    return wr_journal_chain(wr_journal_checksum(frame, sizeof *frame), offset);
}

static inline bool wr_frame_is_sound(const wr_frame_head *frame, uint64_t offset) {
    return frame->tag == WR_FRAME_TAG && frame->checksum == wr_frame_checksum(frame, offset) &&
           frame->count && frame->size <= INT64_MAX && frame->size % WR_JOURNAL_ALIGNMENT == 0 &&
           frame->settled < frame->commit && frame->commit <= INT64_MAX;
}

static inline size_t wr_record_span(size_t size) {
    return sizeof(wr_record_head) + wr_round_up(size, WR_JOURNAL_ALIGNMENT);
}

#endif
