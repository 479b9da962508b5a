/* Decides from a table's record whether its files are ours to read, and how. */

#include "backends/files/table.h"
#include "backends/row_providers.h"

#define HIVE "org.apache.hadoop.hive."
#define TEXT_INPUT "org.apache.hadoop.mapred.TextInputFormat"
#define AVRO_URL_KEY "avro.schema.url"

typedef struct Format {
    const char *serde;
    const char *input;
    SerdeNew create;
} Format;

static const Format formats[] = {
    {HIVE "serde2.lazy.LazySimpleSerDe", TEXT_INPUT, serde_text_new},
    {HIVE "serde2.OpenCSVSerde", TEXT_INPUT, serde_csv_new},
    {HIVE "serde2.JsonSerDe", TEXT_INPUT, serde_json_new},
    {"org.apache.hive.hcatalog.data.JsonSerDe", TEXT_INPUT, serde_json_new},
    {"org.openx.data.jsonserde.JsonSerDe", TEXT_INPUT, serde_openx_new},
    {HIVE "serde2.avro.AvroSerDe", HIVE "ql.io.avro.AvroContainerInputFormat", serde_avro_new},
    {"com.mongodb.hadoop.hive.BSONSerDe", "com.mongodb.hadoop.mapred.BSONFileInputFormat", serde_bson_new},
};

static const json_t *table_descriptor(const RowRequest *request)
{
    return json_object_get(request->table, "storageDescriptor");
}

/* A partition keeps the format that the table had when it was added. */
static const json_t *descriptor_of(const RowRequest *request)
{
    const json_t *own = request->partition ? layout_json(request->partition->layout) : NULL;
    return json_object_get(own, "serdeInfo") ? own : table_descriptor(request);
}

/* Spark's own tables have stand-ins for their format, columns and location, unless Hive can read them too. Of
 * our formats that is so for Avro alone, and then only if the catalog tracks the partitions. */
static bool is_described_truly(const RowRequest *request, const Format *format)
{
    const char *provider = record_parameter(request->table, SPARK_PROVIDER_KEY);
    if (!provider || g_ascii_strcasecmp(provider, "hive") == 0)
        return true;
    return format->create == serde_avro_new && !row_request_property(request, "avroSchema") &&
           (!record_parameter(request->table, "spark.sql.sources.schema.partCol.0") ||
            g_strcmp0(record_parameter(request->table, "spark.sql.partitionProvider"), "catalog") == 0);
}

static bool is_set(const RowRequest *request, const char *key, const char *value)
{
    const char *found = record_parameter(request->table, key);
    return found && g_ascii_strcasecmp(found, value) == 0;
}

static const Format *find_format(const RowRequest *request)
{
    const json_t *descriptor = descriptor_of(request);
    const char *serde = json_get_text(json_object_get(descriptor, "serdeInfo"), "serializationLibrary");
    const char *input = json_get_text(descriptor, "inputFormat");
    /* In these tables a log or a service says which files count. */
    if (record_parameter(request->table, "storage_handler") || is_set(request, "transactional", "true") ||
        is_set(request, "table_type", "iceberg") || is_set(request, "table_type", "delta") ||
        is_set(request, "projection.enabled", "true"))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_strcmp0(serde, formats[i].serde) == 0 && (!input || g_str_equal(input, formats[i].input)))
            return is_described_truly(request, &formats[i]) ? &formats[i] : NULL;
    return NULL;
}

static bool claims(const RowRequest *request)
{
    return find_format(request) != NULL;
}

/* In Hive's order: the table's parameters override the partition's serde's, and those the table's serde's. */
static json_t *gather_properties(const RowRequest *request)
{
    const json_t *owners[] = {json_object_get(table_descriptor(request), "serdeInfo"),
                              json_object_get(descriptor_of(request), "serdeInfo"), request->table};
    json_t *properties = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++)
        json_object_update(properties, json_object_get(owners[i], "parameters"));
    return properties;
}

/* Leaves the schema, if the table has one, as the literal. To Hive, "none" means that a property is not set.
 */
static bool fetch_avro_schema(const Call *call, const RowRequest *request, json_t *properties, GError **error)
{
    const char *url = json_get_text(properties, AVRO_URL_KEY);
    if (g_strcmp0(json_get_text(properties, AVRO_LITERAL_KEY), "none") == 0)
        json_object_del(properties, AVRO_LITERAL_KEY);
    if (json_object_get(properties, AVRO_LITERAL_KEY) || !url || g_str_equal(url, "none"))
        return true;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) text = place_fetch(request, call, url, &failure);
    /* ENOENT would say that the table has no rows. */
    if (!text)
        return error_fail(error, error_is(failure, ENOENT) ? EINVAL : error_errno(failure),
                          AVRO_URL_KEY ": %s", failure->message);
    return json_object_set_new(properties, AVRO_LITERAL_KEY, json_stringn(text->str, text->len)) == 0 ||
           error_fail(error, EINVAL, AVRO_URL_KEY ": the file is not UTF-8 text");
}

static const char *location_of(const RowRequest *request, GError **error)
{
    const char *path = record_parameter(request->table, SPARK_PROVIDER_KEY)
                           ? record_parameter(json_object_get(table_descriptor(request), "serdeInfo"), "path")
                           : NULL;
    const char *location = request->partition ? request->partition->location
                           : path             ? path
                                              : json_get_text(table_descriptor(request), "location");
    if (!location)
        error_set(error, EINVAL, "the table has no location for its rows (give it one in table.json)");
    return location;
}

static void release(RowTable *base)
{
    FileTable *table = (FileTable *)base;
    place_release(&table->place);
    serde_free(table->serde);
    g_free(table->compression);
}

static bool fill(FileTable *table, const Call *call, const RowRequest *request, GError **error)
{
    const Format *format = find_format(request);
    if (!format)
        return error_fail(error, ENOTSUP, ROW_NEEDS_ENGINE, "format");
    g_autoptr(json_t) properties = gather_properties(request);
    g_autoptr(HiveType) columns = row_request_columns(request, false, error);
    const char *location = columns ? location_of(request, error) : NULL;
    if (!location || !place_open(&table->place, request, location, error) ||
        (format->create == serde_avro_new && !fetch_avro_schema(call, request, properties, error)) ||
        !(table->serde = format->create(&(SerdeSetup){columns, properties, request->raw}, error)))
        return false;
    /* The rows of a partitioned table take their columns from the catalog, whatever a schema says. */
    bool has_columns = request->partition ? json_object_get(table_descriptor(request), "columns") != NULL
                                          : table->serde->columns->count > 0;
    if (!has_columns && !table->serde->documents)
        return error_fail(error, EINVAL, "the table has no columns (list them in table.json)");
    const char *compression = json_get_text(properties, "write.compression");
    compression = compression ? compression : json_get_text(properties, "compressionType");
    table->compression = g_strdup(compression && !table->serde->compresses ? compression : "none");
    if (json_object_get(descriptor_of(request), "bucketColumns") ||
        json_object_get(properties, "spark.sql.sources.schema.numBuckets") ||
        json_get_flag(descriptor_of(request), "storedAsSubDirectories"))
        table->read_only = "the table is bucketed, and queries would miss rows that lie in the wrong file "
                           "(write it with Hive or Spark)";
    table->base.columns = hive_type_copy(table->serde->columns);
    table->base.documents = table->serde->documents;
    table->base.address = g_strdup(table->place.address);
    return true;
}

static RowTable *open_table(const Call *call, const RowRequest *request, GError **error)
{
    static const RowTableOps ops = {.parts = file_table_parts,
                                    .scan = file_table_scan,
                                    .begin = file_table_begin,
                                    .rehearse = file_table_rehearse,
                                    .remove = file_table_remove,
                                    .release = release};
    g_autoptr(RowTable) base = row_table_new(&ops, sizeof(FileTable));
    return fill((FileTable *)base, call, request, error) ? g_steal_pointer(&base) : NULL;
}

const RowProvider files_provider = {.claims = claims, .open = open_table};
