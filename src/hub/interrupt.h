// The ways in which a statement waits for its turn, and is stopped from outside.
#ifndef WR_INTERRUPT_H
#define WR_INTERRUPT_H

#include "hub/session.h"

// ---- turn.c: a lock that is given in order of asking, and may be let go on any thread

typedef struct wr_turn wr_turn;

WR_MUST_USE wr_turn *wr_turn_create(wr_budget *budget);
void wr_turn_destroy(wr_turn *turn); // accepts NULL

// False if it gave up, as it does when it is woken and finds *is_cancelled set.
WR_MUST_USE bool wr_turn_take(wr_turn *turn, const atomic_bool *is_cancelled);
void wr_turn_give(wr_turn *turn);
void wr_turn_wake(wr_turn *turn);

// ---- alarm.c: a thread that sleeps until a running statement is out of time

typedef struct wr_alarm wr_alarm;

WR_MUST_USE wr_status wr_alarm_start(wr_hub *hub, wr_error *err);
void wr_alarm_stop(wr_hub *hub);

// After a running statement has been given this deadline.
void wr_alarm_expect(wr_alarm *alarm, int64_t deadline_us);

// ---- interrupt.c

// Under the session's lock. Only the first cause counts.
void wr_statement_interrupt(weir_statement *statement, wr_interruption cause);

// Makes it the session's running statement; and no longer so.
void wr_statement_enter(weir_statement *statement);
void wr_statement_leave(weir_statement *statement);

// Forgets its dependencies, its deadline and whether it was cancelled.
void wr_statement_detach(weir_statement *statement);

// Cancels every statement that depends on an object that the edition lacks.
void wr_hub_interrupt_orphans(wr_hub *hub, const wr_edition *edition);

#endif
