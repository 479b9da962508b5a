#include "backends/metastore/location.h"

#include <string.h>

/* Gives where the path starts. It is not a URI: Hadoop takes blanks, "?" and "%" as they are. */
static const char *split(const char *location, Span *scheme, Span *authority)
{
    size_t length = strcspn(location, ":/");
    const char *path = location[length] == ':' ? location + length + 1 : location;

    *scheme = (Span){location, path == location ? 0 : length};
    *authority = (Span){path, 0};
    if (!g_str_has_prefix(path, "//"))
        return path;
    *authority = (Span){path + 2, strcspn(path + 2, "/")};
    return authority->start + authority->length;
}

char *location_root(const char *location)
{
    Span scheme, authority;
    const char *path = split(location, &scheme, &authority);

    if (span_is(scheme, "file"))
        return g_strdup("file:");
    return scheme.length && authority.length ? g_strndup(location, (size_t)(path - location)) : NULL;
}

char *location_qualify(const char *location, const char *root, GError **error)
{
    Span scheme, authority;
    const char *path = split(location, &scheme, &authority);
    g_autofree char *own_root = location_root(location);
    bool may_inherit =
        root && authority.length == 0 && (!scheme.length || strncmp(root, location, scheme.length + 1) == 0);

    if ((*path != '/' && authority.length == 0) || (!own_root && !may_inherit)) {
        error_set(error, EINVAL,
                  "the location '%s' does not say where it is; write it in full, such as hdfs://HOST/PATH or "
                  "s3a://BUCKET/PATH",
                  location);
        return NULL;
    }
    g_autofree char *clean = *path ? g_canonicalize_filename(path + strspn(path, "/"), "/") : g_strdup("");
    return g_strconcat(own_root ? own_root : root, clean, NULL);
}

bool location_adapt(const Metastore *store, json_t *object, const char *key, GError **error)
{
    const char *location = json_get_text(object, key);
    g_autofree char *qualified = location ? location_qualify(location, store->default_root, error) : NULL;
    json_set_text(object, key, qualified);
    return !location || qualified;
}

static const char *remedy(const GError *failure)
{
    static const char driver[] = "add that file system's driver to the metastore's class path";
    static const char rights[] = "let the metastore, and the user that it acts for, create that directory";
    static const char reach[] = "make sure that the metastore can reach that host or bucket";
    static const struct {
        const char *sign;
        const char *remedy;
    } signs[] = {
        {"No FileSystem for scheme", driver},
        {"ClassNotFoundException", driver},
        {"NoClassDefFoundError", driver},
        {"unable to create one", rights},
        {"Unable to create database", rights},
        {"Failed to create external path", rights},
        {"Permission denied: user", rights},
        {"AccessDenied", rights},
        {"ParentNotDirectoryException", rights},
        {"FileAlreadyExistsException", rights},
        {"NoAuthWithAWSException", rights},
        {"is not writable by", rights},
        {"UnknownHostException", reach},
        {"UnknownStoreException", reach},
        {"Got exception: java.io.", reach},
        {"Got exception: java.net.", reach},
        {"Got exception: org.apache.hadoop.fs.", reach},
        {"managed warehouse root", "keep external tables outside the managed warehouse"},
    };
    for (size_t i = 0; failure && i < G_N_ELEMENTS(signs); i++)
        if (strstr(failure->message, signs[i].sign))
            return signs[i].remedy;
    return NULL;
}

bool location_was_refused(const GError *failure)
{
    return remedy(failure) != NULL;
}

bool location_explain(const char *location, GError **error)
{
    if (!location || !error || !location_was_refused(*error))
        return false;
    g_autoptr(GError) cause = g_steal_pointer(error);
    return error_fail(error, error_is(cause, EACCES) ? EACCES : EINVAL,
                      "the metastore cannot use the location %s (%s); %s, or map the location to another, or "
                      "mount the metastore's database, which touches no location",
                      location, cause->message, remedy(cause));
}
