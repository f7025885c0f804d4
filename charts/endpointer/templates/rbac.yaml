{{- define "endpointer.serviceRules" }}
- {apiGroups: [""], resources: [pods, services, endpoints], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
{{- if .Values.readLeases }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}
{{- end }}
{{- if not .Values.dryRun }}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- if has "endpoints" .Values.maintain }}
- {apiGroups: [""], resources: [endpoints], verbs: [create, update, delete]}
{{- else }}
# For the one that stock leaves behind when a Service opts in.
- {apiGroups: [""], resources: [endpoints], verbs: [delete]}
{{- end }}
{{- if has "endpointslices" .Values.maintain }}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [create, update, delete]}
# For blockOwnerDeletion on the slices.
- {apiGroups: [""], resources: [services/finalizers], verbs: [update]}
{{- else }}
# For those that stock leaves behind when a Service opts in.
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [update]}
{{- end }}
{{- end }}
{{- end }}

{{- define "endpointer.nodeRules" }}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
{{- end }}

{{- define "endpointer.secretRules" }}
- {apiGroups: [""], resources: [secrets], resourceNames: {{ toJson . }}, verbs: [get]}
{{- end }}

{{- define "endpointer.electionRules" }}
{{- if not .Values.dryRun }}
# RBAC cannot limit a create to a name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
# A standby watches the leader's pod, to take over as soon as its container has ended.
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
{{- end }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "endpointer.name" . | quote }}]
  verbs: [get, list, watch, update]
{{- end }}

{{- /* A Role and its binding; without a namespace, a ClusterRole. The rules get the names if there are any, or else the root. */}}
{{- define "endpointer.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $name := printf "%s-%s" (include "endpointer.globalName" .root) .rules | lower | trimSuffix "rules" }}
{{- range $suffix := list "" "Binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ $suffix }}
metadata:
  name: {{ $name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "endpointer.labels" $.root | nindent 4 }}
{{- if $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - kind: ServiceAccount
    {{- include "endpointer.subject" $.root | nindent 4 }}
{{- else }}
rules:
{{- include (printf "endpointer.%s" $.rules) ($.names | default $.root) }}
{{- end }}
{{- end }}
{{- end }}

{{- if include "endpointer.isEnabled" . }}
{{- $account := .Values.serviceAccount | default dict }}
{{- if ne (toString $account.create) "false" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "endpointer.subject" . | nindent 2 }}
  labels:
    {{- include "endpointer.labels" . | nindent 4 }}
  {{- with $account.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- else if not $account.name }}
{{- fail "serviceAccount.create=false needs serviceAccount.name. Otherwise the rights would go to an account that does not exist." }}
{{- end }}
{{- range .Values.namespaces | default (list "") }}
{{- include "endpointer.grant" (dict "root" $ "namespace" . "rules" "serviceRules") }}
{{- end }}
{{- if .Values.watchNodes }}
{{- include "endpointer.grant" (dict "root" . "namespace" "" "rules" "nodeRules") }}
{{- end }}
{{- /* A dry run asks no backend, and so reads no Secret. */}}
{{- if not .Values.dryRun }}
{{- $secrets := dict }}
{{- range .Values.allowSecrets }}
{{- $_ := set $secrets (dir .) (append (get $secrets (dir .) | default list) (base .)) }}
{{- end }}
{{- range $namespace, $names := $secrets }}
{{- include "endpointer.grant" (dict "root" $ "namespace" $namespace "rules" "secretRules" "names" $names) }}
{{- end }}
{{- end }}
{{- /* In an upgrade to a dry run, the leader that is being replaced still has to release the Lease. */}}
{{- if or (not .Values.dryRun) .Release.IsUpgrade }}
{{- include "endpointer.grant" (dict "root" . "namespace" .Release.Namespace "rules" "electionRules") }}
{{- end }}
{{- end }}
