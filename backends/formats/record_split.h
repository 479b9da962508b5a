/* Cuts a stream of bytes into JSON records as they arrive: one a line or indented, bare, in a list, or in the
 * {"Partitions": [...]} that the AWS command line prints. One thread at a time may use a splitter. */
#pragma once

#include "backends/model/error.h"
#include "backends/model/json_scan.h"

enum { RECORD_SPLIT_MOST_BYTES = 64 << 20 };

typedef struct RecordSplit RecordSplit;

/* Parses the object at `scan`, which starts on `line`, and steps over it. */
typedef bool (*RecordTake)(JsonScan *scan, size_t line, void *data, GError **error);

/* `list_key` names the member that may wrap the records, or is NULL. In a file of `lines`, a record's first
 * line must be whole or end where a formatter would break it, so that a cut line is caught at once. */
RecordSplit *record_split_new(bool lines, const char *list_key, RecordTake take, void *data);
void record_split_free(RecordSplit *split);

/* Errors start with "line N: ". */
bool record_split_feed(RecordSplit *split, const char *bytes, size_t length, GError **error);

/* Fails with ENODATA if the bytes so far end inside a record or a list. */
bool record_split_finish(const RecordSplit *split, GError **error);
