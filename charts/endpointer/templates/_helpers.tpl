{{/* `helm upgrade --reuse-values` brings no new defaults, so a value that a release lacked may be absent. */}}

{{- define "endpointer.isEnabled" -}}
{{- if ne (toString .Values.enabled) "false" }}true{{ end -}}
{{- end }}

{{- define "endpointer.name" -}}
{{- $app := .Values.nameOverride | default "endpointer" -}}
{{- $name := contains $app .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $app) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "endpointer.serviceAccountName" -}}
{{- dig "serviceAccount" "name" "" .Values.AsMap | default (include "endpointer.name" .) -}}
{{- end }}

{{- define "endpointer.subject" -}}
name: {{ include "endpointer.serviceAccountName" . | quote }}
namespace: {{ quote .Release.Namespace }}
{{- end }}

{{/* Takes a list of two maps, and lays the second over the first. Null removes a field. So does "", as Helm 4 loses
the nulls of a parent chart's values. */}}
{{- define "endpointer.overlay" -}}
{{- $result := first . }}
{{- range $field, $value := last . }}
{{- $_ := set $result $field $value }}
{{- if or (kindIs "invalid" $value) (eq (toString $value) "") }}{{ $_ = unset $result $field }}{{ end }}
{{- end }}
{{- toYaml $result }}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name could meet. */}}
{{- define "endpointer.globalName" -}}
{{ include "endpointer.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "endpointer.selectorLabels" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default "endpointer" | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "endpointer.labels" -}}
{{ include "endpointer.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "endpointer.metadata" -}}
name: {{ include "endpointer.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "endpointer.labels" . | nindent 2 }}
{{- end }}

{{- define "endpointer.monitoringMetadata" -}}
{{ include "endpointer.metadata" . }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Not empty when the cluster's Services depend on this release. */}}
{{- define "endpointer.replacesStock" -}}
{{- if and (eq .Values.scope "all") (not .Values.dryRun) }}true{{ end -}}
{{- end }}
