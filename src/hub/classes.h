// The classes of statement that have no header of their own.
#ifndef WR_CLASSES_H
#define WR_CLASSES_H

#include "hub/session.h"

extern const wr_statement_class wr_create_class, wr_drop_class, wr_checkpoint_class,
    wr_backup_class;
extern const wr_statement_class wr_list_class, wr_list_users_class, wr_show_create_class;
extern const wr_statement_class wr_show_class, wr_control_class, wr_block_class;
extern const wr_statement_class wr_create_user_class, wr_alter_user_class, wr_create_token_class;
extern const wr_statement_class wr_drop_user_class;
extern const wr_statement_class wr_declare_class, wr_fetch_class, wr_close_class;

#endif
