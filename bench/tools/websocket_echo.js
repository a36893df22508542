// Echoes WebSocket messages of up to 125 bytes on loopback, and prints its port.

const { createHash } = require("node:crypto");
const { createServer } = require("node:http");

const HANDSHAKE_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
const CLOSE = 0x88;
const HEAD_BYTES = 6; // Two, and the mask.

function echo(socket) {
  let unread = Buffer.alloc(0);
  socket.on("data", (bytes) => {
    unread = unread.length > 0 ? Buffer.concat([unread, bytes]) : bytes;
    while (unread.length >= HEAD_BYTES && unread.length >= HEAD_BYTES + (unread[1] & 0x7f)) {
      const size = unread[1] & 0x7f;
      const reply = Buffer.allocUnsafe(2 + size);
      reply[0] = unread[0];
      reply[1] = size;
      for (let at = 0; at < size; at++) reply[2 + at] = unread[HEAD_BYTES + at] ^ unread[2 + (at % 4)];
      if (reply[0] === CLOSE) socket.end(reply);
      else socket.write(reply);
      unread = unread.subarray(HEAD_BYTES + size);
    }
  });
}

const server = createServer().on("upgrade", (request, socket) => {
  const key = request.headers["sec-websocket-key"];
  const accept = createHash("sha1").update(`${key}${HANDSHAKE_SUFFIX}`).digest("base64");
  socket.setNoDelay(true).on("error", () => socket.destroy());
  socket.write("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n");
  socket.write(`Sec-WebSocket-Accept: ${accept}\r\n\r\n`);
  echo(socket);
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
