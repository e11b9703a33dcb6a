// BACKUP TO. The copy is what a crash would leave: each standing query's last checkpoint, and the
// journal as of a later commit. Definitions and changes to tables wait while those are chosen, but
// not while they are copied.
#include "base/glob.h"
#include "connect/confine.h"
#include "hub/classes.h"
#include "hub/statement.h"
#include "store/folder_copy.h"
#include "store/place.h"

typedef struct {
    uint64_t id;
    wr_folder *folder;
} query_state;

typedef struct {
    weir_statement *statement;
    wr_hub *hub;
    wr_arena arena;
    wr_copier copier;
    wr_str written; // the path, as the statement has it
    const char *path, *journal_path, *queries_path;
    bool has_made_folder, has_claimed;
    WR_ARRAY(query_state) queries;
    wr_journal_snapshot *snapshot;
} backup;

// ---- Where it goes

static wr_status find_path(backup *self, wr_error *err) {
    WR_TRY(wr_text_of_literal(self->statement->ast->command->value, &self->written, err));
    if (!self->written.size || memchr(self->written.data, '\0', self->written.size))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "22023", "BACKUP TO needs the path of a folder");
    if (self->statement->session->user) {
        const char *files = self->hub->options.files;
        const wr_status status =
            wr_confine_path(files, self->written, &self->arena, &self->path, err);
        if (!files) wr_error_hint(err, "Start it with --files DIR, and backups go in that folder.");
        WR_TRY(status);
    } else {
        self->path = wr_arena_text(&self->arena, self->written);
        if (!self->path) return wr_error_no_memory(err);
    }
    if (wr_path_is_within(self->hub->options.path, self->path))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "22023", "%s is inside the state folder",
                          wr_quote(self->written).text);
    self->journal_path = wr_arena_printf(&self->arena, "%s/journal", self->path);
    self->queries_path = wr_arena_printf(&self->arena, "%s/queries", self->path);
    return self->journal_path && self->queries_path ? WR_OK : wr_error_no_memory(err);
}

static int list(backup *self, const char *names, wr_paths *paths) {
    wr_system *system = self->copier.system;
    const char *pattern = wr_glob_after(self->path, "/", names, &self->arena);
    return pattern ? system->glob(system, pattern, &self->arena, paths) : ENOMEM;
}

static wr_status refuse_taken(const backup *self, wr_error *err) {
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "58P02", "%s already exists, and is not an empty folder",
                     wr_quote(self->written).text);
    wr_error_hint(err, "A backup never overwrites anything. Give it a new name.");
    return WR_BAD_SCRIPT;
}

// Of two backups to one folder, only one can make its journal's.
static wr_status claim_folder(backup *self, wr_error *err) {
    wr_system *system = self->copier.system;
    wr_file_info info;
    wr_paths found = {0};
    int code = system->describe(system, self->path, -1, &info);
    if (code == ENOENT) {
        code = wr_make_folders(system, self->path);
        self->has_made_folder = !code;
    } else if (!code) {
        code = info.directory ? list(self, "*", &found) : EEXIST;
    }
    if (!code) code = found.count ? EEXIST : system->make_folder(system, self->journal_path);
    if (code == EEXIST) return refuse_taken(self, err);
    if (code)
        return wr_error_system(err, WR_FAILED, code, "make the folder", self->path), WR_FAILED;
    self->has_claimed = true;
    WR_TRY(wr_journal_start_copy(&self->copier, self->journal_path, err));
    return wr_copier_sync_names(&self->copier, self->journal_path, err);
}

// It may have filled a disk that the database needs. What marks it as unfinished goes last.
static void remove_copy(backup *self) {
    static const char *const patterns[] = {"queries/*/*", "queries/*", "queries",
                                           "journal/*.*", "journal/*", "journal"};
    wr_system *system = self->copier.system;
    for (size_t i = 0; self->has_claimed && i < WR_COUNT(patterns); i++) {
        wr_paths found = {0};
        if (list(self, patterns[i], &found)) return;
        for (size_t at = 0; at < found.count; at++) {
            if (system->remove(system, found.items[at]))
                (void)system->remove_folder(system, found.items[at]);
        }
    }
    if (self->has_made_folder) (void)system->remove_folder(system, self->path);
}

// ---- What it holds

static wr_status open_checkpoint(backup *self, uint64_t id, wr_error *err) {
    const char *path =
        wr_arena_printf(&self->arena, "%s/queries/%" PRIu64, self->hub->options.path, id);
    if (!path) return wr_error_no_memory(err);
    wr_folder *folder;
    WR_TRY(wr_folder_open(self->copier.system, self->arena.pool, path, WR_FOLDER_INSPECT, &folder,
                          err));
    const bool is_wanted = wr_folder_manifest(folder) != NULL;
    if (is_wanted && WR_ARENA_PUSH(&self->arena, &self->queries, (query_state){id, folder}))
        return WR_OK;
    wr_folder_close(folder);
    return is_wanted ? wr_error_no_memory(err) : WR_OK;
}

// Trimming is paused first, so the journal still has all that these checkpoints will read.
static wr_status choose_moment(backup *self, wr_error *err) {
    wr_hub *hub = self->hub;
    WR_TRY(wr_session_start_changing(self->statement, err));
    wr_edition *edition = wr_hub_edition(hub);
    wr_journal_pause_trimming(hub->journal);
    wr_status status = WR_OK;
    for (size_t i = 0; i < edition->object_count && status == WR_OK; i++)
        status = open_checkpoint(self, edition->objects[i]->id, err);
    if (status == WR_OK) status = wr_journal_snapshot_take(hub->journal, &self->snapshot, err);
    wr_journal_resume_trimming(hub->journal);
    wr_edition_release(edition);
    // Nothing is pending, so this only lets others change things again.
    return status == WR_OK ? wr_session_commit(self->statement->session, err) : status;
}

static wr_status write_backup(backup *self, wr_error *err) {
    WR_TRY(find_path(self, err));
    WR_TRY(claim_folder(self, err));
    WR_TRY(wr_session_commit(self->statement->session, err));
    WR_TRY(choose_moment(self, err));
    WR_TRY(wr_copier_make_folder(&self->copier, self->queries_path, err));
    for (size_t i = 0; i < self->queries.count; i++) {
        query_state *query = &self->queries.items[i];
        const char *path =
            wr_arena_printf(&self->arena, "%s/%" PRIu64, self->queries_path, query->id);
        if (!path) return wr_error_no_memory(err);
        WR_TRY(wr_folder_copy(query->folder, &self->copier, path, err));
        wr_folder_close(query->folder);
        query->folder = NULL;
    }
    return wr_journal_finish_copy(self->snapshot, &self->copier, self->journal_path, err);
}

static wr_status check_cancelled(void *statement, wr_error *err) {
    return wr_statement_check_cancelled(statement, err);
}

static wr_status run_backup(weir_statement *statement, int64_t timeout_us, wr_batch **rows,
                            wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    weir_session *session = statement->session;
    backup self = {
        .statement = statement,
        .hub = session->hub,
        .arena.pool = &session->pool,
        .copier = {&session->hub->engine->system, &session->budget, check_cancelled, statement}};
    const wr_status status = write_backup(&self, err);
    for (size_t i = 0; i < self.queries.count; i++) wr_folder_close(self.queries.items[i].folder);
    wr_journal_snapshot_free(self.snapshot);
    if (status != WR_OK) remove_copy(&self);
    wr_arena_clear(&self.arena);
    return status == WR_OK ? wr_statement_finish(statement, "BACKUP", is_done) : status;
}

const wr_statement_class wr_backup_class = {.size = sizeof(weir_statement),
                                            .kind = WEIR_CHANGES,
                                            .needs = WR_MAY_ADMINISTER,
                                            .next = run_backup};
