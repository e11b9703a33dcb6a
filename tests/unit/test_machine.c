// Cgroups as /proc and /sys show them, made up in a temporary folder.
#include "base/machine.h"
#include "check.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static char folder[PATH_MAX / 2];

static int make_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/weir-machine-XXXXXX");
    return mkdtemp(folder) == NULL;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

// A @ in the text stands for the folder.
static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (; *text; text++) *text == '@' ? fputs(folder, file) : fputc(*text, file);
    assert_ok(fclose(file));
}

static void version_2_takes_the_least_of_all_levels(void **state) {
    (void)state;
    put("cgroup", "0::/jobs/one/step\n");
    put("mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                     "30 22 0:26 / @/c\\040g rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    assert_int_equal(wr_cgroup_memory(folder), UINT64_MAX);
    put("c g/jobs/one/step/memory.max", "max\n");
    put("c g/jobs/one/step/cpu.max", "max 100000\n");
    put("c g/jobs/one/memory.max", "3000\n");
    put("c g/jobs/two/memory.max", "1\n");
    assert_int_equal(wr_cgroup_memory(folder), 3000);
    assert_int_equal(wr_cgroup_cores(folder), UINT64_MAX);
    put("c g/jobs/memory.max", "2000\n");
    put("c g/jobs/cpu.max", "250000 100000\n");
    put("memory.max", "1\n"); // above the mount
    assert_int_equal(wr_cgroup_memory(folder), 2000);
    assert_int_equal(wr_cgroup_cores(folder), 3);

    put("cgroup", "0::/\n"); // in a namespace of its own
    put("c g/memory.max", "5000\n");
    assert_int_equal(wr_cgroup_memory(folder), 5000);
}

static void version_1_has_a_hierarchy_for_each_controller(void **state) {
    (void)state;
    put("cgroup", "5:cpuset:/other\n4:memory:/jobs/a:b\n2:cpu,cpuacct:/quota\n0::/\n");
    put("mountinfo", "31 22 0:27 / @/set rw - cgroup cgroup rw,cpuset\n"
                     "32 22 0:28 / @/memory rw - cgroup cgroup rw,memory\n"
                     "33 22 0:29 / @/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                     "34 22 0:30 / @/unified rw - cgroup2 cgroup2 rw\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("memory/jobs/memory.limit_in_bytes", "7000\n");
    put("memory/jobs/a:b/memory.limit_in_bytes", "6000\n");
    put("cpu/cpu.cfs_quota_us", "-1\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    put("cpu/quota/cpu.cfs_quota_us", "50000\n");
    put("cpu/quota/cpu.cfs_period_us", "100000\n");
    assert_int_equal(wr_cgroup_memory(folder), 6000);
    assert_int_equal(wr_cgroup_cores(folder), 1);
}

static void a_container_sees_its_own_cgroup_as_the_mount(void **state) {
    (void)state;
    put("cgroup", "4:memory:/docker/abc/inner\n");
    put("mountinfo", "32 22 0:28 /docker/ab @/near ro - cgroup cgroup rw,memory\n"
                     "33 22 0:28 /docker/abc @/memory ro - cgroup cgroup rw,memory\n");
    put("near/memory.limit_in_bytes", "1\n");
    put("memory/memory.limit_in_bytes", "9000\n");
    assert_int_equal(wr_cgroup_memory(folder), 9000);
    put("memory/inner/memory.limit_in_bytes", "8000\n");
    assert_int_equal(wr_cgroup_memory(folder), 8000);
}

static void what_cannot_be_read_is_no_limit(void **state) {
    (void)state;
    assert_int_equal(wr_cgroup_memory(folder), UINT64_MAX);
    put("cgroup", "\n4\n4:memory\n0::/");
    put("mountinfo", "\n - \n1 2 - cgroup2\n1 2 0:1 / @ rw - cgroup2 none rw");
    put("memory.max", "");
    assert_int_equal(wr_cgroup_memory(folder), UINT64_MAX);
}

#define FOLDER_TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(version_2_takes_the_least_of_all_levels),
        FOLDER_TEST(version_1_has_a_hierarchy_for_each_controller),
        FOLDER_TEST(a_container_sees_its_own_cgroup_as_the_mount),
        FOLDER_TEST(what_cannot_be_read_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
