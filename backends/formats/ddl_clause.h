/* The clauses that Hive's and Spark's statements share. Each starts on a new line. */
#pragma once

#include "backends/formats/ddl_text.h"

/* The first failure sticks, and the text then means nothing. */
typedef struct DdlWriter {
    GString *out;
    GError *error;
} DdlWriter;

void ddl_write_fail(DdlWriter *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);

void ddl_write_name(DdlWriter *writer, const char *name);

/* "(`a`, `b`)" for an array of strings. */
void ddl_write_names(DdlWriter *writer, const json_t *names);

/* `before` and a string literal; nothing if `text` is NULL. */
void ddl_write_string(DdlWriter *writer, const char *before, const char *text);

/* What comes before entry number `index` of a list with one entry a line, and after a list of `count`. */
void ddl_write_entry(DdlWriter *writer, size_t index);
void ddl_write_list_end(DdlWriter *writer, size_t count);

/* `keyword` and a list of the pairs whose keys match none of the NULL-terminated glob patterns. */
void ddl_write_properties(DdlWriter *writer, const char *keyword, const json_t *map,
                          const char *const *omitted);

void ddl_write_comment(DdlWriter *writer, const json_t *table);

/* TBLPROPERTIES, without what other clauses say and what the engines keep for themselves. */
void ddl_write_table_properties(DdlWriter *writer, const json_t *table);

/* CLUSTERED BY from the fields of a storage descriptor, if it has buckets. */
void ddl_write_buckets(DdlWriter *writer, const json_t *descriptor);

/* All that follows the name of a Spark datasource table. */
void ddl_write_spark_table(DdlWriter *writer, const json_t *table, const char *provider);
