// The access log of nginx and Apache, in the combined or the common format:
//
//   [VHOST] IP IDENT USER [TIME] "REQUEST" STATUS BYTES ["REFERER" "USER_AGENT"] [EXTRA]
#include "format/pattern_steps.h"

enum {
    TS,
    IP,
    USER,
    METHOD,
    PATH,
    QUERY,
    PROTOCOL,
    STATUS,
    BYTES,
    REFERER,
    USER_AGENT,
    REQUEST,
    VHOST,
    IDENT,
    EXTRA,
    CELL_COUNT,
};

// Behind a proxy, the address may be a list: "192.0.2.1, 192.0.2.2".
static wr_str take_addresses(wr_str *rest) {
    wr_str all = wr_take_until(rest, ' ');
    while (all.size && all.data[all.size - 1] == ',' && rest->size)
        all.size += 1 + wr_take_until(rest, ' ').size;
    return all;
}

// A user's name may have spaces in it. The identity is as good as always a dash.
static bool split_client(wr_str rest, wr_str *cells) {
    wr_str address = take_addresses(&rest);
    if (WR_LIKELY(wr_str_equal(rest, WR_STR("- -")))) {
        cells[IP] = wr_unless_dash(address);
        return address.size;
    }
    wr_str ident = take_addresses(&rest);
    if (!wr_is_dash(ident) && memchr(rest.data, ' ', rest.size)) {
        cells[VHOST] = address;
        address = ident;
        if (!wr_is_dash(ident = wr_take_until(&rest, ' '))) return false;
    }
    cells[IP] = wr_unless_dash(address);
    cells[IDENT] = wr_unless_dash(ident);
    cells[USER] =
        wr_str_equal(rest, WR_STR("\"\"")) ? (wr_str){rest.data, 0} : wr_unless_dash(rest);
    return address.size && ident.size && rest.size;
}

// Anyone can send anything, so a request that is not "METHOD TARGET [PROTOCOL]" stays whole.
static void split_request(wr_str rest, wr_str *cells) {
    const size_t protocol_size = sizeof "HTTP/1.1" - 1;
    size_t capitals = 0;
    while (capitals < rest.size &&
           ((uint8_t)(rest.data[capitals] - 'A') < 26 || (capitals && rest.data[capitals] == '-')))
        capitals++;
    const wr_str method = wr_take(&rest, capitals);
    if (!method.size || !wr_take_char(&rest, ' ') || !rest.size) return;
    size_t last_word = rest.size;
    while (last_word && rest.size - last_word <= protocol_size && rest.data[last_word - 1] != ' ')
        last_word--;
    if (last_word > 1 && rest.size - last_word > 5 && rest.data[last_word - 1] == ' ' &&
        !memcmp(rest.data + last_word, "HTTP/", 5)) {
        cells[PROTOCOL] = (wr_str){rest.data + last_word, rest.size - last_word};
        rest.size = last_word - 1;
    } else if (rest.data[0] != '/' || memchr(rest.data, ' ', rest.size)) {
        return;
    }
    const size_t target_size = rest.size;
    cells[METHOD] = method;
    cells[PATH] = wr_take_until(&rest, '?');
    if (cells[PATH].size < target_size) cells[QUERY] = rest;
}

static bool split_outcome(wr_str *rest, wr_str *cells) {
    if (!wr_take_char(rest, '-') && (cells[STATUS] = wr_take_digits(rest)).size != 3) return false;
    if (wr_str_equal(cells[STATUS], WR_STR("000"))) cells[STATUS] = (wr_str){"0", 1};
    return wr_take_char(rest, ' ') &&
           (wr_take_char(rest, '-') || (cells[BYTES] = wr_take_digits(rest)).size) &&
           (!rest->size || wr_take_char(rest, ' '));
}

// A quote that is never closed shows a line that was cut off.
static bool split_tail(wr_str rest, wr_str *cells) {
    wr_str after = rest, referer, agent;
    if (rest.size && rest.data[0] == '"') {
        if (!wr_take_quoted(&after, &referer)) return false;
        if (wr_take_char(&after, ' ') && after.size && after.data[0] == '"') {
            if (!wr_take_quoted(&after, &agent) || (after.size && after.data[0] != ' '))
                return false;
            cells[REFERER] = wr_unless_dash(referer);
            cells[USER_AGENT] = wr_unless_dash(agent);
            rest = after;
        }
    }
    if (rest.size && (rest = wr_str_trim(rest)).size) cells[EXTRA] = rest;
    return true;
}

static bool split(wr_str rest, wr_str *cells) {
    wr_str client = wr_take_until(&rest, '['), request;
    while (rest.size && (!client.size || client.data[client.size - 1] != ' ')) // as in [::1]:80
        client.size += 1 + wr_take_until(&rest, '[').size;
    cells[TS] = wr_take_until(&rest, ']');
    if (!cells[TS].size || !wr_is_digit(cells[TS].data[0]) || !wr_take_char(&rest, ' ') ||
        !wr_take_quoted(&rest, &request) || !wr_take_char(&rest, ' '))
        return false;
    cells[REQUEST] = wr_unless_dash(request);
    split_request(request, cells);
    client.size--;
    return split_client(client, cells) && split_outcome(&rest, cells) && split_tail(rest, cells);
}

static int hex_digit(char c) {
    return wr_is_digit(c) ? c - '0' : (uint8_t)((c | 0x20) - 'a') < 6 ? (c | 0x20) - 'a' + 10 : -1;
}

wr_str wr_access_log_unescape(wr_str cell, char *out) {
    size_t size = 0;
    for (wr_str rest = cell; rest.size;) {
        char c = wr_take(&rest, 1).data[0];
        if (c == '\\' && rest.size && (rest.data[0] == '"' || rest.data[0] == '\\')) {
            c = wr_take(&rest, 1).data[0];
        } else if (c == '\\') {
            if (rest.size < 3 || rest.data[0] != 'x') return cell;
            const char *digits = wr_take(&rest, 3).data + 1;
            const int high = hex_digit(digits[0]), low = hex_digit(digits[1]);
            if (high < 2 || low < 0) return cell;
            c = (char)(high * 16 + low);
        }
        out[size++] = c;
    }
    const wr_str text = {out, size};
    return wr_utf8_valid_prefix(text) == size ? text : cell;
}

static const wr_field fields[CELL_COUNT] = {
    [TS] = {WR_STR("ts"), {.kind = WR_TIMESTAMP}},
    [IP] = {WR_STR("ip"), {.kind = WR_TEXT}},
    [USER] = {WR_STR("user"), {.kind = WR_TEXT}},
    [METHOD] = {WR_STR("method"), {.kind = WR_TEXT}},
    [PATH] = {WR_STR("path"), {.kind = WR_TEXT}},
    [QUERY] = {WR_STR("query"), {.kind = WR_TEXT}},
    [PROTOCOL] = {WR_STR("protocol"), {.kind = WR_TEXT}},
    [STATUS] = {WR_STR("status"), {.kind = WR_BIGINT}},
    [BYTES] = {WR_STR("bytes"), {.kind = WR_BIGINT}},
    [REFERER] = {WR_STR("referer"), {.kind = WR_TEXT}},
    [USER_AGENT] = {WR_STR("user_agent"), {.kind = WR_TEXT}},
    [REQUEST] = {WR_STR("request"), {.kind = WR_TEXT}},
    [VHOST] = {WR_STR("vhost"), {.kind = WR_TEXT}},
    [IDENT] = {WR_STR("ident"), {.kind = WR_TEXT}},
    [EXTRA] = {WR_STR("extra"), {.kind = WR_TEXT}},
};

const wr_pattern wr_access_log_pattern = {.title = "the access log of nginx and Apache",
                                          .fields = {fields, CELL_COUNT},
                                          .split = split,
                                          .has_escapes = true};
