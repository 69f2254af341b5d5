{{- define "pmud.name" -}}
{{- if contains "pmud" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-pmud{{ end }}
{{- end }}

{{- define "pmud.selector" -}}
app.kubernetes.io/name: pmud
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Labels and annotations are strings, also where --set made a number or a boolean of one. */}}
{{- define "pmud.strings" -}}
{{- range $key, $value := . }}
{{ $key }}: {{ $value | toString | quote }}
{{- end }}
{{- end }}

{{/* Takes the context, and optionally a suffix for the name and more labels. */}}
{{- define "pmud.metadata" -}}
name: {{ include "pmud.name" .context }}{{ .suffix }}
namespace: {{ .context.Release.Namespace | quote }}
labels:
  {{- include "pmud.selector" .context | nindent 2 }}
  app.kubernetes.io/version: {{ .context.Chart.AppVersion | quote }}
  {{- with .labels }}{{ include "pmud.strings" . | trim | nindent 2 }}{{ end }}
{{- end }}
