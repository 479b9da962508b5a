#include "backends/glue/indexes.h"

#include "backends/glue/translate.h"

#include <string.h>

enum { MOST_INDEXES = 3 };

static bool is_indexable(const json_t *key)
{
    static const char *const types[] = {"string", "char",    "varchar",  "int",  "bigint",
                                        "long",   "tinyint", "smallint", "date", NULL};
    const char *type = json_get_text(key, "type") ?: "";
    g_autofree char *base = g_ascii_strdown(type, (gssize)strcspn(type, "("));
    return g_strv_contains(types, base);
}

/* With a NULL `name`, any key counts. */
static bool has_indexable_key(const json_t *table, const json_t *name)
{
    size_t index;
    json_t *key;
    json_array_foreach (json_object_get(table, "partitionKeys"), index, key)
        if ((!name || json_equal(json_object_get(key, "name"), name)) && is_indexable(key))
            return true;
    return false;
}

bool glue_indexes_possible(const json_t *table)
{
    return has_indexable_key(table, NULL);
}

static bool can_build(const json_t *table, const json_t *index)
{
    size_t position;
    json_t *name;
    json_array_foreach (json_object_get(index, "keys"), position, name)
        if (!has_indexable_key(table, name))
            return false;
    return true;
}

void glue_indexes_adapt(json_t *table)
{
    json_t *indexes = json_object_get(table, "partitionIndexes");
    for (size_t i = 0; i < json_array_size(indexes);) {
        if (i < MOST_INDEXES && can_build(table, json_array_get(indexes, i)))
            i++;
        else
            json_array_remove(indexes, i);
    }
}

static json_t *encode(const json_t *index)
{
    return glue_encode(schema_find("table.partitionIndexes")->shape, index);
}

json_t *glue_indexes_encode(const json_t *indexes)
{
    json_t *items = json_array();
    for (size_t i = 0; i < json_array_size(indexes); i++)
        json_array_append_new(items, encode(json_array_get(indexes, i)));
    return items;
}

static json_t *describe(Glue *glue, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) request = glue_request(glue, name->database, name->object);
    return glue_call_pages(glue, call, "GetPartitionIndexes", request, "PartitionIndexDescriptorList", error);
}

static bool has_status(const json_t *descriptor, const char *status)
{
    return g_strcmp0(json_get_text(descriptor, "IndexStatus"), status) == 0;
}

json_t *glue_indexes_read(Glue *glue, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) descriptors = describe(glue, call, name, error);
    if (!descriptors)
        return NULL;
    json_t *indexes = json_array(), *descriptor, *key;
    size_t i, j;
    json_array_foreach (descriptors, i, descriptor) {
        if (!has_status(descriptor, "ACTIVE") && !has_status(descriptor, "CREATING"))
            continue;
        json_t *keys = json_array();
        json_array_foreach (json_object_get(descriptor, "Keys"), j, key)
            json_array_append(keys, json_object_get(key, "Name"));
        json_array_append_new(
            indexes, json_pack("{s:O?,s:o}", "name", json_object_get(descriptor, "IndexName"), "keys", keys));
    }
    return indexes;
}

/* Glue builds or drops one index of a table at a time. */
static bool await_quiet(Glue *glue, const Call *call, const Name *name, GError **error)
{
    gint64 deadline = call_deadline(call);
    for (int attempt = 0;; attempt++) {
        g_autoptr(json_t) descriptors = describe(glue, call, name, error);
        bool busy = false;
        size_t index;
        json_t *descriptor;
        json_array_foreach (descriptors, index, descriptor)
            busy |= has_status(descriptor, "CREATING") || has_status(descriptor, "DELETING");
        if (!busy)
            return descriptors;
        if (g_get_monotonic_time() > deadline)
            return error_fail(error, ETIMEDOUT,
                              "Glue is still working on one of its partition indexes (write it again later)");
        if (!aws_back_off(call, attempt, error))
            return false;
    }
}

static bool is_among(const json_t *index, const json_t *indexes)
{
    for (size_t i = 0; i < json_array_size(indexes); i++)
        if (json_equal(index, json_array_get(indexes, i)))
            return true;
    return false;
}

static bool change(Glue *glue, const Call *call, const Name *name, bool create, const json_t *indexes,
                   const json_t *others, GError **error)
{
    size_t position;
    json_t *index;
    json_array_foreach (indexes, position, index) {
        if (is_among(index, others))
            continue;
        g_autoptr(json_t) request = glue_request(glue, name->database, name->object);
        if (create)
            json_object_set_new(request, "PartitionIndex", encode(index));
        else
            json_object_set(request, "IndexName", json_object_get(index, "name"));
        if (!await_quiet(glue, call, name, error) ||
            !glue_do(glue, call, create ? "CreatePartitionIndex" : "DeletePartitionIndex", request, NULL,
                     error))
            return false;
    }
    return true;
}

bool glue_indexes_drop(Glue *glue, const Call *call, const Name *name, const json_t *indexes,
                       const json_t *others, GError **error)
{
    return change(glue, call, name, false, indexes, others, error);
}

bool glue_indexes_create(Glue *glue, const Call *call, const Name *name, const json_t *indexes,
                         const json_t *others, GError **error)
{
    return change(glue, call, name, true, indexes, others, error);
}
