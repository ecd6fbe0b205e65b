const project = (displayName, folder) => ({
  displayName,
  testMatch: [`<rootDir>/test/${folder}/**/*.test.ts`],
  modulePathIgnorePatterns: ['<rootDir>/.cache', '<rootDir>/dist'],
  transform: { '\\.ts$': ['ts-jest', { diagnostics: false }] },
});

export default {
  testTimeout: 300_000,
  projects: [
    project('unit', 'unit'),
    project('package', 'package'),
    project('cluster', 'cluster/direct'),
    project('suc', 'cluster/suc'),
    project('faults', 'cluster/faults'),
    project('prometheus', 'cluster/prometheus'),
    project('gitops', 'cluster/gitops'),
    project('rke2', 'rke2'),
  ],
};
