# shellcheck shell=bash
# Hive's own schema scripts, from its 4.0.1 release.

# need_hive_release FOLDER ARTIFACT VERSION: unpacks a metastore release into $CACHE/FOLDER.
need_hive_release() {
    need_jars "$1" "org.apache.hive:$2:$3:tar.gz:bin!"
    mkdir -p "$CACHE/$1"
    once "$1" tar -xf "$CACHE/jars/$1/$2-$3-bin.tar.gz" -C "$CACHE/$1" --strip-components=1
}

need_hive4() { need_hive_release hive4 hive-standalone-metastore-server 4.0.1; }

# hive_schema mysql|postgres VERSION: prints the SQL that creates schema 1.2, 2.3, 3.1 or 4.0.
hive_schema() (
    cd "$CACHE/hive4/scripts/metastore/upgrade/$1" || exit
    case $2 in
    1.2 | 3.1 | 4.0) cat "hive-schema-$2.0.$1.sql" ;;
    2.3) cat "hive-schema-1.2.0.$1.sql" upgrade-{1.2.0-to-2.0.0,2.0.0-to-2.1.0,2.1.0-to-2.2.0,2.2.0-to-2.3.0}".$1.sql" ;;
    *) die "no Hive schema '$2': use 1.2, 2.3, 3.1 or 4.0" ;;
    esac
)
