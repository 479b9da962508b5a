#include "backends/model/call.h"

#include <poll.h>

bool call_check(const Call *call, GError **error)
{
    return !call->cancelled || !call->cancelled(call->data) || error_fail(error, EINTR, "interrupted");
}

gint64 call_deadline(const Call *call)
{
    return g_get_monotonic_time() + call->timeout_ms * G_TIME_SPAN_MILLISECOND;
}

/* The length of the next slice of a wait that ends at `until`; 0 once it has. */
static int slice_ms(gint64 until)
{
    gint64 left_ms = (until - g_get_monotonic_time() + G_TIME_SPAN_MILLISECOND - 1) / G_TIME_SPAN_MILLISECOND;
    return (int)CLAMP(left_ms, 0, CALL_POLL_MS);
}

bool call_sleep(const Call *call, int duration_ms, GError **error)
{
    gint64 until = g_get_monotonic_time() + duration_ms * G_TIME_SPAN_MILLISECOND;
    while (call_check(call, error)) {
        int slice = slice_ms(until);
        if (slice == 0)
            return true;
        g_usleep((gulong)slice * G_TIME_SPAN_MILLISECOND);
    }
    return false;
}

bool call_wait_fd(const Call *call, int fd, short events, short *seen, GError **error)
{
    gint64 until = call_deadline(call);
    while (call_check(call, error)) {
        struct pollfd watch = {.fd = fd, .events = events};
        int slice = slice_ms(until);
        int ready = poll(&watch, 1, slice);
        if (ready > 0) {
            if (seen)
                *seen = watch.revents;
            return true;
        }
        if (ready < 0 && errno != EINTR)
            return error_system(error, "cannot wait for the server");
        if (slice == 0)
            return error_fail(error, ETIMEDOUT, "the server did not answer within %g s (see -o timeout=)",
                              call->timeout_ms / 1000.0);
    }
    return false;
}

bool call_wait_cond(const Call *call, GCond *cond, GMutex *mutex, GError **error)
{
    g_cond_wait_until(cond, mutex, g_get_monotonic_time() + CALL_POLL_MS * G_TIME_SPAN_MILLISECOND);
    return call_check(call, error);
}

typedef struct Crew {
    const Call *call;
    CallTask task;
    void *data;
    size_t count;
    GMutex lock;
    size_t next;     /* lock */
    GError *failure; /* lock */
} Crew;

static bool crew_take(Crew *crew, size_t *index)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->lock);
    *index = crew->next++;
    return !crew->failure && *index < crew->count;
}

static void *crew_work(void *data)
{
    Crew *crew = data;
    size_t index;
    while (crew_take(crew, &index)) {
        g_autoptr(GError) error = NULL;
        if (call_check(crew->call, &error) && crew->task(crew->call, index, crew->data, &error))
            continue;
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->lock);
        if (!crew->failure)
            crew->failure = g_steal_pointer(&error);
    }
    return NULL;
}

bool call_parallel(const Call *call, size_t count, size_t width, CallTask task, void *data, GError **error)
{
    Crew crew = {.call = call, .task = task, .data = data, .count = count};
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (size_t i = 1; i < MIN(count, width); i++) {
        GThread *thread = g_thread_try_new("worker", crew_work, &crew, NULL);
        if (thread)
            g_ptr_array_add(threads, thread);
    }
    crew_work(&crew);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    g_mutex_clear(&crew.lock);
    if (crew.failure)
        g_propagate_error(error, crew.failure);
    return !crew.failure;
}
