/* table.sql in the view of a catalog: reading gives the table's statement, and writing one creates the table.
 */
#pragma once

#include "fs/mount/view.h"

extern const Kind view_ddl_kind;
