// Pipes cannot be read twice, and opening one is seen by its writer.
#include "plan/binder.h"
#include "plan/trust.h"

bool wr_hold_pipes(wr_binder *b, const wr_ast_script *script) {
    wr_planner *p = b->p;
    for (size_t i = 0; script->paths.count > 1 && i < script->paths.count; i++) {
        wr_str text;
        const wr_ast_expr *written = script->paths.items[i];
        if (!wr_bind_text(p, written, &text) || !wr_confine(p, written, written->at, &text))
            return false;
        const char *path = wr_planner_text(p, "%.*s", (int)text.size, text.data);
        if (!path || !WR_ADD(p, &b->held_pipes, -1)) return false;
        const int file = wr_input_hold_pipe(p->options->connect, path);
        b->held_pipes.items[b->held_pipes.count - 1] = file;
        b->held_pipes.count -= file < 0;
    }
    return true;
}

void wr_release_pipes(wr_binder *b) {
    wr_system *system = b->p->options->connect->system;
    for (size_t i = 0; i < b->held_pipes.count; i++) {
        if (b->held_pipes.items[i] >= 0) (void)system->close(system, b->held_pipes.items[i]);
    }
}

bool wr_claim_pipe(wr_binder *b, wr_rel *node, wr_str at) {
    wr_input *input = node->source->spec.input;
    if (b->only_checking || wr_input_kind_of(input) != WR_INPUT_PIPE) return true;
    for (size_t i = 0; i < b->pipes.count; i++) {
        const wr_rel_source *other = b->pipes.items[i]->source;
        if (wr_input_shares_pipe(other->spec.input, input))
            return WR_REFUSE(b->p, at,
                             "Declare one stream for it. Any number of queries can read that.",
                             "%s and %s would both read one pipe, and each get part of its rows",
                             other->label, node->source->label);
    }
    for (size_t i = 0; i < b->held_pipes.count; i++)
        wr_input_take_held_pipe(input, &b->held_pipes.items[i]);
    return WR_ADD(b->p, &b->pipes, node);
}
