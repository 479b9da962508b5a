/* The words of Hive's and Spark's SQL: quoting them, and stepping through a statement. All calls are pure. */
#pragma once

#include "backends/model/json.h"

/* Appends a string literal that neither a shell's split at ";" nor the substitution of ${variables} alters.
 */
void ddl_append_string(GString *out, const char *text);

/* Fails with EINVAL if a name, or text made of names, holds what no quoting keeps from those two. */
bool ddl_check_name(const char *name, GError **error);

/* Checks a name and appends it in backquotes. */
bool ddl_append_name(GString *out, const char *name, GError **error);

/* Turns comments into spaces, in place. Fails with ENODATA if a quote or a comment is not closed. */
bool ddl_blank_comments(char *text, GError **error);

/* In text without comments: the first of `stops` or ";" outside quotes and parentheses, or a ")" that closes
 * none, or else the end. NULL if a parenthesis is still open at a ";" or at the end. */
const char *ddl_find_end(const char *text, const char *stops);

/* A position in text without comments. The first failure sticks, and then nothing more is accepted. */
typedef struct DdlScan {
    const char *text;
    const char *at;
    GError *error;
} DdlScan;

/* Records a failure, with its line. */
void ddl_fail(DdlScan *scan, int errnum, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Records that `wanted` was not found: ENODATA at the end of the text, and else EINVAL. */
void ddl_fail_expected(DdlScan *scan, const char *wanted);

/* The next character but for white space; 0 at the end and after a failure. */
char ddl_peek(DdlScan *scan);

/* Steps over `words`, in which spaces part keywords and signs, if all of them come next. */
bool ddl_accept(DdlScan *scan, const char *words);
void ddl_expect(DdlScan *scan, const char *words);

/* These give "" on failure, and the caller frees the result. A name is folded to lower case, as Hive does. */
char *ddl_take_name(DdlScan *scan);
char *ddl_take_string(DdlScan *scan);
/* A string, or a bare number or word as it is spelled. */
char *ddl_take_constant(DdlScan *scan);
