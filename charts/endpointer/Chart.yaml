apiVersion: v2
name: endpointer
description: A Kubernetes Endpoints and EndpointSlice controller
type: application
version: 0.1.0
appVersion: 0.1.0
