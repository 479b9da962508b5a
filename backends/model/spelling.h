/* Values as people and spreadsheets type them, turned into the plain text that scalar.h reads. Nothing is
 * guessed: text that two habits would read differently is refused. All calls are pure and thread-safe.
 *
 * A result is the caller's to free. With NULL comes `*why`, the static end of a message. */
#pragma once

#include "backends/model/row.h"

/* Blank, "NULL", "N/A" and the like, in a column that is not text. */
bool spelling_is_null(Span text);

/* "yes", "N", "1" and the like. */
char *spelling_of_boolean(Span text, const char **why);

/* With grouped thousands, a decimal comma, or an accountant's minus. `whole` says that the column has no
 * fractions, which settles "1,234". */
char *spelling_of_number(Span text, bool whole, const char **why);

/* With slashes, dots, the day or the month first, a month's English name, or a 12-hour clock. */
char *spelling_of_time(Span text, const char **why);
