#include "state/wheel.h"

enum { DIGIT_BITS = 6, SLOTS = 1 << DIGIT_BITS };

// An emptied slot keeps no more room than this, or each in turn would keep its largest.
enum { TIMERS_KEPT = 16 };

static uint64_t from_least(int64_t time) {
    return (uint64_t)time ^ (UINT64_C(1) << 63);
}

static uint32_t highest_difference(uint64_t a, uint64_t b) {
    return (63 - (uint32_t)__builtin_clzll(a ^ b)) / DIGIT_BITS;
}

static uint32_t digit_of(uint64_t value, uint32_t digit) {
    return (uint32_t)(value >> (digit * DIGIT_BITS)) % SLOTS;
}

bool wr_wheel_add(wr_wheel *wheel, wr_timer timer) {
    const uint64_t time = from_least(timer.time);
    if (time <= wheel->reached) return WR_ARRAY_PUSH(wheel->budget, &wheel->fired, timer);
    const uint32_t digit = highest_difference(time, wheel->reached), slot = digit_of(time, digit);
    if (WR_UNLIKELY(!wheel->slots[digit])) {
        wheel->slots[digit] = wr_alloc_zeroed(wheel->budget, SLOTS * sizeof(wr_timer_list));
        if (!wheel->slots[digit]) return false;
    }
    if (!WR_ARRAY_PUSH(wheel->budget, &wheel->slots[digit][slot], timer)) return false;
    wheel->occupied[digit] |= UINT64_C(1) << slot;
    wheel->count++;
    return true;
}

// Adds a slot's timers again, which fires them or moves them to a lower digit.
static bool empty_slot(wr_wheel *wheel, uint32_t digit, uint32_t slot) {
    wr_timer_list *list = &wheel->slots[digit][slot];
    for (size_t i = 0; i < list->count; i++) {
        if (!wr_wheel_add(wheel, list->items[i])) return false;
    }
    wheel->count -= list->count;
    list->count = 0;
    if (list->capacity > TIMERS_KEPT) WR_ARRAY_FREE(wheel->budget, list);
    wheel->occupied[digit] &= ~(UINT64_C(1) << slot);
    return true;
}

bool wr_wheel_advance(wr_wheel *wheel, int64_t watermark) {
    const uint64_t to = from_least(watermark);
    if (to <= wheel->reached) return true;
    const uint32_t top = highest_difference(to, wheel->reached);
    wheel->reached = to;
    for (uint32_t digit = 0; digit <= top; digit++) {
        uint64_t slots = wheel->occupied[digit];
        if (digit == top) slots &= UINT64_MAX >> (SLOTS - 1 - digit_of(to, top));
        for (; slots; slots &= slots - 1) {
            if (!empty_slot(wheel, digit, (uint32_t)__builtin_ctzll(slots))) return false;
        }
    }
    return true;
}

static void insertion_sort(wr_timer *timers, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const wr_timer moved = timers[i];
        size_t at = i;
        for (; at > 0 && timers[at - 1].time > moved.time; at--) timers[at] = timers[at - 1];
        timers[at] = moved;
    }
}

// One pass of a radix sort, on a byte of the distance from the least time.
static void sort_by_byte(const wr_timer *from, wr_timer *to, size_t count, uint64_t least,
                         uint32_t shift) {
    size_t starts[257] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(((uint64_t)from[i].time - least) >> shift) % 256 + 1]++;
    for (size_t byte = 1; byte < 256; byte++) starts[byte] += starts[byte - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(((uint64_t)from[i].time - least) >> shift) % 256]++] = from[i];
}

bool wr_timer_list_sort(wr_timer_list *list, wr_budget *budget) {
    if (list->count <= 32) {
        insertion_sort(list->items, list->count);
        return true;
    }
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < list->count; i++) {
        least = WR_MIN(least, list->items[i].time);
        most = WR_MAX(most, list->items[i].time);
    }
    wr_timer_list spare = {0};
    if (!WR_ARRAY_RESERVE(budget, &spare, list->count)) return false;
    spare.count = list->count;
    for (uint32_t shift = 0; shift < 64 && ((uint64_t)most - (uint64_t)least) >> shift;
         shift += 8) {
        sort_by_byte(list->items, spare.items, list->count, (uint64_t)least, shift);
        const wr_timer_list sorted = spare;
        spare = *list;
        *list = sorted;
    }
    WR_ARRAY_FREE(budget, &spare);
    return true;
}

void wr_wheel_destroy(wr_wheel *wheel) {
    for (uint32_t digit = 0; digit < WR_WHEEL_DIGITS; digit++) {
        for (uint32_t slot = 0; wheel->slots[digit] && slot < SLOTS; slot++)
            WR_ARRAY_FREE(wheel->budget, &wheel->slots[digit][slot]);
        wr_free(wheel->budget, wheel->slots[digit], SLOTS * sizeof(wr_timer_list));
    }
    WR_ARRAY_FREE(wheel->budget, &wheel->fired);
    *wheel = (wr_wheel){.budget = wheel->budget};
}
