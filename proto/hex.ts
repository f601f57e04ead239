// Ids and secrets as text. A library's two functions would be a fiftieth of the browser SDK.

export function bytesToHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function hexToBytes(text: string): Uint8Array {
  if (!/^([0-9a-f]{2})*$/i.test(text)) throw new RangeError("Expected hexadecimal bytes");
  return Uint8Array.from(text.match(/../g) ?? [], (pair) => Number(`0x${pair}`));
}
