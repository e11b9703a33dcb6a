// A journal's files: a slot of the marker, and then segments, each found by its magic and named
// after its head. Each input is tried as it is, and again with its checksums put right. It is
// refused with a message, or else takes a commit to every log, and then reads the same once it has
// been opened again.
#include "../unit/simulated_disk.h"
#include "fuzz.h"
#include "store/journal_parts.h"

enum { SEGMENTS_MAX = 6, LOGS = 3, PLACES_MAX = 1 << 20 };

static void seal(char *bytes, size_t size) {
    const uint64_t checksum = wr_journal_checksum(bytes, size);
    memcpy(bytes, &checksum, sizeof checksum);
}

static void seal_frames(contents file) {
    for (size_t at = sizeof(wr_segment_head); file.size - at >= sizeof(wr_frame_head);) {
        wr_frame_head frame;
        memcpy(&frame, file.data + at, sizeof frame);
        size_t end = at + sizeof frame;
        frame.chain = 0;
        for (uint32_t i = 0; i < frame.count && file.size - end >= sizeof(wr_record_head); i++) {
            const size_t span =
                wr_record_span(wr_load_u32(file.data + end + offsetof(wr_record_head, size)));
            if (span > file.size - end) break;
            seal(file.data + end, span);
            frame.chain = wr_journal_chain(frame.chain, wr_load_u64(file.data + end));
            end += span;
        }
        frame.checksum = wr_frame_checksum(&frame, at);
        memcpy(file.data + at, &frame, sizeof frame);
        at = end;
    }
}

static void put_marker(wr_str slot, bool is_sealed) {
    contents file = copy_of(slot);
    resize(&file, WR_MARKER_SPACING + sizeof(wr_journal_marker));
    if (is_sealed) seal(file.data, sizeof(wr_journal_marker));
    memcpy(file.data + WR_MARKER_SPACING, file.data, sizeof(wr_journal_marker));
    disk_put("j/commits", text_of(file));
    free(file.data);
}

static void put_segment(wr_str bytes, bool is_sealed) {
    wr_segment_head head;
    if (bytes.size < sizeof head) return;
    memcpy(&head, bytes.data, sizeof head);
    contents file = copy_of(bytes);
    if (is_sealed) {
        seal(file.data, sizeof head);
        seal_frames(file);
    }
    const wr_journal_path path =
        wr_journal_path_in("j", WR_SEGMENT_NAME, head.log % LOGS, head.before.place % PLACES_MAX);
    if (!disk_get(path.text).data) disk_put(path.text, text_of(file));
    free(file.data);
}

// Up to the next segment, whose magic follows its checksum.
static wr_str take_file(wr_str *rest) {
    const size_t skipped = WR_MIN(rest->size, 2 * sizeof(uint64_t));
    const char *magic = memmem(rest->data + skipped, rest->size - skipped, WR_SEGMENT_MAGIC, 8);
    const wr_str file = {rest->data,
                         magic ? (size_t)(magic - rest->data) - sizeof(uint64_t) : rest->size};
    *rest = (wr_str){rest->data + file.size, rest->size - file.size};
    return file;
}

static uint64_t digest_from(wr_journal_log *log, uint64_t place) {
    wr_error err;
    wr_journal_reader *reader;
    uint64_t digest = 0;
    wr_status status = wr_journal_reader_open(log, place, NULL, NULL, &reader, &err);
    for (bool found = true; status == WR_OK && found;) {
        wr_journal_record record;
        status = wr_journal_read(reader, &record, &found, &err);
        if (status == WR_OK && found)
            digest = wr_hash_word(digest ^ record.commit, wr_hash_bytes(record.bytes));
    }
    wr_journal_reader_close(reader);
    REQUIRE(status == WR_OK || strstr(err.message, "damaged"));
    return digest;
}

static uint64_t use_and_close(wr_journal *journal, bool writes) {
    uint64_t digest = 0;
    for (unsigned id = 0; id < LOGS; id++) {
        wr_error err;
        wr_journal_log *log;
        wr_commit commit = {0};
        REQUIRE(wr_journal_take_log(journal, id, &log, &err) == WR_OK);
        if (writes && wr_journal_last_commit(journal) < INT64_MAX) {
            REQUIRE(wr_commit_add(&commit, log, (wr_journal_record){.bytes = WR_STR("new")}));
            REQUIRE(wr_journal_commit(journal, &commit, NULL, &err) == WR_OK);
        }
        const wr_journal_extent extent = wr_journal_extent_of(log);
        uint64_t place;
        if (wr_journal_seek(log, extent.largest_time, &place, NULL, &err) != WR_OK)
            place = extent.end;
        digest = wr_hash_word(digest, digest_from(log, extent.first) ^ extent.end);
        digest = wr_hash_word(digest, digest_from(log, WR_MIN(place, extent.end)));
        wr_journal_release_log(log);
    }
    wr_journal_close(journal);
    return digest;
}

static void try_files(wr_str input, bool is_sealed) {
    wr_system system = disk_system();
    disk_format();
    REQUIRE(system.make_folder(&system, "j") == 0);
    put_marker(take_file(&input), is_sealed);
    for (int i = 0; i < SEGMENTS_MAX && input.size; i++) put_segment(take_file(&input), is_sealed);

    wr_error err;
    wr_journal *journal;
    wr_budget budget = {0};
    if (wr_journal_open(&system, "j", &budget, &journal, &err) == WR_OK) {
        const uint64_t digest = use_and_close(journal, true);
        REQUIRE(wr_journal_open(&system, "j", &budget, &journal, &err) == WR_OK);
        REQUIRE(use_and_close(journal, false) == digest);
    } else {
        REQUIRE(strstr(err.message, "damaged") || strstr(err.message, "journal format"));
    }
    REQUIRE(budget.used == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const wr_str input = {size ? (const char *)data : "", size};
    try_files(input, false);
    try_files(input, true);
    image_free(&disk.image); // or libFuzzer would search for a leak, which takes long
    return 0;
}
