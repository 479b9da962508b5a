/* Hive's column types as trees. A type is immutable once built, and all calls are pure. */
#pragma once

#include "backends/model/json.h"

typedef enum HiveKind {
    HIVE_VOID,
    HIVE_BOOLEAN,
    HIVE_TINYINT,
    HIVE_SMALLINT,
    HIVE_INT,
    HIVE_BIGINT,
    HIVE_FLOAT,
    HIVE_DOUBLE,
    HIVE_DECIMAL,
    HIVE_STRING,
    HIVE_VARCHAR,
    HIVE_CHAR,
    HIVE_BINARY,
    HIVE_DATE,
    HIVE_TIMESTAMP,
    HIVE_TIMESTAMP_LOCAL, /* "timestamp with local time zone" */
    HIVE_ARRAY,           /* one child */
    HIVE_MAP,             /* two children: the key and the value */
    HIVE_STRUCT,
    HIVE_UNION,
} HiveKind;

enum { HIVE_TYPE_MAX_DEPTH = 100 };

typedef struct HiveType {
    HiveKind kind;
    int precision; /* a decimal's digits; a char's or varchar's length */
    int scale;
    char *name; /* as a member of a struct; else NULL */
    size_t count;
    struct HiveType **children;
} HiveType;

HiveType *hive_type_new(HiveKind kind);

/* Appends a child, which it takes. `name` is NULL unless `parent` is a struct. */
void hive_type_add(HiveType *parent, const char *name, HiveType *child);

HiveType *hive_type_copy(const HiveType *type);
void hive_type_free(HiveType *type);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HiveType, hive_type_free)

/* Parses a type as a metastore or a statement spells it: any letter case, white space, backquoted member
 * names, members' comments (dropped) and synonyms such as "integer". Fails with EINVAL. */
HiveType *hive_type_parse(const char *text, GError **error);

/* The same for the type that starts at `*text`, which is moved past it. */
HiveType *hive_type_parse_prefix(const char **text, GError **error);

/* Appends a record's "columns" or "partitionKeys", which may be NULL, to the struct `row`. */
bool hive_type_add_columns(HiveType *row, const json_t *columns, GError **error);

/* Appends the type as a metastore stores it: lower case but for member names, and without spaces. A member's
 * name is in backquotes if `quote` is set, as a statement wants, or if it could not be read back without. */
void hive_type_append(GString *out, const HiveType *type, bool quote);

/* The same without `quote`. The caller frees it. */
char *hive_type_text(const HiveType *type);

/* The index of a struct's member: the one spelled exactly so, else in any letter case, else -1. */
int hive_type_find(const HiveType *type, const char *name);

static inline bool hive_type_is_nested(const HiveType *type)
{
    return type->kind >= HIVE_ARRAY;
}
