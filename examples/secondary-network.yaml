# Publishes the pods' addresses on a Multus network. It needs: --allow-network default/storage=10.10.0.0/16
apiVersion: v1
kind: Service
metadata:
  name: store
  annotations:
    endpointer.dev/selector: app=store
    endpointer.dev/network: default/storage
spec:
  clusterIP: None
  # Without a selector, a headless Service would default to RequireDualStack, even on an IPv4 cluster.
  ipFamilyPolicy: SingleStack
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
spec:
  replicas: 2
  selector:
    matchLabels: { app: store }
  template:
    metadata:
      labels: { app: store }
      annotations: { k8s.v1.cni.cncf.io/networks: default/storage }
    spec:
      containers:
        - name: app
          image: nginx
          ports: [{ name: http, containerPort: 80 }]
