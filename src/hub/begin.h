// BEGIN, savepoints, and what ends them. They group no writes, so a ROLLBACK succeeds only where
// there is none that it would have to undo. It does undo SET.
#ifndef WR_BEGIN_H
#define WR_BEGIN_H

#include "hub/session_settings.h"

// What the settings will be after COMMIT, which SET LOCAL leaves alone; NULL with no BEGIN.
wr_session_settings *wr_session_settings_after_block(weir_session *session);

// Forgets any BEGIN, and closes the cursors that end with it.
void wr_session_end_block(weir_session *session);

#endif
