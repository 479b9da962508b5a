/* Between rows and Hive's column types. All calls are pure.
 *
 * A typed row has one cell for each column, in their order and under their names. Each is null or:
 *
 *   boolean                   a boolean
 *   tinyint, smallint, int    an int32
 *   bigint                    an int64
 *   float, double             a double; a float's is scalar_widen_float's
 *   decimal                   a Decimal128 with the column's scale; its text if it has over 34 digits
 *   string, char, varchar     a string of UTF-8
 *   binary                    binary of subtype 0
 *   date                      a date at midnight UTC
 *   timestamp                 a date; its text if it has digits beyond the millisecond
 *   array                     an array
 *   map                       a document whose keys are the text of the map's
 *   struct                    a document, typed like a row
 *   uniontype                 a document of one cell, whose key is the tag
 *
 * An ObjectId converts to mongo-hadoop's struct<oid:string,bsontype:int>, and any value to a string. */
#pragma once

#include "backends/model/hive_type.h"
#include "backends/model/row.h"
#include "backends/model/scalar.h"

typedef enum Conversion {
    /* What a user writes. Text is read as the column's type. A value that would change, and a field that is
     * no column, fail with EINVAL. */
    CONVERT_INPUT,
    /* What a store of typed values holds. As in Hive, a value of the wrong type or out of range is null,
     * extra digits and characters are cut, and other fields are left out. Never fails. */
    CONVERT_STORED,
    /* The same for a store of text, whose strings are read as numbers, booleans and base64 too. */
    CONVERT_STORED_TEXT,
} Conversion;

/* Appends `row` as a typed row of the struct `columns`. A field finds its column by exact name, else in any
 * letter case, else (for input) by its letters and digits alone. On failure `out` is as it was. */
bool row_convert(const HiveType *columns, Span row, Conversion conversion, GString *out, GError **error);

/* Append one cell of `type` under `key`: from a cell, or from text. On failure `out` is as it was. */
bool row_convert_cell(const HiveType *type, Span key, const Cell *cell, Conversion conversion, GString *out,
                      GError **error);
bool row_convert_text(const HiveType *type, Span key, Span text, Conversion conversion, GString *out,
                      GError **error);

/* How Hive spells null among a partition's values. */
#define ROW_DEFAULT_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* Appends one of a partition's values as the cell of its key, which is a member of a struct. */
bool row_put_partition_value(GString *out, const HiveType *key, const char *value, Conversion conversion,
                             GError **error);

/* The index of the column that input means by `name`, or -1. */
int row_find_column(const HiveType *columns, Span name);

/* Fails with EINVAL, saying that `name` is no column. */
bool row_refuse_field(const HiveType *columns, Span name, GError **error);

/* Whether `type` is struct<oid:string,bsontype:int>. */
bool row_is_object_id_type(const HiveType *type);
#define ROW_OBJECT_ID_TYPE "struct<oid:string,bsontype:int>"
enum { ROW_OBJECT_ID_TAG = 8 };

/* Appends a cell's text, which row_convert_text reads back: as Hive prints a scalar of `type`, with base64
 * for binary and JSON for what is nested. `type` is NULL for a cell of no column. Null is no text. Fails as
 * row_json_append does. */
bool cell_append_text(GString *out, const Cell *cell, const HiveType *type, GError **error);

/* The time in a date, a BSON timestamp or ISO text. */
bool cell_instant(const Cell *cell, Instant *instant);

/* Appends a timestamp column's cell. The time must be printable. */
void row_put_instant(GString *out, Span key, Instant instant);
