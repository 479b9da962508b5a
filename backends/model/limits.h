/* What a store can hold, field by field. A store states its limits once, and the core does the rest: it
 * refuses what must not be changed, carries what may be, and hands the store only records that fit.
 *
 * A field with no stated limit holds anything. Filled in while the store opens, and read-only after. */
#pragma once

#include "backends/model/error.h"
#include "backends/model/schema.h"

typedef enum Hold {
    HOLD_VALUE,    /* stored and read back as written */
    HOLD_NEVER,    /* no place for it: always carried */
    HOLD_ASSIGNED, /* the server sets it whatever we send, as Glue does a creation time: always carried */
} Hold;

typedef enum Charset {
    CHARSET_UNICODE,
    CHARSET_BMP,    /* MySQL's utf8mb3 */
    CHARSET_LATIN1, /* MySQL's latin1, which is Windows-1252 */
    CHARSET_ASCII,
} Charset;

typedef enum Controls {
    CONTROLS_ANY,
    CONTROLS_LINES, /* tab, CR and LF only */
    CONTROLS_TAB,   /* tab only */
} Controls;

/* Zero means "no limit" in each member. For a list it is each item's limit, and for a map each value's. */
typedef struct Limit {
    Hold hold;
    size_t max_chars;
    size_t max_bytes;
    Charset charset;
    Controls controls;
    bool not_empty;  /* for an item of a list, and a key */
    bool lower_case; /* the store folds it: an object's name is refused, and a field is folded and carried */
    gint64 min, max; /* of an integer or a time, unless both are 0; a value outside is carried */
} Limit;

typedef struct Limits Limits;

Limits *limits_new(void);
void limits_free(Limits *limits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Limits, limits_free)

/* States the limit of a field of schema.c, by an id such as "column.comment" or "table.parameters". There are
 * also "table.parameters.key" and the like for a map's keys, and "database.name", "table.name",
 * "function.name" and "partition.name" (the whole escaped name). Any other id is a bug, and aborts. */
void limits_set(Limits *limits, const char *id, Limit limit);

/* Never NULL. `limits` may be. */
const Limit *limits_of_field(const Limits *limits, const Field *field);
const Limit *limits_of_keys(const Limits *limits, const Field *map);
const Limit *limits_of_name(const Limits *limits, RecordKind kind);

/* Fails with EINVAL, or ENAMETOOLONG for the length, saying why `text` does not fit. Ignores letter case. */
bool limit_check_text(const Limit *limit, const char *text, GError **error);

/* A stand-in for descriptive text that does not fit: cut, with blanks for control characters and \uXXXX for
 * what the character set lacks. The caller frees it. */
char *limit_shorten(const Limit *limit, const char *text);
