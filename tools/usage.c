#include "tools/usage.h"

#include "fs/core/rewrite.h"
#include "fs/core/rows.h"
#include "fs/core/undo.h"
#include "fs/mount/mount.h"
#include "tools/command.h"

#include <stdio.h>
#include <string.h>

#define SYNOPSIS "usage: catalogfs SOURCE MOUNTPOINT [-f] [-o OPTION,...]\n"

static void print_row(int indent, const char *term, const char *meaning)
{
    enum { COLUMN = 36 };
    if (printf("%*s%-*s", indent, "", COLUMN - indent, term) > COLUMN)
        printf("\n%*s", COLUMN, "");
    printf(" %s\n", meaning);
}

static void print_options(int indent, const OptionSpec *specs)
{
    for (const OptionSpec *spec = specs; spec && spec->name; spec++) {
        g_autofree char *term = g_strconcat("-o ", spec->name, spec->value ? "=" : NULL, spec->value, NULL);
        print_row(indent, term, spec->help);
    }
}

int usage_help(void)
{
    puts(SYNOPSIS
         "       catalogfs COMMAND [--help] ...\n\n"
         "Mounts a data catalog, a table store or sequences as files. Unmount with fusermount3 -u.\n\n"
         "  catalogfs /etc/hive/conf/hive-site.xml hive -o ro\n"
         "  catalogfs glue:// glue -o region=eu-west-1\n"
         "  cp -r hive/sales glue/ && diff -r hive/sales glue/sales\n\nCommands:");
    for (const Command *const *command = command_list; *command; command++)
        print_row(2, (*command)->name, (*command)->summary);
    puts("\nOptions of a mount:");
    print_row(2, "-f", "stay in the foreground");
    print_row(2, "-d", "the same, and trace the kernel's requests");
    g_autofree OptionSpec *own = mount_options();
    print_options(2, own);
    puts("\nOptions of every source:");
    print_options(2, source_options);
    puts("\nOptions of every catalog:");
    print_options(2, rewrite_options);
    print_options(2, undo_options);
    print_options(2, row_place_options);
    puts("\nSources, each with its own options:");
    for (const Driver *const *driver = source_drivers; *driver; driver++) {
        g_auto(GStrv) lines = g_strsplit((*driver)->usage, "\n", -1);
        for (char **line = lines; *line && **line; line++) {
            g_auto(GStrv) halves = g_strsplit(*line, "\t", 2);
            print_row(2, halves[0], halves[1] ? halves[1] : "");
        }
        print_options(6, (*driver)->options);
    }
    return 0;
}

int usage_version(void)
{
    puts("catalogfs 0.1.0");
    return 0;
}

int usage_hint(void)
{
    g_printerr(SYNOPSIS "See catalogfs --help for the sources, options and commands.\n");
    return COMMAND_MISUSED;
}
