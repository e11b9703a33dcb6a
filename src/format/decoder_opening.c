// What an input's first bytes say: that it is not text at all, or which encoding it has. A BOM
// counts first, then the `encoding` option, then zeros that suggest UTF-16 or UTF-32, and last
// an XML declaration.
#include "data/parse.h"
#include "format/decoder_parts.h"

#include <stdio.h>

static wr_status refuse(const wr_reading *reading, const char *what, const char *hint,
                        wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "%s is %s, which Weir does not read",
                 wr_quote(wr_str_of(reading->name)).text, what);
    wr_error_hint(err, "%s", hint);
    return WR_BAD_ROW;
}

static wr_status check_signature(const wr_reading *reading, wr_str bytes, wr_error *err) {
    static const char export[] = "Export its rows as CSV or JSON Lines.";
    const struct {
        size_t offset;
        wr_str signature;
        const char *what, *hint;
    } kinds[] = {
        {0, WR_STR("PK\x03\x04"), "a ZIP archive or a spreadsheet such as .xlsx",
         "Save a spreadsheet as CSV. Unpack an archive, or pipe it in with: unzip -p FILE"},
        {0, WR_STR("\xD0\xCF\x11\xE0"), "an old Office file such as .xls", "Save it as CSV."},
        {4, WR_STR("1AY&SY"), "compressed with bzip2", "Pipe it through: bzip2 -dc"},
        {0, WR_STR("\xFD\x37zXZ"), "compressed with xz", "Pipe it through: xz -dc"},
        {0, WR_STR("\x04\x22\x4D\x18"), "compressed with lz4", "Pipe it through: lz4 -dc"},
        {0, WR_STR("\x1F\x9D"), "packed with compress", "Pipe it through: gzip -dc"},
        {0, WR_STR("\x1F\x8B"), "an archive within an archive", "Unpack the outer one first."},
        {0, WR_STR("\x28\xB5\x2F\xFD"), "an archive within an archive",
         "Unpack the outer one first."},
        {0, WR_STR("7z\xBC\xAF"), "a 7-Zip archive",
         "Unpack it, or pipe it in with: 7z e -so FILE"},
        {257, WR_STR("ustar\0"), "a tar archive", "Unpack it, or pipe it in with: tar -xOf FILE"},
        {257, WR_STR("ustar  \0"), "a tar archive", "Unpack it, or pipe it in with: tar -xOf FILE"},
        {0, WR_STR("PAR1\x15"), "Parquet", export},
        {0, WR_STR("ARROW1\0"), "an Arrow file", export},
        {0, WR_STR("Obj\x01"), "Avro", export},
        {0, WR_STR("SQLite format 3\0"), "an SQLite database", export},
        {0, WR_STR("%PDF-"), "a PDF document", export},
    };
    for (size_t at = 0; at < WR_COUNT(kinds); at++) {
        if (bytes.size > kinds[at].offset &&
            wr_str_starts_with(wr_str_after(bytes, kinds[at].offset), kinds[at].signature))
            return refuse(reading, kinds[at].what, kinds[at].hint, err);
    }
    return WR_OK;
}

static bool is_control(uint32_t code) {
    return code < ' ' && code != '\t' && code != '\n' && code != '\r';
}

// Text may hold a stray zero, or be separated by a control character, but not both in plenty.
static bool is_binary(wr_str bytes) {
    size_t controls = 0;
    for (size_t at = 0; at < bytes.size; at++) controls += is_control((uint8_t)bytes.data[at]);
    return controls >= 4 && controls * 16 >= bytes.size && memchr(bytes.data, '\0', bytes.size);
}

typedef struct {
    const char *name, *family;
    const char *bom;
    size_t unit_size;
    bool big_endian;
} wide_encoding;

// The BOM of UTF-32LE starts with that of UTF-16LE.
static const wide_encoding wide_encodings[] = {
    {"UTF-32LE", "utf-32", "\xFF\xFE\0\0", 4, false},
    {"UTF-32BE", "utf-32", "\0\0\xFE\xFF", 4, true},
    {"UTF-16LE", "utf-16", "\xFF\xFE", 2, false},
    {"UTF-16BE", "utf-16", "\xFE\xFF", 2, true},
};

// In any language a table has separators, digits and line ends, which are ASCII. A line feed that
// is only a part of a unit speaks for narrow text.
static bool reads_as(const wide_encoding *encoding, wr_str bytes) {
    const size_t width = encoding->unit_size, units = bytes.size / width;
    size_t ascii = 0, narrow_feeds = 0;
    for (const char *unit = bytes.data; unit < bytes.data + units * width; unit += width) {
        uint32_t code = 0;
        for (size_t at = 0; at < width; at++)
            code = code << 8 | (uint8_t)unit[encoding->big_endian ? at : width - 1 - at];
        if (is_control(code) || code > 0x10FFFF) return false;
        ascii += code < 0x80;
        narrow_feeds += code != '\n' && memchr(unit, '\n', width);
    }
    return ascii >= (units == 1 ? 1 : 2) && ascii * 8 >= units && ascii > narrow_feeds * 2;
}

static wr_str declared_encoding(wr_str bytes) {
    const wr_str keyword = WR_STR("encoding");
    bytes = wr_str_trim(bytes);
    const char *end =
        wr_str_starts_with(bytes, WR_STR("<?xml")) ? memchr(bytes.data, '>', bytes.size) : NULL;
    const char *at =
        end ? memmem(bytes.data, (size_t)(end - bytes.data), keyword.data, keyword.size) : NULL;
    if (!at) return WR_STR("");
    while (at < end && *at != '"' && *at != '\'') at++;
    const char *close = at < end ? memchr(at + 1, *at, (size_t)(end - at - 1)) : NULL;
    return close ? (wr_str){at + 1, (size_t)(close - at - 1)} : WR_STR("");
}

static bool find_bom(wr_str bytes, wr_opening *out) {
    if (wr_str_starts_with(bytes, WR_UTF8_BOM)) {
        *out = (wr_opening){.encoding = "UTF-8", .bom_size = WR_UTF8_BOM.size};
        return true;
    }
    for (size_t at = 0; at < WR_COUNT(wide_encodings); at++) {
        const wide_encoding *wide = &wide_encodings[at];
        if (!wr_str_starts_with(bytes, (wr_str){wide->bom, wide->unit_size})) continue;
        out->encoding = wide->name;
        out->bom_size = wide->unit_size;
        return true;
    }
    return false;
}

// An option such as 'utf-16' leaves the byte order open.
static bool find_wide(wr_str bytes, const char *option, wr_opening *out) {
    for (size_t at = 0; at < WR_COUNT(wide_encodings); at++) {
        const wide_encoding *wide = &wide_encodings[at];
        if ((option && !wr_is_word(wr_str_of(option), wide->family)) || !reads_as(wide, bytes))
            continue;
        out->encoding = wide->name;
        out->is_guess = !option;
        return true;
    }
    return false;
}

wr_status wr_opening_read(const wr_reading *reading, wr_str bytes, wr_opening *out, wr_error *err) {
    const char *option = reading->options->encoding;
    *out = (wr_opening){.encoding = option};
    bytes = bytes.size ? (wr_str){bytes.data, WR_MIN(bytes.size, WR_OPENING_MAX)} : WR_STR("");
    WR_TRY(check_signature(reading, bytes, err));
    if (find_bom(bytes, out) || find_wide(bytes, option, out) || option) return WR_OK;
    if (is_binary(bytes)) {
        return refuse(reading, "binary data",
                      "Export its rows as CSV or JSON Lines. If it is text, set encoding, as in "
                      "encoding = 'utf-8'.",
                      err);
    }
    // A declaration that could be read as ASCII is not in UTF-16, though .NET's often say so.
    const wr_str declared = declared_encoding(bytes);
    if (wr_is_word(declared, "utf-16")) return WR_OK;
    (void)snprintf(out->declared, sizeof out->declared, "%.*s", (int)declared.size, declared.data);
    return WR_OK;
}

// The first line. JSON and XML need have no lines, so for them it is the first object or tag.
size_t wr_opening_size(wr_str bytes) {
    const bool declaration = wr_str_starts_with(bytes, WR_STR("<?xml"));
    for (size_t at = 0; at < WR_MIN(bytes.size, WR_OPENING_MAX); at++) {
        const char first = bytes.data[0], byte = bytes.data[at];
        if (((byte == '\n' || byte == '\r') && !declaration) || (first == '<' && byte == '>') ||
            ((first == '{' || first == '[') && byte == '}'))
            return at + 1;
    }
    return bytes.size < WR_OPENING_MAX ? 0 : WR_OPENING_MAX;
}
