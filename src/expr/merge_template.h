// What merge_agg is told about each path of its documents: see docs/merging.md.
#ifndef WR_MERGE_TEMPLATE_H
#define WR_MERGE_TEMPLATE_H

#include "expr/expr.h"

typedef enum {
    WR_RULE_NONE, // arrays unite, and other values must be equal
    WR_RULE_EQUAL,
    WR_RULE_FIRST,
    WR_RULE_LAST,
    WR_RULE_MIN,
    WR_RULE_MAX,
    WR_RULE_SUM,
    WR_RULE_COLLECT,
    WR_RULE_UNION,
} wr_merge_rule;

typedef struct wr_merge_template wr_merge_template;

typedef struct {
    wr_str name; // as canonical JSON
    const wr_merge_template *template;
} wr_merge_member;

struct wr_merge_template {
    wr_merge_rule rule;
    bool is_whole;       // the rule takes objects too, which otherwise merge by member
    bool expects_object; // it says how members merge
    bool names_text;     // one of them is #text

    WR_ARRAY(wr_str) keys;             // names, unquoted; if there are any, the path holds an array
    WR_ARRAY(wr_merge_member) members; // by name
    const wr_merge_template *others;   // never NULL
};

#define WR_MERGE_TEXT_NAME WR_STR("\"#text\"")

// Lives in the builder's arena. Returns NULL after setting its error.
const wr_merge_template *wr_merge_template_read(wr_expr_builder *builder, wr_str text);

const wr_merge_template *wr_merge_template_of(const wr_merge_template *object, wr_str name);

// Appends a step to a path in a message. The name is a JSON string.
void wr_merge_path_add(wr_buffer *path, wr_str name);

#endif
