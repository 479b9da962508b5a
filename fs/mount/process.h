/* What /proc tells of the thread behind a request. Thread-safe. A thread that cannot be seen there, as one in
 * another PID namespace, counts as a living process that holds nothing. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct Process {
    pid_t id; /* of the thread group: FUSE reports threads, and Node writes and closes on different ones */
    pid_t parent;
    guint64 started; /* tells it from an earlier process with its id */
} Process;

Process process_of(pid_t thread);

/* Whether the thread is exiting because of a signal. */
bool process_is_killed(pid_t thread);

/* Whether a signal that means "stop" waits for the thread. Others, such as SIGCHLD, must not fail its call.
 */
bool process_is_interrupted(pid_t thread);

/* Whether a process has the file at this absolute path open for writing. */
bool process_is_writing(pid_t id, const char *path);
