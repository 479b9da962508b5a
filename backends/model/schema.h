/* The record format as data: which fields each record has, their types and their order.
 *
 * Normalizing, fitting a record to a store and translating it for a server all walk these tables. */
#pragma once

#include "backends/model/name.h"

typedef enum FieldType {
    FIELD_TEXT,
    FIELD_INTEGER,
    FIELD_REAL,
    FIELD_FLAG,
    FIELD_TIME,    /* RFC 3339 text */
    FIELD_TEXTS,   /* a list of texts, which may be empty ones */
    FIELD_MAP,     /* text to text, sorted by key */
    FIELD_STRUCT,  /* an object with the fields of `shape` */
    FIELD_STRUCTS, /* a list of those */
    FIELD_OPAQUE,  /* any JSON, as its one store spells it, with sorted keys */
} FieldType;

typedef enum FieldFlags {
    FIELD_REQUIRED = 1 << 0,
    FIELD_KEEP_ZERO = 1 << 1, /* 0 is a value, not the absence of one */
    /* Text that only describes. If a store cannot hold it, a shortened stand-in is stored and the rest is
     * carried. Other text that does not fit is refused. */
    FIELD_DESCRIPTIVE = 1 << 2,
    FIELD_UNORDERED = 1 << 3, /* a list whose order means nothing, so it is sorted */
    FIELD_VERBATIM = 1 << 4,  /* opaque JSON whose order of keys has a meaning, so it is kept */
} FieldFlags;

typedef struct Shape Shape;

typedef struct Field {
    const char *name;
    FieldType type;
    unsigned flags;
    const Shape *shape;
    const char *alias;   /* another name that input may use; letter case never matters */
    const char *implied; /* the text that absence stands for */
} Field;

struct Shape {
    const char *name;
    const Field *fields;        /* ends with an empty entry */
    const char *const *ignored; /* bookkeeping that input may have; NULL-terminated, or NULL */
};

/* The fields of a kind of record. */
const Shape *schema_shape(RecordKind kind);

/* The field that input calls `name`, or NULL. */
const Field *schema_field(const Shape *shape, const char *name, size_t length);

/* Whether `name` is bookkeeping of some tool, which a record does not keep. */
bool schema_ignores(const Shape *shape, const char *name, size_t length);

/* The field with an id such as "column.comment" (the shape's name, then the field's), or NULL. */
const Field *schema_find(const char *id);
