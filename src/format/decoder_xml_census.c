// Finds the rows of XML whose `element` was not given: bare elements that follow each other, or
// else the one child that repeats in the root. Where that leaves doubt, it says what to name.
#include "base/hash.h"
#include "format/decoder_xml.h"

// Deep elements get only part of the room, so that one wide row cannot crowd out its siblings.
enum { KINDS_MAX = 512, DEEP_KINDS_MAX = 256 };

wr_status wr_xml_census_enter(wr_xml_census *census, const wr_xml_parser *parser, wr_str name,
                              bool has_attributes, const wr_xml_kind **out, wr_error *err) {
    const uint64_t hash = wr_hash_bytes(name);
    size_t at = 0;
    while (at < census->kinds.count &&
           (census->kinds.items[at].hash != hash || census->kinds.items[at].parent != census->open))
        at++;
    const bool is_new = at == census->kinds.count;
    *out = NULL;
    if (census->uncounted || (is_new && at >= (parser->depth > 1 ? DEEP_KINDS_MAX : KINDS_MAX))) {
        census->uncounted++;
        return WR_OK;
    }
    if (is_new) {
        wr_xml_kind kind = {.hash = hash, .parent = census->open, .depth = parser->depth};
        name.size =
            wr_utf8_valid_prefix((wr_str){name.data, WR_MIN(name.size, sizeof kind.name - 1)});
        memcpy(kind.name, name.data, name.size);
        if (!WR_ARRAY_PUSH(census->budget, &census->kinds, kind)) return wr_error_no_memory(err);
    }

    // Each declaration starts a new document, whose root is no repeat of the one before.
    wr_xml_kind *kind = &census->kinds.items[at];
    wr_xml_kind *parent = census->open ? &census->kinds.items[census->open - 1] : NULL;
    const uint64_t parent_count = parent ? parent->count : parser->declarations;
    if (parent) parent->has_parts = true;
    kind->repeats |= kind->count && kind->last_parent == parent_count;
    kind->has_parts |= has_attributes;
    kind->last_parent = parent_count;
    kind->count++;
    census->open = (uint32_t)at + 1;
    *out = kind;
    return WR_OK;
}

void wr_xml_census_leave(wr_xml_census *census) {
    if (census->uncounted) {
        census->uncounted--;
    } else {
        census->open = census->kinds.items[census->open - 1].parent;
    }
}

void wr_xml_census_free(wr_xml_census *census) {
    WR_ARRAY_FREE(census->budget, &census->kinds);
    *census = (wr_xml_census){.budget = census->budget};
}

static bool is_within(const wr_xml_census *census, const wr_xml_kind *kind,
                      const wr_xml_kind *ancestor) {
    while (kind != ancestor && kind->parent) kind = &census->kinds.items[kind->parent - 1];
    return kind == ancestor;
}

static const wr_xml_kind *leader_outside(const wr_xml_census *census, const wr_xml_kind *excluded) {
    const wr_xml_kind *best = NULL;
    for (size_t at = 0; at < census->kinds.count; at++) {
        const wr_xml_kind *kind = &census->kinds.items[at];
        if (!kind->repeats || is_within(census, kind, excluded)) continue;
        if (!best || kind->depth < best->depth ||
            (kind->depth == best->depth && kind->count > best->count))
            best = kind;
    }
    return best;
}

const wr_xml_kind *wr_xml_census_leader(const wr_xml_census *census) {
    return leader_outside(census, NULL);
}

wr_status wr_xml_rivals(const wr_reading *reading, const char *one, const char *other,
                        wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "the rows of %s could be its elements <%s> or <%s>",
                 wr_quote(wr_str_of(reading->name)).text, one, other);
    wr_error_hint(err, "Say which, with the option element = '%s' or element = '%s'.", one, other);
    return WR_BAD_ROW;
}

// The first kind at that depth after `previous`, or NULL.
static const wr_xml_kind *next_at_depth(const wr_xml_census *census, const wr_xml_kind *previous,
                                        uint32_t depth) {
    const wr_xml_kind *end = census->kinds.items + census->kinds.count;
    for (const wr_xml_kind *kind = previous + 1; kind < end; kind++) {
        if (kind->depth == depth) return kind;
    }
    return NULL;
}

// In one document where nothing repeats, a child with parts may be the only row of an export. A
// root with no children wraps an empty one, unless it is a bare element or has not ended yet.
static const wr_xml_kind *only_row(const wr_xml_census *census, const wr_xml_parser *parser,
                                   const wr_xml_kind **rival) {
    const wr_xml_kind *root = census->kinds.items, *row = root;
    size_t children = 0;
    for (const wr_xml_kind *child = root; (child = next_at_depth(census, child, 1)); children++) {
        if (child->has_parts) row = child;
    }
    if (children > 1 && row != root) *rival = root;
    return children || !parser->documents || (root->has_parts && !parser->declarations) ? row
                                                                                        : NULL;
}

wr_status wr_xml_census_choose(const wr_xml_census *census, const wr_xml_parser *parser,
                               const wr_xml_kind **out, wr_error *err) {
    *out = NULL;
    if (!census->kinds.count) return WR_OK;
    const wr_xml_kind *root = census->kinds.items, *leader = wr_xml_census_leader(census);
    const wr_xml_kind *rival = next_at_depth(census, root, 0);
    if (leader && leader->depth <= 1) {
        *out = leader;
        rival = leader_outside(census, leader);
    } else if (root->count > 1 || rival) {
        *out = root;
    } else if (leader) {
        *out = leader;
        rival = &census->kinds.items[leader->parent - 1];
    } else {
        *out = only_row(census, parser, &rival);
    }
    return rival ? wr_xml_rivals(parser->reading, (*out)->name, rival->name, err) : WR_OK;
}

// An export with no rows has nothing that repeats, nor a name much like theirs.
wr_status wr_xml_census_check_absence(const wr_xml_census *census, const wr_reading *reading,
                                      wr_error *err) {
    wr_suggestion suggestion = {.wanted = reading->options->element};
    for (size_t at = 1; at < census->kinds.count; at++)
        wr_suggestion_offer(&suggestion, wr_str_of(census->kinds.items[at].name));
    const wr_xml_kind *leader = wr_xml_census_leader(census);
    if (leader && !suggestion.best.size) suggestion.best = wr_str_of(leader->name);
    if (!suggestion.best.size) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "%s has no element %s", wr_quote(wr_str_of(reading->name)).text,
                 wr_quote(suggestion.wanted).text);
    (void)wr_error_suggest(err, &suggestion);
    return WR_BAD_ROW;
}
