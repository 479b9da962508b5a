/* The patience and the cancellation that come with every call to a store.
 *
 * A Call is read-only to its users, so the threads that work for one request may share it. */
#pragma once

#include "backends/model/error.h"

typedef struct Call {
    /* How long a server may stay silent, and how long retries may go on without progress. A stream that
     * keeps moving may take longer. */
    int timeout_ms;
    /* Whether the caller has gone away. Cheap and thread-safe. May be NULL. */
    bool (*cancelled)(void *data);
    void *data;
} Call;

/* A wait must look at call_check at least this often. */
enum { CALL_POLL_MS = 100 };

/* Fails with EINTR once the caller has gone away. */
bool call_check(const Call *call, GError **error);

/* The monotonic time, in microseconds, at which a wait that starts now has run out. */
gint64 call_deadline(const Call *call);

/* Sleeps, or fails with EINTR. */
bool call_sleep(const Call *call, int duration_ms, GError **error);

/* Waits for poll(2) `events` on `fd`, and stores those that came in `*seen` unless it is NULL.
 * Fails with EINTR or ETIMEDOUT. */
bool call_wait_fd(const Call *call, int fd, short events, short *seen, GError **error);

/* Waits on `cond` for at most CALL_POLL_MS, in the caller's loop. Fails with EINTR. */
bool call_wait_cond(const Call *call, GCond *cond, GMutex *mutex, GError **error);

/* Runs task(index) for each index below `count`, on at most `width` threads, the caller's among them.
 * After the first failure no more tasks start, and that failure is returned. */
typedef bool (*CallTask)(const Call *call, size_t index, void *data, GError **error);
bool call_parallel(const Call *call, size_t count, size_t width, CallTask task, void *data, GError **error);
