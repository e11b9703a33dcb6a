// The ids by which a later run, even of an edited script, can recognise an operator.
#include "base/hash.h"
#include "plan/describe.h"

typedef struct {
    wr_planner *p;
    wr_str *fingerprints;
    wr_buffer text;
} identifier;

// Takes the text that has been written.
static uint64_t digest(identifier *self, uint64_t seed) {
    uint64_t hash = wr_hash_word(seed, wr_hash_bytes(wr_buffer_str(&self->text)));
    self->text.size = 0;
    return hash;
}

static void write_source(wr_buffer *text, const wr_rel_source *source) {
    const wr_source_spec *spec = &source->spec;
    for (size_t i = 0; i < (size_t)spec->value_rows * spec->stored.count; i++) {
        wr_expr_print(text, spec->values[i], NULL);
        wr_buffer_add_char(text, ',');
    }
    if (!source->options) return;
    wr_buffer_add(text, source->options->path ? wr_str_of(source->options->path) : source->stream);
    wr_buffer_printf(text, " %" PRIx64, source->options->format_hash);
}

static uint64_t id_of_inputs(const wr_rel *node) {
    uint64_t id = 0;
    for (size_t i = 0; i < node->inputs.count; i++)
        id = wr_hash_word(id, node->inputs.items[i]->id);
    return id;
}

static uint64_t id_of(identifier *self, const wr_rel *node) {
    // These leave the rows as they are; and conjuncts add up, so that it does not matter how they
    // are ordered or shared out among filters.
    if (node->kind == WR_REL_PROJECT || node->kind == WR_REL_GUARD || node->kind == WR_REL_FILTER) {
        uint64_t id = wr_rel_input(node)->id;
        for (size_t i = 0; i < node->conjuncts.count; i++) {
            wr_expr_print(&self->text, node->conjuncts.items[i], self->fingerprints);
            id += digest(self, 0);
        }
        return id;
    }
    wr_describe_node(&self->text, node, self->fingerprints);
    if (node->kind == WR_REL_SOURCE) write_source(&self->text, node->source);
    if (node->kind == WR_REL_SINK)
        wr_describe_columns(&self->text, &node->operands, self->fingerprints);
    return digest(self, id_of_inputs(node));
}

// `at` is the column's place among those that its home makes.
static uint64_t fingerprint_of(identifier *self, const wr_rel *home, size_t at) {
    const wr_column *column = home->made.items[at];
    wr_buffer *text = &self->text;
    wr_buffer_printf(text, "%s ", wr_type_name(column->type).text);
    if (column->source.watermark) wr_describe_watermark(text, column);

    const wr_expr *definition = column->original ? column->original->ref : column->definition;
    if (definition) {
        wr_expr_print(text, definition, self->fingerprints);
        return digest(self, 0);
    }
    if (column->branches) {
        const wr_columns branches = {.items = column->branches, .count = home->inputs.count};
        wr_describe_columns(text, &branches, self->fingerprints);
    } else if (home->kind != WR_REL_SOURCE) {
        wr_buffer_printf(text, "%zu", at);
    } else if (column->source.kind == WR_COLUMN_STORED) {
        wr_buffer_add(text, home->source->spec.stored.fields[column->source.field].name);
    } else {
        wr_buffer_printf(text, "%d", (int)column->source.kind);
    }
    return digest(self, home->id);
}

static bool set_fingerprint(identifier *self, const wr_column *column, uint64_t hash) {
    const char *text = wr_planner_text(self->p, "c%016" PRIx64, hash);
    if (text) self->fingerprints[column->id] = wr_str_of(text);
    return text;
}

// A join's conditions read its twins, so theirs cannot depend on its id.
static uint64_t fingerprint_of_twin(identifier *self, const wr_column *twin) {
    wr_buffer_add(&self->text, self->fingerprints[twin->twin_of->id]);
    return digest(self, wr_hash_word(id_of_inputs(twin->home), twin->side));
}

static bool identify(identifier *self, wr_rel *node) {
    for (size_t i = 0; i < node->made.count; i++) {
        const wr_column *column = node->made.items[i];
        if (column->twin_of && !set_fingerprint(self, column, fingerprint_of_twin(self, column)))
            return false;
        // Its ON reads them, so until it has an id they go by their places.
        if (node->kind == WR_REL_UNNEST && !set_fingerprint(self, column, i)) return false;
    }
    node->id = id_of(self, node);
    for (size_t i = 0; i < node->made.count; i++) {
        const wr_column *column = node->made.items[i];
        if (!column->twin_of && !set_fingerprint(self, column, fingerprint_of(self, node, i)))
            return false;
    }
    return true;
}

const wr_str *wr_identify_nodes(wr_planner *p, const wr_rels *nodes) {
    identifier self = {p, WR_MAKE(p, wr_str, p->columns.count), wr_planner_buffer(p)};
    bool ok = self.fingerprints != NULL;
    for (size_t i = 0; ok && i < nodes->count; i++) ok = identify(&self, nodes->items[i]);
    ok = ok && wr_planner_got(p, !self.text.failed);
    wr_buffer_free(&self.text);
    return ok ? self.fingerprints : NULL;
}
