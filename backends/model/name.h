/* Names of catalog objects, and how they are spelled in paths. All calls are pure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum RecordKind {
    RECORD_DATABASE,
    RECORD_TABLE,
    RECORD_FUNCTION,
    RECORD_PARTITION,
    RECORD_LAYOUT, /* a partition's storage descriptor without its location */
} RecordKind;

/* A database, or a table or function in one. The strings are borrowed. */
typedef struct Name {
    RecordKind kind;
    const char *database;
    const char *object; /* NULL for a database */
} Name;

static inline Name name_database(const char *database)
{
    return (Name){.kind = RECORD_DATABASE, .database = database};
}

static inline Name name_table(const char *database, const char *table)
{
    return (Name){.kind = RECORD_TABLE, .database = database, .object = table};
}

static inline Name name_function(const char *database, const char *function)
{
    return (Name){.kind = RECORD_FUNCTION, .database = database, .object = function};
}

/* "database", "table" and so on. */
const char *name_kind(RecordKind kind);

/* The object's own name: the table's, the function's, or else the database's. */
const char *name_own(const Name *name);

/* "table 'sales.orders'", for messages. The caller frees it. */
char *name_describe(const Name *name);

/* A name as one path component: "%", "/", control characters, a leading dot and the dot of a name that one
 * of our files has become %XX. The caller frees it. */
char *name_escape(const char *name);

/* The name that name_escape turns into `component`, or NULL if there is none. The caller frees it. */
char *name_unescape(const char *component);

/* Appends `key=value` as Hive spells one level of a partition's name. */
void name_append_partition_level(GString *out, const char *key, const char *value);

/* For sorting a GPtrArray of strings by their bytes. */
int name_compare_indirect(const void *left, const void *right);
