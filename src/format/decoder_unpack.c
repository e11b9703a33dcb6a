// Decompresses gzip and zstd, which are known by their magic numbers. An archive is any number of
// frames (gzip calls them members) of one kind, with nothing but zeros between and after them.
#include "format/decoder_parts.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY // for an allocator of our own
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    PIECE_MAX = 128 << 10, // stays in the cache for the filters
    WINDOW_LOG_MAX = 27,   // what zstd itself accepts unless told otherwise
};

// Whether the bytes agree with a magic number as far as both go.
static bool agrees(wr_str bytes, wr_str magic) {
    return wr_str_starts_with(bytes, magic) || wr_str_starts_with(magic, bytes);
}

// The kind of frame that may start with these bytes, of which there is at least one.
static wr_compression kind_of_frame(wr_str bytes) {
    if (agrees(bytes, WR_STR("\x1F\x8B"))) return WR_GZIP;
    const bool skippable =
        (bytes.data[0] & 0xF0) == 0x50 && agrees(wr_str_after(bytes, 1), WR_STR("\x2A\x4D\x18"));
    return skippable || agrees(bytes, WR_STR("\x28\xB5\x2F\xFD")) ? WR_ZSTD : WR_UNCOMPRESSED;
}

static size_t magic_size(wr_compression kind) {
    return kind == WR_GZIP ? 2 : 4;
}

// Only its name can tell that a file was cut short before the end of its magic number.
bool wr_is_packed(const wr_reading *reading, wr_str head) {
    if (!head.size) return reading->options->compression;
    const wr_compression kind = kind_of_frame(head);
    return kind && (head.size >= magic_size(kind) || kind == reading->options->compression);
}

static const char *kind_name(const wr_unpacker *unpacker) {
    return unpacker->compression == WR_GZIP ? "gzip" : "zstd";
}

static wr_quoted input_name(const wr_unpacker *unpacker) {
    return wr_quote(wr_str_of(unpacker->reading->name));
}

static wr_status truncated(const wr_unpacker *unpacker, wr_error *err) {
    wr_error_set(err, WR_BAD_ROW,
                 "%s is truncated: its %s data stops short after %" PRIu64 " bytes",
                 input_name(unpacker).text, kind_name(unpacker), unpacker->taken);
    wr_error_hint(err, "If it is still being written or copied, wait for that to end. Otherwise "
                       "get a whole copy.");
    return WR_BAD_ROW;
}

static wr_status damaged(const wr_unpacker *unpacker, const char *reason, wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "%s is a damaged %s archive (%s)", input_name(unpacker).text,
                 kind_name(unpacker), reason);
    wr_error_hint(err, "Get a sound copy. Rows that were read from this one may be wrong too.");
    return WR_BAD_ROW;
}

static wr_status trailing_garbage(const wr_unpacker *unpacker, wr_error *err) {
    const uint64_t size = unpacker->taken - unpacker->magic_size;
    wr_error_set(err, WR_BAD_ROW, "%s has trailing garbage after %" PRIu64 " bytes of %s data",
                 input_name(unpacker).text, size, kind_name(unpacker));
    wr_error_hint(err,
                  "Something was appended without being compressed. To read only the archive, "
                  "pipe it through: head -c %" PRIu64,
                  size);
    return WR_BAD_ROW;
}

static void *allocate(void *budget, size_t size) {
    return wr_library_realloc(budget, NULL, size);
}

static void *allocate_items(void *budget, unsigned count, unsigned size) {
    return allocate(budget, (size_t)count * size);
}

static void release(void *budget, void *block) {
    (void)budget;
    wr_library_free(block);
}

static bool start_gzip(wr_unpacker *unpacker) {
    enum { GZIP_WRAPPER = 16 };
    if (unpacker->gzip) return inflateReset(unpacker->gzip) == Z_OK;
    unpacker->gzip = allocate(unpacker->budget, sizeof(z_stream));
    if (!unpacker->gzip) return false;
    *unpacker->gzip =
        (z_stream){.zalloc = allocate_items, .zfree = release, .opaque = unpacker->budget};
    return inflateInit2(unpacker->gzip, GZIP_WRAPPER + MAX_WBITS) == Z_OK;
}

static bool start_zstd(wr_unpacker *unpacker) {
    if (unpacker->zstd) return true;
    unpacker->zstd =
        ZSTD_createDCtx_advanced((ZSTD_customMem){allocate, release, unpacker->budget});
    return unpacker->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(
                                 unpacker->zstd, ZSTD_d_windowLogMax, WINDOW_LOG_MAX));
}

static wr_status run_gzip(wr_unpacker *unpacker, wr_str *in, ZSTD_outBuffer *out, wr_error *err) {
    z_stream *stream = unpacker->gzip;
    const unsigned offered = (unsigned)WR_MIN(in->size, PIECE_MAX);
    stream->next_in = (const Bytef *)in->data;
    stream->avail_in = offered;
    stream->next_out = out->dst;
    stream->avail_out = (unsigned)out->size;
    const int result = inflate(stream, Z_NO_FLUSH);
    *in = wr_str_after(*in, offered - stream->avail_in);
    out->pos = out->size - stream->avail_out;
    unpacker->has_output = !stream->avail_out;
    if (result == Z_STREAM_END) unpacker->place = WR_AT_MAGIC;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR) return WR_OK;
    if (result == Z_MEM_ERROR) return wr_error_no_memory(err);
    return damaged(unpacker, stream->msg ? stream->msg : zError(result), err);
}

static wr_status explain_zstd(const wr_unpacker *unpacker, size_t result, wr_error *err) {
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_memory_allocation:
        wr_error_no_memory(err);
        wr_error_hint(err,
                      "Reading %s takes as much as its zstd window, which is up to %s with "
                      "--long or --ultra.",
                      input_name(unpacker).text, wr_size_name((size_t)1 << WINDOW_LOG_MAX).text);
        return WR_NO_MEMORY;
    case ZSTD_error_frameParameter_windowTooLarge:
        wr_error_set(err, WR_BAD_ROW, "%s needs a zstd window of more than %s",
                     input_name(unpacker).text, wr_size_name((size_t)1 << WINDOW_LOG_MAX).text);
        wr_error_hint(err, "Pipe it through: zstd -dc --long=31");
        return WR_BAD_ROW;
    case ZSTD_error_dictionary_wrong:
        wr_error_set(err, WR_BAD_ROW, "%s needs a zstd dictionary", input_name(unpacker).text);
        wr_error_hint(err, "Pipe it through: zstd -dc -D DICTIONARY");
        return WR_BAD_ROW;
    default: return damaged(unpacker, ZSTD_getErrorName(result), err);
    }
}

// A call that fails does not say what it wrote before the fault. So each call either takes input,
// up to the end of a block, or gives output.
static wr_status run_zstd(wr_unpacker *unpacker, wr_str *in, ZSTD_outBuffer *out, wr_error *err) {
    const bool giving = unpacker->has_output;
    ZSTD_inBuffer input = {in->data, giving ? 0 : in->size, 0};
    if (!giving) out->size = 0;
    const size_t result = ZSTD_decompressStream(unpacker->zstd, out, &input);
    if (ZSTD_isError(result)) return explain_zstd(unpacker, result, err);
    *in = wr_str_after(*in, input.pos);
    unpacker->has_output = out->pos == out->size;
    if (result == 0) unpacker->place = WR_AT_MAGIC;
    return WR_OK;
}

static wr_status run_library(wr_unpacker *unpacker, wr_str *in, const wr_decoding *step,
                             wr_str *piece, wr_error *err) {
    ZSTD_outBuffer out = {step->out, WR_MIN((size_t)(step->out_end - step->out), PIECE_MAX), 0};
    const wr_status status = unpacker->compression == WR_GZIP ? run_gzip(unpacker, in, &out, err)
                                                              : run_zstd(unpacker, in, &out, err);
    *piece = (wr_str){step->out, out.pos};
    return status;
}

static wr_status take_magic_byte(wr_unpacker *unpacker, wr_decoding *step, wr_str *piece,
                                 wr_error *err) {
    const char byte = step->in.data[0];
    step->in = wr_str_after(step->in, 1);
    unpacker->taken++;
    if (!byte && unpacker->compression && !unpacker->magic_size) return WR_OK;

    unpacker->magic[unpacker->magic_size++] = byte;
    wr_str magic = {unpacker->magic, unpacker->magic_size};
    const wr_compression kind = kind_of_frame(magic);
    if (unpacker->compression && kind != unpacker->compression)
        return trailing_garbage(unpacker, err);
    if (!kind) {
        unpacker->place = WR_IN_PLAIN_TEXT;
        *piece = magic;
        return WR_OK;
    }
    if (magic.size < magic_size(kind)) return WR_OK;

    unpacker->compression = kind;
    unpacker->place = WR_IN_FRAME;
    unpacker->magic_size = 0;
    unpacker->has_output = false;
    if (!(kind == WR_GZIP ? start_gzip(unpacker) : start_zstd(unpacker)))
        return wr_error_no_memory(err);
    return run_library(unpacker, &magic, step, piece, err);
}

static wr_status finish(wr_unpacker *unpacker, wr_str *piece, wr_error *err) {
    const wr_str magic = {unpacker->magic, unpacker->magic_size};
    if (unpacker->compression)
        return unpacker->place == WR_IN_FRAME || magic.size ? truncated(unpacker, err) : WR_OK;
    if (unpacker->place == WR_IN_PLAIN_TEXT) return WR_OK;
    if (wr_is_packed(unpacker->reading, magic)) {
        unpacker->compression = unpacker->reading->options->compression;
        return truncated(unpacker, err);
    }
    *piece = magic;
    return WR_OK;
}

wr_status wr_unpack(wr_unpacker *unpacker, wr_decoding *step, wr_str *piece, bool *starved,
                    wr_error *err) {
    *piece = WR_STR("");
    *starved = !step->in.size && !(unpacker->place == WR_IN_FRAME && unpacker->has_output);
    if (*starved) return step->in_is_last ? finish(unpacker, piece, err) : WR_OK;
    if (unpacker->place == WR_AT_MAGIC) return take_magic_byte(unpacker, step, piece, err);
    if (unpacker->place == WR_IN_PLAIN_TEXT) {
        const size_t room = WR_MIN((size_t)(step->out_end - step->out), PIECE_MAX);
        *piece = (wr_str){step->in.data, WR_MIN(step->in.size, room)};
        step->in = wr_str_after(step->in, piece->size);
        return WR_OK;
    }
    const size_t offered = step->in.size;
    const wr_status status = run_library(unpacker, &step->in, step, piece, err);
    unpacker->taken += offered - step->in.size;
    return status;
}

void wr_unpacker_free(wr_unpacker *unpacker) {
    if (unpacker->gzip) (void)inflateEnd(unpacker->gzip);
    wr_library_free(unpacker->gzip);
    (void)ZSTD_freeDCtx(unpacker->zstd);
}
