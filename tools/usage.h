/* The program's help, built from the tables of its commands, stores and options. Each gives the exit status.
 */
#pragma once

int usage_help(void);
int usage_version(void);

/* After a mistake: two lines on standard error. */
int usage_hint(void);
