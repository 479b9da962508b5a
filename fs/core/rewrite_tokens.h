/* Cuts the SQL of a view into tokens, leaving out blanks and comments. Pure. */
#pragma once

#include "backends/model/error.h"
#include "backends/model/json_scan.h"

typedef enum ViewDialect {
    VIEW_HIVE,  /* and Spark: `names`, "strings" and backslash escapes */
    VIEW_TRINO, /* and Athena: "names", and no escapes but a doubled quote */
} ViewDialect;

typedef enum ViewTokenKind {
    VIEW_END,
    VIEW_WORD,   /* a keyword or a bare name */
    VIEW_QUOTED, /* a name in quotes */
    VIEW_LITERAL,
    VIEW_SIGN, /* one character */
} ViewTokenKind;

typedef struct ViewToken {
    ViewTokenKind kind;
    Span text; /* within the SQL; without the quotes of a name */
} ViewToken;

/* So many VIEW_END tokens open and close the list, so that a reader may look around without counting. */
enum { VIEW_MARGIN = 4 };

/* A new array of ViewToken. Fails with EINVAL where engines would read the text differently, or not at all.
 */
GArray *view_tokens(const char *sql, ViewDialect dialect, GError **error);

bool view_is_word_byte(char byte);

static inline bool view_is_name(const ViewToken *token)
{
    return token->kind == VIEW_WORD || token->kind == VIEW_QUOTED;
}

static inline bool view_is_sign(const ViewToken *token, char sign)
{
    return token->kind == VIEW_SIGN && *token->text.start == sign;
}

/* Whether the token is one of the keywords in `words`, which has a blank between them. */
bool view_is_word(const ViewToken *token, const char *words);
