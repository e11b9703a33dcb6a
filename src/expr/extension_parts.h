// The inside of extensions, for the files that make them and call them.
#ifndef WR_EXTENSION_PARTS_H
#define WR_EXTENSION_PARTS_H

#include "data/batch.h"
#include "expr/extension.h"
#include "expr/function.h"
#include "weir.h"

// The part that the definitions of aggregates and of stateful functions share.
typedef struct {
    size_t size;
    weir_status (*init)(weir_call *call, void *state);
    void (*destroy)(void *context, void *state);
    weir_status (*save)(weir_call *call, const void *state);
    weir_status (*restore)(weir_call *call, void *state, const void *bytes, size_t size);
} wr_state_callbacks;

struct wr_extension {
    wr_function function; // first, so that one is the other. Its one name is in lower case
    wr_extension_kind kind;
    const char *version; // never NULL
    uint64_t flags;
    void *context;
    void (*free_context)(void *context);
    pthread_mutex_t *serial; // or NULL

    wr_schema arguments; // of a source, its options, which have no types
    wr_type result;
    wr_state_callbacks state;
    union { // only their callbacks can be used
        weir_function scalar;
        weir_aggregate aggregate;
        weir_stateful_function stateful;
        weir_source source;
    };

    wr_extensions *set; // NULL in the engine's own copy
};

struct wr_extensions {
    wr_extension *items;
    size_t count;
    wr_pool *pool;
    bool keeps_state;

    pthread_mutex_t lock; // guards the rest
    wr_error failure;     // the first
    WR_ARRAY(char *) messages;
};

// Copies the extensions into the arena, whose pool it borrows.
wr_extensions *wr_extensions_create(const wr_extension *const *all, size_t count, bool keeps_state,
                                    wr_arena *arena);

// A copy that lasts as long as the set, for a state that cannot own one. It may be a stand-in.
const char *wr_extensions_keep_message(wr_extensions *set, wr_str message);

const char *wr_extension_kind_name(wr_extension_kind kind);

static inline const wr_extension *wr_extension_of(const wr_function *function) {
    return (const wr_extension *)function;
}

// The row's kernels for a scalar function.
void wr_extension_apply(wr_call *call);
void wr_extension_apply_volatile(wr_call *call);
WR_MUST_USE bool wr_extension_prepare_volatile(wr_expr_builder *builder, wr_expr *call);

// ---- extension_call.c

enum { WR_EXTENSION_MESSAGE_MAX = 512 };

struct weir_call {
    const wr_extension *extension;
    const char *callback; // its name, for messages
    wr_status status;     // unless WR_OK or WR_NO_MEMORY, the set has a failure
    wr_arena scratch;
    wr_schema schema;

    uint32_t rows; // that can fail
    wr_failures failures;
    bool wants_results; // one for each row
    wr_batch *results;

    wr_buffer *saved; // in `save`

    // Of a source.
    const char *const *option_values;
    wr_status (*take_rows)(weir_call *call, const struct ArrowSchema *schema,
                           const struct ArrowArray *rows, wr_error *err);
    wr_status (*take_punctuation)(weir_call *call, wr_str pattern, wr_error *err);
    void *taker;
};

static inline weir_call wr_extension_call(const wr_extension *extension, const char *callback) {
    return (weir_call){.extension = extension,
                       .callback = callback,
                       .scratch = {.pool = extension->set->pool},
                       .schema = extension->arguments};
}

static inline void wr_extension_enter(const wr_extension *extension) {
    if (extension->serial) pthread_mutex_lock(extension->serial);
}

static inline void wr_extension_leave(const wr_extension *extension) {
    if (extension->serial) pthread_mutex_unlock(extension->serial);
}

// Runs a callback, and says whether all has gone well.
#define WR_CALL_BACK(call, invocation)                                                             \
    (wr_extension_enter((call)->extension), wr_extension_returned((call), (invocation)))

bool wr_extension_returned(weir_call *call, weir_status status);

// Ends the run, for a callback that has broken the rules. Returns WEIR_FAILED.
WR_PRINTF(2, 3) weir_status wr_extension_blame(weir_call *call, const char *format, ...);

// Makes the arguments of the call from these rows, which may repeat.
WR_MUST_USE bool wr_extension_export(weir_call *call, const wr_vector *columns,
                                     const uint32_t *rows, uint32_t count, struct ArrowArray *out);

// Copies the i-th result or failure to slots[i] of a vector of `size`, which has no bitmap or its
// own.
WR_MUST_USE bool wr_extension_deliver(weir_call *call, const uint32_t *slots, uint32_t size,
                                      wr_arena *arena, wr_vector *out, wr_failures *failures);

// Frees what the call holds, and the arguments, which may be NULL.
void wr_extension_end(weir_call *call, struct ArrowArray *arguments);

// ---- extension_state.c

// A state starts with this, but after the row counts if it is reversible. Then come the
// extension's own bytes, or if it has `destroy`, the handle of a block that holds them.
typedef struct {
    const char *failure;  // of a row that it holds, or NULL
    uint32_t failed_rows; // only a reversible form counts past 1
    bool is_started;
} wr_state_head;

size_t wr_extension_state_size(const wr_extension *extension); // with its head

// The extension's own bytes in a state that has been started.
void *wr_extension_state(const wr_extension *extension, const wr_heap *heap,
                         const wr_state_head *head);

// The same, after starting it if need be; or NULL.
void *wr_extension_start(const wr_extension *extension, wr_heap *heap, wr_state_head *head);

void wr_extension_stop(const wr_extension *extension, wr_heap *heap, wr_state_head *head);
void wr_extension_put(const wr_extension *extension, const wr_heap *heap, const wr_state_head *head,
                      wr_buffer *out);
WR_MUST_USE bool wr_extension_get(const wr_extension *extension, wr_heap *heap, wr_state_head *head,
                                  wr_cursor *in);

#endif
