// How objects are made, what they depend on, and how an edition takes the place of another.
#ifndef WR_DEFINITIONS_H
#define WR_DEFINITIONS_H

#include "hub/parts.h"

typedef WR_ARRAY(wr_object *) wr_objects;

// ---- object.c

// All that decides what a definition means, given those before it.
typedef struct {
    wr_str sql;
    uint32_t branch;                     // of a ROUTE
    wr_ast_parameter *const *parameters; // one for each use, in order
    size_t parameter_count;
    wr_str state_ttl; // empty for none
    bool is_trusted;
} wr_object_text;

wr_object_text wr_object_text_of(const wr_object *object);

// An object with no id, no columns and no parts. A fault in the SQL has err->at in text->sql.
WR_MUST_USE wr_status wr_object_parse(wr_hub *hub, const wr_object_text *text, wr_object **out,
                                      wr_error *err);

// Whether they differ only in spaces, comments, OR REPLACE and IF NOT EXISTS.
bool wr_object_is_same(const wr_object *a, const wr_object *b);

bool wr_columns_are_same(wr_schema a, wr_schema b);

bool wr_object_takes_writes(const wr_object *object);
bool wr_object_has_job(const wr_object *object);
bool wr_object_has_log(const wr_object *object);

// Of the last of the objects, which has its id and its columns: takes its log, and opens its parts.
WR_MUST_USE wr_status wr_object_open(const wr_objects *objects, weir_statement *statement,
                                     wr_object *replaced, wr_error *err);

// For one that could not be opened at a restart. It keeps its log, and the logs that it would read
// keep their rows.
WR_MUST_USE wr_status wr_object_set_aside(const wr_objects *objects, const wr_error *fault,
                                          wr_error *err);

// Whatever it stored goes, once nobody has it.
void wr_object_discard(wr_object *object);

// ---- uses.c

// Sets object->uses, to those among `others` that it names.
WR_MUST_USE bool wr_object_find_uses(wr_object *object, wr_object *const *others, size_t count);

bool wr_object_uses(const wr_object *object, const wr_object *used);

// Moves the objects that depend on any in `affected`, however indirectly, to its end, in order.
// Those that are already in it leave `objects` too. Both lists are in the arena.
WR_MUST_USE bool wr_objects_take_dependents(wr_objects *objects, wr_objects *affected,
                                            wr_arena *arena);

// An edition of the last of the objects and all that it depends on. A standing query keeps this, so
// that it keeps nothing else alive.
WR_MUST_USE wr_edition *wr_edition_of_last(wr_hub *hub, const wr_objects *objects);

// ---- publish.c

// For a statement that defines: waits for its turn, and lists the objects as its session sees them.
WR_MUST_USE wr_status wr_draft_start(weir_statement *statement, wr_arena *arena,
                                     wr_objects *objects, wr_error *err);
WR_MUST_USE wr_status wr_draft_set(weir_session *session, const wr_objects *objects, wr_error *err);

// An object that is made and lost in one request is in no edition that is published, but may have
// rows among what is pending. This has them go too.
WR_MUST_USE bool wr_draft_lose(weir_session *session, wr_object *object);

// Before the draft is committed, and after that has failed: see wr_job_fence().
void wr_definitions_fence(wr_hub *hub, const wr_edition *draft, bool is_up);

// Once the draft is on disk: stops the jobs that it lacks, and starts its new ones.
void wr_definitions_publish(wr_hub *hub, wr_edition *draft);

// Of all the jobs, when the folder is attached and when it is let go.
void wr_definitions_start(wr_hub *hub);
void wr_definitions_stop(wr_hub *hub);

#endif
