/* Avro's schemas and its binary encoding, to and from rows. All calls are pure. */
#pragma once

#include "backends/model/row_convert.h"

typedef enum AvroKind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_RECORD,
    AVRO_UNION,
} AvroKind;

/* A tree: a named type is repeated wherever it is used. */
typedef struct AvroType AvroType;
struct AvroType {
    AvroKind kind;
    HiveKind column; /* what Hive makes of it, with its logical type; HIVE_UNION only for a real choice */
    int precision;
    int scale;
    gint64 per_second;   /* of a timestamp */
    bool is_local;       /* a timestamp that no zone applies to */
    size_t size;         /* of a fixed */
    json_t *symbols;     /* of an enum */
    json_t *field;       /* as a record's field: its definition */
    const char *name;    /* the same: its name, in `field` */
    GPtrArray *children; /* fields, branches, or the one type of the elements */
    GString *defaults;   /* a record's cells for the fields that only the reader has, or NULL */
};

/* Fails with EINVAL, also on a recursive schema, which no Hive type can hold. */
AvroType *avro_type_parse(Span text, GError **error);
void avro_type_free(AvroType *type);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AvroType, avro_type_free)

static inline AvroType *avro_child(const AvroType *type, size_t index)
{
    return type->children->pdata[index];
}

/* A union's branch with this tag, which counts the branches that are not null; and its index. Or NULL. */
AvroType *avro_branch(const AvroType *type, size_t tag, size_t *index);

/* The new Hive type of a schema. */
HiveType *avro_type_to_hive(const AvroType *type);

/* The text of the schema that Hive derives from columns, which the caller frees. Fails with EINVAL if Avro
 * has none for them. */
char *avro_schema_of(const HiveType *columns, const char *timestamp_type, GError **error);

/* Makes a file's schema yield the fields of `reader`: by their aliases, and else their defaults. */
void avro_type_resolve(AvroType *writer, const AvroType *reader);

/* Reading takes from the front of `rest`. Once it has `failed`, what it gives means nothing. */
typedef struct AvroInput {
    Span rest;
    bool failed;
    GTimeZone *zone; /* in which timestamps are to be seen, or NULL for UTC */
} AvroInput;

gint64 avro_read_long(AvroInput *input);
Span avro_read_fixed(AvroInput *input, size_t length);
Span avro_read_bytes(AvroInput *input);

/* The number of items in the next block of an array or a map; 0 at its end. */
gint64 avro_read_count(AvroInput *input);

/* Appends a record as a row for row_convert. */
void avro_read_record(AvroInput *input, const AvroType *type, GString *out);

void avro_write_long(GString *out, gint64 number);
void avro_write_bytes(GString *out, Span bytes);

/* Appends a typed row of avro_type_to_hive(type). Fails with EINVAL if the schema cannot hold it. */
bool avro_write_record(GString *out, const AvroType *type, Span row, GError **error);
