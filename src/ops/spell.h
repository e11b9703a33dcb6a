// Turns changes into plain rows. It adds a last column, "+" or "-", and gives a row of weight n or
// -n that many times. An update that changes none of its columns is left out. It has no spec.
#ifndef WR_SPELL_H
#define WR_SPELL_H

#include "ops/op.h"

extern const wr_op_class wr_spell_op;

#endif
