import { load } from "./vad.mjs";

// In samples. Each call also sees the end of the last chunk.
const [RATE, CHUNK, OVERLAP] = [16000, 512, 64];
const CHUNKS_SHOWN_LIVE = 300;

const find = (selector) => document.querySelector(selector);
const say = (text) => (find("[role=status]").textContent = text);

/** Takes sound in pieces of any length, and keeps a probability for each chunk. */
class Detector {
  probabilities = [];
  #input = { type: "float32", dims: [1, OVERLAP + CHUNK], data: new Float32Array(OVERLAP + CHUNK) };
  #filled = OVERLAP;

  constructor() {
    model.reset();
  }

  hear(samples) {
    const { data } = this.#input;
    for (const sample of samples) {
      data[this.#filled++] = sample;
      if (this.#filled < data.length) continue;
      this.probabilities.push(model.runSync({ input: this.#input }).output.data[0]);
      data.copyWithin(0, CHUNK);
      this.#filled = OVERLAP;
    }
  }
}

function show(probabilities, width = probabilities.length) {
  const seconds = (chunks) => ((chunks * CHUNK) / RATE).toFixed(1);
  const spoken = probabilities.filter((probability) => probability > 0.5).length;
  find("svg").setAttribute("viewBox", `0 0 ${Math.max(width - 1, 1)} 1`);
  find("polyline").setAttribute("points", probabilities.map((y, x) => `${x},${y}`).join(" "));
  say(`Speech in ${seconds(spoken)} of ${seconds(probabilities.length)} seconds.`);
}

async function readFile(file) {
  const sound = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await file.arrayBuffer());
  const mono = new OfflineAudioContext(1, sound.length, RATE);
  const source = new AudioBufferSourceNode(mono, { buffer: sound });
  source.connect(mono.destination);
  source.start();
  const samples = (await mono.startRendering()).getChannelData(0);
  const detector = new Detector();
  detector.hear(samples);
  show(detector.probabilities);
}

/** Returns a function that stops listening. */
async function listen() {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
  const audio = new AudioContext({ sampleRate: RATE });
  await audio.audioWorklet.addModule("microphone.mjs");
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const tap = new AudioWorkletNode(audio, "microphone", mono);
  const detector = new Detector();
  tap.port.onmessage = ({ data }) => {
    const { probabilities } = detector;
    const before = probabilities.length;
    detector.hear(data);
    if (probabilities.length === before) return;
    if (probabilities.length > CHUNKS_SHOWN_LIVE) probabilities.shift();
    show(probabilities, CHUNKS_SHOWN_LIVE);
  };
  audio.createMediaStreamSource(stream).connect(tap);
  return () => {
    tap.port.close();
    stream.getTracks().forEach((track) => track.stop());
    return audio.close();
  };
}

/** Keeps the controls off while `action` runs. */
async function attempt(what, action) {
  find("fieldset").disabled = true;
  await action().catch((error) => say(`Cannot ${what}: ${error.message}`));
  find("fieldset").disabled = !model;
}

let model, stop;

find("input").onchange = ({ target: { files } }) =>
  files.length > 0 && attempt(`read ${files[0].name}`, () => readFile(files[0]));

find("button").onclick = () =>
  attempt("use the microphone", async () => {
    stop = await (stop ?? listen)();
    find("button").textContent = stop ? "Stop" : "Listen";
    find("input").disabled = Boolean(stop);
  });

await attempt("load the model", async () => {
  model = await load();
  say("Choose a recording, or listen to the microphone.");
});
