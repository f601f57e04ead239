type Closer = () => unknown;

/** What has been started, to be stopped in the opposite order. */
export class Stack {
  private readonly closers: Closer[] = [];

  defer(closer: Closer): void {
    this.closers.push(closer);
  }

  /** Runs `start`, and undoes what it had started if it throws. */
  static async build<Parts>(start: (stack: Stack) => Promise<Parts>): Promise<Parts & { close(): Promise<void> }> {
    const stack = new Stack();
    const close = async (): Promise<void> => {
      while (stack.closers.length > 0) await stack.closers.pop()?.();
    };
    try {
      return { ...(await start(stack)), close };
    } catch (error) {
      await close();
      throw error;
    }
  }
}
