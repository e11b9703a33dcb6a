#include "hub/interrupt.h"

typedef struct waiter {
    struct waiter *next;
} waiter;

struct wr_turn {
    wr_budget *budget;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    waiter *waiters; // oldest first
    bool is_taken;
};

wr_turn *wr_turn_create(wr_budget *budget) {
    wr_turn *turn = wr_alloc_zeroed(budget, sizeof *turn);
    if (!turn) return NULL;
    turn->budget = budget;
    pthread_mutex_init(&turn->lock, NULL);
    pthread_cond_init(&turn->changed, NULL);
    return turn;
}

void wr_turn_destroy(wr_turn *turn) {
    if (!turn) return;
    pthread_cond_destroy(&turn->changed);
    pthread_mutex_destroy(&turn->lock);
    wr_free(turn->budget, turn, sizeof *turn);
}

static waiter **link_to(wr_turn *turn, const waiter *wanted) {
    waiter **link = &turn->waiters;
    while (*link && *link != wanted) link = &(*link)->next;
    return link;
}

bool wr_turn_take(wr_turn *turn, const atomic_bool *is_cancelled) {
    waiter self = {0};
    pthread_mutex_lock(&turn->lock);
    *link_to(turn, NULL) = &self;
    bool gave_up;
    while (!(gave_up = atomic_load(is_cancelled)) && (turn->is_taken || turn->waiters != &self))
        pthread_cond_wait(&turn->changed, &turn->lock);
    *link_to(turn, &self) = self.next;
    if (gave_up) pthread_cond_broadcast(&turn->changed); // the next may now be first
    turn->is_taken |= !gave_up;
    pthread_mutex_unlock(&turn->lock);
    return !gave_up;
}

void wr_turn_give(wr_turn *turn) {
    pthread_mutex_lock(&turn->lock);
    turn->is_taken = false;
    pthread_cond_broadcast(&turn->changed);
    pthread_mutex_unlock(&turn->lock);
}

void wr_turn_wake(wr_turn *turn) {
    pthread_mutex_lock(&turn->lock);
    pthread_cond_broadcast(&turn->changed);
    pthread_mutex_unlock(&turn->lock);
}
