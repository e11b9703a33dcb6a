// The statements that make, change, drop and list users and tokens.
#include "hub/classes.h"
#include "hub/listing.h"
#include "hub/users.h"

enum { PASSWORD_MAX = 1024 };

// Rights are checked again, since they may have been lost while it waited for its turn.
static wr_status open_draft(weir_statement *self, wr_users **users, wr_error *err) {
    weir_session *session = self->session;
    WR_TRY(wr_session_start_changing(self, err));
    WR_TRY(wr_statement_check_rights(self, err));
    if (!session->draft_users)
        session->draft_users = wr_users_copy(session->hub->users, &session->hub->engine->budget);
    *users = session->draft_users;
    return *users ? WR_OK : wr_error_no_memory(err);
}

static wr_status refuse_missing(wr_object_kind kind, wr_ast_name name, wr_error *err) {
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42704", "there is no %s %s", wr_object_kind_name(kind),
                     wr_quote(name.text).text);
    err->at = name.at;
    return WR_BAD_SCRIPT;
}

static wr_status add_account(wr_users *users, wr_object_kind kind, wr_str name, wr_account account,
                             wr_error *err) {
    const char *what = wr_object_kind_name(kind);
    if (wr_users_find(users, kind, name))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42710", "a %s named %s already exists", what,
                          wr_quote(name).text);
    if (name.size > WR_USER_NAME_MAX)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42622", "the name of a %s can have at most %d bytes",
                          what, WR_USER_NAME_MAX);
    memcpy(account.name, name.data, name.size);
    return WR_ARRAY_PUSH(users->budget, &users->accounts, account) ? WR_OK
                                                                   : wr_error_no_memory(err);
}

static wr_status check_admin_is_left(const wr_users *users, wr_error *err) {
    for (size_t i = 0; i < users->accounts.count; i++) {
        if (users->accounts.items[i].role == WR_ROLE_ADMIN) return WR_OK;
    }
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "55006", "there must always be an admin among the users");
    wr_error_hint(err, "First make another user with ROLE admin.");
    return WR_BAD_SCRIPT;
}

// Leaves `stored` empty for no password.
static wr_status hash_password(weir_statement *self, char *stored, wr_error *err) {
    const weir_database *options = &self->session->hub->options;
    const wr_ast_expr *value = self->ast->command->value;
    memset(stored, 0, WEIR_CREDENTIAL_MAX);
    if (!value || value->kind == WR_AST_NULL) return WR_OK;
    wr_str password;
    WR_TRY(wr_text_of_literal(value, &password, err));
    if (!password.size || password.size > PASSWORD_MAX || memchr(password.data, 0, password.size))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "22023",
                          "a password must have from 1 to %d bytes, and none of them zero",
                          PASSWORD_MAX);
    if (!options->hash_password)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000", "this program does not take passwords");
    char text[PASSWORD_MAX + 1] = {0};
    memcpy(text, password.data, password.size);
    const int failed = options->hash_password(options->context, text, stored);
    explicit_bzero(text, sizeof text);
    stored[WEIR_CREDENTIAL_MAX - 1] = '\0';
    return failed || !*stored ? WR_FAIL(err, WR_FAILED, "cannot hash the password") : WR_OK;
}

static wr_status create_user(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                             wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    wr_users *users;
    wr_account user = {.role = self->ast->command->role};
    WR_TRY(hash_password(self, user.stored, err));
    WR_TRY(open_draft(self, &users, err));
    if (self->ast->if_not_exists && wr_users_find(users, WR_OBJECT_USER, self->ast->name.text))
        return wr_statement_finish(self, "CREATE ROLE", is_done);
    const bool is_first = !users->accounts.count;
    if (user.role == WR_ROLE_ABSENT) user.role = is_first ? WR_ROLE_ADMIN : WR_ROLE_READ;
    if (is_first && user.role != WR_ROLE_ADMIN) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "55000", "the first user must be an admin");
        wr_error_hint(err,
                      "Once there is a user, only an admin can make others. Write ROLE admin.");
        return WR_BAD_SCRIPT;
    }
    user.user_id = ++users->last_id;
    WR_TRY(add_account(users, WR_OBJECT_USER, self->ast->name.text, user, err));
    if (is_first && !user.stored[0])
        wr_session_notify(self->session, WR_WARNING,
                          "The only admin has no password. Give it one, or a token, before this "
                          "session ends.");
    return wr_statement_finish(self, "CREATE ROLE", is_done);
}

// Anyone may change their own password.
static wr_status alter_user(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                            wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    const wr_ast_command *command = self->ast->command;
    weir_session *session = self->session;
    char stored[WEIR_CREDENTIAL_MAX];
    wr_users *users;
    WR_TRY(hash_password(self, stored, err));
    WR_TRY(open_draft(self, &users, err));
    wr_account *user = wr_users_find(users, WR_OBJECT_USER, self->ast->name.text);
    if (!(session->rights & WR_MAY_ADMINISTER) &&
        (!user || user->user_id != session->user_id || command->role != WR_ROLE_ABSENT))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42501",
                          "permission denied: only an admin can change a role, or another user");
    if (!user) return refuse_missing(WR_OBJECT_USER, self->ast->name, err);
    if (command->value) memcpy(user->stored, stored, sizeof stored);
    if (command->role != WR_ROLE_ABSENT) user->role = command->role;
    WR_TRY(check_admin_is_left(users, err));
    return wr_statement_finish(self, "ALTER ROLE", is_done);
}

// A user's tokens go with it.
static void remove_account(wr_users *users, const wr_account *account) {
    const uint64_t user_id = account->role == WR_ROLE_ABSENT ? 0 : account->user_id;
    size_t kept = 0;
    for (size_t i = 0; i < users->accounts.count; i++) {
        const wr_account *each = &users->accounts.items[i];
        if (each != account && each->user_id != user_id) users->accounts.items[kept++] = *each;
    }
    users->accounts.count = kept;
}

static wr_status drop_accounts(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                               wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    const wr_ast_command *command = self->ast->command;
    wr_users *users;
    WR_TRY(open_draft(self, &users, err));
    for (size_t i = 0; i < command->names.count; i++) {
        const wr_ast_name name = command->names.items[i];
        const wr_account *account = wr_users_find(users, command->object, name.text);
        if (account) {
            remove_account(users, account);
            WR_TRY(check_admin_is_left(users, err));
        } else if (command->if_exists) {
            wr_session_notify(self->session, WR_NOTE, "There is no %s %s to drop.",
                              wr_object_kind_name(command->object), wr_quote(name.text).text);
        } else {
            return refuse_missing(command->object, name, err);
        }
    }
    if (!users->accounts.count) { // there were none, and none is how that is kept
        wr_users_free(users);
        self->session->draft_users = NULL;
    }
    return wr_statement_finish(self, command->object == WR_OBJECT_USER ? "DROP ROLE" : "DROP TOKEN",
                               is_done);
}

// ---- Those that give rows

static wr_schema columns_of(const weir_statement *self) {
    static const wr_field token[] = {WR_TEXT_FIELD("token")};
    static const wr_field users[] = {WR_TEXT_FIELD("name"), WR_TEXT_FIELD("role")};
    static const wr_field tokens[] = {WR_TEXT_FIELD("name"), WR_TEXT_FIELD("user")};
    if (self->methods == &wr_create_token_class) return (wr_schema){token, 1};
    return (wr_schema){self->ast->command->object == WR_OBJECT_USER ? users : tokens, 2};
}

static wr_status describe(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err) {
    (void)arena, (void)err;
    out->columns = columns_of(self);
    return WR_OK;
}

static wr_status add_token(wr_listing *listing, wr_error *err) {
    weir_statement *self = &listing->base;
    const weir_database *options = &self->session->hub->options;
    if (!options->make_token)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000", "this program does not take tokens");
    wr_users *users;
    WR_TRY(open_draft(self, &users, err));
    const wr_account *user = wr_users_find(users, WR_OBJECT_USER, self->ast->command->user.text);
    if (!user) return refuse_missing(WR_OBJECT_USER, self->ast->command->user, err);
    wr_account account = {.user_id = user->user_id};
    char token[WEIR_CREDENTIAL_MAX] = {0};
    if (options->make_token(options->context, token, account.stored) || !account.stored[0])
        return WR_FAIL(err, WR_FAILED, "cannot make a token");
    token[sizeof token - 1] = account.stored[sizeof account.stored - 1] = '\0';
    wr_listing_add_text(listing, token);
    return add_account(users, WR_OBJECT_TOKEN, self->ast->name.text, account, err);
}

static wr_status create_token(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                              wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us;
    wr_listing *listing = (wr_listing *)self;
    if (wr_listing_starts(listing)) WR_TRY(add_token(listing, err));
    *columns = columns_of(self);
    return wr_listing_give(listing, *columns, "CREATE TOKEN", rows, is_done, err);
}

static void add_accounts(wr_listing *listing, const wr_users *users) {
    static const char *const roles[] = {
        [WR_ROLE_READ] = "read", [WR_ROLE_WRITE] = "write", [WR_ROLE_ADMIN] = "admin"};
    const bool wants_tokens = listing->base.ast->command->object == WR_OBJECT_TOKEN;
    for (size_t i = 0; users && i < users->accounts.count; i++) {
        const wr_account *account = &users->accounts.items[i];
        const wr_account *user = wr_users_find_id(users, account->user_id);
        if (!user || (account->role == WR_ROLE_ABSENT) != wants_tokens) continue;
        wr_listing_add_text(listing, account->name);
        wr_listing_add_text(listing, wants_tokens ? user->name : roles[user->role]);
    }
}

static wr_status list_accounts(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                               wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us;
    wr_listing *listing = (wr_listing *)self;
    weir_session *session = self->session;
    if (wr_listing_starts(listing)) {
        pthread_mutex_lock(&session->hub->lock);
        add_accounts(listing, session->draft_users ? session->draft_users : session->hub->users);
        pthread_mutex_unlock(&session->hub->lock);
    }
    *columns = columns_of(self);
    return wr_listing_give(listing, *columns, "SHOW", rows, is_done, err);
}

const wr_statement_class wr_create_user_class = {.size = sizeof(weir_statement),
                                                 .kind = WEIR_CHANGES,
                                                 .needs = WR_MAY_ADMINISTER,
                                                 .next = create_user};

const wr_statement_class wr_alter_user_class = {
    .size = sizeof(weir_statement), .kind = WEIR_CHANGES, .needs = WR_MAY_READ, .next = alter_user};

const wr_statement_class wr_drop_user_class = {.size = sizeof(weir_statement),
                                               .kind = WEIR_CHANGES,
                                               .needs = WR_MAY_ADMINISTER,
                                               .next = drop_accounts};

const wr_statement_class wr_create_token_class = {.size = sizeof(wr_listing),
                                                  .kind = WEIR_CHANGES,
                                                  .needs = WR_MAY_ADMINISTER,
                                                  .describe = describe,
                                                  .next = create_token,
                                                  .reset = wr_listing_reset};

const wr_statement_class wr_list_users_class = {.size = sizeof(wr_listing),
                                                .kind = WEIR_READS,
                                                .needs = WR_MAY_ADMINISTER,
                                                .describe = describe,
                                                .next = list_accounts,
                                                .reset = wr_listing_reset};
