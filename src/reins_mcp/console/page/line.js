// The socket to Reins. It says so at once when Reins cannot be heard, and keeps trying.

const NOT_LET_IN = 4401;
const SILENCE_MS = 4000;
const RETRY_MS = 1000;
const UNHEARD = { success: false, error: "The console is not connected to Reins." };

const waiting = new Map();
let socket = null;
let lastId = 0;

export function ask(op, more = {}) {
  if (socket?.readyState !== WebSocket.OPEN) return Promise.resolve(UNHEARD);
  socket.send(JSON.stringify({ id: ++lastId, op, ...more }));
  return new Promise((resolve) => waiting.set(lastId, resolve));
}

// `onStanding` is told "heard", "silent", "gone" or "refused".
export function connect(onOverview, onStanding) {
  let silence;
  socket = new WebSocket(`ws://${location.host}/socket`);
  socket.onopen = () => socket.send(`${location.hash.slice(1)} ${localStorage.key_of_reins ?? ""}`);
  socket.onmessage = (event) => {
    const message = JSON.parse(event.data);
    clearTimeout(silence);
    silence = setTimeout(onStanding, SILENCE_MS, "silent");
    onStanding("heard");
    if (message.key) {
      localStorage.key_of_reins = message.key;
      history.replaceState(null, "", "/");
    } else if (message.overview) {
      onOverview(message.overview);
    } else {
      waiting.get(message.id)?.(message.answer);
      waiting.delete(message.id);
    }
  };
  socket.onclose = (event) => {
    clearTimeout(silence);
    waiting.forEach((resolve) => resolve(UNHEARD));
    waiting.clear();
    onStanding(event.code === NOT_LET_IN ? "refused" : "gone");
    if (event.code !== NOT_LET_IN) setTimeout(connect, RETRY_MS, onOverview, onStanding);
  };
}

// A new link pasted into an open page changes only the fragment.
addEventListener("hashchange", () => location.reload());
