#include "backends/wire/aws_window.h"

static const double NARROWING = 0.5;
static const double WIDENING_PER_ROUND = 4;

void aws_window_init(AwsWindow *window, size_t most)
{
    *window = (AwsWindow){.most = (double)most, .width = (double)most};
    g_mutex_init(&window->lock);
    g_cond_init(&window->opened);
}

void aws_window_release(AwsWindow *window)
{
    g_cond_clear(&window->opened);
    g_mutex_clear(&window->lock);
}

bool aws_window_enter(AwsWindow *window, const Call *call, GError **error)
{
    gint64 start = g_get_monotonic_time();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&window->lock);
    while (window->in_flight >= (size_t)window->width) {
        if (!call_wait_cond(call, &window->opened, &window->lock, error))
            return false;
        if (g_get_monotonic_time() - MAX(start, window->last_answer) > call->timeout_ms * (gint64)1000)
            return error_fail(error, ETIMEDOUT, "AWS answered no request in %g s (-o timeout= sets the wait)",
                              call->timeout_ms / 1000.0);
    }
    if (++window->in_flight < (size_t)window->width)
        g_cond_signal(&window->opened);
    return true;
}

void aws_window_leave(AwsWindow *window, AwsOutcome outcome)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&window->lock);
    if (outcome == AWS_ANSWERED) {
        window->width = MIN(window->most, window->width + MIN(1, WIDENING_PER_ROUND / window->width));
        window->last_answer = g_get_monotonic_time();
    } else if (outcome == AWS_THROTTLED) {
        /* Room that nobody uses would only delay the effect. */
        window->width = MAX(1, MIN(window->width, 2.0 * (double)window->in_flight) - NARROWING);
    }
    window->in_flight--;
    g_cond_signal(&window->opened);
}

gint64 aws_window_last_answer(AwsWindow *window)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&window->lock);
    return window->last_answer;
}
