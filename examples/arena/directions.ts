// Directions are sixty-fourths of a turn, from +x towards +y. A table keeps every engine's answer the same.

export const TURN = 64;
/** The length of a direction's vector. */
export const UNIT = 1024;

const QUARTER_SINES = [0, 100, 200, 297, 392, 483, 569, 650, 724, 792, 851, 903, 946, 980, 1004, 1019, 1024];

export function sine(direction: number): number {
  const inHalf = direction & 31;
  const size = QUARTER_SINES[inHalf <= 16 ? inHalf : 32 - inHalf]!;
  return direction & 32 ? 0 - size : size;
}

export const cosine = (direction: number): number => sine(direction + 16);

/** The direction that points most nearly along a vector. */
export function directionOf(dx: number, dy: number): number {
  const along = (direction: number): number => dx * cosine(direction) + dy * sine(direction);
  let best = 0;
  for (let direction = 1; direction < TURN; direction++) if (along(direction) > along(best)) best = direction;
  return best;
}
