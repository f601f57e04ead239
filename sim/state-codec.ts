// The default `save` and `load`. A loaded state must behave, and save, exactly like the one it came from, so this keeps
// all that `step` can observe: key order, -0, undefined, and which references point to one object. MessagePack does
// the bytes; this file maps what it lacks onto extension values.
import { decode, Encoder, ExtData } from "@msgpack/msgpack";

const MAX_DEPTH = 500;

// biome-ignore format: a table
const TYPED_ARRAYS = [
  Uint8Array, Int8Array, Uint8ClampedArray, Uint16Array, Int16Array, Uint32Array, Int32Array,
  Float32Array, Float64Array, BigInt64Array, BigUint64Array,
] as const;

/** Extension types. Those below 16 index TYPED_ARRAYS. A marker is the first item of an array that holds its parts. */
// biome-ignore format: a table
const Ext = { undefined: 16, minusZero: 17, nan: 18, bigint: 19, text: 20, same: 21, map: 22, set: 23, frozen: 24, entries: 25 };
const NO_BYTES = new Uint8Array();
const marker = (type: number): ExtData => new ExtData(type, NO_BYTES);
/** Text that would not come back from UTF-8 as it was. */
const FRAGILE_TEXT = /^\ufeff|\p{Surrogate}/u;
const isFragileKey = (key: string): boolean => key === "__proto__" || FRAGILE_TEXT.test(key);

const encoder = new Encoder({ maxDepth: 2 * MAX_DEPTH + 4 });

class Unsavable extends TypeError {
  path = "";
}

export function saveState(state: unknown): Uint8Array {
  return saveStateInPlace(state).slice();
}

/** The bytes are valid until the next save of any state. */
export function saveStateInPlace(state: unknown): Uint8Array {
  try {
    return encoder.encodeSharedRef(new Flattener().flatten(state, 0, false));
  } catch (error) {
    if (!(error instanceof Unsavable)) throw error;
    throw new TypeError(`Cannot save state${error.path.slice(0, 200)}: ${error.message}`);
  }
}

export function loadState(bytes: Uint8Array): unknown {
  return revive(decode(bytes), [], false);
}

class Flattener {
  private readonly seen = new Map<object, number>();
  /** The byte ranges of each buffer that typed arrays cover, and the end of the furthest. */
  private readonly covered = new Map<ArrayBufferLike, { ranges: [number, number][]; end: number }>();

  /** A frozen object is a constant, saved by value: a client that loaded its state holds copies where others share one. */
  flatten(value: unknown, depth: number, constant: boolean): unknown {
    if (typeof value !== "object" || value === null) return flattenPrimitive(value);
    if (depth > MAX_DEPTH) throw new Unsavable(`it is nested more than ${MAX_DEPTH} deep`);
    const typed = ArrayBuffer.isView(value);
    if (!typed && Object.isFrozen(value)) return [marker(Ext.frozen), this.flattenParts(value, depth, true)];
    if (constant && !typed) throw new Unsavable("it is inside a frozen object, so freeze it too");
    if (!constant) {
      const index = this.seen.get(value);
      if (index !== undefined) return [marker(Ext.same), index];
      this.seen.set(value, this.seen.size);
    }
    return typed ? this.flattenTyped(value, constant) : this.flattenParts(value, depth, false);
  }

  private flattenParts(value: object, depth: number, constant: boolean): unknown {
    const prototype = Object.getPrototypeOf(value);
    const keys = prototype === Object.prototype ? Object.keys(value) : undefined;
    const list = keys && !keys.some(isFragileKey) ? undefined : listOf(value, prototype);
    let key: string | number = "";
    try {
      if (!list) {
        const flat: Record<string, unknown> = {};
        for (key of keys!) flat[key] = this.flatten((value as Record<string, unknown>)[key], depth + 1, constant);
        return flat;
      }
      const [flat, items] = list;
      for (key = 0; key < items.length; key++) {
        if (!(key in items)) throw new Unsavable("the array has a hole here; fill it");
        flat.push(this.flatten(items[key], depth + 1, constant));
      }
      return flat;
    } catch (error) {
      if (error instanceof Unsavable) error.path = (typeof key === "number" ? `[${key}]` : `.${key}`) + error.path;
      throw error;
    }
  }

  private flattenTyped(view: ArrayBufferView, constant: boolean): ExtData {
    const type = TYPED_ARRAYS.findIndex((kind) => view instanceof kind);
    if (type < 0) throw notPlain(view.constructor.name);
    const { buffer, byteOffset: start, byteLength } = view;
    if (!constant && byteLength > 0) {
      const covered = this.covered.get(buffer) ?? { ranges: [], end: 0 };
      const end = start + byteLength;
      if (start < covered.end && covered.ranges.some(([from, to]) => start < to && from < end))
        throw new Unsavable("it shares memory with another typed array in the state; copy it, or keep an offset");
      covered.ranges.push([start, end]);
      covered.end = Math.max(covered.end, end);
      this.covered.set(buffer, covered);
    }
    return new ExtData(type, new Uint8Array(buffer, start, byteLength));
  }
}

function flattenPrimitive(value: unknown): unknown {
  switch (typeof value) {
    case "number":
      // Engines disagree on the bits of NaN.
      if (Number.isNaN(value)) return marker(Ext.nan);
      return Object.is(value, -0) ? marker(Ext.minusZero) : value;
    case "string":
      return FRAGILE_TEXT.test(value) ? [marker(Ext.text), JSON.stringify(value)] : value;
    case "undefined":
      return marker(Ext.undefined);
    case "bigint":
      return [marker(Ext.bigint), value.toString()];
    case "function":
    case "symbol":
      throw new Unsavable(`it is a ${typeof value}`);
    default:
      return value;
  }
}

function listOf(value: object, prototype: object | null): [start: unknown[], items: unknown[]] {
  if (prototype === Array.prototype) return [[], value as unknown[]];
  if (prototype === Set.prototype) return [[marker(Ext.set)], [...(value as Set<unknown>)]];
  if (prototype === Map.prototype) return [[marker(Ext.map)], [...(value as Map<unknown, unknown>)].flat()];
  if (prototype === Object.prototype) return [[marker(Ext.entries)], Object.entries(value).flat()];
  throw notPlain(prototype?.constructor.name ?? "An object without a prototype");
}

const notPlain = (name: string): Unsavable =>
  new Unsavable(`${name} is not plain data; use plain objects, or give the game its own save and load`);

function revive(flat: unknown, seen: unknown[], constant: boolean): unknown {
  if (typeof flat !== "object" || flat === null) return flat;
  const part = (value: unknown): unknown => revive(value, seen, constant);
  const keep = <Value>(value: Value): Value => {
    if (!constant) seen.push(value);
    return value;
  };
  if (flat instanceof ExtData) {
    if (flat.type === Ext.undefined) return undefined;
    if (flat.type === Ext.minusZero) return -0;
    if (flat.type === Ext.nan) return Number.NaN;
    const Kind = TYPED_ARRAYS[flat.type];
    if (!Kind) throw new TypeError(`Cannot load state: unknown extension type ${flat.type}`);
    return keep(new Kind(new Uint8Array(flat.data as Uint8Array).buffer));
  }
  const parts = flat as unknown[];
  switch (parts[0] instanceof ExtData && Array.isArray(flat) ? parts[0].type : undefined) {
    case Ext.bigint:
      return BigInt(parts[1] as string);
    case Ext.text:
      return JSON.parse(parts[1] as string);
    case Ext.same:
      return seen[parts[1] as number];
    case Ext.frozen:
      return Object.freeze(revive(parts[1], seen, true));
    case Ext.set: {
      const set = keep(new Set());
      for (let i = 1; i < parts.length; i++) set.add(part(parts[i]));
      return set;
    }
    case Ext.map: {
      const map = keep(new Map());
      for (let i = 1; i < parts.length; i += 2) map.set(part(parts[i]), part(parts[i + 1]));
      return map;
    }
    case Ext.entries: {
      const [object, plain] = [keep({}), { enumerable: true, writable: true, configurable: true }];
      for (let i = 1; i < parts.length; i += 2)
        Object.defineProperty(object, part(parts[i]) as string, { ...plain, value: part(parts[i + 1]) });
      return object;
    }
  }
  const fields = keep(flat as Record<string, unknown>);
  if (Array.isArray(flat)) for (let i = 0; i < parts.length; i++) parts[i] = part(parts[i]);
  else for (const key of Object.keys(fields)) fields[key] = part(fields[key]);
  return fields;
}
