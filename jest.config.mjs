const project = (displayName, folder) => ({
  displayName,
  testMatch: [`<rootDir>/test/${folder}/**/*.test.ts`],
  modulePathIgnorePatterns: ['<rootDir>/.cache', '<rootDir>/dist', '<rootDir>/build/jsii'],
  transform: { '\\.[jt]s$': '<rootDir>/test/support/transform.mjs' },
  transformIgnorePatterns: ['<rootDir>/build/'],
});

export default {
  testTimeout: 300_000,
  projects: [
    project('unit', 'unit'),
    project('package', 'package'),
    project('languages', 'languages'),
    project('cluster', 'cluster/direct'),
    project('suc', 'cluster/suc'),
    project('faults', 'cluster/faults'),
    project('prometheus', 'cluster/prometheus'),
    project('gitops', 'cluster/gitops'),
    project('rke2', 'rke2'),
  ],
};
