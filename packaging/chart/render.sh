#!/bin/bash
# Prints the plain manifest: a namespace, and the chart with its default values.
set -euo pipefail

cat <<END
# Written by \`make manifest\`, from the chart. Name your own image below, then: kubectl apply -f pmud.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: pmud
  labels:
    # The stricter levels forbid the pod's capabilities and its mounts from the host.
    pod-security.kubernetes.io/enforce: privileged
END
helm template pmud "$(dirname "$0")" --namespace pmud --kube-version 1.25.0 | grep -v '^# Source: \|^$'
