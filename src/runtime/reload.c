#include "runtime/reload.h"

#include "base/hash.h"
#include "connect/supply.h"
#include "ops/lookup.h"
#include "runtime/arrivals.h"
#include "runtime/reload_plan.h"
#include "runtime/reread.h"

enum {
    WORK_US = 5 * 1000,    // before each round
    QUIET_US = 100 * 1000, // for which a file that has changed must then stay as it is
};

// What can be told of a table's files without reading them.
typedef struct {
    uint64_t version;    // a hash of which they are, their sizes and their times
    const char *unended; // one that is plain text and lacks a last line break, or NULL
    const char *empty;   // likewise
} glance;

typedef struct wr_reload {
    wr_source *source;
    wr_table_watch *watch; // of a stored table, or NULL
    enum { RESTING, READING, QUIETING } phase;
    int64_t due_us; // the end of resting or quieting

    uint64_t version; // of the table in use
    bool ends_lines;  // its writer does
    uint64_t failure; // a hash of the last warning, or 0 after a success

    wr_connect_context context;
    wr_reload_plan plan;
    wr_network *network;
    glance seen;
} wr_reload;

// The files have been sampled.
static glance glance_at(const wr_input *input) {
    glance seen = {0};
    for (size_t i = 0; input->kind == WR_INPUT_FILES && i < input->parts.count; i++) {
        wr_part *part = input->parts.items[i];
        const wr_file_info *info = &part->info;
        seen.version = wr_hash_word(wr_hash_word(seen.version, info->inode), info->size);
        seen.version = wr_hash_word(seen.version, (uint64_t)info->modified_ns);
        if (info->size == 0) seen.empty = part->name;
        char last;
        wr_error err;
        if (info->size && part->is_direct && wr_part_try_open(part) == 0 &&
            wr_part_read_at(part, info->size - 1, &last, 1, &err) == WR_OK && last != '\n')
            seen.unended = part->name;
        wr_part_rest(part);
    }
    return seen;
}

static void rest(wr_reload *reload) {
    wr_network_destroy(reload->network);
    reload->network = NULL;
    wr_reload_plan_clear(&reload->plan);
    reload->phase = RESTING;
    reload->due_us = reload->watch ? INT64_MAX
                                   : wr_add_clamped(wr_network_clock_us(reload->source->network),
                                                    reload->source->input->options.reload_us);
}

wr_status wr_reload_open(wr_source *source, wr_error *err) {
    const wr_supply *supply = source->input ? source->input->options.supply : NULL;
    wr_table_watch *watch = supply ? supply->watch : NULL;
    if (!watch && (!source->input || !source->input->options.reload_us)) return WR_OK;
    wr_reload *reload = source->reload = WR_NEW(&source->network->arena, wr_reload, 1);
    if (!reload) return wr_error_no_memory(err);
    if (watch) watch->is_heeded = true;
    const glance seen = glance_at(source->input);
    *reload = (wr_reload){
        .source = source, .watch = watch, .version = seen.version, .ends_lines = !seen.unended};
    rest(reload);
    return WR_OK;
}

// ---- One reload

static wr_status half_written(const char *name, const char *sign, wr_error *err) {
    return WR_FAIL(err, WR_FAILED, "%s %s, so it may be half-written",
                   wr_quote(wr_str_of(name)).text, sign);
}

static wr_status start(wr_reload *reload, wr_error *err) {
    wr_network *owner = reload->source->network;
    // What there is to say about files that have not changed has been said.
    reload->context = *owner->config.connect;
    reload->context.only_files = true;
    reload->context.notify = NULL;
    WR_TRY(wr_reload_plan_make(owner, reload->source->node, &reload->context, &reload->plan, err));
    if (reload->plan.indexes.count == 0) return WR_CANCELLED;
    if (reload->failure == 0 && glance_at(reload->plan.table).version != reload->version)
        reload->context.notify = owner->config.connect->notify;

    const wr_network_config config = {.connect = &reload->context,
                                      .workers = owner->config.workers,
                                      .budget = owner->config.budget,
                                      .threads = owner->config.threads,
                                      .batch_rows = owner->config.batch_rows,
                                      .skip_errors = owner->config.skip_errors,
                                      .restarts.stop_after_rows = UINT64_MAX,
                                      .output_file = -1};
    WR_TRY(wr_network_create(&config, &reload->network, err));
    const wr_status opened = wr_network_extend(reload->network, &reload->plan.network, err);
    reload->network->owner = owner;
    reload->network->config.rejects_path = owner->config.rejects_path;

    reload->seen = glance_at(reload->plan.table);
    const glance *seen = &reload->seen;
    if (seen->empty) return half_written(seen->empty, "is empty", err);
    if (seen->unended && reload->ends_lines)
        return half_written(seen->unended, "ends in the middle of a line", err);
    reload->phase = READING;
    return opened;
}

static wr_status read_some(wr_reload *reload, wr_error *err) {
    const wr_network *owner = reload->source->network;
    const int64_t until_us = wr_network_clock_us(owner) + WORK_US;
    wr_network_state state;
    do {
        WR_TRY(wr_network_step(reload->network, 0, &state, err));
    } while (state != WR_NETWORK_DONE && wr_network_clock_us(owner) < until_us);
    if (state != WR_NETWORK_DONE) return WR_OK;
    reload->phase = QUIETING;
    reload->due_us = wr_network_clock_us(owner);
    if (reload->seen.version != reload->version)
        reload->due_us += WR_MIN(QUIET_US, reload->source->input->options.reload_us / 2);
    return WR_OK;
}

// A file that has only been replaced by another was read whole.
static wr_status check_quiet(const wr_reload *reload, wr_error *err) {
    wr_system *system = reload->context.system;
    const wr_input *input = reload->plan.table;
    for (size_t i = 0; i < input->parts.count; i++) {
        const wr_part *part = input->parts.items[i];
        wr_file_info now;
        if (system->describe(system, part->name, -1, &now) == 0 &&
            wr_same_file(&now, &part->info) &&
            (now.size != part->info.size || now.modified_ns != part->info.modified_ns))
            return half_written(part->name, "is still changing", err);
    }
    return WR_OK;
}

static void swap_in(wr_reload *reload) {
    wr_network *owner = reload->source->network;
    for (size_t i = 0; i < reload->plan.indexes.count; i++) {
        wr_new_index *made = &reload->plan.indexes.items[i];
        if (!made->join->live) continue;
        made->join->fan_out = wr_lookup_index_fan_out(made->index);
        wr_lookup_replace_index(made->join->lanes[0].op, made->index);
        made->index = NULL;
    }
    wr_network_count_copies(owner);
    if (reload->failure)
        wr_notify(owner->config.connect, WR_NOTE, "Reloaded %s.", reload->source->node->plan.name);
    reload->failure = 0;
    reload->version = reload->seen.version;
    reload->ends_lines = !reload->seen.unended;
    rest(reload);
}

static void warn_once(wr_reload *reload, const wr_error *err) {
    const uint64_t failure =
        wr_hash_word(wr_hash_bytes(wr_str_of(err->message)), wr_hash_bytes(wr_str_of(err->where)));
    if (failure == reload->failure) return;
    reload->failure = failure;
    WR_NETWORK_WARN(reload->source->network, "Cannot reload %s, so it keeps its rows: %s%s%s.",
                    reload->source->node->plan.name, err->where, err->where[0] ? ": " : "",
                    err->message);
}

static bool is_due(const wr_reload *reload) {
    return reload->due_us <= wr_network_clock_us(reload->source->network);
}

// WR_CANCELLED means that the rows are no longer wanted.
static wr_status advance(wr_reload *reload, wr_error *err) {
    if (reload->phase == RESTING && is_due(reload)) WR_TRY(start(reload, err));
    if (reload->phase == READING) WR_TRY(read_some(reload, err));
    if (reload->phase != QUIETING || !is_due(reload)) return WR_OK;
    WR_TRY(check_quiet(reload, err));
    swap_in(reload);
    return WR_OK;
}

// ---- A stored table

// Its rows have no place among the commits, so they meet the latest version.
static bool has_unstored_stream(const wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_source *source = network->nodes.items[i]->source;
        if (source && source->node->live && source->input && !source->input->options.supply)
            return true;
    }
    return false;
}

static wr_status renew(wr_reload *reload, wr_error *err) {
    WR_TRY(start(reload, err));
    while (reload->phase == READING) {
        if (atomic_load(&reload->context.waker->cancelled)) return WR_CANCELLED;
        WR_TRY(read_some(reload, err));
    }
    swap_in(reload);
    return WR_OK;
}

// Going on with the old rows would give wrong answers, so a failure is the network's.
static void renew_if_stale(wr_reload *reload) {
    wr_network *owner = reload->source->network;
    if (has_unstored_stream(owner)) reload->watch->look(reload->watch);
    if (!reload->watch->is_stale || wr_arrivals_have_batches(owner)) return;
    wr_error err;
    const wr_status status = renew(reload, &err);
    reload->watch->is_stale = false;
    if (status != WR_OK) rest(reload);
    if (status != WR_OK && status != WR_CANCELLED) wr_network_fail(owner, NULL, &err);
}

// ---- All of a network's

static wr_reload *reload_at(const wr_network *network, size_t index) {
    const wr_source *source = network->nodes.items[index]->source;
    return source ? source->reload : NULL;
}

// Every table that meets it has been read for the first time.
static bool may_work(const wr_reload *reload) {
    return reload && !wr_is_rereading(reload->source->network) &&
           wr_node_meeting(reload->source->node)->leading_precedence == WR_READ_AS_STREAM;
}

int64_t wr_reloads_limit_wait(const wr_network *network, int64_t timeout_us) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_reload *reload = reload_at(network, i);
        if (!may_work(reload) || reload->watch) continue;
        const int64_t left_us = WR_MAX(reload->due_us - wr_network_clock_us(network), 0);
        if (timeout_us < 0 || left_us < timeout_us) timeout_us = left_us;
    }
    return timeout_us;
}

void wr_reloads_work(wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_reload *reload = reload_at(network, i);
        if (!may_work(reload)) continue;
        if (reload->watch) {
            renew_if_stale(reload);
            continue;
        }
        wr_error err;
        const wr_status status = advance(reload, &err);
        if (status == WR_OK) continue;
        if (status != WR_CANCELLED) warn_once(reload, &err);
        rest(reload);
    }
}

void wr_reloads_abandon(wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        if (reload_at(network, i)) rest(reload_at(network, i));
    }
}
