// Gives freed memory back to the system. The heap keeps every page that it has ever touched, so as
// queries come and go, the resident size would creep up though nothing leaks.
#ifndef WR_SERVER_HEAP_H
#define WR_SERVER_HEAP_H

#include "base/common.h"

enum { WR_HEAP_REST_MS_MIN = 3000 };

// Gives the time to let pass before doing so again, which is long if this took long.
int64_t wr_heap_give_back(void);

#endif
