/* A Spark datasource table. Its true schema, partitioning and buckets are in its parameters, and its true
 * location in its serde's; the storage descriptor may hold stand-ins. */
#include "backends/formats/ddl_clause.h"
#include "backends/model/record.h"

#define SCHEMA "spark.sql.sources.schema"

/* The values of SCHEMA.NAME.0, SCHEMA.NAME.1 and so on. */
static json_t *numbered(const json_t *table, const char *name)
{
    json_t *values = json_array();
    for (;;) {
        g_autofree char *key = g_strdup_printf(SCHEMA ".%s.%zu", name, json_array_size(values));
        const char *value = record_parameter(table, key);
        if (!value)
            return values;
        json_array_append_new(values, json_string(value));
    }
}

static void write_type(DdlWriter *writer, const json_t *type);

static void write_field(DdlWriter *writer, const json_t *field, const char *separator)
{
    const json_t *metadata = json_object_get(field, "metadata");
    const json_t *sized = json_object_get(metadata, "__CHAR_VARCHAR_TYPE_STRING");
    const json_t *type = json_object_get(field, "type");
    ddl_write_name(writer, json_get_text(field, "name"));
    g_string_append(writer->out, separator);
    write_type(writer, sized && json_is_string(type) ? sized : type);
    if (json_is_false(json_object_get(field, "nullable")))
        g_string_append(writer->out, " NOT NULL");
    ddl_write_string(writer, " COMMENT ", json_get_text(metadata, "comment"));
}

static void write_type(DdlWriter *writer, const json_t *type)
{
    GString *out = writer->out;
    const char *kind = json_get_text(type, "type");
    if (json_is_string(type) && g_regex_match_simple("^[a-z_ ]+(\\(\\d+(, ?\\d+)?\\))?$",
                                                     json_string_value(type), G_REGEX_DOLLAR_ENDONLY, 0)) {
        g_string_append(out, json_string_value(type));
    } else if (g_strcmp0(kind, "array") == 0) {
        g_string_append(out, "array<");
        write_type(writer, json_object_get(type, "elementType"));
        g_string_append_c(out, '>');
    } else if (g_strcmp0(kind, "map") == 0) {
        g_string_append(out, "map<");
        write_type(writer, json_object_get(type, "keyType"));
        g_string_append_c(out, ',');
        write_type(writer, json_object_get(type, "valueType"));
        g_string_append_c(out, '>');
    } else if (g_strcmp0(kind, "struct") == 0) {
        g_string_append(out, "struct<");
        size_t index;
        const json_t *field;
        json_array_foreach (json_object_get(type, "fields"), index, field) {
            g_string_append(out, index ? "," : "");
            write_field(writer, field, ":");
        }
        g_string_append_c(out, '>');
    } else if (g_strcmp0(kind, "udt") == 0) {
        write_type(writer, json_object_get(type, "sqlType"));
    } else {
        ddl_write_fail(writer, "the parameter " SCHEMA " has a type that Spark does not know");
    }
}

/* Gives how many there are. Without a schema, Spark asks the provider for one. */
static size_t write_columns(DdlWriter *writer, const json_t *table)
{
    g_autoptr(GString) text = g_string_new(record_parameter(table, SCHEMA));
    g_autoptr(json_t) parts = text->len ? NULL : numbered(table, "part");
    for (size_t i = 0; i < json_array_size(parts); i++)
        g_string_append(text, json_string_value(json_array_get(parts, i)));
    g_autoptr(json_t) schema = json_parse(text->str, text->len, NULL);
    if (text->len && !schema)
        ddl_write_fail(writer, "the parameter " SCHEMA " is not JSON");
    size_t index;
    const json_t *field;
    json_array_foreach (json_object_get(schema, "fields"), index, field) {
        ddl_write_entry(writer, index);
        write_field(writer, field, " ");
    }
    ddl_write_list_end(writer, index);
    return index;
}

static void write_layout(DdlWriter *writer, const json_t *table)
{
    g_autoptr(json_t) keys = numbered(table, "partCol");
    if (json_array_size(keys) > 0) {
        g_string_append(writer->out, "\nPARTITIONED BY ");
        ddl_write_names(writer, keys);
    }
    g_autoptr(json_t) sorted = numbered(table, "sortCol");
    for (size_t i = 0; i < json_array_size(sorted); i++)
        json_array_set_new(sorted, i, json_pack("{sOsi}", "column", json_array_get(sorted, i), "order", 1));
    const char *count = record_parameter(table, SCHEMA ".numBuckets");
    g_autoptr(json_t) buckets =
        json_pack("{sosOsI}", "bucketColumns", numbered(table, "bucketCol"), "sortColumns", sorted,
                  "numberOfBuckets", (json_int_t)(count ? g_ascii_strtoll(count, NULL, 10) : 0));
    ddl_write_buckets(writer, buckets);
}

void ddl_write_spark_table(DdlWriter *writer, const json_t *table, const char *provider)
{
    const json_t *descriptor = json_object_get(table, "storageDescriptor");
    const json_t *options = json_object_get(json_object_get(descriptor, "serdeInfo"), "parameters");
    size_t columns = write_columns(writer, table);
    g_string_append(writer->out, "\nUSING ");
    if (g_regex_match_simple("^\\w+(\\.\\w+)*$", provider, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
        g_string_append(writer->out, provider);
    else
        ddl_write_name(writer, provider);
    ddl_write_properties(writer, "OPTIONS", options,
                         (const char *const[]){"path", "serialization.format", NULL});
    if (columns > 0)
        write_layout(writer, table);
    ddl_write_comment(writer, table);
    /* To Spark, a location makes a table external. */
    if (g_strcmp0(json_get_text(table, "tableType"), "MANAGED_TABLE") != 0) {
        const char *path = json_string_value(json_get_any_case(options, "path"));
        const char *location = json_get_text(descriptor, "location");
        bool stand_in = location && g_str_has_suffix(location, "__PLACEHOLDER__");
        ddl_write_string(writer, "\nLOCATION ", path || stand_in ? path : location);
    }
    ddl_write_table_properties(writer, table);
}
