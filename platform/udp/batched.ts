// recvmmsg and sendmmsg through koffi, for 64-bit little-endian Linux. All of a driver's sockets share two batches,
// whose memory is laid out once:
//
//   mmsghdr (64 bytes)  0 name*  8 name length  16 iovec*  24 iovec count  32 control*  40 control length
//                       56 length received
//   iovec   (16 bytes)  0 data*  8 length
//   name    (28 bytes)  sockaddr_in or sockaddr_in6
//   control (32 bytes)  0 cmsghdr  16 the timeval at which the packet arrived
import { isIPv6 } from "node:net";
import { getSystemErrorName } from "node:util";
import koffi from "koffi";
import type { Path } from "../../proto/data-packet.ts";
import { MAX_DATAGRAM_BYTES } from "../../proto/limits.ts";
import { type Receiver, SOCKET_BUFFER_BYTES, type Source, type UdpDriver, type UdpSocket } from "./sockets.ts";

/** Small enough that its memory stays in the cache from one call to the next. */
const BATCH = 32;
/** Longer than any valid datagram, so that one which is cut short still shows as oversized. */
const SLOT_BYTES = MAX_DATAGRAM_BYTES + 16;
const HEADER_WORDS = 16;
const NAME_WORDS = 7;
const CONTROL_WORDS = 8;
const [AF_INET, AF_INET6, SOCK_DGRAM, SOCK_NONBLOCK, SOCK_CLOEXEC] = [2, 10, 2, 0o4000, 0o2000000];
const [SOL_SOCKET, SO_SNDBUF, SO_RCVBUF, SO_TIMESTAMP] = [1, 7, 8, 29];
const [IPPROTO_IPV6, IPV6_V6ONLY] = [41, 26];

const libc = koffi.load("libc.so.6");
const system = {
  socket: libc.func("int socket(int, int, int)"),
  setsockopt: libc.func("int setsockopt(int, int, int, void *, uint32_t)"),
  bind: libc.func("int bind(int, void *, uint32_t)"),
  getsockname: libc.func("int getsockname(int, void *, void *)"),
  inetPton: libc.func("int inet_pton(int, const char *, void *)"),
  recvmmsg: libc.func("int recvmmsg(int, void *, uint32_t, int, void *)"),
  sendmmsg: libc.func("int sendmmsg(int, void *, uint32_t, int)"),
  gettimeofday: libc.func("int gettimeofday(void *, void *)"),
  close: libc.func("int close(int)"),
};

class Batch {
  readonly headers = new Int32Array(BATCH * HEADER_WORDS);
  readonly vectors = new Int32Array(BATCH * 4);
  readonly names = new Int32Array(BATCH * NAME_WORDS);
  readonly data = new Uint8Array(BATCH * SLOT_BYTES);

  /** `controls` has room for each packet's time of arrival. */
  constructor(controls?: Int32Array) {
    const headers = new BigUint64Array(this.headers.buffer);
    const vectors = new BigUint64Array(this.vectors.buffer);
    for (let i = 0; i < BATCH; i++) {
      const name = koffi.address(this.names) + BigInt(i * NAME_WORDS * 4);
      headers.set([name, BigInt(NAME_WORDS * 4), koffi.address(this.vectors) + BigInt(i * 16), 1n], i * 8);
      if (controls)
        headers.set([koffi.address(controls) + BigInt(i * CONTROL_WORDS * 4), BigInt(CONTROL_WORDS * 4)], i * 8 + 4);
      vectors.set([koffi.address(this.data) + BigInt(i * SLOT_BYTES), BigInt(SLOT_BYTES)], i * 2);
    }
  }
}

export class BatchedDriver implements UdpDriver {
  readonly name = "batched";
  unsent = 0;
  readonly controls = new Int32Array(BATCH * CONTROL_WORDS);
  readonly incoming = new Batch(this.controls);
  /** A timeval: about when the incoming batch was read. */
  readonly readAt = new Int32Array(new ArrayBuffer(16));
  private readonly outgoing = new Batch();
  private queued = 0;
  private queuedFd = -1;

  async bind(address: string, port: number, receiver: Receiver): Promise<UdpSocket> {
    const v6 = isIPv6(address);
    const fd: number = system.socket(v6 ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) throw systemError();
    const set = (level: number, option: number, value: number): void =>
      system.setsockopt(fd, level, option, Int32Array.of(value), 4);
    set(SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
    set(SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_BYTES);
    set(SOL_SOCKET, SO_TIMESTAMP, 1);
    if (v6) set(IPPROTO_IPV6, IPV6_V6ONLY, 1);
    const name = nameOf(address, port);
    if (system.bind(fd, name, name.byteLength) < 0) {
      const error = systemError();
      system.close(fd);
      throw error;
    }
    system.getsockname(fd, name, Int32Array.of(name.byteLength));
    return new BatchedSocket(this, fd, v6, new DataView(name.buffer).getUint16(2), receiver);
  }

  enqueue(fd: number, { first, second, rest }: BatchedPath, packet: Uint8Array): void {
    if (fd !== this.queuedFd || this.queued === BATCH) this.flush();
    this.queuedFd = fd;
    const { names, vectors, data } = this.outgoing;
    const slot = this.queued++;
    const at = slot * NAME_WORDS;
    names[at] = first;
    names[at + 1] = second;
    if (rest) names.set(rest, at + 2);
    vectors[slot * 4 + 2] = packet.length;
    data.set(packet, slot * SLOT_BYTES);
  }

  flush(): void {
    const { headers } = this.outgoing;
    for (let done = 0; done < this.queued; ) {
      const rest = done === 0 ? headers : headers.subarray(done * HEADER_WORDS);
      const sent: number = system.sendmmsg(this.queuedFd, rest, this.queued - done, 0);
      // The call stops at a packet that cannot be sent. That one is dropped, so that it holds up no other.
      if (sent <= 0) this.unsent++;
      done += Math.max(sent, 1);
    }
    this.queued = 0;
  }
}

class BatchedSocket implements UdpSocket, Source {
  readonly port: number;
  readonly driver: BatchedDriver;
  fd: number;
  arrivedMs = Number.NaN;
  private readonly v6: boolean;
  private readonly receiver: Receiver;
  /** The place in its batch of the packet in hand. */
  private index = 0;

  constructor(driver: BatchedDriver, fd: number, v6: boolean, port: number, receiver: Receiver) {
    this.driver = driver;
    this.fd = fd;
    this.v6 = v6;
    this.port = port;
    this.receiver = receiver;
  }

  poll(limit: number): boolean {
    const { incoming, controls, readAt } = this.driver;
    const { headers, data } = incoming;
    for (let left = limit; left > 0 && this.fd >= 0; left -= BATCH) {
      const count: number = system.recvmmsg(this.fd, headers, Math.min(left, BATCH), 0, null);
      if (count <= 0) return false;
      system.gettimeofday(readAt, null);
      const readMs = performance.now();
      this.receiver.prefetch?.(data, SLOT_BYTES, count);
      for (let i = 0; i < count; i++) {
        headers[i * HEADER_WORDS + 2] = NAME_WORDS * 4;
        headers[i * HEADER_WORDS + 10] = CONTROL_WORDS * 4;
        const at = i * CONTROL_WORDS + 4;
        const waitedMs = 1000 * ((readAt[0]! - controls[at]!) | 0) + (readAt[2]! - controls[at + 2]!) / 1000;
        // The wall clock may have been set back.
        this.arrivedMs = readMs - Math.max(0, waitedMs);
        this.index = i;
        this.receiver.receive(data, i * SLOT_BYTES, i * SLOT_BYTES + headers[i * HEADER_WORDS + 14]!, this);
      }
      if (count < Math.min(left, BATCH)) return false;
    }
    return this.fd >= 0;
  }

  is(path: Path): boolean {
    if (!(path instanceof BatchedPath) || path.socket !== this) return false;
    const { names } = this.driver.incoming;
    const { first, second, rest } = path;
    if (first !== names[this.nameAt] || second !== names[this.nameAt + 1]) return false;
    for (let i = 0; rest && i < rest.length; i++) if (rest[i] !== names[this.nameAt + 2 + i]) return false;
    return true;
  }

  path(): Path {
    return this.pathFor(this.driver.incoming.names.subarray(this.nameAt));
  }

  origin(): { network: number | string; port: number } {
    const { names } = this.driver.incoming;
    const at = this.nameAt;
    // Of an IPv6 address, the first 56 bits.
    return { network: this.v6 ? `${names[at + 2]} ${names[at + 3]! << 8}` : names[at + 1]!, port: names[at]! >>> 16 };
  }

  pathTo(address: string, port: number): Path {
    return this.pathFor(nameOf(address, port));
  }

  close(): void {
    this.driver.flush();
    if (this.fd >= 0) system.close(this.fd);
    this.fd = -1;
  }

  private get nameAt(): number {
    return this.index * NAME_WORDS;
  }

  private pathFor(name: Int32Array): Path {
    return new BatchedPath(this, name, this.v6);
  }
}

class BatchedPath implements Path {
  readonly socket: BatchedSocket;
  /** The words of the socket address. IPv4 needs only two. */
  readonly first: number;
  readonly second: number;
  readonly rest: Int32Array | undefined;

  constructor(socket: BatchedSocket, name: Int32Array, v6: boolean) {
    this.socket = socket;
    this.first = name[0]!;
    this.second = name[1]!;
    this.rest = v6 ? name.slice(2, NAME_WORDS) : undefined;
  }

  send(packet: Uint8Array): void {
    this.socket.driver.enqueue(this.socket.fd, this, packet);
  }
}

function nameOf(address: string, port: number): Int32Array {
  const bytes = new Uint8Array(NAME_WORDS * 4);
  const family = isIPv6(address) ? AF_INET6 : AF_INET;
  bytes.set([family, 0, port >> 8, port & 255]);
  if (system.inetPton(family, address, bytes.subarray(family === AF_INET6 ? 8 : 4)) !== 1)
    throw new RangeError(`Not an IP address: ${JSON.stringify(address)}`);
  return new Int32Array(bytes.buffer);
}

function systemError(): Error {
  const code = getSystemErrorName(-koffi.errno());
  return Object.assign(new Error(code), { code });
}
