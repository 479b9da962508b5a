/* The names of the files that we write: cfs.DATABASE.json and cfs.DATABASE.OBJECT.json.
 *
 * They are safe on Hadoop and on disks that ignore letter case, and fit 255 bytes. All calls are pure, and
 * the caller frees each result. */
#pragma once

#include "backends/model/name.h"

#define FILE_NAME_PREFIX "cfs."

/* The file of a record, or of a table's partitions. */
char *file_name_of(const Name *name);

/* What the files of a database's objects start with; or, for NULL, those of the databases. */
char *file_name_prefix(const char *database);

/* The name in what follows that prefix. NULL if it is not a file of ours, or, with `*shortened` set, if only
 * the file's content can tell. */
char *file_name_parse(const char *rest, bool *shortened);
