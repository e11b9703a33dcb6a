// Contents as a part of an object: see parts.h.
#include "hub/contents_draft.h"
#include "hub/parts.h"

static uint32_t find_column(wr_schema columns, wr_str name) {
    for (uint32_t i = 0; i < columns.count; i++) {
        if (wr_name_equal(columns.fields[i].name, name)) return i;
    }
    return WR_NONE;
}

static bool is_time(const wr_object *view, uint32_t at) {
    if (at == WR_NONE) return false;
    const wr_kind kind = view->stored.fields[at].type.kind;
    return view->retains_ticks ? kind == WR_BIGINT : kind == WR_TIMESTAMP || kind == WR_DATE;
}

static bool names_a_watermark(const wr_edition *edition, wr_str name) {
    for (size_t i = 0; i < edition->object_count; i++) {
        const wr_ast_statement *statement = edition->objects[i]->statement;
        for (size_t j = 0; j < statement->watermarks.count; j++) {
            if (wr_name_equal(statement->watermarks.items[j].column.text, name)) return true;
        }
    }
    return false;
}

static uint32_t choose_time_column(const wr_object *view, const wr_edition *edition) {
    const wr_schema columns = view->stored;
    const wr_str bounds[] = {WR_STR("window_end"), WR_STR("window_start")};
    for (size_t i = 0; i < WR_COUNT(bounds); i++) {
        const uint32_t at = find_column(columns, bounds[i]);
        if (is_time(view, at)) return at;
    }
    uint32_t first = WR_NONE;
    for (uint32_t at = 0; at < columns.count; at++) {
        if (!is_time(view, at)) continue;
        if (names_a_watermark(edition, columns.fields[at].name)) return at;
        first = WR_MIN(first, at);
    }
    return view->retains_ticks ? WR_NONE : first;
}

static wr_status list_key(const wr_object *object, uint32_t *key, wr_error *err) {
    const wr_ast_names *names = &object->statement->primary_key;
    for (size_t i = 0; i < names->count; i++) {
        if ((key[i] = find_column(object->stored, names->items[i].text)) != WR_NONE) continue;
        wr_error_set(err, WR_BAD_SCRIPT, "the primary key names %s, which is not a stored column",
                     wr_quote(names->items[i].text).text);
        err->at = names->items[i].at;
        err->code = "42703";
        return WR_BAD_SCRIPT;
    }
    return WR_OK;
}

static bool has_key(const wr_contents *contents, const uint32_t *key, uint32_t key_count) {
    for (uint32_t at = 0; at < contents->columns.count; at++) {
        bool is_listed = false;
        for (uint32_t i = 0; i < key_count; i++) is_listed |= key[i] == at;
        if (is_listed != (contents->is_key && contents->is_key[at])) return false;
    }
    return true;
}

static wr_status refuse(const wr_object *object, const char *fault, const char *hint,
                        wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "%s %s", wr_quote(object->statement->name.text).text, fault);
    wr_error_hint(err, "%s", hint);
    err->at = object->statement->name.at;
    err->code = "42P16";
    return WR_BAD_SCRIPT;
}

wr_status wr_contents_open(const wr_opening *opening, wr_error *err) {
    wr_object *object = opening->object;
    const uint32_t key_count = (uint32_t)object->statement->primary_key.count;
    uint32_t *key = WR_NEW(&object->script->arena, uint32_t, key_count);
    if (!key) return wr_error_no_memory(err);
    WR_TRY(list_key(object, key, err));

    if (object->statement->is_materialized && object->retain_us &&
        (object->time_column = choose_time_column(object, opening->edition)) == WR_NONE)
        return refuse(object, "has no time column for retain to go by",
                      "Select one, such as window_end. A duration goes by a TIMESTAMP or a DATE, "
                      "and a plain number by a BIGINT.",
                      err);

    wr_contents *kept = opening->replaced ? opening->replaced->contents : NULL;
    if (!kept)
        return wr_contents_load(object->hub->journal, object->log, object->stored, key, key_count,
                                !object->statement->is_materialized, &object->hub->contents_budget,
                                &object->contents, err);
    if (!has_key(kept, key, key_count))
        return refuse(object, "cannot be given another primary key",
                      "Create a new table, and fill it with INSERT ... SELECT.", err);
    object->contents = wr_contents_retain(kept);
    return WR_OK;
}

// Rows cannot be evicted as a query can, so one that grew without end would starve all else.
wr_status wr_contents_check_room(const wr_object *object, wr_error *err) {
    const wr_budget *all = &object->hub->contents_budget;
    const size_t limit = wr_budget_limit(all), used = object->contents->budget.used;
    if (!limit || used + all->used <= limit) return WR_OK;
    (void)WR_FAIL_AS(err, WR_FAILED, "53200",
                     "%s takes %s, and may grow no more under the memory limit of %s",
                     wr_quote(object->statement->name.text).text, wr_size_name(used).text,
                     wr_size_name(limit).text);
    wr_error_hint(err, "%s, or raise the limit.",
                  object->statement->is_materialized
                      ? "Give it WITH (retain = '1 hour'), select fewer rows"
                      : "Delete some rows");
    return WR_FAILED;
}

void wr_contents_close(wr_object *object) {
    wr_contents_release(object->contents);
    object->contents = NULL;
}
