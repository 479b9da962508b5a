/* Reads the lists of columns and constraints in a CREATE TABLE statement. */
#pragma once

#include "backends/formats/ddl_text.h"
#include "backends/model/name.h"

typedef struct DdlTable {
    DdlScan scan;
    const Name *name;
    char *written_database; /* what the statement calls them; the first may be NULL */
    char *written_table;
    json_t *record;
    json_t *known; /* the names of the columns and partition keys so far, as keys */
} DdlTable;

/* Reads "(...)" into `columns`, and the constraints in it into the record. */
void ddl_read_columns(DdlTable *table, json_t *columns);

/* A new array of the names in "(...)". */
json_t *ddl_read_names(DdlScan *scan);

/* Reads "[database.]table". The caller frees both; `*database` may be NULL. */
char *ddl_read_table_name(DdlScan *scan, char **database);

/* A new JSON string of `text`, which it frees. */
json_t *ddl_json_take(char *text);
