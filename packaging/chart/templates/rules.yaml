{{- if .Values.rules.enabled }}
{{- $groups := list }}
{{- range $file := list "pmud-rules.yml" "pmud-alerts.yml" "pmud-fleet.yml" }}
{{- $text := $.Files.Get (print "conf/prometheus/" $file) | required (print $file " is missing from the chart") }}
{{- $groups = concat $groups (fromYaml $text).groups }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "pmud.metadata" (dict "context" . "labels" .Values.rules.labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
