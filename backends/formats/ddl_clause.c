#include "backends/formats/ddl_clause.h"

#include "backends/model/record.h"

void ddl_write_fail(DdlWriter *writer, const char *format, ...)
{
    if (writer->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    writer->error = g_error_new_valist(CATALOGFS_ERROR, EINVAL, format, arguments);
    va_end(arguments);
}

void ddl_write_name(DdlWriter *writer, const char *name)
{
    if (!name || !*name)
        ddl_write_fail(writer, "a name is missing");
    if (!writer->error)
        ddl_append_name(writer->out, name, &writer->error);
}

void ddl_write_names(DdlWriter *writer, const json_t *names)
{
    g_string_append_c(writer->out, '(');
    for (size_t i = 0; i < json_array_size(names); i++) {
        g_string_append(writer->out, i ? ", " : "");
        ddl_write_name(writer, json_string_value(json_array_get(names, i)));
    }
    g_string_append_c(writer->out, ')');
}

void ddl_write_string(DdlWriter *writer, const char *before, const char *text)
{
    if (text)
        ddl_append_string(g_string_append(writer->out, before), text);
}

void ddl_write_entry(DdlWriter *writer, size_t index)
{
    g_string_append(writer->out, index ? ",\n  " : " (\n  ");
}

void ddl_write_list_end(DdlWriter *writer, size_t count)
{
    g_string_append(writer->out, count ? "\n)" : "");
}

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !g_pattern_match_simple(*patterns, text))
        patterns++;
    return *patterns != NULL;
}

void ddl_write_properties(DdlWriter *writer, const char *keyword, const json_t *map,
                          const char *const *omitted)
{
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)map, key, value) {
        if (matches_any(omitted, key))
            continue;
        if (count == 0)
            g_string_append_printf(writer->out, "\n%s", keyword);
        ddl_write_entry(writer, count++);
        ddl_write_string(writer, "", key);
        ddl_write_string(writer, " = ", json_string_value(value));
    }
    ddl_write_list_end(writer, count);
}

void ddl_write_comment(DdlWriter *writer, const json_t *table)
{
    const char *comment = record_parameter(table, "comment");
    ddl_write_string(writer, "\nCOMMENT ", comment ? comment : json_get_text(table, "description"));
}

void ddl_write_table_properties(DdlWriter *writer, const json_t *table)
{
    // clang-format off
    static const char *const omitted[] = {
        "EXTERNAL", "comment", "storage_handler", "SORTBUCKETCOLSPREFIX",
        "transient_lastDdlTime", "last_modified_by", "last_modified_time",
        "COLUMN_STATS_ACCURATE", "numFiles", "numFilesErasureCoded", "numPartitions", "numRows", "rawDataSize",
        "totalSize",
        "spark.sql.*", "view.query.out.*", "view.catalogAndNamespace.*", "view.default.database",
        "view.referredTemp*", "view.sqlConfig.*", NULL,
    };
    // clang-format on
    ddl_write_properties(writer, "TBLPROPERTIES", json_object_get(table, "parameters"), omitted);
}

void ddl_write_buckets(DdlWriter *writer, const json_t *descriptor)
{
    const json_t *columns = json_object_get(descriptor, "bucketColumns");
    gint64 count = json_get_integer(descriptor, "numberOfBuckets");
    if (json_array_size(columns) == 0 || count < 1)
        return;
    g_string_append(writer->out, "\nCLUSTERED BY ");
    ddl_write_names(writer, columns);
    size_t index;
    const json_t *sort;
    json_array_foreach (json_object_get(descriptor, "sortColumns"), index, sort) {
        g_string_append(writer->out, index ? ", " : " SORTED BY (");
        ddl_write_name(writer, json_get_text(sort, "column"));
        g_string_append(writer->out, json_get_integer(sort, "order") ? " ASC" : " DESC");
    }
    g_string_append_printf(writer->out, "%s INTO %" G_GINT64_FORMAT " BUCKETS", index ? ")" : "", count);
}
