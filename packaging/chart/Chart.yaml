apiVersion: v2
name: pmud
description: Counts CPU performance events on every node, by CPU, pod and process
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
