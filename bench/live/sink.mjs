// Acknowledges each read and keeps nothing, until stdin closes. usage: sink.mjs SOCKET
import net from "node:net";

net.createServer((socket) => {
  let lines = 0;
  let acknowledges;
  socket.on("error", () => {}).on("data", (data) => {
    acknowledges ??= data.includes('{"hello"'); // the floor sends no handshake and reads nothing
    if (!acknowledges) return;
    for (let at = data.indexOf(10); at >= 0; at = data.indexOf(10, at + 1)) lines++;
    socket.write(`{"ack":${lines - 1}}\n`);
  });
}).listen(process.argv[2]);
process.stdin.resume().on("end", () => process.exit(0));
