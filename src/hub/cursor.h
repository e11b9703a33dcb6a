// DECLARE, FETCH and CLOSE. A cursor is a statement that its session keeps part-run.
#ifndef WR_HUB_CURSOR_H
#define WR_HUB_CURSOR_H

#include "hub/session.h"

void wr_cursors_close(weir_session *session, bool also_held);

#endif
