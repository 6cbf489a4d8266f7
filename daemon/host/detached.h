/*
 * Running a function so that it cannot keep us from exiting. Once a FUSE server has read a request,
 * not even SIGKILL ends the wait for its answer, and a process lasts as long as its last thread.
 * So such calls are made by a child process that shares our memory and descriptors.
 */
#pragma once

#include <sys/types.h>

/**
 * Call @function and wait for it, on a thread with a megabyte of stack to spare. *@process is the
 * child's pid meanwhile, and 0 afterwards.
 */
void op_run_detached(void (*function)(void *argument), void *argument, _Atomic pid_t *process);
/** A call may outlive this program: see that it does not keep our caller's pipes open. */
void op_detached_abandon(void);
