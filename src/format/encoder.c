#include "format/encoder.h"

#include "data/parse.h"
#include "expr/utf8.h"

#include <errno.h>
#include <iconv.h>

enum {
    CHARACTER_ROOM = 32, // with a BOM, or the shifts of a stateful encoding, around it
    REMEMBERED_CHARACTERS = 0x10000,
    FIRST_ROOM = 4096,
};

struct wr_encoder {
    const char *name;
    iconv_t file; // keeps the state of what has been written
    wr_buffer converted;

    pthread_mutex_t trial_lock;
    iconv_t there, back;
    atomic_bool known_good[REMEMBERED_CHARACTERS];
};

static iconv_t open_converter(const char *to, const char *from) {
    iconv_t converter = iconv_open(to, from);
    return (intptr_t)converter == -1 ? NULL : converter;
}

wr_status wr_encoder_create(const char *name, wr_arena *arena, wr_encoder **out, wr_error *err) {
    *out = NULL;
    if (!name || wr_is_word(wr_str_of(name), "utf-8") || wr_is_word(wr_str_of(name), "utf8"))
        return WR_OK;
    wr_encoder *encoder = WR_NEW(arena, wr_encoder, 1);
    if (!encoder) return wr_error_no_memory(err);
    encoder->name = name;
    encoder->converted.budget = arena->pool->budget;
    encoder->trial_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    encoder->file = open_converter(name, "UTF-8");
    encoder->there = open_converter(name, "UTF-8");
    encoder->back = open_converter("UTF-8", name);
    const bool opened = encoder->file && encoder->there && encoder->back;
    if (opened && wr_buffer_reserve(&encoder->converted, FIRST_ROOM)) {
        *out = encoder;
        return WR_OK;
    }
    wr_encoder_destroy(encoder);
    if (opened) return wr_error_no_memory(err);
    return WR_FAIL(err, WR_BAD_SCRIPT, "the encoding %s cannot be written",
                   wr_quote(wr_str_of(name)).text);
}

void wr_encoder_destroy(wr_encoder *encoder) {
    if (!encoder) return;
    if (encoder->file) iconv_close(encoder->file);
    if (encoder->there) iconv_close(encoder->there);
    if (encoder->back) iconv_close(encoder->back);
    wr_buffer_free(&encoder->converted);
}

// Converts a few characters as if they were a whole file. Empty if it cannot.
static wr_str convert_alone(iconv_t converter, wr_str text, char out[CHARACTER_ROOM]) {
    char *from = (char *)text.data, *to = out;
    size_t room = CHARACTER_ROOM;
    (void)iconv(converter, NULL, NULL, NULL, NULL);
    const bool ok = iconv(converter, &from, &text.size, &to, &room) == 0 &&
                    iconv(converter, NULL, NULL, &to, &room) == 0;
    return (wr_str){out, ok ? CHARACTER_ROOM - room : 0};
}

static bool survives(wr_encoder *encoder, wr_str character) {
    char encoded[CHARACTER_ROOM], decoded[CHARACTER_ROOM];
    pthread_mutex_lock(&encoder->trial_lock);
    const wr_str again =
        convert_alone(encoder->back, convert_alone(encoder->there, character, encoded), decoded);
    pthread_mutex_unlock(&encoder->trial_lock);
    return wr_str_equal(again, character);
}

bool wr_encoder_takes_bom(wr_encoder *encoder) {
    char encoded[CHARACTER_ROOM];
    const size_t one = convert_alone(encoder->there, WR_STR("a"), encoded).size;
    const size_t two = convert_alone(encoder->there, WR_STR("aa"), encoded).size;
    return two == 2 * one && survives(encoder, WR_BOM);
}

wr_status wr_encoder_check(wr_encoder *encoder, wr_str text, wr_error *err) {
    for (size_t at = 0; at < text.size;) {
        const size_t start = at;
        const uint32_t code =
            (uint32_t)((int8_t)text.data[at] >= 0 ? text.data[at++] : wr_utf8_take(text, &at));
        const bool remembered = code < REMEMBERED_CHARACTERS;
        if (remembered && atomic_load(&encoder->known_good[code])) continue;
        const wr_str character = wr_str_slice(text, start, at);
        if (!survives(encoder, character)) {
            wr_error_set(err, WR_BAD_ROW, "the encoding %s has no %s (U+%04" PRIX32 ")",
                         wr_quote(wr_str_of(encoder->name)).text, wr_quote(character).text, code);
            wr_error_hint(err, "Write UTF-8, or change the character with replace().");
            return WR_BAD_ROW;
        }
        if (remembered) atomic_store(&encoder->known_good[code], true);
    }
    return WR_OK;
}

wr_status wr_encoder_convert(wr_encoder *encoder, wr_str *text, wr_error *err) {
    wr_buffer *out = &encoder->converted;
    char *from = (char *)text->data;
    out->size = 0;
    for (size_t left = text->size; left;) {
        char *to = wr_buffer_reserve(out, left + CHARACTER_ROOM);
        if (!to) return wr_error_no_memory(err);
        size_t room = out->capacity - out->size;
        const size_t inexact = iconv(encoder->file, &from, &left, &to, &room);
        out->size = (size_t)(to - out->data);
        if (inexact && (inexact != SIZE_MAX || errno != E2BIG)) {
            return WR_FAIL(err, WR_FAILED, "the encoding %s cannot write %s",
                           wr_quote(wr_str_of(encoder->name)).text, wr_quote(*text).text);
        }
    }
    *text = wr_buffer_str(out);
    return WR_OK;
}

void wr_encoder_go_on(wr_encoder *encoder) {
    char unwanted[CHARACTER_ROOM], *from = "\n", *to = unwanted;
    size_t left = 1, room = sizeof unwanted;
    (void)iconv(encoder->file, &from, &left, &to, &room);
}

wr_str wr_encoder_settle(wr_encoder *encoder) {
    char *to = encoder->converted.data;
    size_t room = CHARACTER_ROOM;
    (void)iconv(encoder->file, NULL, NULL, &to, &room);
    wr_encoder_go_on(encoder);
    return (wr_str){encoder->converted.data, CHARACTER_ROOM - room};
}
