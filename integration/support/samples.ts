/** Prometheus samples by name and labels, added up over the services that were read. */
export class Samples {
  private readonly values: ReadonlyMap<string, number>;

  constructor(values: ReadonlyMap<string, number> = new Map()) {
    this.values = values;
  }

  static async read(urls: readonly string[]): Promise<Samples> {
    const read = async (url: string): Promise<string> => (await fetch(url)).text();
    return Samples.parse((await Promise.all(urls.map(read))).join("\n"));
  }

  static parse(text: string): Samples {
    const values = new Map<string, number>();
    for (const [, name, value] of text.matchAll(/^(\w+(?:\{.*\})?) (\S+)$/gm))
      values.set(name!, (values.get(name!) ?? 0) + Number(value));
    return new Samples(values);
  }

  get(name: string): number {
    return this.values.get(name) ?? 0;
  }

  since(earlier: Samples): Samples {
    return new Samples(new Map([...this.values].map(([name, value]) => [name, value - earlier.get(name)])));
  }

  /** The upper edge of the histogram bucket that holds this share of the ticks. */
  tickLatenessMs(share: number): number | undefined {
    const count = this.get("tickmesh_tick_lateness_seconds_count");
    for (const [name, value] of count > 0 ? this.values : []) {
      const edge = /^tickmesh_tick_lateness_seconds_bucket\{le="(.*)"\}$/.exec(name)?.[1];
      if (edge && value >= share * count) return edge === "+Inf" ? Number.POSITIVE_INFINITY : Number(edge) * 1000;
    }
    return undefined;
  }
}
