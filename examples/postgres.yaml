# PostgreSQL in pods that have the label app=ledger, over TLS. Install the chart with allowSecrets={default/ledger-probe}.
#   CREATE ROLE endpointer LOGIN PASSWORD 'PASSWORD';
#   In pg_hba.conf: hostssl postgres endpointer all scram-sha-256
#   kubectl create secret generic ledger-probe --from-literal=password=PASSWORD --from-file=ca.crt
apiVersion: v1
kind: Service
metadata:
  name: ledger
  annotations:
    endpointer.dev/selector: app=ledger
    endpointer.dev/active: postgres:5432
    endpointer.dev/probe-options: user=endpointer, password=ledger-probe/password, ca=ledger-probe/ca.crt, host=ledger.default.svc
spec:
  ports: [{ name: postgres, port: 5432 }]
---
apiVersion: v1
kind: Service
metadata:
  name: ledger-reads
  annotations:
    endpointer.dev/selector: app=ledger
    endpointer.dev/standbys-of: ledger
spec:
  ports: [{ name: postgres, port: 5432 }]
