// The cars of the Linear Road benchmark, simulated a second at a time in integer arithmetic. Memory
// grows with the cars on the road, and not with the rows.
#ifndef WR_CLI_GEN_TRAFFIC_H
#define WR_CLI_GEN_TRAFFIC_H

#include "base/budget.h"
#include "cli/gen_kinds.h"

enum {
    WR_TRAFFIC_SECONDS = 3 * 60 * 60,
    WR_TRAFFIC_PERIOD = 30, // seconds between a car's reports
    WR_TRAFFIC_SEGMENTS = 100,
    WR_TRAFFIC_SEGMENT_FEET = 5280,
};

typedef struct {
    int64_t expressways;
    int64_t accidents; // in an hour, on each
    double scale;      // of the number of cars
} wr_traffic_plan;

typedef enum { WR_CAR_ENTERING, WR_CAR_DRIVING, WR_CAR_LEAVING, WR_CAR_PARKED } wr_car_stage;

typedef struct {
    uint32_t vid;
    uint32_t driven; // feet from where its direction begins
    uint16_t xway;
    uint8_t dir, lane, speed;
    uint8_t exit;  // the segment at which it leaves, counted as `driven` is
    uint8_t stage; // a wr_car_stage; a parked car does not report
    uint8_t wait;  // reports for which it is to stand still, or to stay parked
    uint8_t asked; // left to the caller, and kept from trip to trip
} wr_car;

typedef WR_ARRAY(wr_car) wr_cars;

typedef struct wr_expressway wr_expressway;

typedef struct {
    wr_traffic_plan plan;
    wr_gen_random random;
    wr_budget budget;
    uint32_t second;    // the next one
    uint32_t car_count; // so far, and so the next vid
    uint64_t scale;     // in 65,536ths
    uint64_t slowing;   // what a car takes from its segment's speed, in 65,536ths of a mph
    wr_expressway *expressways;
    wr_cars turns[WR_TRAFFIC_PERIOD]; // by the second at which they report
} wr_traffic;

// These two give false if memory ran out. The traffic must be freed even then.
WR_MUST_USE bool wr_traffic_init(wr_traffic *traffic, const wr_traffic_plan *plan, uint64_t seed);

// Moves the cars whose turn it is, and lends them until the next call.
WR_MUST_USE bool wr_traffic_step(wr_traffic *traffic, wr_cars **moved);

void wr_traffic_free(wr_traffic *traffic);

// In feet from the west end.
static inline uint32_t wr_car_position(const wr_car *car) {
    return car->dir ? WR_TRAFFIC_SEGMENTS * WR_TRAFFIC_SEGMENT_FEET - 1 - car->driven : car->driven;
}

#endif
