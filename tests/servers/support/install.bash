# shellcheck shell=bash
# Installs what tests need, once, into a cache outside the checkout. Every need_* call is quick
# when there is nothing to do, is safe to run from several processes, and prints only to stderr.

# Tests move XDG_CACHE_HOME, so the choice is handed down in a variable of its own.
export CATALOGFS_TEST_CACHE=${CATALOGFS_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/catalogfs-tests}
CACHE=$CATALOGFS_TEST_CACHE
VENV=$CACHE/venv
mkdir -p "$CACHE/locks" "$CACHE/done"

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# locked FILE COMMAND...: runs COMMAND in a subshell that holds the lock FILE.
locked() {
    (
        flock 9
        "${@:2}"
    ) 9>"$1"
}

# once LOCK COMMAND...: runs COMMAND unless the same words have succeeded before.
once() {
    local mark
    mark=$CACHE/done/$1-$(md5sum <<<"${*:2}" | cut -c1-16)
    [[ -e $mark ]] || locked "$CACHE/locks/$1" run_and_mark "$mark" "${@:2}" >&2
}

run_and_mark() {
    [[ -e $1 ]] && return
    "${@:2}"
    local status=$?
    ((status == 0)) || die "failed: ${*:2}"
    touch "$1"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_has() {
    local states
    states=$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null) && ! grep -qvx installed <<<"$states"
}

# need_apt PACKAGE...
need_apt() {
    apt_has "$@" || locked "$CACHE/locks/apt" apt_install "$@" >&2
}

apt_install() {
    apt_has "$@" && return
    echo "installing $*"
    # Debian starts a daemon when it installs one, unless this script forbids it.
    local policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
        trap 'as_root rm -f /usr/sbin/policy-rc.d' EXIT
        printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$policy"
    fi
    local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# need_command COMMAND PACKAGE: installs PACKAGE unless COMMAND is on the PATH, from whatever source.
need_command() {
    command -v "$1" >/dev/null || need_apt "$2"
}

# need_pip REQUIREMENT...: installs into $VENV, whose Python is $VENV/bin/python.
need_pip() {
    once venv make_venv
    once venv "$VENV/bin/pip" install -q --disable-pip-version-check --no-compile "$@"
}

make_venv() {
    python3 -c 'import ensurepip' 2>/dev/null || need_apt python3-venv
    python3 -m venv "$VENV"
}

# need_conda NAME PACKAGE...: installs from conda-forge, with the programs in $CACHE/conda/NAME/bin.
need_conda() {
    once conda conda_create "$@"
}

conda_create() {
    command -v micromamba >/dev/null ||
        die "${*:2} comes from conda-forge and needs micromamba on the PATH: see https://mamba.readthedocs.io"
    echo "installing ${*:2}"
    rm -rf "$CACHE/conda/$1"
    micromamba create -q -y -r "$CACHE/mamba" -p "$CACHE/conda/$1" --override-channels -c conda-forge "${@:2}"
}

# Hive and Spark 3.5 run on Java 17 and no later.
need_java() {
    local home
    for home in /usr/lib/jvm/java-17-openjdk-*; do
        if [[ -x $home/bin/javac ]]; then
            export JAVA_HOME=$home PATH=$home/bin:$PATH
            return
        fi
    done
    ! apt_has openjdk-17-jdk-headless || die "cannot find Java 17 in /usr/lib/jvm"
    need_apt openjdk-17-jdk-headless && need_java
}

# need_jars NAME GROUP:ARTIFACT:VERSION[:TYPE[:CLASSIFIER]][!]...: copies artifacts from Maven
# Central into $CACHE/jars/NAME, each with its dependencies unless it ends in "!".
need_jars() {
    need_java
    once maven maven_copy "$@"
}

maven_copy() {
    local folder=$CACHE/jars/$1 artifact group name version type classifier
    need_command mvn maven
    echo "installing ${*:2}"
    rm -rf "$folder"
    mkdir -p "$folder"
    {
        echo '<project><modelVersion>4.0.0</modelVersion><groupId>catalogfs</groupId>'
        echo "<artifactId>$1</artifactId><version>0</version><dependencies>"
        for artifact in "${@:2}"; do
            IFS=: read -r group name version type classifier <<<"${artifact%!}"
            echo "<dependency><groupId>$group</groupId><artifactId>$name</artifactId><version>$version</version>"
            echo "<type>${type:-jar}</type><classifier>$classifier</classifier>"
            [[ $artifact != *! ]] ||
                echo '<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>'
            echo '</dependency>'
        done
        echo '</dependencies></project>'
    } >"$folder.pom"
    MAVEN_OPTS="${MAVEN_OPTS-} -XX:TieredStopAtLevel=1 -Djansi.noreset=true" \
        mvn -B -q -Dstyle.color=never -f "$folder.pom" -Dmaven.repo.local="$CACHE/m2" \
        -DoutputDirectory="$folder" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

# java_classes CLASSPATH FILE.java...: compiles when the files have changed; prints the classes' folder.
java_classes() {
    local folder
    folder=$CACHE/classes/$(cat "${@:2}" - <<<"$1" | md5sum | cut -c1-16)
    need_java
    once javac javac -nowarn -proc:none -d "$folder" -cp "$1" "${@:2}"
    echo "$folder"
}
