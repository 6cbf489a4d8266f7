// What /proc says about running processes. @root is the folder that holds it: "", except in tests.
#pragma once

#include "libop/base/processes.h"
#include "libop/record/host.h"

#define OP_PROC_SELF 0 // In place of a pid or tid.

/* The caller frees these three. */
OP_ALLOCATES char *op_proc_path(const char *root, uint32_t tid, const char *name);
/** The content of one of the thread's files; empty if it has gone. */
OP_ALLOCATES char *op_proc_text(const char *root, uint32_t tid, const char *name);
/** The target of one of its links; NULL if it has gone. */
char *op_proc_link(const char *root, uint32_t tid, const char *name);

/** Whether any of its threads has yet to exit. */
bool op_proc_is_running(const char *root, uint32_t pid);
/** Append the processes that descend from any of @ancestors, and are not among them. */
void op_proc_descendants(const char *root, const struct op_u32s *ancestors, struct op_u32s *pids);

/** Fill in a zeroed @ret with the threads and mappings of @pid. */
void op_proc_find_process(const char *root, uint32_t pid, struct op_running_process *ret);
/** Parse a line of /proc/PID/maps, in place; @map borrows from it. */
bool op_proc_parse_mapping(char *line, struct op_mmap *map);

/** The process's root directory, asking thread @tid first (the main one may have exited); or -1. */
int op_proc_open_root(const char *root, uint32_t pid, uint32_t tid);
/** The inode of the thread's mount namespace; 0 if it is gone. */
uint64_t op_proc_mount_namespace(const char *root, uint32_t tid);
/** When it started, in nanoseconds since the boot; 0 if it is gone. */
uint64_t op_proc_start_time(const char *root, uint32_t pid);
/** Copy what is there of @size bytes at @address in thread @tid, and say how many. It may block. */
size_t op_proc_read_memory(uint32_t tid, uint64_t address, void *out, size_t size);
/** See op_address_space(). 0 if @pid has none, or if we may not look. */
uint64_t op_proc_address_space(const char *root, uint32_t pid);
/** The last number on the line of /proc/PID/status that starts with @key, such as "NSpid:". */
bool op_proc_status(const char *root, uint32_t pid, const char *key, uint64_t *ret);
/** The state in the text of /proc/TID/stat, where runnable is running. False if it has exited. */
bool op_proc_parse_state(const char *stat, enum op_state *ret);
/** The process and the state of thread @tid. False if it has exited. */
bool op_proc_thread_state(const char *root, uint32_t tid, uint32_t *pid, enum op_state *state);
/** Whether it has a handler for @signal, or holds it back to take it later. */
bool op_proc_handles_signal(const char *root, uint32_t pid, int signal);
