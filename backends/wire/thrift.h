/* Thrift's binary protocol: the types, a reader that can stream, and writers that append to a buffer.
 *
 * thrift_json.h maps whole structures by table. Use the reader directly only where data comes in bulk. */
#pragma once

#include "backends/model/error.h"
#include "backends/model/json_scan.h"

typedef enum ThriftType {
    THRIFT_STOP = 0,
    THRIFT_BOOL = 2,
    THRIFT_BYTE = 3,
    THRIFT_DOUBLE = 4,
    THRIFT_I16 = 6,
    THRIFT_I32 = 8,
    THRIFT_I64 = 10,
    THRIFT_STRING = 11,
    THRIFT_STRUCT = 12,
    THRIFT_MAP = 13,
    THRIFT_SET = 14,
    THRIFT_LIST = 15,
} ThriftType;

enum {
    THRIFT_MAX_DEPTH = 64,
    THRIFT_MAX_BYTES = 128 << 20, /* of a string, and of a value that is held in memory */
};

/* The first failure sticks. After it every read gives zero or nothing, so a caller checks once, at the end.
 */
typedef struct ThriftReader {
    const char *at;
    const char *end;
    /* For a stream: makes `need` bytes available from `at`, which it may move, or sets `failure`. */
    void (*refill)(struct ThriftReader *reader, size_t need);
    void *source;
    GString *copy;         /* where thrift_copy collects */
    const char *copy_from; /* what is not in `copy` yet starts here */
    GError *failure;
} ThriftReader;

static inline ThriftReader thrift_reader_over(const char *bytes, size_t length)
{
    return (ThriftReader){.at = bytes, .end = bytes + length};
}

/* Hands on the failure, if there was one: EPROTO for bad bytes. Every use of a reader ends with this call. */
bool thrift_reader_finish(ThriftReader *reader, GError **error);

/* Makes the reader fail with EPROTO. */
void thrift_reject(ThriftReader *reader, const char *why);

/* Reads a bool or an integer of that type. */
gint64 thrift_read_integer(ThriftReader *reader, ThriftType type);
double thrift_read_double(ThriftReader *reader);

/* The bytes are borrowed; from a stream, only until the next read. */
Span thrift_read_string(ThriftReader *reader);

typedef struct ThriftField {
    ThriftType type;
    int id;
} ThriftField;

/* Moves to the value of a struct's next field. False at the struct's end. */
bool thrift_read_field(ThriftReader *reader, ThriftField *field);

static inline bool thrift_field_is(ThriftField field, int id, ThriftType type)
{
    return field.id == id && field.type == type;
}

/* Skips fields up to the value of this one. False at the struct's end. */
bool thrift_find_field(ThriftReader *reader, int id, ThriftType type);

/* Step into a list or set, or a map, which must hold these types, and give its size. The size is the
 * sender's word: loop while the reader has no failure, and do not allocate by it. */
size_t thrift_read_list(ThriftReader *reader, ThriftType item);
size_t thrift_read_map(ThriftReader *reader, ThriftType key, ThriftType value);

void thrift_skip(ThriftReader *reader, ThriftType type);

/* Steps over a value and appends its bytes to `out`. */
void thrift_copy(ThriftReader *reader, ThriftType type, GString *out);

void thrift_put_integer(GString *out, ThriftType type, gint64 value);
void thrift_put_double(GString *out, double value);
void thrift_put_string(GString *out, const void *bytes, size_t length);
void thrift_put_field(GString *out, int id, ThriftType type);
void thrift_put_stop(GString *out);
void thrift_put_list(GString *out, ThriftType item, size_t count);
void thrift_put_map(GString *out, ThriftType key, ThriftType value, size_t count);
