apiVersion: v1
kind: Service
metadata:
  name: cache
  annotations:
    endpointer.dev/selector: app=redis
    endpointer.dev/active: sentinel:26379/main
spec:
  ports: [{ name: redis, port: 6379 }]
