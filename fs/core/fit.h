/* The layer that lets every store take every record: it refuses what cannot be held, carries what only
 * describes, and puts that back on reading. What is put through it reads back exactly. */
#pragma once

#include "backends/catalog.h"
#include "backends/model/options.h"

/* Takes `store`. */
Catalog *fit_wrap(Catalog *store, const Options *options, bool read_only);
