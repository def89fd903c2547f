// An event server on Node's own HTTP/1.1 or HTTP/2. Usage: events.js http1|http2
// It prints its port, and its counts when it is ended.
const zlib = require("zlib");
const counts = { requests: 0, events: 0, tokens: 0, bodies: [] };
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const chunk = (delta, finish_reason = null) => JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] });

async function answer(request, response) {
  const query = new URL(request.url, "http://127.0.0.1").searchParams;
  const number = (name, usual) => Number(query.get(name) ?? usual);
  const fault = query.get("fault");
  let body = "";
  for await (const piece of request) body += piece;
  counts.requests++;
  if (body) counts.bodies.push(body);
  if (fault === "json") return response.writeHead(200, { "content-type": "application/json" }).end("{}");
  if (fault === "busy") return response.writeHead(503).end("busy");

  const head = { "content-type": "text/event-stream; charset=utf-8", "set-cookie": "stream=1" };
  if (fault === "packed") {
    response.writeHead(200, { ...head, "content-encoding": "gzip" }).write(zlib.gzipSync("data:\n\n".repeat(1e6)));
    await pause(50);
    return response.stream ? response.stream.destroy(new Error("reset")) : response.destroy();
  }
  let out = response;
  if (query.has("gzip")) {
    head["content-encoding"] = "gzip";
    (out = zlib.createGzip({ flush: zlib.constants.Z_SYNC_FLUSH })).pipe(response);
  }
  let open = true;
  response.on("close", () => (open = false));
  response.writeHead(200, head);
  const send = (data) => {
    out.write(`id: ${counts.events++}\r\ndata: ${data}\r\n\r\n`);
  };
  out.write(": hello\n\n");
  if (fault === "endless") {
    while (open) await new Promise((done) => out.write("data: " + "x".repeat(1 << 20) + "\n", done));
    return;
  }
  send(chunk({ role: "assistant", content: "" }));
  await pause(number("first", 0));
  const length = number("n", 5);
  for (let i = 0; i < length && open; i++) {
    if (i > 0) await pause(number("gap", 1));
    send(chunk({ content: ["Pa", "ris "][i % 2] }));
    counts.tokens += 2;
  }
  if (fault === "hang") return;
  if (fault === "error") send(JSON.stringify({ error: { message: "out of memory" } }));
  if (fault === "cut") return out.end();
  send(chunk({}, "stop"));
  if (fault !== "no_usage") send(JSON.stringify({ choices: [], usage: { completion_tokens: 2 * length } }));
  send("[DONE]");
  out.end();
}

const server = require(process.argv[2] === "http2" ? "http2" : "http").createServer(answer);
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.on("SIGTERM", () => process.stdout.write(JSON.stringify(counts), () => process.exit(0)));
