/* The parts that several kinds of record have: parameters, lists, column statistics and grants. */
#pragma once

#include "backends/hivesql/store.h"

/* A new set of one id. */
Ids *hivesql_one_id(gint64 id);

/* A new set of one column of a result. */
Ids *hivesql_column_ids(const Result *result, size_t column);

/* New values from the rows of a table of parameters, of a list of texts, and of a list of objects. */
json_t *hivesql_map(Session *session, Slice rows);
json_t *hivesql_texts(Session *session, Slice rows);
json_t *hivesql_objects(Session *session, SqlTable table, Slice rows);

/* Queue the rows for those values, which may be NULL. */
void hivesql_insert_map(Session *session, SqlTable table, gint64 owner, const json_t *map);
void hivesql_insert_list(Session *session, SqlTable table, gint64 owner, const json_t *list);

/* Statistics and grants. Those that the store's options leave out are neither read nor written. */
typedef struct Extras {
    Result *statistics;
    Result *grants;
    Result *column_grants;
} Extras;

Extras hivesql_select_extras(Job *job, RecordKind kind, Ids *owners);

/* Sets "columnStatistics" and "grants". */
void hivesql_fill_extras(Job *job, RecordKind kind, const Extras *extras, gint64 owner, json_t *record);

/* `partition` is a partition's name, or NULL. */
void hivesql_insert_extras(Job *job, RecordKind kind, gint64 owner, const char *partition,
                           const json_t *record);

/* When the owners are `dropped`, also what the options leave out. */
void hivesql_delete_extras(Job *job, RecordKind kind, Ids *owners, bool dropped);

/* Changes a column's statistics into what will be read back. */
void hivesql_adapt_statistics(const HiveSql *store, json_t *statistics);
