/** Frames a second, as the slope of a line fitted through the samples, which no single late frame can bend. */
export class FrameRate {
  private count = 0;
  private meanMs = 0;
  private meanFrame = 0;
  private timeSquares = 0;
  private products = 0;
  private lastFrame = 0;

  /** Samples that show no new frame are passed over, so the wait before the start and after the end does not count. */
  sample(nowMs: number, frame: number): void {
    if (frame <= this.lastFrame) return;
    this.lastFrame = frame;
    this.count++;
    const offsetMs = nowMs - this.meanMs;
    this.meanMs += offsetMs / this.count;
    this.meanFrame += (frame - this.meanFrame) / this.count;
    this.timeSquares += offsetMs * (nowMs - this.meanMs);
    this.products += offsetMs * (frame - this.meanFrame);
  }

  get perSecond(): number {
    return this.timeSquares > 0 ? (1000 * this.products) / this.timeSquares : 0;
  }
}
