# Redis or Valkey, in pods that have the label app=cache. Install the chart with allowSecrets={default/cache-probe}.
#   ACL SETUSER endpointer on >PASSWORD +role
#   kubectl create secret generic cache-probe --from-literal=password=PASSWORD
apiVersion: v1
kind: Service
metadata:
  name: cache
  annotations:
    endpointer.dev/selector: app=cache
    endpointer.dev/active: redis:6379
    endpointer.dev/probe-options: user=endpointer, password=cache-probe/password
spec:
  ports: [{ name: redis, port: 6379 }]
---
apiVersion: v1
kind: Service
metadata:
  name: cache-reads
  annotations:
    endpointer.dev/selector: app=cache
    endpointer.dev/standbys-of: cache
spec:
  ports: [{ name: redis, port: 6379 }]
