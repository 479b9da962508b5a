#!/usr/bin/env bats
# hive-site.xml as SOURCE. tests/unit/hive_site_test.c has the spellings of the file.

load lib/common

SALES=$TESTS/fixtures/catalog/sales

# bats test_tags=smoke
@test "a server's own file opens its database, and a client's file opens the server" {
    fresh_store thrift
    unset MYSQL_PWD
    hadoop_xml "hive.metastore.uris=$SOURCE" javax.jdo.option.ConnectionURL=jdbc:derby:unused >hive-site.xml
    mount_fs hive-site.xml served
    cp -r "$SALES" served/
    mount_fs "$(services dir thrift)/conf/hive-site.xml" direct ro
    diff -r "$SALES" direct/sales
    refute grep -a "$TEST_PASSWORD" direct/.catalogfs/status.json "$(mount_log direct)" /proc/mounts \
        "/proc/$(mount_status direct .pid)/cmdline"
}

@test "the JDBC settings of PostgreSQL work, and password_file wins over the file's password" {
    fresh_store postgres
    unset PGPASSWORD
    local user=${SOURCE#*://} prefix=javax.jdo.option.Connection
    hadoop_xml "${prefix}URL=jdbc:postgresql://${SOURCE#*@}" "${prefix}UserName=${user%%@*}" \
        "${prefix}Password=\${env.SITE_PASSWORD}" >hive-site.xml
    SITE_PASSWORD=$TEST_PASSWORD mount_fs hive-site.xml mnt
    cp -r "$SALES" mnt/

    export SITE_PASSWORD=wrong-secret
    run ! mount_fs hive-site.xml other
    refute grep wrong-secret <<<"$output"
    echo "$TEST_PASSWORD" >password
    mount_fs hive-site.xml other password_file=password
    diff -r "$SALES" other/sales
}

@test "a file that is missing or names nothing says so" {
    run ! mount_fs hive-site.xml mnt
    assert_contains "$output" hive-site.xml 'No such file'
    hadoop_xml >hive-site.xml
    run ! mount_fs hive-site.xml mnt
    assert_contains "$output" 'set hive.metastore.uris'
}
