#include "hub/users.h"

#include "hub/interrupt.h"

enum { ALL_RIGHTS = WR_MAY_READ | WR_MAY_WRITE | WR_MAY_ADMINISTER };

wr_users *wr_users_copy(const wr_users *users, wr_budget *budget) {
    wr_users *copy = wr_alloc_zeroed(budget, sizeof *copy);
    if (!copy) return NULL;
    copy->budget = budget;
    copy->last_id = users ? users->last_id : 0;
    for (size_t i = 0; users && i < users->accounts.count; i++) {
        if (WR_ARRAY_PUSH(budget, &copy->accounts, users->accounts.items[i])) continue;
        wr_users_free(copy);
        return NULL;
    }
    return copy;
}

void wr_users_free(wr_users *users) {
    if (!users) return;
    WR_ARRAY_FREE(users->budget, &users->accounts);
    wr_free(users->budget, users, sizeof *users);
}

wr_account *wr_users_find(const wr_users *users, wr_object_kind kind, wr_str name) {
    for (size_t i = 0; users && i < users->accounts.count; i++) {
        wr_account *account = &users->accounts.items[i];
        if ((account->role == WR_ROLE_ABSENT) == (kind == WR_OBJECT_TOKEN) &&
            wr_name_equal(wr_str_of(account->name), name))
            return account;
    }
    return NULL;
}

wr_account *wr_users_find_id(const wr_users *users, uint64_t user_id) {
    for (size_t i = 0; users && i < users->accounts.count; i++) {
        wr_account *account = &users->accounts.items[i];
        if (account->role != WR_ROLE_ABSENT && account->user_id == user_id) return account;
    }
    return NULL;
}

// ---- Rights

static unsigned rights_of(const wr_account *user) {
    static const unsigned rights[] = {[WR_ROLE_READ] = WR_MAY_READ,
                                      [WR_ROLE_WRITE] = WR_MAY_READ | WR_MAY_WRITE,
                                      [WR_ROLE_ADMIN] = ALL_RIGHTS};
    return user ? rights[user->role] : 0;
}

wr_status wr_users_admit(const wr_users *users, weir_session *session, wr_error *err) {
    session->rights = ALL_RIGHTS;
    if (!users || !session->user) return WR_OK;
    const wr_str name = wr_str_of(session->user);
    const wr_account *user = wr_users_find(users, WR_OBJECT_USER, name);
    if (!user)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "28000", "there is no user %s", wr_quote(name).text);
    session->user_id = user->user_id;
    session->rights = rights_of(user);
    return WR_OK;
}

static void stop_unless_allowed(weir_statement *statement, unsigned rights) {
    if (statement && statement->methods->needs & ~rights)
        wr_statement_interrupt(statement, WR_BY_LOSS_OF_RIGHTS);
}

void wr_users_publish(weir_session *session) {
    wr_hub *hub = session->hub;
    pthread_mutex_lock(&hub->lock);
    wr_users *old = hub->users;
    const wr_users *users = hub->users = session->draft_users;
    session->draft_users = old;

    // Whoever made the first user chose its password, and so goes on as that user.
    if (!old) session->user_id = users->accounts.items[0].user_id;
    for (weir_session *each = hub->sessions; each; each = each->next) {
        if (!each->user) continue;
        const unsigned rights = rights_of(wr_users_find_id(users, each->user_id));
        each->rights = rights;
        pthread_mutex_lock(&each->lock);
        stop_unless_allowed(each->running, rights);
        for (weir_statement *open = each->statements; open; open = open->next)
            stop_unless_allowed(open, rights);
        pthread_mutex_unlock(&each->lock);
    }
    pthread_mutex_unlock(&hub->lock);
}

// ---- For a server that authenticates

int weir_has_users(weir_engine *engine) {
    wr_hub *hub = engine->hub;
    if (!hub) return 0;
    pthread_mutex_lock(&hub->lock);
    const bool has = hub->users != NULL;
    pthread_mutex_unlock(&hub->lock);
    return has;
}

int weir_find_password(weir_engine *engine, const char *user, char *stored) {
    wr_hub *hub = engine->hub;
    if (!hub) return 0;
    pthread_mutex_lock(&hub->lock);
    const wr_account *account = wr_users_find(hub->users, WR_OBJECT_USER, wr_str_of(user));
    const bool found = account && account->stored[0];
    if (found) memcpy(stored, account->stored, sizeof account->stored);
    pthread_mutex_unlock(&hub->lock);
    return found;
}

int weir_find_token(weir_engine *engine, const char *stored, char *user) {
    wr_hub *hub = engine->hub;
    if (!hub) return 0;
    pthread_mutex_lock(&hub->lock);
    const wr_account *owner = NULL;
    for (size_t i = 0; hub->users && i < hub->users->accounts.count; i++) {
        const wr_account *token = &hub->users->accounts.items[i];
        if (token->role == WR_ROLE_ABSENT && strcmp(token->stored, stored) == 0)
            owner = wr_users_find_id(hub->users, token->user_id);
    }
    if (owner) memcpy(user, owner->name, sizeof owner->name);
    pthread_mutex_unlock(&hub->lock);
    return owner != NULL;
}

// ---- As log 0 holds them

// A role is stored as its place here.
static const wr_ast_role stored_roles[] = {WR_ROLE_ABSENT, WR_ROLE_READ, WR_ROLE_WRITE,
                                           WR_ROLE_ADMIN};

void wr_users_save(const wr_users *users, wr_buffer *out) {
    wr_put_uint(out, users->last_id);
    wr_put_uint(out, users->accounts.count);
    for (size_t i = 0; i < users->accounts.count; i++) {
        const wr_account *account = &users->accounts.items[i];
        size_t role = 0;
        while (role + 1 < WR_COUNT(stored_roles) && stored_roles[role] != account->role) role++;
        wr_put_uint(out, role);
        wr_put_uint(out, account->user_id);
        wr_put_bytes(out, wr_str_of(account->name));
        wr_put_bytes(out, wr_str_of(account->stored));
    }
}

static void get_text(wr_cursor *in, char *into, size_t room) {
    const wr_str text = wr_get_bytes(in);
    if (wr_cursor_check(in, text.size < room && wr_utf8_valid_prefix(text) == text.size))
        memcpy(into, text.data, text.size);
}

wr_users *wr_users_load(wr_cursor *in, wr_budget *budget) {
    wr_users *users = wr_users_copy(NULL, budget);
    if (!users) return NULL;
    users->last_id = wr_get_at_most(in, INT64_MAX);
    const size_t count = wr_get_count(in);
    for (size_t i = 0; wr_cursor_check(in, count > 0) && i < count; i++) {
        wr_account account = {.role = stored_roles[wr_get_at_most(in, WR_COUNT(stored_roles) - 1)]};
        account.user_id = wr_get_at_most(in, users->last_id);
        wr_cursor_check(in, account.user_id > 0);
        get_text(in, account.name, sizeof account.name);
        get_text(in, account.stored, sizeof account.stored);
        if (WR_ARRAY_PUSH(budget, &users->accounts, account)) continue;
        wr_users_free(users);
        return NULL;
    }
    return users;
}
