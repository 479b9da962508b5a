#!/usr/bin/env bats
# The ways to reach a metastore: frames, TLS, SASL, Kerberos and several hosts.

load lib/common

SALES=$TESTS/fixtures/catalog/sales

# start_server NAME SETTING...: sets SOURCE to a metastore of this test's own.
start_server() {
    defer services stop "$1"
    SOURCE=$(services start "$@")
}

# refused REASON SOURCE [OPTION,...]
refused() {
    run ! mount_fs "${@:2:1}" refused "${@:3}"
    assert_contains "$output" "$1"
}

# round_trip SOURCE [OPTION,...]: with a record that takes many frames in both directions.
round_trip() {
    cp -r "$SALES" .
    head -c 600000 /dev/urandom | base64 -w0 >large
    jq --rawfile large large '.parameters |= {EXTERNAL, large: $large, transient_lastDdlTime}' \
        "$SALES/orders/table.json" >sales/orders/table.json
    mount_fs "$1" mnt "${@:2}"
    cp -r sales mnt/
    remount_fs "$1" mnt "${@:2}"
    diff -r sales mnt/sales
}

@test "the framed transport works, and a mismatch either way names the option" {
    start_server thrift.framed hive.metastore.thrift.framed.transport.enabled=true
    round_trip "$SOURCE" framed
    refused framed "$SOURCE" timeout=2
    fresh_store thrift
    refused framed "$SOURCE" framed,timeout=1
}

# certify NAME: a certificate for localhost, signed by itself.
certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -keyout "$1.key" -out "$1.pem" 2>/dev/null
}

@test "TLS is verified, and SASL PLAIN logs in without showing the password" {
    need_command openssl openssl
    certify server
    certify stranger
    openssl pkcs12 -export -in server.pem -inkey server.key -out server.p12 -passout "pass:$TEST_PASSWORD"
    start_server thrift4.secure hive.metastore.use.SSL=true "hive.metastore.keystore.path=$PWD/server.p12" \
        "hive.metastore.keystore.password=$TEST_PASSWORD" hive.metastore.authentication=CONFIG hive.metastore.execute.setugi=false \
        hive.metastore.authentication.config.username=alice "hive.metastore.authentication.config.password=$TEST_PASSWORD"
    local named=${SOURCE/127.0.0.1/localhost} login=sasl=plain,user=alice,password_file=password
    echo "$TEST_PASSWORD" >password
    echo wrong-secret >wrong

    round_trip "$named" "tls_ca=server.pem,$login"
    refute grep -r "$TEST_PASSWORD" mnt/.catalogfs/status.json "$(mount_log mnt)"
    refused 'not trusted' "$named" "tls=verify,$login"
    refused 'not trusted' "$named" "tls_ca=stranger.pem,$login"
    refused 'mismatch' "$SOURCE" "tls_ca=server.pem,$login"
    refused 'PEM' "$named" "tls_ca=server.p12,$login"
    refused 'tls=' "$named" "$login"
    refused 'sasl=' "$named" tls_ca=server.pem
    refused 'password_file' "$named" tls_ca=server.pem,sasl=plain
    refused 'refused the login' "$named" "tls_ca=server.pem,$login,password_file=wrong"
    refute grep wrong-secret <<<"$output"
}

# kerberos_works PROTECTION
kerberos_works() {
    local realm kdc
    realm=$(services ensure kdc 2>/dev/null)
    kdc=$(services dir kdc)
    export KRB5_CONFIG=$kdc/krb5.conf KRB5CCNAME=FILE:$PWD/tickets KRB5_CLIENT_KTNAME=$PWD/none
    start_server thrift.kerberos "-Djava.security.krb5.conf=$KRB5_CONFIG" hadoop.security.authentication=kerberos \
        "hadoop.rpc.protection=$1" hive.metastore.sasl.enabled=true "hive.metastore.kerberos.keytab.file=$kdc/hive.keytab" \
        "hive.metastore.kerberos.principal=hive/localhost@$realm"
    hadoop_xml "hive.metastore.uris=${SOURCE/127.0.0.1/localhost}" hive.metastore.sasl.enabled=true \
        "hive.metastore.kerberos.principal=hive/_HOST@$realm" >hive-site.xml

    refused kinit hive-site.xml
    services kinit kdc "$PWD/tickets"
    round_trip hive-site.xml
    mount_fs "$SOURCE" by_address "principal=hive/localhost@$realm"
    diff -r sales by_address/sales
    refused 'not found in Kerberos database' "$SOURCE" "principal=other/localhost@$realm"
    refused 'SERVICE/HOST' "$SOURCE" "principal=hive@$realm"
    refused 'sasl=' "$SOURCE"
}

@test "Kerberos logs in with a ticket" { kerberos_works authentication; }

@test "Kerberos encrypts the frames if the server asks" { kerberos_works privacy; }

@test "of several hosts, the next takes over from one that is down or stalled" {
    fresh_store thrift
    local second=$SOURCE url
    url=$(services database thrift)
    start_server thrift.first "javax.jdo.option.ConnectionURL=jdbc:${url/hive@/}?useMysqlMetadata=true&permitMysqlScheme"
    local first=$SOURCE
    mount_fs "$first,$second" mnt ttl=0
    mount_fs "$first,${second#thrift://}" stalled ttl=0,timeout=2
    cp -r "$SALES" mnt/

    services freeze thrift.first
    diff -r "$SALES" stalled/sales
    services thaw thrift.first
    services halt thrift.first
    cp -r "$SALES" mnt/again
    mount_fs "$first,$second" later
    diff -r "$SALES" later/again
    refused "${first#thrift://}: cannot connect: Connection refused" "$first"
}

# bats test_tags=smoke
@test "a bad address or option is refused before any connection" {
    refused 'HOST[:PORT]' thrift://
    refused 'HOST[:PORT]' thrift://127.0.0.1:port
    refused 'HOST[:PORT]' thrift://me:hidden-secret@127.0.0.1:1
    refute grep hidden-secret <<<"$output"
    fresh_store thrift
    refused 'from 1 to 256' "$SOURCE" connections=0
    refused 'frames of its own' "$SOURCE" sasl=kerberos,framed
    refused 'no snapshots' "$SOURCE" snapshot
}
