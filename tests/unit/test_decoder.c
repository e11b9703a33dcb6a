// Compression, foreign formats, encodings and line ends.
#include "decoding_checks.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define ROWS "name,qty\nbolt,1\nnut,20\nnut,20\nnut,20\nnut,20\nnut,20\nnut,20\nnut,20\nnut,20\n"

static const wr_compression both_kinds[] = {WR_GZIP, WR_ZSTD};

// Unless it is `whole`, the frame is only flushed.
static void add_frame(wr_buffer *archive, wr_compression kind, wr_str text, bool whole) {
    const size_t room = text.size + 256;
    char *out = wr_buffer_reserve(archive, room);
    if (kind == WR_GZIP) {
        z_stream stream = {.next_in = (const Bytef *)text.data,
                           .avail_in = (unsigned)text.size,
                           .next_out = (Bytef *)out,
                           .avail_out = (unsigned)room};
        assert_ok(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY));
        assert_true(deflate(&stream, whole ? Z_FINISH : Z_SYNC_FLUSH) >= 0);
        archive->size += stream.total_out;
        deflateEnd(&stream);
        return;
    }
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, 17);
    ZSTD_outBuffer output = {out, room, 0};
    assert_ok(ZSTD_compressStream2(context, &output, &(ZSTD_inBuffer){text.data, text.size, 0},
                                   whole ? ZSTD_e_end : ZSTD_e_flush));
    archive->size += output.pos;
    ZSTD_freeCCtx(context);
}

static wr_buffer packed(wr_compression kind, wr_str text) {
    wr_buffer archive = {0};
    add_frame(&archive, kind, text, true);
    return archive;
}

static void plain_text_passes(void **state) {
    (void)state;
    KEEPS(PIPE(), "");
    KEEPS(PIPE(), "P");
    KEEPS(PIPE(), "P*M,(\n");
    KEEPS(PIPE(), "a,b\n1,x\0y\n");
    KEEPS(PIPE(), "a,b\0c\n");
    KEEPS(STORED(), "a\x01"
                    "b\x01"
                    "c\x01"
                    "d\x01"
                    "e\n");
    const wr_decoder_facts facts = KEEPS(PIPE(), ROWS "Zoë,1");
    assert_true(!facts.compression && !facts.encoding && !facts.lone_returns && !facts.is_xml);
}

static void only_some_files_need_a_decoder(void **state) {
    (void)state;
    const struct {
        wr_str bytes;
        bool is_needed;
    } files[] = {
        {WR_STR(""), false},
        {WR_STR("a\r\nZoë\r\n"), false},
        {WR_STR("\xEF\xBB\xBFz\n"), false},
        {WR_STR("<DATE>,<OPEN>\n"), false},
        {WR_STR("z\nZo\xEB\n"), true},
        {WR_STR("\xFF\xFEz\0"), true},
        {WR_STR("\x1F\x8B\x08"), true},
        {WR_STR("a\rb\r"), true},
        {WR_STR("\xEF\xBB\xBF <a>\n"), true},
        {WR_STR("PK\x03\x04"), true},
    };
    for (size_t at = 0; at < WR_COUNT(files); at++) {
        decoded result = decode(&STORED(), files[at].bytes);
        assert_int_equal(result.is_needed, files[at].is_needed);
        wr_buffer_free(&result.text);
    }
}

static void a_cut_between_samples_is_no_evidence(void **state) {
    (void)state;
    const wr_reading reading = {.name = "in", .options = &(wr_format_options){0}};
    wr_sample sample = {WR_STR("a\nZo\xC3"), WR_STR("\xAB\nZo\xC3"), WR_STR("\xAB\nb\n"), false};
    assert_false(wr_decoder_is_needed(&reading, &sample));
    sample.tail = WR_STR("b\nZo\xEB\n");
    assert_true(wr_decoder_is_needed(&reading, &sample));
}

static void a_whole_line_is_never_held_back(void **state) {
    (void)state;
    const decoding_plan open = PIPE(.stays_open = true);
    KEEPS(open, "\n");
    KEEPS(open, "P\n");
    KEEPS(open, "<a\tb@\n");
    KEEPS(open, "é\n");
    KEEPS(open, "{\"a\":1}");
    GIVES(open, "\xE9\n", "é\n");
    GIVES(open, "a\r", "a\n");
    GIVES(open, "a\0\n\0", "a\n");
    GIVES(open, "\xFE\xFF\0\n", "\n");
    for (size_t at = 0; at < WR_COUNT(both_kinds); at++) {
        wr_buffer archive = {0};
        add_frame(&archive, both_kinds[at], WR_STR(ROWS), false);
        check_outcome(open, wr_buffer_str(&archive), WR_STR(ROWS), NULL);
        wr_buffer_free(&archive);
    }
}

static void frames_follow_each_other(void **state) {
    (void)state;
    for (size_t at = 0; at < WR_COUNT(both_kinds); at++) {
        const wr_compression kind = both_kinds[at];
        const wr_str skippable =
            kind == WR_ZSTD ? WR_STR("\x53\x2A\x4D\x18\2\0\0\0ab") : WR_STR("");
        wr_buffer archive = {0};
        wr_buffer_add(&archive, skippable);
        add_frame(&archive, kind, WR_STR(ROWS), true);
        add_frame(&archive, kind, WR_STR(""), true);
        wr_buffer_add(&archive, skippable);
        add_frame(&archive, kind, WR_STR("Zo\xEB,3\n"), true);
        wr_buffer_add(&archive, WR_STR("\0\0\0\0\0"));
        const wr_str text = WR_STR(ROWS "Zoë,3\n");
        assert_int_equal(check_outcome(STORED(), wr_buffer_str(&archive), text, NULL).compression,
                         kind);
        wr_buffer_add(&archive, WR_STR("pin,4\n"));
        check_outcome(PIPE(), wr_buffer_str(&archive), text, "trailing garbage after");
        wr_buffer_free(&archive);
    }
    KEEPS(STORED(.options.compression = WR_GZIP), "not,packed\n");
}

static void every_truncation_is_an_error(void **state) {
    (void)state;
    for (size_t at = 0; at < WR_COUNT(both_kinds); at++) {
        wr_buffer archive = packed(both_kinds[at], WR_STR(ROWS));
        const decoding_plan plan = STORED(.options.compression = both_kinds[at]);
        check_outcome(plan, (wr_str){archive.data, archive.size - 1}, WR_STR(ROWS), "is truncated");
        while (archive.size--) {
            decoded result = decode(&plan, wr_buffer_str(&archive));
            assert_true(result.is_needed);
            assert_non_null(strstr(result.err.message, "is truncated"));
            assert_true(
                wr_str_equal(wr_buffer_str(&result.text), (wr_str){ROWS, result.text.size}));
            wr_buffer_free(&result.text);
        }
        wr_buffer_free(&archive);
    }
}

static void damage_is_an_error(void **state) {
    (void)state;
    for (size_t at = 0; at < WR_COUNT(both_kinds); at++) {
        wr_buffer archive = packed(both_kinds[at], WR_STR(ROWS));
        archive.data[archive.size - 2] ^= 1;
        check_outcome(PIPE(), wr_buffer_str(&archive), WR_STR(ROWS), "is a damaged");
        wr_buffer_free(&archive);
    }
    FAILS(PIPE(), "\x28\xB5\x2F\xFD\x00\x90", "", "window of more than 128 MiB");
    FAILS(PIPE(), "\x28\xB5\x2F\xFD\x01\x00\x07", "", "needs a zstd dictionary");
}

static void a_large_archive_needs_little_memory(void **state) {
    (void)state;
    wr_buffer text = {0};
    while (text.size < 4 << 20) wr_buffer_printf(&text, "%zu,Zo\xEB\r", text.size);
    for (size_t at = 0; at < WR_COUNT(both_kinds); at++) {
        wr_buffer archive = packed(both_kinds[at], wr_buffer_str(&text));
        decoded result = decode(&PIPE(), wr_buffer_str(&archive));
        assert_ok(result.status);
        assert_true(result.text.size > text.size);
        assert_in_range(result.peak_memory, 32 << 10, 1 << 20);
        wr_buffer_free(&result.text);
        wr_buffer_free(&archive);
    }
    wr_buffer_free(&text);
}

static void foreign_formats_are_named(void **state) {
    (void)state;
    FAILS(PIPE(), "PK\x03\x04\x14\0\n", "", ".xlsx");
    FAILS(STORED(), "\xD0\xCF\x11\xE0\xA1", "", ".xls");
    FAILS(PIPE(), "BZh91AY&SY", "", "bzip2 -dc");
    FAILS(PIPE(), "\xFD\x37zXZ\0", "", "xz -dc");
    FAILS(PIPE(), "PAR1\x15\x04", "", "Parquet");
    FAILS(STORED(),
          "\x7F"
          "ELF\2\1\1\0\0\0\0\0\n",
          "", "binary data");
    KEEPS(PIPE(), "PAR1,BZh9\n");

    char tar[512] = "rows.csv";
    memcpy(tar + 257, "ustar", sizeof "ustar");
    wr_buffer archive = packed(WR_GZIP, (wr_str){tar, sizeof tar});
    check_outcome(STORED(), wr_buffer_str(&archive), WR_STR(""), "a tar archive");
    wr_buffer twice = packed(WR_ZSTD, wr_buffer_str(&archive));
    check_outcome(STORED(), wr_buffer_str(&twice), WR_STR(""), "within an archive");
    wr_buffer_free(&archive);
    wr_buffer_free(&twice);
}

static void a_bom_names_the_encoding(void **state) {
    (void)state;
    assert_null(GIVES(PIPE(), "\xEF\xBB\xBFz\xEB\n", "z\xEB\n").encoding);
    const wr_decoder_facts facts = GIVES(PIPE(), "\xFF\xFE\n\x01\x42\xD8\xB7\xDF\n\0", "Ċ𠮷\n");
    assert_string_equal(facts.encoding, "UTF-16LE");
    assert_false(facts.encoding_guessed);
    GIVES(STORED(), "\xFE\xFF\x01\n\0\r\0z\0\r", "Ċ\nz\n");
    GIVES(PIPE(), "\xFF\xFE\0\0z\0\0\0", "z");
    GIVES(PIPE(), "\0\0\xFE\xFF\0\0\0z", "z");
    GIVES(PIPE(.options.encoding = "koi8-r"), "\xEF\xBB\xBFé", "é");
    FAILS(PIPE(), "\xFF\xFEz\0\n\0y", "z\n", "truncated inside a character");
    FAILS(PIPE(), "\xFF\xFEz\0\n\0\x42\xD8y\0", "z\n", "'UTF-16LE'; 'in', line 2");
}

static void zeros_suggest_a_wide_encoding(void **state) {
    (void)state;
    assert_true(GIVES(PIPE(), "z\0,\0\xEB\0\n\0", "z,ë\n").encoding_guessed);
    GIVES(PIPE(), "\0z\0,\0\xEB\0\n", "z,ë\n");
    GIVES(PIPE(), "z\0\0\0,\0\0\0\n\0\0\0", "z,\n");
    GIVES(STORED(), "\x0D\x54,\0\x30\x75\n\0", "名,田\n");
    assert_false(GIVES(PIPE(.options.encoding = "utf-16"), "\0z\0\n", "z\n").encoding_guessed);
}

static void western_text_is_guessed(void **state) {
    (void)state;
    const wr_decoder_facts facts =
        GIVES(PIPE(), ROWS "Zo\xEB,\x80\x80\x80\x80\n", ROWS "Zoë,€€€€\n");
    assert_string_equal(facts.encoding, "Windows-1252");
    assert_true(facts.encoding_guessed);
    GIVES(PIPE(), "\xAB\xA0th\xE9\xA0\xBB", "«\u00A0thé\u00A0»");
    GIVES(STORED(), "TH\xC9\xAE\nGr\xF6\xDFt\n", "THÉ®\nGrößt\n");
    GIVES(PIPE(), "\xE9\nth\xE9\xA0\xBB\nIRM\xC3\x94\n", "é\nthé\u00A0»\nIRMÃ”\n");
    GIVES(PIPE(), "\xE9\nCÔTE\n5°\n東京\nРим\n", "é\nCÔTE\n5°\n東京\nРим\n");
    GIVES(STORED(), "Zoë\nZo\xEB\nth\xE9\n", "Zoë\nZoë\nthé\n");
}

// What stays invalid is refused by the readers.
static void other_text_is_not_taken_for_western(void **state) {
    (void)state;
    assert_null(KEEPS(STORED(), "z\xFFz\nZoë\n").encoding);
    assert_null(KEEPS(PIPE(), "Zoë\nz\xFFz\n").encoding);
    assert_null(KEEPS(PIPE(), "z\xFFz,Zoë\n").encoding);
    GIVES(PIPE(), "z\xFFz\nZoë\n", "zÿz\nZoë\n");
    assert_null(KEEPS(STORED(), "\xB9 1\n\xCC\xEE\xF1\xEA\xE2\xE0\n").encoding); // Windows-1251
    GIVES(PIPE(), "\xB9 1\n\xCC\xEE\xF1\xEA\xE2\xE0\n", "¹ 1\n\xCC\xEE\xF1\xEA\xE2\xE0\n");
    KEEPS(PIPE(), "Wroc\xB3ow\n");       // Windows-1250
    KEEPS(PIPE(), "M\x81ller\n");        // DOS
    KEEPS(PIPE(), "\x93\x8C\x8B\x9E\n"); // Shift JIS
}

static void the_option_names_the_encoding(void **state) {
    (void)state;
    assert_false(
        GIVES(STORED(.options.encoding = "cp1251"), "\xC4\xE0\n", "Да\n").encoding_guessed);
    GIVES(PIPE(.options.encoding = "shift_jis"), "\x93\x8C\x8B\x9E\n", "東京\n");
    GIVES(PIPE(.options.encoding = "cp1258"), "z\nz", "z\nz"); // it waits for an accent
    assert_null(KEEPS(STORED(.options.encoding = "utf-8"), "Zo\xEB\n").encoding);
    FAILS(PIPE(.options.encoding = "ascii"), "a\nZo\xEB\n", "a\nZo", "option encoding");
}

static void lone_returns_end_lines(void **state) {
    (void)state;
    assert_true(GIVES(PIPE(), "a\r\rb\r\nc\nd\r", "a\n\nb\nc\nd\n").lone_returns);
    assert_true(GIVES(STORED(), "5\" disk\rb\r", "5\" disk\nb\n").lone_returns);
    GIVES(STORED(), "\"a\nb\",c\r\"\n\n\",2\r", "\"a\nb\",c\n\"\n\n\",2\n");
    assert_false(GIVES(PIPE(), "a\r\nb\rc\r\n", "a\nb\rc\r\n").lone_returns);
    KEEPS(PIPE(), "a\nb\rc\n");
    KEEPS(PIPE(), "a,\"b\"\"\rc\"\n1,2\n");
    KEEPS(STORED(), "a\rb\nc\nd\n");
    GIVES(PIPE(), "a\r\r", "a\n\n");
    GIVES(PIPE(), "a\r\r\rb", "a\n\n\nb");
}

static void doubled_returns_end_one_line(void **state) {
    (void)state;
    GIVES(STORED(), "a\r\r\nb\r\r\n", "a\r\nb\r\n");
    assert_false(GIVES(PIPE(), "a\r\r\n\r\r\nb\r\r\n", "a\n\r\nb\r\n").lone_returns);
    GIVES(PIPE(), "a\r\r\n\"b\r\nc\r\rd\"\r\r", "a\n\"b\r\nc\r\rd\"\r\r");
    GIVES(PIPE(.stays_open = true), "a\r\r\nb\r\r\n", "a\nb\r\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_text_passes),
        cmocka_unit_test(only_some_files_need_a_decoder),
        cmocka_unit_test(a_cut_between_samples_is_no_evidence),
        cmocka_unit_test(a_whole_line_is_never_held_back),
        cmocka_unit_test(frames_follow_each_other),
        cmocka_unit_test(every_truncation_is_an_error),
        cmocka_unit_test(damage_is_an_error),
        cmocka_unit_test(a_large_archive_needs_little_memory),
        cmocka_unit_test(foreign_formats_are_named),
        cmocka_unit_test(a_bom_names_the_encoding),
        cmocka_unit_test(zeros_suggest_a_wide_encoding),
        cmocka_unit_test(western_text_is_guessed),
        cmocka_unit_test(other_text_is_not_taken_for_western),
        cmocka_unit_test(the_option_names_the_encoding),
        cmocka_unit_test(lone_returns_end_lines),
        cmocka_unit_test(doubled_returns_end_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
