// A WebSocket server on node-ws. websocket.py does the same on another library; its text says what each path does.
const { WebSocketServer } = require("ws");
const counts = { openings: [], text: 0, binary: 0, bytes: 0, pongs: 0, pushed: 0, closes: [], samples: [] };
const [cert, key] = process.argv.slice(2).map((path) => require("fs").readFileSync(path));
const http = cert ? require("https").createServer({ cert, key }) : require("http").createServer();
const server = new WebSocketServer({
  server: http,
  perMessageDeflate: { threshold: 0 },
  handleProtocols: (offered) => (offered.has("chat") ? "chat" : false),
  verifyClient: ({ req }, done) => done(req.url !== "/forbidden", 403),
});

server.on("connection", (socket, request) => {
  const [, action, argument] = request.url.split("/");
  counts.openings.push({ path: request.url, headers: request.headers, deflate: socket.extensions !== "" });
  socket.on("error", () => {});
  socket.on("pong", () => counts.pongs++);
  socket.on("close", (code) => counts.closes.push(code));
  if (action === "ping" || action === "tick") {
    const timer = setInterval(() => (action === "ping" ? socket.ping("are you there") : socket.send("tick")), 20);
    socket.on("close", () => clearInterval(timer));
  }
  if (action === "greet") setTimeout(() => socket.send("welcome"), 20);
  socket.on("message", (data, binary) => {
    counts[binary ? "binary" : "text"]++;
    counts.bytes += data.length;
    if (!binary && counts.samples.length < 100) counts.samples.push(data.toString());
    if (action === "close") return socket.close(Number(argument));
    if (action === "silent") return;
    if (action === "greet") return setTimeout(() => socket.send("reply"), 200);
    if (action === "swap") {
      socket.send('{"notice": true}');
      return setTimeout(() => socket.send(data, { binary }), 200 * (counts.text % 2));
    }
    if (action === "push") {
      for (let i = 0; i < Number(argument); i++, counts.pushed++) socket.send(JSON.stringify({ i, ok: true }));
      return socket.close(1000);
    }
    if (action === "fragments") {
      socket.send(data.subarray(0, 3), { binary, fin: false });
      socket.ping();
      return socket.send(data.subarray(3), { binary, fin: true });
    }
    socket.send(data, { binary });
    if (action === "twice") socket.send(data, { binary });
  });
});
http.listen(0, "127.0.0.1", () => console.log(http.address().port));
process.on("SIGTERM", () => process.stdout.write(JSON.stringify(counts), () => process.exit(0)));
