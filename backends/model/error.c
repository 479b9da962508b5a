#include "backends/model/error.h"

GQuark catalogfs_error_quark(void)
{
    return g_quark_from_static_string("catalogfs");
}

void error_set(GError **error, int errnum, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(CATALOGFS_ERROR, errnum, format, arguments));
    va_end(arguments);
}

void error_set_system(GError **error, const char *format, ...)
{
    int errnum = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(error, errnum, "%s: %s", message, g_strerror(errnum));
}

int error_errno(const GError *error)
{
    return error->domain == CATALOGFS_ERROR && error->code > 0 ? error->code : EIO;
}

bool error_is(const GError *error, int errnum)
{
    return error && error_errno(error) == errnum;
}
