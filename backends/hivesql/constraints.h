/* Constraints. KEY_CONSTRAINTS has a row for each column of one, and names the column by its position. */
#pragma once

#include "backends/hivesql/parts.h"

/* Queues the query for the constraints of these tables. */
Result *hivesql_select_constraints(Session *session, Ids *tables);

/* A new list, from one table's rows of that result. */
json_t *hivesql_constraints(Session *session, const char *database, Slice rows);

/* Removes from the record of the table job->name the constraints that cannot be stored now. */
bool hivesql_adapt_constraints(Job *job, void *record, GError **error);

/* Replaces the constraints of `table`, whose `stored` is not looked at, with those of its new record. Other
 * tables' foreign keys follow their columns from where `current`, if not NULL, had them. */
bool hivesql_write_constraints(Job *job, const Found *table, const json_t *record, const Found *current,
                               GError **error);

/* Also the foreign keys that point at the table, as Hive does. */
void hivesql_delete_constraints(Session *session, gint64 table_id);
