{{- /* A regular expression for the word, with one or two neighbouring characters replaced by up to two others. */}}
{{- define "endpointer.nearMisses" }}
{{- $forms := list }}
{{- range $at := until (len .) }}
{{- range $width := list 1 2 }}
{{- $end := int (min (add $at $width) (len $)) }}
{{- $forms = append $forms (printf "%s[^/.]{0,2}%s" (substr 0 $at $) (substr $end (len $) $)) }}
{{- end }}
{{- end }}
{{- printf "(%s)" (uniq $forms | join "|") }}
{{- end }}

{{- define "endpointer.policyMetadata" -}}
name: {{ include "endpointer.globalName" . }}
labels:
  {{- include "endpointer.labels" . | nindent 2 }}
{{- end }}

{{- define "endpointer.policyScope" -}}
# A fault in a policy must not stop the cluster's Services from being written.
failurePolicy: Ignore
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [services]}
  {{- with .Values.namespaces }}
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
  {{- end }}
matchConditions:
  - name: annotated
    expression: has(object.metadata.annotations)
{{- end }}

{{- define "endpointer.policyVariables" -}}
- name: annotations
  expression: object.metadata.annotations
- name: before
  expression: "oldObject != null && has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
- name: hasSelector
  expression: has(object.spec.selector) && size(object.spec.selector) > 0
# These annotations take something away from what spec.selector would publish.
- name: withholding
  expression: >-
    ['selector', 'network', 'ready-containers', 'standbys-of', 'pod-probe', 'active', 'fail-open']
    .map(name, 'endpointer.dev/' + name)
    .filter(key, key in variables.annotations && object.spec.type != 'ExternalName')
    .filter(key, key != 'endpointer.dev/fail-open' || variables.annotations[key].trim() != 'false')
{{- end }}

{{- if include "endpointer.validatesServices" . }}
{{- $typed := list "selector" "nodes" "addresses" "services" "network" "ready-containers" "standbys-of" "probe" "pod-probe" "probe-options" "active" "fail-open" "fallback" "share-with" "ignore" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "endpointer.policyMetadata" . | nindent 2 }}
spec:
  {{- include "endpointer.policyScope" . | nindent 2 }}
  variables:
    {{- include "endpointer.policyVariables" . | nindent 4 }}
    - name: names
      expression: {{ toJson $typed | squote }}
    # Each pattern fits only keys that the controller takes for a misspelling too.
    - name: patterns
      expression: >-
        {
        {{- range $typed }}
        '{{ . }}': '[/.]{{ include "endpointer.nearMisses" . }}$',
        {{- end }}
        }
    - name: misspelt
      expression: >-
        variables.annotations
        .filter(key, !(key in variables.before) && key != 'endpointer.dev/spec-selector')
        .filter(key, key.lowerAscii().matches('^(endpointer.*|{{ include "endpointer.nearMisses" "endpointer" }}[.]dev)[/.][^/.]*$'))
        .filter(key, !variables.names.exists(name, key == 'endpointer.dev/' + name))
        .map(key, [key] + variables.names.filter(name, key.lowerAscii().endsWith('/' + name))
        + variables.names.filter(name, key.lowerAscii().matches(variables.patterns[name])))
        .filter(guess, size(guess) > 1)
    - name: silenced
      expression: >-
        variables.withholding.filter(key, variables.hasSelector && !(key in variables.before
        && variables.before[key] == variables.annotations[key] && has(oldObject.spec.selector)))
  validations:
    - expression: size(variables.misspelt) == 0
      messageExpression: >-
        variables.misspelt[0][0] + ' is not an annotation of endpointer. Did you mean endpointer.dev/'
        + variables.misspelt[0][1] + '?'
    - expression: size(variables.silenced) == 0
      messageExpression: >-
        variables.silenced.join(' and ') + ' would have no effect beside spec.selector, so every ready pod would get traffic.'
        + ' Use endpointer.dev/selector in place of spec.selector, or put the rule on a second Service that has no selector'
        + ' and endpointer.dev/services: ' + object.metadata.name + '. To give this Service back to stock, remove the annotation too.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "endpointer.policyMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "endpointer.globalName" . }}
  validationActions: [Deny]
{{- end }}

{{- with $version := include "endpointer.mutatingPolicyVersion" . }}
{{- $maxKeys := 64 }}
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "endpointer.policyMetadata" $ | nindent 2 }}
spec:
  {{- include "endpointer.policyScope" $ | nindent 2 }}
  reinvocationPolicy: IfNeeded
  variables:
    {{- include "endpointer.policyVariables" $ | nindent 4 }}
    - name: moved
      expression: "variables.annotations[?'endpointer.dev/spec-selector'].orValue('')"
    # CEL walks a map in random order and cannot sort, so each key is placed by counting those that come before it.
    - name: placed
      expression: >-
        object.spec.selector.map(key, [
        string(size(object.spec.selector.filter(other, other < key))), key + '=' + string(object.spec.selector[key])])
    - name: moves
      expression: size(variables.withholding) > 0 && variables.hasSelector && size(object.spec.selector) <= {{ $maxKeys }}
    - name: ends
      expression: size(variables.withholding) == 0 && variables.moved.matches('^[^=,! ]+=[^=, ]*(,[^=,! ]+=[^=, ]*)*$')
    # A request that swaps the rule for another source has dropped the selector on purpose.
    - name: restores
      expression: >-
        variables.ends && !variables.hasSelector && object.spec.type != 'ExternalName'
        && !['nodes', 'addresses', 'services'].map(name, 'endpointer.dev/' + name)
        .exists(key, oldObject != null && key in variables.annotations && !(key in variables.before))
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        # Without a selector, the API server would give a new headless Service both IP families.
        expression: >-
          (variables.moves ? [
          JSONPatch{op: 'add', path: '/metadata/annotations/endpointer.dev~1spec-selector', value:
          {{ until $maxKeys | toJson }}
          .map(place, variables.placed.filter(pair, pair[0] == string(place)))
          .filter(found, size(found) > 0).map(found, found[0][1]).join(',')},
          JSONPatch{op: 'remove', path: '/spec/selector'}] : [])
          + (variables.moves && oldObject == null && object.spec.?clusterIP.orValue('') == 'None'
          && !has(object.spec.ipFamilyPolicy) && size(object.spec.?ipFamilies.orValue([])) < 2
          ? [JSONPatch{op: 'add', path: '/spec/ipFamilyPolicy', value: 'SingleStack'}] : [])
          + (variables.ends ? [JSONPatch{op: 'remove', path: '/metadata/annotations/endpointer.dev~1spec-selector'}] : [])
          + (variables.restores ? [JSONPatch{op: 'add', path: '/spec/selector', value: {}}]
          + variables.moved.split(',').map(pair, JSONPatch{op: 'add',
          path: '/spec/selector/' + jsonpatch.escapeKey(pair.split('=')[0]), value: pair.split('=')[1]}) : [])
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "endpointer.policyMetadata" $ | nindent 2 }}
spec:
  policyName: {{ include "endpointer.globalName" $ }}
{{- end }}
