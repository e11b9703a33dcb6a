// A socket that does not block, with or without TLS, and waits that have a limit.
#ifndef WR_LINK_H
#define WR_LINK_H

#include "base/common.h"

struct ssl_st;
struct ssl_ctx_st;

typedef struct {
    int socket;
    struct ssl_st *tls; // NULL until it is started
    short awaited;      // POLLIN or POLLOUT: what the last call that timed out was waiting for
} wr_link;

typedef enum { WR_LINK_OK, WR_LINK_TIMED_OUT, WR_LINK_CLOSED } wr_link_status;

// Everything from now on is encrypted. The handshake is a part of the next read.
WR_MUST_USE bool wr_link_start_tls(wr_link *link, struct ssl_ctx_st *context);

// Reads at least a byte. A timeout of 0 does not wait, and one of -1 has no limit.
WR_MUST_USE wr_link_status wr_link_read(wr_link *link, void *bytes, size_t capacity,
                                        int64_t timeout_ms, size_t *size);

// Writes it all. The timeout starts afresh whenever the client takes some. After a failure, nothing
// more can be written.
WR_MUST_USE wr_link_status wr_link_write(wr_link *link, const void *bytes, size_t size,
                                         int64_t timeout_ms);

// Says that nothing more will be written.
void wr_link_end_writing(wr_link *link);

void wr_link_close(wr_link *link);

int64_t wr_link_clock_ms(void); // steady, from any start

#endif
