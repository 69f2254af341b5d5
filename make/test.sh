#!/bin/bash
# test.sh PYTEST_ARGUMENT...: runs tests on JOBS cores, and then, one at a time, those marked `alone`, which measure
# the whole machine. LEAVE_OUT names a marker to leave out. Results also go to $BUILD/results/*.xml.
set -uo pipefail

failed=0 ran=0

run_pytest() {
    local name=$1 markers=$2
    shift 2
    "$PYTHON" -m pytest -q -ra -m "$markers${LEAVE_OUT:+ and not $LEAVE_OUT}" --junitxml "$BUILD/results/$name.xml" "$@"
    case $? in
    0) ran=1 ;;
    5) ;; # none was selected
    2) exit 2 ;; # interrupted, or a test file does not load
    *) failed=1 ;;
    esac
}

# A test that calls make must not inherit this call's jobs and variables.
unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES CFLAGS
rm -rf "$BUILD/results"
# One worker more than cores, as some tests mostly wait.
run_pytest parallel 'not alone' -n "$((JOBS + 1))" --dist loadfile "$@"
run_pytest alone alone "$@"
[ $failed = 0 ] && [ $ran = 1 ]
