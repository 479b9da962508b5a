/* Opens a SOURCE: finds its driver, checks the options and stacks the layers on a catalog. */
#pragma once

#include "backends/catalog.h"
#include "backends/driver.h"

typedef struct Source {
    char *label;      /* the SOURCE without secrets, for messages and the mount table */
    char *id;         /* names this store in the user's state folder; 16 hex digits */
    Options *options; /* checked */
    Call call;        /* has the `timeout` option and no cancellation; callers copy it and add their own */
    /* One of these is set. From the top, a catalog is: rewriting, undo, fitting, the store. */
    Catalog *catalog;
    Counters *counters;
} Source;

/* Blocks while it connects. `more` are the caller's own options, or NULL. `cancel` may be NULL; only its
 * cancellation is used, and only while opening. */
Source *source_open(const char *text, const Options *options, const OptionSpec *more, const Call *cancel,
                    GError **error);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* A SOURCE with any password taken out. The caller frees it. */
char *source_redact(const char *text);

/* The options that every source takes. */
extern const OptionSpec source_options[];

/* NULL-terminated. */
extern const Driver *const source_drivers[];
