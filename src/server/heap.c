#include "server/heap.h"

#include "server/link.h"

#include <malloc.h>

enum { REST_FACTOR = 100 };

int64_t wr_heap_give_back(void) {
    const int64_t start_ms = wr_link_clock_ms();
#if defined(__GLIBC__) && !defined(WR_SANITIZES_ADDRESSES) && !defined(WR_SANITIZES_THREADS)
    malloc_trim(0);
#endif
    const int64_t rest_ms = (wr_link_clock_ms() - start_ms) * REST_FACTOR;
    return WR_MAX(rest_ms, WR_HEAP_REST_MS_MIN);
}
