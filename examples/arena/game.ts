// Two teams of fighters shoot at each other until one has enough kills or time runs out. All of it is in integers.
//
//   held      one byte: 0 to stand, or 1 + a direction to walk
//   command   two bytes: a skill, and the direction to aim it
import { defineGame, type Frame, type SeatInput } from "tickmesh/sim";
import { cosine, sine, TURN, UNIT } from "./directions.ts";

export const WIDTH = 24_000;
export const HEIGHT = 14_000;
export const RADIUS = 400;
export const FULL_HEALTH = 100;
export const SHOT_SPEED = 11_000;
const WALK_SPEED = 3600;
const DASH_LENGTH = 3000;
const SHOT_MS = 1000;
const RESPAWN_MS = 3000;

export const Skill = { bolt: 0, fan: 1, dash: 2 } as const;
const SKILLS = [
  { cooldownMs: 600, damage: 20, spread: [0] },
  { cooldownMs: 4000, damage: 15, spread: [-4, -2, 0, 2, 4] },
  { cooldownMs: 3000, damage: 0, spread: [] },
];

export interface Fighter {
  team: number;
  x: number;
  y: number;
  health: number;
  /** Frames until each skill is ready. */
  cooldowns: number[];
  respawnIn: number;
  kills: number;
}

export interface Shot {
  id: number;
  owner: number;
  x: number;
  y: number;
  direction: number;
  damage: number;
  framesLeft: number;
}

export interface Arena {
  hz: number;
  framesLeft: number;
  killsToWin: number;
  random: number;
  nextShotId: number;
  scores: number[];
  fighters: Fighter[];
  shots: Shot[];
}

export interface ArenaEffect {
  type: "cast" | "hit" | "kill";
  seat: number;
  x: number;
  y: number;
}

export interface ArenaView {
  scores: number[];
  fighters: Pick<Fighter, "team" | "x" | "y" | "health">[];
  shots: Pick<Shot, "id" | "owner" | "x" | "y">[];
}

const framesIn = (arena: Arena, durationMs: number): number => Math.ceil((durationMs * arena.hz) / 1000);
const clamp = (value: number, size: number): number => Math.min(size - RADIUS, Math.max(RADIUS, value));
const setting = (value: unknown, otherwise: number): number =>
  Number.isInteger(value) ? (value as number) : otherwise;

function randomBelow(arena: Arena, bound: number): number {
  arena.random = (Math.imul(arena.random, 1664525) + 1013904223) >>> 0;
  return (arena.random >>> 8) % bound;
}

function spawn(arena: Arena, fighter: Fighter): void {
  fighter.x = fighter.team % 2 === 0 ? 2000 : WIDTH - 2000;
  fighter.y = 2000 + randomBelow(arena, HEIGHT - 4000);
  fighter.health = FULL_HEALTH;
}

function advance(point: { x: number; y: number }, direction: number, distance: number): void {
  point.x += ((cosine(direction) * distance) / UNIT) | 0;
  point.y += ((sine(direction) * distance) / UNIT) | 0;
}

function move(fighter: Fighter, direction: number, distance: number): void {
  advance(fighter, direction, distance);
  fighter.x = clamp(fighter.x, WIDTH);
  fighter.y = clamp(fighter.y, HEIGHT);
}

function act(arena: Arena, seat: number, { held, commands }: SeatInput, frame: Frame<ArenaEffect>): void {
  const fighter = arena.fighters[seat]!;
  fighter.cooldowns = fighter.cooldowns.map((frames) => Math.max(0, frames - 1));
  if (fighter.health === 0) {
    if (--fighter.respawnIn === 0) spawn(arena, fighter);
    return;
  }
  if (held[0]) move(fighter, held[0] - 1, (WALK_SPEED / arena.hz) | 0);
  // Commands come from other people's devices, so one that makes no sense is passed over.
  for (const [index = -1, aim = 0] of commands) {
    const skill = SKILLS[index];
    if (!skill || fighter.cooldowns[index] !== 0) continue;
    fighter.cooldowns[index] = framesIn(arena, skill.cooldownMs);
    if (index === Skill.dash) move(fighter, aim, DASH_LENGTH);
    const { x, y } = fighter;
    for (const offset of skill.spread) {
      const [direction, framesLeft] = [(aim + offset) & (TURN - 1), framesIn(arena, SHOT_MS)];
      arena.shots.push({ id: arena.nextShotId++, owner: seat, x, y, direction, damage: skill.damage, framesLeft });
    }
    frame.emit({ type: "cast", seat, x, y });
  }
}

/** Returns whether the shot flies on. It moves in steps no longer than a fighter's radius, so it cannot pass through one. */
function fly(arena: Arena, shot: Shot, frame: Frame<ArenaEffect>): boolean {
  const shooter = arena.fighters[shot.owner]!;
  for (let left = (SHOT_SPEED / arena.hz) | 0; left > 0; left -= RADIUS) {
    advance(shot, shot.direction, Math.min(left, RADIUS));
    const seat = arena.fighters.findIndex(({ team, health, x, y }) => {
      const [dx, dy] = [x - shot.x, y - shot.y];
      return team !== shooter.team && health > 0 && dx * dx + dy * dy <= RADIUS * RADIUS;
    });
    const target = arena.fighters[seat];
    if (!target) continue;
    target.health = Math.max(0, target.health - shot.damage);
    frame.emit({ type: target.health > 0 ? "hit" : "kill", seat, x: target.x, y: target.y });
    if (target.health === 0) {
      target.respawnIn = framesIn(arena, RESPAWN_MS);
      shooter.kills++;
      arena.scores[shooter.team]!++;
    }
    return false;
  }
  return --shot.framesLeft > 0;
}

export default defineGame<Arena, ArenaView, ArenaEffect>({
  build: "arena-1",
  heldBytes: 1,

  init({ seed, seats, settings, hz }) {
    const arena: Arena = {
      hz,
      framesLeft: setting(settings.seconds, 180) * hz,
      killsToWin: setting(settings.killsToWin, 30),
      random: seed,
      nextShotId: 0,
      scores: Array.from({ length: Math.max(...seats.map(({ team }) => team)) + 1 }, () => 0),
      fighters: seats.map(({ team }) => ({
        team,
        x: 0,
        y: 0,
        health: 0,
        cooldowns: [0, 0, 0],
        respawnIn: 0,
        kills: 0,
      })),
      shots: [],
    };
    for (const fighter of arena.fighters) spawn(arena, fighter);
    return arena;
  },

  step(arena, frame) {
    for (const [seat, input] of frame.seats.entries()) act(arena, seat, input, frame);
    arena.shots = arena.shots.filter((shot) => fly(arena, shot, frame));
    arena.framesLeft--;
  },

  result({ scores, killsToWin, framesLeft }) {
    const best = Math.max(...scores);
    if (best < killsToWin && framesLeft > 0) return undefined;
    const leader = scores.indexOf(best);
    return { winner: leader === scores.lastIndexOf(best) ? leader : null, scores };
  },

  view: ({ scores, fighters, shots }) => ({
    scores: [...scores],
    fighters: fighters.map(({ team, x, y, health }) => ({ team, x, y, health })),
    shots: shots.map(({ id, owner, x, y }) => ({ id, owner, x, y })),
  }),
});
