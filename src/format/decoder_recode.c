// Converts text to UTF-8 through iconv. Where nothing names the encoding, ASCII passes until the
// sample, or else the first line that is not ASCII, decides between UTF-8 and Windows-1252.
// UTF-8 is not checked here: the readers can refuse one row and go on.
#include "data/parse.h"
#include "format/decoder_parts.h"

#include <errno.h>

// Empty if nothing names it.
static const char *name_of(const wr_opening *opening) {
    return opening->encoding ? opening->encoding : opening->declared;
}

static bool is_utf8(const char *encoding) {
    return wr_is_word(wr_str_of(encoding), "utf-8") || wr_is_word(wr_str_of(encoding), "utf8");
}

bool wr_needs_recoding(const wr_reading *reading, const wr_sample *sample) {
    wr_opening opening;
    wr_error refusal; // which the decoder will repeat
    if (wr_opening_read(reading, sample->head, &opening, &refusal) != WR_OK) return true;
    if (*name_of(&opening)) return !is_utf8(name_of(&opening));
    return wr_sample_semblance(sample) == WR_SEEMS_WESTERN;
}

static wr_status open_converter(wr_recoder *recoder, wr_error *err) {
    // A slash would ask iconv to drop what it cannot convert.
    const char *encoding = name_of(&recoder->opening);
    iconv_t converter = strchr(encoding, '/') ? NULL : iconv_open("UTF-8", encoding);
    if (converter && (intptr_t)converter != -1) {
        recoder->converter = converter;
        return WR_OK;
    }
    wr_error_set(err, WR_BAD_ROW, "%s is in the encoding %s, which this system does not know",
                 wr_quote(wr_str_of(recoder->reading->name)).text,
                 wr_quote(wr_str_of(encoding)).text);
    wr_error_hint(err, "Set encoding to one of the names that 'iconv -l' lists.");
    return WR_BAD_ROW;
}

static wr_status decide(wr_recoder *recoder, wr_semblance semblance, wr_error *err) {
    recoder->mode = semblance == WR_SEEMS_WESTERN ? WR_GUESSING_WESTERN : WR_PASSING;
    if (recoder->mode == WR_PASSING) return WR_OK;
    recoder->opening = (wr_opening){.encoding = "Windows-1252", .is_guess = true};
    return open_converter(recoder, err);
}

static wr_status read_opening(wr_recoder *recoder, wr_str bytes, wr_error *err) {
    WR_TRY(wr_opening_read(recoder->reading, bytes, &recoder->opening, err));
    const char *encoding = name_of(&recoder->opening);
    recoder->mode = !encoding[0] ? WR_ASCII_SO_FAR : is_utf8(encoding) ? WR_PASSING : WR_CONVERTING;
    return recoder->mode == WR_CONVERTING ? open_converter(recoder, err) : WR_OK;
}

wr_status wr_recoder_preview(wr_recoder *recoder, const wr_sample *sample, wr_error *err) {
    if (!sample->head_is_all && !wr_opening_size(sample->head)) return WR_OK;
    WR_TRY(read_opening(recoder, sample->head, err));
    if (recoder->mode != WR_ASCII_SO_FAR) return WR_OK;
    const wr_semblance semblance = wr_sample_semblance(sample);
    return semblance == WR_SEEMS_EITHER ? WR_OK : decide(recoder, semblance, err);
}

// Appends as much of *bytes as it can, and returns iconv's reason for leaving the rest, or 0.
// With no bytes, it appends what the converter has kept back.
static int convert(wr_recoder *recoder, wr_str *bytes) {
    wr_buffer *out = &recoder->out;
    for (;;) {
        size_t room = (bytes ? bytes->size * 2 : 0) + 64;
        char *end = wr_buffer_reserve(out, room);
        if (!end) return ENOMEM;
        const size_t result = iconv(recoder->converter, bytes ? (char **)&bytes->data : NULL,
                                    bytes ? &bytes->size : NULL, &end, &room);
        out->size = (size_t)(end - out->data);
        if (result != (size_t)-1) return 0;
        if (errno != E2BIG) return errno;
    }
}

static wr_status convert_all(wr_recoder *recoder, wr_str *bytes, bool last, wr_error *err) {
    const int problem = bytes->size ? convert(recoder, bytes) : 0;
    const bool failed = problem && (problem != EINVAL || last);
    if (last || failed) (void)convert(recoder, NULL);
    for (size_t at = 0; at < recoder->out.size; at++)
        recoder->lines += recoder->out.data[at] == '\n';
    if (!failed) return WR_OK;

    const wr_quoted encoding = wr_quote(wr_str_of(name_of(&recoder->opening)));
    if (problem == EINVAL) {
        wr_error_set(err, WR_BAD_ROW, "the text is truncated inside a character of the encoding %s",
                     encoding.text);
    } else {
        wr_error_set(err, WR_BAD_ROW, "the text is not valid in the encoding %s", encoding.text);
    }
    wr_error_where(err, "%s, line %" PRIu64, wr_quote(wr_str_of(recoder->reading->name)).text,
                   recoder->lines + 1);
    wr_error_hint(err, "Either it is damaged, or it needs the option encoding with another value.");
    return WR_BAD_ROW;
}

// Even after the guess, each span is judged, so that UTF-8 is never converted a second time and
// another code page is not taken for Western on the strength of one line.
static wr_status convert_spans(wr_recoder *recoder, wr_str *bytes, bool last, wr_error *err) {
    while (bytes->size) {
        const size_t plain = recoder->mode == WR_PASSING ? bytes->size : wr_ascii_prefix(*bytes);
        wr_buffer_add(&recoder->out, (wr_str){bytes->data, plain});
        *bytes = wr_str_after(*bytes, plain);
        wr_str span = {bytes->data, wr_span_size(*bytes, last)};
        if (!span.size) break;
        *bytes = wr_str_after(*bytes, span.size);

        const wr_semblance semblance = wr_span_semblance(span);
        if (recoder->mode == WR_ASCII_SO_FAR) WR_TRY(decide(recoder, semblance, err));
        const bool western = semblance == WR_SEEMS_WESTERN ||
                             (semblance == WR_SEEMS_EITHER && recoder->mode != WR_PASSING);
        if (western) (void)convert(recoder, &span);
        wr_buffer_add(&recoder->out, span);
    }
    return WR_OK;
}

// Leaves in *bytes what has to wait for more.
static wr_status recode_some(wr_recoder *recoder, wr_str *bytes, bool last, wr_error *err) {
    if (recoder->mode == WR_AT_OPENING) {
        const size_t size = wr_opening_size(*bytes);
        if (!size && !last) return WR_OK;
        WR_TRY(read_opening(recoder, (wr_str){bytes->data, size ? size : bytes->size}, err));
    }
    const size_t bom_size = WR_MIN(recoder->opening.bom_size, bytes->size);
    recoder->opening.bom_size -= bom_size;
    *bytes = wr_str_after(*bytes, bom_size);
    return recoder->mode == WR_CONVERTING ? convert_all(recoder, bytes, last, err)
                                          : convert_spans(recoder, bytes, last, err);
}

bool wr_recoder_passes(const wr_recoder *recoder, wr_str text) {
    if (recoder->held.size || recoder->opening.bom_size) return false;
    return recoder->mode == WR_PASSING ||
           (recoder->mode == WR_ASCII_SO_FAR && wr_ascii_prefix(text) == text.size);
}

wr_status wr_recode(wr_recoder *recoder, wr_str *text, bool last, wr_error *err) {
    if (wr_recoder_passes(recoder, *text)) return WR_OK;
    wr_buffer *held = &recoder->held;
    wr_buffer_add(held, *text);
    wr_str bytes = held->data ? wr_buffer_str(held) : WR_STR("");
    recoder->out.size = 0;
    const wr_status status = held->failed ? WR_OK : recode_some(recoder, &bytes, last, err);
    if (held->failed || recoder->out.failed) {
        text->size = 0;
        return wr_error_no_memory(err);
    }
    if (bytes.size) memmove(held->data, bytes.data, bytes.size);
    held->size = bytes.size;
    *text = wr_buffer_str(&recoder->out);
    return status;
}

void wr_recoder_free(wr_recoder *recoder) {
    if (recoder->converter) (void)iconv_close(recoder->converter);
    wr_buffer_free(&recoder->held);
    wr_buffer_free(&recoder->out);
}
