/** A mistake in how Tickmesh was started. The command line prints its message alone, as one line. */
export class StartError extends Error {}

export function withoutCredentials(url: string): string {
  return url.replace(/^([\w+]+:\/\/)?.*@/, "$1").replace(/\?.*/, "");
}

const BIND_FAULTS: Record<string, string> = {
  EADDRINUSE: "the port is in use",
  EACCES: "this user may not bind that port",
  EADDRNOTAVAIL: "this machine has no such address",
};

export function bindError(what: string, where: string, code: string | undefined, detail = code): StartError {
  return new StartError(`Cannot listen for ${what} on ${where}: ${BIND_FAULTS[code ?? ""] ?? detail}`);
}
