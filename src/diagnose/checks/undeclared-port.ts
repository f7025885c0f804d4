import { type Check, declaredPorts } from '../check.ts';

export const undeclaredPort: Check = {
  code: 'undeclared-port',
  *find({ service, live }) {
    if (live.length === 0) return;
    for (const { targetPort, protocol } of service.ports) {
      if (typeof targetPort !== 'number') continue;
      if (
        live.some(({ pod }) => pod.ports.some((own) => own.port === targetPort && own.protocol === protocol))
      )
        continue;
      yield {
        severity: 'note',
        message: `No pod declares targetPort ${targetPort}/${protocol}. They declare: ${declaredPorts(live)}.`,
        fix: 'Nothing, if the process listens there: a port need not be declared. Otherwise correct the targetPort.',
      };
    }
  },
};
