# Patroni on three VMs. Install the chart with allowAddresses={default=192.168.5.0/24}.
# Patroni answers these questions without a login. For members in pods, use selector and pod-probe.
apiVersion: v1
kind: Service
metadata:
  name: orders
  annotations:
    endpointer.dev/addresses: 192.168.5.21, 192.168.5.22, 192.168.5.23
    endpointer.dev/active: http:8008/primary
spec:
  ports: [{ name: postgres, port: 5432 }]
---
# The replicas that are less than 16 MB behind.
apiVersion: v1
kind: Service
metadata:
  name: orders-reads
  annotations:
    endpointer.dev/addresses: 192.168.5.21, 192.168.5.22, 192.168.5.23
    endpointer.dev/standbys-of: orders
    endpointer.dev/probe: http:8008/replica?lag=16MB
    endpointer.dev/probe-options: period=1s
spec:
  ports: [{ name: postgres, port: 5432 }]
