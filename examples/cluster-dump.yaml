# A made-up excerpt of `kubectl get svc,pods,rs,nodes -A -o yaml`, for trying whois, pods and node.
apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: Node, metadata: { name: node-a } }
  - { apiVersion: v1, kind: Node, metadata: { name: node-b } }
  - apiVersion: v1
    kind: Service
    metadata: { name: web, namespace: shop }
    spec: { clusterIP: 10.96.0.20, selector: { app: web }, ports: [{ port: 80 }] }
  - apiVersion: v1
    kind: Service
    metadata: { name: db, namespace: shop }
    spec: { clusterIP: 10.96.0.21, selector: { app: db }, ports: [{ port: 5432 }] }
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: web-5c7
      namespace: shop
      uid: rs-1
      ownerReferences: [{ kind: Deployment, name: web, uid: deploy-1, controller: true }]
  - apiVersion: v1
    kind: Pod
    metadata: &web
      name: web-5c7-k2x
      namespace: shop
      labels: { app: web }
      ownerReferences: [{ kind: ReplicaSet, name: web-5c7, uid: rs-1, controller: true }]
    spec:
      nodeName: node-a
      volumes: [{ name: config, configMap: { name: web } }]
    status: &running { phase: Running, podIP: 10.1.0.7, conditions: [{ type: Ready, status: 'True' }] }
  - apiVersion: v1
    kind: Pod
    metadata: { <<: *web, name: web-5c7-p9q }
    spec: { nodeName: node-b }
    status: { <<: *running, podIP: 10.1.1.4 }
  - apiVersion: v1
    kind: Pod
    metadata:
      name: db-0
      namespace: shop
      labels: { app: db }
      ownerReferences: [{ kind: StatefulSet, name: db, uid: sts-1, controller: true }]
    spec:
      nodeName: node-a
      containers: [{ name: db, envFrom: [{ secretRef: { name: db-password } }] }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: data-db-0 } }]
    status: { <<: *running, podIP: 10.1.0.8 }
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: { name: data-db-0, namespace: shop }
    spec: { volumeName: disk-12 }
  - apiVersion: v1
    kind: Pod
    metadata: { name: backup, namespace: ops }
    spec: { nodeName: node-a }
    status: { phase: Succeeded, podIP: 10.1.0.7 }
