/* The classes that Hive stores for a statement's short forms. All calls are pure. */
#pragma once

#define DDL_ICEBERG_HANDLER "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler"

typedef struct DdlFormat {
    const char *name; /* as in STORED AS */
    const char *serde;
    const char *input;
    const char *output;
} DdlFormat;

/* The first is the default. Ends with an empty entry. */
extern const DdlFormat ddl_formats[];

/* The serde of a well-known storage handler, or NULL. */
const char *ddl_handler_serde(const char *handler);
