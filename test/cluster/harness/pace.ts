/**
 * What follows a restart on real RKE2, in proportion. There the kubelet is away for about 20 s; each
 * comment has the real figure. The first four count from the moment that the new version shows.
 */
export function paceOf(restartMs: number) {
  // A test that wants a long restart does not want the rest to grow with it.
  const beat = Math.min(restartMs, 2000);
  return {
    restartMs,
    /** 1 to 2 s. */
    apiServerGoesMs: 0.1 * beat,
    /** 2 to 23 s. */
    blipBeginsMs: 0.5 * beat,
    /** Up to a minute. */
    kubeProxyReplacedMs: beat,
    /** 42 to 67 s, for the controller manager too. */
    schedulerReplacedMs: 2.5 * beat,
    /** 3 to 20 s. */
    apiServerAwayMs: 0.5 * beat,
    /** Up to 10 s. */
    blipLastsMs: 0.5 * beat,
    /** Some seconds, first Pending and then absent. */
    mirrorPodGapMs: 0.2 * beat,
    /** 10 s. */
    jobBackoffMs: 0.5 * beat,
  };
}

export type Pace = ReturnType<typeof paceOf>;
