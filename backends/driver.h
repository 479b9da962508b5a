/* How a store makes itself known. Each folder backends/NAME with a driver.c defines `const Driver
 * NAME_driver`, and the build lists them, so adding a store changes no other file. */
#pragma once

#include "backends/model/call.h"
#include "backends/model/options.h"

typedef struct Catalog Catalog;
typedef struct Counters Counters;

typedef struct Driver {
    /* The SOURCE prefixes that it takes, such as "glue://"; NULL-terminated. "/" takes a local folder, which
     * arrives as an absolute path. A pasted "jdbc:" is already gone. */
    const char *const *prefixes;
    const char *usage;         /* lines of "SOURCE<tab>what it is" for --help */
    const OptionSpec *options; /* its own; those of fs/core/source.c apply too. May be NULL */

    /* One of these is set. It connects, so that a wrong address or password fails the mount with its cause,
     * and it copies what it keeps of its arguments. It runs after the daemon has forked. The store refuses
     * `snapshot` with ENOTSUP unless it has them. */
    Catalog *(*open_catalog)(const char *source, const Options *options, const Call *call, GError **error);
    Counters *(*open_counters)(const char *source, const Options *options, const Call *call, GError **error);

    /* Optional. What tells two stores with the same SOURCE text apart in the user's state folder, such as an
     * endpoint and a region. It holds no secret and does not change between runs. The caller frees it. */
    char *(*identify)(const char *source, const Options *options);
} Driver;
