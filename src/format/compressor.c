// The parts of a gzip member are runs of deflate blocks, each primed with the text before it, so
// the member is like any other. Those of zstd are frames, which its readers join.
#include "format/compressor.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY // for a context in memory that we give it
#include <zlib.h>
#include <zstd.h>

enum {
    PART_ROOM = 1 << 20,
    PART_MAX = PART_ROOM - PART_ROOM / 64, // text that does not compress grows by less than that
    PART_MIN = 256 << 10,                  // smaller ones would cost ratio
    DEFLATE_MEMORY_LEVEL = 8,
};

typedef struct {
    z_stream deflater;
    ZSTD_CCtx *zstd;
    char *out; // PART_ROOM bytes

    // Of the current run.
    wr_str text;
    size_t size;
    uLong crc;
    bool ok;
} part;

struct wr_compressor {
    wr_compression kind;
    wr_team team;
    wr_arena arena; // holds this struct, and all that the libraries use
    part *parts[WR_COMPRESSED_PARTS_MAX];
    uint32_t parts_made;

    bool in_member;
    uLong member_crc;
    uint32_t member_size; // gzip keeps its low bits

    // Of the current run.
    uint32_t count;
    atomic_uint next;
    bool ends;
};

// ---- gzip

static void *give_to_zlib(void *arena, uInt count, uInt size) {
    return wr_arena_zeroed(arena, (size_t)count * size);
}

static void take_from_zlib(void *arena, void *block) {
    (void)arena, (void)block;
}

static bool open_gzip(part *made, wr_arena *arena) {
    made->deflater = (z_stream){.zalloc = give_to_zlib, .zfree = take_from_zlib, .opaque = arena};
    return deflateInit2(&made->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                        DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
}

static bool compress_gzip(const wr_compressor *compressor, uint32_t index) {
    static const char header[] = {0x1F, (char)0x8B, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3}; // 3 is Unix
    const uInt window = 1 << MAX_WBITS;
    part *own = compressor->parts[index];
    z_stream *stream = &own->deflater;
    const Bytef *text = (const Bytef *)own->text.data;
    const size_t start = index == 0 && !compressor->in_member ? sizeof header : 0;
    memcpy(own->out, header, start);
    if ((index > 0 || !compressor->in_member) && deflateReset(stream) != Z_OK) return false;
    if (index > 0 && deflateSetDictionary(stream, text - window, window) != Z_OK) return false;

    const bool finishes = compressor->ends && index + 1 == compressor->count;
    stream->next_in = text;
    stream->avail_in = (uInt)own->text.size;
    stream->next_out = (Bytef *)own->out + start;
    stream->avail_out = (uInt)(PART_ROOM - start);
    const int result = deflate(stream, finishes ? Z_FINISH : Z_SYNC_FLUSH);
    own->size = PART_ROOM - stream->avail_out;
    own->crc = crc32_z(0, text, own->text.size);
    return result == (finishes ? Z_STREAM_END : Z_OK);
}

static void add_little_endian(part *to, uint32_t value) {
    for (int shift = 0; shift < 32; shift += 8) to->out[to->size++] = (char)(value >> shift);
}

static void sum_up_gzip(wr_compressor *compressor) {
    if (!compressor->in_member) compressor->member_crc = compressor->member_size = 0;
    for (uint32_t i = 0; i < compressor->count; i++) {
        const part *done = compressor->parts[i];
        compressor->member_crc =
            crc32_combine(compressor->member_crc, done->crc, (z_off_t)done->text.size);
        compressor->member_size += (uint32_t)done->text.size;
    }
    if (!compressor->ends) return;
    part *last = compressor->parts[compressor->count - 1];
    add_little_endian(last, (uint32_t)compressor->member_crc);
    add_little_endian(last, compressor->member_size);
}

// ---- zstd

static bool open_zstd(part *made, wr_arena *arena) {
    const size_t size = ZSTD_estimateCStreamSize(ZSTD_CLEVEL_DEFAULT);
    void *memory = wr_arena_alloc(arena, size);
    made->zstd = memory ? ZSTD_initStaticCStream(memory, size) : NULL;
    return made->zstd &&
           !ZSTD_isError(ZSTD_CCtx_reset(made->zstd, ZSTD_reset_session_and_parameters)) &&
           !ZSTD_isError(ZSTD_CCtx_setParameter(made->zstd, ZSTD_c_checksumFlag, 1));
}

static bool compress_zstd(const wr_compressor *compressor, uint32_t index) {
    part *own = compressor->parts[index];
    const bool stays_open = !compressor->ends && index + 1 == compressor->count;
    ZSTD_inBuffer in = {own->text.data, own->text.size, 0};
    ZSTD_outBuffer out = {own->out, PART_ROOM, 0};
    const size_t left =
        ZSTD_compressStream2(own->zstd, &out, &in, stays_open ? ZSTD_e_flush : ZSTD_e_end);
    own->size = out.pos;
    return left == 0;
}

// ---- Either

static bool add_part(wr_compressor *compressor) {
    wr_arena *arena = &compressor->arena;
    part *made = WR_NEW(arena, part, 1);
    if (!made || !(made->out = wr_arena_alloc(arena, PART_ROOM)) ||
        !(compressor->kind == WR_GZIP ? open_gzip : open_zstd)(made, arena))
        return false;
    compressor->parts[compressor->parts_made++] = made;
    return true;
}

wr_compressor *wr_compressor_create(wr_compression kind, wr_team team, wr_pool *pool) {
    wr_arena arena = {.pool = pool};
    wr_compressor *compressor = WR_NEW(&arena, wr_compressor, 1);
    if (!compressor) return NULL;
    team.threads = WR_MIN(team.threads, WR_COMPRESSED_PARTS_MAX);
    *compressor = (wr_compressor){.kind = kind, .team = team, .arena = arena};
    if (add_part(compressor)) return compressor;
    wr_compressor_destroy(compressor);
    return NULL;
}

void wr_compressor_destroy(wr_compressor *compressor) {
    if (!compressor) return;
    wr_arena arena = compressor->arena;
    wr_arena_clear(&arena);
}

// A further thread only saves time, so it gets no memory that the query may yet need.
static bool has_memory_to_spare(const wr_compressor *compressor) {
    for (const wr_budget *budget = compressor->arena.pool->budget; budget;
         budget = budget->parent) {
        if (budget->limit && budget->used > budget->limit / 4) return false;
    }
    return true;
}

size_t wr_compressor_capacity(const wr_compressor *compressor) {
    if (has_memory_to_spare(compressor)) return (size_t)compressor->team.threads * PART_MAX;
    return (size_t)compressor->parts_made * PART_MIN;
}

static void cut_into_parts(wr_compressor *compressor, wr_str *text) {
    const size_t wanted = WR_MIN(WR_MAX(text->size / PART_MIN, 1), compressor->team.threads);
    while (compressor->parts_made < wanted && has_memory_to_spare(compressor)) {
        if (!add_part(compressor)) break;
    }
    compressor->count = (uint32_t)WR_MIN(wanted, compressor->parts_made);
    for (uint32_t i = 0; i < compressor->count; i++) {
        const size_t size = WR_MIN(text->size / (compressor->count - i), PART_MAX);
        compressor->parts[i]->text = (wr_str){text->data, size};
        *text = (wr_str){text->data + size, text->size - size};
    }
}

static void compress_parts(void *context, uint32_t thread) {
    (void)thread;
    wr_compressor *compressor = context;
    for (uint32_t index; (index = atomic_fetch_add(&compressor->next, 1)) < compressor->count;) {
        compressor->parts[index]->ok =
            (compressor->kind == WR_GZIP ? compress_gzip : compress_zstd)(compressor, index);
    }
}

wr_status wr_compressor_run(wr_compressor *compressor, wr_str *text, bool ends, wr_compressed *out,
                            wr_error *err) {
    cut_into_parts(compressor, text);
    compressor->ends = ends && text->size == 0;
    atomic_store(&compressor->next, 0);
    compressor->team.run(compressor->team.owner, compressor->count, compress_parts, compressor);

    part **parts = compressor->parts;
    out->count = compressor->count;
    for (uint32_t i = 0; i < out->count; i++) {
        if (!parts[i]->ok) return WR_FAIL(err, WR_FAILED, "the compression library failed");
    }
    if (compressor->kind == WR_GZIP) sum_up_gzip(compressor);
    for (uint32_t i = 0; i < out->count; i++)
        out->parts[i] = (wr_str){parts[i]->out, parts[i]->size};

    compressor->in_member = !compressor->ends;
    part *last = parts[out->count - 1];
    parts[out->count - 1] = parts[0];
    parts[0] = last;
    return WR_OK;
}
