#include "plan/keyed_watermark.h"

#include "base/hash.h"
#include "plan/describe.h"
#include "plan/identity.h"
#include "plan/promises.h"

// ---- Binding

static bool bind_keys(wr_binder *b, wr_catalog catalog, const wr_ast_watermark *ast,
                      const wr_from *from, const wr_column *time, wr_columns *keys) {
    wr_planner *p = b->p;
    if (ast->idle)
        return WR_REFUSE(p, ast->idle->at, "Remove it: a silent key holds back no other.",
                         "IDLE is for the partitions of a stream's watermark, not for PER");
    if (ast->per.count >= WR_TERMS_MAX)
        return WR_REFUSE(p, ast->per.items[WR_TERMS_MAX - 1].at,
                         "Name fewer, or join some in a computed column.",
                         "PER can name at most %d columns", WR_TERMS_MAX - 1);
    const wr_scope scope = wr_scope_of(b, catalog, "PER", from);
    for (size_t i = 0; i < ast->per.count; i++) {
        const wr_ast_name name = ast->per.items[i];
        const wr_ast_expr named = {
            .kind = WR_AST_NAME, .at = name.at, .parts = {&ast->per.items[i], 1, 1}};
        const wr_expr *value = wr_bind_expr(&scope, &named);
        if (!value) return false;
        wr_column *key = value->kind == WR_EXPR_COLUMN ? wr_column_read_by(p, value) : NULL;
        if (key == time)
            return WR_REFUSE(p, name.at, "Name the columns that tell one sender from another.",
                             "a watermark cannot be PER its own column");
        if (!key || key->home != time->home)
            return WR_REFUSE(p, name.at, "Declare the watermark on the stream, with WATERMARK FOR.",
                             "PER needs columns of the stream itself, and %s is not one",
                             wr_quote(name.text).text);
        if (key->type.kind == WR_JSON)
            return WR_REFUSE(
                p, name.at, "Compute a column from it, as in id AS doc.id::BIGINT, and name that.",
                "a watermark cannot be PER %s, which is JSON", wr_quote(name.text).text);
        if (!wr_columns_hold(keys, key) && !WR_ADD(p, keys, key)) return false;
    }
    return true;
}

static const char *name_of(wr_planner *p, const wr_column *time, const wr_watermark_spec *spec,
                           const wr_columns *keys) {
    wr_column described = *time;
    described.source.watermark = spec;
    wr_buffer text = wr_planner_buffer(p);
    wr_buffer_add_text(&text, "WATERMARK FOR ");
    wr_buffer_add(&text, wr_column_name(p, time));
    wr_buffer_add_char(&text, ' ');
    wr_describe_watermark(&text, &described);
    wr_buffer_add_text(&text, " PER (");
    wr_describe_columns(&text, keys, p->names.items);
    wr_buffer_add_char(&text, ')');
    return wr_planner_keep(p, &text);
}

// With `broken`, the source's punctuations keep it, and not its rows.
static bool add_promise(wr_planner *p, wr_column *time, const wr_watermark_spec *spec,
                        wr_columns keys, wr_column *broken) {
    const wr_parts time_part = 1U << keys.count;
    wr_promise promise = {.name = name_of(p, time, spec, &keys),
                          .all = 2 * time_part - 1,
                          .ranged = time_part,
                          .names_all = true,
                          .time = time_part,
                          .is_stamped = !broken,
                          .broken = broken};
    for (size_t i = 0; i <= keys.count; i++) {
        const wr_promised_column part = {i < keys.count ? keys.items[i] : time, 1U << i};
        if (!WR_ADD(p, &promise.columns, part)) return false;
    }
    time->source.keyed_watermark = spec;
    if (!broken) time->per = wr_planner_copy(p, &keys, sizeof keys);
    time->home->is_punctuated = true;
    return promise.name && (broken || time->per) && WR_ADD(p, &time->home->promises, promise);
}

// The parser has added a PUNCTUATED ON for it, at the same place.
static wr_column *find_broken(const wr_ast_statement *statement, const wr_ast_watermark *ast,
                              const wr_rel *source) {
    for (size_t i = 0; i < statement->promises.count; i++) {
        if (statement->promises.items[i].at.data == ast->at.data)
            return source->promises.items[i].broken;
    }
    return NULL;
}

bool wr_declare_keyed_watermark(wr_binder *b, const wr_definition *definition,
                                const wr_ast_watermark *ast, const wr_relation *rows,
                                wr_column *time) {
    wr_columns keys = {0};
    return bind_keys(b, definition->before, ast, &(wr_from){.rows = *rows}, time, &keys) &&
           add_promise(b->p, time, time->source.keyed_watermark, keys,
                       find_broken(definition->statement, ast, rows->node));
}

wr_column *wr_bind_keyed_watermark(wr_binder *b, wr_catalog catalog, const wr_ast_watermark *ast,
                                   const wr_from *from, const wr_column *time) {
    wr_planner *p = b->p;
    wr_rel *node = from->rows.node;
    for (; wr_rel_maps_rows(node) || node->kind == WR_REL_UNNEST; node = wr_rel_input(node))
        node->is_punctuated = true;
    if (node != time->home || node->kind != WR_REL_SOURCE || node->source->spec.is_table)
        return WR_REFUSE(p, ast->at, "Declare the watermark on the stream, with WATERMARK FOR.",
                         "PER in a bracket needs a time that is a column of the stream itself");
    wr_columns keys = {0};
    const wr_watermark_spec *spec = wr_bind_watermark(b, catalog, ast, time);
    if (!spec || !bind_keys(b, catalog, ast, from, time, &keys)) return NULL;
    wr_column *twin = wr_column_create(p, wr_column_name(p, time), time->type);
    if (!wr_rel_make(p, node, twin)) return NULL;
    twin->definition = time->ref;
    twin->source.kind = WR_COLUMN_COMPUTED;
    twin->for_one_use = true;
    return add_promise(p, twin, spec, keys, NULL) ? twin : NULL;
}

// ---- After binding

void wr_note_keyed_time(wr_rel *node) {
    for (size_t i = 0; node->inputs.count && i < node->promises.count; i++)
        node->serves_keyed_time |= node->promises.items[i].time != 0;
    for (size_t i = 0; i < node->inputs.count; i++)
        node->inputs.items[i]->serves_keyed_time |= node->serves_keyed_time;
}

uint64_t wr_identify_keyed_watermark(const wr_column *time) {
    return WR_DIGEST("per", wr_identify_watermark(time->source.keyed_watermark),
                     time->per ? wr_identify_set(time->per, wr_print_of) : 0);
}

// Saved keys must not depend on the order in which the script lists the columns.
bool wr_lower_keyed_watermark(wr_planner *p, const wr_rel *source, const wr_column *time,
                              wr_source_column *out) {
    if (!time->per || !source->serves_keyed_time) return true;
    wr_watermark_spec *spec = wr_planner_copy(p, out->keyed_watermark, sizeof *spec);
    uint32_t *keys = WR_MAKE(p, uint32_t, time->per->count);
    if (!spec || !keys) return false;
    wr_column *const *items = time->per->items;
    for (size_t i = 0; i < time->per->count; i++) {
        size_t place = 0;
        for (size_t other = 0; other < time->per->count; other++)
            place += items[other]->fingerprint == items[i]->fingerprint
                         ? other < i
                         : items[other]->fingerprint < items[i]->fingerprint;
        keys[place] = items[i]->position;
    }
    spec->keys = keys;
    spec->key_count = (uint32_t)time->per->count;
    out->keyed_watermark = spec;
    return true;
}

bool wr_analyse_keyed_watermarks(wr_planner *p, const wr_rel *source, wr_state_report *out) {
    bool keeps_any = false;
    for (size_t i = 0; i < source->needed.count; i++)
        keeps_any |= source->needed.items[i]->per != NULL;
    if (!keeps_any || !source->serves_keyed_time) return true;
    out->bound = WR_BOUNDED_PER_KEY;
    out->would_bound = "One watermark for the stream, without PER, keeps nothing for each key.";
    if (!out->holds) out->freed_by = WR_FREED_AT_END;
    return (out->holds = wr_planner_text(p, "a watermark for each key%s%s",
                                         out->holds ? ", and " : "", out->holds ? out->holds : ""));
}
