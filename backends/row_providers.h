/* The stores that a catalog's tables can point at, each defined in its own folder. */
#pragma once

#include "backends/rows.h"

/* Tables that are STORED BY mongo-hadoop's MongoStorageHandler. */
extern const RowProvider mongodb_provider;

/* Tables whose data is files in a folder, on S3 or on HDFS. */
extern const RowProvider files_provider;
