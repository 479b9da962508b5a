/* A row is a BSON document, and a batch is rows back to back. Both travel as a Span and are built in a
 * GString.
 *
 * libbson's iterator and builder cost more than the rest of a copy together, so rows are walked and built
 * with these calls. A cursor checks its bounds, so damaged bytes end a walk and set `failed`. All are pure.
 */
#pragma once

#include "backends/model/error.h"
#include "backends/model/json_scan.h"

#include <bson/bson.h>
#include <string.h>

enum {
    ROW_EMPTY_BYTES = 5,
    ROW_MAX_BYTES = 48 << 20,
    ROW_MAX_DEPTH = 200,
    ROW_BATCH_BYTES = 1 << 20, /* a good size for a batch */
};

static inline Span span_of(const char *text)
{
    return (Span){text, strlen(text)};
}

static inline Span span_of_string(const GString *string)
{
    return (Span){string->str, string->len};
}

static inline bool span_equal(Span left, Span right)
{
    return left.length == right.length && memcmp(left.start, right.start, left.length) == 0;
}

/* Without the ASCII white space at its ends. */
Span span_trim(Span text);

/* Whether it is UTF-8, in which NUL is a character like any other. */
bool span_is_utf8(Span text);

/* One field of a row, or one element of an array. It borrows from the row. */
typedef struct Cell {
    bson_type_t type;
    Span key;   /* followed by a NUL */
    Span value; /* as BSON spells it; a document's or array's can be walked like a row */
} Cell;

static inline gint32 row_read_int32(const char *bytes)
{
    gint32 number;
    memcpy(&number, bytes, sizeof number);
    return GINT32_FROM_LE(number);
}

static inline gint64 row_read_int64(const char *bytes)
{
    gint64 number;
    memcpy(&number, bytes, sizeof number);
    return GINT64_FROM_LE(number);
}

/* Takes the first row off a batch that is known to be whole. False at its end. */
static inline bool row_next(Span *batch, Span *row)
{
    if (batch->length == 0)
        return false;
    *row = (Span){batch->start, (size_t)row_read_int32(batch->start)};
    *batch = (Span){batch->start + row->length, batch->length - row->length};
    return true;
}

size_t row_count(Span batch);

/* Appends each row of a batch with `cells`, which are bare cells back to back, at its end. */
void row_extend(Span batch, Span cells, GString *out);

typedef struct CellCursor {
    const char *at;
    const char *end;
    bool failed;
} CellCursor;

/* A row of no bytes has no cells. */
static inline CellCursor row_cells(Span row)
{
    return row.length < ROW_EMPTY_BYTES ? (CellCursor){0}
                                        : (CellCursor){row.start + 4, row.start + row.length - 1, false};
}

bool cell_next(CellCursor *cursor, Cell *cell);

/* The first cell with this key; or at a path with dots between the keys. Its type is BSON_TYPE_EOD if there
 * is none. */
Cell row_find(Span row, Span key);
Cell row_find_path(Span row, const char *path);

/* Checks the structure of bytes from outside, at every depth. Fails with EINVAL. */
bool row_validate(Span row, GError **error);

/* Missing, null or undefined. */
static inline bool cell_is_null(const Cell *cell)
{
    return cell->type == BSON_TYPE_EOD || cell->type == BSON_TYPE_NULL || cell->type == BSON_TYPE_UNDEFINED;
}

/* Of a string, a symbol or code; followed by a NUL. */
static inline Span cell_text(const Cell *cell)
{
    return (Span){cell->value.start + 4, cell->value.length - 5};
}

/* Of binary data, without its subtype. */
Span cell_bytes(const Cell *cell);

/* Of a double. */
double cell_double(const Cell *cell);

/* Of an int32, int64, date (in milliseconds), boolean or double (which is cut); else 0. */
gint64 cell_integer(const Cell *cell);

/* "a string", "an array" and so on, for messages. */
const char *cell_describe(const Cell *cell);

/* Makes room for `length` more bytes and gives their place. The caller adds what it used to `out->len`. */
static inline char *row_reserve(GString *out, size_t length)
{
    if (G_UNLIKELY(out->len + length >= out->allocated_len)) {
        size_t used = out->len;
        g_string_set_size(out, used + length);
        out->len = used;
    }
    return out->str + out->len;
}

/* Like g_string_append_len, but inline. It leaves no NUL behind the bytes. */
static inline void row_append(GString *out, const void *bytes, size_t length)
{
    memcpy(row_reserve(out, length), bytes, length);
    out->len += length;
}

static inline void row_write_int32(char *place, gint32 number)
{
    number = GINT32_TO_LE(number);
    memcpy(place, &number, sizeof number);
}

/* Starts a row, and gives what row_close wants. */
static inline size_t row_open(GString *out)
{
    row_append(out, "\0\0\0", 4);
    return out->len - 4;
}

static inline void row_close(GString *out, size_t start)
{
    row_append(out, "", 1);
    row_write_int32(out->str + start, (gint32)(out->len - start));
}

/* Starts a cell, whose value the caller appends. A key has no NUL in it. */
static inline void row_put_key(GString *out, bson_type_t type, Span key)
{
    char *place = row_reserve(out, key.length + 2);
    place[0] = (char)type;
    memcpy(place + 1, key.start, key.length);
    place[key.length + 1] = 0;
    out->len += key.length + 2;
}

/* Start a nested document or array, which row_close ends. An array's keys come from row_index_key. */
size_t row_open_document(GString *out, Span key);
size_t row_open_array(GString *out, Span key);

typedef struct IndexKey {
    char text[24];
} IndexKey;
Span row_index_key(IndexKey *room, size_t index);

void row_put_cell(GString *out, Span key, const Cell *cell);
void row_put_null(GString *out, Span key);
void row_put_boolean(GString *out, Span key, bool value);
void row_put_int32(GString *out, Span key, gint32 value);
void row_put_int64(GString *out, Span key, gint64 value);
void row_put_double(GString *out, Span key, double value);
void row_put_date(GString *out, Span key, gint64 milliseconds);
void row_put_text(GString *out, Span key, Span text);
void row_put_binary(GString *out, Span key, bson_subtype_t subtype, Span bytes);
void row_put_document(GString *out, Span key, Span document);

/* These put nothing and are false if the text is not 24 hex digits, or a number that Decimal128 holds. */
bool row_put_object_id(GString *out, Span key, Span hex);
bool row_put_decimal128(GString *out, Span key, Span text);

/* Takes a batch, which is borrowed for the call. A failure stops whatever feeds it. */
typedef bool (*RowSink)(Span batch, void *data, GError **error);
