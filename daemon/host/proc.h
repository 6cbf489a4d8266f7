// What /proc says about running processes.
#pragma once

#include "libop/record/host.h"

/** Append the numbers among the names in @dir: the pids in /proc, or the tids in /proc/PID/task. */
void op_proc_list(const char *dir, struct op_u32s *ids);
void op_proc_threads(uint32_t pid, struct op_u32s *tids);
/** Append the processes that descend from any of @ancestors, and are not among them. */
void op_proc_descendants(const struct op_u32s *ancestors, struct op_u32s *pids);

/** Fill in a zeroed @ret with the threads and mappings of @pid. */
void op_proc_find_process(uint32_t pid, struct op_running_process *ret);
/** Parse a line of /proc/PID/maps, in place; @map borrows from it. */
bool op_proc_parse_mapping(char *line, struct op_mmap *map);

/** The process's root directory, asking thread @tid first (the main one may have exited); or -1. */
int op_proc_open_root(uint32_t pid, uint32_t tid);
/** The inode of the thread's mount namespace; 0 if it is gone. */
uint64_t op_proc_mount_namespace(uint32_t tid);
/** When it started, in nanoseconds since the boot; 0 if it is gone. */
uint64_t op_proc_start_time(uint32_t pid);
/** The last number on the line of /proc/PID/status that starts with @key, such as "NSpid:". */
bool op_proc_status(uint32_t pid, const char *key, uint64_t *ret);
/** Whether it has a handler for @signal, or holds it back to take it later. */
bool op_proc_handles_signal(uint32_t pid, int signal);
