/* For layers over a Catalog. */
#pragma once

#include "backends/catalog.h"

/* A layer's operations without the optional ones that `below` lacks. */
static inline CatalogOps layer_ops(CatalogOps all, const Catalog *below)
{
    all.adapt = below->ops->adapt ? all.adapt : NULL;
    all.changes = below->ops->changes ? all.changes : NULL;
    all.check = below->ops->check ? all.check : NULL;
    all.check_partition = below->ops->check_partition ? all.check_partition : NULL;
    return all;
}
