/* What the reading and the writing of partitions share with each other and with tables. */
#pragma once

#include "backends/hivesql/descriptor.h"

/* How many partitions are read or changed in one round trip. */
enum { PARTITION_PAGE = 2048 };

/* Works on some partitions. If it fails with E2BIG, having done nothing, it gets them again in smaller pages.
 */
typedef bool (*PageVisit)(Job *job, Ids *ids, void *data, GError **error);

/* Visits the partitions that meet an SQL condition, in pages and in order of id, in memory that does not grow
 * with their number. The session's results are forgotten before each page. */
bool hivesql_each_page(Job *job, const char *condition, PageVisit visit, void *data, GError **error);

/* Queues the locking of a table, given as SQL for its id, and of its descriptor. The result has the ids of
 * that descriptor's columns, if there is one. */
Result *hivesql_lock_table(Session *session, const char *id);

bool hivesql_drop_all_partitions(Job *job, const Found *table, GError **error);
