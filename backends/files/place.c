#include "backends/files/place.h"

#include <stdlib.h>

/* The depth also ends a loop of symbolic links. */
enum { MAX_FETCHED_BYTES = 16 << 20, MAX_DEPTH = 20 };

/* A local path may be trusted in any of its spellings. */
static bool may_follow_path(const Place *place, const char *path, GError **error)
{
    RowRequest request = {.options = place->options};
    g_autofree char *brief = g_strconcat("file:", path, NULL);
    g_autofree char *full = g_strconcat("file://", path, NULL);
    return row_request_may_follow(&request, brief, NULL) || row_request_may_follow(&request, full, NULL) ||
           row_request_may_follow(&request, path, error);
}

/* A symbolic link is a pointer too. What does not exist yet is judged by the nearest folder that does. */
static bool may_follow_links(const Place *place, const char *key, GError **error)
{
    if (!place->is_local || !options_flag(place->options, "allow_other"))
        return true;
    g_autofree char *path = g_strconcat("/", key, NULL);
    g_autofree char *known = g_strdup(path);
    g_autofree char *real = NULL;
    while (*known && !(real = realpath(known, NULL)))
        *strrchr(known, '/') = '\0';
    g_autofree char *target = g_build_filename(real ? real : "/", path + strlen(known), NULL);
    return may_follow_path(place, target, error);
}

/* Hadoop drops the empty parts of a path. */
static char *folder_key(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    GString *key = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (**part)
            g_string_append_c(g_string_append(key, *part), '/');
    return g_string_free(key, FALSE);
}

static Blobs *open_root(const RowRequest *request, const char *root, GError **error)
{
    Blobs *blobs = row_links_find(request->links, root);
    if (blobs || !(blobs = blobs_open(root, request->options, error)))
        return blobs;
    return row_links_keep(request->links, root, blobs, (GDestroyNotify)blobs_free);
}

bool place_open(Place *place, const RowRequest *request, const char *location, GError **error)
{
    const char *scheme = g_uri_peek_scheme(location);
    const char *path = scheme ? location + strlen(scheme) + 1 : location;
    if (*path != '/')
        return error_fail(error, EINVAL, "'%s' is neither an absolute path nor a URL", location);
    const char *host = scheme && path[1] == '/' ? path + 2 : path;
    path = host + strcspn(host, "/");
    g_autofree char *authority = g_strndup(host, (gsize)(path - host));
    place->is_local = !scheme || g_str_equal(scheme, "file");
    scheme = !scheme ? "file" : g_str_equal(scheme, "s3a") || g_str_equal(scheme, "s3n") ? "s3" : scheme;
    g_autofree char *root = g_strconcat(scheme, "://", authority, "/", NULL);
    place->options = request->options;
    place->folder = folder_key(path);
    place->address = g_strconcat(root, place->folder, NULL);
    if (place->is_local && !*place->folder)
        return error_fail(error, EINVAL, "a table cannot be the whole file system");
    bool allowed = place->is_local
                       ? may_follow_path(place, path, error) && may_follow_links(place, place->folder, error)
                       : row_request_may_follow(request, place->address, NULL) ||
                             row_request_may_follow(request, location, error);
    return allowed && (place->blobs = open_root(request, root, error));
}

void place_release(Place *place)
{
    g_free(place->folder);
    g_free(place->address);
}

GString *place_fetch(const RowRequest *request, const Call *call, const char *location, GError **error)
{
    g_auto(Place) place = {0};
    if (!place_open(&place, request, location, error))
        return NULL;
    g_autofree char *key = g_strndup(place.folder, MAX(strlen(place.folder), 1) - 1);
    return blobs_get(place.blobs, call, key, MAX_FETCHED_BYTES, NULL, error);
}

DataFile *data_file_ref(DataFile *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void release_file(void *file)
{
    g_free(((DataFile *)file)->key);
}

void data_file_unref(void *file)
{
    g_atomic_rc_box_release_full(file, release_file);
}

/* Some S3 clients mark a folder with an empty object, and `hadoop fs -put` works under another name. */
static bool is_data(const char *name)
{
    return *name != '.' && *name != '_' && !g_str_has_suffix(name, "_$folder$") &&
           !g_str_has_suffix(name, "._COPYING_");
}

static bool list_folder(const Place *place, const Call *call, const char *folder, int depth,
                        Contents *contents, GError **error)
{
    if (depth > MAX_DEPTH)
        return error_fail(error, ELOOP, "%s has folders more than %d deep", place->address, MAX_DEPTH);
    g_autoptr(GPtrArray) entries =
        blobs_list(place->blobs, call, &(BlobListing){.folder = folder, .detailed = true}, error);
    for (guint i = 0; entries && i < entries->len; i++) {
        const BlobEntry *entry = entries->pdata[i];
        g_autofree char *key = g_strconcat(folder, entry->name, entry->is_folder ? "/" : "", NULL);
        if (*entry->name == '.')
            g_hash_table_add(contents->hidden, g_strdup(key));
        if (!is_data(entry->name))
            continue;
        if (!may_follow_links(place, key, error) ||
            (entry->is_folder && !list_folder(place, call, key, depth + 1, contents, error)))
            return false;
        if (!entry->is_folder) {
            DataFile file = {.name = key + strlen(place->folder), .info = entry->info};
            file.key = g_steal_pointer(&key);
            g_ptr_array_add(contents->files, g_atomic_rc_box_dup(sizeof file, &file));
        }
    }
    return entries != NULL;
}

bool place_list(const Place *place, const Call *call, Contents *contents, GError **error)
{
    contents->files = g_ptr_array_new_with_free_func(data_file_unref);
    contents->hidden = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return list_folder(place, call, place->folder, 0, contents, error);
}

void contents_release(Contents *contents)
{
    g_clear_pointer(&contents->files, g_ptr_array_unref);
    g_clear_pointer(&contents->hidden, g_hash_table_unref);
}

char *place_sidecar(const char *key, const char *suffix)
{
    const char *slash = strrchr(key, '/'), *name = slash ? slash + 1 : key;
    return g_strdup_printf("%.*s.%s%s", (int)(name - key), key, name, suffix);
}
