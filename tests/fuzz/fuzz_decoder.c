// Any bytes give the same text, or the same fault, in small steps as all at once. XML becomes sound
// JSON objects, and a file that is said to need no decoder is not changed by one.
//
// The first byte chooses the options.
#include "../unit/decoding.h"
#include "fuzz.h"
#include "json/json.h"
#include "json/scan.h"

static decoding_plan plan_of(uint8_t choice) {
    static const char *const encodings[] = {NULL, NULL, "utf-16", "shift_jis"};
    return (decoding_plan){
        .is_file = choice & 1,
        .options = {.format = choice & 2 ? WR_FORMAT_XML : WR_FORMAT_UNKNOWN,
                    .element = (choice & 6) == 6 ? WR_STR("r") : (wr_str){0},
                    .encoding = encodings[choice >> 3 & 3]},
        .limits = {.max_record_size = 500, .max_nesting = 6},
    };
}

static void require_objects(wr_str text) {
    if (!text.size) return;
    const char *end = text.data + text.size, *problem;
    for (const char *at = text.data; (at = wr_json_skip_space(at, end)) < end;) {
        REQUIRE(*at == '{');
        at = wr_json_skip(at, end, 12, &problem);
        REQUIRE(at);
    }
}

// zstd passes on an uncompressed block as it arrives, but drops what it has left of that block if
// the frame then proves to have the wrong size. So small steps get more text before that fault.
static bool has_damaged_block(const decoded *result) {
    return result->status == WR_BAD_ROW && strstr(result->err.message, "damaged zstd") &&
           !strstr(result->err.message, "checksum");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    const wr_str input = {(const char *)data + 1, size - 1};
    decoding_plan plan = plan_of(data[0]);
    decoded whole = decode(&plan, input);
    const wr_str text = wr_buffer_str(&whole.text);
    REQUIRE(whole.status == WR_OK || is_utf8(wr_str_of(whole.err.message)));
    if (whole.facts.is_xml) require_objects(text);
    if (plan.is_file && !whole.is_needed) {
        const size_t bom = input.size >= 3 && !memcmp(input.data, "\xEF\xBB\xBF", 3) ? 3 : 0;
        REQUIRE(whole.status == WR_OK && text.size == input.size - bom);
    }

    plan.step_size = 1 + (data[0] >> 5) * 3;
    plan.room = WR_DECODING_ROOM_MIN;
    decoded cut = decode(&plan, input);
    REQUIRE(has_damaged_block(&whole) ? cut.status == WR_BAD_ROW : decoded_alike(&whole, &cut));
    wr_buffer_free(&whole.text);
    wr_buffer_free(&cut.text);
    return 0;
}
