#include "plan/memo.h"

#include "base/codec.h"

// Their places are stored.
static const wr_kind kinds[] = {WR_BOOLEAN,   WR_BIGINT, WR_DOUBLE,   WR_DECIMAL, WR_TEXT,
                                WR_TIMESTAMP, WR_DATE,   WR_INTERVAL, WR_JSON};

// ---- Writing

static void put_prints(wr_buffer *out, const wr_prints *prints) {
    wr_put_uint(out, prints->count);
    for (size_t i = 0; i < prints->count; i++) wr_put_word(out, prints->items[i]);
}

static void put_schema(wr_buffer *out, wr_schema schema) {
    wr_put_uint(out, schema.count);
    for (uint32_t i = 0; i < schema.count; i++) {
        const wr_field *field = &schema.fields[i];
        size_t kind = 0;
        while (kind + 1 < WR_COUNT(kinds) && kinds[kind] != field->type.kind) kind++;
        wr_put_bytes(out, field->name);
        wr_put_uint(out, kind);
        wr_put_uint(out, field->type.precision);
        wr_put_uint(out, field->type.scale);
    }
}

static void put_kinship(wr_buffer *out, const wr_kinship *kinship) {
    enum { READERS_MAX = 8 }; // every checkpoint repeats them
    const size_t count = WR_MIN(kinship->readers.count, READERS_MAX);
    wr_put_word(out, kinship->family);
    wr_put_word(out, kinship->form);
    wr_put_uint(out, count);
    for (size_t i = 0; i < count; i++) {
        wr_put_word(out, kinship->readers.items[i].path);
        wr_put_word(out, kinship->readers.items[i].name);
    }
}

bool wr_write_memo(wr_planner *p, const wr_memo *memo, wr_str *out) {
    wr_buffer bytes = wr_planner_buffer(p);
    const uint64_t digests[] = {memo->kind, memo->meaning, memo->inputs, memo->times,
                                memo->unarranged};
    for (size_t i = 0; i < WR_COUNT(digests); i++) wr_put_word(&bytes, digests[i]);
    wr_put_uint(&bytes, memo->born);
    wr_put_int(&bytes, memo->ttl_ticks);
    wr_put_bytes(&bytes, wr_str_of(memo->definition));
    wr_put_bytes(&bytes, wr_str_of(memo->holds));
    for (size_t i = 0; i < WR_LIST_COUNT; i++) put_prints(&bytes, &memo->lists[i]);
    wr_put_uint(&bytes, memo->starts.count);
    for (size_t i = 0; i < memo->starts.count; i++) {
        const wr_start *start = &memo->starts.items[i];
        wr_put_word(&bytes, start->source);
        wr_put_word(&bytes, start->watermark);
        wr_put_int(&bytes, start->largest);
        wr_put_int(&bytes, start->promised);
    }
    put_prints(&bytes, &memo->timed_columns);
    put_prints(&bytes, &memo->watermarks);
    put_schema(&bytes, memo->inferred);
    put_kinship(&bytes, &memo->kinship);
    out->size = bytes.size;
    return (out->data = wr_planner_keep(p, &bytes));
}

// ---- Reading. False means that memory ran out.

// It goes into messages, so only as much as is UTF-8 is kept.
static bool get_text(wr_planner *p, wr_cursor *in, const char **text) {
    const wr_str bytes = wr_get_bytes(in);
    *text = wr_arena_text(&p->arena, (wr_str){bytes.data, wr_utf8_valid_prefix(bytes)});
    return wr_planner_got(p, *text);
}

static bool get_prints(wr_planner *p, wr_cursor *in, wr_prints *prints) {
    for (size_t left = wr_get_count(in); left && !in->is_bad; left--) {
        const uint64_t print = wr_get_word(in);
        if (!WR_ADD(p, prints, print)) return false;
    }
    return true;
}

static bool get_starts(wr_planner *p, wr_cursor *in, wr_memo *memo) {
    for (size_t left = wr_get_count(in); left && !in->is_bad; left--) {
        wr_start start;
        start.source = wr_get_word(in);
        start.watermark = wr_get_word(in);
        start.largest = wr_get_int(in);
        start.promised = wr_get_int(in);
        if (!WR_ADD(p, &memo->starts, start)) return false;
    }
    return true;
}

static wr_type get_type(wr_cursor *in) {
    wr_type type = {.kind = kinds[wr_get_at_most(in, WR_COUNT(kinds) - 1)]};
    const bool is_decimal = type.kind == WR_DECIMAL;
    type.precision = (uint8_t)wr_get_at_most(in, is_decimal ? WR_DECIMAL_DIGITS_MAX : 0);
    type.scale = (uint8_t)wr_get_at_most(in, type.precision);
    wr_cursor_check(in, !is_decimal || type.precision);
    return type;
}

static bool get_schema(wr_planner *p, wr_cursor *in, wr_schema *schema) {
    WR_ARRAY(wr_field) fields = {0};
    for (size_t left = wr_get_count(in); left && !in->is_bad; left--) {
        wr_field field = {.name = wr_get_bytes(in)};
        wr_cursor_check(in, field.name.size && wr_utf8_valid_prefix(field.name) == field.name.size);
        field.type = get_type(in);
        if (!WR_ADD(p, &fields, field)) return false;
    }
    *schema = (wr_schema){fields.items, (uint32_t)fields.count};
    return true;
}

static bool get_kinship(wr_planner *p, wr_cursor *in, wr_kinship *kinship) {
    kinship->family = wr_get_word(in);
    kinship->form = wr_get_word(in);
    for (size_t left = wr_get_count(in); left && !in->is_bad; left--) {
        wr_reader_mark reader;
        reader.path = wr_get_word(in);
        reader.name = wr_get_word(in);
        if (!WR_ADD(p, &kinship->readers, reader)) return false;
    }
    return true;
}

static bool get_memo(wr_planner *p, wr_cursor *in, wr_memo *memo) {
    uint64_t *const digests[] = {&memo->kind, &memo->meaning, &memo->inputs, &memo->times,
                                 &memo->unarranged};
    for (size_t i = 0; i < WR_COUNT(digests); i++) *digests[i] = wr_get_word(in);
    memo->born = wr_get_uint(in);
    memo->ttl_ticks = wr_get_int(in);
    if (!get_text(p, in, &memo->definition) || !get_text(p, in, &memo->holds)) return false;
    for (size_t i = 0; i < WR_LIST_COUNT; i++) {
        if (!get_prints(p, in, &memo->lists[i])) return false;
    }
    if (!get_starts(p, in, memo) || !get_prints(p, in, &memo->timed_columns) ||
        !get_prints(p, in, &memo->watermarks))
        return false;
    wr_cursor_check(in, memo->timed_columns.count == memo->watermarks.count);
    return get_schema(p, in, &memo->inferred) && get_kinship(p, in, &memo->kinship);
}

static bool refuse_damage(wr_planner *p, const wr_saved_node *saved) {
    wr_error_set(p->err, WR_FAILED,
                 "the checkpoint is damaged: the definition of %s makes no sense",
                 wr_quote(wr_str_of(saved->name)).text);
    wr_error_hint(p->err, "Restore the state folder from a copy, or name another to start afresh.");
    return false;
}

bool wr_read_memos(wr_planner *p) {
    const wr_manifest *manifest = p->options->saved;
    if (!manifest) return true;
    if (!(p->memos = WR_MAKE(p, wr_memo, manifest->node_count))) return false;
    for (uint32_t i = 0; i < manifest->node_count; i++) {
        const wr_saved_node *saved = &manifest->nodes[i];
        wr_memo *memo = &p->memos[i];
        *memo = (wr_memo){.saved = saved, .definition = "", .holds = ""};
        if (saved->role == WR_SAVED_SOURCE || saved->role == WR_SAVED_STATEFUL) {
            wr_cursor in = wr_cursor_of(saved->definition);
            if (!get_memo(p, &in, memo)) return false;
            if (!wr_cursor_is_done(&in)) return refuse_damage(p, saved);
        }
        if (!wr_planner_index(p, &p->memos_by_id, saved->id) ||
            !wr_planner_index(p, &p->memos_by_family, memo->kinship.family) ||
            !wr_planner_index(p, &p->memos_by_meaning, memo->meaning))
            return false;
    }
    return true;
}

const wr_memo *wr_memo_of_source(const wr_planner *p, uint64_t origin, const char *name) {
    const wr_memo *found = NULL;
    WR_EACH_CANDIDATE(&p->memos_by_meaning, origin, at) {
        const wr_memo *memo = &p->memos[at];
        if (memo->meaning != origin || memo->saved->role != WR_SAVED_SOURCE) continue;
        if (wr_name_equal(wr_str_of(memo->saved->name), wr_str_of(name))) return memo;
        found = memo;
    }
    return found;
}
