/* The limit on requests in flight that the threads of one client share. All calls are thread-safe.
 *
 * Each throttled request narrows it a little, and each round of answered ones widens it by a few. So it
 * settles just above what the service grants, and a share of random refusals does not close it, as halving
 * would. */
#pragma once

#include "backends/model/call.h"

typedef struct AwsWindow {
    double most;
    GMutex lock; /* guards the rest */
    GCond opened;
    double width;
    size_t in_flight;
    gint64 last_answer; /* monotonic; 0 until a request was answered */
} AwsWindow;

typedef enum AwsOutcome { AWS_ANSWERED, AWS_THROTTLED, AWS_FAILED } AwsOutcome;

void aws_window_init(AwsWindow *window, size_t most);
void aws_window_release(AwsWindow *window);

/* Waits for a place. Fails with EINTR, or ETIMEDOUT if nobody gets an answer for the Call's timeout. */
bool aws_window_enter(AwsWindow *window, const Call *call, GError **error);
void aws_window_leave(AwsWindow *window, AwsOutcome outcome);

gint64 aws_window_last_answer(AwsWindow *window);
