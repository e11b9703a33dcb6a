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

// Whether a character of UTF-8 could as well be the last letter of a Western word and the signs
// after it, as in CAFÉ®, AMANHÃ” or café, a no-break space and ».
static bool may_end_western_word(wr_str character, const char *end) {
    // … ‘ ’ “ ” – — ™ no-break space © « ® ° ² · »
    static const char signs[] = "\x85\x91\x92\x93\x94\x96\x97\x99\xA0\xA9\xAB\xAE\xB0\xB2\xB7\xBB";
    const char letter = character.data[0], *next = character.data + character.size;
    if (is_among(letter, "\xC9\xD3\xDF")) return true; // É, Ó and ß start only rare characters
    if (letter == '\xC2') return false;                // and Â ends no word
    if (is_among(letter, "\xC3\xC4\xC5")) {            // these start the usual accented letters
        const bool is_in_word = next < end && (*next | 0x20) >= 'a' && (*next | 0x20) <= 'z';
        if (is_in_word || is_among(character.data[1], "\xA9\xAB")) return false;
    }
    for (size_t at = 1; at < character.size; at++) {
        if (!is_among(character.data[at], signs)) return false;
    }
    return true;
}

wr_semblance wr_span_semblance(wr_str span) {
    size_t characters = 0, strays = 0;
    for (const char *at = span.data, *end = at + span.size; at < end;) {
        const size_t length = (uint8_t)*at < 0x80 ? 1 : wr_utf8_length(at, end);
        characters += length > 1 && !may_end_western_word((wr_str){at, length}, end);
        strays += !length;
        at += WR_MAX(length, 1);
    }
    if (characters && characters >= strays) return WR_SEEMS_UTF8;
    if (!strays) return WR_SEEMS_EITHER;
    return could_be_western(span) ? WR_SEEMS_WESTERN : WR_SEEMS_FOREIGN;
}

// Many lines of another Latin code page pass for Western, so one that does not counts for more.
wr_semblance wr_sample_semblance(const wr_sample *sample) {
    enum { FOREIGN_WEIGHT = 4, SPANS_TRIED = 500 };
    const wr_str parts[] = {sample->head, sample->middle, sample->tail};
    size_t spans[WR_SEEMS_FOREIGN + 1] = {0};
    for (size_t part = 0; part < WR_COUNT(parts); part++) {
        // The cuts between the parts may fall inside characters.
        wr_str text = parts[part];
        while (part && text.size && wr_utf8_continues(text.data[0])) text = wr_str_after(text, 1);
        while (!sample->head_is_all && text.size && (uint8_t)text.data[text.size - 1] >= 0x80)
            text.size--;
        for (int tried = 0;
             tried < SPANS_TRIED && (text = wr_str_after(text, wr_ascii_prefix(text))).size;
             tried++) {
            const wr_str span = {text.data, wr_span_size(text, true)};
            spans[wr_span_semblance(span)]++;
            text = wr_str_after(text, span.size);
        }
    }
    if (spans[WR_SEEMS_WESTERN] > spans[WR_SEEMS_UTF8] + FOREIGN_WEIGHT * spans[WR_SEEMS_FOREIGN])
        return WR_SEEMS_WESTERN;
    return spans[WR_SEEMS_UTF8]      ? WR_SEEMS_UTF8
           : spans[WR_SEEMS_FOREIGN] ? WR_SEEMS_FOREIGN
                                     : WR_SEEMS_EITHER;
}
