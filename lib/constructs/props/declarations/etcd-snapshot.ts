import { wholeNumber } from '../combinators';
import { optional, options } from '../declare';

export const etcdSnapshot = options('EtcdSnapshotOptions', {
  retention: optional(wholeNumber('use a whole number from 1'), {
    summary: 'How many of our snapshots a server keeps.',
    default: 5,
  }),
});
