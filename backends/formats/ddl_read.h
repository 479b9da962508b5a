/* A Hive CREATE TABLE statement as the record that Hive would store for it. Pure. */
#pragma once

#include "backends/model/json.h"
#include "backends/model/name.h"

enum { DDL_LIMIT_MB = 4 };

/* Fails with EFBIG past that. */
bool ddl_check_size(size_t length, GError **error);

/* A new canonical record for the table `name`, whatever the statement calls it. It has no owner, no times,
 * and no location unless the statement names one. `*if_not_exists` tells whether the statement has those
 * words. Fails with ENODATA if the text ends too early, with EFBIG past DDL_LIMIT_MB, and else with EINVAL.
 */
json_t *ddl_read(const char *text, size_t length, const Name *name, bool *if_not_exists, GError **error);
