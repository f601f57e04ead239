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
const Ext = { undefined: 16, minusZero: 17, nan: 18, bigint: 19, text: 20, same: 21, map: 22, set: 23, frozen: 24 };
const marker = (type: number): ExtData => new ExtData(type, new Uint8Array());
const LONE_SURROGATE = /\p{Surrogate}/u;

class Unsavable extends TypeError {
  path = "";
}

export function saveState(state: unknown): Uint8Array {
  try {
    return new Encoder({ maxDepth: 2 * MAX_DEPTH + 4 }).encode(flatten(state, new Map(), 0));
  } catch (error) {
    if (!(error instanceof Unsavable)) throw error;
    throw new TypeError(`Cannot save state${error.path.slice(0, 200)}: ${error.message}`);
  }
}

export function loadState(bytes: Uint8Array): unknown {
  return revive(decode(bytes), []);
}

function flatten(value: unknown, seen: Map<object, number>, depth: number): unknown {
  switch (typeof value) {
    case "number":
      // Engines disagree on the bits of NaN.
      if (Number.isNaN(value)) return marker(Ext.nan);
      return Object.is(value, -0) ? marker(Ext.minusZero) : value;
    case "string":
      return LONE_SURROGATE.test(value) ? [marker(Ext.text), JSON.stringify(value)] : value;
    case "boolean":
      return value;
    case "undefined":
      return marker(Ext.undefined);
    case "bigint":
      return [marker(Ext.bigint), value.toString()];
    case "object":
      break;
    default:
      throw new Unsavable(`it is a ${typeof value}`);
  }
  if (value === null) return null;
  if (depth > MAX_DEPTH) throw new Unsavable(`it is nested more than ${MAX_DEPTH} deep`);
  // A frozen object is a constant, saved by value: a client that loaded its state holds copies where others share one.
  if (Object.isFrozen(value) && !ArrayBuffer.isView(value))
    return [marker(Ext.frozen), flattenParts(value, seen, depth)];
  const index = seen.get(value);
  if (index !== undefined) return [marker(Ext.same), index];
  seen.set(value, seen.size);
  return flattenParts(value, seen, depth);
}

function flattenParts(value: object, seen: Map<object, number>, depth: number): unknown {
  const prototype = Object.getPrototypeOf(value);
  let key: string | number = "";
  try {
    if (prototype === Object.prototype) {
      const flat: Record<string, unknown> = {};
      for (key of Object.keys(value)) {
        if (key === "__proto__" || LONE_SURROGATE.test(key)) throw new Unsavable("this key needs a Map");
        flat[key] = flatten((value as Record<string, unknown>)[key], seen, depth + 1);
      }
      return flat;
    }
    const list = listOf(value, prototype);
    if (list) {
      const [flat, items] = list;
      for (key = 0; key < items.length; key++) {
        if (!(key in items)) throw new Unsavable("the array has a hole here; fill it");
        flat.push(flatten(items[key], seen, depth + 1));
      }
      return flat;
    }
  } catch (error) {
    if (error instanceof Unsavable) error.path = (typeof key === "number" ? `[${key}]` : `.${key}`) + error.path;
    throw error;
  }
  const type = TYPED_ARRAYS.findIndex((kind) => value instanceof kind);
  if (type < 0) {
    const name = prototype?.constructor?.name ?? "object without a prototype";
    throw new Unsavable(`${name} is not plain data; use plain objects, or give the game its own save and load`);
  }
  const view = value as ArrayBufferView;
  return new ExtData(type, new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
}

function listOf(value: object, prototype: unknown): [start: unknown[], items: unknown[]] | undefined {
  if (prototype === Array.prototype) return [[], value as unknown[]];
  if (prototype === Set.prototype) return [[marker(Ext.set)], [...(value as Set<unknown>)]];
  if (prototype === Map.prototype) return [[marker(Ext.map)], [...(value as Map<unknown, unknown>)].flat()];
  return undefined;
}

function revive(flat: unknown, seen: unknown[], frozen = false): unknown {
  if (typeof flat !== "object" || flat === null) return flat;
  const keep = <Value>(value: Value): Value => {
    if (!frozen) seen.push(value);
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
      for (let i = 1; i < parts.length; i++) set.add(revive(parts[i], seen));
      return set;
    }
    case Ext.map: {
      const map = keep(new Map());
      for (let i = 1; i < parts.length; i += 2) map.set(revive(parts[i], seen), revive(parts[i + 1], seen));
      return map;
    }
  }
  const fields = keep(flat as Record<string, unknown>);
  if (Array.isArray(flat)) for (let i = 0; i < parts.length; i++) parts[i] = revive(parts[i], seen);
  else for (const key of Object.keys(fields)) fields[key] = revive(fields[key], seen);
  return fields;
}
