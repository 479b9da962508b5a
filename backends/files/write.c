/* A write makes one file, which shows all at once; an overwrite then removes the others. */
#include "backends/files/table.h"

typedef struct FileWriter {
    RowWriter base;
    const FileTable *table;
    RowWrite how;
    char *part;
    bool rehearses;
    Call call; /* the latest, since the blob's writer keeps to one */
    Compression compression;
    Contents old; /* what the place held at the start; not listed for an append */
    char *key;
    const char *expected; /* the version that `key` must have at the commit */
    GString *encoded;     /* starts with the file's head, until there are rows */
    BlobWriter *blob;     /* NULL until there are rows */
    Squeezer *packer;
} FileWriter;

/* Hadoop's checksums and mongo-hadoop's splits describe a file's old bytes, and are believed. */
static bool remove_sidecars(const Place *place, const Call *call, const Contents *contents, const char *key,
                            bool with_mark, GError **error)
{
    const char *const suffixes[] = {".crc", ".splits", with_mark ? PART_MARK : NULL, NULL};
    for (const char *const *suffix = suffixes; contents->hidden && *suffix; suffix++) {
        g_autofree char *sidecar = place_sidecar(key, *suffix);
        if (g_hash_table_contains(contents->hidden, sidecar) &&
            (!remove_sidecars(place, call, contents, sidecar, false, error) ||
             !blobs_remove(place->blobs, call, sidecar, error)))
            return false;
    }
    return true;
}

static bool remove_file(const Place *place, const Call *call, const Contents *contents, const DataFile *file,
                        GError **error)
{
    return blobs_remove(place->blobs, call, file->key, error) &&
           remove_sidecars(place, call, contents, file->key, true, error);
}

/* A folder in a table's may well be another table, unless Hive made it for a UNION. */
static bool list_for_removal(const Place *place, const Call *call, Contents *contents, GError **error)
{
    if (!place_list(place, call, contents, error))
        return false;
    for (guint i = 0; i < contents->files->len; i++) {
        const DataFile *file = contents->files->pdata[i];
        if (strchr(file->name, '/') && !g_str_has_prefix(file->name, "HIVE_UNION_SUBDIR_"))
            return error_fail(
                error, EPERM,
                "%s has files in folders, such as %s, which may be another table's (remove them "
                "yourself)",
                place->address, file->name);
    }
    return true;
}

bool file_table_remove(RowTable *base, const Call *call, GError **error)
{
    const Place *place = &((FileTable *)base)->place;
    g_auto(Contents) contents = {0};
    if (!list_for_removal(place, call, &contents, error) ||
        (contents.files->len && !row_table_will_change(base, call, error)))
        return false;
    for (guint i = 0; i < contents.files->len; i++)
        if (!remove_file(place, call, &contents, contents.files->pdata[i], error))
            return false;
    return true;
}

static void name_file(FileWriter *writer, const char *stem)
{
    writer->key = g_strconcat(writer->table->place.folder, stem, writer->table->serde->extension,
                              compression_extension(writer->compression), NULL);
    writer->expected = BLOB_ABSENT;
}

/* The names sort by time, so rows are read in the order in which they were added. */
static void name_new_file(FileWriter *writer)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S%f");
    g_autofree char *stem = g_strdup_printf("rows-%s-%08x", time, g_random_int());
    name_file(writer, stem);
}

/* Replacing a file is the only swap that all stores have, and it makes a table of one file change at once. */
static bool plan_overwrite(FileWriter *writer, GError **error)
{
    if (!list_for_removal(&writer->table->place, &writer->call, &writer->old, error))
        return false;
    for (guint i = 0; i < writer->old.files->len; i++) {
        const DataFile *file = writer->old.files->pdata[i];
        Compression compression = COMPRESSION_NONE;
        if ((writer->table->serde->compresses || compression_of_file(file->name, &compression, NULL)) &&
            compression == writer->compression && !strchr(file->name, '/')) {
            writer->key = g_strdup(file->key);
            writer->expected = file->info.version;
            return true;
        }
    }
    name_new_file(writer);
    return true;
}

static bool plan_part(FileWriter *writer, GError **error)
{
    const FileTable *table = writer->table;
    if (*writer->part == '.' || *writer->part == '_')
        return error_fail(error, EINVAL, "Hive skips files whose names start with '%c' (rename the part)",
                          *writer->part);
    if (!place_list(&table->place, &writer->call, &writer->old, error))
        return false;
    name_file(writer, writer->part);
    writer->expected = BLOB_ANY;
    for (guint i = 0; i < writer->old.files->len; i++) {
        const DataFile *file = writer->old.files->pdata[i];
        g_autofree char *part = file_table_part_of(table, &writer->old, file);
        if (!part && file->info.size)
            return error_fail(
                error, EEXIST,
                "%s holds other data, such as %s, whose rows a part could repeat (give the table an "
                "empty location, or write rows.jsonl with > or >>)",
                table->place.address, file->name);
    }
    return true;
}

static bool store(Span bytes, void *data, GError **error)
{
    return blob_writer_write(((FileWriter *)data)->blob, bytes.start, bytes.length, error);
}

static bool send_encoded(FileWriter *writer, GError **error)
{
    Span bytes = span_of_string(writer->encoded);
    writer->encoded->len = 0;
    if (writer->rehearses)
        return true;
    if (!writer->blob && !(writer->blob = blobs_create(writer->table->place.blobs, &writer->call, writer->key,
                                                       writer->expected, error)))
        return false;
    return squeezer_feed(writer->packer, bytes, error);
}

static bool add(RowWriter *base, const Call *call, Span batch, GError **error)
{
    FileWriter *writer = (FileWriter *)base;
    const Serde *serde = writer->table->serde;
    writer->call = *call;
    return !batch.length ||
           (serde->ops->encode(serde, batch, writer->encoded, error) && send_encoded(writer, error));
}

static bool publish(FileWriter *writer, GError **error)
{
    const Place *place = &writer->table->place;
    const Serde *serde = writer->table->serde;
    g_autofree char *mark =
        writer->part && !file_part_is_numbered(writer->part) ? place_sidecar(writer->key, PART_MARK) : NULL;
    if (serde->ops->encode_tail)
        serde->ops->encode_tail(serde, writer->encoded);
    return send_encoded(writer, error) && squeezer_finish(writer->packer, error) &&
           remove_sidecars(place, &writer->call, &writer->old, writer->key, !mark, error) &&
           (!mark || blobs_put(place->blobs, &writer->call, mark, "", 0, BLOB_ANY, error)) &&
           blob_writer_commit(writer->blob, error);
}

/* A part replaces its earlier self in another compression. */
static bool is_replaced(const FileWriter *writer, const DataFile *file)
{
    g_autofree char *part = writer->part ? file_table_part_of(writer->table, &writer->old, file) : NULL;
    return !(writer->blob && g_str_equal(file->key, writer->key)) &&
           (writer->how == ROWS_OVERWRITE || (writer->blob && g_strcmp0(part, writer->part) == 0));
}

static bool commit(RowWriter *base, const Call *call, GError **error)
{
    FileWriter *writer = (FileWriter *)base;
    writer->call = *call;
    if (writer->rehearses)
        return true;
    if (!row_table_will_change(&writer->table->base, call, error) ||
        (writer->blob && !publish(writer, error)))
        return false;
    /* The new rows are in place, so an interrupt must not leave the old ones beside them. */
    writer->call.cancelled = NULL;
    for (guint i = 0; writer->old.files && i < writer->old.files->len; i++) {
        const DataFile *file = writer->old.files->pdata[i];
        if (is_replaced(writer, file) &&
            !remove_file(&writer->table->place, &writer->call, &writer->old, file, error))
            return error_prefix(error, "old rows remain (write the file again): ");
    }
    return true;
}

static void free_writer(RowWriter *base)
{
    FileWriter *writer = (FileWriter *)base;
    writer->call.cancelled = NULL;
    blob_writer_free(writer->blob);
    squeezer_free(writer->packer);
    contents_release(&writer->old);
    g_string_free(writer->encoded, TRUE);
    g_free(writer->key);
    g_free(writer->part);
    g_free(writer);
}

static bool plan(FileWriter *writer, GError **error)
{
    const FileTable *table = writer->table;
    const Serde *serde = table->serde;
    if (table->read_only)
        return error_fail(error, ENOTSUP, "%s", table->read_only);
    if (!compression_named(table->compression, &writer->compression, error) ||
        (serde->ops->encode_head && !serde->ops->encode_head(serde, writer->encoded, error)))
        return false;
    writer->packer = squeezer_new(writer->compression, true, store, writer);
    if (writer->how != ROWS_APPEND)
        return writer->how == ROWS_UPSERT ? plan_part(writer, error) : plan_overwrite(writer, error);
    name_new_file(writer);
    return true;
}

RowWriter *file_table_begin(RowTable *base, const Call *call, RowWrite how, const char *part, GError **error)
{
    FileWriter *writer = g_new(FileWriter, 1);
    *writer = (FileWriter){.base = {.add = add, .commit = commit, .free = free_writer},
                           .table = (FileTable *)base,
                           .how = how,
                           .part = how == ROWS_UPSERT ? g_strdup(part) : NULL,
                           .call = *call,
                           .encoded = g_string_new(NULL)};
    if (plan(writer, error))
        return &writer->base;
    free_writer(&writer->base);
    return NULL;
}

RowWriter *file_table_rehearse(RowTable *base, const Call *call, RowWrite how, const char *part,
                               GError **error)
{
    RowWriter *writer = file_table_begin(base, call, how, part, error);
    if (writer)
        ((FileWriter *)writer)->rehearses = true;
    return writer;
}
