/* Sorts records of bytes by the NUL-terminated key at their start, in bounded memory: what does not fit is
 * kept in sorted runs in a nameless file. Records with equal keys stay in the order of their adding.
 *
 * Adding is not thread-safe, and not allowed while a reader is open. Readers may run at once. */
#pragma once

#include "backends/model/error.h"

typedef struct Sorter Sorter;
typedef struct SorterReader SorterReader;

Sorter *sorter_new(void);
void sorter_free(Sorter *sorter);

bool sorter_add(Sorter *sorter, const char *record, size_t length, GError **error);

SorterReader *sorter_reader_new(Sorter *sorter);
void sorter_reader_free(SorterReader *reader);

/* Stores the next record, borrowed until the next call, or NULL at the end. */
bool sorter_reader_next(SorterReader *reader, const char **record, GError **error);
