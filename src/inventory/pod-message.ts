// The protobuf message of a pod for the read-only commands. It has all of a `PodDetail` except its references.
import {
  type Body,
  CONDITION,
  CONTAINER,
  CONTAINER_STATUS,
  INT_OR_STRING,
  OWNED_META,
  POD_SPEC,
  POD_STATUS,
} from '../cluster/messages.ts';
import { defineMessage, type Schema } from '../kube/wire/schema.ts';
import type {
  WireContainerStatusDetail,
  WireExit,
  WireProbedContainer,
  WireReportedPod,
} from './model/wire-details.ts';

const PROBE = {
  handler: [
    1,
    {
      httpGet: [2, { port: [2, INT_OR_STRING] }],
      tcpSocket: [3, { port: [1, INT_OR_STRING] }],
      grpc: [4, { port: [1, 'int32'] }],
    },
  ],
} as const;
const PROBED_CONTAINER: Schema<WireProbedContainer> = {
  ...CONTAINER,
  livenessProbe: [10, PROBE],
  readinessProbe: [11, PROBE],
};

const EXIT: Schema<WireExit> = { exitCode: [1, 'int32'], reason: [3, 'string'] };
const STATUS: Schema<WireContainerStatusDetail> = {
  ...CONTAINER_STATUS,
  state: [2, { waiting: [1, { reason: [1, 'string'], message: [2, 'string'] }], terminated: [3, EXIT] }],
  lastState: [3, { terminated: [3, EXIT] }],
};

export const REPORTED_POD = defineMessage<Body<WireReportedPod>>('Pod', {
  metadata: [1, OWNED_META],
  spec: [
    2,
    {
      ...POD_SPEC,
      dnsPolicy: [6, 'string'],
      containers: [2, PROBED_CONTAINER, 'repeated'],
      initContainers: [20, PROBED_CONTAINER, 'repeated'],
    },
  ],
  status: [
    3,
    {
      ...POD_STATUS,
      conditions: [2, { ...CONDITION, reason: [5, 'string'], message: [6, 'string'] }, 'repeated'],
      containerStatuses: [8, STATUS, 'repeated'],
      initContainerStatuses: [10, STATUS, 'repeated'],
    },
  ],
});
