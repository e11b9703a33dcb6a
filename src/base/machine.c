#include "base/machine.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NO_LIMIT UINT64_MAX

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

// Reads up to `most` numbers from the start of a file, and returns how many there were. "max" and
// -1, which stand for no limit, are not numbers.
static size_t read_numbers(const char *folder, const char *name, uint64_t *numbers, size_t most) {
    char path[PATH_MAX], text[128];
    const int file = join(path, folder, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return 0;
    const ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[size > 0 ? size : 0] = '\0';
    size_t count = 0;
    for (char *at = text; count < most && *at >= '0' && *at <= '9'; at += *at == ' ')
        numbers[count++] = strtoull(at, &at, 10);
    return count;
}

// ---- What one cgroup allows

static uint64_t memory_in(const char *folder) {
    uint64_t bytes;
    const bool found = read_numbers(folder, "memory.max", &bytes, 1) ||
                       read_numbers(folder, "memory.limit_in_bytes", &bytes, 1);
    return found && bytes ? bytes : NO_LIMIT;
}

static uint64_t cores_in(const char *folder) {
    uint64_t us[2]; // the quota, and its period
    const bool found = read_numbers(folder, "cpu.max", us, 2) == 2 ||
                       (read_numbers(folder, "cpu.cfs_quota_us", &us[0], 1) &&
                        read_numbers(folder, "cpu.cfs_period_us", &us[1], 1));
    return found && us[0] && us[1] ? (us[0] - 1) / us[1] + 1 : NO_LIMIT;
}

// ---- Finding the process's

typedef struct {
    const char *process, *controller;
    uint64_t (*limit_in)(const char *folder);
} inquiry;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return join(path, folder, name) ? fopen(path, "re") : NULL;
}

static bool lists(const char *names, const char *name) {
    const size_t size = strlen(name);
    for (const char *at = names; (at = strstr(at, name)); at++) {
        if ((at == names || at[-1] == ',') && (at[size] == ',' || !at[size])) return true;
    }
    return false;
}

// The kernel writes a space in a path as \040, and likewise a tab, a line break and a backslash.
static char *unescape(char *path) {
    char *to = path;
    for (const char *at = path; *at; to++) {
        const bool is_escape = at[0] == '\\' && strspn(at + 1, "01234567") >= 3;
        *to = (char)(is_escape ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : *at);
        at += is_escape ? 4 : 1;
    }
    *to = '\0';
    return path;
}

// A mount shows the cgroups from `root` down. In a container that is not the topmost.
static uint64_t least_in_mount(const inquiry *asked, const char *group, const char *root,
                               const char *mount) {
    const size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    const bool is_below = !strncmp(group, root, hidden) && (group[hidden] == '/' || !group[hidden]);
    char folder[PATH_MAX];
    if (!is_below || !join(folder, mount, group + hidden)) return NO_LIMIT;
    uint64_t least = NO_LIMIT;
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        const uint64_t limit = asked->limit_in(folder);
        least = WR_MIN(least, limit);
    }
    return least;
}

// A line of mountinfo is: id, parent, device, root, mount point, ... - type, source, options.
static uint64_t least_in_hierarchy(const inquiry *asked, const char *group, bool is_unified) {
    FILE *mounts = open_in(asked->process, "mountinfo");
    uint64_t least = NO_LIMIT;
    char *line = NULL;
    for (size_t room = 0; mounts && getline(&line, &room, mounts) > 0;) {
        char *rest = line, *kind = strstr(line, " - "), *own[5], *of_kind[4];
        if (!kind) continue;
        *kind++ = '\0';
        for (size_t i = 0; i < WR_COUNT(own); i++) own[i] = strsep(&rest, " ");
        for (size_t i = 0; i < WR_COUNT(of_kind); i++) of_kind[i] = strsep(&kind, " \n");
        if (!own[4] || !of_kind[3] || strcmp(of_kind[1], is_unified ? "cgroup2" : "cgroup") != 0 ||
            (!is_unified && !lists(of_kind[3], asked->controller)))
            continue;
        const uint64_t limit = least_in_mount(asked, group, unescape(own[3]), unescape(own[4]));
        least = WR_MIN(least, limit);
    }
    free(line);
    if (mounts) (void)fclose(mounts);
    return least;
}

// A line of the file cgroup is id:controllers:path. The unified hierarchy lists no controllers.
static uint64_t least_limit(const inquiry *asked) {
    FILE *groups = open_in(asked->process, "cgroup");
    uint64_t least = NO_LIMIT;
    char *line = NULL;
    for (size_t room = 0; groups && getline(&line, &room, groups) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group || (*controllers && !lists(controllers, asked->controller))) continue;
        const uint64_t limit = least_in_hierarchy(asked, group, !*controllers);
        least = WR_MIN(least, limit);
    }
    free(line);
    if (groups) (void)fclose(groups);
    return least;
}

uint64_t wr_cgroup_cores(const char *process) {
    return least_limit(&(inquiry){process, "cpu", cores_in});
}

uint64_t wr_cgroup_memory(const char *process) {
    return least_limit(&(inquiry){process, "memory", memory_in});
}

// ---- This process

uint32_t wr_machine_cores(void) {
    cpu_set_t allowed;
    const long cores = sched_getaffinity(0, sizeof allowed, &allowed)
                           ? sysconf(_SC_NPROCESSORS_ONLN)
                           : CPU_COUNT(&allowed);
    const uint64_t quota = wr_cgroup_cores("/proc/self");
    return (uint32_t)WR_MIN((uint64_t)WR_MAX(cores, 1), quota);
}

size_t wr_machine_memory(void) {
    const uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t allowed = wr_cgroup_memory("/proc/self");
    return WR_MIN(machine, allowed);
}

size_t wr_resident_bytes(void) {
    uint64_t pages[3]; // in all, resident, and those of them that hold files
    if (read_numbers("/proc/self", "statm", pages, 3) < 3 || pages[1] < pages[2]) return 0;
    return (pages[1] - pages[2]) * (uint64_t)sysconf(_SC_PAGESIZE);
}
