/* One column's statistics, as a record has them and as the metastore does. All calls are pure. */
#pragma once

#include "backends/wire/thrift_json.h"

extern const ThriftSpec statistics_entry_spec;

/* A new wire form. Fails with EINVAL on a bad decimal. */
json_t *statistics_entry_to_wire(const json_t *entry, GError **error);

/* A new entry, not yet canonical; NULL if its kind is unknown or a decimal is damaged. */
json_t *statistics_entry_from_wire(const json_t *wire);
