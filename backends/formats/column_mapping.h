/* mongo-hadoop's `mongo.columns.mapping`: where each column and member lies in a document. Tables on MongoDB
 * and tables of BSON files share it. A mapping is immutable and thread-safe. */
#pragma once

#include "backends/model/row_convert.h"

#define COLUMN_MAPPING_KEY "mongo.columns.mapping"

/* The table parameter that marks columns and their mapping as inferred from the rows. */
#define COLUMNS_SAMPLED_KEY "catalogfs.sampled"

typedef struct ColumnMapping ColumnMapping;

/* `text` is the property's value, or NULL. `columns` are borrowed. Fails with EINVAL on bad JSON, on a dotted
 * name whose path has another depth, and on rules that contradict each other. */
ColumnMapping *column_mapping_new(const HiveType *columns, const char *text, GError **error);
void column_mapping_free(ColumnMapping *mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ColumnMapping, column_mapping_free)

/* The dotted path of the column with this index. */
const char *column_mapping_path(const ColumnMapping *mapping, size_t column);

/* Appends a typed row for each document of a batch, as CONVERT_STORED makes it. */
void column_mapping_read(const ColumnMapping *mapping, Span documents, GString *out);

/* Fails with EINVAL if two columns overlap in the document, so that it cannot be written. */
bool column_mapping_check_writable(const ColumnMapping *mapping, GError **error);

/* Appends a document for each typed row of a batch. A null `_id` is left out. */
void column_mapping_write(const ColumnMapping *mapping, Span rows, GString *out);

/* Appends the document for JSON as mongo-hadoop's properties have it, in which quotes may be single and names
 * bare. Fails with EINVAL. */
bool column_mapping_parse_json(const char *text, GString *out, GError **error);

/* Appends a document whose keys are dotted paths as the nested document that it means. */
void column_mapping_nest(Span flat, GString *out);
