/* What people find around a record: a staging line's {"type": ..., "item": ...}, or the {"Table": ...} that
 * the AWS command line prints. */
#pragma once

#include "backends/model/json.h"
#include "backends/model/name.h"

/* A staging envelope that has this member was written by us, and holds no escapes. */
#define ENVELOPE_MARK "catalogfs"

/* The record in `input`, borrowed; `input` itself if it has no envelope. The escapes of AWS's Hive export are
 * undone in place. Fails with EINVAL if the envelope says that it holds another kind of record. */
json_t *envelope_open(RecordKind kind, json_t *input, GError **error);
