apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pmud.metadata" (dict "context" .) | nindent 2 }}
data:
  pmud.conf: |
    [cgroups]
    root  = /host/sys/fs/cgroup
    {{- if .Values.cgroupSeries }}
    match = services, containers
    {{- end }}
    {{- if .Values.tokenSecret }}
    [http]
    bearer_token_file = /etc/pmud/token
    {{- end }}
  own.conf: {{ .Values.config | quote }}
  {{- range $name, $text := .Values.eventTables }}
  table-{{ $name }}: {{ $text | quote }}
  {{- end }}
