/* Rows as MongoDB's Extended JSON, in a spelling that mongoimport reads and that keeps every type: the
 * relaxed form, but with an int64 wrapped wherever a plain number would come back as something else.
 *
 * A field that is really named like a wrapper is written as "\u0024date", and read back as that field. */
#pragma once

#include "backends/model/row.h"

typedef enum RowJsonStyle {
    /* The text alone says what each type is. */
    ROW_JSON_DOCUMENT,
    /* Columns will say it. Every integer is written plain, and a number that a double would change is read as
     * its text. */
    ROW_JSON_TYPED,
} RowJsonStyle;

/* Append compact JSON. They fail with EILSEQ on text that is not UTF-8, and with EINVAL on damaged bytes. */
bool row_json_append(GString *out, Span row, RowJsonStyle style, GError **error);
bool row_json_append_cell(GString *out, const Cell *cell, RowJsonStyle style, GError **error);

/* Reads the object at the start of `*text`, appends its row to `out`, and moves `*text` past it. Takes the
 * canonical, relaxed and legacy forms. Fails with ENODATA if the text ends first, and else with EINVAL; `out`
 * is then as it was, and `*text` starts at the fault. */
bool row_json_read(Span *text, RowJsonStyle style, GString *out, GError **error);

/* Reads text that is exactly one value of any type, and appends it as a cell. Fails with EINVAL. */
bool row_json_read_cell(Span text, RowJsonStyle style, Span key, GString *out, GError **error);

/* Whether an object that starts with this key stands for a value. */
bool row_json_is_wrapper(Span key);

/* Appends the bare text of a number, a boolean, an ObjectId or binary data (base64); false for other types.
 */
bool cell_append_plain(GString *out, const Cell *cell);

/* Appends binary data from base64; false, with nothing appended, if it is not that. */
bool row_put_base64(GString *out, Span key, bson_subtype_t subtype, Span text);

/* For the reader: appends, as a cell without a key, what the wrapper `object`, spelled `text`, stands for.
 * Fails with EINVAL. */
bool row_json_unwrap(Span object, Span text, GString *out, GError **error);
