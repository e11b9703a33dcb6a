#include "check.h"

#include "base/system.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { RENAMES = 6000 }; // whose reports all fit in the system's queue

typedef struct {
    char paths[2][64];
    int failures;
    atomic_bool done;
} renamer;

static void *rename_to_and_fro(void *context) {
    renamer *job = context;
    for (int i = 0; i < RENAMES; i++)
        job->failures += rename(job->paths[i % 2], job->paths[1 - i % 2]) != 0;
    atomic_store(&job->done, true);
    return NULL;
}

static void count_half_of_rename(void *count, const wr_change *change) {
    *(int *)count += change->kind == WR_CHANGE_RENAMED_FROM || change->kind == WR_CHANGE_RENAMED_TO;
}

static void watching_a_folder_again_loses_no_change(void **unused) {
    (void)unused;
    wr_system system = wr_system_real();
    char folder[] = "/tmp/weir-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    renamer job = {0};
    for (int i = 0; i < 2; i++)
        assert_true(snprintf(job.paths[i], sizeof job.paths[i], "%s/%d", folder, i) > 0);
    int file, watcher, watch, halves = 0;
    assert_int_equal(system.open(&system, job.paths[0], WR_OPEN_WRITE, &file), 0);
    assert_int_equal(system.open_watcher(&system, &watcher), 0);
    assert_int_equal(system.watch(&system, watcher, folder, true, &watch), 0);

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, rename_to_and_fro, &job), 0);
    while (!atomic_load(&job.done))
        assert_int_equal(system.watch(&system, watcher, folder, true, &watch), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    system.take_changes(&system, watcher, count_half_of_rename, &halves);

    assert_int_equal(system.close(&system, file) | system.close(&system, watcher), 0);
    assert_int_equal(job.failures | unlink(job.paths[0]) | rmdir(folder), 0);
    assert_int_equal(halves, 2 * RENAMES);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(watching_a_folder_again_loses_no_change)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
