/* What link.c and request.c share. */
#pragma once

#include "backends/mongodb/link.h"

#include <mongoc/mongoc.h>

/* Counted: the owner and each lane hold a reference. */
struct MongoLink {
    mongoc_uri_t *uri;
    mongoc_client_pool_t *pool;
    char *hosts;      /* for messages */
    int wire_version; /* 0 until it is connected */
    gint running;     /* requests on their threads; atomic */
};

void mongo_link_unref(MongoLink *link);
