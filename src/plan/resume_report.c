// What an edit costs, in words: the state that is lost and why, and what is new.
#include "plan/identity.h"
#include "plan/resume.h"

#include <stdarg.h>
#include <stdio.h>

enum { SHOWN_DEFINITION_MAX = 150 };

// ---- Losses

// How well a new step stands for a saved one; 0 if not at all.
static unsigned likeness(const wr_memo *old, const wr_node_plan *node, const wr_memo *new) {
    if (!new || node->saved || new->kind != old->kind) return 0;
    return 1 + (node->id == old->saved->id) * 16 + (new->meaning == old->meaning) * 8 +
           (new->inputs == old->inputs) * 4 + (strcmp(new->definition, old->definition) == 0) * 2 +
           (strcmp(node->name, old->saved->name) == 0);
}

static uint32_t find_successor(const wr_lowered *network, const wr_memo *old) {
    uint32_t found = WR_NONE;
    unsigned best = 0;
    for (uint32_t at = 0; at < network->nodes.count; at++) {
        const unsigned merit =
            likeness(old, &network->nodes.items[at], network->steps.items[at].memo);
        if (merit > best) found = at, best = merit;
    }
    return found;
}

// A long one is shown from a little before where the two differ.
static void add_definition(wr_buffer *out, const char *text, const char *other) {
    size_t from = 0;
    if (WR_MAX(strlen(text), strlen(other)) > SHOWN_DEFINITION_MAX) {
        while (text[from] == other[from]) from++;
        from -= WR_MIN(from, SHOWN_DEFINITION_MAX / 4);
        while (from && text[from - 1] != ' ') from--;
    }
    const wr_str rest = wr_str_of(text + from);
    const size_t size =
        wr_utf8_valid_prefix((wr_str){rest.data, WR_MIN(rest.size, SHOWN_DEFINITION_MAX)});
    wr_buffer_add_text(out, from ? "\"..." : "\"");
    for (size_t at = 0; at < size; at++)
        wr_buffer_add_char(out, (unsigned char)rest.data[at] < ' ' ? ' ' : rest.data[at]);
    wr_buffer_add_text(out, size < rest.size ? "...\"" : "\"");
}

static const char *say_was_and_is(wr_planner *p, const char *old, const char *new) {
    wr_buffer text = wr_planner_buffer(p);
    wr_buffer_add_text(&text, "it was ");
    add_definition(&text, old, new);
    wr_buffer_add_text(&text, " and is now ");
    add_definition(&text, new, old);
    return wr_planner_keep(p, &text);
}

static const char *say_why(wr_planner *p, const wr_memo *old, const wr_step *step) {
    const wr_memo *new = step->memo;
    if (step->reset_for)
        return wr_planner_text(p, "its changes would take back rows that the new %s never had",
                               step->reset_for);
    if (step->runs_again && new->meaning == old->meaning) return "it had finished";
    if (new->meaning == old->meaning) {
        if (new->ttl_ticks != old->ttl_ticks) return "its state_ttl has changed";
        if (step->node->lacking)
            return wr_planner_text(p, "it lacks the column %s, which is now needed",
                                   wr_quote(wr_column_name(p, step->node->lacking)).text);
        return step->is_reset || new->unarranged == old->unarranged
                   ? "what feeds it starts afresh"
                   : "the columns that it holds have changed";
    }
    if (strcmp(new->definition, old->definition) != 0)
        return say_was_and_is(p, old->definition, new->definition);
    if (step->node->source) return "its options have changed";
    if (new->times != old->times) return "the watermark that it goes by has changed";
    return new->inputs != old->inputs ? "the rows that reach it have changed"
                                      : "the columns that it reads have changed";
}

static bool add_loss(wr_planner *p, const wr_lowered *network, const wr_memo *memo,
                     wr_edits *edits) {
    wr_loss loss = {memo->saved, wr_saved_size(memo->saved), memo->holds,
                    .reason = "the script no longer has it"};
    const uint32_t at = find_successor(network, memo);
    if (at != WR_NONE) {
        loss.reason = say_why(p, memo, &network->steps.items[at]);
        loss.at = network->steps.items[at].node->at;
        loss.has_other_input = memo->saved->role == WR_SAVED_SOURCE &&
                               memo->saved->counts.rows_in && !network->steps.items[at].runs_again;
    }
    return loss.reason && WR_ADD(p, &edits->losses, loss);
}

// These give each row as soon as progress allows, and remember nothing of it.
static bool has_passed_all_on(const wr_memo *memo) {
    return !memo->saved->entry_count &&
           (memo->kind == wr_digest_text("sort") || memo->kind == wr_digest_text("observe") ||
            memo->kind == wr_digest_text("net"));
}

// An operator that had ended holds nothing, but is named if its end is what stands in the way.
static bool list_losses(wr_planner *p, const wr_lowered *network, wr_edits *edits) {
    const uint32_t count = p->options->saved->node_count;
    bool *is_kept = WR_MAKE(p, bool, count);
    if (!is_kept) return false;
    for (size_t at = 0; at < network->nodes.count; at++) {
        const wr_node_plan *node = &network->nodes.items[at];
        if (node->saved) is_kept[wr_memo_of(p, node->saved) - p->memos] = true;
    }
    for (uint32_t i = 0; i < count; i++) {
        const wr_memo *memo = &p->memos[i];
        const bool is_spent =
            memo->saved->ended && memo->saved->role != WR_SAVED_SOURCE && !edits->unanswered;
        const bool awaited_types = p->has_inferred_again && !memo->saved->counts.rows_in;
        const bool holds_nothing =
            is_spent || awaited_types || !*memo->holds || has_passed_all_on(memo);
        if (!is_kept[i] && !holds_nothing && !add_loss(p, network, memo, edits)) return false;
    }
    return true;
}

static bool feeds(const wr_kinship *kinship, uint64_t path) {
    for (size_t i = 0; i < kinship->readers.count; i++) {
        if (kinship->readers.items[i].path == path) return true;
    }
    return false;
}

// Whether a new step now serves a sink in place of the saved one that `heir` has kept.
static bool is_parted_from(const wr_step *step, const wr_step *heir, const wr_memo *old) {
    if (step->kinship.family != heir->kinship.family || !*old->holds || old->saved->ended)
        return false;
    for (size_t i = 0; i < old->kinship.readers.count; i++) {
        const uint64_t path = old->kinship.readers.items[i].path;
        if (feeds(&step->kinship, path) && !feeds(&heir->kinship, path)) return true;
    }
    return false;
}

// State can go to only one step, so it is lost to a query that shared it and no longer can.
static bool list_partings(wr_planner *p, const wr_lowered *network, wr_edits *edits) {
    const wr_node_plan *nodes = network->nodes.items;
    const wr_step *steps = network->steps.items;
    for (size_t at = 0; at < network->nodes.count; at++) {
        if (nodes[at].saved || !steps[at].memo || !nodes[at].input_count) continue;
        for (size_t heir = 0; heir < network->nodes.count; heir++) {
            const wr_saved_node *saved = nodes[heir].saved;
            const wr_memo *old = saved ? wr_memo_of(p, saved) : NULL;
            if (!old || !is_parted_from(&steps[at], &steps[heir], old)) continue;
            const wr_loss loss = {saved, wr_saved_size(saved), old->holds,
                                  "queries that shared it now need one each, and only one keeps it",
                                  .at = steps[at].node->at};
            if (!WR_ADD(p, &edits->losses, loss)) return false;
        }
    }
    return true;
}

// ---- Messages

static bool say(wr_planner *p, wr_edits *edits, wr_severity severity, const char *text) {
    return text && WR_ADD(p, &edits->messages, (wr_plan_message){severity, text});
}

static bool tell_of_operator(wr_planner *p, const char *name, const wr_step *step,
                             wr_edits *edits) {
    if (step->may_be_partial)
        return say(p, edits, WR_WARNING,
                   wr_planner_text(p,
                                   "%s is new, and its time has no watermark to tell which windows "
                                   "had begun. Those lack the rows that were read before.",
                                   name));
    if (step->whole_when)
        return say(
            p, edits, WR_NOTE,
            wr_planner_text(p,
                            "%s is new, and gives only the windows that it sees whole: those "
                            "whose %s.",
                            name, step->whole_when));
    if (step->takes_over) return true;
    return say(
        p, edits, WR_NOTE,
        wr_planner_text(p, "%s is new, and has none of the rows that were read before.", name));
}

// Whether a sink gets the changes of state that was kept, and so may have missed some.
static bool gets_later_changes(const wr_lowered *network, size_t at) {
    const wr_node_plan *node = &network->nodes.items[at];
    const wr_rel *rel = network->steps.items[at].node;
    if (wr_step_remembers(network, at))
        return node->saved && (rel->change != WR_GROWS || rel->shows_changes);
    bool found = false;
    for (uint32_t i = 0; !found && i < wr_step_streams(network, at); i++)
        found = gets_later_changes(network, node->inputs[i]);
    return found;
}

static bool tell_of_sink(wr_planner *p, const wr_lowered *network, size_t at, wr_edits *edits) {
    const wr_node_plan *node = &network->nodes.items[at];
    const wr_step *step = &network->steps.items[at];
    if (!step->gets_rows)
        return say(
            p, edits, WR_WARNING,
            wr_planner_text(p,
                            "%s is new, but its input has ended and cannot start again while "
                            "other queries go on, so it has none of those rows.",
                            node->name));
    if (!((const wr_sink_spec *)node->spec)->changes || !gets_later_changes(network, at))
        return say(p, edits, WR_NOTE,
                   wr_planner_text(p, "%s is new or edited, and gets the results from here on.",
                                   node->name));
    return say(p, edits, WR_WARNING,
               wr_planner_text(p,
                               "%s is new or edited, and gets the changes from here on. They may "
                               "take back rows that it never had, or leave some that it has.",
                               node->name));
}

bool wr_report_edits(wr_planner *p, const wr_lowered *network, wr_edits *edits) {
    if (!list_losses(p, network, edits) || !list_partings(p, network, edits)) return false;
    for (size_t i = 0; i < edits->losses.count; i++) {
        const wr_loss *loss = &edits->losses.items[i];
        if (!say(p, edits, WR_WARNING,
                 wr_planner_text(
                     p, "Discarding the state of %s (%s): %s.%s", loss->saved->name, loss->holds,
                     loss->reason,
                     loss->has_other_input
                         ? " Its input is read from the start, and output files keep the rows that "
                           "they have, so any that are read again are there twice."
                         : "")))
            return false;
    }
    for (size_t at = 0; at < network->nodes.count; at++) {
        const wr_node_plan *node = &network->nodes.items[at];
        const wr_step *step = &network->steps.items[at];
        if (node->saved || step->helps || (!step->is_mid_stream && step->gets_rows)) continue;
        if (node->kind == WR_NODE_SINK
                ? !tell_of_sink(p, network, at, edits)
                : wr_step_remembers(network, at) && !tell_of_operator(p, node->name, step, edits))
            return false;
    }
    return true;
}

// ---- The refusal

typedef struct {
    char text[sizeof((wr_error *)0)->message * 2];
    size_t size;
} sentence;

WR_PRINTF(2, 3) static void add(sentence *s, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int size = vsnprintf(s->text + s->size, sizeof s->text - s->size, format, args);
    va_end(args);
    s->size = WR_MIN(s->size + (size_t)WR_MAX(size, 0), sizeof s->text - 1);
}

// Names the first `named` of the losses, and says more of the first `explained`.
static sentence word_refusal(const wr_edits *edits, size_t named, size_t explained) {
    sentence s = {.size = 0};
    add(&s, "the script has changed");
    if (edits->unanswered)
        add(&s, ", but the input of the new or edited %s has been read to its end",
            edits->unanswered);
    for (size_t i = 0; i < named; i++) {
        const wr_loss *loss = &edits->losses.items[i];
        add(&s, "%s%s",
            i                   ? "; of "
            : edits->unanswered ? "; starting again would discard the state of "
                                : ", which would discard the state of ",
            loss->saved->name);
        if (i < explained) add(&s, " (%s): %s", loss->holds, loss->reason);
    }
    if (named < edits->losses.count) add(&s, "; and of %zu more", edits->losses.count - named);
    return s;
}

wr_status wr_refuse_edits(const wr_edits *edits, wr_error *err) {
    enum { NAMED_MAX = 32 };
    if (!edits->losses.count && !edits->unanswered) return WR_OK;
    size_t named = WR_MIN(edits->losses.count, NAMED_MAX), explained = named;
    sentence s = word_refusal(edits, named, explained);
    while (s.size >= sizeof err->message && named > 1) {
        --*(explained > 1 ? &explained : &named);
        s = word_refusal(edits, named, explained);
    }
    wr_error_set(err, WR_BAD_SCRIPT, "%s", s.text);
    bool has_other_input = false;
    for (size_t i = 0; i < edits->losses.count; i++)
        has_other_input |= edits->losses.items[i].has_other_input;
    wr_error_hint(err,
                  "%s, or give --reset-changed to %s. weir explain --state shows what is kept.%s",
                  edits->unanswered ? "Use another state folder" : "Undo the edit",
                  edits->unanswered ? "read it again" : "discard that and keep the rest",
                  has_other_input ? " A job that reads another file in each run needs a glob or "
                                    "path = ${file} from its first run on."
                                  : "");
    for (size_t i = 0; !err->at.data && i < edits->losses.count; i++)
        err->at = edits->losses.items[i].at;
    return WR_BAD_SCRIPT;
}
