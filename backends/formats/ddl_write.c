#include "backends/formats/ddl_write.h"

#include "backends/formats/ddl_clause.h"
#include "backends/formats/ddl_storage.h"
#include "backends/model/hive_type.h"
#include "backends/model/record.h"
#include "backends/model/skew.h"

#include <string.h>

static bool has_text(const json_t *object, const char *key, const char *text)
{
    const char *value = json_get_text(object, key);
    return value && g_ascii_strcasecmp(value, text) == 0;
}

/* A view's query and a constraint's expression are SQL already, so they cannot be quoted. They are written
 * only if they cannot end the statement, or the list that they stand in. */
static void write_sql(DdlWriter *writer, const char *sql, const char *stops, const char *what)
{
    g_autofree char *bare = g_strdup(sql ? sql : "");
    const char *end = ddl_blank_comments(bare, NULL) ? ddl_find_end(bare, stops) : NULL;
    if (!end || end[strspn(end, "; \t\r\n")] || end == bare + strspn(bare, " \t\r\n")) {
        ddl_write_fail(writer, "%s is not one whole piece of SQL", what);
        return;
    }
    while (g_ascii_isspace(end[-1]))
        end--;
    g_string_append_len(writer->out, sql, end - bare);
}

static void write_constraint(DdlWriter *writer, const json_t *constraint)
{
    GString *out = g_string_append(writer->out, "CONSTRAINT ");
    ddl_write_name(writer, json_get_text(constraint, "name"));
    const char *expression = json_get_text(constraint, "expression");
    if (has_text(constraint, "type", "NOT_NULL")) {
        g_string_append(out, " NOT NULL");
    } else if (has_text(constraint, "type", "DEFAULT")) {
        g_string_append(out, " DEFAULT ");
        write_sql(writer, expression, ",", "a default value");
    } else if (has_text(constraint, "type", "CHECK")) {
        g_string_append(out, " CHECK (");
        write_sql(writer, expression, "", "a check");
        g_string_append_c(out, ')');
    } else {
        g_string_append(out, has_text(constraint, "type", "PRIMARY_KEY")   ? " PRIMARY KEY "
                             : has_text(constraint, "type", "FOREIGN_KEY") ? " FOREIGN KEY "
                                                                           : " UNIQUE ");
        ddl_write_names(writer, json_object_get(constraint, "columns"));
    }
    if (has_text(constraint, "type", "FOREIGN_KEY")) {
        g_string_append(out, " REFERENCES ");
        if (json_get_text(constraint, "parentDatabase")) {
            ddl_write_name(writer, json_get_text(constraint, "parentDatabase"));
            g_string_append_c(out, '.');
        }
        ddl_write_name(writer, json_get_text(constraint, "parentTable"));
        g_string_append_c(out, ' ');
        ddl_write_names(writer, json_object_get(constraint, "parentColumns"));
    }
    g_string_append_printf(
        out, " %s %sVALIDATE %sRELY", json_get_flag(constraint, "enable") ? "ENABLE" : "DISABLE",
        json_get_flag(constraint, "validate") ? "" : "NO", json_get_flag(constraint, "rely") ? "" : "NO");
}

/* The column after whose type a constraint stands, or NULL if it stands after all columns. */
static const char *column_of(const json_t *constraint)
{
    const json_t *columns = json_object_get(constraint, "columns");
    bool is_inline = has_text(constraint, "type", "NOT_NULL") || has_text(constraint, "type", "DEFAULT");
    return is_inline ? json_string_value(json_array_get(columns, 0)) : NULL;
}

static void write_column(DdlWriter *writer, const json_t *column, const json_t *constraints)
{
    const char *name = json_get_text(column, "name");
    const char *spelled = json_get_text(column, "type");
    g_autoptr(HiveType) type = spelled ? hive_type_parse(spelled, NULL) : NULL;
    if (!type) {
        ddl_write_fail(writer, "'%s' is not a Hive type, so correct the column '%s' in table.json",
                       spelled ? spelled : "", name);
        return;
    }
    ddl_write_name(writer, name);
    size_t start = g_string_append_c(writer->out, ' ')->len;
    hive_type_append(writer->out, type, true);
    if (!writer->error)
        ddl_check_name(writer->out->str + start, &writer->error);
    /* Hive's grammar has room for one constraint here, so any others are shown in comments. */
    size_t written = 0;
    for (size_t i = 0; i < json_array_size(constraints); i++) {
        const json_t *constraint = json_array_get(constraints, i);
        if (g_strcmp0(column_of(constraint), name) != 0)
            continue;
        g_string_append(writer->out, written ? " -- also " : " ");
        start = writer->out->len;
        write_constraint(writer, constraint);
        if (written++) {
            g_strdelimit(writer->out->str + start, "\r\n;", ' ');
            g_string_append(writer->out, "\n   ");
        }
    }
    ddl_write_string(writer, " COMMENT ", json_get_text(column, "comment"));
}

static size_t write_columns(DdlWriter *writer, const json_t *columns, const json_t *constraints)
{
    size_t index;
    const json_t *column;
    json_array_foreach (columns, index, column) {
        ddl_write_entry(writer, index);
        write_column(writer, column, constraints);
    }
    return index;
}

static void write_skew(DdlWriter *writer, const json_t *descriptor)
{
    const json_t *skew = json_object_get(descriptor, "skewedInfo");
    const json_t *names = json_object_get(skew, "skewedColumnNames");
    const json_t *lists = json_object_get(skew, "skewedColumnValues");
    if (json_array_size(names) == 0 || json_array_size(lists) == 0)
        return;
    GString *out = g_string_append(writer->out, "\nSKEWED BY ");
    ddl_write_names(writer, names);
    bool nested = json_array_size(names) > 1;
    for (size_t i = 0; i < json_array_size(lists); i++) {
        g_autoptr(json_t) values = skew_decode(json_string_value(json_array_get(lists, i)));
        g_string_append(g_string_append(out, i ? ", " : " ON ("), nested ? "(" : "");
        for (size_t j = 0; j < json_array_size(values); j++)
            ddl_write_string(writer, j ? ", " : "", json_string_value(json_array_get(values, j)));
        g_string_append(out, nested ? ")" : "");
    }
    g_string_append(out,
                    json_get_flag(descriptor, "storedAsSubDirectories") ? ") STORED AS DIRECTORIES" : ")");
}

static void write_serde_properties(DdlWriter *writer, const json_t *serde)
{
    g_autoptr(json_t) properties = json_object();
    json_object_update(properties, json_object_get(serde, "parameters"));
    /* Hive 2, and so Spark, reads only the misspelt key, and later versions only the other. */
    json_t *delimiter = json_object_get(properties, "collection.delim");
    if (delimiter || (delimiter = json_object_get(properties, "colelction.delim"))) {
        g_autoptr(json_t) both =
            json_pack("{sOsO}", "colelction.delim", delimiter, "collection.delim", delimiter);
        json_object_update(both, properties);
        json_object_clear(properties);
        json_object_update(properties, both);
    }
    if (has_text(properties, "serialization.format", "1"))
        json_object_del(properties, "serialization.format");
    ddl_write_properties(writer, "WITH SERDEPROPERTIES", properties, (const char *const[]){NULL});
}

static void write_storage(DdlWriter *writer, const json_t *table, const json_t *descriptor)
{
    const json_t *serde = json_object_get(descriptor, "serdeInfo");
    const char *library = json_get_text(serde, "serializationLibrary");
    const char *handler = record_parameter(table, "storage_handler");
    if (!handler && has_text(json_object_get(table, "parameters"), "table_type", "ICEBERG")) {
        handler = DDL_ICEBERG_HANDLER;
        library = NULL;
    }
    if (handler) {
        if (g_strcmp0(library, ddl_handler_serde(handler)) != 0)
            ddl_write_string(writer, "\nROW FORMAT SERDE ", library);
        ddl_write_string(writer, "\nSTORED BY ", handler);
        write_serde_properties(writer, serde);
        return;
    }
    ddl_write_string(writer, "\nROW FORMAT SERDE ", library ? library : ddl_formats[0].serde);
    write_serde_properties(writer, serde);
    const char *input = json_get_text(descriptor, "inputFormat");
    const char *output = json_get_text(descriptor, "outputFormat");
    ddl_write_string(writer, "\nSTORED AS INPUTFORMAT ", input ? input : ddl_formats[0].input);
    ddl_write_string(writer, "\n  OUTPUTFORMAT ", output ? output : ddl_formats[0].output);
}

static void write_hive_table(DdlWriter *writer, const json_t *table)
{
    const json_t *descriptor = json_object_get(table, "storageDescriptor");
    const json_t *constraints = json_object_get(table, "constraints");
    size_t count = write_columns(writer, json_object_get(descriptor, "columns"), constraints);
    for (size_t i = 0; count > 0 && i < json_array_size(constraints); i++) {
        if (column_of(json_array_get(constraints, i)))
            continue;
        ddl_write_entry(writer, count++);
        write_constraint(writer, json_array_get(constraints, i));
    }
    ddl_write_list_end(writer, count);
    ddl_write_comment(writer, table);
    const json_t *keys = json_object_get(table, "partitionKeys");
    g_string_append(writer->out, json_array_size(keys) ? "\nPARTITIONED BY" : "");
    ddl_write_list_end(writer, write_columns(writer, keys, constraints));
    ddl_write_buckets(writer, descriptor);
    write_skew(writer, descriptor);
    write_storage(writer, table, descriptor);
    ddl_write_string(writer, "\nLOCATION ", json_get_text(descriptor, "location"));
    ddl_write_table_properties(writer, table);
}

static void write_view(DdlWriter *writer, const json_t *table, bool materialized)
{
    const char *original = json_get_text(table, "viewOriginalText");
    const char *expanded = json_get_text(table, "viewExpandedText");
    if (has_text(json_object_get(table, "parameters"), "presto_view", "true"))
        ddl_write_fail(writer, "only Trino and Athena can define this view (use their SHOW CREATE VIEW)");
    g_autoptr(json_t) columns = json_array();
    const json_t *keys = json_object_get(table, "partitionKeys");
    if (!materialized) {
        json_array_extend(columns, json_object_get(json_object_get(table, "storageDescriptor"), "columns"));
        json_array_extend(columns, (json_t *)keys);
    }
    size_t index;
    const json_t *column;
    json_array_foreach (columns, index, column) {
        ddl_write_entry(writer, index);
        ddl_write_name(writer, json_get_text(column, "name"));
        ddl_write_string(writer, " COMMENT ", json_get_text(column, "comment"));
    }
    ddl_write_list_end(writer, index);
    ddl_write_comment(writer, table);
    json_array_foreach (keys, index, column) {
        g_string_append(writer->out, index ? ", " : "\nPARTITIONED ON (");
        ddl_write_name(writer, json_get_text(column, "name"));
    }
    g_string_append(writer->out, index ? ")" : "");
    ddl_write_table_properties(writer, table);
    g_string_append(writer->out, "\nAS ");
    write_sql(writer, expanded ? expanded : original, "", "the view's text");
}

bool ddl_append_create(GString *out, const char *table_name, const json_t *table, GError **error)
{
    const char *provider = record_parameter(table, "spark.sql.sources.provider");
    bool spark = provider && g_ascii_strcasecmp(provider, "hive") != 0;
    bool materialized = has_text(table, "tableType", "MATERIALIZED_VIEW");
    bool view = materialized || has_text(table, "tableType", "VIRTUAL_VIEW");
    size_t start = out->len;
    /* A table of no stated type is external: dropping it must not delete data. */
    g_string_append(out, materialized ? "CREATE MATERIALIZED VIEW "
                         : view       ? "CREATE VIEW "
                         : spark || has_text(table, "tableType", "MANAGED_TABLE") ? "CREATE TABLE "
                                                                                  : "CREATE EXTERNAL TABLE ");
    DdlWriter writer = {.out = out};
    ddl_write_name(&writer, table_name);
    if (json_object_get(table, "targetTable"))
        ddl_write_fail(&writer, "it is a resource link (read the table that it points at)");
    else if (view)
        write_view(&writer, table, materialized);
    else if (spark)
        ddl_write_spark_table(&writer, table, provider);
    else
        write_hive_table(&writer, table);
    g_string_append(out, ";\n");
    if (!writer.error)
        return true;
    g_string_truncate(out, start);
    g_propagate_prefixed_error(error, writer.error, "no statement creates this table: ");
    return false;
}
