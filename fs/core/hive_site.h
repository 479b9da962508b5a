/* Reads hive-site.xml (or metastore-site.xml) as a SOURCE. */
#pragma once

#include "backends/model/options.h"

/* The SOURCE that the file names: its Thrift URIs if it has any, else its JDBC settings. Adds to `options`
 * what the file sets and the user did not, with the database's password as the option "password".
 * The caller frees the result, which may hold a secret if the file's JDBC URL does. */
char *hive_site_resolve(const char *path, Options *options, GError **error);
