export const START = 'v1.28.15+rke2r1';

/** Seven minors from there, through the stop etcd-3.5.26. */
export const LONG_ROUTE = [
  'v1.29.15+rke2r1',
  'v1.30.14+rke2r2',
  'v1.31.14+rke2r1',
  'v1.32.13+rke2r1',
  'v1.33.10+rke2r3',
  'v1.34.10+rke2r1',
  'v1.35.7+rke2r1',
];

export const minorOf = (version: string) => Number(version.split('.')[1]);

/** The props for the route's first so many steps. */
export const routeOf = (steps: number) => ({
  via: LONG_ROUTE.slice(0, steps - 1),
  version: LONG_ROUTE[steps - 1],
});
