# shellcheck shell=bash
# MIT Kerberos, for the realm CATALOGFS.TEST. $DIR/krb5.conf configures its clients, and $DIR/hive.keytab and
# $DIR/alice.keytab hold the keys of hive/localhost and alice.
#   kinit kdc CACHE   gets a ticket for alice into the file CACHE

REALM=CATALOGFS.TEST

server_install() { need_apt krb5-kdc krb5-admin-server krb5-user; }

kerberos() { env KRB5_CONFIG="$DIR/krb5.conf" KRB5_KDC_PROFILE="$DIR/krb5.conf" PATH="$PATH:/usr/sbin" "$@"; }

server_init() {
    local principal
    cat >"$DIR/krb5.conf" <<END
[libdefaults]
    default_realm = $REALM
    dns_lookup_kdc = false
    dns_lookup_realm = false
    dns_canonicalize_hostname = false
    qualify_shortname = ""
    rdns = false
    udp_preference_limit = 1
[realms]
    $REALM = {
        kdc = 127.0.0.1:$(port)
        kdc_listen = 127.0.0.1:$(port)
        kdc_tcp_listen = 127.0.0.1:$(port)
        database_name = $DIR/principals
        key_stash_file = $DIR/stash
    }
[logging]
    default = STDERR
END
    kerberos kdb5_util -r "$REALM" -P "$TEST_PASSWORD" create -s >/dev/null
    for principal in hive/localhost alice; do
        kerberos kadmin.local -p admin addprinc -randkey "$principal"
        kerberos kadmin.local -p admin ktadd -q -k "$DIR/${principal%/*}.keytab" "$principal"
    done >/dev/null
}

server_run() {
    spawn kdc env KRB5_CONFIG="$DIR/krb5.conf" KRB5_KDC_PROFILE="$DIR/krb5.conf" /usr/sbin/krb5kdc -n
    await listening "$(port)"
}

server_source() { echo "$REALM"; }

server_kinit() { kerberos kinit -k -t "$DIR/alice.keytab" -c "FILE:$1" alice; }
