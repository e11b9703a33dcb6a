// What SET changes and SHOW shows. A value that Weir would not honour is refused.
#ifndef WR_SESSION_SETTINGS_H
#define WR_SESSION_SETTINGS_H

#include "hub/session.h"

enum { WR_SETTING_SIZE = 96, WR_SETTINGS_MAX = 36 };

// A copy of this is a snapshot.
typedef struct wr_session_settings {
    int64_t statement_timeout_us; // 0 for none
    bool is_read_only;            // by default_transaction_read_only
    bool hides_notes, hides_warnings;
    char values[WR_SETTINGS_MAX][WR_SETTING_SIZE];
} wr_session_settings;

void wr_session_settings_init(wr_session_settings *settings);

// If value.data is NULL, gives it its first value. Changes nothing if it fails.
WR_MUST_USE wr_status wr_session_settings_set(wr_session_settings *settings, wr_str name,
                                              wr_str value, wr_error *err);

// Settings are numbered from 0, in order of name.
uint32_t wr_setting_count(void);
const char *wr_setting_name(uint32_t setting);
const char *wr_setting_purpose(uint32_t setting);
const char *wr_setting_value(weir_session *session, uint32_t setting);
WR_MUST_USE wr_status wr_setting_find(wr_str name, uint32_t *setting, wr_error *err);

#endif
