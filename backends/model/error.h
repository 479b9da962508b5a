/* One error value for the whole program: a GError whose code is an errno.
 *
 * A message says what failed, on what, why and what to do, in lower case and without a final full stop.
 * Callers add context with error_prefix. It never holds a secret. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#define CATALOGFS_ERROR (catalogfs_error_quark())
GQuark catalogfs_error_quark(void);

/* Sets *error. */
void error_set(GError **error, int errnum, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Sets *error from errno, with ": " and the system's text after the message. */
void error_set_system(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These three are false, so that a failing path is one line: `return error_fail(error, ...)`. */
#define error_fail(...) (error_set(__VA_ARGS__), false)
#define error_system(...) (error_set_system(__VA_ARGS__), false)
#define error_prefix(...) (g_prefix_error(__VA_ARGS__), false)

/* The errno of an error; EIO for one that a library made. */
int error_errno(const GError *error);

/* Whether `error` is set and has this errno. */
bool error_is(const GError *error, int errnum);
