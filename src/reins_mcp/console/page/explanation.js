// One motion's timeline and plot, from its recording.

import { ask } from "./line.js";
import { find, make, write } from "./text.js";

const section = find("#explanation");
let wanted;

export async function explain(recordingId) {
  wanted = recordingId;
  show(recordingId, { timeline_note: "Reading the recording…" });
  section.scrollIntoView({ block: "nearest" });
  const answer = await ask("explain", { recording_id: recordingId });
  if (wanted === recordingId) show(recordingId, answer);
}

function show(recordingId, { timeline, timeline_note, recording_warning, recording_files, picture, error }) {
  const rows = (timeline ?? []).map(({ t, event, text }) => {
    const row = make("li", event === "ending" ? "ending" : "");
    row.append(make("time", "", `${t.toFixed(2)} s`), make("span", "", text));
    return row;
  });
  const notes = [timeline ? "" : error, recording_warning, timeline_note, recording_files?.at(-1)];
  write(find("b", section), recordingId);
  write(find(".note", section), notes.filter(Boolean).join(" "));
  find("ol", section).replaceChildren(...rows);
  Object.assign(find("img", section), picture ? { src: picture, hidden: false } : { hidden: true });
  section.hidden = false;
}

find("button", section).onclick = () => {
  wanted = null;
  section.hidden = true;
};
