/* Thrift values as JSON, by tables that describe them. All calls are pure.
 *
 * A struct is an object, a list or set an array, and a map an object if its keys are text and else an array
 * of [key, value] pairs. Tables must not refer to themselves, which bounds the nesting. */
#pragma once

#include "backends/model/json.h"
#include "backends/wire/thrift.h"

typedef struct ThriftMember ThriftMember;

typedef struct ThriftSpec {
    ThriftType type;
    bool base64;                   /* a string of any bytes */
    bool time;                     /* seconds, which may also be given as timestamp.h's text */
    const char *const *words;      /* an enum's names, from the value 1 on; NULL-terminated */
    const ThriftMember *members;   /* a struct's; ends with an empty entry */
    const struct ThriftSpec *key;  /* a map's */
    const struct ThriftSpec *item; /* a list's or set's, or a map's value */
} ThriftSpec;

struct ThriftMember {
    int id;
    const char *name;
    const ThriftSpec *spec;
    bool always; /* if JSON lacks it, it is sent as zero, empty or the first word */
};

extern const ThriftSpec thrift_bool, thrift_byte, thrift_i16, thrift_i32, thrift_i64, thrift_double;
extern const ThriftSpec thrift_text, thrift_bytes, thrift_texts, thrift_text_map;

/* For tables at file scope. Each gives a ThriftSpec; take its address to nest it. */
// clang-format off
#define THRIFT_FIELD(id_, name_, spec_) {.id = (id_), .name = (name_), .spec = &(spec_)}
#define THRIFT_ALWAYS(id_, name_, spec_) {.id = (id_), .name = (name_), .spec = &(spec_), .always = true}
#define THRIFT_MEMBERS(...) .type = THRIFT_STRUCT, .members = (const ThriftMember[]){__VA_ARGS__, {0}}
#define THRIFT_WORDS(...) .type = THRIFT_I32, .words = (const char *const[]){__VA_ARGS__, NULL}
#define THRIFT_STRUCT_OF(...) ((const ThriftSpec){THRIFT_MEMBERS(__VA_ARGS__)})
#define THRIFT_LIST_OF(spec_) ((const ThriftSpec){.type = THRIFT_LIST, .item = &(spec_)})
#define THRIFT_MAP_OF(key_, spec_) ((const ThriftSpec){.type = THRIFT_MAP, .key = &(key_), .item = &(spec_)})
// clang-format on

/* Appends a value. Members that the table lacks are left out, as are nulls.
 * Fails with EINVAL, naming the member, on a value that its type cannot hold. */
bool thrift_encode(GString *out, const ThriftSpec *spec, const json_t *value, GError **error);

/* A new value, or NULL if the reader fails. Fields that the table lacks, or has with another type, are
 * skipped. An enum's unknown value and a double that is not finite are null. */
json_t *thrift_decode(ThriftReader *reader, const ThriftSpec *spec);

/* The number of an enum's word, or 0. */
int thrift_word_value(const ThriftSpec *spec, const char *word);
