/** How a network link treats each packet, in each direction. */
export interface LinkModel {
  delayMs: number;
  /** The delay varies by up to this much either way, which also reorders packets. */
  jitterMs: number;
  /** Shares, from 0 to 1. */
  loss: number;
  duplication: number;
}

export const CLEAN_LINK: Readonly<LinkModel> = { delayMs: 0, jitterMs: 0, loss: 0, duplication: 0 };
export const BAD_LINK: Readonly<LinkModel> = { delayMs: 400, jitterMs: 100, loss: 0.08, duplication: 0 };

export function delayOf({ delayMs, jitterMs }: LinkModel, random: () => number): number {
  return Math.max(0, delayMs + jitterMs * (2 * random() - 1));
}

/** The delay of each copy of a packet that arrives. */
export function arrivals(link: LinkModel, random: () => number): number[] {
  if (random() < link.loss) return [];
  return random() < link.duplication ? [delayOf(link, random), delayOf(link, random)] : [delayOf(link, random)];
}
