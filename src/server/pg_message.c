#include "server/pg_message.h"

wr_str wr_pg_get_string(wr_cursor *in) {
    const size_t left = wr_cursor_left(in);
    const char *start = in->at, *end = left ? memchr(start, 0, left) : NULL;
    if (!wr_cursor_check(in, end != NULL)) return WR_STR("");
    in->at = end + 1;
    return (wr_str){start, (size_t)(end - start)};
}

wr_str wr_pg_get_value(wr_cursor *in) {
    const uint64_t size = wr_pg_get(in, 4);
    return size == UINT32_MAX ? (wr_str){NULL, 0} : wr_get_span(in, size);
}

wr_status wr_pg_check_text(wr_str text, wr_error *err) {
    size_t valid = wr_utf8_valid_prefix(text);
    if (valid) valid = strnlen(text.data, valid);
    if (valid == text.size) return WR_OK;
    return WR_FAIL_AS(err, WR_BAD_ROW, "22021", "invalid byte 0x%02x for the encoding UTF8",
                      (uint8_t)text.data[valid]);
}

wr_status wr_pg_parse_startup(wr_str body, wr_pg_startup *out, wr_error *err) {
    wr_cursor in = wr_cursor_of(body);
    *out = (wr_pg_startup){.code = (uint32_t)wr_pg_get(&in, 4)};
    if (out->code == WR_PG_CANCEL_REQUEST) {
        out->id = (uint32_t)wr_pg_get(&in, 4);
        out->secret = (uint32_t)wr_pg_get(&in, 4);
    } else if (out->code >> 16 == WR_PG_VERSION >> 16) {
        out->settings = in;
        for (wr_str name; (name = wr_pg_get_string(&in)).size;) {
            WR_TRY(wr_pg_check_text(name, err));
            WR_TRY(wr_pg_check_text(wr_pg_get_string(&in), err));
        }
    } else if (out->code != WR_PG_SSL_REQUEST && out->code != WR_PG_GSS_REQUEST) {
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000",
                          "protocol %u.%u is not supported: Weir speaks PostgreSQL's 3.0",
                          out->code >> 16, out->code & 0xFFFF);
    }
    return wr_cursor_is_done(&in) ? WR_OK : WR_PG_VIOLATION(err, "malformed start-up message");
}

static const char *message_name(char type) {
    switch (type) {
    case 'B': return "Bind";
    case 'C': return "Close";
    case 'D': return "Describe";
    case 'E': return "Execute";
    case 'F': return "FunctionCall";
    case 'H': return "Flush";
    case 'P': return "Parse";
    case 'Q': return "Query";
    case 'S': return "Sync";
    case 'X': return "Terminate";
    case 'c': return "CopyDone";
    case 'd': return "CopyData";
    case 'f': return "CopyFail";
    case 'p': return "SASLResponse";
    default: return NULL;
    }
}

bool wr_pg_is_message_type(char type) {
    return message_name(type) != NULL;
}

static wr_pg_formats get_formats(wr_cursor *in) {
    const uint32_t count = (uint32_t)wr_pg_get(in, 2);
    const wr_pg_formats formats = {in->at, count};
    for (uint32_t at = 0; at < count && wr_cursor_check(in, wr_pg_get(in, 2) <= 1);) at++;
    return formats;
}

static void get_bind(wr_cursor *in, wr_pg_message *out) {
    out->name = wr_pg_get_string(in);
    out->statement = wr_pg_get_string(in);
    out->item_formats = get_formats(in);
    out->count = (uint32_t)wr_pg_get(in, 2);
    wr_cursor_check(in, out->item_formats.count <= 1 || out->item_formats.count == out->count);
    out->items = *in;
    for (uint32_t at = 0; at < out->count && !in->is_bad; at++) wr_pg_get_value(in);
    out->result_formats = get_formats(in);
}

wr_status wr_pg_parse_message(char type, wr_str body, wr_pg_message *out, wr_error *err) {
    *out = (wr_pg_message){.type = type};
    if (!message_name(type)) return WR_PG_VIOLATION(err, "unknown message type %d", (uint8_t)type);
    wr_cursor in = wr_cursor_of(body);
    switch (type) {
    case 'Q':
    case 'f': out->text = wr_pg_get_string(&in); break;
    case 'P':
        out->name = wr_pg_get_string(&in);
        out->text = wr_pg_get_string(&in);
        out->count = (uint32_t)wr_pg_get(&in, 2);
        out->items = wr_cursor_of(wr_get_span(&in, 4 * (uint64_t)out->count));
        break;
    case 'B': get_bind(&in, out); break;
    case 'C':
    case 'D':
        out->target = (char)wr_pg_get(&in, 1);
        wr_cursor_check(&in, out->target == 'S' || out->target == 'P');
        out->name = wr_pg_get_string(&in);
        break;
    case 'E':
        out->name = wr_pg_get_string(&in);
        out->count = (uint32_t)wr_pg_get(&in, 4);
        if (out->count > INT32_MAX) out->count = 0;
        break;
    case 'F':
    case 'd':
    case 'p': out->text = wr_get_span(&in, body.size); return WR_OK;
    default: break;
    }
    if (!wr_cursor_is_done(&in))
        return WR_PG_VIOLATION(err, "malformed %s message", message_name(type));
    return wr_pg_check_text(out->text, err);
}
