/* A table's record as the statement that creates it. Pure. */
#pragma once

#include "backends/model/json.h"

/* Appends CREATE TABLE or CREATE VIEW for a canonical record, ending in ";" and a newline: in Spark's dialect
 * for a Spark datasource table, and else in Hive's. Fails with EINVAL if no statement can say it. */
bool ddl_append_create(GString *out, const char *table_name, const json_t *table, GError **error);
