# One pod gets all the traffic. The other stays Ready, and takes over when the first fails.
apiVersion: v1
kind: Service
metadata:
  name: ledger
  annotations:
    endpointer.dev/selector: app=ledger
    endpointer.dev/active: sticky
spec:
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
spec:
  replicas: 2
  selector:
    matchLabels: { app: ledger }
  template:
    metadata:
      labels: { app: ledger }
    spec:
      containers:
        - name: app
          image: nginx
          ports: [{ name: http, containerPort: 80 }]
