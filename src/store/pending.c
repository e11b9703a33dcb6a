// Refuses every state folder, until the folder is implemented. DELETE THIS FILE then.
#include "store/folder.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define NOT_YET return WR_FAIL(err, WR_BAD_SCRIPT, "--state is not supported yet")

wr_status wr_folder_open(wr_system *system, wr_pool *pool, const char *path, wr_folder_mode mode, wr_folder **out, wr_error *err) { NOT_YET; }
void wr_folder_close(wr_folder *folder) {}
const wr_manifest *wr_folder_manifest(const wr_folder *folder) { return NULL; }
wr_status wr_folder_damaged(const wr_folder *folder, const char *node, wr_error *err) { NOT_YET; }
wr_status wr_folder_scan(wr_folder *folder, wr_error *err) { NOT_YET; }
wr_status wr_folder_read(wr_folder *folder, const wr_saved_node *node, uint32_t first_group, uint32_t end_group, wr_pool *pool, wr_on_entries *take, void *context, wr_error *err) { NOT_YET; }
uint64_t wr_folder_new_number(wr_folder *folder) { return 0; }
wr_status wr_folder_append(wr_folder *folder, uint64_t owner, wr_entry_block *block, wr_error *err) { NOT_YET; }
wr_status wr_folder_drop(wr_folder *folder, wr_ledger *ledger, wr_error *err) { NOT_YET; }
wr_status wr_folder_commit(wr_folder *folder, const wr_manifest *manifest, const wr_file_to_sync *files, size_t file_count, wr_error *err) { NOT_YET; }
bool wr_folder_is_writing(wr_folder *folder) { return false; }
wr_status wr_folder_wait(wr_folder *folder, wr_error *err) { NOT_YET; }
wr_folder_counts wr_folder_counts_of(wr_folder *folder) { return (wr_folder_counts){0}; }
