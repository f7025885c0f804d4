# db-writes reaches the pinned pod, and db-reads all the others. To switch over, change the pin.
apiVersion: v1
kind: Service
metadata:
  name: db-writes
  annotations:
    endpointer.dev/selector: app=db
    endpointer.dev/active: pod/db-0
spec:
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: v1
kind: Service
metadata:
  name: db-reads
  annotations:
    endpointer.dev/selector: app=db
    endpointer.dev/standbys-of: db-writes
spec:
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 3
  selector:
    matchLabels: { app: db }
  template:
    metadata:
      labels: { app: db }
    spec:
      containers:
        - name: app
          image: nginx
          ports: [{ name: http, containerPort: 80 }]
