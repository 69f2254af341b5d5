{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pmud.metadata" (dict "context" . "suffix" "-dashboard" "labels" .Values.dashboard.labels) | nindent 2 }}
data:
  {{- (.Files.Glob "conf/grafana/*.json").AsConfig | nindent 2 }}
{{- end }}
