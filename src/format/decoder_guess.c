// Tells UTF-8 from Windows-1252 where nothing names the encoding. Nearly any bytes are valid
// Windows-1252, so it is believed only of text that could be in a Western European language. The
// rest is left as it is, for the readers to refuse.
#include "format/decoder_parts.h"
#include "json/scan.h"

enum { SPAN_MAX = 1024 };

size_t wr_ascii_prefix(wr_str text) {
    enum { BLOCK = 64 };
    size_t at = 0;
    for (; text.size - at >= BLOCK; at += BLOCK) {
        uint64_t bits = 0;
        for (size_t word = 0; word < BLOCK; word += 8) bits |= wr_load_u64(text.data + at + word);
        if (bits & WR_EACH_BYTE(0x80)) break;
    }
    while (at < text.size && (uint8_t)text.data[at] < 0x80) at++;
    return at;
}

size_t wr_span_size(wr_str text, bool last) {
    for (size_t at = 0; at < text.size; at++) {
        const char byte = text.data[at];
        if (byte == '\n' || byte == '\r') return at;
        if (at >= SPAN_MAX && (!wr_utf8_continues(byte) || at == SPAN_MAX + 3)) return at;
    }
    return last ? text.size : 0;
}

static bool is_among(char byte, const char *set) {
    return byte && strchr(set, byte);
}

// Other alphabets come out as whole words of accented letters, and the letters of Central European
// and DOS code pages as signs inside words.
static bool could_be_western(wr_str span) {
    static const char unassigned[] = "\x81\x8D\x8F\x90\x9D";
    static const char signs[] = "\x82\x86\x87\x88\x89\xA2\xA4\xB3\xB6\xB9"; // ‚ † ‡ ˆ ‰ ¢ ¤ ³ ¶ ¹
    enum { FOREIGN_RUN = 4 };
    size_t run = 0;
    for (size_t at = 0; at < span.size; at++) {
        const char byte = span.data[at];
        if ((uint8_t)byte < 0x80) {
            if (run && byte >= 'a' && byte <= 'z' && is_among(span.data[at - 1], signs))
                return false;
            run = 0;
            continue;
        }
        const bool is_filler = byte == '\xA0' || (run && byte == span.data[at - 1]); // as in €€€€
        run += !is_filler;
        if (run == FOREIGN_RUN || is_among(byte, unassigned)) return false;
    }
    return true;
}

wr_semblance wr_span_semblance(wr_str span) {
    size_t characters = 0, strays = 0;
    for (const char *at = span.data, *end = at + span.size; at < end;) {
        const size_t length = (uint8_t)*at < 0x80 ? 1 : wr_utf8_length(at, end);
        // É, Ó and ß end words, and with a sign after them, as in CAFÉ®, they pass for rare UTF-8.
        characters += length > 1 && !is_among(*at, "\xC9\xD3\xDF");
        strays += !length;
        at += WR_MAX(length, 1);
    }
    if (characters && characters >= strays) return WR_SEEMS_UTF8;
    if (!strays) return WR_SEEMS_EITHER;
    return could_be_western(span) ? WR_SEEMS_WESTERN : WR_SEEMS_FOREIGN;
}

wr_semblance wr_sample_semblance(const wr_sample *sample) {
    const wr_str parts[] = {sample->head, sample->middle, sample->tail};
    wr_semblance verdict = WR_SEEMS_EITHER;
    for (size_t part = 0; part < WR_COUNT(parts); part++) {
        // The cuts between the parts may fall inside characters.
        wr_str text = parts[part];
        while (part && text.size && wr_utf8_continues(text.data[0])) text = wr_str_after(text, 1);
        while (!sample->head_is_all && text.size && (uint8_t)text.data[text.size - 1] >= 0x80)
            text.size--;
        while ((text = wr_str_after(text, wr_ascii_prefix(text))).size) {
            const wr_str span = {text.data, wr_span_size(text, true)};
            const wr_semblance semblance = wr_span_semblance(span);
            if (semblance == WR_SEEMS_UTF8 || semblance == WR_SEEMS_FOREIGN) return semblance;
            if (semblance == WR_SEEMS_WESTERN) verdict = semblance;
            text = wr_str_after(text, span.size);
        }
    }
    return verdict;
}
