import { equalBytes } from "@noble/ciphers/utils.js";
import type { Source } from "../../platform/udp/sockets.ts";
import type { Reader } from "../../proto/bytes.ts";
import { type Channel, Kind } from "../../proto/channel.ts";
import { type Orders, ordersFlags, type Path, Streams, UpFlag, writeOrders } from "../../proto/data-packet.ts";
import { CHALLENGE_BYTES, type Hello, REASONS, type Reason } from "../../proto/handshake.ts";
import { MAX_MESSAGE_BYTES, readMessage } from "../../proto/messages.ts";
import type { Runtime } from "../../proto/runtime.ts";
import type { Actor } from "./actor.ts";
import type { Seat } from "./seat.ts";

export interface Handshake {
  readonly hello: Hello;
  /** Sent again if the hello is. */
  readonly welcome: Uint8Array;
  readonly channel: Channel;
  readonly path: Path;
  /** Where the first frame that the client wants lies in the room's log. */
  readonly origin: number;
}

/** The worker's end of one connection to a seat. It is known by its id; its address may change. */
export class Connection {
  readonly actor: Actor;
  readonly seat: Seat;
  readonly channel: Channel;
  readonly streams: Streams;
  /** Until the first sealed packet. */
  handshake: Handshake | undefined;
  /** The address that has shown that it can receive. Nothing is streamed to any other. */
  path: Path;
  silentTicks = 0;
  packetsThisTick = 0;
  private probe: { readonly path: Path; readonly challenge: Uint8Array } | undefined;
  private readonly orders: Orders = { durableFrames: 0, accept: undefined, uploadFrame: 0, reload: false };

  constructor(actor: Actor, seat: Seat, handshake: Handshake) {
    this.actor = actor;
    this.seat = seat;
    this.channel = handshake.channel;
    this.streams = new Streams(handshake.channel, actor.room.log.queue, handshake.origin);
    this.handshake = handshake;
    this.path = handshake.path;
  }

  /** The connection now holds its seat. */
  accept(): void {
    this.handshake = undefined;
    this.orders.accept = { nextCommand: this.seat.nextCommand, refused: [...this.seat.refused] };
  }

  receive(body: Reader, newest: boolean): void {
    const { seat, streams } = this;
    const { record } = this.channel.sealer;
    const flags = streams.readAcknowledgement(body, newest);
    streams.receiver.read(body);
    while (streams.receiver.next(record, MAX_MESSAGE_BYTES)) this.actor.room.receive(seat, readMessage(record));
    const accepted = (flags & UpFlag.accepted) !== 0;
    if (accepted) this.orders.accept = undefined;
    if (flags & UpFlag.ready) seat.ready = true;
    seat.hear(accepted && streams.receiver.gapBytes === 0);
    this.silentTicks = 0;
  }

  send(): void {
    const { orders, streams } = this;
    const { room } = this.actor;
    const { index } = this.seat;
    orders.durableFrames = room.durableFrames;
    orders.uploadFrame = room.upload?.asked === index ? room.upload.agreed.frame : 0;
    orders.reload = room.reloading.size > 0 && room.reloading.has(index);
    writeOrders(streams.begin(ordersFlags(orders)), orders);
    streams.send(this.path);
  }

  /** Asks a new address to prove itself, in a packet no larger than the smallest data packet. */
  challenge(source: Source, runtime: Runtime): void {
    if (!this.probe || !source.is(this.probe.path))
      this.probe = { path: source.path(), challenge: runtime.randomBytes(CHALLENGE_BYTES) };
    this.channel.sealer.begin().put(this.probe.challenge);
    this.probe.path.send(this.channel.seal(Kind.challenge));
  }

  answer(body: Reader): void {
    if (!this.probe || !equalBytes(body.take(CHALLENGE_BYTES), this.probe.challenge)) return;
    this.path = this.probe.path;
    this.probe = undefined;
  }

  sendClose(reason: Reason): void {
    this.channel.sealer.begin().u8(REASONS.indexOf(reason));
    this.path.send(this.channel.seal(Kind.close));
  }
}
