apiVersion: v2
name: endpointer
description: A Kubernetes Endpoints and EndpointSlice controller
type: application
version: 0.2.0
appVersion: 0.2.0
