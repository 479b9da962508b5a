/* Databases, tables and functions: one line each. */
#include "backends/model/aws_dialect.h"
#include "backends/staging/file_name.h"
#include "backends/staging/store.h"

#include <string.h>

typedef struct Reading {
    const Name *name;
    Stored *stored;
} Reading;

static Stored *decode(const Name *name, const Line *line)
{
    g_auto(Heading) heading = {0};
    GError *why = NULL;
    g_autoptr(json_t) item = heading_read_for(&heading, name->kind, name, line->text, &why)
                                 ? json_parse(heading.item.start, heading.item.length, &why)
                                 : NULL;
    if (item && name->kind == RECORD_TABLE && !heading.ours)
        aws_dialect_unescape_table(item);
    Stored *stored =
        item ? stored_new(name->kind, name_own(name), item) : stored_new_broken(name_own(name), why);
    if (stored->broken)
        line_blame(line, &stored->broken);
    return stored;
}

static bool read_line(const Line *line, void *data, GError **error)
{
    (void)error;
    Reading *reading = data;
    if (reading->stored && reading->stored->broken)
        return true;
    Stored *stored = decode(reading->name, line);
    if (reading->stored && stored->record && !json_same(stored->record, reading->stored->record)) {
        GError *why = NULL;
        error_set(&why, EINVAL, "another line defines this %s differently (remove one of them)",
                  name_kind(reading->name->kind));
        line_blame(line, &why);
        stored_unref(stored);
        stored = stored_new_broken(name_own(reading->name), why);
    }
    g_clear_pointer(&reading->stored, stored_unref);
    reading->stored = stored;
    return true;
}

/* `*stored` is NULL if no line is about `name`. */
static bool read_record(Area *area, const Call *call, const Parts *parts, const Name *name, Stored **stored,
                        BlobInfo *info, GError **error)
{
    Reading reading = {.name = name};
    if (!area_each(area, call, parts, name, read_line, &reading, info, error)) {
        g_clear_pointer(&reading.stored, stored_unref);
        return false;
    }
    const Stray *stray = parts_stray(parts, name->object ? name->database : NULL);
    if (!reading.stored && *info->version) {
        g_autofree char *key = area_key(area, name);
        GError *why = NULL;
        error_set(&why, EINVAL, "%s in the export is empty (restore or remove it)", key);
        reading.stored = stored_new_broken(name_own(name), why);
    } else if (!reading.stored && stray) {
        reading.stored = stored_new_broken(name_own(name), g_error_copy(stray->why));
    }
    if (reading.stored)
        reading.stored->changed = info->changed;
    *stored = reading.stored;
    return true;
}

/* A database that only the lines of its tables name exists too, or they would be lost. */
static bool imply_database(Export *export, const Call *call, const char *database, Stored **stored,
                           GError **error)
{
    g_autoptr(Parts) tables = area_parts(&export->areas[RECORD_TABLE], call, error);
    if (tables && g_hash_table_contains(tables->databases, database)) {
        g_autoptr(json_t) empty = json_object();
        *stored = stored_new(RECORD_DATABASE, database, empty);
    }
    return tables != NULL;
}

/* A table that only the lines of its partitions name shows as one that cannot be read. */
static bool imply_table(Export *export, const Call *call, const Name *name, Stored **stored, GError **error)
{
    g_autoptr(Parts) partitions = area_parts(&export->areas[RECORD_PARTITION], call, error);
    g_autofree char *file = file_name_of(name);
    if (partitions && g_hash_table_contains(partitions->groups, file)) {
        GError *why = NULL;
        error_set(
            &why, EINVAL,
            "the export has lines for its partitions but none for the table (add that, or remove those)");
        *stored = stored_new_broken(name->object, why);
    }
    return partitions != NULL;
}

static bool read_one(Export *export, const Call *call, const Name *name, Stored **stored, BlobInfo *info,
                     GError **error)
{
    Area *area = &export->areas[name->kind];
    g_autoptr(Parts) parts = area_parts(area, call, error);
    if (!parts || !read_record(area, call, parts, name, stored, info, error))
        return false;
    if (*stored || name->kind == RECORD_FUNCTION)
        return true;
    return name->object ? imply_table(export, call, name, stored, error)
                        : imply_database(export, call, name->database, stored, error);
}

static bool fail_for(const Name *name, int errnum, const char *what, GError **error)
{
    g_autofree char *described = name_describe(name);
    return error_fail(error, errnum, "%s %s", described, what);
}

bool staging_require(Export *export, const Call *call, const Name *name, GError **error)
{
    g_autoptr(Stored) stored = NULL;
    BlobInfo info;
    return read_one(export, call, name, &stored, &info, error) &&
           (stored || fail_for(name, ENOENT, "does not exist", error));
}

typedef struct Naming {
    RecordKind kind;
    GHashTable *names;
} Naming;

static bool name_from_line(const Line *line, void *data, GError **error)
{
    const Naming *naming = data;
    g_auto(Heading) heading = {0};
    g_autoptr(GError) why = NULL;
    heading_read(&heading, naming->kind, line->text, &why);
    const GString *own = naming->kind == RECORD_DATABASE ? heading.database : heading.object;
    if (own->len == 0) {
        g_propagate_error(error, g_steal_pointer(&why));
        return line_blame(line, error);
    }
    g_hash_table_add(naming->names, g_strdup(own->str));
    return true;
}

static bool list_own(Area *area, const Call *call, const char *database, GHashTable *names, GError **error)
{
    g_autofree char *prefix = file_name_prefix(database);
    BlobListing listing = {.folder = area->folder, .prefix = prefix};
    g_autoptr(GPtrArray) entries = blobs_list(area->blobs, call, &listing, error);
    for (guint i = 0; entries && i < entries->len; i++) {
        const BlobEntry *entry = entries->pdata[i];
        bool shortened;
        char *name = file_name_parse(entry->name + strlen(prefix), &shortened);
        if (name)
            g_hash_table_add(names, name);
        g_autofree char *key = shortened ? g_strconcat(area->folder, entry->name, NULL) : NULL;
        if (key &&
            !line_each(area->blobs, call, key, name_from_line, &(Naming){area->kind, names}, NULL, error))
            return false;
    }
    return entries != NULL;
}

static void list_parts(const Parts *parts, const char *database, GHashTable *names)
{
    const GPtrArray *objects = database ? g_hash_table_lookup(parts->databases, database) : NULL;
    for (guint i = 0; objects && i < objects->len; i++)
        g_hash_table_add(names, g_strdup(objects->pdata[i]));
    GHashTableIter databases;
    g_hash_table_iter_init(&databases, parts->databases);
    for (void *name; !database && g_hash_table_iter_next(&databases, &name, NULL);)
        g_hash_table_add(names, g_strdup(name));
}

static bool list_kind(Export *export, const Call *call, RecordKind kind, const char *database,
                      GPtrArray *names, GError **error)
{
    Area *area = &export->areas[kind];
    g_autoptr(GHashTable) set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Parts) parts = area_parts(area, call, error);
    if (!parts || (parts_beside_own(parts) && !list_own(area, call, database, set, error)))
        return false;
    list_parts(parts, database, set);
    /* A line without a name shows as an entry that cannot be read, so that a copy fails. */
    const Stray *stray = parts_stray(parts, database);
    if (stray)
        g_hash_table_add(set, g_strdup(stray->name));
    if (kind != RECORD_FUNCTION) {
        g_autoptr(Parts) below =
            area_parts(&export->areas[database ? RECORD_PARTITION : RECORD_TABLE], call, error);
        if (!below)
            return false;
        list_parts(below, database, set);
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, set);
    for (void *name; g_hash_table_iter_next(&all, &name, NULL); g_hash_table_iter_steal(&all))
        g_ptr_array_add(names, name);
    return true;
}

bool staging_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names, GError **error)
{
    Export *export = (Export *)catalog;
    guint before = names->len;
    Name parent = name_database(database);
    return list_kind(export, call, database ? RECORD_TABLE : RECORD_DATABASE, database, names, error) &&
           (!database || names->len > before || staging_require(export, call, &parent, error));
}

typedef struct Batch {
    Export *export;
    RecordKind kind;
    const char *database;
    const char *const *names;
    Stored **found;
} Batch;

static bool read_task(const Call *call, size_t index, void *data, GError **error)
{
    const Batch *batch = data;
    Name name = batch->database ? (Name){batch->kind, batch->database, batch->names[index]}
                                : name_database(batch->names[index]);
    BlobInfo info;
    return read_one(batch->export, call, &name, &batch->found[index], &info, error);
}

bool staging_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                  const char *const *names, GPtrArray *found, GError **error)
{
    Export *export = (Export *)catalog;
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    if (!names) {
        if (!list_kind(export, call, kind, database, all, error))
            return false;
        g_ptr_array_add(all, NULL);
        names = (const char *const *)all->pdata;
    }
    size_t count = g_strv_length((char **)names);
    g_autofree Stored **read = g_new0(Stored *, count);
    Batch batch = {.export = export, .kind = kind, .database = database, .names = names, .found = read};
    bool done = call_parallel(call, count, export->areas[kind].width, read_task, &batch, error);
    for (size_t i = 0; i < count; i++)
        if (read[i])
            g_ptr_array_add(found, read[i]);
    return done;
}

static bool write_record(Export *export, const Call *call, const Name *name, const json_t *record,
                         const char *expected, GError **error)
{
    Area *area = &export->areas[name->kind];
    g_autofree char *key = area_key(area, name);
    g_autoptr(GString) line = g_string_new(NULL);
    render_record(line, name, record, export->dates);
    if (line->len > (size_t)LINE_LIMIT_MB << 20)
        return fail_for(name, EINVAL, "is larger than the " G_STRINGIFY(LINE_LIMIT_MB) " MB of a line",
                        error);
    return blobs_put(area->blobs, call, key, line->str, line->len, expected, error);
}

/* Once the tables' part files are adopted they imply nothing, so their databases need lines of their own. */
static bool prepare(Export *export, const Call *call, RecordKind kind, GError **error)
{
    if (kind != RECORD_TABLE)
        return export_prepare(export, call, kind, error);
    g_autoptr(Parts) tables = area_parts(&export->areas[RECORD_TABLE], call, error);
    if (!tables)
        return false;
    GHashTableIter databases;
    g_hash_table_iter_init(&databases, tables->databases);
    for (void *database; g_hash_table_iter_next(&databases, &database, NULL);) {
        Area *area = &export->areas[RECORD_DATABASE];
        Name name = name_database(database);
        g_autoptr(Parts) parts = area_parts(area, call, error);
        g_autoptr(Stored) stored = NULL;
        g_autoptr(json_t) empty = json_object();
        BlobInfo info;
        if (!parts || !read_record(area, call, parts, &name, &stored, &info, error))
            return false;
        if (!stored && !(export_prepare(export, call, RECORD_DATABASE, error) &&
                         write_record(export, call, &name, empty, BLOB_ABSENT, error)))
            return false;
    }
    return export_prepare(export, call, kind, error);
}

bool staging_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record, Stored *previous,
                 GError **error)
{
    Export *export = (Export *)catalog;
    if (!prepare(export, call, name->kind, error))
        return false;
    if (!previous)
        return write_record(export, call, name, record, BLOB_ABSENT, error);
    g_autoptr(Stored) current = NULL;
    BlobInfo info;
    if (!read_one(export, call, name, &current, &info, error))
        return false;
    if (!current || !json_same(current->record, previous->record))
        return fail_for(name, ESTALE, "has changed since it was read (read it again)", error);
    return write_record(export, call, name, record, info.version, error);
}

static bool remove_file(Export *export, const Call *call, RecordKind kind, const Name *name, GError **error)
{
    g_autofree char *key = area_key(&export->areas[kind], name);
    return prepare(export, call, kind, error) && blobs_remove(export->areas[kind].blobs, call, key, error);
}

static bool empty_database(Export *export, const Call *call, const Name *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!list_kind(export, call, RECORD_TABLE, name->database, names, error))
        return false;
    if (names->len > 0)
        return fail_for(name, ENOTEMPTY, "still has tables", error);
    if (!list_kind(export, call, RECORD_FUNCTION, name->database, names, error))
        return false;
    for (guint i = 0; i < names->len; i++) {
        Name function = name_function(name->database, names->pdata[i]);
        if (!remove_file(export, call, RECORD_FUNCTION, &function, error))
            return false;
    }
    return true;
}

bool staging_drop(Catalog *catalog, const Call *call, const Name *name, GError **error)
{
    Export *export = (Export *)catalog;
    /* What an object contains goes first, so that a crash leaves nothing for a namesake to inherit. */
    return staging_require(export, call, name, error) && prepare(export, call, name->kind, error) &&
           (name->kind != RECORD_TABLE || remove_file(export, call, RECORD_PARTITION, name, error)) &&
           (name->kind != RECORD_DATABASE || empty_database(export, call, name, error)) &&
           remove_file(export, call, name->kind, name, error);
}
