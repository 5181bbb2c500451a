// A reverse proxy on loopback that misbehaves when it is told to.
import { EventEmitter, once } from "node:events";
import { createServer, request } from "node:http";

/**
 * @param {string} target The board's URL.
 */
export async function startProxy(target) {
  const events = new EventEmitter();
  let down = false;
  let stalling = false;
  const server = createServer((asked, answer) => {
    if (down) return void answer.writeHead(502).end("Bad Gateway");
    const stalled = stalling && asked.method === "POST";
    if (stalled) stalling = false;
    const onward = request(target + asked.url, { method: asked.method, headers: asked.headers }, (reply) => {
      if (stalled) return void events.emit("stalled", reply.resume());
      reply.pipe(answer.writeHead(reply.statusCode ?? 502, reply.headers));
    });
    onward.on("error", () => answer.destroy());
    answer.on("close", () => onward.destroy());
    asked.pipe(onward);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`,
    /** Lets the next POST through and keeps its answer back. Resolves once the board has given that. */
    stallNextPost() {
      stalling = true;
      return once(events, "stalled");
    },
    /** Cuts every connection, and answers 502 until `recover`. */
    fail() {
      down = true;
      server.closeAllConnections();
    },
    recover() {
      down = false;
    },
    close() {
      server.close().closeAllConnections();
    },
  };
}
