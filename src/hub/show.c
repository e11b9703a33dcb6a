// SHOW, of settings and of definitions.
#include "hub/classes.h"
#include "hub/listing.h"
#include "hub/session_settings.h"

#include <stdlib.h>

typedef struct {
    wr_listing listing;
    wr_field setting;
} show;

static wr_status find_columns(weir_statement *self, wr_schema *columns, wr_error *err) {
    static const wr_field all[] = {WR_TEXT_FIELD("name"), WR_TEXT_FIELD("setting"),
                                   WR_TEXT_FIELD("description")};
    static const wr_field created[] = {WR_TEXT_FIELD("name"), WR_TEXT_FIELD("sql")};
    if (self->methods != &wr_show_class) {
        *columns = (wr_schema){created, self->methods == &wr_list_class ? 1 : 2};
    } else if (self->ast->name.text.size) {
        uint32_t setting;
        WR_TRY(wr_setting_find(self->ast->name.text, &setting, err));
        wr_field *field = &((show *)self)->setting;
        *field = (wr_field){wr_str_of(wr_setting_name(setting)), WR_TYPE(WR_TEXT)};
        *columns = (wr_schema){field, 1};
    } else {
        *columns = (wr_schema){all, WR_COUNT(all)};
    }
    return WR_OK;
}

static wr_status describe(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err) {
    (void)arena;
    return find_columns(self, &out->columns, err);
}

static void add_settings(wr_listing *listing, wr_str name) {
    for (uint32_t i = 0; i < wr_setting_count(); i++) {
        if (name.size && !wr_name_equal(name, wr_str_of(wr_setting_name(i)))) continue;
        if (!name.size) wr_listing_add_text(listing, wr_setting_name(i));
        wr_listing_add_text(listing, wr_setting_value(listing->base.session, i));
        if (!name.size) wr_listing_add_text(listing, wr_setting_purpose(i));
    }
}

static int compare_cells(const void *a, const void *b) {
    return wr_str_compare(*(const wr_str *)a, *(const wr_str *)b);
}

static void add_names(wr_listing *listing, const wr_edition *edition, wr_object_kind kind) {
    for (size_t i = 0; i < edition->object_count; i++) {
        const wr_object *object = edition->objects[i];
        if (wr_object_kind_of(object) == kind)
            wr_listing_add(listing, object->statement->name.text);
    }
    if (listing->cells.count)
        qsort(listing->cells.items, listing->cells.count, sizeof(wr_str), compare_cells);
}

static wr_status add_definition(wr_listing *listing, const wr_edition *edition, wr_error *err) {
    const wr_ast_statement *ast = listing->base.ast;
    wr_object *object;
    WR_TRY(wr_edition_require(edition, ast->command->object, ast->name, &object, err));
    wr_listing_add(listing, object->statement->name.text);
    wr_listing_add(listing, object->statement->at);
    return WR_OK;
}

static wr_status add_rows(wr_listing *listing, wr_error *err) {
    const weir_statement *self = &listing->base;
    if (self->methods == &wr_show_class) {
        add_settings(listing, self->ast->name.text);
        return WR_OK;
    }
    wr_edition *edition = wr_session_edition(self->session);
    wr_status status = WR_OK;
    if (self->methods == &wr_list_class) {
        add_names(listing, edition, self->ast->command->object);
    } else {
        status = add_definition(listing, edition, err);
    }
    wr_edition_release(edition);
    return status;
}

static wr_status next(weir_statement *self, int64_t timeout_us, wr_batch **rows, wr_schema *columns,
                      bool *is_done, wr_error *err) {
    (void)timeout_us;
    wr_listing *listing = (wr_listing *)self;
    WR_TRY(find_columns(self, columns, err));
    if (wr_listing_starts(listing)) WR_TRY(add_rows(listing, err));
    return wr_listing_give(listing, *columns, "SHOW", rows, is_done, err);
}

const wr_statement_class wr_show_class = {.size = sizeof(show),
                                          .kind = WEIR_READS,
                                          .describe = describe,
                                          .next = next,
                                          .reset = wr_listing_reset};

const wr_statement_class wr_list_class = {.size = sizeof(show),
                                          .kind = WEIR_READS,
                                          .needs = WR_MAY_READ,
                                          .describe = describe,
                                          .next = next,
                                          .reset = wr_listing_reset};

const wr_statement_class wr_show_create_class = {.size = sizeof(show),
                                                 .kind = WEIR_READS,
                                                 .needs = WR_MAY_READ,
                                                 .describe = describe,
                                                 .next = next,
                                                 .reset = wr_listing_reset};
