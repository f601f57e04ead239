import { ByteQueue } from "../proto/byte-queue.ts";
import { type Channel, connectionIdOf, isSealedKind, Kind, SEALING_BYTES } from "../proto/channel.ts";
import { type Orders, type Path, readOrders, Streams, UpFlag } from "../proto/data-packet.ts";
import type { FrameLog } from "../proto/frame-log.ts";
import { CHALLENGE_BYTES, REASONS, type Reason, readReason } from "../proto/handshake.ts";
import { MAX_DATAGRAM_BYTES, MAX_LOG_BYTES } from "../proto/limits.ts";
import type { Outbox } from "./outbox.ts";

/** The client's end of one connection, from its welcome on. It has no clock and no socket of its own. */
export class Connection {
  /** The room has given this connection the seat, and said where its commands stand. */
  accepted = false;
  private readonly channel: Channel;
  private readonly path: Path;
  private readonly outgoing = new ByteQueue();
  private readonly streams: Streams;
  private readonly outbox: Outbox;
  private readonly log: FrameLog;

  constructor(channel: Channel, path: Path, outbox: Outbox, log: FrameLog) {
    this.channel = channel;
    this.path = path;
    this.outbox = outbox;
    this.log = log;
    this.streams = new Streams(channel, this.outgoing, 0);
  }

  send(strictStamp: number | undefined): void {
    const { outbox, outgoing, streams } = this;
    outgoing.dropBefore(streams.sender.confirmed);
    if (this.accepted) outbox.write(outgoing, strictStamp);
    streams.begin((this.accepted ? UpFlag.accepted : 0) | (outbox.ready ? UpFlag.ready : 0));
    streams.send(this.path);
    // The room names its gap again in each packet, so a dead link is not sent the gap on every tick.
    streams.sender.forgetGap();
  }

  sendClose(): void {
    this.channel.sealer.begin().u8(REASONS.indexOf("closed"));
    this.path.send(this.channel.seal(Kind.close));
  }

  /**
   * Adds a packet's frames to the log. Returns the room's orders if the packet is the newest, "late" if it is not, or
   * why the room closed the connection. A packet that is not from the room, or has no news, gives `undefined`.
   */
  receive(bytes: Uint8Array, start: number, end: number): Orders | "late" | Reason | undefined {
    const { channel, streams } = this;
    const kind = bytes[start];
    if (end - start <= SEALING_BYTES || end - start > MAX_DATAGRAM_BYTES || !isSealedKind(kind)) return undefined;
    if (connectionIdOf(bytes, start) !== channel.id) return undefined;
    const opened = channel.open(bytes, start, end);
    if (opened === "forged" || opened === "replayed") return undefined;
    const { body, record } = channel.sealer;
    if (kind === Kind.close) return readReason(body);
    if (kind === Kind.challenge) {
      channel.sealer.begin().put(body.take(CHALLENGE_BYTES));
      this.path.send(channel.seal(Kind.answer));
    }
    if (kind !== Kind.data) return undefined;
    const orders = readOrders(body, streams.readAcknowledgement(body, opened === "newest"));
    streams.receiver.read(body);
    while (streams.receiver.next(record, MAX_LOG_BYTES)) this.log.add(record.bytes, record.at, record.end);
    if (orders.accept && !this.accepted) {
      this.accepted = true;
      this.outbox.accept(orders.accept);
    }
    return opened === "newest" ? orders : "late";
  }
}
