#!/bin/bash
# Reads the table in ./libraries. BPF, CC and PKG_CONFIG come from the environment.
#   library.sh cflags
#   library.sh libs PROGRAM
#   library.sh check                 names what is missing or too old, and its package
#   library.sh debian|rpm            the packages, one a line
#   library.sh debian-libraries      the same without commands, for another architecture
#   library.sh build-depends         as debian/control wants them
#   library.sh build-requires        as rpmbuild wants them
set -euo pipefail

table=$(dirname "$0")/libraries
read -ra pkg_config <<<"${PKG_CONFIG:-pkg-config}"
read -ra compiler <<<"${CC:-cc}"

# rows [PROGRAM]: the rows of this build, or only those of one program.
rows() {
    awk -v program="${1:-}" -v bpf="${BPF:-yes}" '
        /^#/ || NF == 0 || ($1 == "bpf" && bpf == "no") { next }
        program == "" || $1 == program || $1 == "both" || ($1 == "bpf" && program == "pmud")' "$table"
}

# flags --cflags|--libs [PROGRAM]. What is missing is for `check` to say.
flags() {
    local names
    mapfile -t names < <(rows "${2:-}" | awk '$2 !~ /^-l|:$/ { print $2 }')
    "${pkg_config[@]}" --silence-errors "$1" "${names[@]}" || true
    [ "$1" = --cflags ] || rows "$2" | awk '$2 ~ /^-l/ { print $2 }'
}

# shortcoming NAME OLDEST: prints nothing if all is well.
shortcoming() {
    local name=$1 oldest=$2 override
    case $name in
    -l*)
        # shellcheck disable=SC2086 # several flags
        echo 'int main(void) { return 0; }' | "${compiler[@]}" -x c - ${LDFLAGS:-} "$name" -o /dev/null 2>/dev/null ||
            echo "lib${name#-l} is missing"
        ;;
    *:)
        name=${name%:} override=${name^^}
        command -v "${!override:-$name}" >/dev/null || echo "${!override:-$name} is missing"
        ;;
    *)
        if ! "${pkg_config[@]}" --exists "$name"; then
            echo "$name is missing"
        elif [ "$oldest" != - ] && ! "${pkg_config[@]}" --atleast-version="$oldest" "$name"; then
            echo "$name is version $("${pkg_config[@]}" --modversion "$name"), but $oldest or later is needed"
        fi
        ;;
    esac
}

check() {
    local tool user name oldest debian rpm problem status=0
    for tool in "${compiler[0]}" "${pkg_config[0]}"; do
        command -v "$tool" >/dev/null || { echo "$tool is missing: run make deps" && return 1; }
    done
    while read -r user name oldest debian rpm; do
        problem=$(shortcoming "$name" "$oldest")
        [ -n "$problem" ] || continue
        echo "$problem. Its package is $debian for apt, $rpm for dnf."
        [ "$user" != bpf ] || echo "  make BPF=no does without it, and without attribution by BPF."
        status=1
    done < <(rows)
    [ $status = 0 ] || echo "make deps installs what is missing."
    return $status
}

case ${1:-} in
cflags)
    flags --cflags
    # Its headers do not say.
    echo "-DLIBSYSTEMD_VERSION=$("${pkg_config[@]}" --silence-errors --modversion libsystemd | grep -o '^[0-9]*')"
    ;;
libs) flags --libs "$2" ;;
check) check >&2 ;;
debian) rows | awk '{ print $4 }' ;;
debian-libraries) rows | awk '$2 !~ /:$/ { print $4 }' ;;
rpm) rows | awk '{ print $5 }' ;;
build-depends) rows | awk '{ printf "%s%s, ", $4, $3 == "-" ? "" : " (>= " $3 ")" }' ;;
build-requires) rows | awk '{ print $2 ~ /^-l|:$/ ? $5 : "pkgconfig(" $2 ")" ($3 == "-" ? "" : " >= " $3) }' ;;
*)
    sed -n '2,9s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
