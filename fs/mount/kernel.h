/* The one file that speaks libfuse. */
#pragma once

#include "fs/mount/mount.h"

/* Mounts, calls `ready` once the kernel has said hello, and serves until the mount is unmounted or a signal
 * ends it. */
bool kernel_serve(Mount *mount, bool debug, void (*ready)(void *data), void *data, GError **error);
