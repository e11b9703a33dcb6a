// Turns a parsed script into a network that can run: binds its names, builds a logical plan,
// works out its progress and state bounds, and lowers it to operators.
//
// Planning finds the inputs and, where columns are inferred, reads samples of them. It writes
// nothing, and does not change the catalog: the script's definitions shadow it while planning.
#ifndef WR_PLAN_H
#define WR_PLAN_H

#include "catalog/catalog.h"
#include "runtime/network.h"

// How a name is read whose rows a database stores.
typedef struct {
    struct wr_supply *supply;            // NULL if it is read as it is defined
    const wr_ast_statement *declaration; // a stream or a table, which stands for the definition
    const char *kind;                    // of the definition, for messages
    wr_input_mode mode;                  // unless that has its own
} wr_stored;

typedef struct wr_stores {
    // Called once for each stream, table and view that is bound.
    wr_status (*find)(struct wr_stores *self, const wr_definition *definition, wr_stored *out,
                      wr_error *err);
} wr_stores;

// All that this points to is borrowed for the plan's life, as are the script and its text.
typedef struct {
    wr_catalog catalog;
    wr_stores *stores;                      // or NULL
    const struct wr_extensions *extensions; // or NULL
    const wr_connect_context *connect;      // its pool holds the plan
    wr_limits limits;
    const struct wr_plan_session *session; // or NULL: a standing query has none

    // Folders, or NULL. With `stores`, a path that is not trusted must lie in the first.
    const char *files, *secrets;

    // Whether a program can push rows into a stream that has no path.
    bool allow_pushed;

    bool punctuates; // the SELECT does, as a sink with that option

    // If not NULL, the script's one source reads this, as if it had inferred these columns. The
    // plan does not close it.
    wr_input *opened;
    wr_schema opened_columns;

    bool keeps_state;         // the network will be checkpointed
    const wr_manifest *saved; // the checkpoint that it resumes from, or NULL
    wr_restart_policy restarts;
} wr_plan_options;

typedef struct {
    wr_str stream;
    wr_input *input;
    wr_schema stored; // the columns that a pushed batch holds
    bool takes_only_text;
} wr_pushed_input;

// To show when the query starts: one or more whole sentences.
typedef struct {
    wr_severity severity;
    const char *text;
} wr_plan_message;

typedef struct {
    wr_network_plan network; // has no nodes if the script only defines names

    bool has_select;
    wr_schema select; // has no fields without one

    // For a database: what * gives of the script's last stream, table or view, if that is known.
    wr_schema defined;
    wr_str defined_time; // the name of its time column, if it has one

    const wr_pushed_input *pushed; // those that the network reads
    uint32_t pushed_count;

    const wr_plan_message *messages;
    uint32_t message_count;
} wr_plan;

// The script's parameters have their values. On failure, *out is NULL; for a fault in SQL, err->at
// points into the text of the script, or of the catalog's definition that holds it.
WR_MUST_USE wr_status wr_plan_create(const wr_ast_script *script, const wr_plan_options *options,
                                     wr_plan **out, wr_error *err);

// Before a run: refuses a script that would discard saved state, unless the options allow that.
WR_MUST_USE wr_status wr_plan_check_edits(const wr_plan *plan, wr_error *err);

// For a first run whose SELECT punctuates: the greatest value that a column of that could have had
// in a row that it lacks because a supply started late. INT64_MIN if there is none, or none is
// known.
int64_t wr_plan_missed(const wr_plan *plan, uint32_t column);

typedef enum { WR_EXPLAIN_TEXT, WR_EXPLAIN_JSON, WR_EXPLAIN_DOT } wr_explain_format;

// Appends the network, its progress, its state bounds, and with checkpoints what becomes of saved
// state. The caller checks out->failed.
void wr_plan_explain(const wr_plan *plan, wr_explain_format format, wr_buffer *out);

// Closes the inputs, so the network has been destroyed. Accepts NULL.
void wr_plan_destroy(wr_plan *plan);

#endif
