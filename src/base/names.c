#include "base/names.h"

#include <stdio.h>

static wr_name_slot *slot_of(const wr_names *names, wr_str name) {
    for (size_t at = wr_name_hash(0, name);; at++) {
        wr_name_slot *slot = &names->slots[at & (names->capacity - 1)];
        if (!slot->name.data || wr_str_equal(slot->name, name) || wr_name_equal(slot->name, name))
            return slot;
    }
}

uint32_t wr_names_find(const wr_names *names, wr_str name) {
    const wr_name_slot *slot = names->count ? slot_of(names, name) : NULL;
    return slot && slot->name.data ? slot->value : WR_NONE;
}

static bool grow(wr_names *names, wr_arena *arena) {
    wr_names grown = {.count = names->count, .capacity = WR_MAX(names->capacity * 2, 16)};
    grown.slots = WR_NEW(arena, wr_name_slot, grown.capacity);
    if (!grown.slots) return false;
    for (size_t at = 0; at < names->capacity; at++) {
        if (names->slots[at].name.data) *slot_of(&grown, names->slots[at].name) = names->slots[at];
    }
    *names = grown;
    return true;
}

bool wr_names_add(wr_names *names, wr_str name, uint32_t value, wr_arena *arena) {
    if (names->count * 2 >= names->capacity && !grow(names, arena)) return false;
    wr_name_slot *slot = slot_of(names, name);
    if (slot->name.data) return true;
    *slot = (wr_name_slot){name.size ? name : WR_STR(""), value};
    names->count++;
    return true;
}

wr_str wr_names_add_numbered(wr_names *names, wr_str stem, uint32_t *suffix, uint32_t value,
                             wr_arena *arena) {
    const size_t room = sizeof "_4294967295";
    char *text = wr_arena_alloc(arena, stem.size + room);
    if (!text) return (wr_str){0};
    memcpy(text, stem.data, stem.size);
    wr_str name = {text, 0};
    do {
        *suffix = WR_MAX(*suffix + 1, 2);
        name.size = stem.size + (size_t)snprintf(text + stem.size, room, "_%" PRIu32, *suffix);
    } while (wr_names_find(names, name) != WR_NONE);
    return wr_names_add(names, name, value, arena) ? name : (wr_str){0};
}
