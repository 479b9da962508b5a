#include "backends/staging/adopt.h"

#include <xxhash.h>

typedef struct Adoption {
    Area *area;
    const Parts *parts;
    char **files;
} Adoption;

typedef struct Merge {
    GArray *known; /* the sorted hashes of the lines in our file */
    BlobWriter *writer;
    bool wrote;
} Merge;

static bool note_line(const Line *line, void *data, GError **error)
{
    (void)error;
    XXH128_hash_t hash = XXH3_128bits(line->text.start, line->text.length);
    g_array_append_val(((Merge *)data)->known, hash);
    return true;
}

static bool copy_line(const Line *line, void *data, GError **error)
{
    Merge *merge = data;
    merge->wrote = true;
    return blob_writer_write(merge->writer, line->text.start, line->text.length, error) &&
           blob_writer_write(merge->writer, "\n", 1, error);
}

static bool copy_new_line(const Line *line, void *data, GError **error)
{
    XXH128_hash_t hash = XXH3_128bits(line->text.start, line->text.length);
    return g_array_binary_search(((Merge *)data)->known, &hash, XXH128_cmp, NULL) ||
           copy_line(line, data, error);
}

static bool is_unchanged(Area *area, const Call *call, const Parts *parts, size_t index, GError **error)
{
    const BlobEntry *entry = parts->entries->pdata[index];
    BlobInfo info;
    return blobs_stat(area->blobs, call, parts->keys->pdata[index], &info, error) &&
           (g_str_equal(info.version, entry->info.version) ||
            error_fail(error, ESTALE, "the part files of the export keep changing"));
}

bool adopt_is_pending(Area *area, const Call *call, const Parts *parts, GError **error)
{
    return is_unchanged(area, call, parts, 0, error);
}

static bool merge_group(const Call *call, const Adoption *adoption, const char *file, GError **error)
{
    Area *area = adoption->area;
    g_autofree char *key = g_strconcat(area->folder, file, NULL);
    g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(XXH128_hash_t));
    Merge merge = {.known = known};
    BlobInfo own = {0};
    g_autoptr(GError) why = NULL;
    if (!line_each(area->blobs, call, key, note_line, &merge, &own, &why) && !error_is(why, ENOENT)) {
        g_propagate_error(error, g_steal_pointer(&why));
        return false;
    }
    g_array_sort(known, XXH128_cmp);

    g_autoptr(BlobWriter) writer = merge.writer = blobs_create(area->blobs, call, key, own.version, error);
    if (!writer || !parts_each(adoption->parts, call, g_hash_table_lookup(adoption->parts->groups, file),
                               copy_new_line, &merge, error))
        return false;
    /* If another mount has finished, it may since have changed or dropped what these lines describe. */
    return !merge.wrote ||
           ((!*own.version || line_each(area->blobs, call, key, copy_line, &merge, NULL, error)) &&
            adopt_is_pending(area, call, adoption->parts, error) && blob_writer_commit(writer, error));
}

static bool adopt_group(const Call *call, size_t index, void *data, GError **error)
{
    const Adoption *adoption = data;
    for (;;) {
        g_autoptr(GError) why = NULL;
        if (merge_group(call, adoption, adoption->files[index], &why))
            return true;
        if (!error_is(why, EEXIST)) {
            g_propagate_error(error, g_steal_pointer(&why));
            return false;
        }
    }
}

static bool remove_part(const Call *call, size_t index, void *data, GError **error)
{
    const Adoption *adoption = data;
    Area *area = adoption->area;
    const BlobEntry *entry = adoption->parts->entries->pdata[index];
    g_autofree char *checksum = g_strconcat(area->folder, ".", entry->name, ".crc", NULL);
    return is_unchanged(area, call, adoption->parts, index, error) &&
           blobs_remove(area->blobs, call, adoption->parts->keys->pdata[index], error) &&
           blobs_remove(area->blobs, call, checksum, error);
}

static bool remove_later_part(const Call *call, size_t index, void *data, GError **error)
{
    return remove_part(call, index + 1, data, error);
}

bool adopt_parts(Area *area, const Call *call, const Parts *parts, GError **error)
{
    GHashTableIter strays;
    void *stray;
    g_hash_table_iter_init(&strays, parts->strays);
    if (g_hash_table_iter_next(&strays, NULL, &stray))
        return error_fail(error, EINVAL, "writing would lose %s", ((Stray *)stray)->why->message);
    guint count;
    g_autofree char **files = (char **)g_hash_table_get_keys_as_array(parts->groups, &count);
    Adoption adoption = {.area = area, .parts = parts, .files = files};
    return call_parallel(call, count, area->width, adopt_group, &adoption, error) &&
           remove_part(call, 0, &adoption, error) &&
           call_parallel(call, parts->keys->len - 1, area->width, remove_later_part, &adoption, error);
}
