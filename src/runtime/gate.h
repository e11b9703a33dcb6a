// A counter that threads wait on: task n passes once n tasks have. Waits are usually a few
// microseconds, so they spin before they sleep.
#ifndef WR_GATE_H
#define WR_GATE_H

#include "base/common.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    atomic_uint_fast64_t passed;
    atomic_uint sleepers;
    pthread_mutex_t lock;
    pthread_cond_t moved;
} wr_gate;

#define WR_GATE_INIT                                                                               \
    ((wr_gate){.lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER})

// Returns once at least `turn` have passed.
void wr_gate_wait(wr_gate *gate, uint64_t turn);
void wr_gate_pass(wr_gate *gate);

#endif
