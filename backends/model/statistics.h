/* Column statistics as Hive keeps them. */
#pragma once

/* A record's "kind" for a column of this type, or NULL if Hive keeps no statistics for it. Hive stores no
 * kind, and before version 4 it treats a timestamp as a number. */
const char *statistics_kind(const char *type, int hive_major);
