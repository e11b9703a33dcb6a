// One query's extensions, by name, and the kernel of their scalar functions.
#include "base/hash.h"
#include "expr/digest.h"
#include "expr/extension_parts.h"

enum { KEPT_MESSAGES_MAX = 256 };

wr_extensions *wr_extensions_create(const wr_extension *const *all, size_t count, bool keeps_state,
                                    wr_arena *arena) {
    wr_extensions *set = WR_NEW(arena, wr_extensions, 1);
    if (!set || !(set->items = WR_NEW_RAW(arena, wr_extension, count))) return NULL;
    for (size_t i = 0; i < count; i++) {
        set->items[i] = *all[i];
        set->items[i].set = set;
    }
    set->count = count;
    set->pool = arena->pool;
    set->keeps_state = keeps_state;
    pthread_mutex_init(&set->lock, NULL);
    return set;
}

void wr_extensions_close(wr_extensions *set) {
    if (!set) return;
    for (size_t i = 0; i < set->messages.count; i++)
        wr_free(NULL, set->messages.items[i], strlen(set->messages.items[i]) + 1);
    WR_ARRAY_FREE(NULL, &set->messages);
    pthread_mutex_destroy(&set->lock);
}

const wr_error *wr_extensions_failure(wr_extensions *set) {
    if (!set) return NULL;
    pthread_mutex_lock(&set->lock);
    const bool has_failed = set->failure.status != WR_OK;
    pthread_mutex_unlock(&set->lock);
    return has_failed ? &set->failure : NULL;
}

static const char *keep_message(wr_extensions *set, wr_str message) {
    for (size_t i = 0; i < set->messages.count; i++) {
        if (wr_str_equal(wr_str_of(set->messages.items[i]), message)) return set->messages.items[i];
    }
    if (set->messages.count == KEPT_MESSAGES_MAX || !WR_ARRAY_RESERVE(NULL, &set->messages, 1))
        return NULL;
    char *copy = wr_alloc_zeroed(NULL, message.size + 1);
    if (copy) set->messages.items[set->messages.count++] = memcpy(copy, message.data, message.size);
    return copy;
}

const char *wr_extensions_keep_message(wr_extensions *set, wr_str message) {
    pthread_mutex_lock(&set->lock);
    const char *kept = keep_message(set, message);
    pthread_mutex_unlock(&set->lock);
    return kept ? kept : "an extension's aggregate could not take one of its rows";
}

// ---- Names

const char *wr_extension_kind_name(wr_extension_kind kind) {
    static const char *const names[] = {[WR_EXTENSION_FUNCTION] = "function",
                                        [WR_EXTENSION_AGGREGATE] = "aggregate",
                                        [WR_EXTENSION_STATEFUL] = "stateful function",
                                        [WR_EXTENSION_SOURCE] = "connector"};
    return names[kind];
}

static const wr_extension *find(const wr_extensions *set, bool is_source, wr_str name) {
    for (size_t i = 0; set && i < set->count; i++) {
        const wr_extension *item = &set->items[i];
        if ((item->kind == WR_EXTENSION_SOURCE) == is_source &&
            wr_function_is_named(&item->function, name))
            return item;
    }
    return NULL;
}

static void suggest(const wr_extensions *set, bool is_source, wr_suggestion *suggestion) {
    for (size_t i = 0; set && i < set->count; i++) {
        if ((set->items[i].kind == WR_EXTENSION_SOURCE) == is_source)
            wr_suggestion_offer(suggestion, wr_function_name(&set->items[i].function));
    }
}

wr_extension_kind wr_extensions_function_kind(const wr_extensions *set, wr_str name) {
    const wr_extension *found = find(set, false, name);
    return found ? found->kind : WR_EXTENSION_NONE;
}

bool wr_extensions_find_aggregate(const wr_extensions *set, wr_str name,
                                  wr_aggregate_order *order) {
    *order = WR_ORDER_NONE;
    return wr_extensions_function_kind(set, name) == WR_EXTENSION_AGGREGATE ||
           wr_aggregate_find(name, order);
}

const wr_extension *wr_extensions_find_source(const wr_extensions *set, wr_str name) {
    return find(set, true, name);
}

void wr_extensions_suggest_function(const wr_extensions *set, wr_suggestion *suggestion) {
    suggest(set, false, suggestion);
}

void wr_extensions_suggest_source(const wr_extensions *set, wr_suggestion *suggestion) {
    suggest(set, true, suggestion);
}

// ---- Checkpoints

uint64_t wr_extension_digest(const wr_extension *extension) {
    uint64_t types = 0;
    if (extension->kind != WR_EXTENSION_SOURCE) {
        types = wr_digest_type(extension->result);
        for (uint32_t i = 0; i < extension->arguments.count; i++)
            types = wr_hash_word(types, wr_digest_type(extension->arguments.fields[i].type));
    }
    return WR_DIGEST("extension", wr_digest_text(extension->function.names),
                     wr_digest_text(extension->version), types);
}

wr_status wr_extension_check_saving(const wr_extension *extension, wr_error *err) {
    const bool is_source = extension->kind == WR_EXTENSION_SOURCE;
    const bool can_save =
        is_source ? extension->source.save != NULL : extension->state.save != NULL;
    if (can_save || !extension->set->keeps_state) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "the %s '%s' cannot be checkpointed",
                 wr_extension_kind_name(extension->kind), extension->function.names);
    wr_error_hint(err, "Run without --state, or give its definition the %s.",
                  is_source ? "callback save" : "callbacks save and restore");
    return WR_BAD_SCRIPT;
}

// ---- Scalar functions

static bool spread_arguments(wr_call *call, wr_vector *columns) {
    static const uint32_t first_slots[WR_BATCH_ROWS_MAX];
    for (uint32_t at = 0; at < call->expr->arg_count; at++) {
        const wr_operand *arg = &call->args[at];
        columns[at] = arg->vector;
        if (arg->mask == 0 && !wr_vector_gather(&arg->vector, first_slots, call->eval->size,
                                                call->eval->arena, &columns[at]))
            return false;
    }
    return true;
}

static void apply(wr_call *call, wr_failures *failures) {
    if (call->count == 0) return;
    const wr_extension *extension = wr_extension_of(call->expr->function);
    wr_eval *eval = call->eval;
    wr_vector columns[WR_EXTENSION_ARGUMENTS_MAX];
    struct ArrowArray arguments = {0};
    weir_call user = wr_extension_call(extension, "apply");
    user.wants_results = true;
    call->out_of_memory |=
        !spread_arguments(call, columns) ||
        (call->out.valid && !wr_vector_own_valid(&call->out, eval->size, eval->arena)) ||
        !wr_extension_export(&user, columns, call->rows, call->count, &arguments) ||
        !WR_CALL_BACK(&user, extension->scalar.apply(&user, &arguments)) ||
        !wr_extension_deliver(&user, call->rows, eval->size, eval->arena, &call->out, failures);
    wr_extension_end(&user, &arguments);
}

void wr_extension_apply(wr_call *call) {
    apply(call, &call->eval->failures);
}

// What a volatile call has given in this batch. Several parts of an expression may share the call,
// as the uses of a SQL function's argument do, and all must see one value for a row.
typedef struct wr_drawn {
    struct wr_drawn *next;
    const void *call;
    wr_vector values;
    wr_failures failures;
    uint64_t has_row[WR_BATCH_ROWS_MAX / 64];
} wr_drawn;

bool wr_extension_prepare_volatile(wr_expr_builder *builder, wr_expr *call) {
    return (call->prepared = wr_expr_alloc(builder, 1)); // its address stands for the call
}

static wr_drawn *find_drawn(wr_eval *eval, const wr_expr *call) {
    wr_drawn *drawn = eval->drawn;
    while (drawn && drawn->call != call->prepared) drawn = drawn->next;
    if (drawn) return drawn;
    drawn = WR_NEW(eval->arena, wr_drawn, 1);
    if (!drawn || !wr_vector_init(&drawn->values, call->type, eval->size, eval->arena)) return NULL;
    drawn->call = call->prepared;
    drawn->next = eval->drawn;
    return eval->drawn = drawn;
}

void wr_extension_apply_volatile(wr_call *call) {
    wr_eval *eval = call->eval;
    wr_drawn *drawn = find_drawn(eval, call->expr);
    uint32_t *rows = wr_call_alloc(call, call->count * sizeof *rows);
    if (!drawn || !rows) {
        call->out_of_memory = true;
        return;
    }
    wr_call rest = {
        .eval = eval, .expr = call->expr, .args = call->args, .rows = rows, .out = drawn->values};
    WR_EACH_ROW(call, row) {
        if (!wr_bit(drawn->has_row, row)) rows[rest.count++] = row;
        wr_bit_set(drawn->has_row, row);
    }
    apply(&rest, &drawn->failures);
    drawn->values = rest.out;
    if (!rest.out_of_memory)
        wr_return_rows(call, &(wr_operand){rest.out, UINT32_MAX}, call->rows, call->count);
    call->out_of_memory |=
        rest.out_of_memory ||
        !wr_failures_merge(eval, &eval->failures, &drawn->failures, call->rows, call->count);
}
