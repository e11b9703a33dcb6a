#include "hub/origin.h"

#include "base/codec.h"

void wr_origin_put_commit(wr_buffer *out, uint64_t commit) {
    wr_put_uint(out, commit);
}

void wr_origin_put(wr_buffer *out, const wr_starting_point *point) {
    wr_put_uint(out, point->log);
    wr_put_uint(out, point->place);
    wr_put_uint(out, point->missed.rows);
    wr_put_int(out, point->missed.arrival_us);
    wr_put_int(out, point->missed.time);
}

uint64_t wr_origin_commit(wr_str origin) {
    wr_cursor in = wr_cursor_of(origin);
    return wr_get_uint(&in);
}

bool wr_origin_find(wr_str origin, uint64_t log, wr_starting_point *out) {
    wr_cursor in = wr_cursor_of(origin);
    (void)wr_get_uint(&in);
    while (wr_cursor_left(&in)) {
        out->log = wr_get_uint(&in);
        out->place = wr_get_at_most(&in, INT64_MAX);
        out->missed.rows = wr_get_at_most(&in, INT64_MAX);
        out->missed.arrival_us = wr_get_int(&in);
        out->missed.time = wr_get_int(&in);
        if (!in.is_bad && out->log == log) return true;
    }
    return false;
}
