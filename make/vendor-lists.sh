#!/bin/bash
# vendor-lists.sh PMCTL LINUX_SOURCE: writes conf/vendor-lists/ from perf's lists, for each CPU of conf/events/cpus.conf.
set -euo pipefail
pmctl=$1 linux=${2:?name the source of a kernel with LINUX_SOURCE=DIR}
version=$(awk '/^(VERSION|PATCHLEVEL|EXTRAVERSION) =/ { printf "%s%s", $1 == "PATCHLEVEL" ? "." : "", $3 }' "$linux/Makefile")

# The cores, then memory, L3 and the links between sockets.
pmus='cpu*,imc*,ha,m2m,b2cmi,mchbm,m2hbm,amd_umc,amd_df,cha,cbox*,hac_cbo,amd_l3,upi,qpi'

# import DIRECTORY VENDOR [OPTION]...
import() {
    "$pmctl" import-events "$linux/tools/perf/pmu-events/arch/$1" --pmus "$pmus" --source "$2, by way of Linux $version" \
        --output "conf/vendor-lists/$(basename "$1").conf" "${@:3}"
}

for model in haswell haswellx broadwell broadwellde broadwellx skylake skylakex cascadelakex icelake icelakex tigerlake \
    rocketlake sapphirerapids emeraldrapids graniterapids sierraforest grandridge clearwaterforest alderlake alderlaken \
    meteorlake arrowlake lunarlake pantherlake; do
    import "x86/$model" Intel
done

# These go by cpus.conf, which is stricter than perf's map about AMD, and knows more makers of Arm's cores.
for generation in 1 2 3 4 5 6; do
    import "x86/amdzen$generation" AMD --cpu-model "zen$generation"
done
for core in n1 n3 v1 v3; do
    import "arm64/arm/neoverse-$core" Arm --cpu-model "neoverse-$core"
done
import arm64/arm/neoverse-n2-v2 Arm --cpu-model neoverse-n2,neoverse-v2
import arm64/ampere/ampereone Ampere --cpu-model ampereone
import arm64/ampere/ampereonex Ampere --cpu-model ampereone-x
