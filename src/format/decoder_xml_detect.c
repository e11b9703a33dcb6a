// Knows XML by its first tag, which must be told from a header such as <DATE>,<OPEN>,<CLOSE> and
// from the <34> that starts a syslog message.
#include "format/decoder_xml.h"
#include "json/scan.h"

static bool starts_name(char byte) {
    return (uint8_t)byte >= 0x80 || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

wr_choice wr_xml_by_options(const wr_format_options *options) {
    if (options->format == WR_FORMAT_XML) return WR_YES;
    return options->format == WR_FORMAT_UNKNOWN && !options->delimiter ? WR_DETECT : WR_NO;
}

wr_choice wr_xml_by_content(wr_str text) {
    while (text.size && wr_json_is_space(text.data[0])) text = wr_str_after(text, 1);
    if (text.size && text.data[0] != '<') return WR_NO;
    if (text.size < 2) return WR_DETECT;
    if (text.data[1] == '?' || text.data[1] == '!') return WR_YES;
    if (!starts_name(text.data[1])) return WR_NO;
    for (size_t at = 2; at < text.size; at++) {
        const char byte = text.data[at];
        if (at == WR_OPENING_MAX || byte == '@') return WR_NO;
        if (text.data[at - 1] == '>') return byte && strchr(",;|\t", byte) ? WR_NO : WR_YES;
        if (byte == '=' || byte == '\n' || (byte == '>' && text.data[at - 1] == '/')) return WR_YES;
    }
    return WR_DETECT;
}
