{{- if include "endpointer.isEnabled" . }}
{{- $replacesStock := include "endpointer.replacesStock" . }}
{{- if and $replacesStock (not .Values.stockControllersAreOff) }}
{{- fail "scope=all replaces the endpoints and endpointslice controllers of kube-controller-manager. Turn them off, then set stockControllersAreOff=true. To only compare, set dryRun=true." }}
{{- end }}
{{- if and .Values.allowNodes (not .Values.watchNodes) }}
{{- fail "allowNodes needs watchNodes=true." }}
{{- end }}
{{- $hostNetwork := or (eq (toString .Values.hostNetwork) "true") (and $replacesStock (eq (toString .Values.hostNetwork) "auto")) }}
{{- /* Cluster DNS is behind a Service. So in stock's place, only the Node's resolver can be relied on to find the API server. */}}
{{- $usesNodeResolver := and $replacesStock .Values.apiServer.host (not (regexMatch "^[0-9.]+$|:" .Values.apiServer.host)) }}
{{- $dnsServer := .Values.dnsServer }}
{{- if and $usesNodeResolver .Values.allowAddresses (not $dnsServer) (not (contains "--dns-server" (join " " .Values.extraArgs))) }}
{{- $clusterDNS := (lookup "v1" "Service" "kube-system" "kube-dns").spec | default dict }}
{{- if not $clusterDNS.clusterIP }}
{{- fail "apiServer.host is a name, so the pod uses its Node's resolver, which does not know the cluster's names. Set dnsServer to the IP and port of cluster DNS, such as 10.96.0.10:53, or set apiServer.host to an IP." }}
{{- end }}
{{- $dnsServer = printf (ternary "[%s]:53" "%s:53" (contains ":" $clusterDNS.clusterIP)) $clusterDNS.clusterIP }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "endpointer.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    type: RollingUpdate
    # On the host network, an extra pod would wait for a port that an old one holds.
    rollingUpdate:
      maxSurge: {{ if $hostNetwork }}0{{ else }}1{{ end }}
      maxUnavailable: {{ if $hostNetwork }}1{{ else }}0{{ end }}
  selector:
    matchLabels:
      {{- include "endpointer.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- toYaml (merge (include "endpointer.labels" . | fromYaml) .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "endpointer.podFields" . | nindent 6 }}
      {{- if $hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- if $usesNodeResolver }}
      dnsPolicy: Default
      {{- else if $hostNetwork }}
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.priorityClassName | default (and $replacesStock "system-cluster-critical") }}
      priorityClassName: {{ . }}
      {{- end }}
      containers:
        - name: endpointer
          {{- include "endpointer.containerFields" . | nindent 10 }}
          args:
            - run
            - --scope={{ .Values.scope }}
            - --resources={{ join "," .Values.maintain }}
            - --listen=:{{ .Values.port }}
            - --log-level={{ .Values.logLevel }}
            {{- if .Values.dryRun }}
            - --dry-run
            - --output=json
            {{- else }}
            - --leader-elect-namespace={{ .Release.Namespace }}
            - --leader-elect-resource-name={{ include "endpointer.name" . }}
            - --termination-log=/dev/termination-log
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if not .Values.watchNodes }}
            - --no-nodes
            {{- end }}
            {{- range .Values.allowNetworks }}
            - {{ printf "--allow-network=%s" . | quote }}
            {{- end }}
            {{- range .Values.allowNodes }}
            - {{ printf "--allow-nodes=%s" . | quote }}
            {{- end }}
            {{- range .Values.allowAddresses }}
            - {{ printf "--allow-addresses=%s" . | quote }}
            {{- end }}
            {{- range .Values.allowSecrets }}
            - {{ printf "--allow-secret=%s" . | quote }}
            {{- end }}
            {{- with $dnsServer }}
            - {{ printf "--dns-server=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: http
              containerPort: {{ .Values.port }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 3
            timeoutSeconds: 3
      topologySpreadConstraints:
        {{- $ours := dict "labelSelector" (dict "matchLabels" (include "endpointer.selectorLabels" . | fromYaml)) }}
        {{- $overNodes := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" }}
        {{- range .Values.topologySpreadConstraints | default (list $overNodes) }}
        - {{ include "endpointer.overlay" (list (deepCopy $ours) .) | nindent 10 | trim }}
        {{- end }}
      {{- if or $replacesStock .Values.tolerations }}
      tolerations:
        {{- if $replacesStock }}
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        # A Node stays not-ready until its network plugin runs, and that may wait for a Service.
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
        {{- end }}
        {{- with .Values.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
