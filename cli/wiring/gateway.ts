import type { Context } from "../../platform/context.ts";
import { listenTcp } from "../../platform/listen.ts";
import type { Endpoint } from "../../proto/match.ts";
import { Gateway, type GatewayParts } from "../../services/gateway/gateway.ts";
import { createHttp } from "../../services/gateway/http.ts";
import { answerAdmin, type Readiness } from "./admin.ts";
import type { Stack } from "./stack.ts";

export interface GatewayOptions {
  readonly listen: Endpoint;
  readonly readiness: Readiness;
  /** The paths of the admin port that the public port serves too. */
  readonly adminPaths: readonly string[];
}

/** Returns the port. */
export async function startGateway(
  stack: Stack,
  context: Context,
  parts: GatewayParts,
  options: GatewayOptions,
): Promise<number> {
  const gateway = new Gateway(context, parts);
  const http = await createHttp(gateway);
  stack.defer(() => {
    gateway.stop();
    return http.close();
  });
  for (const path of options.adminPaths) {
    http.app.get(path, async (_, reply) => {
      const { status, type, body } = await answerAdmin(path, context.metrics, options.readiness);
      return reply.code(status).type(type).send(body);
    });
  }
  await http.app.ready();
  return listenTcp(http.server, options.listen, "HTTP");
}
