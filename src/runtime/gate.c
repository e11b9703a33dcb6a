#include "runtime/gate.h"

#include "base/cpu.h"

#include <sched.h>

// Some tens of microseconds, which is what falling asleep and waking would cost. The yields let
// the awaited thread run if it has no core of its own.
enum { YIELDS = 64, SPINS_FOR_EACH_YIELD = 64 };

void wr_gate_wait(wr_gate *gate, uint64_t turn) {
    for (int spin = 1; spin <= YIELDS * SPINS_FOR_EACH_YIELD; spin++) {
        if (atomic_load_explicit(&gate->passed, memory_order_acquire) >= turn) return;
        wr_cpu_relax();
        if (spin % SPINS_FOR_EACH_YIELD == 0) sched_yield();
    }
    pthread_mutex_lock(&gate->lock);
    atomic_fetch_add(&gate->sleepers, 1);
    while (atomic_load(&gate->passed) < turn) pthread_cond_wait(&gate->moved, &gate->lock);
    atomic_fetch_sub(&gate->sleepers, 1);
    pthread_mutex_unlock(&gate->lock);
}

void wr_gate_pass(wr_gate *gate) {
    atomic_fetch_add(&gate->passed, 1);
    if (atomic_load(&gate->sleepers) == 0) return;
    pthread_mutex_lock(&gate->lock);
    pthread_cond_broadcast(&gate->moved);
    pthread_mutex_unlock(&gate->lock);
}
