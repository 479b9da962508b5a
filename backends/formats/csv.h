/* CSV with a header, as RFC 4180 has it. What its reader, its writer and their parts share.
 *
 * An empty field is null, and "" is the empty string. Text that a spreadsheet would run gets an apostrophe in
 * front, which reading takes off again. */
#pragma once

#include "backends/formats/row_decoder.h"

/* A row of nothing but nulls starts with this, as it would otherwise be a blank line. */
#define CSV_NULL "\\N"

typedef struct CsvField {
    Span text; /* between the quotes, with inner ones still doubled */
    bool quoted;
} CsvField;

typedef struct CsvDialect {
    char separator;
    bool padded;        /* blanks around a field mean nothing */
    bool always_quoted; /* nor do quotes */
} CsvDialect;

typedef enum CsvSplit {
    CSV_RECORD,
    CSV_INCOMPLETE,
    CSV_STRAY_QUOTE,
} CsvSplit;

/* Takes one record off `*input`, with its line end, into `fields`; and adds the lines that it spans. */
CsvSplit csv_split(const CsvDialect *dialect, Span *input, bool at_end, GArray *fields, size_t *lines);

/* How many fields have anything but blanks in them. */
size_t csv_count_filled(const GArray *fields);

/* A field's real text, which may lie in `room`. */
Span csv_field_text(const CsvField *field, bool verbatim, GString *room);

/* Finds the header among the first lines, and the dialect from it. Moves `*input` to its start and adds the
 * lines before it. `*found` is false if more input is needed, or if there is nothing but blank lines. */
bool csv_find_header(const RowShape *shape, Span *input, bool at_end, CsvDialect *dialect, size_t *lines,
                     bool *found, GError **error);

/* Whether text needs the apostrophe. */
bool csv_is_formula(Span text);

/* Appends the cell that bare text stands for in a document; false, with nothing appended, if it is a string.
 */
bool csv_put_literal(GString *out, Span key, Span text);

void csv_encode_header(const RowShape *shape, GString *out);
bool csv_encode(const RowShape *shape, Span batch, GString *out, GError **error);
