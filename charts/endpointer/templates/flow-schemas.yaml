{{- define "endpointer.flowSchema" }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ include "endpointer.globalName" .root }}-{{ .level }}
  labels:
    {{- include "endpointer.labels" .root | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: {{ .level }}}
  matchingPrecedence: {{ .precedence }}
  distinguisherMethod: {type: {{ .flows }}}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            {{- include "endpointer.subject" .root | nindent 12 }}
{{- end }}

{{- $wanted := dig "flowSchemas" "auto" .Values.AsMap | toString }}
{{- $hasOnlyRoles := and .Values.namespaces (not .Values.watchNodes) }}
{{- $byDefault := and (include "endpointer.replacesStock" .) (not $hasOnlyRoles) }}
{{- if and (include "endpointer.isEnabled" .) (or (eq $wanted "true") (and (eq $wanted "auto") $byDefault)) }}
{{- /* The levels, precedences and flows are those of the built-in schemas for kube-controller-manager. */}}
{{- include "endpointer.flowSchema" (dict "root" . "level" "leader-election" "precedence" 200 "flows" "ByUser") }}
      resourceRules:
        - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: [{{ quote .Release.Namespace }}]}
{{- include "endpointer.flowSchema" (dict "root" . "level" "workload-high" "precedence" 800 "flows" "ByNamespace") }}
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
{{- end }}
