/** The first SIGINT or SIGTERM stops the services in order and exits; a second one exits at once. */
export function closeOnSignal(close: () => Promise<void>): void {
  let closing = false;
  const stop = (): void => {
    if (closing) process.exit(1);
    closing = true;
    void close().then(() => process.exit());
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
}
