// What the machine allows this process, and what its cgroups do, of either version.
#ifndef WR_MACHINE_H
#define WR_MACHINE_H

#include "base/common.h"

uint32_t wr_machine_cores(void);
size_t wr_machine_memory(void);

// The least that the process's cgroup, or one above it, allows; or UINT64_MAX. `process` is a
// folder such as /proc/self.
uint64_t wr_cgroup_cores(const char *process);
uint64_t wr_cgroup_memory(const char *process);

// Of this process, but for the pages that hold files, which the kernel can drop. 0 if unknown.
size_t wr_resident_bytes(void);

#endif
