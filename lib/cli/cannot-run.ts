/** A problem that the user can mend, shown as one line with exit code 2. */
export class CannotRun extends Error {}
