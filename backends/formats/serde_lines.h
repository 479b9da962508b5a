/* What the serdes of Hadoop's TextInputFormat share: a row is a line, which LF, CR or both end. */
#pragma once

#include "backends/formats/serde.h"

typedef struct LineSerde LineSerde;

typedef struct LineOps {
    /* Appends the typed row of a line to the reader's batch, or nothing if it has none. */
    bool (*parse)(const LineSerde *serde, Span line, SerdeReader *reader, GError **error);
    /* Appends the lines of a batch, each with its newline. */
    bool (*print)(const LineSerde *serde, Span batch, GString *out, GError **error);
    void (*release)(LineSerde *serde); /* optional */
} LineOps;

/* Embedded first in a format's own struct. */
struct LineSerde {
    Serde base;
    const LineOps *ops;
    char separator; /* between the names in a header that we write */
    guint64 header_lines;
    guint64 footer_lines;
    char *encoding; /* NULL for UTF-8 */
};

/* A zeroed struct of `size` bytes that starts with a LineSerde, or NULL. */
void *line_serde_new(const LineOps *ops, size_t size, const char *extension, const SerdeSetup *setup,
                     GError **error);

/* Appends a scalar's cell for text that was stored. As in Hive, binary data that is not base64 is taken as it
 * is. */
void line_put_scalar(GString *out, Span key, const HiveType *type, Span text);

static inline bool line_is_text(const HiveType *type)
{
    return type->kind == HIVE_STRING || type->kind == HIVE_VARCHAR || type->kind == HIVE_CHAR;
}

/* The type of the element with this index in a nested value. A union's key is its tag. */
const HiveType *line_element_type(const HiveType *type, size_t index, const Cell *element);
