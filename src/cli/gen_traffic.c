#include "cli/gen_traffic.h"

#include <math.h>

enum {
    ONE = 1 << 16,
    LAST_SEGMENT = WR_TRAFFIC_SEGMENTS - 1,
    EXIT_LANE = 4,
    FEET_PER_MPH = 44, // between two reports
    RAMP_MPH = 10,
    FREE_MPH = 88,
    JAM_MPH = 20,
    CARS_PER_MPH = 12, // so many more in a segment slow it by one
    LONGEST_TRIP = 50, // in segments
    // New cars in a second on an expressway, at the start and at the end.
    FIRST_RATE = 25,
    LAST_RATE = 44,
    RETURN_ONE_IN = 10,
    BREAKDOWN_ONE_IN = 500,
};

struct wr_expressway {
    uint32_t cars[2][WR_TRAFFIC_SEGMENTS];
    uint64_t owed;           // 65,536ths of a car that has yet to enter
    uint32_t crash_times[2]; // when each car of the next accident enters
    wr_car crash;            // what they have in common
};

static uint32_t draw(wr_traffic *traffic, int64_t least, int64_t most) {
    return (uint32_t)wr_gen_between(&traffic->random, least, most);
}

static uint32_t segment_of(const wr_car *car) {
    return car->driven / WR_TRAFFIC_SEGMENT_FEET;
}

static uint32_t *crowd_of(wr_traffic *traffic, const wr_car *car) {
    return &traffic->expressways[car->xway].cars[car->dir][segment_of(car)];
}

// Half of all trips start towards the middle, which so jams first.
static uint32_t pick_entrance(wr_traffic *traffic) {
    const uint32_t anywhere = draw(traffic, 0, LAST_SEGMENT - 1);
    return draw(traffic, 0, 1) ? anywhere : (anywhere + draw(traffic, 0, LAST_SEGMENT - 1)) / 2;
}

static void start_trip(wr_traffic *traffic, wr_car *car, uint32_t entrance) {
    const uint32_t length = draw(traffic, 1, LONGEST_TRIP);
    car->driven = entrance * WR_TRAFFIC_SEGMENT_FEET;
    car->exit = (uint8_t)WR_MIN(entrance + length, (uint32_t)LAST_SEGMENT);
    car->stage = WR_CAR_ENTERING;
    car->lane = 0;
    car->speed = RAMP_MPH;
}

static bool admit(wr_traffic *traffic, wr_cars *cars, wr_car car, uint32_t entrance) {
    car.vid = traffic->car_count++;
    start_trip(traffic, &car, entrance);
    ++*crowd_of(traffic, &car);
    return WR_ARRAY_PUSH(&traffic->budget, cars, car);
}

// Each period has one accident, at any moment of it, so two may overlap. Half of them are in or
// near the segment of the one before.
static void plan_accident(wr_traffic *traffic, wr_expressway *road, uint32_t period) {
    road->crash_times[0] = traffic->second + draw(traffic, 0, period - WR_TRAFFIC_PERIOD - 1);
    road->crash_times[1] = road->crash_times[0] + draw(traffic, 0, WR_TRAFFIC_PERIOD);
    wr_car *crash = &road->crash;
    uint32_t segment = segment_of(crash);
    const uint32_t choice = draw(traffic, 0, 3);
    if (choice >= 2 || traffic->second == 0) {
        crash->dir = (uint8_t)draw(traffic, 0, 1);
        segment = pick_entrance(traffic);
    } else if (choice == 1) {
        segment = (segment + draw(traffic, 1, 3)) % LAST_SEGMENT;
    }
    crash->driven = segment * WR_TRAFFIC_SEGMENT_FEET;
    crash->wait = (uint8_t)draw(traffic, 23, 43); // three to be noticed, then 10 to 20 minutes
}

static bool admit_crashing(wr_traffic *traffic, wr_cars *cars, wr_expressway *road) {
    if (traffic->plan.accidents == 0) return true;
    const uint32_t period = (uint32_t)(3600 / traffic->plan.accidents);
    if (traffic->second % period == 0) plan_accident(traffic, road, period);
    for (size_t i = 0; i < WR_COUNT(road->crash_times); i++) {
        if (road->crash_times[i] != traffic->second) continue;
        if (!admit(traffic, cars, road->crash, segment_of(&road->crash))) return false;
    }
    return true;
}

static bool admit_new(wr_traffic *traffic, wr_cars *cars, uint16_t xway) {
    wr_expressway *road = &traffic->expressways[xway];
    const uint64_t rise = (uint64_t)(LAST_RATE - FIRST_RATE) * traffic->second;
    road->owed += traffic->scale * FIRST_RATE + traffic->scale * rise / WR_TRAFFIC_SECONDS;
    for (; road->owed >= ONE; road->owed -= ONE) {
        wr_car car = {.xway = xway, .dir = (uint8_t)draw(traffic, 0, 1)};
        if (draw(traffic, 1, BREAKDOWN_ONE_IN) == 1) car.wait = (uint8_t)draw(traffic, 1, 8);
        if (!admit(traffic, cars, car, pick_entrance(traffic))) return false;
    }
    return admit_crashing(traffic, cars, road);
}

// Expressways are paired, and a car keeps to its pair, so that a pair can be checked alone.
static void come_back(wr_traffic *traffic, wr_car *car) {
    uint32_t entrance = segment_of(car);
    if (entrance == LAST_SEGMENT || draw(traffic, 0, 3) > 0) {
        const uint32_t xway = car->xway ^ draw(traffic, 0, 1);
        if (xway < traffic->plan.expressways) car->xway = (uint16_t)xway;
        car->dir = (uint8_t)draw(traffic, 0, 1);
        entrance = pick_entrance(traffic);
    }
    start_trip(traffic, car, entrance);
    ++*crowd_of(traffic, car);
}

static void drive(wr_traffic *traffic, wr_car *car) {
    uint32_t *crowd = crowd_of(traffic, car);
    const uint64_t bits = wr_gen_next(&traffic->random);
    const uint64_t lost = WR_MIN(*crowd * traffic->slowing / ONE, (uint64_t)FREE_MPH - JAM_MPH);
    const uint32_t was_in = segment_of(car);
    car->speed = (uint8_t)(FREE_MPH - lost - 8 + (bits & 15));
    car->lane = (uint8_t)(1 + (((bits >> 32) * 3) >> 32));
    car->driven += car->speed * (uint32_t)FEET_PER_MPH;
    car->driven = WR_MIN(car->driven, (car->exit + 1U) * WR_TRAFFIC_SEGMENT_FEET - 1);
    const uint32_t is_in = segment_of(car);
    crowd[0]--;
    // Some leave as they reach their exit's segment, and the others from within it.
    if (is_in < car->exit || (was_in < car->exit && (bits & 16))) {
        crowd[is_in - was_in]++;
        return;
    }
    car->lane = EXIT_LANE;
    car->stage = WR_CAR_LEAVING;
}

// False if the car is gone for good.
static bool move(wr_traffic *traffic, wr_car *car) {
    switch (car->stage) {
    case WR_CAR_DRIVING:
        if (car->wait == 0) {
            drive(traffic, car);
        } else {
            car->wait--;
            car->speed = 0;
        }
        return true;
    case WR_CAR_ENTERING: // all merge at one spot, so two that stall there have crashed
        car->driven += RAMP_MPH * FEET_PER_MPH;
        car->lane = (uint8_t)(1 + segment_of(car) % 3);
        car->stage = WR_CAR_DRIVING;
        return true;
    case WR_CAR_LEAVING:
        car->stage = WR_CAR_PARKED;
        car->wait = (uint8_t)draw(traffic, 2, 20);
        return draw(traffic, 1, RETURN_ONE_IN) == 1;
    default:
        if (--car->wait == 0) come_back(traffic, car);
        return true;
    }
}

bool wr_traffic_step(wr_traffic *traffic, wr_cars **moved) {
    wr_cars *cars = *moved = &traffic->turns[traffic->second % WR_TRAFFIC_PERIOD];
    size_t kept = 0;
    for (size_t i = 0; i < cars->count; i++) {
        cars->items[kept] = cars->items[i];
        kept += move(traffic, &cars->items[kept]);
    }
    cars->count = kept;
    for (int64_t xway = 0; xway < traffic->plan.expressways; xway++) {
        if (!admit_new(traffic, cars, (uint16_t)xway)) return false;
    }
    traffic->second++;
    return true;
}

bool wr_traffic_init(wr_traffic *traffic, const wr_traffic_plan *plan, uint64_t seed) {
    *traffic = (wr_traffic){.plan = *plan, .random = {seed}};
    traffic->scale = (uint64_t)llround(plan->scale * ONE);
    // Thinner traffic jams as soon as full traffic does.
    traffic->slowing = (uint64_t)ONE * ONE / (CARS_PER_MPH * traffic->scale);
    const size_t count = (size_t)plan->expressways;
    traffic->expressways = wr_alloc(&traffic->budget, count * sizeof(wr_expressway));
    if (!traffic->expressways) return false;
    for (size_t i = 0; i < count; i++)
        traffic->expressways[i] = (wr_expressway){.crash.xway = (uint16_t)i};
    return true;
}

void wr_traffic_free(wr_traffic *traffic) {
    for (size_t i = 0; i < WR_TRAFFIC_PERIOD; i++)
        WR_ARRAY_FREE(&traffic->budget, &traffic->turns[i]);
    wr_free(&traffic->budget, traffic->expressways,
            (size_t)traffic->plan.expressways * sizeof(wr_expressway));
}
