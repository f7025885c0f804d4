# Install the chart with allowAddresses={default=192.168.5.0/24}.
# A managed database, by its DNS name.
apiVersion: v1
kind: Service
metadata:
  name: orders-db
  annotations:
    endpointer.dev/addresses: orders.db.example.com
spec:
  ports: [{ name: postgres, port: 5432 }]
---
# Two VMs, of which one gets the traffic: the first, until it fails its probe.
apiVersion: v1
kind: Service
metadata:
  name: billing
  annotations:
    endpointer.dev/addresses: 192.168.5.10, 192.168.5.11
    endpointer.dev/probe: http:8080/healthz
    endpointer.dev/active: sticky
spec:
  ports: [{ name: http, port: 80, targetPort: 8080 }]
