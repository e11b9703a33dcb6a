// Syslog, as files hold it and as it is sent:
//
//   [<PRI>]Mar  1 12:00:00 HOST APP[PID]: MESSAGE                  RFC 3164, or with an ISO time
//   <PRI>1 TIME HOST APP PID MSGID STRUCTURED_DATA [MESSAGE]       RFC 5424
#include "format/pattern_steps.h"

enum { TS, HOST, APP, PID, MESSAGE, FACILITY, SEVERITY, MSGID, STRUCTURED_DATA, CELL_COUNT };

static bool split_priority(wr_str *rest, wr_str *cells) {
    static const char *const facilities[] = {
        "kern",   "user",   "mail",     "daemon", "auth",   "syslog", "lpr",    "news",
        "uucp",   "cron",   "authpriv", "ftp",    "ntp",    "audit",  "alert",  "clock",
        "local0", "local1", "local2",   "local3", "local4", "local5", "local6", "local7"};
    static const char *const severities[] = {"emerg",   "alert",  "crit", "err",
                                             "warning", "notice", "info", "debug"};
    int64_t priority;
    if (!wr_parse_bigint(wr_take_digits(rest), &priority) || !wr_take_char(rest, '>') ||
        priority >= (int64_t)(WR_COUNT(facilities) * WR_COUNT(severities)))
        return false;
    cells[FACILITY] = wr_str_of(facilities[priority / 8]);
    cells[SEVERITY] = wr_str_of(severities[priority % 8]);
    return true;
}

// In `shape`, 9 stands for a digit, _ for a digit or a space, and a for a letter.
static bool starts_like(wr_str text, wr_str shape) {
    if (text.size < shape.size) return false;
    for (size_t at = 0; at < shape.size; at++) {
        const char c = text.data[at], wanted = shape.data[at];
        const bool fits = wanted == '9'   ? wr_is_digit(c)
                          : wanted == '_' ? wr_is_digit(c) || c == ' '
                          : wanted == 'a' ? (uint8_t)((c | 0x20) - 'a') < 26
                                          : c == wanted;
        if (!fits) return false;
    }
    return true;
}

// Whatever is joined to the seconds, such as a fraction or an offset, is part of the time.
static bool split_time(wr_str *rest, wr_str *cells) {
    static const wr_str shapes[] = {WR_STR("aaa _9 99:99:99"), WR_STR("9999-99-99T99:99:99"),
                                    WR_STR("aaa 9 99:99:99")};
    for (size_t at = 0; at < WR_COUNT(shapes); at++) {
        if (!starts_like(*rest, shapes[at])) continue;
        cells[TS] = wr_take(rest, shapes[at].size);
        cells[TS].size += wr_take_until(rest, ' ').size;
        return true;
    }
    return false;
}

static bool take_structured_data(wr_str *rest) {
    while (wr_take_char(rest, '[')) {
        for (wr_str value; !wr_take_char(rest, ']');) {
            if (!rest->size) return false;
            if (!wr_take_quoted(rest, &value)) (void)wr_take(rest, 1);
        }
    }
    return true;
}

static bool split_rfc5424(wr_str rest, wr_str *cells) {
    static const int words[] = {HOST, APP, PID, MSGID};
    if (wr_take_char(&rest, '-') ? !wr_take_char(&rest, ' ') : !split_time(&rest, cells))
        return false;
    for (size_t at = 0; at < WR_COUNT(words); at++)
        cells[words[at]] = wr_unless_dash(wr_take_until(&rest, ' '));
    if (!wr_take_char(&rest, '-')) {
        const char *start = rest.data;
        if (!take_structured_data(&rest) || rest.data == start) return false;
        cells[STRUCTURED_DATA] = (wr_str){start, (size_t)(rest.data - start)};
    }
    if (!wr_take_char(&rest, ' ')) return !rest.size;
    if (starts_like(rest, WR_STR("\xEF\xBB\xBF"))) (void)wr_take(&rest, 3);
    cells[MESSAGE] = rest;
    return true;
}

// Takes "sshd[42]: " or "kernel: ", if that comes next.
static bool split_tag(wr_str *rest, wr_str *cells) {
    wr_str after = *rest, tag = wr_take_until(&after, ' ');
    if (tag.size < 2 || tag.data[--tag.size] != ':' || tag.data[tag.size - 1] == ':') return false;
    const char *bracket = tag.data[tag.size - 1] == ']' ? memrchr(tag.data, '[', tag.size) : NULL;
    cells[APP] = wr_take(&tag, bracket ? (size_t)(bracket - tag.data) : tag.size);
    if (tag.size > 2) cells[PID] = (wr_str){tag.data + 1, tag.size - 2};
    *rest = after;
    return true;
}

static bool split(wr_str rest, wr_str *cells) {
    if (wr_take_char(&rest, '<')) {
        if (!split_priority(&rest, cells)) return false;
        if (wr_take_char(&rest, '1')) return wr_take_char(&rest, ' ') && split_rfc5424(rest, cells);
    }
    if (!split_time(&rest, cells)) return false;
    if (!split_tag(&rest, cells)) { // a local sender names no host
        cells[HOST] = wr_take_until(&rest, ' ');
        if (!cells[HOST].size) return false;
        (void)split_tag(&rest, cells);
    }
    cells[MESSAGE] = rest;
    return true;
}

// Many programs write "TIME INFO main: started", where the level stands as a host would.
bool wr_syslog_is_evident(wr_str line, const wr_str *cells) {
    static const char *const levels[] = {"trace", "debug",   "info",  "notice",  "warn",
                                         "error", "warning", "fatal", "critical"};
    if (line.data[0] == '<') return true;
    const wr_str host = cells[HOST];
    if (!host.size || host.data[0] == '[' || !cells[APP].data) return false;
    for (size_t at = 0; at < WR_COUNT(levels); at++) {
        if (wr_is_word(host, levels[at])) return false;
    }
    return true;
}

// A time with no year is text, and RFC 5424 allows any word for a process.
static const wr_field fields[CELL_COUNT] = {
    [TS] = {WR_STR("ts"), {.kind = WR_NULL}},
    [HOST] = {WR_STR("host"), {.kind = WR_TEXT}},
    [APP] = {WR_STR("app"), {.kind = WR_TEXT}},
    [PID] = {WR_STR("pid"), {.kind = WR_NULL}},
    [MESSAGE] = {WR_STR("message"), {.kind = WR_TEXT}},
    [FACILITY] = {WR_STR("facility"), {.kind = WR_TEXT}},
    [SEVERITY] = {WR_STR("severity"), {.kind = WR_TEXT}},
    [MSGID] = {WR_STR("msgid"), {.kind = WR_TEXT}},
    [STRUCTURED_DATA] = {WR_STR("structured_data"), {.kind = WR_TEXT}},
};

const wr_pattern wr_syslog_pattern = {
    .title = "syslog", .fields = {fields, CELL_COUNT}, .split = split};
