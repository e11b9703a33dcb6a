#include "server/http_head.h"

#include <ctype.h>
#include <strings.h>

bool wr_http_is(wr_str text, const char *word) {
    return text.size == strlen(word) && (!text.size || !strncasecmp(text.data, word, text.size));
}

wr_str wr_http_cut(wr_str *text, char separator) {
    if (!text->size) return *text;
    const char *found = memchr(text->data, separator, text->size);
    const wr_str before = {text->data, found ? (size_t)(found - text->data) : text->size};
    const size_t taken = before.size + (found != NULL);
    *text = (wr_str){text->data + taken, text->size - taken};
    return before;
}

size_t wr_http_head_size(wr_str text, size_t searched) {
    for (size_t at = WR_MAX(searched, 1); at < text.size; at++) {
        if (text.data[at] != '\n') continue;
        if (text.data[at - 1] == '\n') return at + 1;
        if (at > 1 && text.data[at - 1] == '\r' && text.data[at - 2] == '\n') return at + 1;
    }
    return 0;
}

static int digit_value(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : 16;
}

// A number that is too large stays too large for any limit.
static bool read_number(wr_str text, int base, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        const int digit = digit_value(text.data[i]);
        if (digit >= base) return false;
        *number = WR_MIN(*number, UINT64_C(1) << 56) * (unsigned)base + (unsigned)digit;
    }
    return text.size > 0;
}

static bool has_control(wr_str text) {
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char c = (unsigned char)text.data[i];
        if ((c < ' ' && c != '\t') || c == 0x7F) return true;
    }
    return false;
}

bool wr_http_chunk_size(wr_str line, uint64_t *size) {
    if (has_control(line)) return false;
    wr_str digits = wr_http_cut(&line, ';');
    while (digits.size && isblank((unsigned char)digits.data[digits.size - 1])) digits.size--;
    return read_number(digits, 16, size);
}

bool wr_http_unescape(wr_str text, bool is_query, wr_buffer *out) {
    for (size_t i = 0; i < text.size; i++) {
        uint64_t code = (unsigned char)text.data[i];
        if (code == '%') {
            if (text.size - i < 3 || !read_number((wr_str){text.data + i + 1, 2}, 16, &code))
                return false;
            i += 2;
        } else if (code == '+' && is_query) {
            code = ' ';
        }
        if (!code) return false;
        wr_buffer_add_char(out, (char)code);
    }
    return true;
}

static bool is_token(wr_str text) {
    for (size_t i = 0; i < text.size; i++) {
        const char c = text.data[i];
        if (!isalnum((unsigned char)c) && (!c || !strchr("!#$%&'*+-.^_`|~", c))) return false;
    }
    return text.size > 0;
}

static wr_str cut_line(wr_str *text) {
    wr_str line = wr_http_cut(text, '\n');
    if (line.size && line.data[line.size - 1] == '\r') line.size--;
    return line;
}

static int refuse(int status, const char *phrase, const char **problem) {
    *problem = phrase;
    return status;
}

static int parse_request_line(wr_str line, wr_http_head *head, const char **problem) {
    const bool is_clean = !has_control(line);
    head->method = wr_http_cut(&line, ' ');
    head->query = wr_http_cut(&line, ' ');
    head->path = wr_http_cut(&head->query, '?');
    if (!is_clean || !is_token(head->method) || !wr_str_starts_with(head->path, WR_STR("/")) ||
        !wr_str_starts_with(line, WR_STR("HTTP/")))
        return refuse(400, "the first line is not METHOD /path HTTP/1.1", problem);
    head->closes = head->is_old = wr_str_equal(line, WR_STR("HTTP/1.0"));
    if (head->is_old || wr_str_equal(line, WR_STR("HTTP/1.1"))) return 0;
    return refuse(505, "only HTTP/1.1 and HTTP/1.0 are spoken here", problem);
}

static int settle_framing(wr_str length, wr_str coding, wr_http_head *head, const char **problem) {
    if (coding.data && (length.data || head->is_old))
        return refuse(400, "Transfer-Encoding cannot go with Content-Length or HTTP/1.0", problem);
    head->is_chunked = coding.data != NULL;
    if (coding.data && !wr_http_is(coding, "chunked"))
        return refuse(501, "the only Transfer-Encoding is chunked", problem);
    if (length.data && !read_number(length, 10, &head->length))
        return refuse(400, "Content-Length is not a number", problem);
    return head->host.data || head->is_old ? 0 : refuse(400, "there is no Host header", problem);
}

int wr_http_head_parse(wr_str text, wr_http_head *head, const char **problem) {
    *head = (wr_http_head){0};
    const int status = parse_request_line(cut_line(&text), head, problem);
    if (status) return status;

    wr_str length = {0}, coding = {0};
    const struct {
        const char *name;
        wr_str *value;
    } known[] = {
        {"Host", &head->host},
        {"Origin", &head->origin},
        {"Referer", &head->referer},
        {"Sec-Fetch-Site", &head->fetch_site},
        {"Authorization", &head->authorization},
        {"Content-Type", &head->content_type},
        {"Content-Encoding", &head->content_encoding},
        {"Content-Length", &length},
        {"Transfer-Encoding", &coding},
        {"Expect", &head->expect},
        {"Idempotency-Key", &head->idempotency_key},
    };
    for (wr_str line = cut_line(&text); line.size; line = cut_line(&text)) {
        const bool is_clean = !has_control(line) && memchr(line.data, ':', line.size);
        const wr_str name = wr_http_cut(&line, ':');
        if (!is_clean || !is_token(name))
            return refuse(400, "a header is not NAME: VALUE", problem);
        for (size_t i = 0; i < WR_COUNT(known); i++) {
            if (!wr_http_is(name, known[i].name)) continue;
            if (known[i].value->data) return refuse(400, "a header is given twice", problem);
            *known[i].value = wr_str_trim(line);
        }
        while (line.size && wr_http_is(name, "Connection"))
            head->closes |= wr_http_is(wr_str_trim(wr_http_cut(&line, ',')), "close");
    }
    return settle_framing(length, coding, head, problem);
}
