// The recorder's side of docs/protocol.md, in memory. It keeps every line, so that a repeat shows.
import { once } from "node:events";
import net from "node:net";

export class MockRecorder {
  // "serve"; "silent" takes envelopes without acknowledging; "hung" greets and reads no more; "refuse" answers with an error.
  mode = "serve";
  // When set, the policy is on, and this gets each question and the function that answers it.
  judge;
  lines = [];
  hellos = [];
  envelopes = [];
  #held = new Map();
  #sockets = new Set();
  #server = net.createServer((socket) => this.#serve(socket));

  async listen(address) {
    await once(this.#server.listen(address), "listening");
    return this;
  }

  hangUp() {
    for (const socket of this.#sockets) socket.destroy();
  }

  close() {
    this.#server.close();
    this.hangUp();
  }

  #serve(socket) {
    this.#sockets.add(socket);
    socket.on("close", () => this.#sockets.delete(socket));
    let boot;
    let asks;
    const policy = this.judge && true;
    const reply = (message) => socket.writable && socket.write(`${JSON.stringify(message)}\n`);
    const receive = (line) => {
      const message = JSON.parse(line);
      if (asks) return void this.judge(message, reply);
      if ((asks = message.policy)) return;
      this.lines.push(line);
      if (boot) {
        this.envelopes.push({ ...message, boot });
        this.#held.set(boot, message.seq);
        if (this.mode === "serve") reply({ ack: message.seq, policy });
        return;
      }
      boot = message.boot;
      this.hellos.push(message);
      if (this.mode === "refuse") return void socket.end('{"error":"the disk is full"}\n');
      reply({ ack: this.#held.get(boot) ?? 0, policy });
      if (this.mode === "hung") socket.pause();
    };
    // Not node:readline, which also ends a line at U+2028.
    let partial = "";
    socket.setEncoding("utf8").on("error", () => {}).on("data", (text) => {
      const lines = (partial + text).split("\n");
      partial = lines.pop();
      lines.forEach(receive);
    });
  }
}
