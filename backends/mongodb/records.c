#include "backends/mongodb/records.h"

#include "backends/mongodb/definitions.h"
#include "backends/mongodb/sample.h"
#include "backends/mongodb/table.h"

enum { DIGEST_CHARS = 16 };

/* What a table without declared columns has, unless it says otherwise. */
static json_t *new_defaults(void)
{
    return json_pack("{ss s{s{ss}} s{ssss}}", "tableType", "EXTERNAL_TABLE", "storageDescriptor", "serdeInfo",
                     "serializationLibrary", "com.mongodb.hadoop.hive.BSONSerDe", "parameters", "EXTERNAL",
                     "TRUE", "storage_handler", MONGO_HANDLER);
}

/* Removes from `record` what `defaults` has too, and the objects that are then empty. */
static void remove_defaults(json_t *record, const json_t *defaults)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (record, next, key, value) {
        if (json_is_object(value))
            remove_defaults(value, json_object_get(defaults, key));
        if (json_same(value, json_object_get(defaults, key)) ||
            (json_is_object(value) && !json_object_size(value)))
            json_object_del(record, key);
    }
}

static json_t *serde_parameters(json_t *record)
{
    return json_ensure_object(
        json_ensure_object(json_ensure_object(record, "storageDescriptor"), "serdeInfo"), "parameters");
}

static json_t *columns_of(const json_t *record)
{
    return json_object_get(json_object_get(record, "storageDescriptor"), "columns");
}

/* The caller frees it. */
static char *digest_columns(const json_t *record)
{
    const char *mapping = row_request_property(&(RowRequest){.table = record}, COLUMN_MAPPING_KEY);
    g_autoptr(GString) text = g_string_new(mapping);
    if (columns_of(record))
        json_append(text, columns_of(record), JSON_COMPACT);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return g_strndup(digest, DIGEST_CHARS);
}

bool records_filter(const json_t *record, GString *filter, GError **error)
{
    return mongo_parse_query(row_request_property(&(RowRequest){.table = record}, MONGO_QUERY_KEY), filter,
                             error);
}

static bool add_sampled_columns(const Collection *collection, CollectionKind kind, const Call *call,
                                json_t *record, GError **error)
{
    g_autoptr(GString) filter = g_string_new(NULL);
    g_autoptr(json_t) mapping = json_object();
    json_t *columns = json_ensure_array(json_ensure_object(record, "storageDescriptor"), "columns");
    if (!records_filter(record, filter, error) ||
        !sample_columns(collection, kind, call, span_of_string(filter), columns, mapping, error))
        return false;
    /* A partition key is a column already. */
    const json_t *keys = json_object_get(record, "partitionKeys");
    for (size_t k = 0; k < json_array_size(keys); k++)
        for (size_t i = 0; i < json_array_size(columns); i++)
            if (json_same(json_object_get(json_array_get(keys, k), "name"),
                          json_object_get(json_array_get(columns, i), "name")))
                json_array_remove(columns, i);
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, mapping, JSON_COMPACT);
    json_set_text(serde_parameters(record), COLUMN_MAPPING_KEY, text->str);
    g_autofree char *digest = digest_columns(record);
    json_set_text(json_ensure_object(record, "parameters"), COLUMNS_SAMPLED_KEY, digest);
    return true;
}

static bool add_indexes(const Collection *collection, const Call *call, json_t *record, GError **error)
{
    g_autoptr(GString) indexes = g_string_new(NULL);
    if (!collection_indexes(collection, call, indexes, error))
        return false;
    Span batch = span_of_string(indexes);
    for (Span index; row_next(&batch, &index);)
        if (json_array_append_new(json_ensure_array(record, "indexes"), mongo_to_json(index, error)) < 0)
            return false;
    return true;
}

bool records_read_table(const Collection *collection, const Call *call, const json_t *definition,
                        json_t **out, GError **error)
{
    CollectionKind kind;
    g_autoptr(GString) options = g_string_new(NULL);
    *out = NULL;
    if (!collection_describe(collection, call, &kind, options, error))
        return false;
    if (kind == COLLECTION_MISSING)
        return true;
    bool declared = columns_of(definition) != NULL;
    g_autoptr(json_t) record = declared ? json_object() : new_defaults();
    g_autoptr(json_t) own = json_deep_copy(definition);
    json_object_update_recursive(record, own);
    if ((!declared && !add_sampled_columns(collection, kind, call, record, error)) ||
        json_object_set_new(record, "collectionOptions", mongo_to_json(span_of_string(options), error)) < 0 ||
        (kind != COLLECTION_VIEW && !add_indexes(collection, call, record, error)))
        return false;
    *out = g_steal_pointer(&record);
    return true;
}

/* A new object of what the collection itself cannot tell. */
static json_t *definition_of(const json_t *record)
{
    json_t *definition = json_deep_copy(record);
    json_t *parameters = json_ensure_object(definition, "parameters");
    g_autofree char *digest = digest_columns(record);
    if (g_strcmp0(json_get_text(parameters, COLUMNS_SAMPLED_KEY), digest) == 0) {
        json_object_del(serde_parameters(definition), COLUMN_MAPPING_KEY);
        json_object_del(json_object_get(definition, "storageDescriptor"), "columns");
    }
    json_object_del(parameters, COLUMNS_SAMPLED_KEY);
    json_object_del(definition, "collectionOptions");
    json_object_del(definition, "indexes");
    g_autoptr(json_t) defaults = new_defaults();
    if (!columns_of(definition))
        remove_defaults(definition, defaults);
    return definition;
}

static bool read_settings(const json_t *record, GString *options, GString *indexes, GError **error)
{
    const json_t *list = json_object_get(record, "indexes");
    if (!mongo_from_json(json_object_get(record, "collectionOptions"), options, error))
        return error_prefix(error, "collectionOptions: ");
    if (list && !json_is_array(list))
        return error_fail(error, EINVAL,
                          "indexes: expected a list such as [{\"key\": {\"email\": 1}, \"unique\": true}]");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!mongo_from_json(json_array_get(list, i), indexes, error))
            return error_prefix(error, "indexes: ");
    return true;
}

/* The server checks a filter even if it has no collection to apply it to. */
static bool check_query(const Collection *collection, const Call *call, const json_t *record, GError **error)
{
    Collection none = {collection->link, collection->database, MONGO_OWN_PREFIX "none"};
    g_autoptr(GString) filter = g_string_new(NULL);
    return records_filter(record, filter, error) &&
           (!filter->len ||
            collection_run(&none, call, collection_find(&none, span_of_string(filter)), MONGO_READ, error) ||
            error_prefix(error, MONGO_QUERY_KEY ": "));
}

bool records_write_table(const Collection *collection, const Call *call, const json_t *record, bool exists,
                         bool replace, GError **error)
{
    g_autoptr(GString) options = g_string_new(NULL);
    g_autoptr(GString) indexes = g_string_new(NULL);
    g_autoptr(json_t) definition = definition_of(record);
    Name name = name_table(collection->database, collection->name);
    if (!read_settings(record, options, indexes, error) || !check_query(collection, call, record, error))
        return false;
    if (exists)
        return collection_alter(collection, call, span_of_string(options), span_of_string(indexes), replace,
                                error) &&
               definitions_write(collection->link, call, &name, definition, error);
    /* Creating a collection that exists is no error to a newer server, and it must not be dropped below. */
    CollectionKind kind;
    if (!collection_describe(collection, call, &kind, NULL, error))
        return false;
    if (kind != COLLECTION_MISSING)
        return error_fail(error, EEXIST, "someone else has just created the collection");
    if (!collection_create(collection, call, span_of_string(options), error))
        return false;
    if (collection_add_indexes(collection, call, span_of_string(options), span_of_string(indexes), error) &&
        definitions_write(collection->link, call, &name, definition, error))
        return true;
    gint64 count;
    if (collection_count(collection, call, (Span){0}, &count, NULL) && count == 0)
        collection_drop(collection, call, NULL);
    return false;
}
