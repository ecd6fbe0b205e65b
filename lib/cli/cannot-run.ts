/** A problem that the user can mend, shown as one line with exit code 2. */
export class CannotRun extends Error {}

/** Unlike an API server that is restarting, this does not pass. */
export class LoginRefused extends CannotRun {}
