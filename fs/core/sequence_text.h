/* Sequences as text: runs of ids, and positions. All calls are pure. */
#pragma once

#include "fs/core/sequence.h"

/* Prints consecutive ids, one a line, into buffers of any size. */
typedef struct IdPrinter {
    gint64 next, end;
    size_t offset; /* the bytes of the line of `next` that are out already */
} IdPrinter;

/* Gives the number of bytes, which is less than `capacity` only at the end. */
size_t id_printer_fill(IdPrinter *printer, char *bytes, size_t capacity);

/* One line: {"lo": 200, "next": 4400}, or {"lo": null, "hi": 21} if LO is unknown. The caller frees it. */
char *position_render(const Position *position);

/* Reads an object with `lo` and `next` (or `seed`), both optional. Fails with ENODATA if the text stops
 * inside it, and else with EINVAL. */
bool position_parse(const char *text, size_t length, Position *position, GError **error);

/* Reads lines of ids as the position after the largest. Fails with EINVAL. */
bool position_parse_ids(const char *text, size_t length, Position *position, GError **error);
